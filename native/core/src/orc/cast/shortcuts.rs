//! Answers to the JVM's routines for the usual values, on which every JDK and ORC agree: plain
//! numbers, and dates and times spelt in full, long after the calendars were joined.

use std::fmt::Write;
use std::ops::RangeInclusive;
use std::sync::Arc;

use arrow_array::builder::BinaryViewBuilder;
use arrow_array::types::Int64Type;
use arrow_array::{ArrayRef, BooleanArray, Int64Array};
use arrow_select::nullif::nullif;
use chrono::{DateTime, Datelike, NaiveDate};

use super::double_text::print_double;
use super::java::in_zone;
use super::{NANOS_PER_SECOND, doubles, exact, parsed};
use crate::base::calendar::{Calendars, OrcAdjustment, Routine};
use crate::base::error::Result;
use crate::format::convert::{POWERS_OF_TEN, byte_views, parse_decimal};

const YEARS: RangeInclusive<i32> = 1600..=9999;
/// No zone moves these beyond a long, as microseconds.
const SECONDS: RangeInclusive<i128> = -1_000_000_000_000..=1_000_000_000_000;

/// NULL where the JVM must be asked.
pub fn answers(values: &ArrayRef, routine: Routine, calendars: &dyn Calendars) -> Result<ArrayRef> {
    let longs = |parse: fn(&[u8]) -> Option<i64>| parsed::<Int64Type>(values, parse);
    let in_zone = |micros, kind| in_zone(micros, kind, calendars);
    Ok(match routine {
        Routine::ParseLong => kept(values, <[u8]>::is_ascii)?,
        Routine::ParseDouble => {
            kept(values, |text| text.iter().all(|c| c.is_ascii_digit() || b"+-.eE".contains(c)))?
        }
        Routine::ParseDecimal => kept(values, |text| parse_decimal(text).is_some())?,
        Routine::ParseDate => Arc::new(longs(|text| Some(date(text)?.to_epoch_days().into()))?),
        Routine::ParseTimestamp => {
            Arc::new(in_zone(longs(wall_clock)?, OrcAdjustment::FromParsed)?)
        }
        Routine::DecimalToTimestamp => {
            Arc::new(in_zone(longs(seconds_as_micros)?, OrcAdjustment::FromWallClock)?)
        }
        Routine::PrintDate => printed(exact(values)?.iter(), |text, days| {
            print_date(text, NaiveDate::from_epoch_days(days.try_into().ok()?)?)
        }),
        Routine::PrintTimestamp => {
            let nanos = exact(values)?;
            let seconds: Int64Array = nanos.unary_opt(|nanos| {
                let seconds = nanos.div_euclid(NANOS_PER_SECOND);
                SECONDS.contains(&seconds).then_some(seconds as i64)
            });
            let seconds = in_zone(seconds, OrcAdjustment::ToPrinted)?;
            printed(
                seconds.iter().zip(&nanos).map(|(seconds, nanos)| seconds.zip(nanos)),
                print_time,
            )
        }
        Routine::PrintDouble => printed(doubles(values)?.iter(), print_double),
    })
}

/// The texts that our own parsers take as Java's do.
fn kept(values: &ArrayRef, is_plain: impl Fn(&[u8]) -> bool) -> Result<ArrayRef> {
    Ok(nullif(values, &BooleanArray::from_unary(byte_views(values)?, |text| !is_plain(text)))?)
}

/// Of at most nine digits.
fn number(digits: &[u8]) -> Option<u32> {
    digits.iter().try_fold(0, |sum, c| c.is_ascii_digit().then(|| sum * 10 + u32::from(c - b'0')))
}

fn date(text: &[u8]) -> Option<NaiveDate> {
    let [_, _, _, _, b'-', _, _, b'-', _, _] = text else { return None };
    let year = Some(number(&text[..4])? as i32).filter(|year| YEARS.contains(year))?;
    NaiveDate::from_ymd_opt(year, number(&text[5..7])?, number(&text[8..])?)
}

fn wall_clock(text: &[u8]) -> Option<i64> {
    let (day, time) = text.split_at_checked(10)?;
    let [b' ', _, _, b':', _, _, b':', _, _, fraction @ ..] = time else { return None };
    let nanos = match fraction {
        [] => 0,
        [b'.', digits @ ..] if (1..=9).contains(&digits.len()) => {
            number(digits)? * 10u32.pow(9 - digits.len() as u32)
        }
        _ => return None,
    };
    let part = |at: usize| number(&time[at..at + 2]);
    let time = date(day)?.and_hms_nano_opt(part(1)?, part(4)?, part(7)?, nanos)?;
    Some(time.and_utc().timestamp_micros())
}

fn seconds_as_micros(text: &[u8]) -> Option<i64> {
    let (digits, scale) = parse_decimal(text)?;
    let nanos = digits.checked_mul(*POWERS_OF_TEN.get(usize::try_from(9 - scale).ok()?)?)?;
    SECONDS.contains(&(nanos / NANOS_PER_SECOND)).then_some(nanos.div_euclid(1000) as i64)
}

fn printed<T>(
    values: impl Iterator<Item = Option<T>>,
    print: impl Fn(&mut String, T) -> Option<()>,
) -> ArrayRef {
    let (mut texts, mut text) = (BinaryViewBuilder::new(), String::new());
    for value in values {
        text.clear();
        texts.append_option(value.and_then(|value| print(&mut text, value)).map(|()| &text));
    }
    Arc::new(texts.finish())
}

fn print_date(text: &mut String, date: NaiveDate) -> Option<()> {
    YEARS.contains(&date.year()).then(|| write!(text, "{date}").ok())?
}

fn print_time(text: &mut String, (seconds, nanos): (i64, i128)) -> Option<()> {
    let time = DateTime::from_timestamp(seconds, 0)?.naive_utc();
    print_date(text, time.date())?;
    write!(text, " {}.{:09}", time.time(), nanos.rem_euclid(NANOS_PER_SECOND) as u32).ok()?;
    text.truncate(text.trim_end_matches('0').trim_end_matches('.').len());
    Some(())
}
