//! The rows of a row group that make one batch. The filter decodes the leaves that it tests for
//! all of them. Every other leaf is decoded only where rows survive.

use std::ops::Range;

use arrow_array::ArrayRef;
use arrow_array::cast::AsArray;
use arrow_buffer::BooleanBuffer;
use arrow_schema::DataType as ArrowType;

use crate::calendar::Calendars;
use crate::column::{Column, ColumnReader, Room};
use crate::convert::convert;
use crate::error::Result;
use crate::plan::{LeafRead, Use};

/// Starting a run costs about as much as decoding this many rows and dropping them.
const ROWS_PER_RUN: usize = 48;

pub struct Window<'a> {
    pub reads: &'a [LeafRead],
    pub calendars: &'a dyn Calendars,
    readers: &'a mut [Box<dyn ColumnReader>],
    room: &'a mut Room,
    /// Within the row group, which starts at `group_start` in the file.
    rows: Range<usize>,
    group_start: u64,
    /// The leaves that the filter has asked for, by read.
    tested: Vec<Option<Column>>,
}

/// The surviving rows of a window.
pub struct Survivors {
    kept: Option<BooleanBuffer>,
    /// Within the row group. Absent if they are too scattered to read one by one.
    runs: Option<Vec<Range<usize>>>,
    pub len: usize,
}

impl<'a> Window<'a> {
    pub fn new(
        reads: &'a [LeafRead],
        readers: &'a mut [Box<dyn ColumnReader>],
        room: &'a mut Room,
        calendars: &'a dyn Calendars,
        group_start: u64,
        rows: Range<usize>,
    ) -> Self {
        Self { reads, calendars, readers, room, rows, group_start, tested: vec![None; reads.len()] }
    }

    pub fn len(&self) -> usize {
        self.rows.len()
    }

    /// Every row of a leaf, unconverted.
    pub fn stored(&mut self, read: usize) -> Result<&Column> {
        let column = match self.tested[read].take() {
            Some(column) => column,
            None => self.read(read, std::slice::from_ref(&self.rows.clone()))?,
        };
        Ok(self.tested[read].insert(column))
    }

    /// Every row of a leaf, as Spark's values.
    pub fn converted(&mut self, read: usize) -> Result<ArrayRef> {
        let column = self.stored(read)?.clone();
        let first = self.group_start + self.rows.start as u64;
        Ok(self.convert(read, column, false, &|row| first + row as u64)?.values)
    }

    pub fn survivors(&self, kept: Option<BooleanBuffer>) -> Survivors {
        let Some(bits) = &kept else {
            return Survivors { kept, runs: Some(vec![self.rows.clone()]), len: self.len() };
        };
        let most = self.len() / ROWS_PER_RUN + 1;
        let in_group = |(start, end)| self.rows.start + start..self.rows.start + end;
        let runs: Vec<_> = bits.set_slices().take(most + 1).map(in_group).collect();
        let (len, runs) = (bits.count_set_bits(), Some(runs).filter(|runs| runs.len() <= most));
        Survivors { kept, runs, len }
    }

    /// The positions in the file of the surviving rows.
    pub fn positions(&self, survivors: &Survivors) -> Vec<i64> {
        let position = |row| (self.group_start + (self.rows.start + row) as u64) as i64;
        match &survivors.kept {
            None => (0..self.len()).map(position).collect(),
            Some(kept) => kept.set_indices().map(position).collect(),
        }
    }

    /// What the batch needs of a leaf. Values are converted only now, so a row that the filter
    /// dropped can raise nothing.
    pub fn output(&mut self, read: usize, survivors: &Survivors) -> Result<Column> {
        let used = self.reads[read].used;
        let mut column = match (self.tested[read].is_some(), &survivors.runs) {
            _ if used == Use::FilterOnly => return Ok(Column::empty()),
            (false, Some(runs)) => self.read(read, runs)?,
            _ => {
                let whole = self.stored(read)?;
                match &survivors.kept {
                    Some(kept) => whole.select(kept, used == Use::Values)?,
                    None => whole.clone(),
                }
            }
        };
        if used == Use::Values {
            column =
                self.convert(read, column, true, &|row| self.positions(survivors)[row] as u64)?;
        }
        Ok(column)
    }

    fn read(&mut self, read: usize, runs: &[Range<usize>]) -> Result<Column> {
        self.readers[read]
            .read(runs, self.room)
            .map_err(|error| error.in_column(&self.reads[read].name))
    }

    fn convert(
        &self,
        read: usize,
        mut column: Column,
        is_output: bool,
        row_of: &dyn Fn(usize) -> u64,
    ) -> Result<Column> {
        let LeafRead { name, conversions, layout, .. } = &self.reads[read];
        // The JVM takes strings as a dictionary, and nothing else.
        let keeps_keys = is_output && conversions.is_empty() && *layout == ArrowType::BinaryView;
        if let Some(keys) = column.values.as_any_dictionary_opt().filter(|_| !keeps_keys) {
            column.values = arrow_select::take::take(keys.values(), keys.keys(), None)?;
        }
        convert(column, conversions, self.calendars, row_of).map_err(|error| error.in_column(name))
    }
}
