//! Reads whole rows of one leaf across its pages.

use std::ops::Range;

use arrow_array::ArrayRef;

use super::hybrid::Hybrid;
use super::levels::{LevelBatch, count};
use super::plain::{Plain, PlainPage};
use super::transcode::to_plain;
use super::values::{PageValues, Values};
use crate::column::{Column, ColumnReader, ColumnRequest};
use crate::error::{Error, Fault, Result};
use crate::parquet::page_header::Encoding;
use crate::parquet::pages::Pages;
use crate::parquet::schema::{Container, Leaf, Levels};
use crate::parquet::types::Physical;

/// Levels decoded at a time: few enough to stay in the first-level cache.
const STEP_LEVELS: usize = 8192;

/// Only a damaged file, or a single vast row, puts more values than this in one batch.
const MOST_LEVELS: usize = 1 << 27;

pub struct LeafReader<P: Plain> {
    pages: Pages,
    physical: Physical,
    leaf: Levels,
    shapes: Vec<Container>,
    keep_keys: bool,
    page: Option<OpenPage>,
    next_row: usize,
    levels: LevelBatch,
    values: Values<P>,
}

struct OpenPage {
    levels_left: usize,
    repetitions: Hybrid,
    /// Decoded ahead to find where a row ends, and consumed from `next_repetition`.
    repetitions_ahead: Vec<u8>,
    next_repetition: usize,
    definitions: Hybrid,
    values: PageValues,
}

#[derive(Clone, Copy, PartialEq)]
enum Rows {
    Read,
    Skipped,
}

impl<P: Plain> LeafReader<P> {
    pub fn boxed(
        plain: P,
        pages: Pages,
        leaf: &Leaf,
        request: &ColumnRequest,
    ) -> Box<dyn ColumnReader> {
        Box::new(Self {
            pages,
            physical: leaf.physical,
            leaf: leaf.levels,
            shapes: request.shapes.iter().map(|depth| leaf.containers[*depth]).collect(),
            keep_keys: request.keep_keys,
            page: None,
            next_row: 0,
            levels: LevelBatch::default(),
            values: Values::new(plain),
        })
    }

    fn skip_to(&mut self, row: usize) -> Result<()> {
        let rows = row
            .checked_sub(self.next_row)
            .ok_or_else(|| Error::bug("a column was read backwards"))?;
        let stays_in_page = self.leaf.repetition == 0
            && self.page.as_ref().is_some_and(|page| page.levels_left >= rows);
        if rows > 0
            && !stays_in_page
            && let Some(first_row) = self.pages.jump(self.next_row, row)?
        {
            (self.page, self.next_row) = (None, first_row);
        }
        if row > self.next_row { self.advance(row - self.next_row, Rows::Skipped) } else { Ok(()) }
    }

    fn advance(&mut self, mut rows: usize, fate: Rows) -> Result<()> {
        let is_flat = self.leaf.repetition == 0;
        // In a list, a row is known to be whole only once the next one starts.
        while rows > 0 || !is_flat {
            let Some(page) = self.page.as_mut().filter(|page| page.levels_left > 0) else {
                match self.pages.peek()? {
                    None if rows == 0 => break,
                    None => {
                        return Err(Error::corrupt("the column has fewer rows than its row group"));
                    }
                    Some(next) if fate == Rows::Skipped && is_flat && next.values <= rows => {
                        self.pages.skip();
                        rows -= next.values;
                    }
                    Some(_) => self.page = self.open_page()?,
                }
                continue;
            };
            let most = page.levels_left.min(STEP_LEVELS);
            let (levels, started) = match is_flat {
                true => (rows.min(most), rows.min(most)),
                false => page.take_rows(
                    rows,
                    (fate == Rows::Read).then_some(&mut self.levels.repetitions),
                )?,
            };
            if levels == 0 {
                break;
            }
            rows -= started;
            page.levels_left -= levels;
            let (definitions, present) = (&mut self.levels.definitions, self.leaf.present);
            let kept = definitions.len();
            let values = if kept == 0 && page.definitions.skip_run_of(present, levels) {
                levels
            } else {
                definitions.resize(self.levels.len, present);
                count_values(&mut page.definitions, levels, present, definitions)?
            };
            if fate == Rows::Read {
                self.levels.len += levels;
                if self.levels.len > MOST_LEVELS {
                    return Err(Fault::Unreadable(format!(
                        "a batch has over {MOST_LEVELS} list elements. Lower spark.sql.parquet.columnarReaderBatchSize"
                    )).into());
                }
                self.values.read(&mut page.values, values)?;
            } else {
                definitions.truncate(kept);
                self.values.skip(&mut page.values, values)?;
            }
        }
        Ok(())
    }

