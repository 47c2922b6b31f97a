//! Functions of text. Spark's releases differ on bytes that are not UTF-8, and its rules for the case
//! of letters beyond ASCII lie in the JVM or in ICU, so such rows are declined.

use arrow_array::builder::make_view;
use arrow_array::{Array, BinaryViewArray};
use arrow_buffer::Buffer;

use super::{Outcome, each_row, integers};
use crate::expr::vector::Values;

/// Longer text is not copied, because many rows can share the bytes of one.
const MOST_COPIED_BYTES: usize = 2048;

pub(super) fn byte_length(texts: &BinaryViewArray) -> Outcome {
    (Values::Narrow(texts.lengths().map(i64::from).collect()), None)
}

pub(super) fn length(texts: &BinaryViewArray) -> Outcome {
    integers(texts.len(), |row| characters(texts.value(row)).map(|count| count as i64))
}

pub(super) fn starts_character(byte: &u8) -> bool {
    *byte as i8 >= -0x40
}

#[inline]
fn characters(text: &[u8]) -> Option<usize> {
    if text.is_ascii() {
        Some(text.len())
    } else {
        Some(str::from_utf8(text).ok()?.chars().count())
    }
}

pub(super) fn substring(texts: &BinaryViewArray, position: i32, length: i32) -> Outcome {
    let (views, declined) = each_row(texts.len(), |row| {
        let (text, view) = (texts.value(row), texts.views()[row]);
        let count = characters(text)? as i64;
        let first = match i64::from(position) {
            from_end @ ..0 => count + from_end,
            position => (position - 1).max(0),
        };
        let place = |character: i64| match character.clamp(0, count) as usize {
            character if count as usize == text.len() => character,
            character => {
                let mut starts = (0..text.len()).filter(|at| starts_character(&text[*at]));
                starts.nth(character).unwrap_or(text.len())
            }
        };
        let (start, end) = (place(first), place(first + i64::from(length.max(0))));
        // A long view ends in the number of its buffer and its offset there.
        let (buffer, offset) = ((view >> 64) as u32, (view >> 96) as u32);
        Some(make_view(&text[start..end], buffer, offset.wrapping_add(start as u32)))
    });
    let buffers = texts.data_buffers().clone();
    // SAFETY: a short part is inline. A long one is part of a long text, and lies in that one's buffer.
    (
        Values::Bytes(unsafe { BinaryViewArray::new_unchecked(views.into(), buffers, None) }),
        declined,
    )
}

pub(super) fn recased(texts: &BinaryViewArray, change: impl Fn(&mut [u8])) -> Outcome {
    let mut bytes = Vec::new();
    let (views, declined) = each_row(texts.len(), |row| {
        let (text, start) = (texts.value(row), u32::try_from(bytes.len()).ok()?);
        if text.len() > MOST_COPIED_BYTES || !text.is_ascii() {
            return None;
        }
        bytes.extend_from_slice(text);
        change(&mut bytes[start as usize..]);
        Some(make_view(&bytes[start as usize..], 0, start))
    });
    let buffers = [Buffer::from_vec(bytes)].into();
    // SAFETY: each view is empty, or was made from its place in the one buffer.
    (
        Values::Bytes(unsafe { BinaryViewArray::new_unchecked(views.into(), buffers, None) }),
        declined,
    )
}
