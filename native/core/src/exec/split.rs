//! The row-group loop over one split.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use arrow_array::ArrayRef;
use arrow_array::cast::AsArray;

use crate::base::error::{Error, Result};
use crate::base::memory::{Purpose, Reservation};
use crate::base::metrics::Metric;
use crate::bind::{Computed, LeafRead, ReadPlan};
use crate::exec::ranking::Ranking;
use crate::exec::row_group::GroupReader;
use crate::exec::scan::Scan;
use crate::expr::aggregate::Aggregator;
use crate::expr::top::Leaders;
use crate::expr::{Filter, Vector};
use crate::format::{Context, DataFile, RowGroup};
use crate::prune::{GroupSurvey, Skipper, results_in_footer};
use crate::spec::{Output, Split};
use crate::storage::remote::Fetcher;
use crate::storage::{Prefetch, Source};
use crate::types::arrays::struct_array;
use crate::types::literal::{Literal, literal_array};
use crate::types::ranges::Ranges;
use crate::types::selection::Selection;

/// Spark can kill a task only between batches, so one comes after this many steps, even if empty.
const STEPS_PER_BATCH: usize = 256;
/// The scan's plan, the read plan and the row filter each have one, and the skipper may make one.
const COPIES_OF_FILTER: usize = 4;

pub struct SplitReader {
    name: String,
    context: Arc<Context>,
    fetcher: Arc<Fetcher>,
    source: Arc<dyn Source>,
    file: Box<dyn DataFile>,
    plan: ReadPlan,
    selection: Option<Selection>,
    /// The next row groups, which the source has been told of, and then the others.
    announced: VecDeque<GroupSurvey>,
    unannounced: VecDeque<RowGroup>,
    current: Option<GroupReader>,
    rows_wanted: usize,
    aggregator: Option<Aggregator>,
    /// The first pass of a top-N. It leaves the rows to read, by row group.
    ranking: Option<Ranking>,
    winners: BTreeMap<usize, Ranges>,
    /// The rows that it has ranked, less those that have been returned.
    losers: usize,
    /// Held back while the aggregates of the rows before it are returned, because Spark keeps
    /// those rows when it skips the rest of a corrupt file.
    failure: Option<Error>,
    /// For the plan and the selection.
    reservation: Reservation,
}

impl SplitReader {
    /// Plans a split from its footer. Only here can a file turn out to be unsupported, and every
    /// split of a file gets the same verdict.
    pub fn plan(scan: &Scan, split: &Split, source: Arc<dyn Source>) -> Result<Self> {
        let Scan { context, fetcher, joins } = scan;
        let file = scan.open(split, source.clone())?;
        let plan = ReadPlan::new(split, file.as_ref(), joins, context)?;
        let mut groups = file.row_groups(split.start..split.start.saturating_add(split.length))?;
        let (mut aggregator, mut ranking) = (None, None);
        match &context.plan.output {
            Output::Rows => {}
            Output::Top(top) => {
                let skipper = Skipper { file: file.as_ref(), plan: &plan, context };
                ranking = Some(Ranking::new(top, &skipper, std::mem::take(&mut groups))?);
            }
            Output::Aggregates(aggregation) => {
                let memory = &context.memory;
                aggregator =
                    Some(Aggregator::new(aggregation.clone(), memory.batch_allowance(), memory));
            }
        }
        let filter_bytes: usize =
            plan.conjuncts.iter().chain(&plan.hints).map(Filter::held_bytes).sum();
        let bytes = COPIES_OF_FILTER * filter_bytes + plan.reads.len() * size_of::<LeafRead>();
        tracing::debug!(
            "reading {} leaves in {} row groups of {}",
            plan.reads.len(),
            groups.len(),
            split.name
        );
        Ok(Self {
            name: split.name.clone(),
            context: context.clone(),
            fetcher: fetcher.clone(),
            source,
            file,
            plan,
            selection: None,
            announced: VecDeque::new(),
            unannounced: groups.into(),
            current: None,
            rows_wanted: context.plan.limit.unwrap_or(usize::MAX),
            aggregator,
            ranking,
            winners: BTreeMap::new(),
            losers: 0,
            failure: None,
            reservation: context.memory.overdraw(Purpose::Other, bytes as u64),
        })
    }

