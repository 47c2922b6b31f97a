//! What a task reads every file with.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use crate::base::error::{Error, Result};
use crate::base::host::Host;
use crate::base::memory::Account;
use crate::base::metrics::Metrics;
use crate::bind::JoinFilter;
use crate::expr::{JoinKeys, KeySet, KeySetHeader};
use crate::format::{Context, DataFile};
use crate::orc::OrcFile;
use crate::parquet::ParquetFile;
use crate::spec::{Behaviours, Format, ScanPlan, Split};
use crate::storage::Source;
use crate::storage::remote::Fetcher;
use crate::types::schema::ColumnPath;

pub struct Scan {
    pub(super) context: Arc<Context>,
    pub(super) fetcher: Arc<Fetcher>,
    pub(super) joins: Vec<JoinFilter>,
}

impl Scan {
    /// Fails as unsupported if no file could be read natively by this plan.
    pub fn new(plan: ScanPlan, host: Host) -> Result<Self> {
        let behaviours = Behaviours::of(&plan.dialect)?;
        let is_parquet = plan.dialect.format() == Format::Parquet;
        plan.inputs.iter().try_for_each(|field| field.check_native(is_parquet))?;
        let metrics = Arc::<Metrics>::default();
        let Host { calendars, variant_casts, is_killed } = host;
        let memory = Account::new(plan.storage.memory_bytes, metrics.clone(), is_killed);
        let fetcher = Fetcher::new(plan.storage, metrics.clone(), memory.clone());
        let context = Context { plan, behaviours, calendars, variant_casts, metrics, memory };
        Ok(Self { context: Arc::new(context), fetcher, joins: Vec::new() })
    }

    /// For the splits that follow. False if there is no memory for the set, and so no filter.
    pub fn add_join_filter<E: From<Error>>(
        &mut self,
        column: ColumnPath,
        header: &KeySetHeader,
        fill: impl FnOnce(&mut [i64]) -> Result<(), E>,
    ) -> Result<bool, E> {
        let Some(set) = KeySet::shared(header, &self.context.memory, fill)? else {
            return Ok(false);
        };
        self.joins.push(JoinFilter {
            column,
            keys: Arc::new(JoinKeys {
                set,
                is_optional: header.is_optional,
                rows_dropped: 0.into(),
            }),
        });
        Ok(true)
    }

    /// For each join filter, the rows that it has dropped since the last call.
    pub fn take_join_drops(&self) -> Vec<i64> {
        self.joins.iter().map(|join| join.keys.rows_dropped.swap(0, Relaxed) as i64).collect()
    }

    /// Reads the footer of a split's file. Each format is registered here.
    pub(super) fn open(&self, split: &Split, source: Arc<dyn Source>) -> Result<Box<dyn DataFile>> {
        let context = self.context.clone();
        Ok(match split.format.unwrap_or(context.plan.dialect.format()) {
            Format::Parquet => Box::new(ParquetFile::open(source, split.keys.as_ref(), context)?),
            Format::Orc => Box::new(OrcFile::open(source, context)?),
        })
    }

    pub fn metrics(&self) -> &Metrics {
        &self.context.metrics
    }
}
