//! The functions that expressions are made of. None fails on a value: it declines the row, and Spark
//! then gives the value or the error of its own mode and release.

mod like;
pub mod logic;
pub mod numbers;
mod text;
mod time;

#[cfg(test)]
mod tests;

use arrow_buffer::{BooleanBuffer, NullBuffer};
use serde::Deserialize;

use super::vector::{Values, Vector};
use crate::base::bits::either;
use crate::base::error::{Error, Result};

/// Each is NULL where an argument is, but for the first three. `NullIfZero` adds NULLs of its own.
#[derive(Clone, Debug, Deserialize, PartialEq)]
#[serde(rename_all = "camelCase")]
pub enum Function {
    /// Takes pairs of a condition and a value, and then the value for all other rows.
    Case,
    Coalesce,
    NullSafeEqual,
    Equal,
    Less,
    /// On integers or the digits of decimals. A result whose magnitude is over the bound is declined.
    Integers(numbers::IntegerOperator, i128),
    /// Declines the integers whose magnitude is over the bound.
    Within(i128),
    /// Keeps so many low bits of an integer, as the JVM does when it overflows.
    Wrapped(u8),
    NullIfZero,
    /// Declines the rows in which its first argument is not NULL. The second gives the type.
    Declined,
    Doubles(numbers::DoubleOperator),
    /// From the digits of a decimal with this scale.
    ToDouble(u32),
    OfDouble(numbers::DoubleFunction),
    /// In characters.
    Length,
    ByteLength,
    /// Spark's position, which counts from 1 or from the end, and length.
    Substring(i32, i32),
    Lower,
    Upper,
    Like(like::Pattern),
    /// From an instant to the wall clock, both in microseconds.
    ToLocal(time::Zone),
    ToInstant(time::Zone),
    OfTime(time::TimeFunction),
    OfDate(time::DateFunction),
}

/// A kernel's values, and the rows that it declines unless they are NULL.
type Outcome = (Values, Option<BooleanBuffer>);

impl Function {
    pub fn apply(&self, arguments: &[&Vector]) -> Result<Vector> {
        let argument = |position: usize| {
            let vector = arguments.get(position);
            vector.map(|vector| &vector.values).ok_or_else(|| Error::bug("too few arguments"))
        };
        let first = argument(0)?;
        let (values, declined) = match self {
            Self::Case => return logic::case(arguments),
            Self::Coalesce => return logic::coalesce(arguments),
            Self::NullIfZero => return numbers::null_if_zero(arguments[0]),
            Self::Declined => {
                let nulls = arguments[0].nulls.clone();
                let unknown = Vector { nulls, ..argument(1)?.clone().into() };
                return Ok(unknown.declining(Some(BooleanBuffer::new_set(first.len()))));
            }
            Self::NullSafeEqual => return logic::null_safe_equal(arguments),
            Self::Equal => (Values::Booleans(logic::equal(first, argument(1)?)?), None),
            Self::Less => (Values::Booleans(logic::less(first, argument(1)?)?), None),
            Self::Integers(operator, most) => operator.apply(first, argument(1)?, *most)?,
            Self::Within(most) => numbers::within(first, *most)?,
            Self::Wrapped(bits) => numbers::wrapped(&first.narrow()?, *bits),
            Self::Doubles(operator) => operator.apply(&first.doubles()?, &argument(1)?.doubles()?),
            Self::ToDouble(scale) => numbers::to_double(first, *scale)?,
            Self::OfDouble(function) => function.apply(&first.doubles()?),
            Self::Length => text::length(&first.bytes()?),
            Self::ByteLength => text::byte_length(&first.bytes()?),
            Self::Substring(position, length) => {
                text::substring(&first.bytes()?, *position, *length)
            }
            Self::Lower => text::recased(&first.bytes()?, <[u8]>::make_ascii_lowercase),
            Self::Upper => text::recased(&first.bytes()?, <[u8]>::make_ascii_uppercase),
            Self::Like(pattern) => pattern.apply(&first.bytes()?),
            Self::ToLocal(zone) => zone.to_local(&first.narrow()?),
            Self::ToInstant(zone) => zone.to_instant(&first.narrow()?),
            Self::OfTime(function) => function.apply(&first.narrow()?),
            Self::OfDate(function) => function.apply(&first.narrow()?),
        };
        let nulls = arguments
            .iter()
            .fold(None, |nulls, next| NullBuffer::union(nulls.as_ref(), next.nulls.as_ref()));
        Ok(Vector { values, nulls, declined: declined_in_any(arguments) }.declining(declined))
    }
}

fn declined_in_any(vectors: &[&Vector]) -> Option<BooleanBuffer> {
    vectors.iter().fold(None, |rows, next| either(rows.as_ref(), next.declined.as_ref()))
}

/// Each row's value, and the rows that have none.
#[inline]
fn each_row<T: Default>(
    rows: usize,
    mut value: impl FnMut(usize) -> Option<T>,
) -> (Vec<T>, Option<BooleanBuffer>) {
    let mut declined = Vec::new();
    let or_declined = |row| {
        value(row).unwrap_or_else(|| {
            declined.resize(rows, false);
            declined[row] = true;
            T::default()
        })
    };
    let values = (0..rows).map(or_declined).collect();
    (values, (!declined.is_empty()).then(|| crate::base::bits::mask(&declined, |is| is)))
}

#[inline]
fn integers(rows: usize, value: impl FnMut(usize) -> Option<i64>) -> Outcome {
    let (values, declined) = each_row(rows, value);
    (Values::Narrow(values.into()), declined)
}
