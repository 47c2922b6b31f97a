//! Snappy's raw format. Columns compress to many short elements, so the usual ones are decoded by
//! copies of a fixed size, into memory that has not been cleared first.

use std::{io, ptr};

use crate::base::varint;

/// No element of the fast loop is longer, so copying this much covers any of them.
const SLACK: usize = 64;

/// What a tag says of its copy.
#[derive(Clone, Copy)]
#[repr(C, align(8))]
struct CopyTag {
    /// The bits of the following two bytes that belong to the offset, and those that the tag has.
    /// Both are zero if the offset takes four bytes.
    offset_mask: u16,
    offset_bits: u16,
    len: u16,
}

static COPIES: [CopyTag; 256] = {
    let mut copies = [CopyTag { offset_mask: 0, offset_bits: 0, len: 1 }; 256];
    let mut high = 0;
    while high < 64 {
        let tag = high as usize * 4;
        copies[tag + 1] =
            CopyTag { offset_mask: 0xff, offset_bits: high >> 3 << 8, len: (high & 7) + 4 };
        copies[tag + 2] = CopyTag { offset_mask: 0xffff, offset_bits: 0, len: high + 1 };
        high += 1;
    }
    copies
};

/// What the input says that it comes to.
pub fn length(input: &[u8]) -> io::Result<usize> {
    header(input).map(|(len, _)| len)
}

fn header(mut input: &[u8]) -> io::Result<(usize, &[u8])> {
    let len = varint::take(&mut input, 5).ok_or(io::ErrorKind::InvalidData)?;
    Ok((len as usize, input))
}

/// Fills the empty `output`, which must come to `len` bytes.
pub fn decompress(input: &[u8], len: usize, output: &mut Vec<u8>) -> io::Result<()> {
    let (stated, mut input) = header(input)?;
    if stated != len {
        return Err(io::Error::other("its length is not the one that the file gives"));
    }
    loop {
        input = common_elements(input, output, len);
        if input.is_empty() && output.len() == len {
            return Ok(());
        }
        input = any_element(input, output, len).ok_or(io::ErrorKind::InvalidData)?;
    }
}

/// Fills the empty `output` with at least the first `wanted` bytes. The input may be cut short.
pub fn decompress_start(input: &[u8], wanted: usize, output: &mut Vec<u8>) -> io::Result<()> {
    let (len, mut input) = header(input)?;
    while output.len() < wanted {
        input = any_element(input, output, len).ok_or(io::ErrorKind::InvalidData)?;
    }
    Ok(())
}

/// Decodes up to a long literal, a far copy, a repeat of under eight bytes or an element that is not
/// valid, or until either end is near. Returns the rest of the input.
fn common_elements<'a>(input: &'a [u8], output: &mut Vec<u8>, len: usize) -> &'a [u8] {
    let (mut rest, mut written) = (input, output.len());
    let (start, last_start) =
        (output.as_mut_ptr(), len.min(output.capacity()).saturating_sub(SLACK));
    while written < last_start
        && let Some(ahead) = rest.first_chunk::<{ SLACK + 1 }>()
    {
        let (tag, to) = (usize::from(ahead[0]), start.wrapping_add(written));
        if tag & 3 == 0 {
            let count = (tag >> 2) + 1;
            if count > 60 {
                break;
            }
            // SAFETY: `SLACK` bytes follow the tag, and as many fit after `written`.
            unsafe { copy_at_least(count, ahead[1..].as_ptr(), to) };
            (rest, written) = (&rest[1 + count..], written + count);
            continue;
        }
        let copy = COPIES[tag];
        let offset = u16::from_le_bytes([ahead[1], ahead[2]]) & copy.offset_mask | copy.offset_bits;
        let (offset, count) = (usize::from(offset), usize::from(copy.len));
        if offset > written || offset < count.min(8) {
            break;
        }
        // SAFETY: the source starts in the output, and `SLACK` bytes fit after `written`. Each step
        // finds the bytes that matter already written, by an earlier element or an earlier step.
        unsafe {
            if offset >= count {
                copy_at_least(count, to.sub(offset), to);
            } else {
                (0..count)
                    .step_by(8)
                    .for_each(|step| ptr::copy(to.sub(offset).add(step), to.add(step), 8));
            }
        }
        (rest, written) = (&rest[1 + (tag & 3)..], written + count);
    }
    // SAFETY: every byte up to `written` has been written, within the capacity.
    unsafe { output.set_len(written) };
    rest
}

