//! Which stored types Spark's vectorized Parquet reader accepts for each of its own, and how it
//! converts them. Types that it cannot read at all follow the format's specification.

use super::footer::Footer;
use super::schema::Leaf;
use super::types::{Annotation, Physical};
use crate::base::calendar::Adjustment;
use crate::base::error::Fault;
use crate::format::convert::{Ancient, Conversion, TimeUnit, ToDecimal, Unscaled};
use crate::format::{Context, SparkPushdown};
use crate::spec::{Behaviours, ParquetPushdown, RebaseMode};
use crate::types::schema::{DataType, DecimalWidth, LONG_DIGITS, MAX_DIGITS};

/// The digits of the widest int and bigint, as Spark counts them when it widens one to a decimal.
const INT_AS_DECIMAL_DIGITS: i32 = 10;
const LONG_AS_DECIMAL_DIGITS: i32 = 20;

/// The rules for one file.
pub struct Rules {
    behaviours: Behaviours,
    datetime_rebase: RebaseMode,
    int96_rebase: RebaseMode,
    writer_zone: Option<String>,
    int96_zone: Option<String>,
}

impl Rules {
    pub fn new(footer: &Footer, context: &Context) -> Self {
        let (settings, adjusts_times) =
            (context.plan.dialect.parquet_settings(), context.behaviours.adjusts_times);
        let writer_version = footer.value("org.apache.spark.version");
        // Spark's own files say which calendar they use. It compares the versions as text.
        let rebase = |configured, gregorian_since: &str, legacy_key| match &writer_version {
            _ if !adjusts_times => RebaseMode::Corrected,
            None => configured,
            Some(version) if version.as_str() < gregorian_since => RebaseMode::Legacy,
            Some(_) if footer.value(legacy_key).is_some() => RebaseMode::Legacy,
            Some(_) => RebaseMode::Corrected,
        };
        // Spark shifts INT96 by the session's zone only for other writers.
        let writes_instants = footer.created_by.starts_with("parquet-mr");
        Self {
            behaviours: context.behaviours,
            datetime_rebase: rebase(
                settings.datetime_rebase,
                "3.0.0",
                "org.apache.spark.legacyDateTime",
            ),
            int96_rebase: rebase(settings.int96_rebase, "3.1.0", "org.apache.spark.legacyINT96"),
            writer_zone: footer.value("org.apache.spark.timeZone"),
            int96_zone: if adjusts_times && !writes_instants {
                settings.int96_zone.clone()
            } else {
                None
            },
        }
    }

    pub fn conversions(&self, leaf: &Leaf, requested: &DataType) -> Vec<Conversion> {
        self.accepted(leaf, requested).unwrap_or_else(|| {
            vec![Conversion::Refuse(Fault::Mismatch {
                path: format!("[{}]", leaf.path.join(", ")),
                stored: leaf.physical.to_string(),
                requested: requested.to_string(),
            })]
        })
    }

    /// The conversions for a leaf's bounds and bloom keys, where a decimal or a timestamp in bytes
    /// is already a number. None if the order of its statistics is unknown or not the read type's.
    pub fn order(&self, leaf: &Leaf, requested: &DataType) -> Option<Vec<Conversion>> {
        use {Annotation as A, DataType as T, Physical as P};
        let accepted = self.accepted(leaf, requested);
        let is_integer = matches!(requested, T::Byte | T::Short | T::Int | T::Long);
        match (leaf.physical, leaf.annotation, requested) {
            (P::Int96, ..) | (_, A::Opaque | A::Uuid | A::Float16 | A::Interval | A::Null, _) => {
                None
            }
            (P::FixedBytes(_), _, T::String)
            | (.., T::Time { .. } | T::TimestampNanos { .. } | T::Spatial { .. }) => None,
            (_, A::Decimal { .. } | A::Timestamp { .. }, T::String | T::Binary) => None,
            // The widths of which Spark drops bytes: see `Unscaled::BigEndianAsLong`.
            (P::FixedBytes(width), _, T::Decimal { precision: ..=LONG_DIGITS, .. })
                if width > 8 && width % 8 != 0 =>
            {
                None
            }
            _ if accepted.is_some() => accepted,
            // Spark skips by these bounds although it would refuse the values.
            (P::Int32, A::None | A::Int { signed: true, .. }, _) if is_integer => Some(vec![]),
            (_, A::Decimal { scale, .. }, T::Decimal { scale: wanted, .. }) if scale == *wanted => {
                self.decimal(leaf, MAX_DIGITS, scale).or(Some(vec![]))
            }
            _ => None,
        }
    }

