//! A task's splits: one is read while the next are opened, planned and fetched.

use std::collections::VecDeque;
use std::sync::Arc;

use arrow_array::ArrayRef;

use crate::base::error::{Error, Result};
use crate::base::memory::{Purpose, Reservation};
use crate::base::metrics::Metric;
use crate::bind::infer;
use crate::exec::partial_aggregate::PartialAggregate;
use crate::exec::scan::Scan;
use crate::exec::split::SplitReader;
use crate::expr::top::Leaders;
use crate::format::DataFile;
use crate::spec::{Location, Split};
use crate::storage::remote::{Footers, Opening, RemoteFile};
use crate::storage::{Source, open_local};
use crate::types::arrays::struct_array;
use crate::types::literal::Literal;

/// For each split that has been opened, so that a task that stops early has fetched little.
const FILES_AHEAD: usize = 4;
/// Spark can kill a task only between calls.
const BATCHES_PER_FEED: usize = 256;

pub struct Task {
    pub scan: Scan,
    upcoming: VecDeque<Upcoming>,
    current: Option<SplitReader>,
    /// Of a top-N, in all splits so far.
    leaders: (Leaders, Reservation),
    queued: usize,
    opened: usize,
}

struct Upcoming {
    /// Counts the task's splits from 0.
    number: usize,
    split: Split,
    progress: Progress,
}

#[expect(clippy::large_enum_variant, reason = "a task queues a few dozen at most")]
enum Progress {
    Named,
    Opening(Opening),
    /// A failure waits for its split's turn.
    Planned(Result<Planned>),
}

/// What a cached footer says, even that it is at fault, counts only once the file proves current.
type Planned = (Arc<RemoteFile>, Result<SplitReader>);

impl Task {
    pub fn new(scan: Scan) -> Self {
        let leaders = (Leaders::default(), scan.context.memory.overdraw(Purpose::Other, 0));
        Self { scan, leaders, upcoming: VecDeque::new(), current: None, queued: 0, opened: 0 }
    }

    /// Adds a split after those queued before.
    pub fn queue(&mut self, split: Split) {
        self.upcoming.push_back(Upcoming { number: self.queued, split, progress: Progress::Named });
        self.queued += 1;
    }

    /// Leaves the split that is being read for the first in the queue.
    pub fn open_next(&mut self) -> Result<()> {
        self.current = None;
        self.opened += 1;
        let metrics = self.scan.context.metrics.clone();
        let reader = metrics.time_decoding(|| {
            self.look_ahead();
            let next = self.upcoming.pop_front().ok_or_else(|| Error::bug("no split is queued"))?;
            let name = next.split.name.clone();
            self.open(next).map_err(|error| error.in_file(&name))
        })?;
        metrics.add(Metric::SplitsRead, 1);
        self.current = Some(reader);
        Ok(())
    }

    /// Applies a deletion vector to the split that has just been opened.
    pub fn select_rows(&mut self, vector: &[u8], keeps_marked: bool) -> Result<()> {
        let mut split = self.current.take().ok_or_else(|| Error::bug("no split is open"))?;
        split.select_rows(vector, keeps_marked)?;
        self.current = Some(split);
        Ok(())
    }

    /// Applies some equality deletes to it, after that.
    pub fn delete_keys(&mut self, key: usize, values: &[Literal]) -> Result<()> {
        let mut split = self.current.take().ok_or_else(|| Error::bug("no split is open"))?;
        split.delete_keys(key, values)?;
        self.current = Some(split);
        Ok(())
    }

    /// The open split's next rows, as a struct array with one child per output column. An empty one
    /// has none.
    pub fn next_batch(&mut self) -> Result<Option<ArrayRef>> {
        let batch = self.read_batch()?;
        self.scan
            .metrics()
            .add(Metric::RowsReturned, batch.as_ref().map_or(0, |batch| batch.len() as u64));
        Ok(batch)
    }

    /// The same, but the aggregate takes the rows first, and only those that it declines are returned.
    pub fn feed(&mut self, aggregate: &mut PartialAggregate) -> Result<Option<ArrayRef>> {
        let context = self.scan.context.clone();
        for _ in 0..BATCHES_PER_FEED {
            let Some(batch) = self.read_batch()? else { return Ok(None) };
            if batch.is_empty() {
                break;
            }
            let declined = context.metrics.time_decoding(|| aggregate.offer(&batch))?;
            let returned = declined.as_ref().map_or(0, |rows| rows.len());
            context.metrics.add(Metric::RowsAggregated, (batch.len() - returned) as u64);
            context.metrics.add(Metric::RowsReturned, returned as u64);
            context
                .metrics
                .raise(Metric::PeakMemory, context.memory.total() + aggregate.held_bytes());
            if declined.is_some() {
                return Ok(declined);
            } else if aggregate.is_full() {
                break;
            }
        }
        struct_array(Vec::new(), None, 0).map(Some)
    }

