//! Takes the place of Spark's partial aggregate in one task.
//!
//! Catalyst evaluates the rows that a kernel declines, and those of files that are left to Spark. Its
//! values join the others in their places, so each group's state sees all the task's rows in order.

use std::sync::Arc;

use arrow_array::{ArrayRef, BooleanArray};
use arrow_buffer::BooleanBuffer;

use crate::base::bits::{positions, scatter};
use crate::base::error::{Error, Result};
use crate::base::memory::{Account, Purpose, Reservation};
use crate::base::metrics::Metrics;
use crate::exec::batch_program::BatchProgram;
use crate::exec::evaluated_rows::EvaluatedRows;
use crate::expr::aggregate::Aggregator;
use crate::expr::{PAUSED_BATCHES, Vector, Verdict, choose};
use crate::spec::AggregatePlan;
use crate::types::literal::Literal;

/// A filter can leave so few rows of a batch that they say nothing of the next.
const LEAST_TELLING_ROWS: usize = 256;

pub struct PartialAggregate {
    plan: AggregatePlan,
    program: BatchProgram,
    parameters: Vec<Literal>,
    aggregator: Aggregator,
    /// A batch whose declined rows are with Catalyst.
    waiting: Option<(Verdict, Vec<Vector>)>,
    /// The batches that it will still give back whole.
    pause: usize,
    has_input: bool,
    metrics: Arc<Metrics>,
    memory: Arc<Account>,
    /// For the program.
    reservation: Reservation,
}

impl PartialAggregate {
    /// `task_slots` is how many tasks share the memory.
    pub fn new(plan: AggregatePlan, task_slots: u64) -> Result<Self> {
        let metrics = Arc::<Metrics>::default();
        // It never waits for memory, so it need not hear of a kill.
        let memory = Account::new(plan.storage.memory_bytes, metrics.clone(), Box::new(|| false));
        let most_bytes = memory.group_allowance(task_slots);
        let mut aggregator = Aggregator::new(plan.aggregation.clone(), most_bytes, &memory);
        if plan.aggregation.groups.is_empty() {
            aggregator.start_only_group()?;
        }
        Ok(Self {
            program: compile(&plan, &[])?,
            parameters: Vec::new(),
            plan,
            aggregator,
            waiting: None,
            pause: 0,
            has_input: true,
            metrics,
            reservation: memory.overdraw(Purpose::Other, 0),
            memory,
        })
    }

    /// For the batches that follow.
    pub fn set_parameters(&mut self, parameters: Vec<Literal>) -> Result<()> {
        if parameters != self.parameters {
            (self.program, self.parameters) = (compile(&self.plan, &parameters)?, parameters);
        }
        Ok(())
    }

    /// Gives back the rows that it declines, for which [`Self::add_evaluated`] must be called next.
    pub(super) fn offer(&mut self, batch: &ArrayRef) -> Result<Option<ArrayRef>> {
        if self.waiting.is_some() {
            return Err(Error::bug("declined rows were not evaluated"));
        }
        self.memory.note_batch();
        if self.pause > 0 {
            self.pause -= 1;
            return Ok(Some(batch.clone()));
        }
        let (verdict, inputs) = self.program.run(batch)?;
        self.reservation.resize(self.program.program.held_bytes() as u64);
        if verdict.declined.count_set_bits() == 0 {
            return self.add(inputs, &verdict.passed).map(|()| None);
        }
        if verdict.is_mostly_declined() && batch.len() >= LEAST_TELLING_ROWS {
            self.pause = PAUSED_BATCHES;
        }
        let declined = BooleanArray::new(verdict.declined.clone(), None);
        self.waiting = Some((verdict, inputs));
        Ok(Some(arrow_select::filter::filter(batch, &declined)?))
    }

    /// Takes Catalyst's inputs for the declined rows, or else for rows that it has not seen. They may
    /// come in parts, and the batch is added as far as they reach.
    pub fn add_evaluated(&mut self, rows: &EvaluatedRows) -> Result<()> {
        self.memory.note_batch();
        self.reservation.resize((self.program.program.held_bytes() + rows.held_bytes()) as u64);
        let types = self.plan.aggregation.inputs.iter().map(|(_, data_type)| data_type);
        let (passed, evaluated) = rows.vectors(types)?;
        let Some((verdict, mut inputs)) = self.waiting.take() else {
            return self.add(evaluated, &passed);
        };
        let (len, declined) = (verdict.passed.len(), positions(&verdict.declined));
        if passed.len() > declined.len() {
            return Err(Error::bug("more rows were evaluated than declined"));
        }
        let end = declined.get(passed.len()).map_or(len, |row| *row as usize);
        if end < len {
            let (passed, declined) =
                (verdict.passed.slice(end, len - end), verdict.declined.slice(end, len - end));
            self.waiting = Some((
                Verdict { passed, declined },
                inputs.iter().map(|input| input.slice(end, len - end)).collect(),
            ));
        }
        if declined.len() == len {
            return self.add(evaluated, &passed);
        }
        if !passed.is_empty() {
            let mut answers = vec![0; len];
            (0..)
                .zip(&declined[..passed.len()])
                .for_each(|(answer, row)| answers[*row as usize] = answer);
            for (input, evaluated) in inputs.iter_mut().zip(evaluated) {
                *input = choose(&verdict.declined, &evaluated.take(&answers), input)?;
            }
        }
        let kept = &verdict.passed | &scatter(&passed, &declined, len);
        self.add(inputs.iter().map(|input| input.slice(0, end)).collect(), &kept.slice(0, end))
    }

    fn add(&mut self, mut inputs: Vec<Vector>, kept: &BooleanBuffer) -> Result<()> {
        let count = kept.count_set_bits();
        if count < kept.len() {
            let rows = positions(kept);
            inputs.iter_mut().for_each(|input| *input = input.take(&rows));
        }
        self.aggregator.add(inputs, count)
    }

    pub(super) fn is_full(&self) -> bool {
        self.aggregator.is_full()
    }

    pub(super) fn held_bytes(&self) -> u64 {
        self.memory.total()
    }

    pub fn end_input(&mut self) {
        self.has_input = false;
    }

    /// Spark's buffers, for groups that must leave before more rows come, or after the last.
    pub fn next_batch(&mut self) -> Result<Option<ArrayRef>> {
        match self.aggregator.next_result()? {
            None if !self.has_input => self.aggregator.flush(),
            full => Ok(full),
        }
    }

    pub fn metrics(&self) -> &Metrics {
        &self.metrics
    }
}

fn compile(plan: &AggregatePlan, parameters: &[Literal]) -> Result<BatchProgram> {
    let inputs = plan.aggregation.inputs.iter().map(|(expr, _)| expr);
    BatchProgram::new(&plan.filters, inputs, &plan.columns, parameters)
}