    fn accepted(&self, leaf: &Leaf, requested: &DataType) -> Option<Vec<Conversion>> {
        use {Conversion as C, DataType as T, Physical as P};
        let Behaviours { widens_types: widens, widens_numbers, .. } = self.behaviours;
        let annotation = leaf.annotation;
        let is_uint32 = annotation == Annotation::Int { bits: 32, signed: false };
        let is_half = annotation == Annotation::Float16;
        Some(match (leaf.physical, requested) {
            (P::Boolean, T::Boolean)
            | (P::Int32, T::Int | T::Months(_))
            | (P::Int64, T::Long | T::Duration(_))
            | (P::Float, T::Float)
            | (P::Double, T::Double)
            | (P::Bytes, T::String | T::Binary)
            | (P::FixedBytes(_), T::Binary) => vec![],
            (P::FixedBytes(16), T::String) if self.behaviours.reads_uuids_as_text => {
                vec![C::UuidToText]
            }
            (_, T::Void) if annotation == Annotation::Null => vec![C::ToVoid],
            (P::Int64, T::Time { .. }) if !self.behaviours.checks_times => {
                vec![C::ToTime { unit: TimeUnit::Micros, precision: 9 }]
            }
            (P::Int64, &T::Time { precision }) => match annotation {
                Annotation::Time(unit) => vec![C::ToTime { unit, precision }],
                _ => return None,
            },
            (physical, &T::TimestampNanos { precision, .. }) => match annotation {
                Annotation::Timestamp { unit, .. }
                    if unit == TimeUnit::Nanos || physical != P::Int64 =>
                {
                    vec![C::ToTimestampNanos { unit, precision }]
                }
                _ => return None,
            },
            (P::Bytes, &T::Spatial { srid, is_geography }) => {
                vec![C::ToSpatial { srid, is_geography, checks_wkb: self.behaviours.checks_wkb }]
            }
            (P::Int32, T::Byte) => vec![C::IntToByte],
            (P::Int32, T::Short) => vec![C::IntToShort],
            (P::Int32, T::Long) if is_uint32 => vec![C::UnsignedIntToLong],
            (P::Int32, T::Long) if widens => vec![C::IntToLong],
            (P::Int32, T::Double) if widens_numbers => vec![C::IntToDouble],
            (P::Float, T::Double) if widens => vec![C::FloatToDouble],
            (_, T::Float) if is_half => vec![C::HalfToFloat],
            (_, T::Double) if is_half && widens => vec![C::HalfToFloat, C::FloatToDouble],
            (_, T::Decimal { precision, scale }) => self.decimal(leaf, *precision, *scale)?,
            (P::Int32, T::Date) => self.rebase(Ancient::Days).into_iter().collect(),
            (P::Int32, T::TimestampNtz) if widens && annotation == Annotation::Date => {
                self.rebase(Ancient::Days).into_iter().chain([C::DaysToMicros]).collect()
            }
            (_, T::Timestamp | T::TimestampNtz | T::Long) => self.timestamp(leaf, requested)?,
            _ => return None,
        })
    }

    fn timestamp(&self, leaf: &Leaf, requested: &DataType) -> Option<Vec<Conversion>> {
        let is_instant = *requested == DataType::Timestamp;
        let (first, kind, is_stored_instant) = match (leaf.physical, leaf.annotation) {
            (Physical::FixedBytes(_), Annotation::Timestamp { unit, .. }) => {
                let to_micros = *requested != DataType::Long;
                return Some(vec![Conversion::WideTimestamp { unit, to_micros }]);
            }
            _ if *requested == DataType::Long => return None,
            (Physical::Int96, _) => (Some(Conversion::Int96ToMicros), Ancient::Int96, true),
            (_, Annotation::Timestamp { unit: TimeUnit::Micros, utc }) => {
                (None, Ancient::Micros, utc)
            }
            (_, Annotation::Timestamp { unit: TimeUnit::Millis, utc }) => {
                (Some(Conversion::MillisToMicros), Ancient::Micros, utc)
            }
            _ => return None,
        };
        if !is_instant && is_stored_instant && !self.behaviours.reads_instants_as_ntz {
            return Some(vec![Conversion::Refuse(Fault::Incompatible(format!(
                "Unable to create Parquet converter for data type \"timestamp_ntz\" whose Parquet \
                 type is {} adjusted to UTC. Read the column as timestamp",
                leaf.physical
            )))]);
        }
        let rebase = if is_instant { self.rebase(kind) } else { None };
        let zone =
            if is_instant && kind == Ancient::Int96 { self.int96_zone.clone() } else { None };
        let shift = zone.map(|zone| Conversion::Adjust(Adjustment::WallClock { zone }));
        Some([first, rebase, shift].into_iter().flatten().collect())
    }

