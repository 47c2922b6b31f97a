//! The rows of a file that a table still has, from a deletion vector of Delta's or Iceberg's, and
//! from Iceberg's equality deletes.

use std::ops::Range;

use arrow_array::ArrayRef;
use arrow_buffer::{BooleanBuffer, BooleanBufferBuilder};
use roaring::RoaringTreemap;

use crate::base::error::{Error, Fault, Result};
use crate::types::deleted_keys::DeletedKeys;

const MAGIC: [u8; 4] = [0xd1, 0xd3, 0x39, 0x64];

pub struct Selection {
    marked: RoaringTreemap,
    /// Delta's change feed reads the marked rows alone.
    keeps_marked: bool,
    /// For each of the split's keys.
    deleted_keys: Vec<DeletedKeys>,
}

impl Selection {
    /// `vector` is the magic number and a portable 64-bit Roaring bitmap, or empty to mark no row.
    pub fn parse(vector: &[u8], keeps_marked: bool) -> Result<Self> {
        let marked = match vector.strip_prefix(&MAGIC) {
            Some(bitmap) => RoaringTreemap::deserialize_from(bitmap).map_err(unreadable)?,
            None if vector.is_empty() => RoaringTreemap::new(),
            None => return Err(unreadable("its magic number is wrong")),
        };
        Ok(Self { marked, keeps_marked, deleted_keys: Vec::new() })
    }

    pub fn held_bytes(&self) -> usize {
        self.marked.serialized_size()
    }

    pub fn deleted_keys(&self) -> &[DeletedKeys] {
        &self.deleted_keys
    }

    /// Returns the bytes that it now holds more.
    pub fn delete_keys(&mut self, key: usize, values: &ArrayRef) -> Result<usize> {
        self.deleted_keys.resize_with(self.deleted_keys.len().max(key + 1), Default::default);
        let deleted = &mut self.deleted_keys[key];
        let before = deleted.held_bytes;
        deleted.add(values).map(|()| deleted.held_bytes - before)
    }

    /// One bit for each of these positions in the file, or None if all are kept.
    pub fn kept(&self, rows: Range<u64>) -> Option<BooleanBuffer> {
        let len = (rows.end - rows.start) as usize;
        let mut bits = BooleanBufferBuilder::new(len);
        bits.append_n(len, !self.keeps_marked);
        for (high, bitmap) in self.marked.bitmaps() {
            let base = u64::from(high) << 32;
            let Ok(first) = u32::try_from(rows.start.saturating_sub(base)) else { continue };
            let positions = bitmap.range(first..).map(|low| base + u64::from(low));
            for position in positions.take_while(|position| *position < rows.end) {
                bits.set_bit((position - rows.start) as usize, self.keeps_marked);
            }
        }
        Some(bits.finish()).filter(|bits| bits.count_set_bits() < len)
    }
}

/// Not "corrupt", because Spark would then skip a sound data file.
fn unreadable(why: impl std::fmt::Display) -> Error {
    Fault::Unreadable(format!("its deletion vector is damaged ({why}). Restore the table")).into()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn vector(marked: &RoaringTreemap) -> Vec<u8> {
        let mut bytes = MAGIC.to_vec();
        marked.serialize_into(&mut bytes).unwrap();
        bytes
    }

    #[test]
    fn a_window_agrees_with_the_bitmap_on_both_sides_of_32_bits() {
        let mut random = fastrand::Rng::with_seed(10);
        for base in [0, 65_000, (1 << 32) - 500, 3 << 32] {
            let near = (0..200).map(|_| base + random.u64(..1000));
            let marked: RoaringTreemap = near.chain([7, 1 << 33, 5 << 32]).collect();
            for keeps_marked in [false, true] {
                let selection = Selection::parse(&vector(&marked), keeps_marked).unwrap();
                let rows = base + random.u64(..400)..base + random.u64(600..1200);
                let expected = rows.clone().map(|row| marked.contains(row) == keeps_marked);
                assert!(selection.kept(rows).unwrap().iter().eq(expected));
            }
        }
    }

    #[test]
    fn an_empty_vector_marks_no_row_and_a_cut_one_is_refused() {
        assert!(Selection::parse(&[], false).unwrap().kept(0..9).is_none());
        assert_eq!(Selection::parse(&[], true).unwrap().kept(0..9).unwrap().count_set_bits(), 0);
        let whole = vector(&(0..100).collect());
        assert!((1..whole.len()).all(|len| Selection::parse(&whole[..len], false).is_err()));
    }
}
