//! Both run-length encodings of integers. Arithmetic wraps, as it does in the writers.

use super::stream::{PADDING, Stream};
use super::{Seek, steps};
use crate::base::error::{Error, Result};
use crate::base::memory;
use crate::base::varint::unzigzag;

/// The longest run, its patches, and what unpacking writes past both.
const RUN_SLOTS: usize = 512 + 32 + 8;

/// In bits, by their five-bit codes.
const WIDTHS: [usize; 32] = [
    1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 26, 28,
    30, 32, 40, 48, 56, 64,
];

#[derive(Clone, Copy, PartialEq)]
pub enum Sign {
    Signed,
    Unsigned,
}

pub struct Integers {
    stream: Stream,
    is_v2: bool,
    sign: Sign,
    /// The last run decoded, of which `used` have been returned.
    run: Vec<i64>,
    used: usize,
}

impl Integers {
    pub fn new(stream: Stream, is_v2: bool, sign: Sign) -> Self {
        Self { stream, is_v2, sign, run: Vec::new(), used: 0 }
    }

    pub fn read(&mut self, count: usize, out: &mut Vec<i64>) -> Result<()> {
        steps(count).try_for_each(|count| self.read_step(count, out))
    }

    fn read_step(&mut self, count: usize, out: &mut Vec<i64>) -> Result<()> {
        let end = out.len() + count;
        memory::grow(out, count + RUN_SLOTS)?;
        let known = count.min(self.run.len() - self.used);
        out.extend_from_slice(&self.run[self.used..][..known]);
        self.used += known;
        if known < count {
            while out.len() < end {
                self.decode_run(out)?;
            }
            self.run.clear();
            self.run.extend(out.drain(end..));
            self.used = 0;
        }
        Ok(())
    }

    pub fn skip(&mut self, mut count: usize) -> Result<()> {
        let mut run = std::mem::take(&mut self.run);
        while count > run.len() - self.used {
            count -= run.len() - std::mem::take(&mut self.used);
            run.clear();
            self.decode_run(&mut run)?;
        }
        (self.run, self.used) = (run, self.used + count);
        Ok(())
    }

    #[inline]
    fn signed(&self, stored: u64) -> i64 {
        if self.sign == Sign::Signed { unzigzag(stored) } else { stored as i64 }
    }

    #[inline]
    fn varint(&mut self) -> Result<i64> {
        self.stream.varint().map(|stored| self.signed(stored))
    }

    /// Big-endian, of 1 to 8 bytes.
    #[inline]
    fn fixed(&mut self, len: usize) -> Result<u64> {
        let word = self.stream.padded(len)?.first_chunk().copied().unwrap_or_default();
        Ok(u64::from_be_bytes(word) >> (64 - 8 * len))
    }

    #[inline]
    fn decode_run(&mut self, out: &mut Vec<i64>) -> Result<()> {
        let header = usize::from(self.stream.byte()?);
        if !self.is_v2 {
            return self.first_version(header, out);
        }
        let start = out.len();
        if header < 64 {
            let value = self.fixed((header >> 3) + 1)?;
            // A copy of a fixed size is quicker than one of the right size.
            out.extend_from_slice(&[self.signed(value); 10]);
            out.truncate(start + (header & 7) + 3);
            return Ok(());
        }
        let code = header >> 1 & 31;
        let len = ((header & 1) << 8 | usize::from(self.stream.byte()?)) + 1;
        match header >> 6 {
            1 => {
                self.unpack(WIDTHS[code], len, out)?;
                if self.sign == Sign::Signed {
                    out[start..].iter_mut().for_each(|value| *value = unzigzag(*value as u64));
                }
                Ok(())
            }
            2 => self.patched(WIDTHS[code], len, out),
            _ => self.deltas(code, len, out),
        }
    }

    fn first_version(&mut self, header: usize, out: &mut Vec<i64>) -> Result<()> {
        if header < 128 {
            let step = self.stream.byte()? as i8;
            progression(self.varint()?, step.into(), header + 3, out);
            return Ok(());
        }
        (header..256).try_for_each(|_| self.varint().map(|value| out.push(value)))
    }

