//! Turns stored values into Spark's. A conversion fails only on a value that it is given.

mod decimal;
mod digits;
mod lenient;
mod order;
mod spatial;
mod time;
pub mod wide_timestamp;

use std::fmt::Debug;
use std::sync::Arc;

use arrow_array::builder::BinaryViewBuilder;
use arrow_array::cast::AsArray;
use arrow_array::types::{Float32Type, Float64Type, Int8Type, Int16Type, Int32Type, Int64Type};
use arrow_array::{
    Array, ArrayRef, ArrowPrimitiveType, BinaryViewArray, BooleanArray, PrimitiveArray,
};

use crate::base::calendar::{Adjustment, Calendars};
use crate::base::error::{Error, Fault, Result};
use crate::format::column::Column;

pub use decimal::{ToDecimal, Unscaled, big_endian};
pub use digits::{POWERS_OF_TEN, Unscale, parse_decimal, rescale, write_decimal};
pub use lenient::{Converted, convert_leniently};
pub use order::{Bounds, convert_bounds, stored_values};
pub use time::{Ancient, FIRST_SHARED_DAY, FIRST_SHARED_MICROS, TimeUnit};

#[derive(Clone, Debug, PartialEq)]
pub enum Conversion {
    /// Raised when the first row is decoded, as Spark raises it.
    Refuse(Fault),
    ToVoid,
    /// The narrowing conversions wrap, as Spark's do.
    IntToByte,
    IntToShort,
    IntToLong,
    UnsignedIntToLong,
    IntToDouble,
    FloatToDouble,
    /// From two little-endian bytes.
    HalfToFloat,
    UuidToText,
    Decimal(ToDecimal),
    MillisToMicros,
    DaysToMicros,
    Int96ToMicros,
    /// From a 96-bit count of the unit, to floored microseconds or else to the same unit.
    WideTimestamp {
        unit: TimeUnit,
        to_micros: bool,
    },
    ToTime {
        unit: TimeUnit,
        precision: u32,
    },
    /// From a count of the unit in 64 or 96 bits.
    ToTimestampNanos {
        unit: TimeUnit,
        precision: u32,
    },
    ToSpatial {
        srid: i32,
        is_geography: bool,
        checks_wkb: bool,
    },
    RefuseAncient(Ancient),
    Adjust(Adjustment),
    Cast(Arc<dyn Cast>),
}

/// A conversion that one format has for itself. It may give NULL for a value that does not fit.
pub trait Cast: Debug + Send + Sync {
    fn apply(&self, values: &ArrayRef, calendars: &dyn Calendars) -> Result<ArrayRef>;
}

impl PartialEq for dyn Cast {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::addr_eq(self, other)
    }
}

impl Conversion {
    /// Whether it can make NULL of a value. Statistics then say nothing of its results.
    pub fn may_give_null(&self) -> bool {
        matches!(self, Self::Cast(_))
    }

    /// Whether its errors name the row of the value at fault.
    pub fn names_rows(&self) -> bool {
        matches!(self, Self::WideTimestamp { .. } | Self::ToTimestampNanos { .. })
    }
}

