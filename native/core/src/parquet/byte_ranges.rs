//! The bytes of a column chunk that a scan will want, for storage that fetches ahead.

use super::bloom;
use super::chunk::Chunk;
use super::offset_index::OffsetIndex;
use crate::base::error::Result;
use crate::spec::Skipping;
use crate::storage::{ByteRanges, Source};
use crate::types::ranges::Ranges;

/// A larger bloom filter is probed block by block.
const MOST_BLOOM_BYTES: u64 = 1 << 20;

/// The pages that hold any of `wanted` among the chunk's `rows`. The dictionary is then a list of its
/// own, because a reader that jumps comes back for it.
pub fn data(
    source: &dyn Source,
    chunk: &Chunk,
    index: Option<&OffsetIndex>,
    rows: usize,
    wanted: &Ranges,
) -> Result<Vec<ByteRanges>> {
    if wanted.is_empty() {
        return Ok(Vec::new());
    }
    let pages = match index {
        Some(index) if wanted.count() < rows => index.read(source)?,
        _ => None,
    };
    let Some(pages) = pages else { return Ok(vec![ByteRanges::from([chunk.bytes()])]) };
    let dictionary = pages.first().map(|first| chunk.start()..first.bytes.start);
    let read = pages.iter().filter(|page| {
        // In a list, a row is known to be whole only once the next one starts.
        let from = page.rows.start.saturating_sub((chunk.values > rows as u64).into());
        wanted.inside(from..page.rows.end).next().is_some()
    });
    Ok(vec![ByteRanges::from_iter(dictionary), read.map(|page| page.bytes.clone()).collect()])
}

pub fn evidence(chunk: &Chunk, method: Skipping) -> ByteRanges {
    ByteRanges::from_iter(match method {
        Skipping::Statistics => None,
        Skipping::Dictionaries => chunk.is_all_dictionary().then(|| chunk.dictionary_bytes()),
        Skipping::Blooms => chunk.bloom_offset.map(|offset| {
            let len = chunk.bloom_bytes.filter(|len| *len <= MOST_BLOOM_BYTES).unwrap_or(0);
            offset..offset + len.max(bloom::HEADER_BYTES)
        }),
        Skipping::Pages => chunk.column_index.clone(),
    })
}
