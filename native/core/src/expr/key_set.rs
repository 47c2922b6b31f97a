//! The keys of a join's other side, as the JVM's `KeySet` writes them: one bit for each.
//!
//! The keys are cut into blocks of as many as there are bits. A key's bit is its place in its block,
//! rotated by a hash of the block. So integers that lie close together are told apart exactly, and
//! any other key passes wrongly as often as bits are set. A string's key is its hash.
//!
//! The bits can also be those of a bloom filter that Spark has made.

use std::sync::atomic::AtomicU64;
use std::sync::{Arc, Weak};

use arrow_buffer::{BooleanBuffer, Buffer, ScalarBuffer};
use parking_lot::Mutex;
use serde::Deserialize;
use twox_hash::XxHash64;

use super::spark_bloom::SparkBloom;
use crate::base::bits::mask;
use crate::base::error::{Error, Result};
use crate::base::memory::{Account, SharedReservation};

const GOLDEN_RATIO: u64 = 0x9E37_79B9_7F4A_7C15;

/// Those that some task is using, by id.
static IN_USE: Mutex<Vec<(i64, Weak<KeySet>)>> = Mutex::new(Vec::new());

/// What the JVM says of a set before it hands over the bits.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct KeySetHeader {
    /// The same for all tasks that use the set.
    pub id: i64,
    pub least: i64,
    pub most: i64,
    pub words: usize,
    pub bloom: Option<SparkBloom>,
    /// False if the rows that pass are shuffled: a task that is run again must then write the same.
    pub is_optional: bool,
}

#[derive(Debug)]
pub struct KeySet {
    words: ScalarBuffer<i64>,
    /// There are 2 to this many bits.
    block_bits: u32,
    least: i64,
    most: i64,
    bloom: Option<SparkBloom>,
    _reservation: SharedReservation,
}

impl KeySet {
    /// The process's one copy, which `fill` makes if need be. None if it is optional and does not fit the budget.
    pub(crate) fn shared<E: From<Error>>(
        header: &KeySetHeader,
        memory: &Account,
        fill: impl FnOnce(&mut [i64]) -> Result<(), E>,
    ) -> Result<Option<Arc<Self>>, E> {
        let &KeySetHeader { id, least, most, words, bloom, is_optional } = header;
        let mut in_use = IN_USE.lock();
        in_use.retain(|(_, set)| set.strong_count() > 0);
        if let Some(set) =
            in_use.iter().filter(|known| known.0 == id).find_map(|known| known.1.upgrade())
        {
            return Ok(Some(set));
        }
        if words == 0 || bloom.is_none() && !words.is_power_of_two() {
            return Err(Error::bug("a key set has an impossible size").into());
        }
        let Some(_reservation) = memory.reserve_shared(8 * words as u64, is_optional) else {
            return Ok(None);
        };
        let (mut words, block_bits) = (vec![0; words], words.ilog2() + 6);
        fill(&mut words)?;
        let set =
            Arc::new(Self { words: words.into(), block_bits, least, most, bloom, _reservation });
        in_use.push((id, Arc::downgrade(&set)));
        Ok(Some(set))
    }

    /// Spark's filter has a verdict on NULL too, which is left to it.
    pub fn passes_null(&self) -> bool {
        self.bloom.is_some()
    }

    pub fn contains_each(&self, keys: &[i64]) -> BooleanBuffer {
        if let Some(bloom) = self.bloom {
            return mask(keys, |key| bloom.may_contain_number(&self.words, key));
        }
        let (words, block_bits, least, most) =
            (&self.words[..], self.block_bits, self.least, self.most);
        mask(keys, |key| {
            let bit = position(key, block_bits);
            (least <= key) & (key <= most) & (words[bit / 64] >> (bit % 64) & 1 == 1)
        })
    }

    pub fn contains_text(&self, text: &[u8]) -> bool {
        if let Some(bloom) = self.bloom {
            return bloom.may_contain(&self.words, text);
        }
        let bit = position(XxHash64::oneshot(0, text) as i64, self.block_bits);
        self.words[bit / 64] >> (bit % 64) & 1 == 1
    }