    fn rebase(&self, kind: Ancient) -> Option<Conversion> {
        let mode = if kind == Ancient::Int96 { self.int96_rebase } else { self.datetime_rebase };
        match mode {
            RebaseMode::Corrected => None,
            RebaseMode::Exception => Some(Conversion::RefuseAncient(kind)),
            RebaseMode::Legacy => Some(Conversion::Adjust(match kind {
                Ancient::Days => Adjustment::JulianDays,
                _ => Adjustment::JulianMicros { zone: self.writer_zone.clone() },
            })),
        }
    }

    fn decimal(&self, leaf: &Leaf, precision: i32, scale: i32) -> Option<Vec<Conversion>> {
        use Physical::*;
        let Behaviours { widens_types: widens, widens_numbers, .. } = self.behaviours;
        let stored = match (leaf.physical, leaf.annotation) {
            (_, Annotation::Decimal { precision, scale }) => (precision, scale),
            (Int64, Annotation::Int { signed: false, .. }) if (precision, scale) == (20, 0) => {
                let from = Unscaled::UnsignedLong;
                return Some(vec![Conversion::Decimal(ToDecimal { from, rescale: 0, precision })]);
            }
            (Int32, Annotation::None | Annotation::Int { signed: true, .. }) if widens_numbers => {
                (INT_AS_DECIMAL_DIGITS, 0)
            }
            (Int64, Annotation::None | Annotation::Int { signed: true, .. }) if widens_numbers => {
                (LONG_AS_DECIMAL_DIGITS, 0)
            }
            _ => return None,
        };
        let rescale = u32::try_from(scale - stored.1).ok()?;
        let keeps_digits = precision - stored.0 >= rescale as i32;
        let width = DecimalWidth::of(precision);
        let keeps_storage = match leaf.physical {
            Int32 => width == DecimalWidth::Bits32,
            Int64 => width <= DecimalWidth::Bits64,
            Bytes => width == DecimalWidth::Bits128,
            _ => true,
        };
        // Spark 3.5 cannot read a small decimal from BINARY even as its own type. Sluice can.
        let is_own_type = stored == (precision, scale);
        let is_promotion = rescale == 0 && (widens || keeps_storage);
        if !(keeps_digits && (widens_numbers || is_own_type || is_promotion)) {
            return None;
        }
        let from = match leaf.physical {
            Int32 if rescale == 0 && width == DecimalWidth::Bits32 => return Some(vec![]),
            Int64 if rescale == 0 && width == DecimalWidth::Bits64 => return Some(vec![]),
            Int32 => Unscaled::Int,
            Int64 => Unscaled::Long,
            FixedBytes(_) if rescale == 0 && width <= DecimalWidth::Bits64 => {
                Unscaled::BigEndianAsLong
            }
            _ => Unscaled::BigEndian,
        };
        Some(vec![Conversion::Decimal(ToDecimal { from, rescale, precision })])
    }
}

/// Spark pushes a filter only where the literal's type is the stored one.
pub fn spark_pushdown(
    leaf: &Leaf,
    requested: &DataType,
    settings: ParquetPushdown,
) -> SparkPushdown {
    use {Annotation as A, DataType as T, Physical as P};
    let is_pushed = match (leaf.physical, leaf.annotation, requested) {
        (P::Boolean, A::None, T::Boolean)
        | (
            P::Int32,
            A::None | A::Int { signed: true, .. },
            T::Byte | T::Short | T::Int | T::Long,
        )
        | (P::Int64, A::None | A::Int { signed: true, .. }, T::Long)
        | (P::Float, A::None, T::Float)
        | (P::Double, A::None, T::Double)
        | (P::Bytes, A::String, T::String)
        | (P::Bytes, A::None, T::Binary) => true,
        (P::Int32, A::Date, T::Date) => settings.dates,
        (P::Int64, A::Timestamp { unit, utc }, T::Timestamp) => {
            settings.timestamps && utc && unit != TimeUnit::Nanos
        }
        (physical, A::Decimal { scale, .. }, T::Decimal { scale: wanted, .. }) => {
            settings.decimals && physical != P::Bytes && scale == *wanted
        }
        _ => false,
    };
    SparkPushdown {
        comparisons: is_pushed,
        string_predicates: settings.string_predicates,
        dictionaries: true,
        in_filter_threshold: settings.in_filter_threshold,
    }
}