    fn read_batch(&mut self) -> Result<Option<ArrayRef>> {
        // Taken, so that a split that has failed or panicked is never read again.
        let Some(mut split) = self.current.take() else { return Ok(None) };
        self.scan.context.memory.note_batch();
        let (leaders, reservation) = &mut self.leaders;
        let batch = split.next_batch(leaders)?;
        reservation.resize(leaders.held_bytes() as u64);
        if batch.is_some() {
            self.current = Some(split);
            self.look_ahead();
        }
        Ok(batch)
    }

    /// Reads the footer of a file that is not in the queue.
    pub fn open_file(&self, split: &Split) -> Result<Box<dyn DataFile>> {
        let source = match &split.location {
            Location::Local { path, checksums } => self.local(path, checksums),
            Location::Remote { .. } => self.remote_afresh(split, 0).map(|file| file as _),
        };
        let file = source.and_then(|source| self.scan.open(split, source));
        file.map_err(|error| error.in_file(&split.name))
    }

    /// A file's schema in Spark's JSON form, with a marked placeholder for each column that Spark
    /// has no type for.
    pub fn infer_schema(&self, split: &Split) -> Result<serde_json::Value> {
        Ok(infer(self.open_file(split)?.as_ref(), &self.scan.context))
    }

    fn local(&self, path: &str, checksums: &Option<String>) -> Result<Arc<dyn Source>> {
        open_local(path, checksums.as_deref(), &self.scan.context.metrics)
    }

    fn remote_afresh(&self, split: &Split, number: usize) -> Result<Arc<RemoteFile>> {
        Opening::start(&self.scan.fetcher, split, number, Footers::Fetch)?.finish()
    }

    fn open(&self, Upcoming { number, split, progress }: Upcoming) -> Result<SplitReader> {
        let (file, mut reader) = match (&split.location, progress) {
            (Location::Local { path, checksums }, _) => {
                return SplitReader::plan(&self.scan, &split, self.local(path, checksums)?);
            }
            (_, Progress::Named) => {
                let opening = Opening::start(&self.scan.fetcher, &split, number, Footers::Reuse);
                plan(&self.scan, &split, opening?)?
            }
            (_, Progress::Opening(opening)) => plan(&self.scan, &split, opening)?,
            (_, Progress::Planned(planned)) => planned?,
        };
        if let Ok(reader) = &mut reader {
            reader.announce_ahead();
        }
        if file.is_current()? {
            return reader;
        }
        drop((file, reader));
        SplitReader::plan(&self.scan, &split, self.remote_afresh(&split, number)?)
    }

    /// Never waits for a file, except for the rest of a footer that was longer than expected.
    fn look_ahead(&mut self) {
        let fetcher = &self.scan.fetcher;
        fetcher.start_what_fits();
        // Data is announced strictly in order. Footers are small, and are fetched further ahead.
        let is_current_announced = self.current.as_mut().is_none_or(SplitReader::announce_ahead);
        let (mut may_announce, mut may_open) = (is_current_announced, is_current_announced);
        for next in self.upcoming.iter_mut().take(self.opened * FILES_AHEAD) {
            let Upcoming { number, split, progress } = next;
            if matches!(split.location, Location::Local { .. }) {
                continue;
            }
            if matches!(progress, Progress::Named) {
                if !(may_open && fetcher.has_room()) {
                    return;
                }
                let opening = Opening::start(fetcher, split, *number, Footers::Reuse);
                *progress =
                    opening.map_or_else(|error| Progress::Planned(Err(error)), Progress::Opening);
            }
            *progress = match std::mem::replace(progress, Progress::Named) {
                Progress::Opening(opening) if opening.has_arrived() => {
                    Progress::Planned(plan(&self.scan, split, opening))
                }
                other => other,
            };
            match progress {
                Progress::Planned(Ok((file, Ok(reader)))) if may_announce => {
                    may_announce = reader.announce_ahead();
                    may_open = may_announce;
                    if may_announce {
                        file.expect_proof();
                    }
                }
                Progress::Opening(_) => may_announce = false,
                _ => {}
            }
        }
    }
}

fn plan(scan: &Scan, split: &Split, opening: Opening) -> Result<Planned> {
    let file = opening.finish()?;
    let reader = SplitReader::plan(scan, split, file.clone());
    Ok((file, reader))
}
