//! The seam between the row-group loop and the decoders: every leaf is read through one trait.

use arrow_array::ArrayRef;
use arrow_buffer::{NullBuffer, OffsetBuffer};

use crate::error::Result;

/// What to read of one leaf.
#[derive(Clone, Debug, Default)]
pub struct ColumnRequest {
    pub leaf: usize,
    /// The containers above the leaf whose [`Shape`]s are wanted, by depth from the top.
    pub shapes: Vec<usize>,
    /// Whether a batch that is wholly dictionary-encoded should come as keys and a dictionary.
    pub keep_keys: bool,
}

/// Some rows of one leaf.
#[derive(Debug)]
pub struct Column {
    /// Stored values, unconverted, with one slot per row or, under a list, per element of the
    /// innermost one. A slot is null if the leaf or any struct above it is. Bytes are views.
    pub values: ArrayRef,
    /// One for each depth in [`ColumnRequest::shapes`].
    pub shapes: Vec<Shape>,
}

impl Column {
    /// The row that holds a slot. The shapes must be those of every container, from the top.
    pub fn row_of_slot(&self, slot: usize) -> usize {
        let lists = self.shapes.iter().rev().filter_map(|shape| shape.offsets.as_ref());
        lists.fold(slot, |slot, offsets| offsets[1..].partition_point(|end| *end as usize <= slot))
    }
}

/// A struct, list or map without its contents.
#[derive(Clone, Debug)]
pub struct Shape {
    pub len: usize,
    pub nulls: Option<NullBuffer>,
    /// Absent for a struct.
    pub offsets: Option<OffsetBuffer<i32>>,
}

/// Reads one leaf of one row group, front to back. Each call may ask for any number of rows.
pub trait ColumnReader: Send {
    /// Passes over rows. The work is put off until the next read, so a trailing skip is free.
    fn skip(&mut self, rows: usize);

    fn read(&mut self, rows: usize) -> Result<Column>;
}
