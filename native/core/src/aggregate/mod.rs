//! Partial aggregates of one split. Spark merges the partial rows, so a group may appear in any
//! number of them, which bounds memory: a full table is simply returned and started afresh.

mod extreme;
mod groups;
mod sum;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef};
use arrow_schema::DataType as ArrowType;
use serde::Deserialize;

use crate::assemble::struct_array;
use crate::error::Result;
use crate::format::{DataFile, RowGroup};
use crate::literal::{Literal, literal_array};
use crate::plan::{ReadPlan, Step};
use crate::request::ColumnPath;
use crate::schema::{Field, locate};
use extreme::Extreme;
use groups::Groups;
use sum::Sum;

const MOST_ROWS: usize = 1 << 16;
const MOST_BYTES: usize = 16 << 20;

/// The result has the grouping columns, and then one column per function.
#[derive(Debug, Deserialize)]
pub struct Aggregation {
    groups: Vec<ColumnPath>,
    functions: Vec<Function>,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
enum Function {
    CountRows,
    Count(ColumnPath),
    Min(ColumnPath),
    Max(ColumnPath),
    Sum(ColumnPath),
}

impl Function {
    fn input(&self) -> Option<&ColumnPath> {
        match self {
            Self::CountRows => None,
            Self::Count(path) | Self::Min(path) | Self::Max(path) | Self::Sum(path) => Some(path),
        }
    }
}

impl Aggregation {
    /// The columns of the batches that [`Aggregator::add`] takes.
    pub fn inputs(&self) -> impl Iterator<Item = &ColumnPath> {
        self.groups.iter().chain(self.functions.iter().filter_map(Function::input))
    }
}

/// One function's state, by group.
enum State {
    Count(Vec<i64>),
    Extreme(Extreme),
    Sum(Sum),
}

pub struct Aggregator {
    groups: Groups,
    /// Each with the position of its input among a batch's columns.
    functions: Vec<(Option<usize>, State)>,
    layouts: Vec<ArrowType>,
}

impl Aggregator {
    pub fn new(aggregation: &Aggregation, schema: &[Field]) -> Result<Self> {
        let type_of = |path| locate(schema, path).map(|(_, field)| &field.data_type);
        let layouts = aggregation.groups.iter().map(|path| Ok(type_of(path)?.layout()));
        let mut layouts = layouts.collect::<Result<Vec<_>>>()?;
        let mut inputs = aggregation.groups.len()..;
        let mut functions = Vec::new();
        for function in &aggregation.functions {
            let (state, layout) = match function {
                Function::CountRows | Function::Count(_) => {
                    (State::Count(Vec::new()), ArrowType::Int64)
                }
                Function::Min(path) | Function::Max(path) => {
                    let extreme = Extreme::new(matches!(function, Function::Max(_)));
                    (State::Extreme(extreme), type_of(path)?.layout())
                }
                Function::Sum(path) => {
                    let (sum, layout) = Sum::of(type_of(path)?);
                    (State::Sum(sum), layout)
                }
            };
            functions.push((function.input().and_then(|_| inputs.next()), state));
            layouts.push(layout);
        }
        Ok(Self { groups: Groups::new(aggregation.groups.len()), functions, layouts })
    }

    pub fn add(&mut self, batch: &ArrayRef) -> Result<()> {
        let columns = batch.as_struct().columns();
        let ids = self.groups.assign(columns, batch.len())?;
        let groups = self.groups.len();
        for (input, state) in &mut self.functions {
            let column = input.map(|input| &columns[input]);
            match (state, column) {
                (State::Extreme(extreme), Some(column)) => extreme.add(column, &ids, groups)?,
                (State::Sum(sum), Some(column)) => sum.add(column.as_ref(), &ids, groups)?,
                (State::Count(counts), _) => {
                    counts.resize(groups, 0);
                    let nulls = column.and_then(|column| column.nulls());
                    match &mut counts[..] {
                        [only] => *only += (ids.len() - nulls.map_or(0, |n| n.null_count())) as i64,
                        counts => each_valid(nulls, &ids, |_, group| counts[group] += 1),
                    }
                }
                (State::Extreme(_) | State::Sum(_), None) => {}
            }
        }
        Ok(())
    }

