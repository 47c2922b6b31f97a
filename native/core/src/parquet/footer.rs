//! The footer. Column chunks are only located when it is read, and parsed when they are wanted,
//! so a wide file costs little more than the columns that the query uses.

use std::ops::Range;

use arrow_buffer::Buffer;

use super::thrift::{Kind, Malformed, Parsed, Reader};
use super::types::Element;
use crate::error::{Error, Result};
use crate::storage::Source;

const MAGIC: &[u8] = b"PAR1";
const ENCRYPTED_MAGIC: &[u8] = b"PARE";
/// The footer's length and the magic.
const TAIL_BYTES: u64 = 8;
const ENCRYPTED: &str = "encrypted files are not native";

#[derive(Default)]
pub struct Footer {
    bytes: Buffer,
    pub elements: Vec<Element>,
    pub groups: Vec<Group>,
    pub created_by: Option<String>,
    /// Places in `bytes`, because a value can hold a whole schema.
    key_values: Vec<(Range<usize>, Option<Range<usize>>)>,
    is_encrypted: bool,
}

#[derive(Default)]
pub struct Group {
    pub rows: u64,
    compressed_bytes: Option<u64>,
    /// Where each column chunk starts in the footer.
    chunks: Vec<usize>,
}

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
    data_offset: u64,
    dictionary_offset: Option<i64>,
}

impl Chunk<'_> {
    /// Where the first page is. Some writers give a dictionary offset of 0 for "none".
    pub fn start(&self) -> u64 {
        let dictionary = self.dictionary_offset.filter(|offset| *offset > 0);
        dictionary.map_or(self.data_offset, |offset| self.data_offset.min(offset as u64))
    }
}

impl Footer {
    pub fn read(source: &dyn Source) -> Result<Self> {
        let not_parquet = |why: &str| Error::corrupt(format!("it is not a Parquet file: {why}"));
        let size = source.size();
        let room = size.checked_sub(MAGIC.len() as u64 + TAIL_BYTES);
        let room = room.ok_or_else(|| not_parquet("it is too short"))?;
        let tail = source.read(size - TAIL_BYTES..size)?;
        let len = match tail.split_first_chunk() {
            Some((len, MAGIC)) => u64::from(u32::from_le_bytes(*len)),
            Some((_, ENCRYPTED_MAGIC)) => return Err(Error::unsupported(ENCRYPTED)),
            _ => return Err(not_parquet("it does not end with PAR1")),
        };
        if len > room {
            return Err(Error::corrupt("the footer is said to be longer than the file"));
        }
        let bytes = source.read(size - TAIL_BYTES - len..size - TAIL_BYTES)?;
        let footer = Self::parse(bytes).map_err(malformed)?;
        if footer.is_encrypted { Err(Error::unsupported(ENCRYPTED)) } else { Ok(footer) }
    }

    fn parse(bytes: Buffer) -> Parsed<Self> {
        let mut footer = Self { bytes: bytes.clone(), ..Self::default() };
        let mut groups = None;
        Reader::at(&bytes, 0).fields(|reader, field, kind| {
            match (field, kind) {
                (2, Kind::List) => footer.elements = reader.list(Element::parse)?,
                (4, Kind::List) => groups = Some(reader.list(parse_group)?),
                (5, Kind::List) => footer.key_values = reader.list(parse_key_value)?,
                (6, Kind::Binary) => footer.created_by = Some(reader.string()?),
                _ => {
                    footer.is_encrypted |= field == 8;
                    reader.skip(kind)?;
                }
            }
            Ok(())
        })?;
        footer.groups = groups.ok_or(Malformed::Invalid)?;
        Ok(footer)
    }

    pub fn value(&self, key: &str) -> Option<String> {
        let is_key = |place: &Range<usize>| &self.bytes[place.clone()] == key.as_bytes();
        let (_, value) = self.key_values.iter().rfind(|(place, _)| is_key(place))?;
        Some(String::from_utf8_lossy(&self.bytes[value.clone()?]).into_owned())
    }

    pub fn chunk(&self, group: usize, leaf: usize) -> Result<Chunk<'_>> {
        let start = self.groups[group].chunks.get(leaf);
        let start = start.ok_or_else(|| Error::corrupt("a row group lacks one of the columns"))?;
        parse_chunk(&mut Reader::at(&self.bytes, *start)).map_err(malformed)
    }

    /// The byte that decides which split owns a row group, computed as parquet-java does.
    pub fn midpoint(&self, group: usize) -> Result<u64> {
        let Group { compressed_bytes, chunks, .. } = &self.groups[group];
        if chunks.is_empty() {
            return Ok(0);
        }
        let first = self.chunk(group, 0)?;
        let dictionary = first.dictionary_offset.map_or(u64::MAX, |offset| offset as u64);
        let bytes = match compressed_bytes {
            Some(bytes) => *bytes,
            None => (0..chunks.len()).try_fold(0u64, |total, leaf| {
                self.chunk(group, leaf).map(|chunk| total.saturating_add(chunk.compressed_bytes))
            })?,
        };
        Ok(first.data_offset.min(dictionary).saturating_add(bytes / 2))
    }
}

fn malformed(how: Malformed) -> Error {
    Error::corrupt(format!("the footer {how}"))
}

fn parse_key_value(reader: &mut Reader) -> Parsed<(Range<usize>, Option<Range<usize>>)> {
    let (mut key, mut value) = (0..0, None);
    let place = |reader: &mut Reader| {
        reader.binary().map(|text| reader.position() - text.len()..reader.position())
    };
    reader.fields(|reader, field, kind| {
        match (field, kind) {
            (1, Kind::Binary) => key = place(reader)?,
            (2, Kind::Binary) => value = Some(place(reader)?),
            _ => reader.skip(kind)?,
        }
        Ok(())
    })?;
    Ok((key, value))
}

fn parse_group(reader: &mut Reader) -> Parsed<Group> {
    let (mut group, mut rows) = (Group::default(), None);
    let locate = |reader: &mut Reader| {
        let start = reader.position();
        reader.skip(Kind::Struct).map(|()| start)
    };
    reader.fields(|reader, field, kind| {
        match (field, kind) {
            (1, Kind::List) => group.chunks = reader.list(locate)?,
            (3, Kind::Int) => rows = Some(reader.int()?),
            (6, Kind::Int) => group.compressed_bytes = reader.i64()?.try_into().ok(),
            _ => reader.skip(kind)?,
        }
        Ok(())
    })?;
    group.rows = rows.ok_or(Malformed::Invalid)?;
    Ok(group)
}

fn parse_chunk<'a>(reader: &mut Reader<'a>) -> Parsed<Chunk<'a>> {
    let mut chunk = Chunk::default();
    reader.fields(|reader, field, kind| match (field, kind) {
        (1, Kind::Binary) => reader.binary().map(|path| chunk.is_in_other_file = !path.is_empty()),
        (3, Kind::Struct) => parse_column_metadata(reader, &mut chunk),
        _ => reader.skip(kind),
    })?;
    Ok(chunk)
}

fn parse_column_metadata<'a>(reader: &mut Reader<'a>, chunk: &mut Chunk<'a>) -> Parsed<()> {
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
            _ => reader.skip(kind)?,
        }
        Ok(())
    })
}
