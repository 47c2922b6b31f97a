//! Reads one row group: skips what its metadata rules out, and filters and assembles the rest.

use std::ops::Range;

use arrow_array::ArrayRef;
use arrow_buffer::BooleanBuffer;

use crate::assemble::{Parts, assemble};
use crate::batch_size::BatchSize;
use crate::column::{ColumnReader, Room};
use crate::error::{Fault, Result};
use crate::filter::{Filter, Ranges, RowFilter, Skipper};
use crate::format::{DataFile, RowGroup};
use crate::metrics::Metric;
use crate::plan::{LeafRead, ReadPlan};
use crate::scan::Context;
use crate::selection::Selection;
use crate::window::Window;

pub struct GroupReader {
    group: RowGroup,
    /// One per read of the plan.
    readers: Vec<Box<dyn ColumnReader>>,
    candidates: Ranges,
    /// Absent if every row is known to be kept.
    filter: Option<RowFilter>,
    next_row: usize,
    size: BatchSize,
}

impl GroupReader {
    /// `conjuncts` are those of the plan that the statistics leave undecided.
    pub fn open(skipper: &Skipper, conjuncts: &[Filter], hints: &[Filter]) -> Result<Self> {
        let Skipper { file, group, reads, context, group_bytes } = *skipper;
        let mut readers = open_columns(file, group, reads)?;
        let filter = (!conjuncts.is_empty()).then(|| RowFilter::new(conjuncts));
        let candidates =
            skipper.candidates(&Filter::All([conjuncts, hints].concat()), &mut readers)?;
        // Dictionary keys take less room in pages than their values do in arrays.
        let slots = reads.iter().map(|read| read.layout.primitive_width().unwrap_or(16).max(8));
        let row_bytes = (group_bytes / group.rows.max(1) as u64).max(slots.sum::<usize>() as u64);
        let size = BatchSize::new(row_bytes, context);
        Ok(Self { group, readers, candidates, filter, next_row: 0, size })
    }

    /// The rows that it will decode.
    pub fn candidates(&self) -> &Ranges {
        &self.candidates
    }

    pub fn is_done(&self) -> bool {
        self.candidates.inside(self.next_row..self.group.rows).next().is_none()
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
        let Some(ahead) = self.candidates.inside(self.next_row..self.group.rows).next() else {
            return Ok(None);
        };
        let wanted = if self.filter.is_some() { usize::MAX } else { rows_wanted };
        let len = self.size.rows(&context.memory).min(wanted).min(ahead.len());
        let mut room = BatchSize::room(len, &context.memory);
        let first = self.group.first_row.saturating_add(ahead.start as u64);
        let live = selection.and_then(|rows| rows.kept(first..first.checked_add(len as u64)?));
        let deleted = live.as_ref().map_or(0, |live| len - live.count_set_bits());
        match self.read(ahead.start..ahead.start + len, live, plan, context, &mut room) {
            Err(error) if *error.fault() == Fault::BatchOverflow => {
                self.size.note_overflow(len);
                // Readers only go forwards.
                self.readers = open_columns(file, self.group, &plan.reads)?;
                Ok(None)
            }
            batch => {
                self.next_row = ahead.start + len;
                self.size.note_batch(&room, context);
                context.metrics.add(Metric::RowsDecoded, len as u64);
                context.metrics.add(Metric::RowsDeleted, deleted as u64);
                batch
            }
        }
    }

    fn read(
        &mut self,
        rows: Range<usize>,
        live: Option<BooleanBuffer>,
        plan: &ReadPlan,
        context: &Context,
        room: &mut Room,
    ) -> Result<Option<ArrayRef>> {
        let (calendars, first_row) = (context.calendars.as_ref(), self.group.first_row);
        let mut window =
            Window::new(&plan.reads, &mut self.readers, room, calendars, first_row, rows);
        let kept = match &mut self.filter {
            Some(filter) => filter.apply(&mut window, live)?,
            None => live,
        };
        let survivors = window.survivors(kept);
        if survivors.len == 0 {
            return Ok(None);
        }
        let leaves = (0..plan.reads.len()).map(|read| window.output(read, &survivors));
        let leaves = leaves.collect::<Result<Vec<_>>>()?;
        let parts = Parts { leaves: &leaves, positions: &|| window.positions(&survivors) };
        assemble(&plan.columns, &parts, survivors.len).map(Some)
    }
}

fn open_columns(
    file: &dyn DataFile,
    group: RowGroup,
    reads: &[LeafRead],
) -> Result<Vec<Box<dyn ColumnReader>>> {
    let open = |read: &LeafRead| {
        file.open_column(group, &read.request).map_err(|error| error.in_column(&read.name))
    };
    reads.iter().map(open).collect()
}
