//! The rows of a row group that make one batch. The filter decodes the leaves that it tests for
//! all of them. Every other leaf is decoded only where rows survive.

use std::collections::BTreeMap;
use std::ops::Range;

use arrow_array::ArrayRef;
use arrow_array::cast::AsArray;
use arrow_buffer::BooleanBuffer;
use arrow_schema::DataType as ArrowType;

use crate::base::error::{Error, Result};
use crate::bind::{LeafRead, Step, Use};
use crate::exec::assemble::{Parts, build};
use crate::format::Context;
use crate::format::column::{BatchBudget, Column, ColumnReader};
use crate::format::convert::{Converted, convert, convert_leniently};
use crate::types::schema::slot_bytes;

/// Starting a run costs about as much as decoding this many rows and dropping them.
const ROWS_PER_RUN: usize = 48;

pub struct Window<'a> {
    pub reads: &'a [LeafRead],
    pub context: &'a Context,
    readers: &'a mut [Box<dyn ColumnReader>],
    budget: &'a mut BatchBudget,
    /// Within the row group, which starts at `group_start` in the file.
    rows: Range<usize>,
    group_start: u64,
    /// The leaves that the filter has asked for, by read.
    tested: Vec<Option<Tested>>,
    /// The reads that have failed, whose readers must not be used again.
    damaged: BTreeMap<usize, Error>,
}

struct Tested {
    stored: Column,
    converted: Option<Converted>,
}

/// The surviving rows of a window.
pub struct Survivors {
    kept: Option<BooleanBuffer>,
    /// Within the row group. Absent if they are too scattered to read one by one.
    runs: Option<Vec<Range<usize>>>,
    /// The position in the file of the window's first row.
    first_position: u64,
    pub len: usize,
}

impl Survivors {
    /// In the file.
    pub fn positions(&self) -> Vec<i64> {
        let position = |row| (self.first_position + row as u64) as i64;
        match &self.kept {
            None => (0..self.len).map(position).collect(),
            Some(kept) => kept.set_indices().map(position).collect(),
        }
    }
}

impl<'a> Window<'a> {
    pub fn new(
        reads: &'a [LeafRead],
        readers: &'a mut [Box<dyn ColumnReader>],
        budget: &'a mut BatchBudget,
        context: &'a Context,
        group_start: u64,
        rows: Range<usize>,
    ) -> Self {
        let tested = reads.iter().map(|_| None).collect();
        Self {
            reads,
            context,
            readers,
            budget,
            rows,
            group_start,
            tested,
            damaged: BTreeMap::new(),
        }
    }

    pub fn len(&self) -> usize {
        self.rows.len()
    }

    /// Every row of a leaf, unconverted. None if it is damaged.
    pub fn tested(&mut self, read: usize) -> Result<Option<&Column>> {
        if self.tested[read].is_none() && !self.damaged.contains_key(&read) {
            match self.read_all(read) {
                Err(error) if error.is_corrupt() => drop(self.damaged.insert(read, error)),
                stored => self.tested[read] = Some(Tested { stored: stored?, converted: None }),
            }
        }
        Ok(self.tested[read].as_ref().map(|tested| &tested.stored))
    }

    /// For a leaf that [`Self::tested`] has given.
    pub fn converted(&mut self, read: usize) -> Result<Converted> {
        let Some(Tested { stored, converted }) = &mut self.tested[read] else {
            return Err(Error::bug("a leaf was converted before it was read"));
        };
        if let Some(converted) = converted {
            return Ok(converted.clone());
        }
        let leaf = &self.reads[read];
        let values = ready_to_convert(&stored.values, leaf, self.budget)?;
        let values = convert_leniently(
            values,
            &leaf.conversions,
            &leaf.layout,
            self.context.calendars.as_ref(),
        )?;
        Ok(converted.insert(values).clone())
    }

    /// A step's array for every row, of which only the `wanted` need be right. None if a leaf is damaged.
    pub fn built(
        &mut self,
        step: &Step,
        wanted: Option<&BooleanBuffer>,
    ) -> Result<Option<ArrayRef>> {
        let mut leaves = vec![Column::empty(); self.reads.len()];
        let all = self.survivors(None);
        for read in step.reads() {
            let Some(stored) = self.tested(read)?.cloned() else { return Ok(None) };
            leaves[read] = self.finished(stored, read, &all)?;
        }
        let (context, positions) = (self.context, &|| all.positions());
        let mut parts = Parts { leaves: &leaves, positions, wanted, context, budget: self.budget };
        build(step, &mut parts, all.len, None).map(Some)
    }

