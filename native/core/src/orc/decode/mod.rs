//! From a stripe's streams to columns.

mod decimals;
mod integers;
mod layer;
mod numbers;
mod reader;
mod row_index;
mod runs;
mod stream;
mod strings;
mod timestamps;

use arrow_array::ArrayRef;
use arrow_buffer::NullBuffer;

use crate::base::error::Result;
use crate::format::column::BatchBudget;
use stream::Stream;

pub use reader::LeafReader;

/// A count in a file reserves no more than this, and a skip holds no more at once.
const STEP_VALUES: usize = 1 << 14;

/// A decoder of one stream, which a row index can place.
trait Seek {
    fn stream(&mut self) -> &mut Stream;

    /// How many of an index's positions are its own, after those of its stream.
    fn own_positions(&self) -> usize;

    /// Its stream has just been placed.
    fn resume(&mut self, own_positions: &[u64]) -> Result<()>;

    /// How many values of the runs that it has begun are still to come.
    fn pending(&self) -> usize;

    fn is_at_end(&mut self) -> Result<bool> {
        Ok(self.pending() == 0 && self.stream().has_ended()?)
    }
}

/// The values of a leaf that are not null. It collects a batch over any number of reads.
trait Values: Send {
    fn read(&mut self, count: usize, budget: &mut BatchBudget) -> Result<()>;

    fn skip(&mut self, count: usize) -> Result<()>;

    /// Ends the batch. `nulls` must have one set bit per value.
    fn finish(&mut self, nulls: Option<NullBuffer>) -> Result<ArrayRef>;

    /// In the order of their positions in the row index.
    fn decoders(&mut self) -> Vec<&mut dyn Seek>;

    fn dictionary(&mut self) -> Result<Option<ArrayRef>> {
        Ok(None)
    }
}

/// Cuts a count into steps.
fn steps(count: usize) -> impl Iterator<Item = usize> {
    (0..count).step_by(STEP_VALUES).map(move |start| (count - start).min(STEP_VALUES))
}