/// Applies conversions in order. `row_of` gives the position in the file of a row of the batch.
pub fn convert(
    mut column: Column,
    conversions: &[Conversion],
    calendars: &dyn Calendars,
    row_of: &dyn Fn(usize) -> u64,
) -> Result<Column> {
    for conversion in conversions {
        let values = &column.values;
        column.values = match conversion {
            Conversion::Refuse(fault) => return Err(fault.clone().into()),
            Conversion::ToVoid => Arc::new(BooleanArray::new_null(values.len())),
            Conversion::IntToByte => map::<Int32Type, Int8Type>(values, |v| v as i8)?,
            Conversion::IntToShort => map::<Int32Type, Int16Type>(values, |v| v as i16)?,
            Conversion::IntToLong => map::<Int32Type, Int64Type>(values, i64::from)?,
            Conversion::UnsignedIntToLong => {
                map::<Int32Type, Int64Type>(values, |v| i64::from(v as u32))?
            }
            Conversion::IntToDouble => map::<Int32Type, Float64Type>(values, f64::from)?,
            Conversion::FloatToDouble => map::<Float32Type, Float64Type>(values, f64::from)?,
            Conversion::HalfToFloat => try_map_bytes::<Float32Type>(values, |_, bytes| {
                Ok(half::f16::from_le_bytes(exactly(bytes)?).to_f32())
            })?,
            Conversion::UuidToText => uuid_to_text(values)?,
            Conversion::Decimal(conversion) => conversion.apply(values)?,
            Conversion::MillisToMicros => time::millis_to_micros(values)?,
            Conversion::DaysToMicros => time::days_to_micros(values)?,
            Conversion::Int96ToMicros => time::int96_to_micros(values)?,
            Conversion::WideTimestamp { unit, to_micros } => {
                let row_of_slot = |slot| row_of(column.row_of_slot(slot));
                wide_timestamp::narrow(values, *unit, *to_micros, &row_of_slot)?
            }
            &Conversion::ToTime { unit, precision } => time::to_time(values, unit, precision)?,
            &Conversion::ToTimestampNanos { unit, precision } => {
                let row_of_slot = |slot| row_of(column.row_of_slot(slot));
                time::to_timestamp_nanos(values, unit, precision, &row_of_slot)?
            }
            &Conversion::ToSpatial { srid, is_geography, checks_wkb } => {
                spatial::with_srid(values, srid, is_geography, checks_wkb)?
            }
            Conversion::RefuseAncient(kind) => time::refuse_ancient(values, *kind)?,
            Conversion::Adjust(adjustment) => time::adjust(values, adjustment, calendars)?,
            Conversion::Cast(cast) => cast.apply(values, calendars)?,
        };
    }
    Ok(column)
}

/// Converts values that may not be in any row, such as a dictionary's. None if one of them fails.
pub fn convert_values(
    values: ArrayRef,
    conversions: &[Conversion],
    calendars: &dyn Calendars,
) -> Result<Option<ArrayRef>> {
    match convert(Column { values, shapes: Vec::new() }, conversions, calendars, &|_| 0) {
        Ok(column) => Ok(Some(column.values)),
        Err(error) if error.is_java() => Err(error),
        Err(_) => Ok(None),
    }
}

fn uuid_to_text(values: &ArrayRef) -> Result<ArrayRef> {
    let mut texts = BinaryViewBuilder::with_capacity(values.len());
    let mut text = uuid::Uuid::encode_buffer();
    for bytes in byte_views(values)? {
        let id = bytes.map(uuid::Uuid::from_slice).transpose();
        let id = id.map_err(|_| Error::corrupt("a UUID does not have 16 bytes"))?;
        texts.append_option(id.map(|id| id.hyphenated().encode_lower(&mut text).as_bytes()));
    }
    Ok(Arc::new(texts.finish()))
}

pub fn numbers<T: ArrowPrimitiveType>(values: &ArrayRef) -> Result<&PrimitiveArray<T>> {
    values.as_primitive_opt().ok_or_else(|| wrong_input(values))
}

pub fn byte_views(values: &ArrayRef) -> Result<&BinaryViewArray> {
    values.as_binary_view_opt().ok_or_else(|| wrong_input(values))
}

fn wrong_input(values: &ArrayRef) -> Error {
    Error::bug(format!("a conversion was given {}", values.data_type()))
}

fn exactly<const N: usize>(bytes: &[u8]) -> Result<[u8; N]> {
    bytes.try_into().map_err(Error::bug)
}

fn map<From: ArrowPrimitiveType, To: ArrowPrimitiveType>(
    values: &ArrayRef,
    convert: impl Fn(From::Native) -> To::Native,
) -> Result<ArrayRef> {
    Ok(Arc::new(numbers::<From>(values)?.unary::<_, To>(convert)))
}

/// `convert` is given each slot that is not null, with its position.
fn try_map_bytes<To: ArrowPrimitiveType>(
    values: &ArrayRef,
    convert: impl Fn(usize, &[u8]) -> Result<To::Native>,
) -> Result<ArrayRef> {
    let mut converted = vec![To::Native::default(); values.len()];
    for (slot, (out, bytes)) in converted.iter_mut().zip(byte_views(values)?).enumerate() {
        if let Some(bytes) = bytes {
            *out = convert(slot, bytes)?;
        }
    }
    Ok(Arc::new(PrimitiveArray::<To>::new(converted.into(), values.nulls().cloned())))
}
