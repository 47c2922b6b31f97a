//! Page decompression.

use std::io::{self, Read};

use arrow_buffer::Buffer;

use crate::base::error::{Error, Result};
use crate::format::codecs::{self, lz4_block, snappy};

/// A page is taken at its word up to this size, or up to this multiple of its compressed size, which
/// is more than Snappy and LZ4 can reach.
const TRUSTED_BYTES: usize = 16 << 20;
pub const TRUSTED_RATIO: usize = 256;
/// Holds a block of Zstandard or a literal of Snappy, which is decoded whole or not at all.
const BLOCK_BYTES: usize = 132 << 10;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Codec {
    None,
    Snappy,
    Gzip,
    Brotli,
    Lz4,
    Zstd,
    Lz4Raw,
}

impl Codec {
    pub fn from_id(id: i64) -> Result<Self> {
        Ok(match id {
            0 => Self::None,
            1 => Self::Snappy,
            2 => Self::Gzip,
            3 => return Err(Error::unsupported("the LZO codec is not native")),
            4 => Self::Brotli,
            5 => Self::Lz4,
            6 => Self::Zstd,
            7 => Self::Lz4Raw,
            _ => return Err(Error::unsupported(format!("the codec {id} is not native"))),
        })
    }

    /// Whether a page is so dense that it had to prove its size, which it does in constant memory.
    pub fn prove_if_vast(self, input: &[u8], len: usize) -> Result<bool> {
        if self == Self::None || len <= TRUSTED_BYTES || len / TRUSTED_RATIO <= input.len() {
            return Ok(false);
        }
        let found =
            self.stream(input, len).and_then(|mut page| io::copy(&mut page, &mut io::sink()));
        found
            .and_then(|found| expect_len(found as usize, len))
            .map_err(|error| self.corrupt(error))?;
        Ok(true)
    }

    fn corrupt(self, error: io::Error) -> Error {
        Error::corrupt(format!("a {self:?} page does not decompress: {error}"))
    }

    /// `len` is the size that the page's header promises.
    pub fn decompress(self, input: Buffer, len: usize) -> Result<Buffer> {
        if self == Self::None {
            return Ok(input);
        }
        let mut output = crate::base::memory::buffer(len + 1)?;
        // Some writers leave an empty page uncompressed.
        if len > 0 {
            self.decompress_into(&input, len, &mut output).map_err(|error| self.corrupt(error))?;
        }
        Ok(Buffer::from_vec(output))
    }

    /// At least the first `wanted` bytes of a page of `len`. `front` gives up to so many stored bytes.
    pub fn decompress_start(
        self,
        front: impl Fn(usize) -> Result<Buffer>,
        len: usize,
        wanted: usize,
    ) -> Result<Buffer> {
        let (wanted, mut output) = (wanted.min(len), Vec::new());
        let stored = 2 * wanted + BLOCK_BYTES;
        let decompressed = match self {
            Self::None => return front(wanted),
            Self::Lz4 | Self::Lz4Raw => {
                let input = front(u32::MAX as usize)?;
                self.prove_if_vast(&input, len)?;
                return self.decompress(input, len);
            }
            Self::Snappy => snappy::decompress_start(&front(stored)?, wanted, &mut output),
            _ => {
                let input = front(stored)?;
                let start = self.stream(&input, wanted).map(|page| page.take(wanted as u64));
                start.and_then(|start| drain(start, wanted, &mut output))
            }
        };
        decompressed.map_err(|error| self.corrupt(error))?;
        Ok(Buffer::from_vec(output))
    }

    fn decompress_into(self, input: &[u8], len: usize, output: &mut Vec<u8>) -> io::Result<()> {
        match self {
            Self::Snappy => snappy::decompress(input, len, output),
            Self::Zstd => expect_len(codecs::zstd(input, output)?, len),
            Self::Lz4Raw => fill(output, len, |out| lz4_block(input, out)),
            // The format once left this codec's framing open, and writers chose all three.
            Self::Lz4 => fill(output, len, |out| hadoop_lz4(input, out))
                .or_else(|_| drain(self.stream(input, len)?, len, output))
                .or_else(|_| fill(output, len, |out| lz4_block(input, out))),
            _ => drain(self.stream(input, len)?, len, output),
        }
    }

