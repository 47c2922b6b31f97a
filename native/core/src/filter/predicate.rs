//! A predicate as Spark sends it, and its rewriting into a [`Filter`].

use serde::Deserialize;

use super::test::{Test, Text};
use super::{ColumnTest, Filter};
use crate::error::Result;
use crate::key::Key;
use crate::literal::Literal;
use crate::request::ColumnPath;

/// Each literal has its column's type.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Predicate {
    And(Vec<Predicate>),
    Or(Vec<Predicate>),
    Not(Box<Predicate>),
    IsNull(ColumnPath),
    In(ColumnPath, Vec<Literal>),
    NullSafeEqual(ColumnPath, Literal),
    AtLeast(ColumnPath, Literal),
    AtMost(ColumnPath, Literal),
    StartsWith(ColumnPath, Literal),
    EndsWith(ColumnPath, Literal),
    Contains(ColumnPath, Literal),
}

impl Predicate {
    /// A filter for the rows where this predicate is `wanted`, and so not NULL. Carrying that down
    /// to the columns leaves no three-valued logic in the filter. `bind` places a test in a file.
    pub fn where_is(
        &self,
        wanted: bool,
        bind: &mut impl FnMut(&ColumnPath, ColumnTest) -> Result<Filter>,
    ) -> Result<Filter> {
        let strict = |literal, test: fn(Key) -> Test| Key::of(literal).map(test);
        let text =
            |literal, kind| Key::of(literal).map(|key| Test::Text(kind, key.bytes().to_vec()));
        // What it gives for a value (None if always NULL), and what it gives for NULL.
        let (path, on_value, on_null) = match self {
            Self::And(parts) | Self::Or(parts) => {
                let parts = parts.iter().map(|part| part.where_is(wanted, bind));
                let parts = parts.collect::<Result<_>>()?;
                return Ok(Filter::combine(parts, matches!(self, Self::And(_)) == wanted));
            }
            Self::Not(inner) => return inner.where_is(!wanted, bind),
            Self::IsNull(path) => (path, Some(Test::Constant(false)), Some(true)),
            Self::In(path, list) if !wanted && list.contains(&Literal::Null) => (path, None, None),
            Self::In(path, list) => (path, Some(Test::one_of(list)), None),
            Self::NullSafeEqual(path, value) => (
                path,
                Some(Test::one_of(std::slice::from_ref(value))),
                Some(*value == Literal::Null),
            ),
            Self::AtLeast(path, value) => (path, strict(value, Test::AtLeast), None),
            Self::AtMost(path, value) => (path, strict(value, Test::AtMost), None),
            Self::StartsWith(path, value) => (path, text(value, Text::Prefix), None),
            Self::EndsWith(path, value) => (path, text(value, Text::Suffix), None),
            Self::Contains(path, value) => (path, text(value, Text::Infix), None),
        };
        let test = match on_value {
            None => Test::Constant(false),
            Some(test) if wanted => test,
            Some(test) => test.negated(),
        };
        bind(path, ColumnTest { test, passes_null: on_null == Some(wanted) })
    }
}
