//! A condition on one value that is not NULL: on arrays of them, and on bounds.

use std::sync::Arc;

use arrow_buffer::{BooleanBuffer, BooleanBufferBuilder};
use memchr::memmem::Finder;

use super::key_set::JoinKeys;
use crate::base::bits::mask;
use crate::types::key::{Key, Keys};
use crate::types::literal::Literal;

#[derive(Clone, Debug, PartialEq)]
pub enum Condition {
    Constant(bool),
    AtLeast(Key),
    AtMost(Key),
    /// Sorted.
    OneOf(Vec<Key>),
    Text(Text, Vec<u8>),
    /// A join would drop the rows that fail this.
    MayJoin(Arc<JoinKeys>),
    Not(Box<Condition>),
    All(Vec<Condition>),
    Any(Vec<Condition>),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Text {
    Prefix,
    Suffix,
    Infix,
}

/// What some values could give. Both are true when it cannot be told.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Possible {
    pub pass: bool,
    pub fail: bool,
}

impl Condition {
    pub fn one_of(list: &[Literal]) -> Self {
        let mut keys: Vec<_> = list.iter().filter_map(Key::of).collect();
        keys.sort_unstable();
        keys.dedup();
        if keys.is_empty() { Self::Constant(false) } else { Self::OneOf(keys) }
    }

    pub fn negated(self) -> Self {
        match self {
            Self::Constant(passes) => Self::Constant(!passes),
            Self::Not(inner) => *inner,
            other => Self::Not(Box::new(other)),
        }
    }

    /// Both if `all`, and otherwise either.
    pub fn combine(self, other: Self, all: bool) -> Self {
        match (self, other) {
            (Self::Constant(passes), part) | (part, Self::Constant(passes)) => {
                if passes == all {
                    part
                } else {
                    Self::Constant(passes)
                }
            }
            (Self::All(mut parts), last) if all => {
                parts.push(last);
                Self::All(parts)
            }
            (Self::Any(mut parts), last) if !all => {
                parts.push(last);
                Self::Any(parts)
            }
            (first, second) if all => Self::All(vec![first, second]),
            (first, second) => Self::Any(vec![first, second]),
        }
    }

    pub fn held_bytes(&self) -> usize {
        match self {
            Self::OneOf(keys) => keys.iter().map(|key| size_of::<Key>() + key.bytes().len()).sum(),
            Self::Not(inner) => inner.held_bytes(),
            Self::All(parts) | Self::Any(parts) => parts.iter().map(Self::held_bytes).sum(),
            _ => size_of::<Self>(),
        }
    }

    /// Whether it compares with a number that needs over 64 bits.
    pub fn has_wide_keys(&self) -> bool {
        let is_wide = |key: &Key| i64::try_from(key.number()).is_err();
        match self {
            Self::AtLeast(key) | Self::AtMost(key) => is_wide(key),
            Self::OneOf(keys) => keys.first().into_iter().chain(keys.last()).any(is_wide),
            Self::Not(inner) => inner.has_wide_keys(),
            Self::All(parts) | Self::Any(parts) => parts.iter().any(Self::has_wide_keys),
            Self::Constant(_) | Self::Text(..) | Self::MayJoin(_) => false,
        }
    }

    /// The only values that can pass, if they can be listed.
    pub fn points(&self) -> Option<Vec<&Key>> {
        match self {
            Self::OneOf(keys) => Some(keys.iter().collect()),
            Self::All(parts) => parts.iter().find_map(Self::points),
            Self::Any(parts) => {
                Some(parts.iter().map(Self::points).collect::<Option<Vec<_>>>()?.concat())
            }
            _ => None,
        }
    }

    /// For values that lie within the bounds, ends included. They need not reach them.
    pub fn within(&self, bounds: Option<(&Key, &Key)>) -> Possible {
        let (pass, fail) = match (self, bounds) {
            (Self::Constant(passes), _) => (*passes, !passes),
            (Self::AtLeast(limit), Some((min, max))) => (max >= limit, min < limit),
            (Self::AtMost(limit), Some((min, max))) => (min <= limit, max > limit),
            (Self::OneOf(keys), Some((min, max))) => {
                let inside =
                    keys.get(keys.partition_point(|key| key < min)).is_some_and(|key| key <= max);
                (inside, !inside || min != max)
            }
            (Self::Text(Text::Prefix, prefix), Some((min, max))) => {
                let (min, max, prefix) = (min.bytes(), max.bytes(), prefix.as_slice());
                let reaches = max >= prefix && (min <= prefix || min.starts_with(prefix));
                (reaches, !(min.starts_with(prefix) && max.starts_with(prefix)))
            }
            (Self::MayJoin(join), Some((Key::Number(min), Key::Number(max)))) => {
                (join.set.overlaps(*min, *max), true)
            }
            (Self::Not(inner), _) => {
                let inner = inner.within(bounds);
                (inner.fail, inner.pass)
            }
            (Self::All(parts), _) => {
                let each = || parts.iter().map(|part| part.within(bounds));
                (each().all(|part| part.pass), each().any(|part| part.fail))
            }
            (Self::Any(parts), _) => {
                let each = || parts.iter().map(|part| part.within(bounds));
                (each().any(|part| part.pass), each().all(|part| part.fail))
            }
            _ => (true, true),
        };
        Possible { pass, fail }
    }

