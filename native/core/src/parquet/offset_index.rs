//! Where each data page of a chunk lies, and which rows it holds.

use std::ops::Range;

use super::thrift::{Kind, Malformed, Parsed, Reader};
use crate::error::{Error, Result};
use crate::storage::Source;

pub struct PageLocation {
    /// The header included.
    pub bytes: Range<u64>,
    pub first_row: usize,
}

/// The pages are in order, and the first starts at row 0.
pub fn read(source: &dyn Source, place: Range<u64>) -> Result<Vec<PageLocation>> {
    let bytes = source.read_checked(place, "an offset index")?;
    let mut pages = Vec::new();
    let parsed = Reader::at(&bytes, 0).fields(|reader, field, kind| match (field, kind) {
        (1, Kind::List) => reader.list(parse_location).map(|locations| pages = locations),
        _ => reader.skip(kind),
    });
    let is_sound = pages.first().is_some_and(|first| first.first_row == 0)
        && pages.is_sorted_by(|a, b| a.first_row <= b.first_row && a.bytes.end <= b.bytes.start)
        && pages.last().is_some_and(|last| last.bytes.end <= source.size());
    match parsed.and(if is_sound { Ok(()) } else { Err(Malformed::Invalid) }) {
        Ok(()) => Ok(pages),
        Err(how) => Err(Error::corrupt(format!("an offset index {how}"))),
    }
}

fn parse_location(reader: &mut Reader) -> Parsed<PageLocation> {
    let (mut start, mut len, mut first_row) = (0u64, 0u32, 0);
    reader.fields(|reader, field, kind| match (field, kind) {
        (1, Kind::Int) => reader.int().map(|value| start = value),
        (2, Kind::Int) => reader.int().map(|value| len = value),
        (3, Kind::Int) => reader.int().map(|value| first_row = value),
        _ => reader.skip(kind),
    })?;
    Ok(PageLocation { bytes: start..start + u64::from(len), first_row })
}