    /// Before the first batch, for a split that has said that it drops rows.
    pub fn select_rows(&mut self, vector: &[u8], keeps_marked: bool) -> Result<()> {
        let selection = Selection::parse(vector, keeps_marked);
        let selection = selection.map_err(|error| error.in_file(&self.name))?;
        self.reservation.grow(selection.held_bytes() as u64);
        self.selection = Some(selection);
        Ok(())
    }

    /// After [`Self::select_rows`]. Each literal is a struct of the fields of the split's key at that position.
    pub fn delete_keys(&mut self, key: usize, values: &[Literal]) -> Result<()> {
        let (Some(selection), Some((layout, _))) =
            (&mut self.selection, self.plan.equality_keys.get(key))
        else {
            return Err(Error::bug("a split has no such key"));
        };
        let bytes = selection.delete_keys(key, &literal_array(layout, &Vec::from_iter(values))?)?;
        self.reservation.grow(bytes as u64);
        Ok(())
    }

    /// `leaders` has the best sort keys of the task's earlier splits.
    pub fn next_batch(&mut self, leaders: &mut Leaders) -> Result<Option<ArrayRef>> {
        let metrics = self.context.metrics.clone();
        let batch = match self.failure.take() {
            Some(failure) => Err(failure),
            None => metrics.time_decoding(|| self.advance(leaders)),
        };
        let batch = match (batch, &mut self.aggregator) {
            (Err(failure), Some(aggregator)) if !aggregator.is_empty() && !failure.is_java() => {
                self.failure = Some(failure);
                aggregator.flush()
            }
            (batch, _) => batch,
        };
        batch.map_err(|error| error.in_file(&self.name))
    }

    fn advance(&mut self, leaders: &mut Leaders) -> Result<Option<ArrayRef>> {
        for _ in 0..STEPS_PER_BATCH {
            if self.rows_wanted == 0 {
                return Ok(None);
            }
            if self.ranking.is_some() {
                self.rank(leaders)?;
                continue;
            }
            if let Some(full) = self.aggregating(Aggregator::next_result)?.flatten() {
                return Ok(Some(full));
            }
            let Some(group) = self.current.as_mut().filter(|group| !group.is_done()) else {
                self.current = None;
                match self.enter_next_group()? {
                    Some(survey) => self.current = self.open_group(&survey)?,
                    None => {
                        let losers = std::mem::take(&mut self.losers);
                        self.context.metrics.add(Metric::RowsDroppedByTop, losers as u64);
                        return Ok(self.aggregating(Aggregator::flush)?.flatten());
                    }
                }
                continue;
            };
            let batch = group.next_batch(
                self.file.as_ref(),
                &self.plan,
                self.selection.as_ref(),
                &self.context,
                self.rows_wanted,
            )?;
            let Some(batch) = batch else { continue };
            let inputs =
                || batch.as_struct().columns().iter().map(|column| Vector::of(column)).collect();
            if self.aggregating(|aggregator| aggregator.add(inputs(), batch.len()))?.is_none() {
                self.rows_wanted = self.rows_wanted.saturating_sub(batch.len());
                self.losers = self.losers.saturating_sub(batch.len());
                return Ok(Some(batch));
            }
            self.context.metrics.add(Metric::RowsAggregated, batch.len() as u64);
        }
        struct_array(Vec::new(), None, 0).map(Some)
    }

    /// None if the split is not aggregated. An aggregator that fails is dropped, so that it is not flushed.
    fn aggregating<T>(
        &mut self,
        work: impl FnOnce(&mut Aggregator) -> Result<T>,
    ) -> Result<Option<T>> {
        self.aggregator.as_mut().map(work).transpose().inspect_err(|_| self.aggregator = None)
    }

    /// One step of a top-N's first pass. The last leaves the winners to be read like any rows.
    fn rank(&mut self, leaders: &mut Leaders) -> Result<()> {
        let (Some(ranking), Output::Top(top)) = (&mut self.ranking, &self.context.plan.output)
        else {
            return Err(Error::bug("nothing is being ranked"));
        };
        let (file, selection) = (self.file.as_ref(), self.selection.as_ref());
        if ranking.step(top, leaders, file, self.source.prefetch(), selection, &self.context)? {
            return Ok(());
        }
        for (group, rows) in ranking.winners(leaders.bound(top)) {
            self.unannounced.push_back(group);
            self.winners.insert(group.index, rows);
        }
        if let Some((expr, key)) = leaders.reaching_bound(top).zip(self.plan.sort_key.take()) {
            self.plan.computed.push(Computed { expr, ..key });
        }
        (self.losers, self.ranking) = (ranking.rows, None);
        Ok(())
    }

