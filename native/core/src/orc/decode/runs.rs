//! Runs of bytes, and the bits that are packed into them.

use arrow_buffer::{BooleanBuffer, BooleanBufferBuilder, Buffer, NullBuffer};

use super::stream::Stream;
use super::{Seek, steps};
use crate::base::error::{Error, Result};

pub struct Bytes {
    stream: Stream,
    /// Of the current run.
    left: usize,
    /// None in a run of literals.
    repeated: Option<u8>,
}

impl Bytes {
    pub fn new(stream: Stream) -> Self {
        Self { stream, left: 0, repeated: None }
    }

    /// Skips them if there is no `out`.
    pub fn read(&mut self, mut count: usize, mut out: Option<&mut Vec<u8>>) -> Result<()> {
        while count > 0 {
            if self.left == 0 {
                (self.left, self.repeated) = match self.stream.byte()? {
                    header @ ..128 => (usize::from(header) + 3, Some(self.stream.byte()?)),
                    header => (256 - usize::from(header), None),
                };
            }
            let part = count.min(self.left);
            match (&mut out, self.repeated) {
                (Some(out), Some(byte)) => out.resize(out.len() + part, byte),
                (Some(out), None) => out.extend_from_slice(&self.stream.padded(part)?[..part]),
                (None, None) => self.stream.skip(part)?,
                (None, Some(_)) => {}
            }
            (self.left, count) = (self.left - part, count - part);
        }
        Ok(())
    }
}

impl Seek for Bytes {
    fn stream(&mut self) -> &mut Stream {
        &mut self.stream
    }

    fn own_positions(&self) -> usize {
        1
    }

    fn resume(&mut self, own_positions: &[u64]) -> Result<()> {
        self.left = 0;
        self.read(own_positions[0] as usize, None)
    }

    fn pending(&self) -> usize {
        self.left
    }
}

pub struct Bits {
    bytes: Bytes,
    /// The last byte read, of which `used` bits have been returned.
    last: u8,
    used: usize,
}

impl Bits {
    pub fn new(stream: Stream) -> Self {
        Self { bytes: Bytes::new(stream), last: 0, used: 8 }
    }

    /// Adds them to `out` if there is one, and counts those that are set.
    pub fn read(
        &mut self,
        count: usize,
        mut out: Option<&mut BooleanBufferBuilder>,
    ) -> Result<usize> {
        steps(count).try_fold(0, |set, count| {
            let bits = self.next(count)?;
            if let Some(out) = &mut out {
                out.append_buffer(&bits);
            }
            Ok(set + bits.count_set_bits())
        })
    }

    fn next(&mut self, count: usize) -> Result<BooleanBuffer> {
        let (first, end) = (self.used, self.used + count);
        let mut bytes = Vec::with_capacity(end.div_ceil(8));
        bytes.push(self.last);
        self.bytes.read(end.div_ceil(8) - 1, Some(&mut bytes))?;
        (self.last, self.used) = (bytes[bytes.len() - 1], end - 8 * (bytes.len() - 1));
        // ORC starts at a byte's high bit, and Arrow at its low one.
        bytes.iter_mut().for_each(|byte| *byte = byte.reverse_bits());
        Ok(BooleanBuffer::new(Buffer::from_vec(bytes), first, count))
    }
}

impl Seek for Bits {
    fn stream(&mut self) -> &mut Stream {
        &mut self.bytes.stream
    }

    fn own_positions(&self) -> usize {
        2
    }

    fn resume(&mut self, own_positions: &[u64]) -> Result<()> {
        if own_positions[1] > 8 {
            return Err(Error::corrupt("a row index points past the bits of a byte"));
        }
        self.bytes.resume(own_positions)?;
        self.used = 8;
        self.read(own_positions[1] as usize, None).map(drop)
    }

    fn pending(&self) -> usize {
        8 * self.bytes.left + 8 - self.used
    }

    /// The last byte is padded.
    fn is_at_end(&mut self) -> Result<bool> {
        self.bytes.is_at_end()
    }
}

/// Moves dense bits to the slots that are not null. The other slots are not set.
pub fn spread_bits(dense: BooleanBuffer, nulls: Option<&NullBuffer>) -> BooleanBuffer {
    let Some(nulls) = nulls else { return dense };
    let (mut slots, mut taken) = (BooleanBufferBuilder::new(nulls.len()), dense.offset());
    for (start, end) in nulls.valid_slices() {
        slots.append_n(start - slots.len(), false);
        slots.append_packed_range(taken..taken + end - start, dense.values());
        taken += end - start;
    }
    slots.append_n(nulls.len() - slots.len(), false);
    slots.finish()
}
