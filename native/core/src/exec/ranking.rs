//! The first pass of a top-N over one split. It decodes only the filters' columns and the sort key, and
//! finds the windows that hold rows that can win.

use std::ops::Range;

use crate::base::error::Result;
use crate::base::memory::{Purpose, Reservation};
use crate::base::metrics::Metric;
use crate::bind::{Computed, Operand, ReadPlan, Step};
use crate::exec::batch_program::BatchProgram;
use crate::exec::row_group::GroupReader;
use crate::expr::Expr;
use crate::expr::top::{Leaders, Rank, Top};
use crate::format::{Context, DataFile, RowGroup};
use crate::prune::Skipper;
use crate::storage::Prefetch;
use crate::types::ranges::Ranges;
use crate::types::selection::Selection;

/// Row groups come in no order here, so all their fetches are of the first stage.
const STAGE: usize = 0;

pub struct Ranking {
    plan: ReadPlan,
    program: BatchProgram,
    /// The sort key's read, if the key is a stored column.
    key: Option<usize>,
    /// The most promising is last.
    unread: Vec<RowGroup>,
    current: Option<(RowGroup, GroupReader)>,
    /// The windows that have changed the result, each with its best rank.
    contenders: Vec<(RowGroup, Range<usize>, Rank)>,
    contender_bytes: usize,
    /// That have been ranked.
    pub rows: usize,
    reservation: Reservation,
}

impl Ranking {
    pub fn new(top: &Top, skipper: &Skipper, groups: Vec<RowGroup>) -> Result<Self> {
        let (scan, plan) = (&skipper.context.plan, skipper.plan);
        let program =
            BatchProgram::new(&scan.computed, [&top.key], &scan.inputs, &plan.parameters)?;
        let key = match &plan.sort_key {
            Some(Computed { expr: Expr::Column(_), operands }) => match operands[..] {
                [Operand { step: Step::Leaf(read), .. }] => Some(read),
                _ => None,
            },
            _ => None,
        };
        let promise = |group: &RowGroup| {
            // Whatever is wrong with a row group is raised when it is read.
            let (min, max) = skipper.bounds(*group, key?).ok()??;
            Some(top.rank(Some(if top.is_descending { max } else { min })))
        };
        let mut unread = groups;
        unread.sort_by_cached_key(promise);
        unread.reverse();
        Ok(Self {
            plan: plan.narrowed_to(&scan.inputs, &program.program.columns),
            program,
            key,
            unread,
            current: None,
            contenders: Vec::new(),
            contender_bytes: 0,
            rows: 0,
            reservation: skipper.context.memory.overdraw(Purpose::Other, 0),
        })
    }

    /// Ranks one window. False once there is none.
    pub fn step(
        &mut self,
        top: &Top,
        leaders: &mut Leaders,
        file: &dyn DataFile,
        prefetch: Option<&dyn Prefetch>,
        selection: Option<&Selection>,
        context: &Context,
    ) -> Result<bool> {
        let Some((group, reader)) = self.current.as_mut().filter(|(_, reader)| !reader.is_done())
        else {
            self.current = None;
            let Some(group) = self.unread.pop() else { return Ok(false) };
            let skipper = Skipper { file, plan: &self.plan, context };
            match self.key.zip(leaders.test(top)) {
                Some((key, test)) if top.may_skip && skipper.rules_out(group, key, &test)? => {
                    context.metrics.add(Metric::GroupsSkippedByTop, 1)
                }
                _ => self.current = Some((group, open(&skipper, group, prefetch)?)),
            }
            return Ok(true);
        };
        let Some(batch) = reader.next_batch(file, &self.plan, selection, context, usize::MAX)?
        else {
            return Ok(true);
        };
        self.rows += batch.len();
        let (verdict, key) = self.program.run(&batch)?;
        let best = leaders.offer(top, &key[0], &verdict.passed)?;
        // Only Spark can tell whether a declined row wins.
        let best = if verdict.declined.count_set_bits() > 0 { Some(Rank::First) } else { best };
        if let Some(best) = best {
            self.contender_bytes += 2 * size_of::<(RowGroup, Range<usize>)>() + best.held_bytes();
            self.contenders.push((*group, reader.window(), best));
        }
        self.reservation.resize((self.contender_bytes + self.program.program.held_bytes()) as u64);
        Ok(true)
    }

    /// In the order of the file.
    pub fn winners(&mut self, bound: Option<&Rank>) -> Vec<(RowGroup, Ranges)> {
        self.contenders.retain(|(.., best)| bound.is_none_or(|bound| best <= bound));
        self.contenders.sort_by_key(|(group, rows, _)| (group.index, rows.start));
        let by_group = self.contenders.chunk_by(|a, b| a.0.index == b.0.index);
        by_group
            .map(|windows| {
                (windows[0].0, windows.iter().map(|(_, rows, _)| rows.clone()).collect())
            })
            .collect()
    }
}

fn open(
    skipper: &Skipper,
    group: RowGroup,
    prefetch: Option<&dyn Prefetch>,
) -> Result<GroupReader> {
    let survey = skipper.survey(group)?;
    if let Some(prefetch) = prefetch {
        prefetch.enter(STAGE);
        if survey.is_filtered() && skipper.may_keep_any(&survey)? {
            prefetch.expect(STAGE, skipper.evidence(&survey)?);
        }
    }
    let reader = GroupReader::open(skipper, &survey, None)?;
    if !reader.is_done()
        && let Some(prefetch) = prefetch
    {
        prefetch.expect(STAGE, skipper.data_ranges(group, reader.candidates())?);
    }
    Ok(reader)
}
