//! Split-block bloom filters. A value lives in one block, so only that block is fetched.

use ::parquet::bloom_filter::Sbbf;
use twox_hash::XxHash64;

use super::chunk::Chunk;
use super::encryption::{ChunkCipher, LENGTH_BYTES, MODULE_OVERHEAD, Module, module_bytes};
use super::schema::Leaf;
use super::thrift::{Kind, Parsed, Reader};
use super::types::{Annotation, Physical};
use crate::base::error::Result;
use crate::format::convert::wide_timestamp;
use crate::storage::Source;
use crate::types::literal::Literal;

pub const HEADER_BYTES: u64 = 64;
const BLOCK_BYTES: u64 = 32;

/// Whether the filter at `offset` may hold any of the stored values. It is not probed if that
/// would cost more than reading the chunk.
pub fn may_contain(
    source: &dyn Source,
    offset: u64,
    leaf: &Leaf,
    values: &[Literal],
    chunk: &Chunk,
) -> Result<bool> {
    // A decimal of variable length could be stored with any amount of padding.
    if leaf.physical == Physical::Bytes && matches!(leaf.annotation, Annotation::Decimal { .. })
        || leaf.physical == Physical::Boolean
    {
        return Ok(true);
    }
    let keys: Vec<_> = values.iter().filter_map(|value| plain(value, leaf)).collect();
    let most_bytes = chunk.compressed_bytes.max(source.request_bytes());
    let has_any = |filter: Sbbf| keys.iter().any(|key| filter.check(key.as_slice()));
    if let Some(cipher) = &chunk.cipher {
        return Ok(decrypted(source, offset, cipher, most_bytes)?.is_none_or(has_any));
    }
    let header = source
        .read_checked(offset..(offset + HEADER_BYTES).min(source.size()), "a bloom filter")?;
    let mut reader = Reader::at(&header, 0);
    let Ok(Some(len)) = bitset_bytes(&mut reader) else { return Ok(true) };
    let start = offset + reader.position() as u64;
    let read = |from: u64, len: u64| {
        source
            .read_checked(start + from..start + from + len, "a bloom filter")
            .map(|bits| Sbbf::new(&bits))
    };
    if keys.len() as u64 * source.request_bytes() >= len {
        return Ok(len > most_bytes || has_any(read(0, len)?));
    }
    for key in &keys {
        let block = ((XxHash64::oneshot(0, key) >> 32) * (len / BLOCK_BYTES)) >> 32;
        if read(block * BLOCK_BYTES, BLOCK_BYTES)?.check(key.as_slice()) {
            return Ok(true);
        }
    }
    Ok(false)
}

/// No block of it can be read alone. None if it is unknown, or has over `most_bytes`.
fn decrypted(
    source: &dyn Source,
    mut position: u64,
    cipher: &ChunkCipher,
    most_bytes: u64,
) -> Result<Option<Sbbf>> {
    let mut next = |module| {
        let read =
            |len: usize| source.read_checked(position..position + len as u64, "a bloom filter");
        let len = module_bytes(&read(LENGTH_BYTES)?)
            .filter(|len| len.saturating_sub(MODULE_OVERHEAD) as u64 <= most_bytes);
        let bytes = len.map(|len| cipher.decrypt(module, &read(len)?)).transpose();
        position += len.unwrap_or(0) as u64;
        bytes
    };
    let Some(header) = next(Module::BloomHeader)? else { return Ok(None) };
    let Ok(Some(len)) = bitset_bytes(&mut Reader::at(&header, 0)) else { return Ok(None) };
    Ok(next(Module::BloomBits)?
        .filter(|bits| bits.len() as u64 == len)
        .map(|bits| Sbbf::new(&bits)))
}

/// None unless the algorithm, the hash and the compression are each the format's first.
fn bitset_bytes(reader: &mut Reader) -> Parsed<Option<u64>> {
    let (mut len, mut known) = (0u32, 0);
    reader.fields(|reader, field, kind| match (field, kind) {
        (1, Kind::Int) => reader.int().map(|value| len = value),
        (2..=4, Kind::Struct) => reader.fields(|reader, member, kind| {
            known += u32::from(member == 1);
            reader.skip(kind)
        }),
        _ => reader.skip(kind),
    })?;
    Ok(Some(u64::from(len)).filter(|len| known == 3 && *len > 0 && len % BLOCK_BYTES == 0))
}

/// The bytes that are hashed. None if the column cannot hold the value.
fn plain(value: &Literal, leaf: &Leaf) -> Option<Vec<u8>> {
    Some(match (leaf.physical, leaf.annotation) {
        (Physical::Int32, _) => i32::try_from(value.integer()?).ok()?.to_le_bytes().to_vec(),
        (Physical::Int64, _) => i64::try_from(value.integer()?).ok()?.to_le_bytes().to_vec(),
        (Physical::Float, _) => (value.double()? as f32).to_le_bytes().to_vec(),
        (Physical::Double, _) => value.double()?.to_le_bytes().to_vec(),
        (Physical::FixedBytes(width), Annotation::Decimal { .. }) => {
            let value = value.integer()?;
            (0..width).rev().map(|byte| (value >> (8 * byte).min(127)) as u8).collect()
        }
        (_, Annotation::Timestamp { .. }) => wide_timestamp::encode(value.integer()?).to_vec(),
        _ => value.bytes()?.to_vec(),
    })
}
