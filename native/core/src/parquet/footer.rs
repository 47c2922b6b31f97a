//! The footer. Column chunks are only located when it is read, and parsed when they are wanted,
//! so a wide file costs little more than the columns that the query uses.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use arrow_buffer::Buffer;

use super::chunk::{Chunk, parse_chunk, parse_column_metadata};
use super::encryption::{
    Decryptor, Module, SIGNATURE_BYTES, no_keys, parse_algorithm, parse_crypto_metadata,
};
use super::thrift::{Kind, Malformed, Parsed, Reader};
use super::types::Element;
use crate::base::error::{Error, Result};
use crate::base::host::{Algorithm, FileKeys, KeyRequest};
use crate::base::limits;
use crate::format::writers::Writer;
use crate::storage::Source;

const MAGIC: &[u8] = b"PAR1";
const ENCRYPTED_MAGIC: &[u8] = b"PARE";
/// The footer's length and the magic.
const TAIL_BYTES: u64 = 8;

#[derive(Default)]
pub struct Footer {
    bytes: Buffer,
    pub elements: Vec<Element>,
    pub groups: Vec<Group>,
    pub created_by: String,
    /// Who made its statistics and indexes.
    pub writer: Writer,
    /// Places in `bytes`, because a value can hold a whole schema.
    key_values: Vec<(Range<usize>, Option<Range<usize>>)>,
    /// By leaf: whether its bounds are in an order that this code knows.
    known_orders: Vec<bool>,
    /// Of an encrypted file whose footer is plain and signed, with the metadata of the signing key.
    algorithm: Option<Algorithm>,
    signing_key: Option<Vec<u8>>,
    decryptor: Option<Decryptor>,
}

#[derive(Default)]
pub struct Group {
    pub rows: u64,
    compressed_bytes: Option<u64>,
    /// Where each column chunk starts in the footer.
    chunks: Vec<usize>,
    /// These serve only encrypted files.
    start: u64,
    ordinal: Option<usize>,
    decrypted_metadata: Vec<OnceLock<Buffer>>,
}

impl Footer {
    pub fn read(source: &dyn Source, keys: Option<&Arc<dyn FileKeys>>) -> Result<Self> {
        let not_parquet = |why: &str| Error::corrupt(format!("it is not a Parquet file: {why}"));
        let size = source.size();
        let budget = size.checked_sub(MAGIC.len() as u64 + TAIL_BYTES);
        let budget = budget.ok_or_else(|| not_parquet("it is too short"))?;
        let tail = source.read(size - TAIL_BYTES..size)?;
        let (len, magic) = match tail.split_first_chunk() {
            Some((len, magic @ (MAGIC | ENCRYPTED_MAGIC))) => {
                (u64::from(u32::from_le_bytes(*len)), magic)
            }
            _ => return Err(not_parquet("it does not end with PAR1")),
        };
        if len > budget {
            return Err(Error::corrupt("the footer is said to be longer than the file"));
        }
        if len > limits::FOOTER_BYTES {
            let most = limits::FOOTER_BYTES >> 20;
            return Err(Error::unsupported(format!("footers over {most} MiB are not native")));
        }
        let bytes = source.read(size - TAIL_BYTES - len..size - TAIL_BYTES)?;
        let mut footer = match magic {
            MAGIC => Self::plain(&bytes, keys)?,
            _ => Self::encrypted(&bytes, keys)?,
        };
        if footer.decryptor.is_some() {
            footer.prepare_decryption();
        }
        // As it is stored, so that the cache holds nothing that was encrypted.
        if let Some(prefetch) = source.prefetch() {
            prefetch.remember_footer(&[&bytes, &tail]);
        }
        Ok(footer)
    }

    /// Without keys, the columns that are not encrypted can still be read.
    fn plain(bytes: &Buffer, keys: Option<&Arc<dyn FileKeys>>) -> Result<Self> {
        let mut footer = Self::parse(bytes.clone()).map_err(malformed)?;
        let Some(algorithm) = &footer.algorithm else {
            keys.map(|keys| keys.ask(&KeyRequest::Plain)).transpose()?;
            return Ok(footer);
        };
        footer.decryptor = Decryptor::new(keys, algorithm, footer.signing_key.take(), false)?;
        if let Some(decryptor) = &footer.decryptor {
            let (signed, signature) = bytes.split_at(bytes.len().saturating_sub(SIGNATURE_BYTES));
            decryptor.check_signature(signed, signature)?;
        }
        Ok(footer)
    }

