//! What a task asks of every file, and what it reads them with.

use std::sync::Arc;

use crate::aggregate::Aggregation;
use crate::behaviour::Behaviours;
use crate::calendar::Calendars;
use crate::error::Result;
use crate::filter::Predicate;
use crate::host::Host;
use crate::memory::Account;
use crate::metrics::Metrics;
use crate::request::{Iceberg, ScanRequest, Settings};
use crate::schema::Field;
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
            settings,
            storage,
            filter,
            hint,
            aggregation,
            limit,
            iceberg,
        } = request;
        let behaviours = match iceberg {
            Some(_) => Behaviours::ICEBERG,
            None => Behaviours::of(&spark_version, &settings)?,
        };
        let metrics = Arc::<Metrics>::default();
        let memory = Account::new(storage.memory_bytes, metrics.clone(), host.is_killed);
        let fetcher = Fetcher::new(storage, metrics.clone(), memory.clone());
        let context =
            Context { settings, behaviours, calendars: host.calendars, metrics, memory, fetcher };
        let query =
            Query { schema: Field::parse_all(&schema)?, filter, hint, aggregation, limit, iceberg };
        Ok(Self { query, context: Arc::new(context) })
    }

    pub fn metrics(&self) -> &Metrics {
        &self.context.metrics
    }
}