    /// One bit for each of `len` slots. Only those in `wanted` need be right.
    pub fn apply(&self, keys: &Keys, len: usize, wanted: Option<&BooleanBuffer>) -> BooleanBuffer {
        let each = |parts: &[Self], join: fn(&BooleanBuffer, &BooleanBuffer) -> BooleanBuffer| {
            let bits = parts.iter().map(|part| part.apply(keys, len, wanted));
            bits.reduce(|all, bits| join(&all, &bits)).unwrap_or_else(|| constant(false, len))
        };
        match (self, keys) {
            (Self::Constant(passes), _) => constant(*passes, len),
            (Self::Not(inner), _) => !&inner.apply(keys, len, wanted),
            (Self::All(parts), _) => each(parts, |a, b| a & b),
            (Self::Any(parts), _) => each(parts, |a, b| a | b),
            (Self::MayJoin(join), Keys::Narrow(values)) => join.set.contains_each(values),
            // A literal has its column's type, so it fits.
            (_, Keys::Narrow(values)) => self.on_numbers(values, |key| key.number() as i64),
            (_, Keys::Wide(values)) => self.on_numbers(values, Key::number),
            (Self::Text(Text::Infix, text), Keys::Bytes(values)) if wanted.is_none() => {
                super::infix::contain(values, text)
            }
            (_, Keys::Bytes(values)) => self.on_bytes(|slot| values.value(slot), len, wanted),
        }
    }

    fn on_numbers<T: Copy + Ord>(&self, values: &[T], number: impl Fn(&Key) -> T) -> BooleanBuffer {
        match self {
            Self::AtLeast(limit) => {
                let limit = number(limit);
                mask(values, |value| value >= limit)
            }
            Self::AtMost(limit) => {
                let limit = number(limit);
                mask(values, |value| value <= limit)
            }
            Self::OneOf(keys) if keys.len() == 1 => {
                let only = number(&keys[0]);
                mask(values, |value| value == only)
            }
            Self::OneOf(keys) => {
                mask(values, |value| keys.binary_search_by_key(&value, &number).is_ok())
            }
            // No join has wide keys.
            Self::MayJoin(_) => constant(true, values.len()),
            // `apply` takes these apart, and a number is no text.
            Self::Constant(_) | Self::Not(_) | Self::All(_) | Self::Any(_) | Self::Text(..) => {
                constant(false, values.len())
            }
        }
    }

    fn on_bytes<'a>(
        &self,
        value: impl Fn(usize) -> &'a [u8],
        len: usize,
        wanted: Option<&BooleanBuffer>,
    ) -> BooleanBuffer {
        match self {
            Self::AtLeast(limit) => slots(len, wanted, |slot| value(slot) >= limit.bytes()),
            Self::AtMost(limit) => slots(len, wanted, |slot| value(slot) <= limit.bytes()),
            Self::OneOf(keys) if keys.len() == 1 => {
                slots(len, wanted, |slot| value(slot) == keys[0].bytes())
            }
            Self::OneOf(keys) => slots(len, wanted, |slot| {
                keys.binary_search_by_key(&value(slot), Key::bytes).is_ok()
            }),
            Self::Text(Text::Prefix, text) => {
                slots(len, wanted, |slot| value(slot).starts_with(text))
            }
            Self::Text(Text::Suffix, text) => {
                slots(len, wanted, |slot| value(slot).ends_with(text))
            }
            Self::Text(Text::Infix, text) => {
                let finder = Finder::new(text);
                slots(len, wanted, |slot| finder.find(value(slot)).is_some())
            }
            Self::MayJoin(join) => slots(len, wanted, |slot| join.set.contains_text(value(slot))),
            Self::Constant(_) | Self::Not(_) | Self::All(_) | Self::Any(_) => constant(false, len),
        }
    }
}

pub fn constant(passes: bool, len: usize) -> BooleanBuffer {
    if passes { BooleanBuffer::new_set(len) } else { BooleanBuffer::new_unset(len) }
}

/// Comparing bytes costs enough to be worth visiting only the slots that are wanted.
fn slots(
    len: usize,
    wanted: Option<&BooleanBuffer>,
    passes: impl Fn(usize) -> bool,
) -> BooleanBuffer {
    let Some(wanted) = wanted else { return BooleanBuffer::collect_bool(len, passes) };
    let mut bits = BooleanBufferBuilder::new(len);
    bits.append_n(len, false);
    wanted.set_indices().for_each(|slot| bits.set_bit(slot, passes(slot)));
    bits.finish()
}
