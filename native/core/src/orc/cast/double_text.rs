//! Java's `Double.toString`, for the doubles that every JDK prints in the fewest digits.

use std::ops::Range;

/// Java prints these without an exponent.
const PLAIN: Range<f64> = 1e-3..1e7;
/// From 2^53 on, a JDK before 19 can print more digits or different ones.
const LARGE: Range<f64> = 1e7..(1u64 << 53) as f64;
/// Such a JDK works these out in big integers. Between them and `PLAIN`, its longs can overflow.
const SMALL: Range<f64> = f64::MIN_POSITIVE..1.0 / 1024.0;

/// `text` must be empty. Gives `None` where the JVM must be asked.
pub fn print_double(text: &mut String, value: f64) -> Option<()> {
    let size = value.abs();
    // Around a power of two, a JDK before 19 takes too narrow an interval.
    let is_power_of_two = size.to_bits().trailing_zeros() >= f64::MANTISSA_DIGITS - 1;
    if size == 0.0 || PLAIN.contains(&size) {
        text.push_str(ryu::Buffer::new().format_finite(value));
        Some(())
    } else if LARGE.contains(&size) || (SMALL.contains(&size) && !is_power_of_two) {
        print_with_exponent(text, value)
    } else {
        None
    }
}

/// Rust's own `{:e}` rounds a tie up, where Java and Ryū round it to even.
fn print_with_exponent(text: &mut String, value: f64) -> Option<()> {
    let mut buffer = ryu::Buffer::new();
    let shortest = buffer.format_finite(value.abs());
    let (number, exponent) = shortest.split_once('e').unwrap_or((shortest, "0"));
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    text.extend([whole, fraction]);
    let zeros = text.len() - text.trim_start_matches('0').len();
    let exponent = exponent.parse::<i32>().ok()? + whole.len() as i32 - 1 - zeros as i32;
    text.drain(..zeros);
    text.truncate(text.trim_end_matches('0').len());
    text.insert_str(1, if text.len() == 1 { ".0" } else { "." });
    if value < 0.0 {
        text.insert(0, '-');
    }
    text.extend(["E", itoa::Buffer::new().format(exponent)]);
    Some(())
}
