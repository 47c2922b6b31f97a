//! Checks a page's count of rows, and reads no more of the page than that takes.

use std::ops::Range;

use super::hybrid::Hybrid;
use super::open_page::holds_whole_rows;
use crate::base::error::{Error, Result};
use crate::parquet::codec::Codec;
use crate::parquet::data_page::{LevelBytes, level_bits, v1_levels};
use crate::parquet::page_header::{PageHeader, PageKind};
use crate::parquet::schema::Levels;
use crate::parquet::thrift::Reader;
use crate::storage::Source;

/// What a header takes without statistics, and with them.
const HEADER_BYTES: [u64; 2] = [64, 16 << 10];
/// Of one page's repetition levels. No more is decompressed on a header's word.
const MOST_LEVEL_BYTES: usize = 16 << 20;

/// For the pages of one column chunk.
pub struct RowCounter {
    codec: Codec,
    repetition_bits: u8,
}

impl RowCounter {
    pub fn new(codec: Codec, leaf: Levels) -> Self {
        Self { codec, repetition_bits: level_bits(leaf.repetition) }
    }

    /// Whether `page` is a data page of just these rows. It is corrupt if it cannot tell.
    pub fn has_rows(&self, source: &dyn Source, page: Range<u64>, rows: usize) -> Result<bool> {
        let (header, body) = header_of(source, page)?;
        let front = |len: usize| source.read(body.start..body.end.min(body.start + len as u64));
        let bits = self.repetition_bits;
        let repetitions = match header.kind {
            _ if header.compressed_bytes as u64 != body.end - body.start => return Ok(false),
            PageKind::Dictionary | PageKind::Other => return Ok(false),
            _ if bits == 0 => return Ok(header.values == rows),
            PageKind::DataV2 { repetition_bytes, .. } => {
                LevelBytes::Hybrid(front(repetition_bytes)?)
            }
            PageKind::DataV1 { repetition_encoding, .. } => {
                // After their length, eight levels take at most their bits and a run's header.
                let most = 4 + header.values.div_ceil(8) * (usize::from(bits) + 1);
                let wanted = most.min(MOST_LEVEL_BYTES);
                let len = header.decompressed_bytes;
                let mut start = self.codec.decompress_start(front, len, wanted)?;
                v1_levels(&mut start, repetition_encoding, bits, header.values)?
            }
        };
        holds_whole_rows(Hybrid::levels(repetitions, bits), header.values, rows)
    }
}

/// With the place of the page's body.
fn header_of(source: &dyn Source, page: Range<u64>) -> Result<(PageHeader, Range<u64>)> {
    for len in HEADER_BYTES {
        let bytes = source.read(page.start..page.end.min(page.start + len))?;
        let mut reader = Reader::at(&bytes, 0);
        if let Ok(header) = PageHeader::parse(&mut reader) {
            return Ok((header, page.start + reader.position() as u64..page.end));
        }
    }
    Err(Error::corrupt("a page has no header"))
}
