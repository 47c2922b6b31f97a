//! The conversions of ORC's reader, which give NULL for a value that does not fit. Each takes exact
//! numbers of any width, doubles or text, and they are chained through those three.

mod double_text;
mod java;
mod shortcuts;

use std::sync::Arc;

use arrow_array::builder::BinaryViewBuilder;
use arrow_array::cast::AsArray;
use arrow_array::types::{
    Decimal128Type, Float32Type, Float64Type, Int8Type, Int16Type, Int32Type, Int64Type,
};
use arrow_array::{
    Array, ArrayRef, ArrowPrimitiveType, BooleanArray, Decimal128Array, Float64Array,
    PrimitiveArray,
};
use arrow_schema::DataType as ArrowType;

use crate::base::calendar::{Calendars, OrcAdjustment, Routine};
use crate::base::error::Result;
use crate::format::convert::{
    Cast, POWERS_OF_TEN, Unscale, byte_views, numbers, parse_decimal, rescale, write_decimal,
};
use crate::types::schema::DecimalWidth;
use java::{by_java, in_zone};

const NANOS_PER_SECOND: i128 = 1_000_000_000;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum OrcCast {
    NotZero,
    /// Drops the fraction.
    ToInteger {
        scale: i32,
        bits: u8,
    },
    ToDouble {
        scale: i32,
    },
    ToDecimal {
        from_scale: i32,
        precision: i32,
        scale: i32,
    },
    ToText {
        scale: i32,
    },
    NanosToSeconds,
    NanosToDouble,
    /// On the way to a decimal, the last second of 1969 loses its sign.
    MirrorLastSecond,
    BooleanToText,
    DoubleToFloat,
    DoubleToLong,
    DoubleToTimestamp,
    /// Each byte as two digits, with spaces between.
    Hex,
    ParseLong,
    ParseDouble,
    ParseDecimal {
        precision: i32,
        scale: i32,
    },
    Java(Routine),
}

impl Cast for OrcCast {
    fn apply(&self, values: &ArrayRef, calendars: &dyn Calendars) -> Result<ArrayRef> {
        Ok(match *self {
            Self::NotZero => {
                Arc::new(BooleanArray::from_unary(&exact(values)?, |value| value != 0))
            }
            Self::ToInteger { scale, bits } => {
                let (values, unit) = (exact(values)?, POWERS_OF_TEN[scale as usize]);
                let values = if scale > 0 { values.unary(|value| value / unit) } else { values };
                match bits {
                    8 => narrow::<Int8Type>(&values),
                    16 => narrow::<Int16Type>(&values),
                    32 => narrow::<Int32Type>(&values),
                    _ => narrow::<Int64Type>(&values),
                }
            }
            Self::ToDouble { scale } => Arc::new(
                exact(values)?.unary_opt::<_, Float64Type>(|value| to_double(value, scale)),
            ),
            Self::ToDecimal { from_scale, precision, scale } => {
                let rescaled = |value| rescale(value, from_scale, precision, scale);
                stored(&exact(values)?.unary_opt(rescaled), precision)
            }
            Self::ToText { scale } => {
                let (mut texts, mut text) =
                    (BinaryViewBuilder::with_capacity(values.len()), String::new());
                for value in &exact(values)? {
                    texts.append_option(value.map(|value| write_decimal(&mut text, value, scale)));
                }
                Arc::new(texts.finish())
            }
            Self::NanosToSeconds => Arc::new(
                exact(values)?
                    .unary::<_, Int64Type>(|nanos| nanos.div_euclid(NANOS_PER_SECOND) as i64),
            ),
            Self::NanosToDouble => Arc::new(exact(values)?.unary::<_, Float64Type>(|nanos| {
                let fraction = nanos.rem_euclid(NANOS_PER_SECOND) as f64 / 1e9;
                nanos.div_euclid(NANOS_PER_SECOND) as f64 + fraction
            })),
            Self::MirrorLastSecond => {
                Arc::new(exact(values)?.unary::<_, Decimal128Type>(|nanos| {
                    if nanos > -NANOS_PER_SECOND { nanos.abs() } else { nanos }
                }))
            }
            Self::BooleanToText => texts(
                exact(values)?.iter().map(|flag| Some(if flag? != 0 { "TRUE" } else { "FALSE" })),
            ),
            Self::DoubleToFloat => Arc::new(doubles(values)?.unary::<_, Float32Type>(|v| v as f32)),
            Self::DoubleToLong => Arc::new(doubles(values)?.unary_opt::<_, Int64Type>(|value| {
                (i64::MIN as f64..i64::MAX as f64).contains(&value).then_some(value as i64)
            })),
            Self::DoubleToTimestamp => {
                let bits = doubles(values)?.unary(|value| value.to_bits() as i64);
                let micros = in_zone(bits, OrcAdjustment::FromDoubles, calendars)?;
                Arc::new(micros.unary_opt::<_, Int64Type>(|v| (v != i64::MIN).then_some(v)))
            }
            Self::Hex => texts(byte_views(values)?.iter().map(|bytes| bytes.map(hex))),
            Self::ParseLong => Arc::new(parsed::<Int64Type>(values, parse)?),
            Self::ParseDouble => Arc::new(parsed::<Float64Type>(values, parse)?),
            Self::ParseDecimal { precision, scale } => {
                let rescaled = |text: &[u8]| {
                    let (digits, from_scale) = parse_decimal(text)?;
                    rescale(digits, from_scale, precision, scale)
                };
                stored(&parsed(values, rescaled)?, precision)
            }
            Self::Java(routine) => by_java(values, routine, calendars)?,
        })
    }
}

