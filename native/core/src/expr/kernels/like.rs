//! LIKE. Spark matches the decoded string, which for UTF-8 is the same as matching its bytes.

use arrow_array::{Array, BinaryViewArray};
use memchr::memmem::Finder;
use serde::Deserialize;

use super::text::starts_character;
use super::{Outcome, each_row};
use crate::base::bits::mask;
use crate::expr::vector::Values;

/// The parts between the `%`s, each as the texts between its `_`s.
#[derive(Clone, Debug, Deserialize, PartialEq)]
pub struct Pattern(pub Vec<Vec<String>>);

impl Pattern {
    pub(super) fn apply(&self, texts: &BinaryViewArray) -> Outcome {
        let start = |part: &'_ Vec<String>| part.first().cloned().unwrap_or_default();
        let finders =
            Vec::from_iter(self.0.iter().map(|part| Finder::new(&start(part)).into_owned()));
        // No decoder makes or swallows an ASCII character when it replaces bad bytes.
        let takes_any_bytes =
            self.0.iter().all(|part| matches!(&part[..], [only] if only.is_ascii()));
        let (matches, declined) = each_row(texts.len(), |row| {
            let text = texts.value(row);
            (takes_any_bytes || text.is_ascii() || str::from_utf8(text).is_ok())
                .then(|| self.matches(text, &finders).is_some())
        });
        (Values::Booleans(mask(&matches, |flag| flag)), declined)
    }

    /// Taking each inner part as early as possible leaves the most for the others.
    #[inline]
    fn matches(&self, text: &[u8], finders: &[Finder]) -> Option<()> {
        let (first, later) = self.0.split_first()?;
        let text = strip_prefix(text, first)?;
        let Some((last, inner)) = later.split_last() else { return text.is_empty().then_some(()) };
        let mut text = strip_suffix(text, last)?;
        for (part, finder) in inner.iter().zip(&finders[1..]) {
            text = loop {
                text = &text[finder.find(text)?..];
                match strip_prefix(text, part) {
                    Some(rest) => break rest,
                    None => text = without_first_character(text)?,
                }
            };
        }
        Some(())
    }
}

fn without_first_character(text: &[u8]) -> Option<&[u8]> {
    let rest = text.get(1..)?;
    Some(&rest[rest.iter().position(starts_character).unwrap_or(rest.len())..])
}

#[inline]
fn strip_prefix<'a>(text: &'a [u8], part: &[String]) -> Option<&'a [u8]> {
    let (first, later) = part.split_first()?;
    later.iter().try_fold(text.strip_prefix(first.as_bytes())?, |text, next| {
        without_first_character(text)?.strip_prefix(next.as_bytes())
    })
}

#[inline]
fn strip_suffix<'a>(text: &'a [u8], part: &[String]) -> Option<&'a [u8]> {
    let (last, earlier) = part.split_last()?;
    earlier.iter().try_rfold(text.strip_suffix(last.as_bytes())?, |text, next| {
        text[..text.iter().rposition(starts_character)?].strip_suffix(next.as_bytes())
    })
}