    fn deltas(&mut self, code: usize, len: usize, out: &mut Vec<i64>) -> Result<()> {
        let (first, step) = (self.varint()?, unzigzag(self.stream.varint()?));
        if code == 0 {
            progression(first, step, len, out);
            return Ok(());
        }
        let mut value = first.wrapping_add(step);
        out.extend([first, value]);
        let (start, direction) = (out.len(), if step < 0 { -1 } else { 1 });
        self.unpack(WIDTHS[code], len.checked_sub(2).ok_or_else(malformed)?, out)?;
        for slot in &mut out[start..] {
            value = value.wrapping_add(slot.wrapping_mul(direction));
            *slot = value;
        }
        Ok(())
    }

    /// Offsets from a base, and the high bits of the few that are wider than the rest.
    fn patched(&mut self, width: usize, len: usize, out: &mut Vec<i64>) -> Result<()> {
        let (third, fourth) = (usize::from(self.stream.byte()?), usize::from(self.stream.byte()?));
        let (base_bytes, patch_width) = ((third >> 5) + 1, WIDTHS[third & 31]);
        let entry_width = WIDTHS.iter().find(|width| **width > patch_width + (fourth >> 5));
        let (base, sign_bit) = (self.fixed(base_bytes)?, 1 << (8 * base_bytes - 1));
        let base = if base & sign_bit == 0 { base as i64 } else { -((base ^ sign_bit) as i64) };
        let start = out.len();
        self.unpack(width, len, out)?;
        self.unpack(*entry_width.ok_or_else(malformed)?, fourth & 31, out)?;
        let (values, patches) = out[start..].split_at_mut(len);
        let mut at = 0;
        for entry in patches.iter().map(|entry| *entry as u64) {
            at = ((entry >> patch_width) as usize).saturating_add(at);
            let patch = (entry & ((1 << patch_width) - 1)).unbounded_shl(width as u32);
            *values.get_mut(at).ok_or_else(malformed)? |= patch as i64;
        }
        values.iter_mut().for_each(|value| *value = value.wrapping_add(base));
        out.truncate(start + len);
        Ok(())
    }

    #[inline]
    fn unpack(&mut self, width: usize, len: usize, out: &mut Vec<i64>) -> Result<()> {
        let packed = self.stream.padded((len * width).div_ceil(8))?;
        let end = out.len() + len;
        // Java's writer keeps to these widths unless told to save space.
        match width {
            1 => unpack_groups(packed, 1, end, out),
            2 => unpack_groups(packed, 2, end, out),
            4 => unpack_groups(packed, 4, end, out),
            8 => unpack_groups(packed, 8, end, out),
            16 => unpack_groups(packed, 16, end, out),
            24 => unpack_groups(packed, 24, end, out),
            32 => unpack_groups(packed, 32, end, out),
            64 => unpack_groups(packed, 64, end, out),
            _ => unpack_groups(packed, width, end, out),
        }
        out.truncate(end);
        Ok(())
    }
}

/// Eight big-endian values take `width` bytes. It adds whole groups, until `out` has `end` values.
#[inline(always)]
fn unpack_groups(mut packed: &[u8], width: usize, end: usize, out: &mut Vec<i64>) {
    while out.len() < end
        && let Some(group) = packed.first_chunk::<PADDING>()
    {
        let values: [i64; 8] = std::array::from_fn(|lane| {
            let bit = lane * width;
            let word = group[bit / 8 % 64..].first_chunk().copied().unwrap_or_default();
            (u64::from_be_bytes(word) << (bit % 8) >> (64 - width)) as i64
        });
        out.extend_from_slice(&values);
        packed = &packed[width..];
    }
}

fn progression(first: i64, step: i64, len: usize, out: &mut Vec<i64>) {
    out.extend((0..len as i64).map(|n| first.wrapping_add(n.wrapping_mul(step))));
}

fn malformed() -> Error {
    Error::corrupt("a run of integers is malformed")
}

impl Seek for Integers {
    fn stream(&mut self) -> &mut Stream {
        &mut self.stream
    }

    fn own_positions(&self) -> usize {
        1
    }

    fn resume(&mut self, own_positions: &[u64]) -> Result<()> {
        self.used = self.run.len();
        self.skip(own_positions[0] as usize)
    }

    fn pending(&self) -> usize {
        self.run.len() - self.used
    }
}
