//! The bytes of one stream, fetched and decompressed a chunk at a time.

use std::ops::Range;
use std::sync::Arc;

use arrow_buffer::Buffer;

use super::Seek;
use crate::base::error::{Fault, Result};
use crate::base::metrics::Metric;
use crate::orc::compression::{HEADER_BYTES, Header, cut_short};
use crate::orc::stripe::{Part, Stripe};

/// What stands for a chunk where there is no compression.
const PLAIN_CHUNK_BYTES: u64 = 128 << 10;
/// So that small chunks are not read one by one.
const LEAST_READ_BYTES: u64 = 4 << 10;
/// A run of any encoding is shorter.
const RUN_BYTES: u64 = 8 << 10;
/// A length is taken at its word up to this.
const COPY_BYTES: usize = 16 << 20;
/// What [`Stream::padded`] adds.
pub const PADDING: usize = 72;

pub struct Stream {
    stripe: Arc<Stripe>,
    /// In the file, as every offset here.
    pub place: Range<u64>,
    chunk: Buffer,
    /// In `chunk`.
    at: usize,
    chunk_start: u64,
    next_start: u64,
    /// The bytes of the next chunk that are to be passed over.
    resume_at: usize,
    /// What has been read from `next_start` on.
    ahead: Vec<u8>,
    /// For a run that does not lie in one chunk.
    joined: Vec<u8>,
}

impl Stream {
    /// A stream that the stripe lacks is empty.
    pub fn new(stripe: &Arc<Stripe>, column: usize, part: Part) -> Self {
        let place = stripe.place(column, part).unwrap_or_default();
        Self {
            stripe: stripe.clone(),
            chunk: Buffer::default(),
            at: 0,
            chunk_start: place.start,
            next_start: place.start,
            resume_at: 0,
            ahead: Vec::new(),
            joined: Vec::new(),
            place,
        }
    }

    /// The rest of the chunk, which may be nothing.
    #[inline]
    pub fn rest(&self) -> &[u8] {
        self.chunk.get(self.at..).unwrap_or_default()
    }

    /// No more than [`Self::rest`] has.
    #[inline]
    pub fn consume(&mut self, len: usize) {
        self.at += len;
    }

    #[inline]
    pub fn byte(&mut self) -> Result<u8> {
        loop {
            if let Some(byte) = self.chunk.get(self.at) {
                self.at += 1;
                return Ok(*byte);
            }
            self.load()?;
        }
    }

    /// Bits beyond the 64th are dropped.
    #[inline]
    pub fn varint(&mut self) -> Result<u64> {
        let (mut value, mut shift) = (0, 0u32);
        loop {
            let byte = self.byte()?;
            value |= u64::from(byte & 0x7f).unbounded_shl(shift);
            if byte < 0x80 {
                return Ok(value);
            }
            shift = shift.saturating_add(7);
        }
    }

    /// The next `len` bytes, followed by at least [`PADDING`] that mean nothing.
    #[inline]
    pub fn padded(&mut self, len: usize) -> Result<&[u8]> {
        if self.rest().len() < len + PADDING {
            return self.join(len);
        }
        self.at += len;
        Ok(&self.chunk[self.at - len..])
    }

    #[cold]
    fn join(&mut self, len: usize) -> Result<&[u8]> {
        let mut joined = std::mem::take(&mut self.joined);
        joined.clear();
        self.copy(len, &mut joined)?;
        joined.resize(len + PADDING, 0);
        self.joined = joined;
        Ok(&self.joined)
    }

    /// `out` grows only as the bytes arrive, so a false length allocates little.
    pub fn copy(&mut self, len: usize, out: &mut Vec<u8>) -> Result<()> {
        let end = out.len().saturating_add(len);
        self.pass(len, |bytes| {
            if out.capacity() - out.len() < bytes.len() {
                // A large value gets just its size, and many small ones double the buffer.
                let capacity = (4 * (out.len() + bytes.len())).max(COPY_BYTES).min(end);
                let capacity = capacity.max(COPY_BYTES.min(2 * out.len()));
                let grown = out.try_reserve_exact(capacity - out.len());
                grown.map_err(|_| Fault::OutOfMemory(capacity))?;
            }
            out.extend_from_slice(bytes);
            Ok(())
        })
    }

    pub fn skip(&mut self, len: usize) -> Result<()> {
        self.pass(len, |_| Ok(()))
    }

