//! The seam between the row-group loop and the decoders: every leaf is read through one trait.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::{ArrayRef, BooleanArray, NullArray};
use arrow_buffer::{BooleanBuffer, BooleanBufferBuilder, NullBuffer, OffsetBuffer};

use crate::base::error::{Error, Fault, Result};
use crate::base::{bits, limits, memory};
use crate::types::schema::DataType;

/// Three of the widest arrays: as decoded, spread among the nulls, and converted.
const PEAK_SLOT_BYTES: usize = 48;

/// What to read of one leaf.
#[derive(Clone, Debug, Default)]
pub struct ColumnRequest {
    pub leaf: usize,
    /// The containers above the leaf whose [`Shape`]s are wanted, by depth from the top.
    pub shapes: Vec<usize>,
    /// Whether a batch that is wholly dictionary-encoded should come as keys and a dictionary. A
    /// reader for which that costs nothing may do so anyway.
    pub keep_keys: bool,
    /// Whether to pass over rows one by one, even where an index could jump.
    pub ignores_index: bool,
    /// Absent if only the shapes are wanted.
    pub read_as: Option<DataType>,
}

/// Some rows of one leaf.
#[derive(Clone, Debug)]
pub struct Column {
    /// Stored values, unconverted, with one slot per row or, under a list, per element of the
    /// innermost one. A slot is null if the leaf or any struct above it is. Bytes are views.
    pub values: ArrayRef,
    /// One for each depth in [`ColumnRequest::shapes`].
    pub shapes: Vec<Shape>,
}

impl Column {
    pub fn empty() -> Self {
        Self { values: Arc::new(NullArray::new(0)), shapes: Vec::new() }
    }

    /// The rows where `kept` is set, with or without their values. The shapes must start from the
    /// top and leave none out, and for the values they must reach the leaf.
    pub fn select(&self, kept: &BooleanBuffer, with_values: bool) -> Result<Self> {
        let mut selected = Self::empty();
        let mut kept = kept.clone();
        let check_len = |kept: &BooleanBuffer, len| match kept.len() == len {
            true => Ok(()),
            false => Err(Error::corrupt("a column's levels do not describe whole rows")),
        };
        for Shape { len, nulls, offsets } in &self.shapes {
            check_len(&kept, *len)?;
            let nulls =
                nulls.as_ref().map(|nulls| bits::select(nulls.inner(), &kept)).transpose()?;
            let mut shape =
                Shape { len: kept.count_set_bits(), nulls: nulls.map(Into::into), offsets: None };
            if let Some(offsets) = offsets {
                let lengths =
                    kept.set_indices().map(|list| (offsets[list + 1] - offsets[list]) as usize);
                shape.offsets = Some(OffsetBuffer::from_lengths(lengths));
                kept = elements_of(&kept, offsets);
            }
            selected.shapes.push(shape);
        }
        if with_values {
            check_len(&kept, self.values.len())?;
            selected.values =
                arrow_select::filter::filter(&self.values, &BooleanArray::new(kept, None))?;
        }
        Ok(selected)
    }

    /// The row that holds a slot. The shapes must be those of every container, from the top.
    pub fn row_of_slot(&self, slot: usize) -> usize {
        let lists = self.shapes.iter().rev().filter_map(|shape| shape.offsets.as_ref());
        lists.fold(slot, |slot, offsets| offsets[1..].partition_point(|end| *end as usize <= slot))
    }
}

fn elements_of(lists: &BooleanBuffer, offsets: &[i32]) -> BooleanBuffer {
    let len = offsets[lists.len()] as usize;
    let mut elements = BooleanBufferBuilder::new(len);
    for (first, end) in lists.set_slices() {
        elements.append_n(offsets[first] as usize - elements.len(), false);
        elements.append_n((offsets[end] - offsets[first]) as usize, true);
    }
    elements.append_n(len - elements.len(), false);
    elements.finish()
}

/// A struct, list or map without its contents.
#[derive(Clone, Debug)]
pub struct Shape {
    pub len: usize,
    pub nulls: Option<NullBuffer>,
    /// Absent for a struct.
    pub offsets: Option<OffsetBuffer<i32>>,
}

/// Where a container's nulls and offsets come from: `shapes[shape]` of the column of that read.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ShapeRef {
    pub read: usize,
    pub shape: usize,
}

/// The bytes that the columns of one batch may take together.
pub struct BatchBudget {
    used: u64,
    /// The part of `used` that is pages, which their readers reserve.
    pinned: u64,
    most: u64,
    slots: usize,
    proven_slots: usize,
}

impl BatchBudget {
    pub fn of(bytes: u64) -> Self {
        Self { used: 0, pinned: 0, most: bytes, slots: 0, proven_slots: usize::MAX }
    }

    pub fn unlimited() -> Self {
        Self { proven_slots: 0, ..Self::of(u64::MAX) }
    }

    pub fn used(&self) -> u64 {
        self.used
    }

    pub fn array_bytes(&self) -> u64 {
        self.used - self.pinned
    }

    pub fn pin(&mut self, page_bytes: usize) -> Result<()> {
        self.pinned += page_bytes as u64;
        self.take(page_bytes)
    }

    /// A few bytes can describe a row too large for memory, so one that no limit bounds must show,
    /// as it grows, that it will fit.
    pub fn take_slots(&mut self, slots: usize, width: usize) -> Result<()> {
        self.slots += slots;
        if self.slots > self.proven_slots {
            self.proven_slots = self.slots + self.slots / 4;
            memory::prove(self.proven_slots, PEAK_SLOT_BYTES)?;
        }
        self.take(slots * width)
    }

    pub fn take(&mut self, bytes: usize) -> Result<()> {
        self.used += bytes as u64;
        if self.used > self.most { Err(Fault::BatchOverflow.into()) } else { Ok(()) }
    }
}

pub(crate) fn check_count(values: usize, container: &str) -> Result<()> {
    if values <= limits::VALUES {
        return Ok(());
    }
    Err(Fault::Unreadable(format!(
        "one {container} has over {} values. Leave the column out of the query",
        limits::VALUES
    ))
    .into())
}

/// Reads one leaf of one row group, front to back.
pub trait ColumnReader: Send {
    /// The rows of `runs`, which are in order and after those read before. The rows between are
    /// skipped, and a page that holds only such rows is not decompressed if that can be helped.
    /// A reader that has failed, even for lack of room, must not be used again.
    fn read(&mut self, runs: &[Range<usize>], budget: &mut BatchBudget) -> Result<Column>;

    /// The dictionary, if every value of the row group is known to be in it.
    fn whole_dictionary(&mut self) -> Result<Option<ArrayRef>>;
}
