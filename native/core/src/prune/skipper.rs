//! Finds the rows of a row group that the filter may keep, without decoding them. The evidence is
//! consulted from the cheapest up, and each kind only for tests that the cheaper left undecided.
//!
//! Metadata only rules rows out. Every row that is read is tested, because writers get it wrong.

use std::borrow::Cow;

use arrow_schema::DataType as ArrowType;

use super::spark_pushdown::as_pushed_by_spark;
use crate::base::error::Result;
use crate::base::metrics::Metric;
use crate::bind::{BoundFilter, LeafRead, ReadPlan, Subject};
use crate::expr::{ColumnTest, Filter, Possible};
use crate::format::column::ColumnReader;
use crate::format::convert::{Conversion, convert_values, stored_values};
use crate::format::{Context, DataFile, RowGroup, Summary};
use crate::spec::Skipping;
use crate::storage::ByteRanges;
use crate::types::key::{self, Key};
use crate::types::literal::Literal;
use crate::types::ranges::Ranges;

/// What the footer says of one row group. It is kept from when the group is announced until it is read.
pub struct GroupSurvey {
    pub group: RowGroup,
    /// What reading all of it would cost.
    pub bytes: u64,
    /// For each of the plan's conjuncts and then its hints, whether the statistics let it drop a row.
    is_selective: Vec<bool>,
}

impl GroupSurvey {
    pub fn is_filtered(&self) -> bool {
        self.is_selective.contains(&true)
    }
}

pub struct Skipper<'a> {
    pub file: &'a dyn DataFile,
    pub plan: &'a ReadPlan,
    pub context: &'a Context,
}

