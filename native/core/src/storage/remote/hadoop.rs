//! Requests through Hadoop's `FileSystem`, with the retries and time limits that it lacks.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use backon::{ExponentialBuilder, Retryable};
use tokio_util::task::AbortOnDropHandle;

use super::fetcher::Fetcher;
use crate::base::error::{Error, Fault, Result};
use crate::base::host::{Credentials, FailedCall, HadoopFile, Version};
use crate::base::metrics::{Metric, Metrics};
use crate::spec::StorageSettings;

const FIRST_UNTIMED_ATTEMPT: u32 = 3;

#[derive(Clone)]
pub struct ViaHadoop {
    file: Arc<dyn HadoopFile>,
    settings: StorageSettings,
    metrics: Arc<Metrics>,
}

impl ViaHadoop {
    pub fn new(file: Arc<dyn HadoopFile>, fetcher: &Fetcher) -> Self {
        Self { file, settings: fetcher.settings, metrics: fetcher.metrics.clone() }
    }

    pub async fn version(&self) -> Result<Version> {
        self.retried(|file, call| file.version(call)).await
    }

    pub async fn credentials(&self) -> Result<Credentials> {
        self.retried(|file, call| file.credentials(call)).await
    }

    pub async fn tail(&self, len: u64) -> Result<(Version, Vec<u8>)> {
        let version = self.version().await?;
        let tail = self.get(version.size.saturating_sub(len)..version.size, &version).await?;
        Ok((version, tail))
    }

    pub async fn get(&self, bytes: Range<u64>, pinned: &Version) -> Result<Vec<u8>> {
        self.metrics.add(Metric::HadoopFetches, 1);
        let pinned = pinned.clone();
        self.retried(move |file, call| {
            let found = file.version(call)?;
            if (found.size, &found.tag) != (pinned.size, &pinned.tag) {
                return Err(FailedCall { error: Fault::Replaced.into(), is_transient: false });
            }
            file.read(call, bytes.start, (bytes.end - bytes.start) as usize)
        })
        .await
    }

    async fn retried<T: Send + 'static>(
        &self,
        work: impl Fn(&dyn HadoopFile, u64) -> Result<T, FailedCall> + Clone + Send + Sync + 'static,
    ) -> Result<T> {
        let policy = self.settings.retry_policy();
        let (start, patience) = (Instant::now(), Duration::from_millis(policy.patience_millis));
        let mut attempts = 0;
        let attempt = || {
            attempts += 1;
            // A slow answer looks like none, and HDFS waits a minute before it tries another replica.
            // The connector may also be retrying by its own settings, so it is not stopped for ever.
            let limit = match attempts {
                FIRST_UNTIMED_ATTEMPT.. if self.settings.timeout_millis.is_none() => Duration::MAX,
                _ => self.settings.timeout() * attempts.min(4),
            };
            self.attempt(work.clone(), limit)
        };
        let pauses = ExponentialBuilder::new()
            .with_min_delay(Duration::from_millis(policy.first_pause_millis))
            .with_max_delay(Duration::from_millis(policy.longest_pause_millis))
            .with_max_times(policy.retries)
            .with_jitter();
        let is_worth_it = |failed: &FailedCall| failed.is_transient && start.elapsed() < patience;
        attempt.retry(pauses).when(is_worth_it).await.map_err(|failed| failed.error)
    }

    async fn attempt<T: Send + 'static>(
        &self,
        work: impl FnOnce(&dyn HadoopFile, u64) -> Result<T, FailedCall> + Send + 'static,
        limit: Duration,
    ) -> Result<T, FailedCall> {
        static CALLS: AtomicU64 = AtomicU64::new(0);
        let (file, call) = (self.file.clone(), CALLS.fetch_add(1, Relaxed));
        let mut running = Running { file: Some(self.file.clone()), call };
        let blocking =
            AbortOnDropHandle::new(tokio::task::spawn_blocking(move || work(file.as_ref(), call)));
        let Ok(joined) = tokio::time::timeout(limit, blocking).await else {
            let error = Fault::Storage(format!("no answer came in {limit:?}")).into();
            return Err(FailedCall { error, is_transient: true });
        };
        running.file = None;
        joined.map_err(|panic| FailedCall { error: Error::bug(panic), is_transient: false })?
    }
}

/// Cancels a call that nobody waits for any more.
struct Running {
    file: Option<Arc<dyn HadoopFile>>,
    call: u64,
}

impl Drop for Running {
    fn drop(&mut self) {
        if let Some(file) = &self.file {
            file.cancel(self.call);
        }
    }
}
