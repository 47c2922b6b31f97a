//! Expressions, and what computes them: filters and aggregates. Nothing here knows a file.

pub mod aggregate;
mod condition;
mod filter;
mod infix;
mod kernels;
mod key_set;
mod program;
mod spark_bloom;
pub mod top;
mod vector;

use serde::Deserialize;

use crate::base::error::{Error, Result};
use crate::types::key::Key;
use crate::types::literal::Literal;
use crate::types::schema::{ColumnPath, DataType};

pub use condition::{Condition, Possible, Text, constant};
pub use filter::{ColumnTest, Filter};
pub use kernels::logic::choose;
pub use key_set::{JoinKeys, KeySet, KeySetHeader};
pub use program::{PAUSED_BATCHES, Program, Verdict};
pub use vector::{Values, Vector};

/// A predicate whose tests compare columns with literals can be run as a [`Filter`], which metadata
/// can answer too. Any expression can be run as a [`Program`].
#[derive(Clone, Debug, Deserialize, PartialEq)]
#[serde(rename_all = "camelCase")]
pub enum Expr {
    Column(ColumnPath),
    Constant(Literal, DataType),
    /// A constant that is known only at run time, by its position.
    Parameter(usize, DataType),
    Call(kernels::Function, Vec<Expr>),
    /// The second operand of the tests below. It has the type of the first.
    Literal(Literal),
    And(Vec<Expr>),
    Or(Vec<Expr>),
    Not(Box<Expr>),
    IsNull(Box<Expr>),
    In(Box<Expr>, Vec<Literal>),
    NullSafeEqual(Box<Expr>, Box<Expr>),
    AtLeast(Box<Expr>, Box<Expr>),
    AtMost(Box<Expr>, Box<Expr>),
    StartsWith(Box<Expr>, Box<Expr>),
    EndsWith(Box<Expr>, Box<Expr>),
    Contains(Box<Expr>, Box<Expr>),
}

impl Expr {
    /// A filter for the rows where this predicate is `wanted`, and so not NULL. Carrying that down
    /// to the columns leaves no three-valued logic in the filter. `bind` places a test in a file.
    pub fn where_is<S: PartialEq>(
        &self,
        wanted: bool,
        bind: &mut impl FnMut(&ColumnPath, ColumnTest) -> Result<Filter<S>>,
    ) -> Result<Filter<S>> {
        let (column, on_value, on_null) = match self {
            Self::And(parts) | Self::Or(parts) => {
                let parts = parts.iter().map(|part| part.where_is(wanted, bind));
                let parts = parts.collect::<Result<_>>()?;
                return Ok(Filter::combine(parts, matches!(self, Self::And(_)) == wanted));
            }
            Self::Not(inner) => return inner.where_is(!wanted, bind),
            Self::In(column, list) if !wanted && list.contains(&Literal::Null) => {
                (column.as_ref(), None, None)
            }
            test => test.as_test()?,
        };
        let condition = match on_value {
            None => Condition::Constant(false),
            Some(condition) if wanted => condition,
            Some(condition) => condition.negated(),
        };
        bind(column.path()?, ColumnTest { condition, passes_null: on_null == Some(wanted) })
    }

    /// Whether [`Self::where_is`] takes it.
    pub fn only_tests_columns(&self) -> bool {
        match (self, &self.children()[..]) {
            (Self::And(_) | Self::Or(_) | Self::Not(_), parts) => {
                parts.iter().all(|part| part.only_tests_columns())
            }
            (Self::Call(..), _) => false,
            (_, operands) => matches!(operands, [Self::Column(_)]),
        }
    }

    /// The operand, what the test gives for a value, and what it gives for NULL. None is NULL.
    fn as_test(&self) -> Result<(&Self, Option<Condition>, Option<bool>)> {
        let key = |operand: &Self| operand.literal().map(Key::of);
        let text = |operand, kind| -> Result<_> {
            Ok(key(operand)?.map(|key| Condition::Text(kind, key.bytes().to_vec())))
        };
        Ok(match self {
            Self::IsNull(operand) => (operand, Some(Condition::Constant(false)), Some(true)),
            Self::In(operand, list) => (operand, Some(Condition::one_of(list)), None),
            Self::NullSafeEqual(operand, value) => {
                let value = value.literal()?;
                let equals = Condition::one_of(std::slice::from_ref(value));
                (operand, Some(equals), Some(*value == Literal::Null))
            }
            Self::AtLeast(operand, value) => (operand, key(value)?.map(Condition::AtLeast), None),
            Self::AtMost(operand, value) => (operand, key(value)?.map(Condition::AtMost), None),
            Self::StartsWith(operand, value) => (operand, text(value, Text::Prefix)?, None),
            Self::EndsWith(operand, value) => (operand, text(value, Text::Suffix)?, None),
            Self::Contains(operand, value) => (operand, text(value, Text::Infix)?, None),
            _ => return Err(self.is_not("a test")),
        })
    }

    fn children(&self) -> Vec<&Self> {
        match self {
            Self::Column(_) | Self::Constant(..) | Self::Parameter(..) | Self::Literal(_) => {
                Vec::new()
            }
            Self::Call(_, parts) | Self::And(parts) | Self::Or(parts) => parts.iter().collect(),
            Self::Not(operand)
            | Self::IsNull(operand)
            | Self::In(operand, _)
            | Self::NullSafeEqual(operand, _)
            | Self::AtLeast(operand, _)
            | Self::AtMost(operand, _)
            | Self::StartsWith(operand, _)
            | Self::EndsWith(operand, _)
            | Self::Contains(operand, _) => vec![operand],
        }
    }

    /// Its distinct columns, in the order in which a [`Program`] of it takes them.
    pub fn columns(&self) -> Vec<&Self> {
        if let Self::Column(_) = self {
            return vec![self];
        }
        let mut distinct = Vec::new();
        for column in self.children().into_iter().flat_map(Self::columns) {
            if !distinct.contains(&column) {
                distinct.push(column);
            }
        }
        distinct
    }

    pub fn path(&self) -> Result<&ColumnPath> {
        if let Self::Column(path) = self { Ok(path) } else { Err(self.is_not("a column")) }
    }

    fn literal(&self) -> Result<&Literal> {
        if let Self::Literal(value) = self { Ok(value) } else { Err(self.is_not("a literal")) }
    }

    fn is_not(&self, expected: &str) -> Error {
        Error::bug(format!("{self:?} is not {expected}"))
    }
}
