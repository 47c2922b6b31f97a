//! A scan, its open split, and the batch that the JVM is reading.

use arrow_array::ffi::FFI_ArrowArray;
use sluice_core::error::Result;
use sluice_core::request::Split;
use sluice_core::{Scan, SplitReader};

pub struct TaskScan {
    pub scan: Scan,
    split: Option<SplitReader>,
    /// Owned here and only lent to the JVM, so it is released exactly once.
    batch: Option<FFI_ArrowArray>,
}

impl TaskScan {
    pub fn new(scan: Scan) -> Self {
        Self { scan, split: None, batch: None }
    }

    pub fn open(&mut self, split: &Split) -> Result<()> {
        self.split = None;
        self.split = Some(self.scan.open(split)?);
        Ok(())
    }

    /// The batch stays valid until the next call, or until the scan is dropped.
    pub fn next_batch(&mut self) -> Result<Option<&FFI_ArrowArray>> {
        self.batch = None;
        // Taken, so that a split that has failed or panicked is never read again.
        if let Some(mut split) = self.split.take()
            && let Some(batch) = split.next_batch()?
        {
            self.batch = Some(FFI_ArrowArray::new(&batch.to_data()));
            self.split = Some(split);
        }
        Ok(self.batch.as_ref())
    }
}
