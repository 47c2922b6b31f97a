//! The bloom filter that Spark's optimizer plans for a join: `might_contain(filter, xxhash64(key))`.

use serde::Deserialize;
use twox_hash::XxHash64;

/// Of Spark's `xxhash64`.
const KEY_SEED: u64 = 42;

/// All of a filter but its bits.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct SparkBloom {
    /// The second version combines its hashes in 64 bits, and the first in 32.
    is_v2: bool,
    hashes: u8,
    seed: i32,
    /// Whether a number is hashed as an int, and not as a long.
    has_int_keys: bool,
}

impl SparkBloom {
    pub fn may_contain_number(&self, words: &[i64], key: i64) -> bool {
        let bytes = key.to_le_bytes();
        self.may_contain(words, &bytes[..if self.has_int_keys { 4 } else { 8 }])
    }

    /// `words` must not be empty.
    #[inline]
    pub fn may_contain(&self, words: &[i64], key: &[u8]) -> bool {
        let item = XxHash64::oneshot(KEY_SEED, key);
        let first = murmur3(item, self.seed);
        let second = murmur3(item, first);
        (1..=self.hashes).all(|round| {
            let combined = if self.is_v2 {
                i64::from(first) * i64::from(i32::MAX) + i64::from(round) * i64::from(second)
            } else {
                first.wrapping_add(second.wrapping_mul(round.into())).into()
            };
            let bit =
                (if combined < 0 { !combined } else { combined }) as usize % (64 * words.len());
            words[bit / 64] >> (bit % 64) & 1 == 1
        })
    }
}

/// MurmurHash3's 32-bit hash of eight bytes.
#[inline]
fn murmur3(item: u64, seed: i32) -> i32 {
    let absorb = |state: u32, block: u32| {
        let block = block.wrapping_mul(0xcc9e_2d51).rotate_left(15).wrapping_mul(0x1b87_3593);
        (state ^ block).rotate_left(13).wrapping_mul(5).wrapping_add(0xe654_6b64)
    };
    let state = absorb(absorb(seed as u32, item as u32), (item >> 32) as u32) ^ 8;
    let state = (state ^ state >> 16).wrapping_mul(0x85eb_ca6b);
    let state = (state ^ state >> 13).wrapping_mul(0xc2b2_ae35);
    (state ^ state >> 16) as i32
}
