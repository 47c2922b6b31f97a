//! The part of a test by which Spark's own reader would skip. False metadata then loses no row here
//! that it would not lose there.

use super::ColumnTest;
use super::test::{Test, Text};
use crate::format::SparkPushdown;
use crate::request::Skipping;

/// Beyond this, Spark compares bounds only with the least and the greatest of a list.
const IN_FILTER_THRESHOLD: usize = 10;

impl ColumnTest {
    /// A test that passes at least what this one does. None if Spark would skip nothing.
    pub(super) fn as_pushed_by_spark(
        &self,
        method: Skipping,
        pushdown: SparkPushdown,
    ) -> Option<Self> {
        let test = match (method, &self.test) {
            _ if !pushdown.comparisons => return None,
            (Skipping::Statistics | Skipping::Pages, test) => on_bounds(test, pushdown)?,
            // Spark does not join what a count of nulls says to what these say.
            _ if self.passes_null => return None,
            (Skipping::Blooms, Test::OneOf(_)) => self.test.clone(),
            (Skipping::Dictionaries, Test::OneOf(_) | Test::Text(..)) if pushdown.dictionaries => {
                self.test.clone()
            }
            _ => return None,
        };
        Some(Self { test, passes_null: self.passes_null })
    }
}

fn on_bounds(test: &Test, pushdown: SparkPushdown) -> Option<Test> {
    match test {
        Test::OneOf(keys) if keys.len() > IN_FILTER_THRESHOLD => Some(Test::All(vec![
            Test::AtLeast(keys.first()?.clone()),
            Test::AtMost(keys.last()?.clone()),
        ])),
        Test::Constant(_) | Test::AtLeast(_) | Test::AtMost(_) | Test::OneOf(_) => {
            Some(test.clone())
        }
        Test::Not(inner) => {
            matches!(**inner, Test::AtLeast(_) | Test::AtMost(_)).then(|| test.clone())
        }
        Test::Text(kind, _) => (*kind == Text::Prefix && pushdown.prefixes).then(|| test.clone()),
        Test::All(tests) => tests
            .iter()
            .filter_map(|test| on_bounds(test, pushdown))
            .reduce(|a, b| a.combine(b, true)),
        Test::Any(tests) => {
            tests.iter().map(|test| on_bounds(test, pushdown)).collect::<Option<_>>().map(Test::Any)
        }
    }
}