fn exact(values: &ArrayRef) -> Result<Decimal128Array> {
    Ok(match values.data_type() {
        ArrowType::Boolean => Decimal128Array::from_unary(values.as_boolean(), i128::from),
        ArrowType::Int32 => numbers::<Int32Type>(values)?.unary(i128::from),
        ArrowType::Int64 => numbers::<Int64Type>(values)?.unary(i128::from),
        _ => numbers::<Decimal128Type>(values)?.clone(),
    })
}

fn doubles(values: &ArrayRef) -> Result<Float64Array> {
    match values.as_primitive_opt::<Float32Type>() {
        Some(floats) => Ok(floats.unary(f64::from)),
        None => numbers::<Float64Type>(values).cloned(),
    }
}

fn narrow<T: ArrowPrimitiveType<Native: TryFrom<i128>>>(values: &Decimal128Array) -> ArrayRef {
    Arc::new(values.unary_opt::<_, T>(|value| value.try_into().ok()))
}

/// In the width that Spark uses for the precision.
fn stored(values: &Decimal128Array, precision: i32) -> ArrayRef {
    match DecimalWidth::of(precision) {
        DecimalWidth::Bits32 => Arc::new(values.unary::<_, Int32Type>(Int32Type::narrow)),
        DecimalWidth::Bits64 => Arc::new(values.unary::<_, Int64Type>(Int64Type::narrow)),
        DecimalWidth::Bits128 => Arc::new(values.clone()),
    }
}

/// The nearest double. A division gives that only if both of its sides are exact.
fn to_double(digits: i128, scale: i32) -> Option<f64> {
    if scale == 0 || digits.abs() < 1 << 53 && scale <= 22 {
        return Some(digits as f64 / POWERS_OF_TEN[scale as usize] as f64);
    }
    format!("{digits}e-{scale}").parse().ok()
}

fn hex(bytes: &[u8]) -> Vec<u8> {
    let digit = |nibble: u8| b"0123456789abcdef"[usize::from(nibble)];
    bytes.iter().flat_map(|byte| [b' ', digit(byte >> 4), digit(byte & 15)]).skip(1).collect()
}

fn texts(values: impl Iterator<Item = Option<impl AsRef<[u8]>>>) -> ArrayRef {
    let mut texts = BinaryViewBuilder::new();
    values.for_each(|text| texts.append_option(text.as_ref().map(|text| text.as_ref())));
    Arc::new(texts.finish())
}

fn parse<T: std::str::FromStr>(text: &[u8]) -> Option<T> {
    str::from_utf8(text).ok()?.parse().ok()
}

fn parsed<T: ArrowPrimitiveType>(
    values: &ArrayRef,
    parse: impl Fn(&[u8]) -> Option<T::Native>,
) -> Result<PrimitiveArray<T>> {
    Ok(byte_views(values)?.iter().map(|text| parse(text?)).collect())
}
