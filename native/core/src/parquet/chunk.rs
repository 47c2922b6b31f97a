//! What the footer says of one column chunk.

use std::ops::Range;

use arrow_buffer::Buffer;

use super::encryption::{ChunkCipher, Module, parse_column_key};
use super::statistics::Statistics;
use super::thrift::{Kind, Parsed, Reader};
use crate::base::error::Result;
use crate::base::host::KeyName;
use crate::storage::Source;

#[derive(Default)]
pub struct Chunk<'a> {
    pub path: Vec<&'a [u8]>,
    pub is_in_other_file: bool,
    pub encodings: Vec<i64>,
    pub codec: i64,
    /// Nulls and empty lists count too.
    pub values: u64,
    pub compressed_bytes: u64,
    pub decompressed_bytes: u64,
    pub statistics: Statistics<'a>,
    pub column_index: Option<Range<u64>>,
    pub offset_index: Option<Range<u64>>,
    pub bloom_offset: Option<u64>,
    /// Older writers do not give it.
    pub bloom_bytes: Option<u64>,
    /// Of an encrypted chunk, its own key or else None for the footer's.
    pub key: Option<Option<KeyName>>,
    /// With it the footer has no metadata for the chunk, or only what is not secret.
    pub encrypted_metadata: Option<&'a [u8]>,
    pub has_metadata: bool,
    pub cipher: Option<ChunkCipher>,
    /// From the count of pages by encoding, if the writer gave one.
    has_other_pages: Option<bool>,
    pub data_offset: u64,
    pub dictionary_offset: Option<i64>,
}

impl Chunk<'_> {
    /// Whether every data page holds dictionary keys.
    pub fn is_all_dictionary(&self) -> bool {
        // Old files list PLAIN_DICTIONARY for the dictionary too, so PLAIN there means data pages.
        let by_encodings =
            || self.encodings.contains(&2) && self.encodings.iter().all(|id| (2..=4).contains(id));
        self.has_other_pages.map_or_else(by_encodings, |has_others| !has_others)
    }

    pub fn bytes(&self) -> Range<u64> {
        self.start()..self.start().saturating_add(self.compressed_bytes)
    }

    /// Empty if there is none, or the writer did not say where it ends.
    pub fn dictionary_bytes(&self) -> Range<u64> {
        self.start()..self.data_offset
    }

    /// Where the first page is. Some writers give a dictionary offset of 0 for "none".
    pub fn start(&self) -> u64 {
        let dictionary = self.dictionary_offset.filter(|offset| *offset > 0);
        dictionary.map_or(self.data_offset, |offset| self.data_offset.min(offset as u64))
    }
}

/// One of a chunk's indexes, decrypted if need be.
pub fn read_index(
    source: &dyn Source,
    place: Range<u64>,
    cipher: Option<&ChunkCipher>,
    module: Module,
) -> Result<Buffer> {
    let bytes = source.read_checked(place, "an index")?;
    cipher.map_or(Ok(bytes.clone()), |cipher| cipher.decrypt(module, &bytes))
}

pub fn parse_chunk<'a>(reader: &mut Reader<'a>) -> Parsed<Chunk<'a>> {
    let (mut chunk, mut indexes) = (Chunk::default(), [0; 4]);
    reader.fields(|reader, field, kind| match (field, kind) {
        (1, Kind::Binary) => reader.binary().map(|path| chunk.is_in_other_file = !path.is_empty()),
        (3, Kind::Struct) => parse_column_metadata(reader, &mut chunk),
        (4..=7, Kind::Int) => reader.i64().map(|value| indexes[field as usize - 4] = value),
        (8, Kind::Struct) => parse_column_key(reader).map(|key| chunk.key = Some(key)),
        (9, Kind::Binary) => reader.binary().map(|module| chunk.encrypted_metadata = Some(module)),
        _ => reader.skip(kind),
    })?;
    let place = |start: i64, len: i64| {
        (start > 0 && len > 0).then(|| start as u64..start as u64 + len as u64)
    };
    chunk.offset_index = place(indexes[0], indexes[1]);
    chunk.column_index = place(indexes[2], indexes[3]);
    Ok(chunk)
}

pub fn parse_column_metadata<'a>(reader: &mut Reader<'a>, chunk: &mut Chunk<'a>) -> Parsed<()> {
    chunk.has_metadata = true;
    reader.fields(|reader, field, kind| {
        match (field, kind) {
            (2, Kind::List) => chunk.encodings = reader.list(Reader::i64)?,
            (3, Kind::List) => chunk.path = reader.list(Reader::binary)?,
            (4, Kind::Int) => chunk.codec = reader.i64()?,
            (5, Kind::Int) => chunk.values = reader.int()?,
            (6, Kind::Int) => chunk.decompressed_bytes = reader.i64()?.max(0) as u64,
            (7, Kind::Int) => chunk.compressed_bytes = reader.int()?,
            (9, Kind::Int) => chunk.data_offset = reader.int()?,
            (11, Kind::Int) => chunk.dictionary_offset = Some(reader.i64()?),
            (12, Kind::Struct) => chunk.statistics = Statistics::parse(reader)?,
            (13, Kind::List) => {
                chunk.has_other_pages =
                    reader.list(counts_other_pages)?.into_iter().reduce(|a, b| a || b)
            }
            (14, Kind::Int) => {
                chunk.bloom_offset = reader.i64()?.try_into().ok().filter(|offset| *offset > 0)
            }
            (15, Kind::Int) => chunk.bloom_bytes = reader.i64()?.try_into().ok(),
            _ => reader.skip(kind)?,
        }
        Ok(())
    })
}

/// Whether an entry of a chunk's page counts is for data pages that are not dictionary keys.
fn counts_other_pages(reader: &mut Reader) -> Parsed<bool> {
    let mut fields = [0; 3];
    reader.fields(|reader, field, kind| match (field, kind) {
        (1..=3, Kind::Int) => reader.i64().map(|value| fields[field as usize - 1] = value),
        _ => reader.skip(kind),
    })?;
    let [page_type, encoding, count] = fields;
    Ok(matches!(page_type, 0 | 3) && !matches!(encoding, 2 | 8) && count != 0)
}