    /// It gives one byte more than `len` if it can, which makes the decoder check its trailer.
    fn stream(self, input: &[u8], len: usize) -> io::Result<impl Read> {
        let decoder: Box<dyn Read> = match self {
            Self::Gzip => Box::new(flate2::bufread::MultiGzDecoder::new(input)),
            Self::Brotli => Box::new(codecs::brotli(input)?),
            Self::Zstd => Box::new(zstd::Decoder::with_buffer(input)?),
            Self::Lz4 => Box::new(lz4_flex::frame::FrameDecoder::new(input)),
            _ => return Err(io::ErrorKind::InvalidData.into()),
        };
        Ok(decoder.take(len as u64 + 1))
    }
}

fn expect_len(actual: usize, promised: usize) -> io::Result<()> {
    if actual == promised {
        return Ok(());
    }
    Err(io::Error::other(format!("it has {actual} bytes where its header says {promised}")))
}

fn fill(
    output: &mut Vec<u8>,
    len: usize,
    decompress: impl FnOnce(&mut [u8]) -> io::Result<usize>,
) -> io::Result<()> {
    output.resize(len, 0);
    expect_len(decompress(output)?, len)
}

fn drain(mut decoder: impl Read, len: usize, output: &mut Vec<u8>) -> io::Result<()> {
    output.clear();
    expect_len(decoder.read_to_end(output)?, len)
}

/// Frames, each a decompressed length and then as many blocks as it takes to reach that length.
/// Hadoop cuts a frame into several blocks when one write exceeds its 256 KiB buffer.
fn hadoop_lz4(mut input: &[u8], output: &mut [u8]) -> io::Result<usize> {
    let length = |input: &mut &[u8]| {
        let mut bytes = [0; 4];
        input.read_exact(&mut bytes).map(|()| u32::from_be_bytes(bytes) as usize)
    };
    let mut written = 0;
    while written < output.len() {
        let frame_end = written + length(&mut input)?;
        while written < frame_end {
            let block_len = length(&mut input)?;
            let block = input.split_off(..block_len).ok_or(io::ErrorKind::UnexpectedEof)?;
            let budget = output.get_mut(written..frame_end).ok_or(io::ErrorKind::InvalidData)?;
            written += lz4_block(block, budget)?;
        }
    }
    Ok(written)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_vast_size_is_believed_only_if_the_page_has_it() {
        let page = zstd::bulk::compress(&vec![7; TRUSTED_BYTES + 1], 1).unwrap();
        assert!(Codec::Zstd.prove_if_vast(&page, TRUSTED_BYTES + 1).unwrap());
        for codec in (1..8).filter_map(|id| Codec::from_id(id).ok()) {
            assert!(codec.prove_if_vast(&page, TRUSTED_BYTES + 2).is_err(), "{codec:?}");
        }
    }

    #[test]
    fn the_start_of_a_page_needs_only_the_start_of_its_bytes() {
        let mut random = fastrand::Rng::with_seed(2);
        let page: Vec<u8> = (0..1 << 20).map(|_| random.u8(..100)).collect();
        let mut gzip = Vec::new();
        flate2::read::GzEncoder::new(&page[..], Default::default()).read_to_end(&mut gzip).unwrap();
        for (codec, stored) in [
            (Codec::None, page.clone()),
            (Codec::Snappy, snap::raw::Encoder::new().compress_vec(&page).unwrap()),
            (Codec::Gzip, gzip),
            (Codec::Zstd, zstd::bulk::compress(&page, 3).unwrap()),
            (Codec::Lz4Raw, lz4_flex::block::compress(&page)),
        ] {
            let front = |len: usize| {
                assert!(len < stored.len() || codec == Codec::Lz4Raw);
                Ok(Buffer::from(&stored[..len.min(stored.len())]))
            };
            for wanted in [1, 5000, 140_000] {
                let start = codec.decompress_start(front, page.len(), wanted).unwrap();
                assert_eq!(start[..wanted], page[..wanted], "{codec:?}");
            }
        }
    }

    #[test]
    fn hadoop_lz4_reads_any_frames_and_blocks() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..200 {
            let page: Vec<u8> = (0..random.usize(1..5000)).map(|_| random.u8(0..4)).collect();
            let mut framed = Vec::new();
            for frame in page.chunks(random.usize(1..3000)) {
                framed.extend((frame.len() as u32).to_be_bytes());
                for block in frame.chunks(random.usize(1..1000)) {
                    let compressed = lz4_flex::block::compress(block);
                    framed.extend((compressed.len() as u32).to_be_bytes());
                    framed.extend(compressed);
                }
            }
            let framed = Buffer::from_vec(framed);
            assert_eq!(Codec::Lz4.decompress(framed.clone(), page.len()).unwrap().as_slice(), page);
            assert!(Codec::Lz4.decompress(framed, page.len() + 1).is_err());
        }
    }
}
