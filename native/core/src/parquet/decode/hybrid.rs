//! The hybrid of run lengths and bit packing that holds levels and dictionary keys.

use arrow_buffer::Buffer;

use super::bit_unpack::{Unpacked, unpack};
use crate::base::error::{Error, Result};
use crate::parquet::data_page::LevelBytes;
use crate::parquet::thrift::Reader;

#[derive(Clone)]
pub struct Hybrid {
    bytes: Buffer,
    width: usize,
    /// The header of the run after this one.
    next_run: usize,
    run: Run,
    /// Values left in this run.
    left: usize,
}

#[derive(Clone, Copy)]
enum Run {
    Repeated(u32),
    Packed { start: usize, next: usize },
}

impl Hybrid {
    fn new(bytes: Buffer, width: usize) -> Self {
        // Values of no bits are all zero, whatever runs the writer left.
        let left = if width == 0 { usize::MAX } else { 0 };
        Self { bytes, width, next_run: 0, run: Run::Repeated(0), left }
    }

    pub fn levels(bytes: LevelBytes, width: u8) -> Self {
        let width = usize::from(width);
        match bytes {
            LevelBytes::Hybrid(bytes) => Self::new(bytes, width),
            LevelBytes::BitPacked(bytes) => {
                // Reversing each value's bits, and each byte's, gives one run in the usual order.
                let bit = |n: usize| bytes.get(n / 8).map_or(0, |byte| byte >> (7 - n % 8) & 1);
                let mirrored = |n: usize| bit(n - n % width + (width - 1 - n % width));
                let byte = |index: usize| (0..8).map(|n| mirrored(index * 8 + n) << n).sum();
                let packed: Vec<u8> = (0..bytes.len()).map(byte).collect();
                let (next_run, left) = (packed.len(), packed.len() * 8 / width);
                let run = Run::Packed { start: 0, next: 0 };
                Self { bytes: Buffer::from_vec(packed), width, next_run, run, left }
            }
        }
    }

    /// Dictionary keys, which follow a byte with their width. A page of nulls may lack both.
    pub fn keys(bytes: Buffer) -> Result<Self> {
        match bytes.first() {
            None => Ok(Self::new(bytes, 1)),
            Some(width @ ..=32) => Ok(Self::new(bytes.slice(1), usize::from(*width))),
            Some(width) => Err(Error::corrupt(format!("dictionary keys cannot have {width} bits"))),
        }
    }

    /// Appends `count` values.
    pub fn read<T: Unpacked>(&mut self, count: usize, out: &mut Vec<T>) -> Result<()> {
        let mut filled = out.len();
        out.resize(filled + count, T::default());
        while filled < out.len() {
            let (run, len) = self.take(out.len() - filled)?;
            let out = &mut out[filled..filled + len];
            match run {
                Run::Repeated(value) => out.fill(T::truncate(value)),
                Run::Packed { start, next } => unpack(&self.bytes[start..], self.width, next, out),
            }
            filled += len;
        }
        Ok(())
    }

    /// Consumes the next `count` values if they are one run of `value`.
    pub fn skip_run_of(&mut self, value: u8, count: usize) -> bool {
        if self.left == 0 {
            // A failure is met again by whatever reads next.
            self.start_run();
        }
        let is_run =
            self.left >= count && matches!(self.run, Run::Repeated(v) if v == u32::from(value));
        self.left -= if is_run { count } else { 0 };
        is_run
    }

    pub fn skip(&mut self, mut count: usize) -> Result<()> {
        while count > 0 {
            count -= self.take(count)?.1;
        }
        Ok(())
    }

    /// Consumes up to `most` values of one run.
    #[inline]
    fn take(&mut self, most: usize) -> Result<(Run, usize)> {
        while self.left == 0 {
            self.start_run().ok_or_else(|| Error::corrupt("a page's levels or keys end early"))?;
        }
        let (run, len) = (self.run, self.left.min(most));
        self.left -= len;
        if let Run::Packed { next, .. } = &mut self.run {
            *next += len;
        }
        Ok((run, len))
    }

    #[inline]
    fn start_run(&mut self) -> Option<()> {
        let mut reader = Reader::at(&self.bytes, self.next_run);
        let header = u32::try_from(reader.varint().ok()?).ok()?;
        let (start, count) = (reader.position(), (header >> 1) as usize);
        if header & 1 == 0 {
            let bytes = self.bytes.get(start..start + self.width.div_ceil(8))?;
            self.next_run = start + bytes.len();
            self.run = Run::Repeated(bytes.iter().rfold(0, |value, b| value << 8 | u32::from(*b)));
            self.left = count;
        } else {
            self.next_run = start + count * self.width;
            self.run = Run::Packed { start, next: 0 };
            // Some writers do not pad the last group.
            let is_whole = self.next_run <= self.bytes.len();
            self.left =
                if is_whole { count * 8 } else { (self.bytes.len() - start) * 8 / self.width };
        }
        Some(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn deprecated_bit_packing_reads_the_example_of_the_specification() {
        let bytes = Buffer::from_vec(vec![0b0000_0101u8, 0b0011_1001, 0b0111_0111]);
        let mut levels: Vec<u8> = Vec::new();
        Hybrid::levels(LevelBytes::BitPacked(bytes), 3).read(8, &mut levels).unwrap();
        assert_eq!(levels, [0, 1, 2, 3, 4, 5, 6, 7]);
    }
}
