//! Reads whole rows of one leaf of a stripe, and jumps by the row index over those that it skips.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::ArrayRef;

use super::layer::{Content, Layer, skip_rows};
use super::row_index::{Positions, RowIndex};
use crate::base::error::{Error, Result};
use crate::base::memory::{Purpose, Reservation};
use crate::base::metrics::Metric;
use crate::format::column::{BatchBudget, Column, ColumnReader, ColumnRequest};
use crate::orc::conversions::{Rules, needs_all_that_is_stored};
use crate::orc::schema::Schema;
use crate::orc::stripe::{Part, Stripe};
use crate::storage::ByteRanges;
use crate::types::ranges::Ranges;

pub struct LeafReader {
    stripe: Arc<Stripe>,
    /// From the top-level column down to the leaf.
    layers: Vec<Layer>,
    shapes: Vec<usize>,
    may_jump: bool,
    has_jumped: bool,
    next_row: usize,
    reservation: Reservation,
}

impl LeafReader {
    pub fn new(
        stripe: Arc<Stripe>,
        schema: &Schema,
        rules: &Rules,
        request: &ColumnRequest,
        may_jump: bool,
    ) -> Result<Self> {
        let layer = |column: usize| {
            let kind = schema.columns[column].kind;
            let keeps_all = (request.read_as.as_ref())
                .is_some_and(|wanted| needs_all_that_is_stored(kind, wanted, rules.only_promotes));
            Layer::new(&stripe, column, kind, rules, keeps_all)
        };
        let layers = schema.path(request.leaf).into_iter().map(layer).collect::<Result<_>>()?;
        let reservation = stripe.context.memory.overdraw(Purpose::Pages, 0);
        Ok(Self {
            stripe,
            layers,
            shapes: request.shapes.clone(),
            may_jump,
            has_jumped: false,
            next_row: 0,
            reservation,
        })
    }

    /// None if it may not jump.
    fn row_index(&mut self) -> Option<RowIndex<'_>> {
        self.may_jump.then_some(RowIndex { stripe: &self.stripe, layers: &mut self.layers })
    }

    fn positions(&mut self, stride: usize) -> Result<Option<Positions>> {
        self.row_index().map_or(Ok(None), |mut index| index.positions(stride))
    }

    fn skip_to(&mut self, row: usize) -> Result<()> {
        let stride = row.checked_div(self.stripe.stride).unwrap_or(0);
        let (first_row, is_first) = (stride * self.stripe.stride, !self.has_jumped);
        let passed =
            first_row.saturating_sub(self.next_row).checked_div(self.stripe.stride).unwrap_or(0);
        // To check a jump in a local file, two strides are passed over anyway.
        let cost = if self.stripe.source.prefetch().is_none() { 2 } else { 0 };
        if passed > cost
            && let Some(mut index) = self.row_index()
            && index.jump(stride, is_first)?
        {
            self.stripe.context.metrics.add(Metric::PagesPassedOver, passed as u64);
            (self.next_row, self.has_jumped) = (first_row, true);
        }
        let rows = row.checked_sub(self.next_row);
        let rows = rows.ok_or_else(|| Error::bug("a column was read backwards"))?;
        skip_rows(&mut self.layers, rows)
    }

    /// For lack of memory, its chunks are read again for the next batch, unless that costs too much.
    fn keep_or_let_go(&mut self) -> Result<()> {
        let mut decoders: Vec<_> = self.layers.iter_mut().flat_map(Layer::decoders).collect();
        let held = decoders.iter_mut().map(|decoder| decoder.stream().held_bytes() as u64).sum();
        if !self.reservation.try_keep_pages(held, self.stripe.source.prefetch().is_some())? {
            decoders.iter_mut().for_each(|decoder| decoder.stream().let_go());
            self.reservation.resize(0);
            self.stripe.context.metrics.add(Metric::PagesLetGo, 1);
        }
        Ok(())
    }

    /// The bytes that reading these rows will fetch, stream by stream.
    pub fn byte_ranges(&mut self, rows: &Ranges) -> Result<Vec<ByteRanges>> {
        let (stripe, mut spans) = (self.stripe.clone(), Vec::new());
        for run in rows.inside(0..stripe.rows) {
            let stride = stripe.stride.max(1);
            let from = if run.start < stride { None } else { self.positions(run.start / stride)? };
            let to = if run.end == stripe.rows {
                None
            } else {
                self.positions(run.end.div_ceil(stride))?
            };
            spans.push((from, to));
        }
        let decoders = self.layers.iter_mut().flat_map(Layer::decoders).enumerate();
        let mut range_lists = Vec::from_iter(decoders.map(|(number, decoder)| {
            let (place, reach) = (decoder.stream().place.clone(), decoder.stream().reach());
            let at = |positions: &Positions, more| {
                place.start.saturating_add(positions[number][0]).saturating_add(more).min(place.end)
            };
            let bytes = spans.iter().map(|(from, to)| {
                let start = from.as_ref().map_or(place.start, |from| at(from, 0));
                start as usize..to.as_ref().map_or(place.end, |to| at(to, reach)) as usize
            });
            let merged: Ranges = bytes.collect();
            merged.inside(0..usize::MAX).map(|bytes| bytes.start as u64..bytes.end as u64).collect()
        }));
        if !rows.is_empty()
            && let Some(Layer { column, .. }) = self.layers.last()
            && stripe.encoding(*column)?.dictionary_len.is_some()
        {
            let parts = [Part::Length, Part::Dictionary];
            range_lists
                .extend(parts.map(|part| ByteRanges::from_iter(stripe.place(*column, part))));
        }
        Ok(range_lists)
    }
}

impl ColumnReader for LeafReader {
    fn read(&mut self, runs: &[Range<usize>], budget: &mut BatchBudget) -> Result<Column> {
        for run in runs {
            self.skip_to(run.start)?;
            self.layers
                .iter_mut()
                .try_fold(run.len(), |entries, layer| layer.read(entries, budget))?;
            self.next_row = run.end;
        }
        self.keep_or_let_go()?;
        let (mut len, mut above) = (runs.iter().map(Range::len).sum(), None);
        let (mut shapes, mut column) = (Vec::new(), Column::empty());
        for (depth, layer) in self.layers.iter_mut().enumerate() {
            let (shape, len_below) = layer.finish(len, above.take(), self.shapes.contains(&depth));
            match &mut layer.content {
                Content::Struct => above = shape.nulls.clone(),
                Content::Lengths(..) => {}
                Content::Leaf(leaf) => column.values = leaf.finish(shape.nulls.clone())?,
            }
            len = len_below;
            shapes.push(shape);
        }
        column.shapes = self.shapes.iter().map(|depth| shapes[*depth].clone()).collect();
        Ok(column)
    }

    fn whole_dictionary(&mut self) -> Result<Option<ArrayRef>> {
        match self.layers.last_mut().map(|layer| &mut layer.content) {
            Some(Content::Leaf(leaf)) => leaf.dictionary(),
            _ => Ok(None),
        }
    }
}