    /// Whether it may contain an integer between these, ends included.
    pub fn overlaps(&self, min: i128, max: i128) -> bool {
        let (min, max) = (min.max(self.least.into()), max.min(self.most.into()));
        if min > max || self.bloom.is_some() || max - min >= 1 << self.block_bits {
            return min <= max;
        }
        let (min, max) = (min as i64, max as i64);
        let last_block = (max >> self.block_bits << self.block_bits).max(min);
        self.any_in_block(min, last_block.abs_diff(min))
            || self.any_in_block(last_block, max.abs_diff(last_block) + 1)
    }

    fn any_in_block(&self, first: i64, count: u64) -> bool {
        let (start, count, len) =
            (position(first, self.block_bits), count as usize, 64 * self.words.len());
        let any = |start, count| {
            BooleanBuffer::new(Buffer::from(self.words.clone()), start, count)
                .set_indices()
                .next()
                .is_some()
        };
        let before_wrapping = count.min(len - start);
        any(start, before_wrapping) || any(0, count - before_wrapping)
    }
}

#[inline(always)]
fn position(key: i64, block_bits: u32) -> usize {
    let rotation = ((key >> block_bits) as u64).wrapping_mul(GOLDEN_RATIO) >> (64 - block_bits);
    ((key as u64).wrapping_add(rotation) & ((1 << block_bits) - 1)) as usize
}

/// One task's use of a set.
#[derive(Debug)]
pub struct JoinKeys {
    pub set: Arc<KeySet>,
    pub is_optional: bool,
    pub rows_dropped: AtomicU64,
}

impl PartialEq for JoinKeys {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn set_of(id: i64, keys: &[i64], budget: u64) -> Option<Arc<KeySet>> {
        let memory = Account::new(budget, Arc::default(), Box::new(|| false));
        let (least, most) = (*keys.iter().min().unwrap(), *keys.iter().max().unwrap());
        let fill = |words: &mut [i64]| {
            keys.iter()
                .map(|key| position(*key, 12))
                .for_each(|bit| words[bit / 64] |= 1 << (bit % 64));
            Ok::<_, Error>(())
        };
        KeySet::shared(
            &KeySetHeader { id, least, most, words: 64, bloom: None, is_optional: true },
            &memory,
            fill,
        )
        .unwrap()
    }

    #[test]
    fn no_key_is_lost_and_few_others_pass() {
        let mut random = fastrand::Rng::with_seed(1);
        for (id, (start, step)) in
            (0..).zip([(0, 1), (-3000, 1), (7, 1 << 12), (i64::MIN, 1_000_000), (i64::MAX, -3)])
        {
            let all = Vec::from_iter((0..9000).map(|n| start + n * step));
            let keys = Vec::from_iter(all.iter().copied().filter(|_| random.u8(..70) == 0));
            let set = set_of(id, &keys, 1 << 30).unwrap();
            assert_eq!(set.contains_each(&keys).count_set_bits(), keys.len());
            assert!(
                set.contains_each(&all).count_set_bits() < all.len() / 16,
                "from {start} by {step}"
            );
        }
    }

    #[test]
    fn a_range_overlaps_if_a_key_in_it_would_pass() {
        let mut random = fastrand::Rng::with_seed(2);
        let keys = Vec::from_iter((0..12).map(|_| random.i64(-9000..9000)));
        let set = set_of(100, &keys, 1 << 30).unwrap();
        for _ in 0..2000 {
            let min = random.i64(-10_000..10_000);
            let max = min + random.i64(0..900);
            let passes = set.contains_each(&Vec::from_iter(min..=max)).count_set_bits() > 0;
            assert_eq!(set.overlaps(min.into(), max.into()), passes, "{min} to {max}");
        }
        assert!(set.overlaps(i128::MIN, i128::MAX));
    }

    #[test]
    fn tasks_share_a_set_and_do_without_one_that_does_not_fit() {
        let first = set_of(200, &[1], 1 << 30).unwrap();
        assert!(Arc::ptr_eq(&first, &set_of(200, &[2], 1 << 30).unwrap()));
        assert!(set_of(201, &[1], 1000).is_none());
    }
}
