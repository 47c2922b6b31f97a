//! Dates and timestamps: units, INT96, and the calendars before October 1582.

use std::sync::Arc;

use arrow_array::types::{Int16Type, Int32Type, Int64Type};
use arrow_array::{Array, ArrayRef, ArrowPrimitiveType, PrimitiveArray};

use super::{byte_views, exactly, numbers, try_map_bytes, wide_timestamp};
use crate::base::calendar::{Adjustment, Calendars};
use crate::base::error::{Error, Fault, Result};
use crate::types::arrays::struct_array;

pub const MICROS_PER_DAY: i64 = 86_400_000_000;
const JULIAN_DAY_OF_EPOCH: i32 = 2_440_588;
/// From 1582-10-15 on, both calendars number the days alike.
pub const FIRST_SHARED_DAY: i32 = -141_427;
/// From 1900-01-01 UTC on, Java's old and new time zones agree as well.
pub const FIRST_SHARED_MICROS: i64 = -2_208_988_800_000_000;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum TimeUnit {
    Millis,
    Micros,
    Nanos,
}

/// The kinds of value that Spark tells apart when it refuses an ancient one.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Ancient {
    Days,
    Micros,
    Int96,
}

pub fn millis_to_micros(values: &ArrayRef) -> Result<ArrayRef> {
    to_micros(numbers::<Int64Type>(values)?, 1000, "milliseconds")
}

pub fn days_to_micros(values: &ArrayRef) -> Result<ArrayRef> {
    to_micros(numbers::<Int32Type>(values)?, MICROS_PER_DAY, "days")
}

fn to_micros<T>(values: &PrimitiveArray<T>, factor: i64, unit: &str) -> Result<ArrayRef>
where
    T: ArrowPrimitiveType<Native: Into<i64>>,
{
    let micros = values.try_unary::<_, Int64Type, Error>(|value| {
        let value: i64 = value.into();
        value.checked_mul(factor).ok_or_else(|| {
            let detail =
                format!("{value} {unit} do not fit a timestamp. Read the column as bigint");
            Fault::Overflow(detail).into()
        })
    })?;
    Ok(Arc::new(micros))
}

pub fn to_time(values: &ArrayRef, unit: TimeUnit, precision: u32) -> Result<ArrayRef> {
    let (factor, step) = (if unit == TimeUnit::Nanos { 1 } else { 1000 }, 10i64.pow(9 - precision));
    let nanos = numbers::<Int64Type>(values)?.try_unary::<_, Int64Type, Error>(|value| {
        let overflow = || {
            Fault::Overflow(format!(
                "{value} microseconds are no time of day. Read the column as bigint"
            ))
        };
        let nanos = value.checked_mul(factor).ok_or_else(overflow)?;
        Ok(if step == 1 { nanos } else { nanos / step * step })
    })?;
    Ok(Arc::new(nanos))
}

pub fn to_timestamp_nanos(
    values: &ArrayRef,
    unit: TimeUnit,
    precision: u32,
    row_of_slot: &dyn Fn(usize) -> u64,
) -> Result<ArrayRef> {
    let step = 10i16.pow(9 - precision.max(6));
    let (micros, nanos) = match numbers::<Int64Type>(values) {
        Ok(stored) => (
            Arc::new(stored.unary::<_, Int64Type>(|nanos| nanos.div_euclid(1000))) as ArrayRef,
            Arc::new(
                stored.unary::<_, Int16Type>(|nanos| nanos.rem_euclid(1000) as i16 / step * step),
            ) as ArrayRef,
        ),
        Err(_) => (
            wide_timestamp::narrow(values, unit, true, row_of_slot)?,
            try_map_bytes::<Int16Type>(values, |_, bytes| {
                let within = wide_timestamp::decode(exactly(bytes)?).rem_euclid(1000) as i16;
                Ok(if unit == TimeUnit::Nanos { within / step * step } else { 0 })
            })?,
        ),
    };
    struct_array(vec![micros, nanos], values.nulls().cloned(), values.len())
}

/// Nanoseconds of the day, then a Julian day number. Far-off days wrap as they do in Spark, which
/// also undoes the wrap of Spark's writer.
pub fn int96_to_micros(values: &ArrayRef) -> Result<ArrayRef> {
    // A view holds a 12-byte value inline, above its 32-bit length.
    let micros = byte_views(values)?.views().iter().map(|view| {
        let (nanos, day) = ((view >> 32) as i64, (view >> 96) as i32);
        let days = i64::from(day.wrapping_sub(JULIAN_DAY_OF_EPOCH));
        days.wrapping_mul(MICROS_PER_DAY).wrapping_add(nanos / 1000)
    });
    Ok(Arc::new(PrimitiveArray::<Int64Type>::new(micros.collect(), values.nulls().cloned())))
}

pub fn refuse_ancient(values: &ArrayRef, kind: Ancient) -> Result<ArrayRef> {
    let is_modern = match kind {
        Ancient::Days => slots_before(numbers::<Int32Type>(values)?, FIRST_SHARED_DAY),
        _ => slots_before(numbers::<Int64Type>(values)?, FIRST_SHARED_MICROS),
    }
    .is_empty();
    let format = if kind == Ancient::Int96 { "Parquet INT96" } else { "Parquet" };
    if is_modern { Ok(values.clone()) } else { Err(Fault::AncientValue { format }.into()) }
}

pub fn adjust(
    values: &ArrayRef,
    adjustment: &Adjustment,
    calendars: &dyn Calendars,
) -> Result<ArrayRef> {
    let adjust = |ancient: &mut [i64]| calendars.adjust(adjustment, ancient);
    match adjustment {
        Adjustment::JulianDays => {
            replace_before::<Int32Type>(values, Some(FIRST_SHARED_DAY), adjust, |day| day as i32)
        }
        Adjustment::JulianMicros { .. } => {
            replace_before::<Int64Type>(values, Some(FIRST_SHARED_MICROS), adjust, |micros| micros)
        }
        Adjustment::WallClock { .. } | Adjustment::Orc(..) => {
            replace_before::<Int64Type>(values, None, adjust, |micros| micros)
        }
    }
}

/// With no limit, it replaces every value.
fn replace_before<T: ArrowPrimitiveType<Native: Into<i64>>>(
    values: &ArrayRef,
    limit: Option<T::Native>,
    adjust: impl FnOnce(&mut [i64]) -> Result<()>,
    narrow: impl Fn(i64) -> T::Native,
) -> Result<ArrayRef> {
    let array = numbers::<T>(values)?;
    let slots = match limit {
        Some(limit) => slots_before(array, limit),
        None => (0..array.len()).filter(|slot| array.is_valid(*slot)).collect(),
    };
    if slots.is_empty() {
        return Ok(values.clone());
    }
    let mut adjusted: Vec<i64> = slots.iter().map(|slot| array.value(*slot).into()).collect();
    adjust(&mut adjusted)?;
    let mut all = array.values().to_vec();
    for (slot, value) in slots.into_iter().zip(adjusted) {
        all[slot] = narrow(value);
    }
    Ok(Arc::new(PrimitiveArray::<T>::new(all.into(), array.nulls().cloned())))
}

fn slots_before<T: ArrowPrimitiveType>(array: &PrimitiveArray<T>, limit: T::Native) -> Vec<usize> {
    // A pass without branches settles the usual batch, which has no such value.
    if !array.values().iter().fold(false, |any, value| any | (*value < limit)) {
        return Vec::new();
    }
    (0..array.len()).filter(|slot| array.is_valid(*slot) && array.value(*slot) < limit).collect()
}
