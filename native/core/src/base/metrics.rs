//! What a scan counts. The JVM shows each counter in Spark's SQL tab under its label.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Instant;

#[derive(Clone, Copy, Debug)]
pub enum Metric {
    BytesRead,
    SplitsRead,
    GroupsSkippedByStatistics,
    GroupsSkippedByDictionary,
    GroupsSkippedByBloom,
    GroupsSkippedByPageIndex,
    GroupsSkippedByTop,
    GroupsAnsweredByFooter,
    PagesSkippedByIndex,
    PagesPassedOver,
    PagesDecompressed,
    RowsDecoded,
    RowsDeleted,
    RowsFiltered,
    RowsDroppedByTop,
    RowsAggregated,
    RowsReturned,
    WaitMicros,
    DecodeMicros,
    NativeFetches,
    HadoopFetches,
    CachedFooters,
    PeakMemory,
    MemoryWaitMicros,
    PagesLetGo,
}

/// In the order of [`Metric`].
pub const LABELS: [&str; 25] = [
    "bytes read natively",
    "splits read natively",
    "row groups skipped by statistics",
    "row groups skipped by dictionary",
    "row groups skipped by bloom filter",
    "row groups skipped by page index",
    "row groups skipped by top-N",
    "row groups answered by footer",
    "pages skipped by page index",
    "pages passed over in all columns",
    "pages decompressed",
    "rows decoded",
    "rows dropped as deleted",
    "rows dropped by the filter",
    "rows dropped by top-N",
    "rows aggregated natively",
    "rows returned",
    "I/O wait, microseconds",
    "decode time, microseconds",
    "fetches by the native client",
    "fetches through Hadoop",
    "footers from the cache",
    "peak native memory of a task, bytes",
    "wait for memory, microseconds",
    "pages let go for lack of memory",
];

#[derive(Debug, Default)]
pub struct Metrics([AtomicU64; LABELS.len()]);

impl Metrics {
    pub fn add(&self, metric: Metric, amount: u64) {
        self.0[metric as usize].fetch_add(amount, Relaxed);
    }

    pub fn raise(&self, metric: Metric, least: u64) {
        self.0[metric as usize].fetch_max(least, Relaxed);
    }

    pub fn get(&self, metric: Metric) -> u64 {
        self.0[metric as usize].load(Relaxed)
    }

    pub fn values(&self) -> [u64; LABELS.len()] {
        std::array::from_fn(|index| self.0[index].load(Relaxed))
    }

    pub fn time<T>(&self, metric: Metric, wait: impl FnOnce() -> T) -> T {
        let (micros, result) = timed(wait);
        self.add(metric, micros);
        result
    }

    /// Counts the time that `work` does not spend waiting.
    pub fn time_decoding<T>(&self, work: impl FnOnce() -> T) -> T {
        let waited = || self.get(Metric::WaitMicros) + self.get(Metric::MemoryWaitMicros);
        let before = waited();
        let (micros, result) = timed(work);
        self.add(Metric::DecodeMicros, micros.saturating_sub(waited() - before));
        result
    }
}

fn timed<T>(work: impl FnOnce() -> T) -> (u64, T) {
    let start = Instant::now();
    let result = work();
    ((start.elapsed().as_nanos() as u64 + 500) / 1000, result)
}
