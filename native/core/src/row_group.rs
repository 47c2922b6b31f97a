//! Reads one row group: skips what its metadata rules out, and filters and assembles the rest.

use arrow_array::ArrayRef;

use crate::assemble::{Parts, assemble};
use crate::column::ColumnReader;
use crate::error::Result;
use crate::filter::{Filter, Ranges, RowFilter, Skipper};
use crate::format::{DataFile, RowGroup};
use crate::metrics::Metric;
use crate::plan::ReadPlan;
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
    pub fn open(
        file: &dyn DataFile,
        group: RowGroup,
        plan: &ReadPlan,
        context: &Context,
    ) -> Result<Self> {
        let mut readers = Vec::with_capacity(plan.reads.len());
        let mut group_bytes = 0u64;
        for read in &plan.reads {
            let reader = file.open_column(group, &read.request);
            readers.push(reader.map_err(|error| error.in_column(&read.name))?);
            group_bytes =
                group_bytes.saturating_add(file.decompressed_bytes(group, read.request.leaf)?);
        }
        let skipper = Skipper { file, group, reads: &plan.reads, context, group_bytes };
        let mut conjuncts = Vec::new();
        for conjunct in &plan.conjuncts {
            if !skipper.keeps_all(conjunct)? {
                conjuncts.push(conjunct.clone());
            }
        }
        let filter = (!conjuncts.is_empty()).then(|| RowFilter::new(&conjuncts));
        conjuncts.extend_from_slice(&plan.hints);
        let candidates = skipper.candidates(&Filter::All(conjuncts), &mut readers)?;
        let row_bytes = group_bytes / group.rows.max(1) as u64 + 1;
        let window_rows =
            context.settings.batch_rows.min((BATCH_BYTES / row_bytes) as usize).max(1);
        Ok(Self { group, readers, candidates, filter, next_row: 0, window_rows })
    }

    pub fn keeps_every_row(&self) -> bool {
        self.filter.is_none()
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
