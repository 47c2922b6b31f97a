//! Runs a filter on decoded rows, one conjunct at a time, in the order that has cost the least.
//! The order decides no outcome: a value that cannot be read passes every test, and the window
//! raises its error only if the row is still kept at the end.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Weak};
use std::time::Instant;

use arrow_array::cast::AsArray;
use arrow_array::types::UInt32Type;
use arrow_array::{Array, ArrayRef};
use arrow_buffer::BooleanBuffer;

use crate::base::bits::mask;
use crate::base::error::Result;
use crate::base::memory::{Purpose, Reservation};
use crate::bind::{BoundFilter, Subject};
use crate::exec::window::Window;
use crate::expr::{ColumnTest, Condition, Filter, constant};
use crate::format::Context;
use crate::format::convert::convert_values;

/// Often enough to follow the data, and seldom enough that one page's cost does not decide.
const WINDOWS_PER_SORT: usize = 8;
/// A join's keys are worth testing while they drop one row in so many.
const MOST_ROWS_PER_DROP: usize = 8;
const MOST_PAUSED_WINDOWS: usize = 63;

/// The conjuncts, for one row group.
pub struct RowFilter {
    conjuncts: Vec<Conjunct>,
    windows: usize,
    tables: Tables,
}

struct Conjunct {
    node: Node,
    seconds: f64,
    rows_dropped: usize,
    /// In windows, for a join's keys that have dropped few rows.
    last_pause: usize,
    pause_left: usize,
}

impl Conjunct {
    fn note(&mut self, rows: usize, dropped: usize) {
        self.rows_dropped += dropped;
        if let Node::Column(_, ColumnTest { condition: Condition::MayJoin(join), .. }, _) =
            &self.node
        {
            join.rows_dropped.fetch_add(dropped as u64, Relaxed);
            let pauses = join.is_optional && dropped * MOST_ROWS_PER_DROP < rows;
            self.last_pause =
                if pauses { (2 * self.last_pause + 1).min(MOST_PAUSED_WINDOWS) } else { 0 };
            self.pause_left = self.last_pause;
        }
    }
}

/// A [`Filter`], with room for what each test has found in its column's dictionary.
enum Node {
    All(Vec<Node>),
    Any(Vec<Node>),
    Column(Subject, ColumnTest, Option<Verdicts>),
}

struct Verdicts {
    /// Weak, because the column's reader counts it and may let it go.
    dictionary: Weak<dyn Array>,
    entries: usize,
    /// None if some entry does not convert, which is an error only in a row that uses it.
    passes: Option<Vec<bool>>,
}

/// The memory for the [`Verdicts`] of all tests.
struct Tables {
    reservation: Reservation,
    most_bytes: u64,
}

impl RowFilter {
    pub fn new(conjuncts: &[BoundFilter], context: &Context) -> Self {
        let conjunct = |filter| Conjunct {
            node: Node::new(filter),
            seconds: 0.0,
            rows_dropped: 0,
            last_pause: 0,
            pause_left: 0,
        };
        Self {
            conjuncts: conjuncts.iter().map(conjunct).collect(),
            windows: 0,
            tables: Tables {
                reservation: context.memory.overdraw(Purpose::Other, 0),
                most_bytes: context.memory.batch_allowance(),
            },
        }
    }

    /// Narrows the rows of the window that are kept, where None means all. Once none is left, no
    /// further column is read.
    pub fn apply(
        &mut self,
        window: &mut Window,
        mut kept: Option<BooleanBuffer>,
    ) -> Result<Option<BooleanBuffer>> {
        let mut count = kept.as_ref().map_or(window.len(), BooleanBuffer::count_set_bits);
        for conjunct in &mut self.conjuncts {
            if count == 0 {
                break;
            }
            if conjunct.pause_left > 0 {
                conjunct.pause_left -= 1;
                continue;
            }
            let start = Instant::now();
            let passes = conjunct.node.apply(window, kept.as_ref(), &mut self.tables)?;
            let both = kept.as_ref().map_or_else(|| passes.clone(), |kept| kept & &passes);
            let left = both.count_set_bits();
            conjunct.seconds += start.elapsed().as_secs_f64();
            conjunct.note(count, count - left);
            (kept, count) = ((left < window.len()).then_some(both), left);
        }
        self.windows += 1;
        if self.windows.is_multiple_of(WINDOWS_PER_SORT) {
            // One that has not run yet has cost nothing, so it goes first.
            let cost = |conjunct: &Conjunct| conjunct.seconds / (conjunct.rows_dropped + 1) as f64;
            self.conjuncts.sort_by(|a, b| cost(a).total_cmp(&cost(b)));
        }
        Ok(kept)
    }
}

