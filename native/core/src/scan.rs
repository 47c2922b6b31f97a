//! A task's scan, and the row-group loop over one split.

use std::sync::Arc;

use arrow_array::ArrayRef;

use crate::assemble::assemble;
use crate::behaviour::Behaviours;
use crate::calendar::Calendars;
use crate::column::{Column, ColumnReader};
use crate::convert::convert;
use crate::error::Result;
use crate::format::{DataFile, RowGroup};
use crate::metrics::{Metric, Metrics};
use crate::parquet::ParquetFile;
use crate::plan::{LeafRead, ReadPlan, resolve};
use crate::request::{ScanRequest, Settings, Split};
use crate::schema::Field;
use crate::storage;

/// A batch's strings pin the pages that hold them, so large values get fewer rows per batch.
const BATCH_BYTES: u64 = 64 << 20;

/// What every part of a scan may consult.
pub(crate) struct Context {
    pub settings: Settings,
    pub behaviours: Behaviours,
    pub calendars: Box<dyn Calendars>,
    pub metrics: Arc<Metrics>,
}

pub struct Scan {
    schema: Vec<Field>,
    context: Arc<Context>,
}

impl Scan {
    /// Fails as unsupported if no file could be read natively with this request.
    pub fn new(request: ScanRequest, calendars: Box<dyn Calendars>) -> Result<Self> {
        let behaviours = Behaviours::of(&request.spark_version, &request.settings)?;
        let context =
            Context { settings: request.settings, behaviours, calendars, metrics: Arc::default() };
        Ok(Self { schema: Field::parse_all(&request.schema)?, context: Arc::new(context) })
    }

    pub fn metrics(&self) -> &Metrics {
        &self.context.metrics
    }

    /// Reads the footer of the split's file.
    pub fn open_file(&self, split: &Split) -> Result<ParquetFile> {
        storage::open(&split.location, &self.context.metrics)
            .and_then(|source| ParquetFile::open(source, self.context.clone()))
            .map_err(|error| error.in_file(&split.name))
    }

    /// Plans a split from its footer. Only here can a file turn out to be unsupported, and every
    /// split of a file gets the same verdict.
    pub fn open(&self, split: &Split) -> Result<SplitReader> {
        let file = Box::new(self.open_file(split)?);
        let in_file = |error: crate::error::Error| error.in_file(&split.name);
        let plan = resolve(&self.schema, file.as_ref(), &self.context).map_err(in_file)?;
        let range = split.start..split.start.saturating_add(split.length);
        let groups = file.row_groups(range).map_err(in_file)?;
        tracing::debug!(
            "reading {} leaves in {} row groups of {}",
            plan.reads.len(),
            groups.len(),
            split.name
        );
        self.context.metrics.add(Metric::SplitsRead, 1);
        Ok(SplitReader {
            name: split.name.clone(),
            context: self.context.clone(),
            file,
            plan,
            groups: groups.into_iter(),
            current: None,
        })
    }
}

pub struct SplitReader {
    name: String,
    context: Arc<Context>,
    file: Box<dyn DataFile>,
    plan: ReadPlan,
    groups: std::vec::IntoIter<RowGroup>,
    current: Option<OpenGroup>,
}

struct OpenGroup {
    /// One per read of the plan.
    readers: Vec<Box<dyn ColumnReader>>,
    /// The position in the file of the next row.
    next_row: u64,
    rows_left: usize,
    batch_rows: usize,
}

impl SplitReader {
    /// The next rows, as a struct array with one child per field of the read schema.
    pub fn next_batch(&mut self) -> Result<Option<ArrayRef>> {
        self.advance().map_err(|error| error.in_file(&self.name))
    }

    fn advance(&mut self) -> Result<Option<ArrayRef>> {
        loop {
            if let Some(group) = self.current.as_mut().filter(|group| group.rows_left > 0) {
                return group.next_batch(&self.plan, &self.context).map(Some);
            }
            self.current = None;
            let Some(group) = self.groups.next() else { return Ok(None) };
            self.current = Some(self.open_group(group)?);
        }
    }

    fn open_group(&self, group: RowGroup) -> Result<OpenGroup> {
        let mut readers = Vec::with_capacity(self.plan.reads.len());
        let mut bytes = 0u64;
        for read in &self.plan.reads {
            let reader = self.file.open_column(group, &read.request);
            readers.push(reader.map_err(|error| error.in_column(&read.name))?);
            bytes = bytes.saturating_add(self.file.decompressed_bytes(group, read.request.leaf)?);
        }
        let row_bytes = bytes / group.rows.max(1) as u64 + 1;
        let batch_rows = self.context.settings.batch_rows.min((BATCH_BYTES / row_bytes) as usize);
        Ok(OpenGroup {
            readers,
            next_row: group.first_row,
            rows_left: group.rows,
            batch_rows: batch_rows.max(1),
        })
    }
}

impl OpenGroup {
    fn next_batch(&mut self, plan: &ReadPlan, context: &Context) -> Result<ArrayRef> {
        let rows = self.rows_left.min(self.batch_rows);
        let first_row = self.next_row;
        let read_leaf = |(read, reader): (&LeafRead, &mut Box<dyn ColumnReader>)| {
            let converted = |column: Column| {
                let row_of = |row| first_row + row as u64;
                convert(column, &read.conversions, context.calendars.as_ref(), &row_of)
            };
            reader.read(rows).and_then(converted).map_err(|error| error.in_column(&read.name))
        };
        let leaves: Vec<_> =
            plan.reads.iter().zip(&mut self.readers).map(read_leaf).collect::<Result<_>>()?;
        self.rows_left -= rows;
        self.next_row += rows as u64;
        context.metrics.add(Metric::RowsDecoded, rows as u64);
        assemble(&plan.columns, &leaves, rows)
    }
}
