//! A task, and the batch of it that the JVM is reading.

use arrow_array::ffi::FFI_ArrowArray;
use sluice_core::Task;
use sluice_core::error::Result;

pub struct TaskScan {
    pub task: Task,
    /// Owned here and only lent to the JVM, so it is released exactly once.
    batch: Option<FFI_ArrowArray>,
}

impl TaskScan {
    pub fn new(task: Task) -> Self {
        Self { task, batch: None }
    }

    /// The batch stays valid until the next call, or until the scan is dropped.
    pub fn next_batch(&mut self) -> Result<Option<&FFI_ArrowArray>> {
        self.batch = None;
        self.batch = self.task.next_batch()?.map(|batch| FFI_ArrowArray::new(&batch.to_data()));
        Ok(self.batch.as_ref())
    }
}