    fn open_page(&mut self) -> Result<Option<OpenPage>> {
        let bits = |max_level: u8| (u8::BITS - max_level.leading_zeros()) as u8;
        let (repetition_bits, definition_bits) =
            (bits(self.leaf.repetition), bits(self.leaf.present));
        // Dropped first, so that the allocator can hand back its memory while it is in the cache.
        self.page = None;
        let Some(page) = self.pages.next(repetition_bits, definition_bits)? else {
            return Ok(None);
        };
        let definitions = Hybrid::levels(page.definitions, definition_bits);
        let values = match page.encoding {
            Encoding::Plain => PageValues::Plain(PlainPage::new(page.values)),
            Encoding::Dictionary => {
                self.values.load_dictionary(|| self.pages.take_dictionary())?;
                PageValues::Keys(Hybrid::keys(page.values)?)
            }
            other => {
                let (mut ahead, mut scratch, mut values) = (definitions.clone(), Vec::new(), 0);
                for first in (0..page.levels).step_by(STEP_LEVELS) {
                    let levels = STEP_LEVELS.min(page.levels - first);
                    values += count_values(&mut ahead, levels, self.leaf.present, &mut scratch)?;
                    scratch.clear();
                }
                PageValues::Plain(PlainPage::new(to_plain(
                    page.values,
                    other,
                    self.physical,
                    values,
                )?))
            }
        };
        Ok(Some(OpenPage {
            levels_left: page.levels,
            repetitions: Hybrid::levels(page.repetitions, repetition_bits),
            repetitions_ahead: Vec::new(),
            next_repetition: 0,
            definitions,
            values,
        }))
    }
}

/// Appends definition levels to `out`, if the leaf has any, and counts those that have a value.
fn count_values(
    definitions: &mut Hybrid,
    levels: usize,
    present: u8,
    out: &mut Vec<u8>,
) -> Result<usize> {
    if present == 0 {
        return Ok(levels);
    }
    let start = out.len();
    definitions.read(levels, out)?;
    Ok(count(&out[start..], |level| level >= present))
}

impl OpenPage {
    /// Consumes a step of repetition levels, stopping before the start of row number `rows`.
    /// Returns how many it consumed, and how many rows start among them.
    fn take_rows(&mut self, rows: usize, keep: Option<&mut Vec<u8>>) -> Result<(usize, usize)> {
        if self.next_repetition == self.repetitions_ahead.len() {
            self.repetitions_ahead.clear();
            self.next_repetition = 0;
            self.repetitions
                .read(self.levels_left.min(STEP_LEVELS), &mut self.repetitions_ahead)?;
        }
        let ahead = &self.repetitions_ahead[self.next_repetition..];
        let (mut levels, mut started) = (0, 0);
        for chunk in ahead.chunks(128) {
            let starts = count(chunk, |level| level == 0);
            if started + starts > rows {
                let mut row_starts = chunk.iter().enumerate().filter(|(_, level)| **level == 0);
                levels += row_starts.nth(rows - started).map_or(0, |(position, _)| position);
                started = rows;
                break;
            }
            levels += chunk.len();
            started += starts;
        }
        if let Some(kept) = keep {
            kept.extend_from_slice(&ahead[..levels]);
        }
        self.next_repetition += levels;
        Ok((levels, started))
    }
}

impl<P: Plain> ColumnReader for LeafReader<P> {
    fn whole_dictionary(&mut self) -> Result<Option<ArrayRef>> {
        if !self.pages.is_all_dictionary {
            return Ok(None);
        }
        if self.values.dictionary_array().is_none() && self.pages.has_dictionary()? {
            self.values.load_dictionary(|| self.pages.take_dictionary())?;
        }
        Ok(self.values.dictionary_array())
    }

    fn read(&mut self, runs: &[Range<usize>]) -> Result<Column> {
        self.levels.clear();
        self.values.expect(runs.iter().map(Range::len).sum());
        for run in runs {
            self.skip_to(run.start)?;
            self.advance(run.len(), Rows::Read)?;
            self.next_row = run.end;
        }
        let nulls = self.levels.leaf_nulls(self.leaf, self.values.len())?;
        let values = self.values.finish(nulls, self.keep_keys)?;
        let shapes = self.shapes.iter().map(|container| self.levels.shape(*container));
        Ok(Column { values, shapes: shapes.collect::<Result<_>>()? })
    }
}
