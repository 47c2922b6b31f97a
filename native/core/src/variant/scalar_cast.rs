//! The casts of a variant's scalars whose results do not depend on Java, a time zone or a release.

use super::encoding::{Scalar, digits};
use crate::types::literal::Literal;
use crate::types::schema::DataType;

/// Integers up to this and powers of ten up to that are exact as doubles, so their quotient is
/// rounded once.
const EXACT_INTEGER: u128 = 1 << 53;
const EXACT_POWER: u8 = 22;

/// None if only Spark can tell, which includes every cast that fails.
pub fn cast_scalar(scalar: Scalar, target: &DataType) -> Option<Literal> {
    use {DataType as T, Scalar as S};
    let text = |text: String| Literal::Bytes(text.into_bytes());
    Some(match (scalar, target) {
        (S::Boolean(flag), T::Boolean) => Literal::Integer(flag.into()),
        (S::Boolean(flag), T::String) => text(flag.to_string()),
        (S::Long(number), T::String) => text(number.to_string()),
        (S::Long(number), T::Double) => Literal::of_double(number as f64),
        (S::Long(number), T::Float) => Literal::of_double((number as f32).into()),
        (S::Long(number), _) => of_decimal(number.into(), 0, target)?,
        (S::Decimal { unscaled, scale }, _) => of_decimal(unscaled, scale, target)?,
        (S::Float(number), T::Float | T::Double) => Literal::of_double(number.into()),
        (S::Double(number), T::Float | T::Double) => Literal::of_double(number),
        (S::Date(days), T::Date) => Literal::Integer(days.into()),
        (S::Timestamp(micros), T::Timestamp) | (S::TimestampNtz(micros), T::TimestampNtz) => {
            Literal::Integer(micros.into())
        }
        (S::Binary(bytes), T::Binary) | (S::String(bytes), T::String) => {
            Literal::Bytes(bytes.to_vec())
        }
        _ => return None,
    })
}

fn of_decimal(unscaled: i128, scale: u8, target: &DataType) -> Option<Literal> {
    let integer = |bits: u32| {
        let whole = rescaled(unscaled, scale, 0)?;
        // Spark tests the range of a number with a fraction by other rules.
        let is_whole = scale == 0 || rescaled(whole, 0, scale) == Some(unscaled);
        (is_whole && matches!(whole >> (bits - 1), 0 | -1)).then_some(Literal::Integer(whole))
    };
    match target {
        DataType::Byte => integer(8),
        DataType::Short => integer(16),
        DataType::Int => integer(32),
        DataType::Long => integer(64),
        DataType::Double if unscaled.unsigned_abs() <= EXACT_INTEGER && scale <= EXACT_POWER => {
            Some(Literal::of_double(unscaled as i64 as f64 / 10u128.pow(scale.into()) as f64))
        }
        DataType::Decimal { precision, scale: wanted } => {
            let unscaled = rescaled(unscaled, scale, u8::try_from(*wanted).ok()?)?;
            (i32::from(digits(unscaled)) <= *precision).then_some(Literal::Integer(unscaled))
        }
        _ => None,
    }
}

/// A half is rounded away from zero.
fn rescaled(unscaled: i128, from: u8, to: u8) -> Option<i128> {
    let factor = 10i128.checked_pow(from.abs_diff(to).into())?;
    if to >= from {
        return unscaled.checked_mul(factor);
    }
    Some(unscaled.checked_add(unscaled.signum() * (factor / 2))? / factor)
}
