//! Where each data page of a chunk lies, and which rows it holds.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use super::chunk::{Chunk, read_index};
use super::decode::RowCounter;
use super::encryption::{ChunkCipher, Module};
use super::thrift::{Kind, Parsed, Reader};
use crate::base::error::{Result, unless_corrupt};
use crate::storage::Source;

#[derive(Clone)]
pub struct PageLocation {
    /// The header included.
    pub bytes: Range<u64>,
    pub rows: Range<usize>,
}

/// It is read at its first use, and kept only if it agrees with its chunk.
pub struct OffsetIndex {
    pub place: Range<u64>,
    chunk_bytes: Range<u64>,
    rows: usize,
    counter: RowCounter,
    cipher: Option<ChunkCipher>,
    pages: OnceLock<Option<Arc<[PageLocation]>>>,
}

impl OffsetIndex {
    pub fn of(chunk: &Chunk, rows: usize, counter: RowCounter) -> Option<Self> {
        Some(Self {
            place: chunk.offset_index.clone()?,
            chunk_bytes: chunk.bytes(),
            rows,
            counter,
            cipher: chunk.cipher.clone(),
            pages: OnceLock::new(),
        })
    }

    /// None unless its pages follow each other to the end of the chunk's bytes and rows.
    pub fn read(&self, source: &dyn Source) -> Result<Option<Arc<[PageLocation]>>> {
        if let Some(pages) = self.pages.get() {
            return Ok(pages.clone());
        }
        let pages = unless_corrupt(self.read_if_sound(source))?.flatten().map(Arc::from);
        Ok(self.pages.get_or_init(|| pages).clone())
    }

    pub fn held_bytes(&self) -> usize {
        self.pages.get().and_then(Option::as_deref).map_or(0, size_of_val)
    }

    fn read_if_sound(&self, source: &dyn Source) -> Result<Option<Vec<PageLocation>>> {
        let bytes =
            read_index(source, self.place.clone(), self.cipher.as_ref(), Module::OffsetIndex)?;
        let Ok(pages) = parse(&bytes, self.rows) else { return Ok(None) };
        let Some((first, last)) = pages.first().zip(pages.last()) else { return Ok(None) };
        let adds_up = first.rows.start == 0
            && pages.iter().all(|page| !page.rows.is_empty() && !page.bytes.is_empty())
            && first.bytes.start >= self.chunk_bytes.start
            && pages.is_sorted_by(|a, b| a.bytes.end == b.bytes.start)
            && last.bytes.end == self.chunk_bytes.end
            && last.bytes.end <= source.size();
        // Where a look at a page costs a request or decrypting all of it, the check of each jump must do.
        let is_costly = source.prefetch().is_some() || self.cipher.is_some();
        let is_sound = adds_up && (is_costly || self.counts_match(&pages, source)?);
        Ok(is_sound.then_some(pages))
    }

    /// A page that is miscounted shifts the rows of later ones, where a jump would not notice. Among
    /// pages of equal counts a false one shows as a change. Where counts vary, each page is looked at.
    fn counts_match(&self, pages: &[PageLocation], source: &dyn Source) -> Result<bool> {
        let mut before = 0;
        for (number, PageLocation { bytes, rows }) in pages.iter().enumerate() {
            let is_change = std::mem::replace(&mut before, rows.len()) != rows.len();
            // A damaged page is no reason to give up the index that may skip it.
            if (is_change || number + 1 == pages.len())
                && unless_corrupt(self.counter.has_rows(source, bytes.clone(), rows.len()))?
                    == Some(false)
            {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

fn parse(bytes: &[u8], rows: usize) -> Parsed<Vec<PageLocation>> {
    let mut pages = Vec::new();
    Reader::at(bytes, 0).fields(|reader, field, kind| match (field, kind) {
        (1, Kind::List) => reader.list(parse_location).map(|locations| pages = locations),
        _ => reader.skip(kind),
    })?;
    let mut end = rows;
    for page in pages.iter_mut().rev() {
        page.rows.end = std::mem::replace(&mut end, page.rows.start);
    }
    Ok(pages)
}

fn parse_location(reader: &mut Reader) -> Parsed<PageLocation> {
    let (mut start, mut len, mut first_row) = (0u64, 0u32, 0);
    reader.fields(|reader, field, kind| match (field, kind) {
        (1, Kind::Int) => reader.int().map(|value| start = value),
        (2, Kind::Int) => reader.int().map(|value| len = value),
        (3, Kind::Int) => reader.int().map(|value| first_row = value),
        _ => reader.skip(kind),
    })?;
    Ok(PageLocation { bytes: start..start + u64::from(len), rows: first_row..first_row })
}
