//! The elements of a footer's schema: physical types and their annotations.

use std::fmt;

use super::thrift::{Kind, Malformed, Parsed, Reader};
use crate::format::convert::{TimeUnit, wide_timestamp};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Physical {
    Boolean,
    Int32,
    Int64,
    Int96,
    Float,
    Double,
    Bytes,
    FixedBytes(usize),
}

/// As parquet-java spells them, and so Spark's messages.
impl fmt::Display for Physical {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Boolean => "BOOLEAN",
            Self::Int32 => "INT32",
            Self::Int64 => "INT64",
            Self::Int96 => "INT96",
            Self::Float => "FLOAT",
            Self::Double => "DOUBLE",
            Self::Bytes => "BINARY",
            Self::FixedBytes(_) => "FIXED_LEN_BYTE_ARRAY",
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Annotation {
    None,
    String,
    EnumOrJson,
    Map,
    List,
    Variant,
    Decimal {
        precision: i32,
        scale: i32,
    },
    Date,
    Time(TimeUnit),
    Timestamp {
        unit: TimeUnit,
        utc: bool,
    },
    Int {
        bits: u8,
        signed: bool,
    },
    /// The format's UNKNOWN: every value is NULL.
    Null,
    Float16,
    Interval,
    Uuid,
    /// Says nothing that Spark could use: BSON, geometries, and annotations that are newer
    /// than this code or on the wrong physical type. The column reads as its physical type.
    Opaque,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Repetition {
    Required,
    Optional,
    Repeated,
}

/// One node of the schema, in depth-first order.
#[derive(Debug)]
pub struct Element {
    pub name: String,
    pub id: Option<i32>,
    pub repetition: Repetition,
    /// Absent for a group.
    pub physical: Option<Physical>,
    pub annotation: Annotation,
    pub children: usize,
}

impl Element {
    pub fn parse(reader: &mut Reader) -> Parsed<Self> {
        let (mut name, mut id, mut children) = (String::new(), None, 0);
        let (mut physical, mut length, mut repetition) = (None, 0, 0);
        let (mut converted, mut precision, mut scale, mut logical) = (None, 0, 0, None);
        reader.fields(|reader, field, kind| {
            match (field, kind) {
                (1, Kind::Int) => physical = Some(reader.i64()?),
                (2, Kind::Int) => length = reader.int::<i32>()?,
                (3, Kind::Int) => repetition = reader.i64()?,
                (4, Kind::Binary) => name = reader.string()?,
                (5, Kind::Int) => children = reader.int()?,
                (6, Kind::Int) => converted = Some(reader.i64()?),
                (7, Kind::Int) => scale = reader.int()?,
                (8, Kind::Int) => precision = reader.int()?,
                (9, Kind::Int) => id = Some(reader.int()?),
                (10, Kind::Struct) => logical = Some(logical_type(reader)?),
                _ => reader.skip(kind)?,
            }
            Ok(())
        })?;
        let physical = match physical {
            _ if children != 0 => None,
            None => None,
            Some(0) => Some(Physical::Boolean),
            Some(1) => Some(Physical::Int32),
            Some(2) => Some(Physical::Int64),
            Some(3) => Some(Physical::Int96),
            Some(4) => Some(Physical::Float),
            Some(5) => Some(Physical::Double),
            Some(6) => Some(Physical::Bytes),
            Some(7) if length > 0 => Some(Physical::FixedBytes(length as usize)),
            Some(_) => return Err(Malformed::Invalid),
        };
        let repetition = match repetition {
            0 => Repetition::Required,
            1 => Repetition::Optional,
            2 => Repetition::Repeated,
            _ => return Err(Malformed::Invalid),
        };
        let converted = converted.map(|id| converted_type(id, precision, scale));
        let annotation = Some(reconcile(logical, converted))
            .filter(|annotation| annotation.fits(physical))
            .unwrap_or(Annotation::Opaque);
        Ok(Self { name, id, repetition, physical, annotation, children })
    }
}

impl Annotation {
    fn fits(self, physical: Option<Physical>) -> bool {
        use Physical::*;
        let Some(physical) = physical else {
            return matches!(self, Self::None | Self::Map | Self::List | Self::Variant);
        };
        match self {
            Self::None | Self::Null | Self::Opaque => true,
            Self::Map | Self::List | Self::Variant => false,
            Self::String | Self::EnumOrJson => physical == Bytes,
            Self::Decimal { precision, scale } => {
                precision > 0
                    && (0..=precision).contains(&scale)
                    && matches!(physical, Int32 | Int64 | Bytes | FixedBytes(_))
            }
            Self::Date | Self::Time(TimeUnit::Millis) | Self::Int { bits: 8 | 16 | 32, .. } => {
                physical == Int32
            }
            Self::Time(_) | Self::Int { bits: 64, .. } => physical == Int64,
            Self::Int { .. } => false,
            Self::Timestamp { .. } => matches!(physical, Int64 | FixedBytes(wide_timestamp::BYTES)),
            Self::Float16 => physical == FixedBytes(2),
            Self::Uuid => physical == FixedBytes(16),
            Self::Interval => physical == FixedBytes(12),
        }
    }
}

/// Where the old and the new annotation disagree, parquet-java trusts the old one.
fn reconcile(logical: Option<Annotation>, converted: Option<Annotation>) -> Annotation {
    use Annotation::*;
    match (logical, converted) {
        (Some(logical @ Decimal { .. }), Some(Decimal { .. })) => logical,
        (Some(logical @ Timestamp { unit, .. }), Some(Timestamp { unit: old, .. }))
            if unit == old =>
        {
            logical
        }
        _ => converted.or(logical).unwrap_or(None),
    }
}

fn converted_type(id: i64, precision: i32, scale: i32) -> Annotation {
    match id {
        0 => Annotation::String,
        4 | 19 => Annotation::EnumOrJson,
        1 | 2 => Annotation::Map,
        3 => Annotation::List,
        5 => Annotation::Decimal { precision, scale },
        6 => Annotation::Date,
        7 => Annotation::Time(TimeUnit::Millis),
        8 => Annotation::Time(TimeUnit::Micros),
        9 => Annotation::Timestamp { unit: TimeUnit::Millis, utc: true },
        10 => Annotation::Timestamp { unit: TimeUnit::Micros, utc: true },
        11..=14 => Annotation::Int { bits: 8 << (id - 11), signed: false },
        15..=18 => Annotation::Int { bits: 8 << (id - 15), signed: true },
        21 => Annotation::Interval,
        _ => Annotation::Opaque,
    }
}

fn logical_type(reader: &mut Reader) -> Parsed<Annotation> {
    let mut annotation = Annotation::Opaque;
    reader.fields(|reader, member, kind| {
        if kind != Kind::Struct {
            return reader.skip(kind);
        }
        // Every member with parameters has at most two, so one loop reads them all.
        let (mut numbers, mut flag, mut unit) = ([0; 2], false, None);
        reader.fields(|reader, field, kind| {
            match (field, kind) {
                (1 | 2, Kind::Int) => numbers[field as usize - 1] = reader.int::<i32>()?,
                (1, Kind::Byte) => numbers[0] = reader.byte()?.into(),
                (1 | 2, Kind::Bool(value)) => flag = value,
                (2, Kind::Struct) => unit = time_unit(reader)?,
                _ => reader.skip(kind)?,
            }
            Ok(())
        })?;
        annotation = match (member, unit) {
            (1, _) => Annotation::String,
            (4 | 12, _) => Annotation::EnumOrJson,
            (2, _) => Annotation::Map,
            (3, _) => Annotation::List,
            (5, _) => Annotation::Decimal { scale: numbers[0], precision: numbers[1] },
            (6, _) => Annotation::Date,
            (7, Some(unit)) => Annotation::Time(unit),
            (8, Some(unit)) => Annotation::Timestamp { unit, utc: flag },
            (10, _) => Annotation::Int { bits: numbers[0] as u8, signed: flag },
            (11, _) => Annotation::Null,
            (14, _) => Annotation::Uuid,
            (15, _) => Annotation::Float16,
            (16, _) => Annotation::Variant,
            _ => Annotation::Opaque,
        };
        Ok(())
    })?;
    Ok(annotation)
}

fn time_unit(reader: &mut Reader) -> Parsed<Option<TimeUnit>> {
    let mut unit = None;
    reader.fields(|reader, member, kind| {
        unit = match member {
            1 => Some(TimeUnit::Millis),
            2 => Some(TimeUnit::Micros),
            3 => Some(TimeUnit::Nanos),
            _ => None,
        };
        reader.skip(kind)
    })?;
    Ok(unit)
}