    /// Each function's result for a whole row group, if its statistics give them all exactly.
    pub fn results_in_footer(
        &self,
        file: &dyn DataFile,
        group: RowGroup,
        plan: &ReadPlan,
        trusts_statistics: bool,
    ) -> Result<Option<Vec<Literal>>> {
        if self.groups.columns() > 0 {
            return Ok(None);
        }
        let mut results = Vec::new();
        for (input, state) in &self.functions {
            let rows = group.rows as u64;
            let result = match input.map(|input| &plan.columns[input]) {
                None => Some(Literal::Integer(rows.into())),
                Some(Step::Leaf(read)) if trusts_statistics => {
                    let read = &plan.reads[*read];
                    let summary = file.summary(group, read.request.leaf)?;
                    let bounds = read.bounds(&summary).filter(|bounds| bounds.are_converted);
                    match state {
                        State::Count(_) if read.conversions.is_empty() || bounds.is_some() => {
                            summary.nulls.map(|nulls| Literal::Integer((rows - nulls).into()))
                        }
                        State::Extreme(extreme) if summary.are_bounds_values => bounds
                            .map(|bounds| if extreme.is_max { bounds.max } else { bounds.min }),
                        _ => None,
                    }
                }
                Some(_) => None,
            };
            let Some(result) = result else { return Ok(None) };
            results.push(result);
        }
        Ok(Some(results))
    }

    /// Takes what [`Self::results_in_footer`] gave.
    pub fn add_results(&mut self, results: Vec<Literal>) -> Result<()> {
        self.groups.assign(&[], 1)?;
        for (((_, state), layout), result) in
            self.functions.iter_mut().zip(&self.layouts).zip(results)
        {
            match state {
                State::Count(counts) => {
                    counts.resize(1, 0);
                    counts[0] += result.integer().unwrap_or(0) as i64;
                }
                State::Extreme(extreme) => {
                    extreme.add(&literal_array(layout, &[&result])?, &[0], 1)?
                }
                State::Sum(_) => {}
            }
        }
        Ok(())
    }

    pub fn is_empty(&self) -> bool {
        self.groups.len() == 0
    }

    pub fn is_full(&self, most_bytes: usize) -> bool {
        let (mut rows, mut bytes) = (self.groups.len(), self.groups.bytes());
        for (_, state) in &self.functions {
            match state {
                State::Sum(sum) => rows += sum.most_extra_parts(),
                State::Extreme(extreme) => bytes += extreme.bytes(),
                State::Count(_) => {}
            }
        }
        rows >= MOST_ROWS || bytes >= most_bytes.min(MOST_BYTES)
    }

    /// The partial rows so far, after which it is empty. A sum may take several rows of its group;
    /// the other functions add nothing in the extra ones.
    pub fn flush(&mut self) -> Result<Option<ArrayRef>> {
        let mut columns = vec![Vec::new(); self.layouts.len()];
        let (keys, results) = columns.split_at_mut(self.groups.columns());
        let mut rows = 0;
        for group in 0..self.groups.len() {
            for ((_, state), column) in self.functions.iter().zip(results.iter_mut()) {
                match state {
                    State::Count(counts) => column.push(Literal::Integer(counts[group].into())),
                    State::Extreme(extreme) => column.push(extreme.value(group)),
                    State::Sum(sum) => sum.push_parts(group, column),
                }
            }
            rows = results.iter().map(Vec::len).fold(rows + 1, usize::max);
            results.iter_mut().for_each(|column| column.resize(rows, Literal::Null));
            for (column, key) in keys.iter_mut().zip(self.groups.key(group)) {
                column.resize(rows, key);
            }
        }
        self.groups = Groups::new(self.groups.columns());
        for (_, state) in &mut self.functions {
            match state {
                State::Count(counts) => counts.clear(),
                State::Extreme(extreme) => *extreme = Extreme::new(extreme.is_max),
                State::Sum(sum) => sum.clear(),
            }
        }
        let array =
            |(layout, column): (_, &Vec<Literal>)| literal_array(layout, &Vec::from_iter(column));
        let arrays = self.layouts.iter().zip(&columns).map(array).collect::<Result<_>>()?;
        (rows > 0).then(|| struct_array(arrays, None, rows)).transpose()
    }
}

/// Calls `visit` with each row that is not null, and its group.
#[inline]
fn each_valid(
    nulls: Option<&arrow_buffer::NullBuffer>,
    ids: &[u32],
    mut visit: impl FnMut(usize, usize),
) {
    match nulls {
        None => ids.iter().enumerate().for_each(|(row, group)| visit(row, *group as usize)),
        Some(nulls) => nulls.valid_indices().for_each(|row| visit(row, ids[row] as usize)),
    }
}
