//! Expressions in the form in which they are run: a list of steps, with each distinct part once.

use std::sync::{Arc, Weak};

use arrow_array::Array;
use arrow_buffer::{BooleanBuffer, NullBuffer};

use super::kernels::{Function, logic};
use super::vector::{Values, Vector};
use super::{Condition, Expr, constant};
use crate::base::error::Result;
use crate::types::literal::{Literal, literal_array};
use crate::types::schema::{ColumnPath, DataType};

/// A larger dictionary's results would take more memory than several batches.
const MOST_ENTRIES: usize = 1 << 17;
/// After a batch that was mostly declined, so many are left to Spark without a try.
pub const PAUSED_BATCHES: usize = 31;

pub struct Program {
    /// What [`Self::run`] takes, in order.
    pub columns: Vec<ColumnPath>,
    /// Each with the earlier steps that are its arguments.
    steps: Vec<(Step, Vec<usize>)>,
    results: Vec<usize>,
    held_bytes: usize,
}

enum Step {
    Column(usize),
    /// The value, and as many copies as any batch has needed.
    Constant(Box<Vector>, Vector),
    Not,
    Junction {
        all: bool,
    },
    /// What it gives for a value, and for NULL. None is NULL.
    Test(Option<Condition>, Option<bool>),
    /// An IN with a NULL in its list, which is never false.
    InOrNull(Condition),
    Call(Function),
    OfOneColumn(Box<OfOneColumn>),
}

/// A part in which one column is all that varies, so that it can run once per dictionary entry.
struct OfOneColumn {
    program: Program,
    /// For the dictionary last met: the result for each entry, and then for NULL.
    by_entry: Option<(Weak<dyn Array>, Vector)>,
}

impl Program {
    /// A parameter that has no value declines every row.
    pub fn new<'a>(
        exprs: impl IntoIterator<Item = &'a Expr>,
        parameters: &[Literal],
    ) -> Result<Self> {
        Self::compile(exprs, parameters, true)
    }

    fn compile<'a>(
        exprs: impl IntoIterator<Item = &'a Expr>,
        parameters: &[Literal],
        uses_dictionaries: bool,
    ) -> Result<Self> {
        let program =
            Self { columns: Vec::new(), steps: Vec::new(), results: Vec::new(), held_bytes: 0 };
        let mut compiler =
            Compiler { program, parameters, uses_dictionaries, compiled: Vec::new() };
        let results =
            exprs.into_iter().map(|expr| compiler.step_of(expr)).collect::<Result<_>>()?;
        Ok(Self { results, ..compiler.program })
    }

    /// One vector for each expression.
    pub fn run(&mut self, columns: &[Vector], rows: usize) -> Result<Vec<Vector>> {
        let mut vectors: Vec<Vector> = Vec::with_capacity(self.steps.len());
        self.held_bytes = 0;
        for (step, arguments) in &mut self.steps {
            let arguments = Vec::from_iter(arguments.iter().map(|argument| &vectors[*argument]));
            let vector = step.run(&arguments, columns, rows)?;
            self.held_bytes += rows * vector.values.slot_bytes() + step.held_bytes(&vector);
            vectors.push(vector);
        }
        Ok(self.results.iter().map(|result| vectors[*result].clone()).collect())
    }

    /// The most that the last run has held.
    pub fn held_bytes(&self) -> usize {
        self.held_bytes
    }
}

impl Step {
    fn run(&mut self, arguments: &[&Vector], columns: &[Vector], rows: usize) -> Result<Vector> {
        match self {
            Self::Column(position) => Ok(columns[*position].clone()),
            Self::Constant(value, copies) => {
                if copies.len() < rows {
                    *copies = value.take(&vec![0; rows]);
                }
                Ok(copies.slice(0, rows))
            }
            Self::Not => logic::not(arguments[0]),
            Self::Junction { all } => logic::junction(arguments, *all, rows),
            Self::Test(on_value, on_null) => test(arguments[0], on_value.as_ref(), *on_null),
            Self::InOrNull(condition) => {
                let found = test(arguments[0], Some(condition), None)?;
                Ok(Vector { nulls: Some(found.is_true()?.into()), ..found })
            }
            Self::Call(function) => function.apply(arguments),
            Self::OfOneColumn(part) => part.run(arguments[0]),
        }
    }

    /// Beyond the slots of its result.
    fn held_bytes(&self, result: &Vector) -> usize {
        match (self, &result.values) {
            (Self::OfOneColumn(part), _) => part.program.held_bytes,
            (Self::Call(Function::Lower | Function::Upper), Values::Bytes(texts)) => {
                texts.data_buffers().iter().map(|buffer| buffer.capacity()).sum()
            }
            _ => 0,
        }
    }
}

fn test(operand: &Vector, on_value: Option<&Condition>, on_null: Option<bool>) -> Result<Vector> {
    let rows = operand.len();
    let passes = match on_value {
        None => constant(false, rows),
        Some(Condition::Constant(passes)) => constant(*passes, rows),
        Some(condition) if condition.has_wide_keys() => {
            condition.apply(&Values::Wide(operand.values.wide()?).keys()?, rows, None)
        }
        Some(condition) => condition.apply(&operand.values.flat().keys()?, rows, None),
    };
    let (passes, nulls) = match (on_null, &operand.nulls) {
        (None, _) if on_value.is_none() => (passes, Some(NullBuffer::new_null(rows))),
        (None, _) | (_, None) => (passes, operand.nulls.clone()),
        (Some(true), Some(valid)) => (&passes | &!valid.inner(), None),
        (Some(false), Some(valid)) => (&passes & valid.inner(), None),
    };
    Ok(Vector { values: Values::Booleans(passes), nulls, declined: operand.declined.clone() })
}

