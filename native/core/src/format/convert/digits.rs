//! One decimal at a time, as its digits and its scale.

use std::iter::repeat_n;

use arrow_array::ArrowPrimitiveType;
use arrow_array::types::{Decimal128Type, Int32Type, Int64Type};

use crate::types::schema::MAX_DIGITS;

pub static POWERS_OF_TEN: [i128; MAX_DIGITS as usize + 1] = {
    let (mut powers, mut exponent) = ([1; MAX_DIGITS as usize + 1], 1);
    while exponent < powers.len() {
        powers[exponent] = powers[exponent - 1] * 10;
        exponent += 1;
    }
    powers
};

/// An array in which Spark stores the digits of decimals.
pub trait Unscale: ArrowPrimitiveType {
    /// Digits that do not fit wrap.
    fn narrow(digits: i128) -> Self::Native;
}

impl Unscale for Int32Type {
    fn narrow(digits: i128) -> i32 {
        digits as i32
    }
}

impl Unscale for Int64Type {
    fn narrow(digits: i128) -> i64 {
        digits as i64
    }
}

impl Unscale for Decimal128Type {
    fn narrow(digits: i128) -> i128 {
        digits
    }
}

/// Rounds a half away from zero. None if the result has more digits than the precision.
pub fn rescale(digits: i128, from_scale: i32, precision: i32, scale: i32) -> Option<i128> {
    let unit = POWERS_OF_TEN.get(scale.abs_diff(from_scale) as usize);
    let rescaled = match unit {
        _ if digits == 0 => 0,
        _ if scale >= from_scale => digits.checked_mul(*unit?)?,
        None => 0,
        Some(unit) => {
            digits / unit + digits.signum() * i128::from((digits % unit).abs() >= unit / 2)
        }
    };
    (rescaled.unsigned_abs() < POWERS_OF_TEN[precision as usize] as u128).then_some(rescaled)
}

/// The digits and the scale of a plain number, such as `-1.50`, that a decimal can hold.
pub fn parse_decimal(text: &[u8]) -> Option<(i128, i32)> {
    let unsigned = text.strip_prefix(b"-").unwrap_or(text);
    let mut parts = unsigned.splitn(2, |byte| *byte == b'.');
    let (whole, fraction) = (parts.next()?, parts.next());
    if whole.is_empty() || fraction.is_some_and(|f| f.is_empty() || f.len() > MAX_DIGITS as usize) {
        return None;
    }
    let fraction = fraction.unwrap_or_default();
    let digits = whole.iter().chain(fraction).try_fold(0i128, |digits, byte| {
        let has_room = digits < POWERS_OF_TEN[MAX_DIGITS as usize - 1];
        (byte.is_ascii_digit() && has_room).then(|| digits * 10 + i128::from(byte - b'0'))
    })?;
    Some((if unsigned.len() < text.len() { -digits } else { digits }, fraction.len() as i32))
}

/// Without an exponent, and without zeros at the end of the fraction. It overwrites `text`.
pub fn write_decimal(text: &mut String, digits: i128, scale: i32) -> &str {
    let (mut buffer, scale) = (itoa::Buffer::new(), scale as usize);
    let all = buffer.format(digits.unsigned_abs());
    let (whole, fraction) = all.split_at(all.len().saturating_sub(scale));
    text.clear();
    if digits < 0 {
        text.push('-');
    }
    text.push_str(if whole.is_empty() { "0" } else { whole });
    if let Some(last) = fraction.bytes().rposition(|digit| digit != b'0') {
        text.push('.');
        text.extend(repeat_n('0', scale - fraction.len()));
        text.push_str(&fraction[..=last]);
    }
    text
}
