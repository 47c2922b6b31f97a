//! Reads one row group: skips what its metadata rules out, and filters and assembles the rest.

use arrow_array::ArrayRef;

use crate::assemble::{Parts, assemble};
use crate::column::ColumnReader;
use crate::error::Result;
use crate::filter::{Filter, Ranges, RowFilter, Skipper};
use crate::format::RowGroup;
use crate::metrics::Metric;
use crate::plan::{LeafRead, ReadPlan};
use crate::scan::Context;
use crate::window::Window;

/// A batch's strings pin the pages that hold them, so large values get fewer rows per batch.
const BATCH_BYTES: u64 = 64 << 20;

pub struct GroupReader {
    group: RowGroup,
    /// One per read of the plan.
    readers: Vec<Box<dyn ColumnReader>>,
    candidates: Ranges,
    /// Absent if every row is known to be kept.
    filter: Option<RowFilter>,
    next_row: usize,
    window_rows: usize,
}

impl GroupReader {
    /// `conjuncts` are those of the plan that the statistics leave undecided.
    pub fn open(skipper: &Skipper, conjuncts: &[Filter], hints: &[Filter]) -> Result<Self> {
        let Skipper { file, group, reads, context, group_bytes } = *skipper;
        let open = |read: &LeafRead| {
            file.open_column(group, &read.request).map_err(|error| error.in_column(&read.name))
        };
        let mut readers = reads.iter().map(open).collect::<Result<Vec<_>>>()?;
        let filter = (!conjuncts.is_empty()).then(|| RowFilter::new(conjuncts));
        let candidates =
            skipper.candidates(&Filter::All([conjuncts, hints].concat()), &mut readers)?;
        let row_bytes = group_bytes / group.rows.max(1) as u64 + 1;
        let window_rows =
            context.settings.batch_rows.min((BATCH_BYTES / row_bytes) as usize).max(1);
        Ok(Self { group, readers, candidates, filter, next_row: 0, window_rows })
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
        plan: &ReadPlan,
        context: &Context,
        rows_wanted: usize,
    ) -> Result<Option<ArrayRef>> {
        let Some(ahead) = self.candidates.inside(self.next_row..self.group.rows).next() else {
            return Ok(None);
        };
        let most = if self.filter.is_some() {
            self.window_rows
        } else {
            self.window_rows.min(rows_wanted)
        };
        let rows = ahead.start..ahead.end.min(ahead.start + most);
        self.next_row = rows.end;
        context.metrics.add(Metric::RowsDecoded, rows.len() as u64);

        let calendars = context.calendars.as_ref();
        let mut window =
            Window::new(&plan.reads, &mut self.readers, calendars, self.group.first_row, rows);
        let kept = self.filter.as_mut().map(|filter| filter.apply(&mut window)).transpose()?;
        let survivors = window.survivors(kept.flatten());
        if survivors.len == 0 {
            return Ok(None);
        }
        let leaves = (0..plan.reads.len()).map(|read| window.output(read, &survivors));
        let leaves = leaves.collect::<Result<Vec<_>>>()?;
        let parts = Parts { leaves: &leaves, positions: &|| window.positions(&survivors) };
        assemble(&plan.columns, &parts, survivors.len).map(Some)
    }
}