impl OfOneColumn {
    fn run(&mut self, column: &Vector) -> Result<Vector> {
        let (keys, entries) = match &column.values {
            Values::Coded(keys, entries) if (1..=MOST_ENTRIES).contains(&entries.len()) => {
                (keys, entries)
            }
            values => return self.on(Vector { values: values.flat(), ..column.clone() }),
        };
        let (dictionary, null_key) = (Arc::downgrade(entries), entries.len() as u32);
        let by_entry = match self.by_entry.take() {
            Some((known, by_entry)) if known.ptr_eq(&dictionary) => by_entry,
            _ => {
                let values =
                    Vector::of(entries).take(&Vec::from_iter((0..null_key).chain([0]))).values;
                let valid = BooleanBuffer::collect_bool(values.len(), |key| key < entries.len());
                self.on(Vector { values, nulls: Some(valid.into()), declined: None })?
                    .into_dictionary()
            }
        };
        let result = match &column.nulls {
            Some(valid) => {
                let keys = keys.iter().zip(valid).map(|(key, is)| if is { *key } else { null_key });
                by_entry.take(&Vec::from_iter(keys))
            }
            // Most often only the result for NULL is NULL, which saves looking that up for each row.
            None if by_entry.slice(0, entries.len()).nulls.is_none_or(|n| n.null_count() == 0) => {
                Vector { nulls: None, ..by_entry.clone() }.take(keys)
            }
            None => by_entry.take(keys),
        };
        self.by_entry = Some((dictionary, by_entry));
        Ok(result)
    }

    fn on(&mut self, column: Vector) -> Result<Vector> {
        let rows = column.len();
        Ok(self.program.run(&[column], rows)?.swap_remove(0))
    }
}

struct Compiler<'a, 'p> {
    program: Program,
    parameters: &'p [Literal],
    uses_dictionaries: bool,
    /// The expression of each step.
    compiled: Vec<&'a Expr>,
}

impl<'a> Compiler<'a, '_> {
    fn step_of(&mut self, expr: &'a Expr) -> Result<usize> {
        if let Some(known) = self.compiled.iter().position(|known| *known == expr) {
            return Ok(known);
        }
        let (step, arguments) = match (expr, &expr.columns()[..]) {
            (Expr::Column(path), _) => {
                self.program.columns.push(path.clone());
                (Step::Column(self.program.columns.len() - 1), Vec::new())
            }
            (_, [only]) if self.uses_dictionaries => {
                let program = Program::compile([expr], self.parameters, false)?;
                (Step::OfOneColumn(Box::new(OfOneColumn { program, by_entry: None })), vec![*only])
            }
            _ => self.plain_step(expr)?,
        };
        let arguments = arguments.into_iter().map(|argument| self.step_of(argument));
        let arguments = arguments.collect::<Result<_>>()?;
        self.program.steps.push((step, arguments));
        self.compiled.push(expr);
        Ok(self.compiled.len() - 1)
    }

    fn plain_step(&self, expr: &'a Expr) -> Result<(Step, Vec<&'a Expr>)> {
        let step = match expr {
            Expr::Constant(value, data_type) => constant_step(Some(value), data_type)?,
            Expr::Parameter(index, data_type) => {
                constant_step(self.parameters.get(*index), data_type)?
            }
            Expr::Not(_) => Step::Not,
            Expr::And(_) | Expr::Or(_) => Step::Junction { all: matches!(expr, Expr::And(_)) },
            Expr::Call(function, _) => Step::Call(function.clone()),
            Expr::In(_, list) if list.contains(&Literal::Null) => {
                Step::InOrNull(Condition::one_of(list))
            }
            test => {
                let (operand, on_value, on_null) = test.as_test()?;
                return Ok((Step::Test(on_value, on_null), vec![operand]));
            }
        };
        Ok((step, expr.children()))
    }
}

fn constant_step(value: Option<&Literal>, data_type: &DataType) -> Result<Step> {
    let array = literal_array(&data_type.layout(), &[value.unwrap_or(&Literal::Null)])?;
    let mut vector = Vector::of(&array).into_dictionary();
    vector.declined = value.is_none().then(|| constant(true, 1));
    if let Values::Wide(wide) = &vector.values
        && let Ok(narrow) = i64::try_from(wide[0])
    {
        vector.values = Values::Narrow(vec![narrow].into());
    }
    Ok(Step::Constant(Box::new(vector.clone()), vector))
}

/// What conjuncts have made of some rows, when Spark evaluates them in order and stops at the first
/// that is not true.
pub struct Verdict {
    pub passed: BooleanBuffer,
    pub declined: BooleanBuffer,
}

impl Verdict {
    pub fn of(rows: BooleanBuffer) -> Self {
        Self { declined: constant(false, rows.len()), passed: rows }
    }

    pub fn and(&mut self, conjunct: &Vector) -> Result<()> {
        self.evaluating(conjunct);
        self.passed = &self.passed & &conjunct.is_true()?;
        Ok(())
    }

    pub fn is_mostly_declined(&self) -> bool {
        8 * self.declined.count_set_bits() > 7 * self.declined.len()
    }

    /// For a vector that Spark evaluates in the rows that have passed.
    pub fn evaluating(&mut self, vector: &Vector) {
        if let Some(declined) = &vector.declined {
            self.declined = &self.declined | &(&self.passed & declined);
            self.passed = &self.passed & &!declined;
        }
    }
}
