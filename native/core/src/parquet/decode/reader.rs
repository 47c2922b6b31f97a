//! Reads whole rows of one leaf across its pages.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::ArrayRef;
use arrow_array::cast::AsArray;

use super::hybrid::Hybrid;
use super::levels::LevelBatch;
use super::open_page::{OpenPage, STEP_LEVELS, count_values, holds_whole_rows, pass_levels};
use super::plain::{Plain, PlainPage};
use super::transcode::Transcoded;
use super::values::{PageValues, Values};
use crate::base::error::{Error, Result};
use crate::format::column::{BatchBudget, Column, ColumnReader, ColumnRequest, check_count};
use crate::parquet::data_page::level_bits;
use crate::parquet::page_header::Encoding;
use crate::parquet::pages::{Pages, wrong_index};
use crate::parquet::schema::{Container, Leaf, Levels};
use crate::parquet::types::Physical;

pub struct LeafReader<P: Plain> {
    pages: Pages,
    physical: Physical,
    leaf: Levels,
    shapes: Vec<Container>,
    keep_keys: bool,
    page: Option<OpenPage>,
    /// The levels of the next page that were consumed before it was let go.
    resume_at: usize,
    /// The rows that the next page must have, after a jump to it.
    indexed_rows: Option<usize>,
    next_row: usize,
    levels: LevelBatch,
    values: Values<P>,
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
            resume_at: 0,
            indexed_rows: None,
            next_row: 0,
            levels: LevelBatch::default(),
            values: Values::new(plain),
        })
    }

    fn skip_to(&mut self, row: usize, budget: &mut BatchBudget) -> Result<()> {
        let rows = row
            .checked_sub(self.next_row)
            .ok_or_else(|| Error::bug("a column was read backwards"))?;
        let stays_in_page = self.leaf.repetition == 0
            && self.page.as_ref().is_some_and(|page| page.levels_left >= rows);
        if rows > 0
            && !stays_in_page
            && let Some(indexed) = self.pages.jump(self.next_row, row)?
        {
            (self.page, self.resume_at, self.next_row) = (None, 0, indexed.start);
            self.indexed_rows = Some(indexed.len());
        }
        if row > self.next_row {
            self.advance(row - self.next_row, Rows::Skipped, budget)
        } else {
            Ok(())
        }
    }

    fn advance(&mut self, mut rows: usize, fate: Rows, budget: &mut BatchBudget) -> Result<()> {
        let is_flat = self.leaf.repetition == 0;
        // In a list, a row is known to be whole only once the next one starts.
        while rows > 0 || !is_flat {
            let Some(page) = self.page.as_mut().filter(|page| page.levels_left > 0) else {
                // Dropped first, so that the allocator can hand back its memory while it is in the cache.
                self.page = None;
                match self.pages.peek()? {
                    None if rows == 0 => break,
                    None => {
                        return Err(Error::corrupt("the column has fewer rows than its row group"));
                    }
                    Some(next)
                        if fate == Rows::Skipped
                            && is_flat
                            && self.indexed_rows.is_none()
                            && next.values - self.resume_at <= rows =>
                    {
                        self.pages.skip();
                        rows -= next.values - std::mem::take(&mut self.resume_at);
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
                budget.take_slots(levels, size_of::<P::Value>())?;
                check_count(self.levels.len, "row")?;
                self.values.read(&mut page.values, values, budget)?;
            } else {
                definitions.truncate(kept);
                self.values.skip(&mut page.values, values)?;
            }
        }
        Ok(())
    }

    fn held_bytes(&self) -> usize {
        let page =
            self.page.as_ref().map_or(0, |page| page.size + page.repetitions_ahead.capacity());
        let levels = self.levels.definitions.capacity() + self.levels.repetitions.capacity();
        let values = self.values.held_bytes(self.page.as_ref().map(|page| &page.values));
        size_of::<Self>() + page + levels + values
    }

    /// For lack of memory, the page and the dictionary will be read again for the next batch.
    fn let_go(&mut self) {
        let unfinished = self.page.take().filter(|page| page.levels_left > 0);
        self.pages.let_go(unfinished.is_some());
        self.resume_at = unfinished.map_or(self.resume_at, |page| page.levels - page.levels_left);
        self.levels = LevelBatch::default();
        self.values.drop_dictionary();
    }

    fn open_page(&mut self) -> Result<Option<OpenPage>> {
        let (repetition_bits, definition_bits) =
            (level_bits(self.leaf.repetition), level_bits(self.leaf.present));
        self.pages.hold(self.held_bytes());
        let Some(page) = self.pages.next(repetition_bits, definition_bits)? else {
            return Ok(None);
        };
        let mut repetitions = Hybrid::levels(page.repetitions, repetition_bits);
        let mut definitions = Hybrid::levels(page.definitions, definition_bits);
        if let Some(rows) = self.indexed_rows.take() {
            let is_right = match self.leaf.repetition {
                0 => page.levels == rows,
                _ => holds_whole_rows(repetitions.clone(), page.levels, rows)?,
            };
            if !is_right {
                return Err(wrong_index());
            }
        }
        let (size, present) = (page.size, self.leaf.present);
        let mut values = match page.encoding {
            Encoding::Plain => PageValues::Plain(PlainPage::new(page.values)),
            Encoding::Dictionary => {
                self.values.load_dictionary(|| self.pages.take_dictionary())?;
                PageValues::Keys(Hybrid::keys(page.values)?)
            }
            other => {
                let count = pass_levels(&mut definitions.clone(), page.levels, present)?;
                check_count(count, "page")?;
                PageValues::Transcoded(Transcoded::new(page.values, other, self.physical, count)?)
            }
        };
        let consumed = std::mem::take(&mut self.resume_at);
        repetitions.skip(consumed)?;
        self.values.skip(&mut values, pass_levels(&mut definitions, consumed, present)?)?;
        Ok(Some(OpenPage {
            size,
            levels: page.levels,
            levels_left: page.levels - consumed,
            repetitions,
            repetitions_ahead: Vec::new(),
            next_repetition: 0,
            definitions,
            values,
        }))
    }
}

/// Copies strings out of their pages, unless the pages are the smaller.
fn unpinned(values: ArrayRef, budget: &mut BatchBudget) -> Result<ArrayRef> {
    let Some(strings) = values.as_binary_view_opt() else { return Ok(values) };
    let pinned = strings.data_buffers().iter().map(|page| page.len()).sum();
    let copied = strings.total_buffer_bytes_used();
    budget.take(copied.min(pinned))?;
    Ok(if copied < pinned { Arc::new(strings.gc()) } else { values })
}

impl<P: Plain> ColumnReader for LeafReader<P> {
    fn whole_dictionary(&mut self) -> Result<Option<ArrayRef>> {
        if !self.pages.is_all_dictionary {
            return Ok(None);
        }
        if self.values.dictionary_array().is_none() && self.pages.has_dictionary()? {
            self.values.load_dictionary(|| self.pages.take_dictionary())?;
        }
        let dictionary = self.values.dictionary_array();
        if !self.pages.try_keep(self.held_bytes())? {
            self.let_go();
        }
        Ok(dictionary)
    }

    fn read(&mut self, runs: &[Range<usize>], budget: &mut BatchBudget) -> Result<Column> {
        self.levels.clear();

        self.values.expect(runs.iter().map(Range::len).sum());
        for run in runs {
            self.skip_to(run.start, budget)?;
            self.advance(run.len(), Rows::Read, budget)?;
            self.next_row = run.end;
        }
        let is_kept = self.pages.try_keep(self.held_bytes())?;
        let nulls = self.levels.leaf_nulls(self.leaf, self.values.len())?;
        let values = self.values.finish(nulls, self.keep_keys && is_kept)?;
        let shapes = self.shapes.iter().map(|container| self.levels.shape(*container));
        let shapes = shapes.collect::<Result<_>>()?;
        if !is_kept {
            self.let_go();
            return Ok(Column { values: unpinned(values, budget)?, shapes });
        }
        // Writers do not go back to a dictionary that they have given up.
        let has_no_keys = |page: &OpenPage| !matches!(page.values, PageValues::Keys(_));
        if self.page.as_ref().is_some_and(has_no_keys) && !self.pages.is_all_dictionary {
            self.values.drop_dictionary();
        }
        Ok(Column { values, shapes })
    }
}