    fn skipper(&self) -> Skipper<'_> {
        Skipper { file: self.file.as_ref(), plan: &self.plan, context: &self.context }
    }

    fn enter_next_group(&mut self) -> Result<Option<GroupSurvey>> {
        let (survey, is_announced) = if let Some(survey) = self.announced.pop_front() {
            (survey, true)
        } else if let Some(group) = self.unannounced.pop_front() {
            (self.skipper().survey(group)?, false)
        } else {
            return Ok(None);
        };
        if let Some(prefetch) = self.source.prefetch() {
            prefetch.enter(survey.group.index);
            if !is_announced {
                self.announce(prefetch, &survey)?;
            }
        }
        Ok(Some(survey))
    }

    /// None if the footer gives all that is needed of the row group.
    fn open_group(&mut self, survey: &GroupSurvey) -> Result<Option<GroupReader>> {
        let group = survey.group;
        let results = self.results_in_footer(group)?;
        if let Some((aggregator, results)) = self.aggregator.as_mut().zip(results) {
            aggregator.add_results(group.rows, &results)?;
            self.context.metrics.add(Metric::GroupsAnsweredByFooter, 1);
            self.context.metrics.add(Metric::RowsAggregated, group.rows as u64);
            return Ok(None);
        }
        let reader = GroupReader::open(&self.skipper(), survey, self.winners.get(&group.index))?;
        if let Some(prefetch) = self.source.prefetch() {
            if self.skipper().may_keep_any(survey)? {
                self.fetcher.note_density(reader.candidates().count() * 2 > group.rows);
                self.expect_rows(prefetch, group, reader.candidates())?;
            }
            self.announce_ahead();
        }
        Ok(Some(reader))
    }

    fn results_in_footer(&self, group: RowGroup) -> Result<Option<Vec<Literal>>> {
        let keeps_all = self.plan.conjuncts.is_empty()
            && self.plan.exact.is_empty()
            && self.selection.is_none();
        match &self.context.plan.output {
            Output::Aggregates(aggregation) if keeps_all => {
                let settings = &self.context.plan.settings;
                results_in_footer(aggregation, self.file.as_ref(), group, &self.plan, settings)
            }
            _ => Ok(None),
        }
    }

    /// Announces the coming row groups while there is room to fetch them. True once none is left.
    pub fn announce_ahead(&mut self) -> bool {
        let Some(prefetch) = self.source.prefetch() else { return true };
        while let Some(group) = self.unannounced.front() {
            if !self.fetcher.has_room() {
                return false;
            }
            // Whatever is wrong with a row group is raised again when it is entered.
            match self.skipper().survey(*group) {
                Ok(survey) if self.announce(prefetch, &survey).is_ok() => {
                    self.announced.push_back(survey)
                }
                _ => return false,
            }
            self.unannounced.pop_front();
        }
        true
    }

    /// Goes by the footer alone. Where other evidence may yet rule rows out, the data is fetched
    /// only if that has lately failed to.
    fn announce(&self, prefetch: &dyn Prefetch, survey: &GroupSurvey) -> Result<()> {
        let (skipper, group) = (self.skipper(), survey.group);
        if !skipper.may_keep_any(survey)? || self.results_in_footer(group)?.is_some() {
            return Ok(());
        }
        if let Some(winners) = self.winners.get(&group.index) {
            return self.expect_rows(prefetch, group, winners);
        }
        if !survey.is_filtered() || self.fetcher.expects_density() {
            self.expect_rows(prefetch, group, &Ranges::first_rows(group.rows))?;
        }
        if survey.is_filtered() {
            prefetch.expect(group.index, skipper.evidence(survey)?);
        }
        Ok(())
    }

    fn expect_rows(&self, prefetch: &dyn Prefetch, group: RowGroup, rows: &Ranges) -> Result<()> {
        prefetch.expect(group.index, self.skipper().data_ranges(group, rows)?);
        Ok(())
    }
}