    fn pass(&mut self, mut len: usize, mut each: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
        while len > 0 {
            if self.rest().is_empty() {
                self.load()?;
            }
            let part = len.min(self.rest().len());
            each(&self.rest()[..part])?;
            (self.at, len) = (self.at + part, len - part);
        }
        Ok(())
    }

    #[cold]
    fn load(&mut self) -> Result<()> {
        // Dropped first, so that the allocator can hand back its memory while it is in the cache.
        self.chunk = Buffer::default();
        let start = self.next_start;
        self.chunk = match self.stripe.compression {
            None => {
                let chunk = self.read(start..start + 1, PLAIN_CHUNK_BYTES)?;
                self.next_start += chunk.len() as u64;
                chunk
            }
            Some(compression) => {
                let header = Header::parse(&self.take(HEADER_BYTES)?)?;
                self.stripe.context.metrics.add(Metric::PagesDecompressed, 1);
                compression.chunk(&header, self.take(header.len)?)?
            }
        };
        (self.chunk_start, self.at) = (start, std::mem::take(&mut self.resume_at));
        if self.at > self.chunk.len() { Err(cut_short()) } else { Ok(()) }
    }

    /// The next stored bytes. The header after them comes with the same read.
    fn take(&mut self, len: u64) -> Result<Buffer> {
        let start = self.next_start;
        self.next_start += len;
        if self.ahead.len() >= len as usize {
            return Ok(Buffer::from_vec(self.ahead.drain(..len as usize).collect()));
        }
        let bytes = self.read(start..start + len, LEAST_READ_BYTES.max(len + HEADER_BYTES))?;
        self.ahead = bytes[len as usize..].to_vec();
        Ok(bytes.slice_with_length(0, len as usize))
    }

    fn read(&self, needed: Range<u64>, wanted_len: u64) -> Result<Buffer> {
        if needed.end > self.place.end {
            return Err(cut_short());
        }
        let wanted_end = self.place.end.min(needed.start + wanted_len);
        self.stripe.source.read_on(needed, wanted_end)
    }

    /// How many of an index's positions place it.
    pub fn positions(&self) -> usize {
        if self.stripe.compression.is_some() { 2 } else { 1 }
    }

    /// How far past a position in the index the values before it may reach.
    pub fn reach(&self) -> u64 {
        let chunk = |bytes: usize| 2 * (HEADER_BYTES + bytes as u64);
        RUN_BYTES + self.stripe.compression.map_or(0, |compression| chunk(compression.chunk_bytes))
    }

    /// Of its next byte: a chunk's start and an offset in that, or without compression the byte's own.
    pub fn position(&self) -> (u64, usize) {
        match self.stripe.compression {
            _ if self.rest().is_empty() => (self.next_start, self.resume_at),
            Some(_) => (self.chunk_start, self.at),
            None => (self.chunk_start + self.at as u64, 0),
        }
    }

    pub fn has_ended(&mut self) -> Result<bool> {
        // An index may give the end as the last chunk and its length.
        if self.resume_at > 0 {
            self.load()?;
        }
        Ok(self.position() == (self.place.end, 0))
    }

    pub fn seek(&mut self, positions: &[u64]) {
        let start = self.place.start.saturating_add(positions[0]).min(self.place.end);
        let at = positions.get(1).map_or(0, |at| *at as usize);
        let is_in_chunk = match positions.len() {
            1 => (self.chunk_start..self.next_start).contains(&start),
            _ => start == self.chunk_start && at <= self.chunk.len(),
        };
        if is_in_chunk && !self.chunk.is_empty() {
            self.at = at + (start - self.chunk_start) as usize;
        } else {
            self.restart(start, at);
        }
    }

    fn restart(&mut self, start: u64, at: usize) {
        (self.chunk, self.at, self.ahead) = (Buffer::default(), 0, Vec::new());
        (self.next_start, self.resume_at) = (start, at);
    }

    pub fn held_bytes(&self) -> usize {
        self.chunk.len() + self.ahead.capacity() + self.joined.capacity()
    }

    /// For lack of memory, the chunk will be read again.
    pub fn let_go(&mut self) {
        self.joined = Vec::new();
        let (start, at) = self.position();
        self.restart(start, at);
    }
}

impl Seek for Stream {
    fn stream(&mut self) -> &mut Stream {
        self
    }

    fn own_positions(&self) -> usize {
        0
    }

    fn resume(&mut self, _: &[u64]) -> Result<()> {
        Ok(())
    }

    fn pending(&self) -> usize {
        0
    }
}
