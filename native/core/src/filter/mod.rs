//! Filters, bound to one file's read plan.
//!
//! A [`Filter`] only says whether a row is kept, so it needs AND and OR but no NOT and no NULL.
//! Everything that it asks of one column is a single [`ColumnTest`], which can be answered once
//! per dictionary entry, or from a pair of bounds.

mod infix;
mod predicate;
mod ranges;
mod rows;
mod skipping;
mod spark_pushdown;
mod test;

use crate::error::Result;
use crate::literal::{Literal, literal_array};
use crate::plan::{ShapeRef, Step};

pub use predicate::Predicate;
pub use ranges::Ranges;
pub use rows::RowFilter;
pub use skipping::Skipper;
use test::Test;

#[derive(Clone, Debug)]
pub enum Filter {
    /// With no parts it keeps every row.
    All(Vec<Filter>),
    /// With no parts it keeps none.
    Any(Vec<Filter>),
    Column(Subject, ColumnTest),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Subject {
    /// The values of one of the plan's reads.
    Leaf(usize),
    /// A struct, list or map, of which a test can only ask whether it is NULL.
    Container(ShapeRef),
}

#[derive(Clone, Debug)]
pub struct ColumnTest {
    test: Test,
    passes_null: bool,
}

impl ColumnTest {
    /// False if it only tells NULL from other values.
    pub fn needs_values(&self) -> bool {
        !matches!(self.test, Test::Constant(_))
    }

    /// Places this test on the column that `step` makes. A constant is settled at once, except
    /// that it is NULL wherever its `parent` is.
    pub fn on(self, step: &Step, parent: Option<ShapeRef>) -> Result<Filter> {
        let constant = |keeps| if keeps { Filter::All(vec![]) } else { Filter::Any(vec![]) };
        let filled = |passes| match parent {
            Some(shape) if passes != self.passes_null => {
                let test = Self { test: Test::Constant(passes), passes_null: self.passes_null };
                Filter::Column(Subject::Container(shape), test)
            }
            _ => constant(passes),
        };
        Ok(match (step, &self.test) {
            (Step::Fill { value: Literal::Null, .. }, _) => constant(self.passes_null),
            (Step::Fill { .. }, Test::Constant(passes)) => filled(*passes),
            (Step::Fill { layout, value }, _) => {
                filled(self.apply(literal_array(layout, &[value])?.as_ref(), None)?.value(0))
            }
            (Step::Leaf(read), _) => Filter::Column(Subject::Leaf(*read), self),
            (
                Step::Struct { shape, .. } | Step::List { shape, .. } | Step::Map { shape, .. },
                _,
            ) => Filter::Column(Subject::Container(*shape), self),
            (Step::RowIndex | Step::Metadata(_), _) => {
                return Err(crate::error::Error::bug("a filter was pushed on a metadata column"));
            }
        })
    }
}

impl Filter {
    /// All of the parts or else any, flattened, with the tests of each column merged.
    pub fn combine(parts: Vec<Self>, all: bool) -> Self {
        let mut merged: Vec<Self> = Vec::new();
        for part in parts.into_iter().flat_map(|part| part.into_parts(all)) {
            let same_subject = |other: &Self| match (other, &part) {
                (Self::Column(a, _), Self::Column(b, _)) => a == b,
                _ => false,
            };
            match (merged.iter().position(same_subject).map(|at| &mut merged[at]), part) {
                (Some(Self::Column(_, earlier)), Self::Column(_, later)) => {
                    let test = std::mem::replace(&mut earlier.test, Test::Constant(all));
                    earlier.test = test.combine(later.test, all);
                    if later.passes_null != all {
                        earlier.passes_null = later.passes_null;
                    }
                }
                // A constant that decides the whole.
                (_, Self::All(none) | Self::Any(none)) if none.is_empty() => {
                    return if all { Self::Any(none) } else { Self::All(none) };
                }
                (_, part) => merged.push(part),
            }
        }
        match <[Self; 1]>::try_from(merged) {
            Ok([only]) => only,
            Err(merged) if all => Self::All(merged),
            Err(merged) => Self::Any(merged),
        }
    }

    /// The conjuncts if `all`, and otherwise the disjuncts.
    pub fn into_parts(self, all: bool) -> Vec<Self> {
        match self {
            Self::All(parts) if all => parts,
            Self::Any(parts) if !all => parts,
            other => vec![other],
        }
    }

    /// About how much memory it takes, which a long IN list makes much.
    pub fn held_bytes(&self) -> usize {
        self.leaf_tests().iter().map(|(_, test)| size_of::<Self>() + test.test.held_bytes()).sum()
    }

    /// Each test of a leaf's values, with the number of its read.
    fn leaf_tests(&self) -> Vec<(usize, &ColumnTest)> {
        match self {
            Self::All(parts) | Self::Any(parts) => {
                parts.iter().flat_map(Self::leaf_tests).collect()
            }
            Self::Column(Subject::Leaf(read), test) => vec![(*read, test)],
            Self::Column(Subject::Container(_), _) => Vec::new(),
        }
    }

    /// The one walk behind all skipping. Given the rows where each test may pass, it gives those
    /// that the filter may keep; given those where each seems to pass, those that it seems to keep.
    fn rows(
        &self,
        all: &Ranges,
        of_test: &mut impl FnMut(Subject, &ColumnTest) -> Result<Ranges>,
    ) -> Result<Ranges> {
        match self {
            Self::Column(subject, test) => of_test(*subject, test),
            Self::All(parts) => parts.iter().try_fold(all.clone(), |rows, part| {
                Ok(if rows.is_empty() {
                    rows
                } else {
                    rows.intersection(&part.rows(all, of_test)?)
                })
            }),
            Self::Any(parts) => parts.iter().try_fold(Ranges::default(), |rows, part| {
                Ok(if rows == *all { rows } else { rows.union(&part.rows(all, of_test)?) })
            }),
        }
    }
}