    /// The reads whose readers have failed.
    pub fn damaged(&self) -> Vec<usize> {
        self.damaged.keys().copied().collect()
    }

    /// Fails if the filter could not read a value of a row that has survived.
    pub fn check_tested(&mut self, survivors: &Survivors) -> Result<()> {
        if let Some((_, error)) = self.damaged.pop_first() {
            return Err(error);
        }
        for (read, tested) in self.tested.iter().enumerate() {
            let Some(Tested { stored, converted: Some(Converted { failed: Some(failed), .. }) }) =
                tested
            else {
                continue;
            };
            let is_kept = |row: &usize| survivors.kept.as_ref().is_none_or(|kept| kept.value(*row));
            if let Some(row) = failed.set_indices().find(is_kept) {
                let leaf = &self.reads[read];
                let values = ready_to_convert(&stored.values.slice(row, 1), leaf, self.budget)?;
                let position = survivors.first_position + row as u64;
                let column = Column { values, shapes: Vec::new() };
                let error =
                    convert(column, &leaf.conversions, self.context.calendars.as_ref(), &|_| {
                        position
                    })
                    .err();
                let error =
                    error.unwrap_or_else(|| Error::bug("a value failed to convert only once"));
                return Err(error.in_column(&leaf.name));
            }
        }
        Ok(())
    }

    pub fn survivors(&self, kept: Option<BooleanBuffer>) -> Survivors {
        let first_position = self.group_start + self.rows.start as u64;
        let Some(bits) = &kept else {
            return Survivors {
                kept,
                first_position,
                runs: Some(vec![self.rows.clone()]),
                len: self.len(),
            };
        };
        let most = self.len() / ROWS_PER_RUN + 1;
        let in_group = |(start, end)| self.rows.start + start..self.rows.start + end;
        let runs: Vec<_> = bits.set_slices().take(most + 1).map(in_group).collect();
        let (len, runs) = (bits.count_set_bits(), Some(runs).filter(|runs| runs.len() <= most));
        Survivors { kept, runs, first_position, len }
    }

    /// What the batch needs of a leaf. A value in a row that the filter dropped raises nothing.
    pub fn output(&mut self, read: usize, survivors: &Survivors) -> Result<Column> {
        let leaf = &self.reads[read];
        let select = |whole: Column| match &survivors.kept {
            Some(kept) => whole.select(kept, leaf.used == Use::Values),
            None => Ok(whole),
        };
        let column = match (self.tested[read].take(), &survivors.runs) {
            _ if leaf.used == Use::FilterOnly => return Ok(Column::empty()),
            (Some(Tested { stored, converted: Some(Converted { values, .. }) }), _)
                if !leaf.conversions.is_empty() =>
            {
                return select(Column { values, ..stored });
            }
            (Some(Tested { stored, .. }), _) => select(stored)?,
            (None, Some(runs)) => self.read(read, runs)?,
            (None, None) => select(self.read_all(read)?)?,
        };
        if leaf.used == Use::Values { self.finished(column, read, survivors) } else { Ok(column) }
    }

    fn finished(
        &mut self,
        mut column: Column,
        read: usize,
        survivors: &Survivors,
    ) -> Result<Column> {
        let leaf = &self.reads[read];
        // The JVM takes strings as a dictionary, and nothing else.
        if leaf.conversions.is_empty() && leaf.layout == ArrowType::BinaryView {
            return Ok(column);
        }
        column.values = ready_to_convert(&column.values, leaf, self.budget)?;
        convert(column, &leaf.conversions, self.context.calendars.as_ref(), &|row| {
            survivors.positions()[row] as u64
        })
        .map_err(|error| error.in_column(&leaf.name))
    }

    fn read_all(&mut self, read: usize) -> Result<Column> {
        self.read(read, std::slice::from_ref(&self.rows.clone()))
    }

    fn read(&mut self, read: usize, runs: &[Range<usize>]) -> Result<Column> {
        self.readers[read]
            .read(runs, self.budget)
            .map_err(|error| error.in_column(&self.reads[read].name))
    }
}

/// Looks up dictionary keys, and charges the batch's budget for what the conversions will make.
fn ready_to_convert(
    values: &ArrayRef,
    leaf: &LeafRead,
    budget: &mut BatchBudget,
) -> Result<ArrayRef> {
    if !leaf.conversions.is_empty() {
        budget.take(values.len() * slot_bytes(&leaf.layout))?;
    }
    Ok(match values.as_any_dictionary_opt() {
        Some(coded) => arrow_select::take::take(coded.values(), coded.keys(), None)?,
        None => values.clone(),
    })
}
