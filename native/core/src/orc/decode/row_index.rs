//! Places a leaf's decoders by the row index. Nothing at a position tells which row it is, so a
//! stride is checked by passing over it, which must end where the index says that the next starts.

use super::layer::{Layer, skip_rows};
use crate::base::error::{Error, Result, unless_corrupt};
use crate::orc::message::Message;
use crate::orc::stripe::Stripe;

/// For each decoder of each layer.
pub type Positions = Vec<Vec<u64>>;

pub struct RowIndex<'a> {
    pub stripe: &'a Stripe,
    pub layers: &'a mut [Layer],
}

impl RowIndex<'_> {
    /// Where a stride starts. None unless that lies between the starts of the strides around it,
    /// and the first stride starts with the streams.
    pub fn positions(&mut self, stride: usize) -> Result<Option<Positions>> {
        let first = self.indexed_positions(0)?;
        if first.is_none_or(|first| first.concat().iter().any(|number| *number > 0)) {
            return Ok(None);
        }
        let before = self.indexed_positions(stride.saturating_sub(1))?;
        let after = self.indexed_positions(self.last_stride().min(stride + 1))?;
        let precedes =
            |earlier: &Positions, later: &Positions| earlier.iter().zip(later).all(|(a, b)| a <= b);
        Ok(self.indexed_positions(stride)?.filter(|own| {
            before
                .zip(after)
                .is_some_and(|(before, after)| precedes(&before, own) && precedes(own, &after))
        }))
    }

    /// Goes to the start of a stride. False, having not moved, if the index does not tell where.
    ///
    /// In a remote file only the first jump is checked, and only by its own stride, because each look can cost a request.
    pub fn jump(&mut self, stride: usize, is_first: bool) -> Result<bool> {
        let Some(positions) = self.positions(stride)? else { return Ok(false) };
        let (is_local, last) = (self.stripe.source.prefetch().is_none(), self.last_stride());
        let mut is_right = true;
        if is_local {
            // The stride before may be skipped because it is damaged.
            is_right &= unless_corrupt(self.ends_at_next(stride.saturating_sub(1)))? != Some(false);
            // A shift of all later positions shows only at the end of the streams.
            is_right &= !is_first || stride == last || self.ends_at_next(last)?;
        }
        if is_local || is_first {
            is_right &= self.ends_at_next(stride)?;
        }
        if is_right { self.seek(&positions).map(|()| true) } else { Err(wrong_index()) }
    }

    fn ends_at_next(&mut self, stride: usize) -> Result<bool> {
        self.seek_stride(stride)?;
        let rows_left = self.stripe.rows - stride * self.stripe.stride;
        skip_rows(self.layers, rows_left.min(self.stripe.stride))?;
        if stride == self.last_stride() {
            let mut decoders = self.layers.iter_mut().flat_map(Layer::decoders);
            return decoders.try_fold(true, |others, decoder| Ok(others && decoder.is_at_end()?));
        }
        let reached = self.progress();
        self.seek_stride(stride + 1)?;
        Ok(reached == self.progress())
    }

    fn progress(&mut self) -> Vec<((u64, usize), usize)> {
        let decoders = self.layers.iter_mut().flat_map(Layer::decoders);
        decoders.map(|decoder| (decoder.stream().position(), decoder.pending())).collect()
    }

    fn seek_stride(&mut self, stride: usize) -> Result<()> {
        let positions = self.indexed_positions(stride)?.ok_or_else(wrong_index)?;
        self.seek(&positions)
    }

    fn seek(&mut self, all: &Positions) -> Result<()> {
        for (decoder, positions) in self.layers.iter_mut().flat_map(Layer::decoders).zip(all) {
            let (of_stream, own) = positions.split_at(decoder.stream().positions());
            decoder.stream().seek(of_stream);
            decoder.resume(own)?;
        }
        Ok(())
    }

    fn last_stride(&self) -> usize {
        self.stripe.strides().len().saturating_sub(1)
    }

    /// None unless every layer has an index that fits its streams.
    fn indexed_positions(&mut self, stride: usize) -> Result<Option<Positions>> {
        let mut all = Vec::new();
        for layer in &mut *self.layers {
            if layer.decoders().is_empty() {
                continue;
            }
            let index = self.stripe.row_index(layer.column)?;
            let entry = index.as_ref().and_then(|index| Message::parse(index.get(stride)?).ok());
            let Some(entry) = entry else { return Ok(None) };
            let mut numbers = entry.numbers(1);
            for decoder in layer.decoders() {
                let count = decoder.stream().positions() + decoder.own_positions();
                let positions: Vec<_> = numbers.by_ref().take(count).collect();
                let place = &decoder.stream().place;
                if positions.len() < count || positions[0] > place.end - place.start {
                    return Ok(None);
                }
                all.push(positions);
            }
            if numbers.next().is_some() {
                return Ok(None);
            }
        }
        Ok(Some(all))
    }
}

/// The stripe is then read on without its indexes.
fn wrong_index() -> Error {
    Error::corrupt("a row index does not match its streams")
}
