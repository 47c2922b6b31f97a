//! What a scan counts. The JVM shows each counter in Spark's SQL tab under its label.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

#[derive(Clone, Copy, Debug)]
pub enum Metric {
    BytesRead,
    PagesDecompressed,
    RowsDecoded,
    SplitsRead,
}

/// In the order of [`Metric`].
pub const LABELS: [&str; 4] =
    ["bytes read natively", "pages decompressed", "rows decoded", "splits read natively"];

#[derive(Debug, Default)]
pub struct Metrics([AtomicU64; LABELS.len()]);

impl Metrics {
    pub fn add(&self, metric: Metric, amount: u64) {
        self.0[metric as usize].fetch_add(amount, Relaxed);
    }

    pub fn get(&self, metric: Metric) -> u64 {
        self.0[metric as usize].load(Relaxed)
    }

    pub fn values(&self) -> [u64; LABELS.len()] {
        std::array::from_fn(|index| self.0[index].load(Relaxed))
    }
}