    fn encrypted(bytes: &Buffer, keys: Option<&Arc<dyn FileKeys>>) -> Result<Self> {
        let mut reader = Reader::at(bytes, 0);
        let (algorithm, key) = parse_crypto_metadata(&mut reader).map_err(malformed)?;
        let decryptor = Decryptor::new(keys, &algorithm, key, true)?.ok_or_else(no_keys)?;
        let footer =
            Self::parse(decryptor.footer(&bytes[reader.position()..])?).map_err(malformed)?;
        Ok(Self { decryptor: Some(decryptor), ..footer })
    }

    /// Some writers give a row group's start wrongly. It cannot lie before the end of the last.
    fn prepare_decryption(&mut self) {
        let mut end = 0;
        for group in &mut self.groups {
            group.decrypted_metadata.resize(group.chunks.len(), OnceLock::new());
            group.start = if end == 0 { MAGIC.len() as u64 } else { group.start.max(end) };
            end = group.start.saturating_add(group.compressed_bytes.unwrap_or(0));
        }
    }

    fn parse(bytes: Buffer) -> Parsed<Self> {
        let mut footer = Self { bytes: bytes.clone(), ..Self::default() };
        let mut groups = None;
        Reader::at(&bytes, 0).fields(|reader, field, kind| {
            match (field, kind) {
                (2, Kind::List) => footer.elements = reader.list(Element::parse)?,
                (4, Kind::List) => groups = Some(reader.list(parse_group)?),
                (5, Kind::List) => footer.key_values = reader.list(parse_key_value)?,
                (6, Kind::Binary) => footer.created_by = reader.string()?,
                (7, Kind::List) => footer.known_orders = reader.list(is_known_order)?,
                (8, Kind::Struct) => footer.algorithm = Some(parse_algorithm(reader)?),
                (9, Kind::Binary) => footer.signing_key = Some(reader.binary()?.to_vec()),
                _ => reader.skip(kind)?,
            }
            Ok(())
        })?;
        footer.groups = groups.ok_or(Malformed::Invalid)?;
        // parquet-java's rewriter copies them and signs its own name. It lists its sources, a line each.
        footer.writer = match footer.value("original.created.by") {
            None => Writer::of_parquet(&footer.created_by),
            Some(sources) if sources.contains('\n') => Writer::default(),
            Some(source) => Writer::of_parquet(&source),
        };
        Ok(footer)
    }

    pub fn held_bytes(&self) -> usize {
        let of_group = |group: &Group| {
            size_of::<Group>()
                + size_of_val(&group.chunks[..])
                + size_of_val(&group.decrypted_metadata[..])
        };
        let of_element = |element: &Element| size_of::<Element>() + element.name.len();
        self.bytes.len()
            + self.groups.iter().map(of_group).sum::<usize>()
            + self.elements.iter().map(of_element).sum::<usize>()
    }

    pub fn value(&self, key: &str) -> Option<String> {
        let is_key = |place: &Range<usize>| &self.bytes[place.clone()] == key.as_bytes();
        let (_, value) = self.key_values.iter().rfind(|(place, _)| is_key(place))?;
        Some(String::from_utf8_lossy(&self.bytes[value.clone()?]).into_owned())
    }

    /// None if the file does not say in what order a leaf's bounds are.
    pub fn has_type_order(&self, leaf: usize) -> Option<bool> {
        self.known_orders.get(leaf).copied()
    }

