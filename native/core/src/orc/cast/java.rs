//! The conversions that only the JVM can make as ORC's reader does. A batch crosses in one call.

use std::sync::Arc;

use arrow_array::builder::BinaryViewBuilder;
use arrow_array::{Array, ArrayRef, BooleanArray, Int64Array};
use arrow_select::{nullif::nullif, zip::zip};

use super::{NANOS_PER_SECOND, doubles, exact, shortcuts};
use crate::base::calendar::{Calendars, OrcAdjustment, Routine};
use crate::base::error::{Error, Result};
use crate::format::convert::byte_views;

/// Gives texts, or else days or microseconds as longs.
pub fn by_java(values: &ArrayRef, routine: Routine, calendars: &dyn Calendars) -> Result<ArrayRef> {
    let known = shortcuts::answers(values, routine, calendars)?;
    match known.nulls().filter(|nulls| nulls.null_count() > values.null_count()) {
        None => Ok(known),
        Some(nulls) if nulls.null_count() == values.len() => ask(values, routine, calendars),
        Some(nulls) => {
            let is_known = BooleanArray::new(nulls.inner().clone(), None);
            Ok(zip(&is_known, &known, &ask(&nullif(values, &is_known)?, routine, calendars)?)?)
        }
    }
}

pub fn in_zone(
    values: Int64Array,
    kind: OrcAdjustment,
    calendars: &dyn Calendars,
) -> Result<Int64Array> {
    // What a null slot holds could make the JVM's arithmetic overflow.
    let mut slots: Vec<_> = values.iter().map(Option::unwrap_or_default).collect();
    calendars.adjust(&kind.in_jvms_zone(), &mut slots)?;
    Ok(Int64Array::new(slots.into(), values.nulls().cloned()))
}

fn ask(values: &ArrayRef, routine: Routine, calendars: &dyn Calendars) -> Result<ArrayRef> {
    let count = values.len() - values.null_count();
    let reply = calendars.rewrite(routine, count, &question(values, routine)?)?;
    let mut reply = &reply[..];
    let answers = (0..values.len())
        .map(|row| if values.is_valid(row) { next_answer(&mut reply) } else { Ok(None) });
    if matches!(routine, Routine::ParseDate | Routine::ParseTimestamp | Routine::DecimalToTimestamp)
    {
        let long = |bytes: &[u8]| bytes.try_into().map(i64::from_be_bytes).map_err(Error::bug);
        let longs = answers.map(|answer| answer?.map(long).transpose());
        return Ok(Arc::new(longs.collect::<Result<Int64Array>>()?));
    }
    let mut texts = BinaryViewBuilder::with_capacity(values.len());
    for text in answers {
        texts.append_option(text?);
    }
    Ok(Arc::new(texts.finish()))
}

fn question(values: &ArrayRef, routine: Routine) -> Result<Vec<u8>> {
    let mut question = Vec::new();
    let mut put = |number: i64| question.extend_from_slice(&number.to_be_bytes());
    match routine {
        Routine::PrintDouble => {
            doubles(values)?.iter().flatten().for_each(|value| put(value.to_bits() as i64));
        }
        Routine::PrintDate => exact(values)?.iter().flatten().for_each(|days| put(days as i64)),
        Routine::PrintTimestamp => exact(values)?.iter().flatten().for_each(|nanos| {
            put(nanos.div_euclid(NANOS_PER_SECOND) as i64);
            put(nanos.rem_euclid(NANOS_PER_SECOND) as i64);
        }),
        _ => byte_views(values)?.iter().flatten().for_each(|text| {
            question.extend_from_slice(&(text.len() as u32).to_be_bytes());
            question.extend_from_slice(text);
        }),
    }
    Ok(question)
}

fn next_answer<'a>(reply: &mut &'a [u8]) -> Result<Option<&'a [u8]>> {
    let too_few = || Error::bug("the JVM gave too few answers");
    let (len, rest) = reply.split_first_chunk().ok_or_else(too_few)?;
    *reply = rest;
    let len = usize::try_from(i32::from_be_bytes(*len)).ok();
    len.map(|len| reply.split_off(..len).ok_or_else(too_few)).transpose()
}