impl Skipper<'_> {
    pub fn survey(&self, group: RowGroup) -> Result<GroupSurvey> {
        let bytes = self.plan.reads.iter().try_fold(0u64, |total, read| {
            self.file
                .decompressed_bytes(group, read.request.leaf)
                .map(|bytes| total.saturating_add(bytes))
        })?;
        let is_selective =
            self.conjuncts().map(|filter| Ok(!self.seems_to_keep_all(group, filter)?));
        Ok(GroupSurvey { group, bytes, is_selective: is_selective.collect::<Result<_>>()? })
    }

    fn conjuncts(&self) -> impl Iterator<Item = &BoundFilter> {
        self.plan.conjuncts.iter().chain(&self.plan.hints)
    }

    fn selective(&self, survey: &GroupSurvey) -> impl Iterator<Item = &BoundFilter> {
        self.conjuncts().zip(&survey.is_selective).filter(|(_, is)| **is).map(|(filter, _)| filter)
    }

    /// The rows that all selective conjuncts may keep, given those where each test may pass.
    fn rows(
        &self,
        survey: &GroupSurvey,
        mut of_test: impl FnMut(&Subject, &ColumnTest) -> Result<Ranges>,
    ) -> Result<Ranges> {
        Filter::rows_of_all(
            self.selective(survey),
            &Ranges::first_rows(survey.group.rows),
            &mut of_test,
        )
    }

    fn seems_to_keep_all(&self, group: RowGroup, filter: &BoundFilter) -> Result<bool> {
        let all = Ranges::first_rows(group.rows);
        let kept = filter.rows(&all, &mut |subject, test| {
            let passes_all = match *subject {
                Subject::Leaf(read) if self.context.plan.settings.uses(Skipping::Statistics) => {
                    let read = &self.plan.reads[read];
                    !possible(test, read, &self.file.summary(group, read.request.leaf)?).0.fail
                }
                _ => false,
            };
            Ok(if passes_all { all.clone() } else { Ranges::default() })
        })?;
        Ok(kept == all)
    }

    /// Whether the statistics leave a row that the filter may keep. This fetches and counts nothing.
    pub fn may_keep_any(&self, survey: &GroupSurvey) -> Result<bool> {
        let (group, all) = (survey.group, Ranges::first_rows(survey.group.rows));
        let rows = self.rows(survey, |subject, test| {
            let Subject::Leaf(read) = *subject else { return Ok(all.clone()) };
            let read = &self.plan.reads[read];
            let Some(test) = self.usable(Skipping::Statistics, read, test) else {
                return Ok(all.clone());
            };
            let summary = self.file.summary(group, read.request.leaf)?;
            Ok(if possible(&test, read, &summary).0.pass { all.clone() } else { Ranges::default() })
        })?;
        Ok(!rows.is_empty())
    }

    /// The least and the greatest key of a leaf, if its statistics may be used. They need not be true.
    pub fn bounds(&self, group: RowGroup, read: usize) -> Result<Option<(Key, Key)>> {
        if !self.context.plan.settings.uses(Skipping::Statistics) {
            return Ok(None);
        }
        let read = &self.plan.reads[read];
        let bounds = read.bounds(&self.file.summary(group, read.request.leaf)?);
        Ok(bounds.and_then(|bounds| Key::of(&bounds.min).zip(Key::of(&bounds.max))))
    }

    /// Whether trusted statistics show that no row passes a test by which Spark would not skip.
    pub fn rules_out(&self, group: RowGroup, read: usize, test: &ColumnTest) -> Result<bool> {
        let read = &self.plan.reads[read];
        Ok(self.may_skip_more_than_spark()
            && self.context.plan.settings.uses(Skipping::Statistics)
            && !possible(test, read, &self.file.summary(group, read.request.leaf)?).0.pass)
    }

    /// What [`Self::candidates`] may fetch, and the indexes by which the readers then skip.
    pub fn evidence(&self, survey: &GroupSurvey) -> Result<Vec<ByteRanges>> {
        let (group, mut range_lists) = (survey.group, Vec::new());
        for (subject, test) in self.selective(survey).flat_map(Filter::tests) {
            let Subject::Leaf(read) = *subject else { continue };
            for (method, applies) in [
                (Skipping::Dictionaries, test.needs_values()),
                (Skipping::Blooms, test.condition.points().is_some()),
                (Skipping::Pages, self.file.is_trusted()),
            ] {
                if applies && self.usable(method, &self.plan.reads[read], test).is_some() {
                    range_lists.push(self.file.evidence(
                        group,
                        self.plan.reads[read].request.leaf,
                        method,
                    )?);
                }
            }
        }
        for read in self.plan.reads.iter().filter(|read| !read.request.ignores_index) {
            range_lists.push(self.file.seek_index(group, read.request.leaf)?);
        }
        Ok(range_lists)
    }

    /// What decoding these rows will fetch.
    pub fn data_ranges(&self, group: RowGroup, rows: &Ranges) -> Result<Vec<ByteRanges>> {
        let range_lists = self.plan.decoded_reads().map(|read| {
            let range_lists = self.file.data_ranges(group, &read.request, rows);
            range_lists.map_err(|error| error.in_column(&read.name))
        });
        Ok(range_lists.collect::<Result<Vec<_>>>()?.concat())
    }

    fn may_skip_more_than_spark(&self) -> bool {
        self.file.is_trusted() && !self.context.plan.settings.skips_only_as_spark
    }

    /// As much of a test as this method may skip by.
    fn usable<'t>(
        &self,
        method: Skipping,
        read: &LeafRead,
        test: &'t ColumnTest,
    ) -> Option<Cow<'t, ColumnTest>> {
        if !self.context.plan.settings.uses(method) {
            None
        } else if self.may_skip_more_than_spark() {
            Some(Cow::Borrowed(test))
        } else {
            as_pushed_by_spark(test, method, read.spark_pushdown)
        }
    }

    /// `readers` follows the plan's reads. They keep any dictionary that is decoded here.
    pub fn candidates(
        &self,
        survey: &GroupSurvey,
        readers: &mut [Box<dyn ColumnReader>],
    ) -> Result<Ranges> {
        let all = Ranges::first_rows(survey.group.rows);
        let mut rows = all.clone();
        // One side of an OR may fall to one method and the other to the next, so a test that has
        // been ruled out stays so.
        let mut ruled_out: Vec<*const ColumnTest> = Vec::new();
        for method in self.file.skipping_order() {
            let left = self.rows(survey, |subject, test| {
                let Subject::Leaf(index) = *subject else { return Ok(all.clone()) };
                if ruled_out.contains(&std::ptr::from_ref(test)) {
                    return Ok(Ranges::default());
                }
                let read = &self.plan.reads[index];
                let Some(usable) = self.usable(method, read, test) else { return Ok(all.clone()) };
                let rows = self.may_pass(survey, method, read, readers[index].as_mut(), &usable);
                let rows = rows.map_err(|error| error.in_column(&read.name))?;
                if rows.is_empty() && self.may_skip_more_than_spark() {
                    ruled_out.push(test);
                }
                Ok(rows)
            })?;
            rows = rows.intersection(&left);
            if rows.is_empty() {
                let metric = match method {
                    Skipping::Statistics => Metric::GroupsSkippedByStatistics,
                    Skipping::Dictionaries => Metric::GroupsSkippedByDictionary,
                    Skipping::Blooms => Metric::GroupsSkippedByBloom,
                    Skipping::Pages => Metric::GroupsSkippedByPageIndex,
                };
                self.context.metrics.add(metric, 1);
                break;
            }
        }
        Ok(rows)
    }

    fn may_pass(
        &self,
        survey: &GroupSurvey,
        method: Skipping,
        read: &LeafRead,
        reader: &mut dyn ColumnReader,
        test: &ColumnTest,
    ) -> Result<Ranges> {
        let group = survey.group;
        let summary = self.file.summary(group, read.request.leaf)?;
        let null_may_pass = test.passes_null && read.may_have_nulls(&summary);
        let may_pass = match method {
            Skipping::Statistics => possible(test, read, &summary).0.pass,
            Skipping::Pages => return self.pages(survey, read, test, &summary),
            _ if null_may_pass || !test.needs_values() => true,
            Skipping::Dictionaries => self.dictionary_may_pass(read, reader, test)?,
            Skipping::Blooms => return self.blooms(group, read, test),
        };
        Ok(Ranges::first_rows(if may_pass { group.rows } else { 0 }))
    }

    fn dictionary_may_pass(
        &self,
        read: &LeafRead,
        reader: &mut dyn ColumnReader,
        test: &ColumnTest,
    ) -> Result<bool> {
        let Some(dictionary) = reader.whole_dictionary()? else { return Ok(true) };
        // Spark skips by the dictionary without minding what it would refuse to decode.
        let is_harmless = |step: &&Conversion| !matches!(step, Conversion::RefuseAncient(_));
        let steps = read.order.as_ref().unwrap_or(&read.conversions).iter().filter(is_harmless);
        let steps: Vec<_> = steps.cloned().collect();
        match convert_values(dictionary, &steps, self.context.calendars.as_ref())? {
            Some(values) => Ok(test.apply(values.as_ref(), None)?.count_set_bits() > 0),
            None => Ok(true),
        }
    }

    fn blooms(&self, group: RowGroup, read: &LeafRead, test: &ColumnTest) -> Result<Ranges> {
        let all = Ranges::first_rows(group.rows);
        let (Some(points), Some(steps)) = (test.condition.points(), &read.order) else {
            return Ok(all);
        };
        let is_float = matches!(read.layout, ArrowType::Float32 | ArrowType::Float64);
        let literals = |key: &Key| match key {
            // NaN has many encodings.
            Key::Number(key) if is_float && *key == key::NAN.into() => None,
            Key::Number(0) if is_float => Some([0.0, -0.0].map(Literal::of_double).to_vec()),
            Key::Number(key) if is_float => {
                Some(vec![Literal::of_double(key::to_double(*key as i64))])
            }
            Key::Number(number) => Some(vec![Literal::Integer(*number)]),
            Key::Bytes(bytes) => Some(vec![Literal::Bytes(bytes.clone())]),
        };
        let wanted = points.into_iter().map(literals).collect::<Option<Vec<_>>>();
        match wanted.and_then(|wanted| stored_values(wanted.concat(), steps)) {
            Some(stored) => self.file.may_contain(group, read.request.leaf, &stored),
            None => Ok(all),
        }
    }

    fn pages(
        &self,
        survey: &GroupSurvey,
        read: &LeafRead,
        test: &ColumnTest,
        whole: &Summary,
    ) -> Result<Ranges> {
        let group = survey.group;
        let all = Ranges::first_rows(group.rows);
        let (of_group, converts) = possible(test, read, whole);
        if !of_group.fail || read.order.is_none() && test.needs_values() {
            return Ok(all);
        }
        let most_bytes = match (converts, self.file.is_trusted()) {
            // A page that Spark skips must raise nothing here, whatever the index costs.
            (false, _) => u64::MAX,
            (true, false) => return Ok(all),
            (true, true) if self.context.plan.settings.skips_only_as_spark => u64::MAX,
            (true, true) => survey.bytes / 4,
        };
        let Some(pages) = self.file.page_summaries(group, read.request.leaf, most_bytes)? else {
            return Ok(all);
        };
        let kept: Vec<_> = pages.iter().filter(|page| possible(test, read, page).0.pass).collect();
        self.context.metrics.add(Metric::PagesSkippedByIndex, (pages.len() - kept.len()) as u64);
        Ok(kept.into_iter().map(|page| page.rows.clone()).collect())
    }
}

/// What a test could give for some rows, and whether all their values are sure to convert.
fn possible(test: &ColumnTest, read: &LeafRead, summary: &Summary) -> (Possible, bool) {
    let bounds = read.bounds(summary);
    let converts = read.conversions.is_empty() || bounds.as_ref().is_some_and(|b| b.are_converted);
    let keys = bounds.and_then(|bounds| {
        let max =
            if summary.may_omit_nan { Key::Number(key::NAN.into()) } else { Key::of(&bounds.max)? };
        Some((Key::of(&bounds.min)?, max))
    });
    let values = test.condition.within(keys.as_ref().map(|(min, max)| (min, max)));
    let has_nulls = read.may_have_nulls(summary);
    let has_values = summary.nulls != Some(summary.rows.len() as u64);
    let possible = Possible {
        pass: has_values && values.pass || has_nulls && test.passes_null,
        fail: has_values && values.fail || has_nulls && !test.passes_null,
    };
    (possible, converts)
}