    /// An encrypted one needs its key.
    pub fn chunk(&self, group: usize, leaf: usize) -> Result<Chunk<'_>> {
        let mut chunk = self.public_chunk(group, leaf)?;
        let Some(key) = &chunk.key else { return Ok(chunk) };
        let Group { ordinal, decrypted_metadata, .. } = &self.groups[group];
        let decryptor = self.decryptor.as_ref().ok_or_else(no_keys)?;
        let cipher = decryptor.chunk(key.as_ref(), ordinal.unwrap_or(group), leaf)?;
        if let Some(module) = chunk.encrypted_metadata {
            let known = &decrypted_metadata[leaf];
            let metadata = match known.get() {
                Some(metadata) => metadata,
                None => cipher
                    .decrypt(Module::ColumnMetadata, module)
                    .map(|new| known.get_or_init(|| new))?,
            };
            parse_column_metadata(&mut Reader::at(metadata, 0), &mut chunk).map_err(malformed)?;
        }
        chunk.cipher = Some(cipher);
        Ok(chunk)
    }

    /// None if its key is missing or wrong, which Spark minds only when it reads the row group.
    pub fn chunk_unless_locked(&self, group: usize, leaf: usize) -> Result<Option<Chunk<'_>>> {
        match self.chunk(group, leaf) {
            Err(_) if self.is_encrypted(group, leaf) => Ok(None),
            chunk => chunk.map(Some),
        }
    }

    pub fn is_encrypted(&self, group: usize, leaf: usize) -> bool {
        self.public_chunk(group, leaf).is_ok_and(|chunk| chunk.key.is_some())
    }

    /// As much as can be told without the chunk's own key.
    fn public_chunk(&self, group: usize, leaf: usize) -> Result<Chunk<'_>> {
        let start = self.groups[group].chunks.get(leaf);
        let start = start.ok_or_else(|| Error::corrupt("a row group lacks one of the columns"))?;
        parse_chunk(&mut Reader::at(&self.bytes, *start)).map_err(malformed)
    }

    /// A query that reads no column would believe any count, and might never end.
    pub fn check_rows(&self, group: usize) -> Result<()> {
        let Group { rows, chunks, .. } = &self.groups[group];
        let is_hidden = |chunk: &Chunk| !chunk.has_metadata && self.decryptor.is_some();
        let has_them = |leaf| {
            self.public_chunk(group, leaf)
                .is_ok_and(|chunk| chunk.values >= *rows || is_hidden(&chunk))
        };
        if chunks.is_empty() && self.elements.len() <= 1 || (0..chunks.len()).any(has_them) {
            return Ok(());
        }
        Err(Error::corrupt("a row group is said to have more rows than any of its columns"))
    }

    /// The byte that decides which split owns a row group, computed as parquet-java does.
    pub fn midpoint(&self, group: usize) -> Result<u64> {
        let Group { compressed_bytes, chunks, start, .. } = &self.groups[group];
        if chunks.is_empty() {
            return Ok(0);
        }
        let first = self.public_chunk(group, 0)?;
        if !first.has_metadata && self.decryptor.is_some() {
            return Ok(start.saturating_add(compressed_bytes.unwrap_or(0) / 2));
        }
        let dictionary = first.dictionary_offset.map_or(u64::MAX, |offset| offset as u64);
        let bytes = match compressed_bytes {
            Some(bytes) => *bytes,
            None => (0..chunks.len()).try_fold(0u64, |total, leaf| {
                self.public_chunk(group, leaf)
                    .map(|chunk| total.saturating_add(chunk.compressed_bytes))
            })?,
        };
        Ok(first.data_offset.min(dictionary).saturating_add(bytes / 2))
    }
}

fn malformed(how: Malformed) -> Error {
    Error::corrupt(format!("the footer {how}"))
}

/// The order of the type, or for floats IEEE 754's total order.
fn is_known_order(reader: &mut Reader) -> Parsed<bool> {
    let mut is_known = false;
    reader.fields(|reader, member, kind| {
        is_known = matches!(member, 1 | 2);
        reader.skip(kind)
    })?;
    Ok(is_known)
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
            (5, Kind::Int) => group.start = reader.i64()?.try_into().unwrap_or(0),
            (6, Kind::Int) => group.compressed_bytes = reader.i64()?.try_into().ok(),
            (7, Kind::Int) => group.ordinal = reader.i64()?.try_into().ok(),
            _ => reader.skip(kind)?,
        }
        Ok(())
    })?;
    group.rows = rows.ok_or(Malformed::Invalid)?;
    Ok(group)
}
