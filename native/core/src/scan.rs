//! A task's scan, and the row-group loop over one split.

use std::sync::Arc;

use arrow_array::ArrayRef;

use crate::aggregate::{Aggregation, Aggregator};
use crate::assemble::struct_array;
use crate::behaviour::Behaviours;
use crate::calendar::Calendars;
use crate::error::{Error, Result};
use crate::filter::Predicate;
use crate::format::{DataFile, RowGroup};
use crate::metrics::{Metric, Metrics};
use crate::parquet::ParquetFile;
use crate::plan::ReadPlan;
use crate::request::{ScanRequest, Settings, Skipping, Split};
use crate::row_group::GroupReader;
use crate::schema::Field;
use crate::storage;

/// Spark can kill a task only between batches, so one comes after this many steps, even if empty.
const STEPS_PER_BATCH: usize = 256;

/// What every part of a scan may consult.
pub(crate) struct Context {
    pub settings: Settings,
    pub behaviours: Behaviours,
    pub calendars: Box<dyn Calendars>,
    pub metrics: Arc<Metrics>,
}

/// What is asked of every file.
pub(crate) struct Query {
    pub schema: Vec<Field>,
    pub filter: Option<Predicate>,
    pub hint: Option<Predicate>,
    pub aggregation: Option<Aggregation>,
    pub limit: Option<usize>,
}

pub struct Scan {
    query: Query,
    context: Arc<Context>,
}

impl Scan {
    /// Fails as unsupported if no file could be read natively with this request.
    pub fn new(request: ScanRequest, calendars: Box<dyn Calendars>) -> Result<Self> {
        let ScanRequest { spark_version, schema, settings, filter, hint, aggregation, limit } =
            request;
        let behaviours = Behaviours::of(&spark_version, &settings)?;
        let context = Context { settings, behaviours, calendars, metrics: Arc::default() };
        let query = Query { schema: Field::parse_all(&schema)?, filter, hint, aggregation, limit };
        Ok(Self { query, context: Arc::new(context) })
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
        self.metrics()
            .time_decoding(|| self.plan(split))
            .map_err(|error| error.in_file(&split.name))
    }

    fn plan(&self, split: &Split) -> Result<SplitReader> {
        let file = Box::new(self.open_file(split)?);
        let plan = ReadPlan::new(&self.query, &split.metadata, file.as_ref(), &self.context)?;
        let groups = file.row_groups(split.start..split.start.saturating_add(split.length))?;
        let aggregator =
            self.query.aggregation.as_ref().map(|a| Aggregator::new(a, &self.query.schema));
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
            rows_wanted: self.query.limit.unwrap_or(usize::MAX),
            aggregator: aggregator.transpose()?,
            failure: None,
        })
    }
}

pub struct SplitReader {
    name: String,
    context: Arc<Context>,
    file: Box<dyn DataFile>,
    plan: ReadPlan,
    groups: std::vec::IntoIter<RowGroup>,
    current: Option<GroupReader>,
    rows_wanted: usize,
    aggregator: Option<Aggregator>,
    /// Held back while the aggregates of the rows before it are returned, because Spark keeps
    /// those rows when it skips the rest of a corrupt file.
    failure: Option<Error>,
}

impl SplitReader {
    /// The next rows, as a struct array with one child per output column. An empty one has none.
    pub fn next_batch(&mut self) -> Result<Option<ArrayRef>> {
        let metrics = self.context.metrics.clone();
        let batch = match self.failure.take() {
            Some(failure) => Err(failure),
            None => metrics.time_decoding(|| self.advance()),
        };
        let batch = match (batch, &mut self.aggregator) {
            (Err(failure), Some(aggregator)) if !aggregator.is_empty() && !failure.is_java() => {
                self.failure = Some(failure);
                aggregator.flush()
            }
            (batch, _) => batch,
        };
        let batch = batch.map_err(|error| error.in_file(&self.name))?;
        metrics.add(Metric::RowsReturned, batch.as_ref().map_or(0, |batch| batch.len() as u64));
        Ok(batch)
    }

    fn advance(&mut self) -> Result<Option<ArrayRef>> {
        for _ in 0..STEPS_PER_BATCH {
            if self.rows_wanted == 0 {
                return Ok(None);
            }
            let Some(group) = self.current.as_mut().filter(|group| !group.is_done()) else {
                self.current = None;
                match self.groups.next() {
                    Some(group) => self.current = self.open_group(group)?,
                    None => return self.aggregator.as_mut().map_or(Ok(None), Aggregator::flush),
                }
                continue;
            };
            let Some(batch) = group.next_batch(&self.plan, &self.context, self.rows_wanted)? else {
                continue;
            };
            let Some(aggregator) = &mut self.aggregator else {
                self.rows_wanted = self.rows_wanted.saturating_sub(batch.len());
                return Ok(Some(batch));
            };
            aggregator.add(&batch)?;
            if aggregator.is_full() {
                return aggregator.flush();
            }
        }
        struct_array(Vec::new(), None, 0).map(Some)
    }

    /// None if the footer gives all that is needed of the row group.
    fn open_group(&mut self, group: RowGroup) -> Result<Option<GroupReader>> {
        let reader = GroupReader::open(self.file.as_ref(), group, &self.plan, &self.context)?;
        if let Some(aggregator) = self.aggregator.as_mut().filter(|_| reader.keeps_every_row()) {
            let trusts_statistics = self.context.settings.skipping.contains(&Skipping::Statistics);
            if aggregator.add_from_footer(
                self.file.as_ref(),
                group,
                &self.plan,
                trusts_statistics,
            )? {
                self.context.metrics.add(Metric::GroupsAnsweredByFooter, 1);
                return Ok(None);
            }
        }
        Ok(Some(reader))
    }
}
