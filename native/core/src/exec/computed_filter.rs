//! Drops the rows for which a conjunct is sure to be false, before other columns are decoded. Unless the
//! conjuncts are exact, Spark applies them to what is left, and so gives the verdict or the error for a declined row.

use arrow_buffer::{BooleanBuffer, NullBuffer};

use crate::base::bits::{positions, scatter};
use crate::base::error::{Error, Result};
use crate::base::memory::{Purpose, Reservation};
use crate::bind::{Computed, Operand, ReadPlan, ShapeRef, Step};
use crate::exec::window::Window;
use crate::expr::{PAUSED_BATCHES, Program, Values, Vector, Verdict, constant};
use crate::format::Context;
use crate::types::literal::literal_array;

pub struct ComputedFilter {
    conjuncts: Vec<(Program, Vec<Operand>)>,
    is_exact: bool,
    pause: usize,
    may_pause: bool,
    reservation: Reservation,
}

impl ComputedFilter {
    /// For the plan's exact conjuncts and then for its computed ones, as far as it has any.
    pub fn all_of(plan: &ReadPlan, context: &Context) -> Result<Vec<Self>> {
        let kinds = [(&plan.exact, true), (&plan.computed, false)].into_iter();
        kinds
            .filter(|(conjuncts, _)| !conjuncts.is_empty())
            .map(|(conjuncts, is_exact)| Self::new(conjuncts, is_exact, plan, context))
            .collect()
    }

    fn new(
        conjuncts: &[Computed],
        is_exact: bool,
        plan: &ReadPlan,
        context: &Context,
    ) -> Result<Self> {
        let conjuncts = conjuncts.iter().map(|conjunct| {
            Ok((Program::new([&conjunct.expr], &plan.parameters)?, conjunct.operands.clone()))
        });
        Ok(Self {
            conjuncts: conjuncts.collect::<Result<_>>()?,
            is_exact,
            pause: 0,
            may_pause: !is_exact,
            reservation: context.memory.overdraw(Purpose::Other, 0),
        })
    }

    /// For an error that may lie in a row that it would have dropped. False if it had already stopped.
    pub fn stop_pausing(&mut self) -> bool {
        self.pause = 0;
        std::mem::take(&mut self.may_pause)
    }

    /// Narrows the rows of the window that are kept, where None means all.
    pub fn apply(
        &mut self,
        window: &mut Window,
        kept: Option<BooleanBuffer>,
    ) -> Result<Option<BooleanBuffer>> {
        if self.pause > 0 {
            self.pause -= 1;
            return Ok(kept);
        }
        let len = window.len();
        let mut verdict = Verdict::of(kept.unwrap_or_else(|| constant(true, len)));
        for (program, operands) in &mut self.conjuncts {
            let count = verdict.passed.count_set_bits();
            if count == 0 {
                break;
            }
            let columns = operands.iter().map(|operand| read(window, operand, &verdict.passed));
            let mut columns = columns.collect::<Result<Vec<_>>>()?;
            for column in &mut columns {
                verdict.evaluating(column);
                column.declined = None;
            }
            let is_sparse = count < len / 2;
            let result = match is_sparse {
                true => run_on_some(program, &columns, &verdict.passed)?,
                false => program.run(&columns, len)?.swap_remove(0),
            };
            if self.is_exact
                && result.declined.as_ref().is_some_and(|rows| rows.count_set_bits() > 0)
            {
                return Err(Error::bug("a filter that Spark does not apply has declined a row"));
            }
            verdict.and(&result)?;
        }
        self.reservation
            .resize(self.conjuncts.iter().map(|(program, _)| program.held_bytes() as u64).sum());
        if self.may_pause && verdict.is_mostly_declined() {
            self.pause = PAUSED_BATCHES;
        }
        Ok(Some(&verdict.passed | &verdict.declined).filter(|kept| kept.count_set_bits() < len))
    }
}

fn run_on_some(program: &mut Program, columns: &[Vector], rows: &BooleanBuffer) -> Result<Vector> {
    let some = positions(rows);
    let columns = Vec::from_iter(columns.iter().map(|column| column.take(&some)));
    let result = program.run(&columns, some.len())?.swap_remove(0);
    let in_place = |bits: &BooleanBuffer| scatter(bits, &some, rows.len());
    let values = Values::Booleans(in_place(&result.is_true()?));
    Ok(Vector { values, nulls: None, declined: result.declined.as_ref().map(in_place) })
}

/// A value that cannot be read is declined, and the window raises its error since the row is kept.
fn read(window: &mut Window, operand: &Operand, wanted: &BooleanBuffer) -> Result<Vector> {
    let len = window.len();
    let unread = |vector: Vector| Vector { declined: Some(constant(true, len)), ..vector };
    let filled = |layout: &_, value: &_| {
        Ok(Vector::of(&literal_array(layout, &[value])?).take(&vec![0; len]))
    };
    let (vector, shape) = match &operand.step {
        Step::Leaf(read) => {
            let leaf = &window.reads[*read];
            return match window.tested(*read)? {
                None => filled(&leaf.layout, &Default::default()).map(unread),
                Some(column) if leaf.conversions.is_empty() => Ok(Vector::of(&column.values)),
                Some(_) => {
                    let converted = window.converted(*read)?;
                    Ok(Vector { declined: converted.failed, ..Vector::of(&converted.values) })
                }
            };
        }
        Step::Variant(extractor) => {
            return match window.built(&operand.step, Some(wanted))? {
                Some(values) => Ok(Vector::of(&values)),
                None => filled(&extractor.layout(), &Default::default()).map(unread),
            };
        }
        Step::Fill { layout, value } => (filled(layout, value)?, operand.parent),
        Step::Struct { shape, .. } | Step::List { shape, .. } | Step::Map { shape, .. } => {
            (Values::Booleans(constant(false, len)).into(), Some(*shape))
        }
        Step::RowIndex | Step::Metadata(_) | Step::Inherited { .. } => {
            (unread(Values::Narrow(vec![0; len].into()).into()), None)
        }
    };
    let Some(ShapeRef { read, shape }) = shape else { return Ok(vector) };
    let Some(column) = window.tested(read)? else { return Ok(unread(vector)) };
    let nulls = NullBuffer::union(vector.nulls.as_ref(), column.shapes[shape].nulls.as_ref());
    Ok(Vector { nulls, ..vector })
}
