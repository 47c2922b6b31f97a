//! The part of a test by which Spark's own reader would skip. False metadata then loses no row here
//! that it would not lose there.

use std::borrow::Cow;

use crate::expr::{ColumnTest, Condition, Text};
use crate::format::SparkPushdown;
use crate::spec::Skipping;

/// A test that passes at least what this one does. None if Spark would skip nothing.
pub fn as_pushed_by_spark(
    test: &ColumnTest,
    method: Skipping,
    pushdown: SparkPushdown,
) -> Option<Cow<'_, ColumnTest>> {
    match (method, &test.condition) {
        _ if !pushdown.comparisons || !is_pushed(&test.condition, pushdown) => None,
        (Skipping::Statistics | Skipping::Pages, condition) => {
            Some(Cow::Owned(ColumnTest { condition: on_bounds(condition, pushdown)?, ..*test }))
        }
        // Spark does not join what a count of nulls says to what these say.
        _ if test.passes_null => None,
        (Skipping::Blooms, Condition::OneOf(_)) => Some(Cow::Borrowed(test)),
        (Skipping::Dictionaries, Condition::OneOf(_) | Condition::Text(..))
            if pushdown.dictionaries =>
        {
            Some(Cow::Borrowed(test))
        }
        _ => None,
    }
}

fn is_pushed(condition: &Condition, pushdown: SparkPushdown) -> bool {
    match condition {
        Condition::OneOf(keys) => keys.len() == 1 || pushdown.in_filter_threshold > 0,
        Condition::Text(..) => pushdown.string_predicates,
        _ => true,
    }
}

fn on_bounds(condition: &Condition, pushdown: SparkPushdown) -> Option<Condition> {
    match condition {
        _ if !is_pushed(condition, pushdown) => None,
        Condition::OneOf(keys) if keys.len() > pushdown.in_filter_threshold => {
            Some(Condition::All(vec![
                Condition::AtLeast(keys.first()?.clone()),
                Condition::AtMost(keys.last()?.clone()),
            ]))
        }
        Condition::Constant(_)
        | Condition::AtLeast(_)
        | Condition::AtMost(_)
        | Condition::OneOf(_) => Some(condition.clone()),
        Condition::Not(inner) => matches!(**inner, Condition::AtLeast(_) | Condition::AtMost(_))
            .then(|| condition.clone()),
        Condition::MayJoin(_) => None,
        Condition::Text(kind, _) => (*kind == Text::Prefix).then(|| condition.clone()),
        Condition::All(parts) => parts
            .iter()
            .filter_map(|condition| on_bounds(condition, pushdown))
            .reduce(|a, b| a.combine(b, true)),
        Condition::Any(parts) => parts
            .iter()
            .map(|condition| on_bounds(condition, pushdown))
            .collect::<Option<_>>()
            .map(Condition::Any),
    }
}