impl Node {
    fn new(filter: &BoundFilter) -> Self {
        match filter {
            Filter::All(parts) => Self::All(parts.iter().map(Self::new).collect()),
            Filter::Any(parts) => Self::Any(parts.iter().map(Self::new).collect()),
            Filter::Column(subject, test) => Self::Column(*subject, test.clone(), None),
        }
    }

    fn apply(
        &mut self,
        window: &mut Window,
        wanted: Option<&BooleanBuffer>,
        tables: &mut Tables,
    ) -> Result<BooleanBuffer> {
        let len = window.len();
        match self {
            Self::All(parts) => parts.iter_mut().try_fold(constant(true, len), |all, part| {
                Ok(&all & &part.apply(window, wanted, tables)?)
            }),
            Self::Any(parts) => parts.iter_mut().try_fold(constant(false, len), |any, part| {
                Ok(&any | &part.apply(window, wanted, tables)?)
            }),
            Self::Column(Subject::Container(shape), test, _) => {
                let Some(column) = window.tested(shape.read)? else {
                    return Ok(constant(true, len));
                };
                let passes = constant(test.condition == Condition::Constant(true), len);
                Ok(test.with_nulls(passes, column.shapes[shape.shape].nulls.as_ref()))
            }
            Self::Column(Subject::Leaf(read), test, verdicts) => {
                let Some(column) = window.tested(*read)? else { return Ok(constant(true, len)) };
                let stored = column.values.clone();
                if !test.needs_values() && window.reads[*read].conversions.is_empty() {
                    return test.apply(stored.as_ref(), wanted);
                }
                if let Some(coded) = stored.as_dictionary_opt::<UInt32Type>() {
                    let dictionary = coded.values();
                    if !verdicts
                        .as_ref()
                        .is_some_and(|known| known.dictionary.ptr_eq(&Arc::downgrade(dictionary)))
                    {
                        tables.renew(verdicts, dictionary, test, window, *read)?;
                    }
                    if let Some(Verdicts { passes: Some(passes), .. }) = verdicts {
                        let passes = mask(coded.keys().values(), |key| passes[key as usize]);
                        return Ok(test.with_nulls(passes, coded.nulls()));
                    }
                }
                let converted = window.converted(*read)?;
                let passes = test.apply(converted.values.as_ref(), wanted)?;
                Ok(converted
                    .failed
                    .as_ref()
                    .map_or_else(|| passes.clone(), |failed| &passes | failed))
            }
        }
    }
}

impl Tables {
    /// A test for whose table there is no room gets none, and runs on each row's value.
    fn renew(
        &mut self,
        verdicts: &mut Option<Verdicts>,
        dictionary: &ArrayRef,
        test: &ColumnTest,
        window: &Window,
        read: usize,
    ) -> Result<()> {
        let freed = verdicts.take().map_or(0, |old| old.entries);
        self.reservation.resize(self.reservation.bytes() - freed as u64);
        if self.reservation.bytes() + dictionary.len() as u64 > self.most_bytes {
            return Ok(());
        }
        self.reservation.grow(dictionary.len() as u64);
        let conversions = &window.reads[read].conversions;
        let passes = match convert_values(
            dictionary.clone(),
            conversions,
            window.context.calendars.as_ref(),
        )? {
            Some(entries) => Some(test.apply(entries.as_ref(), None)?.iter().collect()),
            None => None,
        };
        *verdicts = Some(Verdicts {
            dictionary: Arc::downgrade(dictionary),
            entries: dictionary.len(),
            passes,
        });
        Ok(())
    }
}
