//! What a task asks of every file, and what it reads them with.

use std::sync::Arc;

use crate::aggregate::Aggregation;
use crate::behaviour::Behaviours;
use crate::calendar::Calendars;
use crate::error::Result;
use crate::filter::Predicate;
use crate::format::DataFile;
use crate::host::Host;
use crate::memory::Account;
use crate::metrics::Metrics;
use crate::orc::OrcFile;
use crate::parquet::ParquetFile;
use crate::request::{Format, Iceberg, Orc, ScanRequest, Settings, Split};
use crate::schema::Field;
use crate::storage::Source;
use crate::storage::remote::Fetcher;

/// What every part of a scan may consult.
pub(crate) struct Context {
    pub settings: Settings,
    pub behaviours: Behaviours,
    pub calendars: Box<dyn Calendars>,
    pub metrics: Arc<Metrics>,
    pub memory: Arc<Account>,
    pub fetcher: Arc<Fetcher>,
}

/// What is asked of every file.
pub(crate) struct Query {
    pub schema: Vec<Field>,
    pub filter: Option<Predicate>,
    pub hint: Option<Predicate>,
    pub aggregation: Option<Aggregation>,
    pub limit: Option<usize>,
    pub iceberg: Option<Iceberg>,
    pub orc: Option<Orc>,
}

impl Query {
    pub fn format_of(&self, split: &Split) -> Format {
        split.format.unwrap_or(if self.orc.is_some() { Format::Orc } else { Format::Parquet })
    }
}

pub struct Scan {
    pub(crate) query: Query,
    pub(crate) context: Arc<Context>,
}

impl Scan {
    /// Fails as unsupported if no file could be read natively with this request.
    pub fn new(request: ScanRequest, host: Host) -> Result<Self> {
        let ScanRequest {
            spark_version,
            schema,
            mut settings,
            storage,
            filter,
            hint,
            aggregation,
            limit,
            iceberg,
            orc,
        } = request;
        let behaviours = match (&iceberg, &orc) {
            (Some(_), _) => Behaviours::ICEBERG,
            (_, Some(_)) => Behaviours::of(&spark_version, &settings)?.for_orc(),
            _ => Behaviours::of(&spark_version, &settings)?,
        };
        // Only Spark's Parquet reader has a choice about field ids.
        settings.match_field_ids |= iceberg.is_some();
        settings.ignore_missing_field_ids |= iceberg.is_some() || orc.is_some();
        let metrics = Arc::<Metrics>::default();
        let memory = Account::new(storage.memory_bytes, metrics.clone(), host.is_killed);
        let fetcher = Fetcher::new(storage, metrics.clone(), memory.clone());
        let context =
            Context { settings, behaviours, calendars: host.calendars, metrics, memory, fetcher };
        let query = Query {
            schema: Field::parse_all(&schema)?,
            filter,
            hint,
            aggregation,
            limit,
            iceberg,
            orc,
        };
        Ok(Self { query, context: Arc::new(context) })
    }

    /// Reads the footer of a split's file.
    pub(crate) fn open(&self, split: &Split, source: Arc<dyn Source>) -> Result<Box<dyn DataFile>> {
        let context = self.context.clone();
        Ok(match self.query.format_of(split) {
            Format::Parquet => Box::new(ParquetFile::open(source, context)?),
            Format::Orc => Box::new(OrcFile::open(source, context, self.query.orc.as_ref())?),
        })
    }

    pub fn metrics(&self) -> &Metrics {
        &self.context.metrics
    }
}
