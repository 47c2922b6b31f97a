//! Places a filter's tests on what one file's read plan makes.

use std::sync::Arc;

use super::{ShapeRef, Step};
use crate::base::error::{Error, Result};
use crate::expr::{ColumnTest, Condition, Expr, Filter, JoinKeys};
use crate::types::literal::{Literal, literal_array};
use crate::types::schema::ColumnPath;
use crate::variant::TypedColumn;

pub type BoundFilter = Filter<Subject>;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Subject {
    /// The values of one of the plan's reads.
    Leaf(usize),
    /// A struct, list or map, of which a test can only ask whether it is NULL.
    Container(ShapeRef),
}

/// A task is given these at run time. A row may be dropped if its column is NULL, or not among the keys.
pub struct JoinFilter {
    pub column: ColumnPath,
    pub keys: Arc<JoinKeys>,
}

/// An expression, and what makes each of its columns.
#[derive(Clone, Debug)]
pub struct Computed {
    pub expr: Expr,
    pub operands: Vec<Operand>,
}

#[derive(Clone, Debug)]
pub struct Operand {
    pub step: Step,
    /// The innermost struct above it that is stored.
    pub parent: Option<ShapeRef>,
}

/// Places a test on the column that `step` makes. A constant is settled at once, except that it is
/// NULL wherever its `parent` is. For a part of a variant, the filter may keep more than the test does.
pub fn place(test: ColumnTest, step: &Step, parent: Option<ShapeRef>) -> Result<BoundFilter> {
    let constant = |keeps| if keeps { Filter::All(vec![]) } else { Filter::Any(vec![]) };
    let filled = |passes| match parent {
        Some(shape) if passes != test.passes_null => {
            let test = ColumnTest { condition: Condition::Constant(passes), ..test };
            Filter::Column(Subject::Container(shape), test)
        }
        _ => constant(passes),
    };
    Ok(match (step, &test.condition) {
        (Step::Fill { value: Literal::Null, .. }, _) => constant(test.passes_null),
        (Step::Fill { .. }, Condition::Constant(passes)) => filled(*passes),
        (Step::Fill { layout, value }, _) => {
            filled(test.apply(literal_array(layout, &[value])?.as_ref(), None)?.value(0))
        }
        (Step::Leaf(read), _) => Filter::Column(Subject::Leaf(*read), test),
        (Step::Struct { shape, .. } | Step::List { shape, .. } | Step::Map { shape, .. }, _) => {
            Filter::Column(Subject::Container(*shape), test)
        }
        (Step::Variant(extractor), _) => match extractor.typed_column() {
            // A cast that fails gives a NULL that the leaf does not have, and the leaf may be narrower than the target.
            Some(TypedColumn { read, others })
                if !test.passes_null && !test.condition.has_wide_keys() =>
            {
                let is_set =
                    ColumnTest { condition: Condition::Constant(true), passes_null: false };
                let tests = [(read, test)].into_iter().chain(others.map(|read| (read, is_set)));
                let tests = tests.map(|(read, test)| Filter::Column(Subject::Leaf(read), test));
                Filter::combine(tests.collect(), false)
            }
            _ => constant(true),
        },
        (Step::RowIndex | Step::Metadata(_) | Step::Inherited { .. }, _) => {
            return Err(Error::bug("a filter was pushed on a metadata column"));
        }
    })
}
