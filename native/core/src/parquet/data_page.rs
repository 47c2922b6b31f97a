//! The parts of a data page.

use arrow_buffer::Buffer;

use super::page_header::Encoding;
use crate::base::error::{Error, Result};

/// A data page, decompressed and cut into its parts.
pub struct DataPage {
    /// In bytes.
    pub size: usize,
    /// Nulls and empty lists count too.
    pub levels: usize,
    pub repetitions: LevelBytes,
    pub definitions: LevelBytes,
    pub encoding: Encoding,
    pub values: Buffer,
}

pub enum LevelBytes {
    Hybrid(Buffer),
    /// The deprecated encoding, packed from the most significant bit.
    BitPacked(Buffer),
}

impl LevelBytes {
    pub fn len(&self) -> usize {
        let (Self::Hybrid(bytes) | Self::BitPacked(bytes)) = self;
        bytes.len()
    }
}

/// The width of levels that go up to `max_level`.
pub fn level_bits(max_level: u8) -> u8 {
    (u8::BITS - max_level.leading_zeros()) as u8
}

/// Removes and returns the first `len` bytes.
pub fn split_off(bytes: &mut Buffer, len: usize) -> Result<Buffer> {
    if len > bytes.len() {
        return Err(Error::corrupt("a page's levels are longer than the page"));
    }
    let front = bytes.slice_with_length(0, len);
    bytes.advance(len);
    Ok(front)
}

/// Removes and returns the levels at the start of a V1 page.
pub fn v1_levels(
    bytes: &mut Buffer,
    encoding: Encoding,
    bits: u8,
    count: usize,
) -> Result<LevelBytes> {
    match encoding {
        _ if bits == 0 => Ok(LevelBytes::Hybrid(Buffer::default())),
        Encoding::Rle => {
            let prefix = split_off(bytes, 4)?;
            let len = prefix.iter().rfold(0, |len, byte| len << 8 | usize::from(*byte));
            split_off(bytes, len).map(LevelBytes::Hybrid)
        }
        Encoding::BitPacked => {
            split_off(bytes, (count * usize::from(bits)).div_ceil(8)).map(LevelBytes::BitPacked)
        }
        other => Err(Error::corrupt(format!("levels cannot be encoded as {other:?}"))),
    }
}
