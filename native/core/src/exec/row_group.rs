//! Reads one row group: skips what its metadata rules out, and filters and assembles the rest.

use std::ops::Range;

use arrow_array::ArrayRef;
use arrow_buffer::BooleanBuffer;

use crate::base::error::{Fault, Result};
use crate::base::metrics::Metric;
use crate::bind::{LeafRead, ReadPlan, Step};
use crate::exec::assemble::{Parts, assemble};
use crate::exec::batch_size::BatchSize;
use crate::exec::computed_filter::ComputedFilter;
use crate::exec::row_filter::RowFilter;
use crate::exec::window::Window;
use crate::format::column::{BatchBudget, ColumnReader};
use crate::format::{Context, DataFile, RowGroup};
use crate::prune::{GroupSurvey, Skipper};
use crate::types::ranges::Ranges;
use crate::types::schema::slot_bytes;
use crate::types::selection::Selection;

pub struct GroupReader {
    group: RowGroup,
    /// One per read of the plan.
    readers: Vec<Box<dyn ColumnReader>>,
    candidates: Ranges,
    filter: Option<RowFilter>,
    computed: Vec<ComputedFilter>,
    /// Whether its rows have been counted when they were ranked.
    is_rereading: bool,
    /// Of the last batch.
    window: Range<usize>,
    size: BatchSize,
    /// Set at the first sign of damage, which a false index could have caused.
    ignores_indexes: bool,
    /// Spark applies the hints itself. They join the filter at the first error, which may lie in a row
    /// that Spark would have skipped.
    has_unapplied_hints: bool,
}

impl GroupReader {
    /// Rows that the skipper rules out are not decoded, nor any beside the `winners` of a top-N.
    pub fn open(skipper: &Skipper, survey: &GroupSurvey, winners: Option<&Ranges>) -> Result<Self> {
        let (&Skipper { file, plan, context }, group) = (skipper, survey.group);
        let readers = plan.reads.iter().map(|read| open_column(file, group, read, false));
        let mut readers = readers.collect::<Result<Vec<_>>>()?;
        let filter = (!plan.conjuncts.is_empty()).then(|| RowFilter::new(&plan.conjuncts, context));
        let computed = ComputedFilter::all_of(plan, context)?;
        let candidates = match winners {
            Some(winners) => winners.clone(),
            None => skipper.candidates(survey, &mut readers)?,
        };
        // Dictionary keys take less room in pages than their values do in arrays.
        let row_bytes =
            (survey.bytes / group.rows.max(1) as u64).max(array_bytes_per_row(plan) as u64);
        let size = BatchSize::new(row_bytes, context);
        Ok(Self {
            group,
            readers,
            candidates,
            filter,
            computed,
            is_rereading: winners.is_some(),
            window: 0..0,
            size,
            ignores_indexes: false,
            has_unapplied_hints: !plan.hints.is_empty(),
        })
    }

    /// The rows that it will decode.
    pub fn candidates(&self) -> &Ranges {
        &self.candidates
    }

    /// The rows that the last batch was taken from.
    pub fn window(&self) -> Range<usize> {
        self.window.clone()
    }

    pub fn is_done(&self) -> bool {
        self.candidates.inside(self.window.end..self.group.rows).next().is_none()
    }

    /// The rows kept of the next window, if any. `rows_wanted` only lets it decode fewer.
    pub fn next_batch(
        &mut self,
        file: &dyn DataFile,
        plan: &ReadPlan,
        selection: Option<&Selection>,
        context: &Context,
        rows_wanted: usize,
    ) -> Result<Option<ArrayRef>> {
        let Some(ahead) = self.candidates.inside(self.window.end..self.group.rows).next() else {
            return Ok(None);
        };
        let is_filtered = self.filter.is_some() || !self.computed.is_empty();
        let wanted = if is_filtered { usize::MAX } else { rows_wanted };
        let len = self.size.rows(&context.memory).min(wanted).min(ahead.len());
        let mut budget = BatchSize::budget(len, &context.memory);
        match self.read(ahead.start..ahead.start + len, selection, file, plan, context, &mut budget)
        {
            Ok((batch, deleted)) => {
                self.window = ahead.start..ahead.start + len;
                self.size.note_batch(&budget, context);
                let kept = batch.as_ref().map_or(0, |batch| batch.len());
                if !self.is_rereading {
                    context.metrics.add(Metric::RowsDecoded, len as u64);
                    context.metrics.add(Metric::RowsDeleted, deleted as u64);
                    context.metrics.add(Metric::RowsFiltered, (len - deleted - kept) as u64);
                }
                return Ok(batch);
            }
            Err(error) if *error.fault() == Fault::BatchOverflow => self.size.note_overflow(len),
            Err(error)
                if error.is_about_rows()
                    && self.computed.iter_mut().any(ComputedFilter::stop_pausing) => {}
            Err(error) if error.is_about_rows() && self.has_unapplied_hints => {
                self.has_unapplied_hints = false;
                self.filter =
                    Some(RowFilter::new(&[&plan.conjuncts[..], &plan.hints].concat(), context));
            }
            Err(error) if error.is_corrupt() && !self.ignores_indexes => {
                self.ignores_indexes = true;
                self.candidates = Ranges::first_rows(self.group.rows);
            }
            // The rows that the filter keeps may all lie before the damaged page.
            Err(error) if error.is_corrupt() && is_filtered && len > 1 => {
                self.size.note_overflow(len)
            }
            Err(error) => return Err(error),
        }
        // Readers only go forwards.
        self.reopen(0..plan.reads.len(), file, plan).map(|()| None)
    }