/// # Safety
/// Both places must have `SLACK` bytes, and the first `count` of the source must not be among those
/// of the destination. The others need not be initialised.
#[inline(always)]
unsafe fn copy_at_least(count: usize, from: *const u8, to: *mut u8) {
    // SAFETY: the caller vouches for the room, and these copies may overlap.
    unsafe {
        ptr::copy(from, to, 16);
        if count > 16 {
            ptr::copy(from.add(16), to.add(16), SLACK - 16);
        }
    }
}

/// Decodes one element, and returns the rest of the input. None if it is not valid.
#[inline]
fn any_element<'a>(input: &'a [u8], output: &mut Vec<u8>, len: usize) -> Option<&'a [u8]> {
    let (&tag, mut input) = input.split_first()?;
    let high = usize::from(tag >> 2);
    let mut number = |bytes: usize| {
        Some(
            input
                .split_off(..bytes)?
                .iter()
                .rfold(0, |number, byte| number << 8 | usize::from(*byte)),
        )
    };
    let (count, offset) = match tag & 3 {
        0 if high < 60 => (high + 1, None),
        0 => (number(high - 59)? + 1, None),
        1 => ((high & 7) + 4, Some(high >> 3 << 8 | number(1)?)),
        2 => (high + 1, Some(number(2)?)),
        _ => (high + 1, Some(number(4)?)),
    };
    let end = Some(output.len() + count).filter(|end| *end <= len)?;
    let Some(offset) = offset else {
        output.extend_from_slice(input.split_off(..count)?);
        return Some(input);
    };
    if offset == 0 {
        return None;
    }
    let start = output.len().checked_sub(offset)?;
    // A copy that overlaps itself repeats a pattern, of which each step has twice as much.
    while output.len() < end {
        output.extend_from_within(start..output.len().min(start + end - output.len()));
    }
    Some(input)
}

#[cfg(test)]
mod tests {
    use std::io;

    fn decompress(input: &[u8], len: usize) -> io::Result<Vec<u8>> {
        let mut output = Vec::with_capacity(len);
        super::decompress(input, len, &mut output).map(|()| output)
    }

    /// Noise, runs and repeats, near and far.
    fn page(random: &mut fastrand::Rng) -> Vec<u8> {
        let mut page = vec![random.u8(..)];
        for _ in 0..random.usize(..400) {
            let count = random.usize(1..300) >> random.u32(..6);
            let offset = 1 + (random.usize(..page.len()) >> random.u32(..12));
            let is_noise = random.bool();
            for _ in 0..count {
                page.push(if is_noise { random.u8(..) } else { page[page.len() - offset] });
            }
        }
        page
    }

    #[test]
    fn agrees_with_the_snap_crate_on_sound_and_damaged_pages() {
        let mut random = fastrand::Rng::with_seed(4);
        for _ in 0..300 {
            let page = page(&mut random);
            let mut packed = snap::raw::Encoder::new().compress_vec(&page).unwrap();
            assert_eq!(decompress(&packed, page.len()).unwrap(), page);
            assert!(decompress(&packed[..random.usize(..packed.len())], page.len()).is_err());
            for _ in 0..5 {
                let at = random.usize(..packed.len());
                packed[at] = random.u8(..);
                let theirs = snap::raw::Decoder::new().decompress_vec(&packed).ok();
                assert_eq!(
                    decompress(&packed, page.len()).ok(),
                    theirs.filter(|theirs| theirs.len() == page.len())
                );
            }
        }
    }

    #[test]
    fn reads_a_copy_with_a_four_byte_offset() {
        assert_eq!(
            decompress(&[7, 1 << 2, b'a', b'b', 4 << 2 | 3, 2, 0, 0, 0], 7).unwrap(),
            b"abababa"
        );
    }
}
