//! Page decompression.

use std::cell::RefCell;
use std::io::{self, Read};

use arrow_buffer::Buffer;
use zstd::zstd_safe::{DCtx, get_error_name};

use crate::error::{Error, Result};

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

    /// `len` is the size that the page's header promises.
    pub fn decompress(self, input: Buffer, len: usize) -> Result<Buffer> {
        let output = match self {
            Self::None => return Ok(input),
            // Some writers leave an empty page uncompressed.
            _ if len == 0 => Ok(Vec::new()),
            Self::Snappy => super::snappy::decompress(&input, len),
            Self::Gzip => drain(flate2::bufread::MultiGzDecoder::new(&input[..]), len),
            Self::Brotli => drain(brotli_decompressor::Decompressor::new(&input[..], 8192), len),
            Self::Zstd => zstd(&input, len),
            Self::Lz4Raw => fill(len, |out| lz4_block(&input, out)),
            // The format once left this codec's framing open, and writers chose all three.
            Self::Lz4 => fill(len, |out| hadoop_lz4(&input, out))
                .or_else(|_| drain(lz4_flex::frame::FrameDecoder::new(&input[..]), len))
                .or_else(|_| fill(len, |out| lz4_block(&input, out))),
        };
        output.map(Buffer::from_vec).map_err(|error| {
            Error::corrupt(format!("a {self:?} page does not decompress: {error}"))
        })
    }
}

fn expect_len(actual: usize, promised: usize) -> io::Result<()> {
    if actual == promised {
        return Ok(());
    }
    Err(io::Error::other(format!("it has {actual} bytes where its header says {promised}")))
}

fn fill(
    len: usize,
    decompress: impl FnOnce(&mut [u8]) -> io::Result<usize>,
) -> io::Result<Vec<u8>> {
    let mut output = vec![0; len];
    expect_len(decompress(&mut output)?, len).map(|()| output)
}

fn drain(decoder: impl Read, len: usize) -> io::Result<Vec<u8>> {
    let mut output = Vec::with_capacity(len + 1);
    // Asking for one byte more makes the decoder reach its trailer and check it.
    expect_len(decoder.take(len as u64 + 1).read_to_end(&mut output)?, len).map(|()| output)
}

fn zstd(input: &[u8], len: usize) -> io::Result<Vec<u8>> {
    // A context costs more to make than a small page does to decompress.
    thread_local!(static CONTEXT: RefCell<DCtx<'static>> = RefCell::new(DCtx::create()));
    let mut output = Vec::with_capacity(len);
    let written = CONTEXT.with_borrow_mut(|context| context.decompress(&mut output, input));
    expect_len(written.map_err(|code| io::Error::other(get_error_name(code)))?, len)
        .map(|()| output)
}

fn lz4_block(input: &[u8], output: &mut [u8]) -> io::Result<usize> {
    lz4_flex::block::decompress_into(input, output).map_err(io::Error::other)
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
            let room = output.get_mut(written..frame_end).ok_or(io::ErrorKind::InvalidData)?;
            written += lz4_block(block, room)?;
        }
    }
    Ok(written)
}

#[cfg(test)]
mod tests {
    use super::*;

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