    /// The rows that are kept, if any, and the count of those that are deleted.
    fn read(
        &mut self,
        rows: Range<usize>,
        selection: Option<&Selection>,
        file: &dyn DataFile,
        plan: &ReadPlan,
        context: &Context,
        budget: &mut BatchBudget,
    ) -> Result<(Option<ArrayRef>, usize)> {
        let (first_row, len) = (self.group.first_row, rows.len());
        let first = first_row.saturating_add(rows.start as u64);
        let mut window =
            Window::new(&plan.reads, &mut self.readers, budget, context, first_row, rows);
        let count =
            |kept: &Option<BooleanBuffer>| kept.as_ref().map_or(len, BooleanBuffer::count_set_bits);
        let mut kept = selection.and_then(|rows| rows.kept(first..first.checked_add(len as u64)?));
        let mut deleted = len - count(&kept);
        if let Some(filter) = &mut self.filter {
            kept = filter.apply(&mut window, kept)?;
        }
        for ((_, key), keys) in
            plan.equality_keys.iter().zip(selection.map_or(&[][..], Selection::deleted_keys))
        {
            let before = count(&kept);
            if before > 0
                && let Some(values) = window.built(key, None)?
            {
                kept = Some(keys.spare(&values, kept.as_ref())?)
                    .filter(|kept| kept.count_set_bits() < len);
                deleted += before - count(&kept);
            }
        }
        for computed in &mut self.computed {
            kept = computed.apply(&mut window, kept)?;
        }
        let survivors = window.survivors(kept);
        if survivors.len == 0 {
            let damaged = window.damaged();
            return self.reopen(damaged, file, plan).map(|()| (None, deleted));
        }
        window.check_tested(&survivors)?;
        let leaves = (0..plan.reads.len()).map(|read| window.output(read, &survivors));
        let leaves = leaves.collect::<Result<Vec<_>>>()?;
        let positions = &|| survivors.positions();
        let mut parts = Parts { leaves: &leaves, positions, wanted: None, context, budget };
        Ok((Some(assemble(&plan.columns, &mut parts, survivors.len)?), deleted))
    }

    fn reopen(
        &mut self,
        reads: impl IntoIterator<Item = usize>,
        file: &dyn DataFile,
        plan: &ReadPlan,
    ) -> Result<()> {
        for read in reads {
            self.readers[read] =
                open_column(file, self.group, &plan.reads[read], self.ignores_indexes)?;
        }
        Ok(())
    }
}

/// For a row without lists.
fn array_bytes_per_row(plan: &ReadPlan) -> usize {
    let of_read = |read: &LeafRead| {
        slot_bytes(&read.layout).max(8) * if read.conversions.is_empty() { 1 } else { 2 }
    };
    let of_constant =
        |step: &Step| if let Step::Fill { layout, .. } = step { slot_bytes(layout) } else { 0 };
    plan.reads.iter().map(of_read).chain(plan.columns.iter().map(of_constant)).sum()
}

fn open_column(
    file: &dyn DataFile,
    group: RowGroup,
    read: &LeafRead,
    ignores_index: bool,
) -> Result<Box<dyn ColumnReader>> {
    let mut request = read.request.clone();
    request.ignores_index |= ignores_index;
    file.open_column(group, &request).map_err(|error| error.in_column(&read.name))
}
