//! Parquet: its footer, pages and encodings, and Spark's rules for reading its types.

mod bloom;
mod byte_ranges;
mod chunk;
mod cipher;
mod codec;
mod conversions;
mod data_page;
mod decode;
mod encryption;
mod footer;
mod infer;
mod offset_index;
mod page_header;
mod pages;
mod schema;
mod statistics;
mod thrift;
mod types;

use std::collections::HashMap;
use std::ops::Range;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;

use crate::base::error::{Error, Result, unless_corrupt};
use crate::base::host::FileKeys;
use crate::base::memory::{Purpose, Reservation};
use crate::format::column::{ColumnReader, ColumnRequest};
use crate::format::convert::Conversion;
use crate::format::writers::{Fact, Writer};
use crate::format::{Context, DataFile, Node, RowGroup, SparkPushdown, Summary};
use crate::spec::Skipping;
use crate::storage::{ByteRanges, Source};
use crate::types::literal::Literal;
use crate::types::ranges::Ranges;
use crate::types::schema::DataType;
use chunk::{Chunk, read_index};
use codec::Codec;
use conversions::Rules;
use decode::RowCounter;
use encryption::{Locked, Module};
use footer::Footer;
use offset_index::OffsetIndex;
use page_header::Encoding;
use pages::Pages;
use schema::{Leaf, Schema};
use statistics::Statistics;
use types::{Annotation, Physical};

pub struct ParquetFile {
    source: Arc<dyn Source>,
    context: Arc<Context>,
    footer: Footer,
    schema: Schema,
    rules: Rules,
    /// By leaf, with its row group. A column's reader owns its index, and counts its memory.
    offset_indexes: Mutex<HashMap<usize, (usize, Weak<OffsetIndex>)>>,
    _reservation: Reservation,
}

impl ParquetFile {
    pub(crate) fn open(
        source: Arc<dyn Source>,
        keys: Option<&Arc<dyn FileKeys>>,
        context: Arc<Context>,
    ) -> Result<Self> {
        let footer = Footer::read(source.as_ref(), keys)?;
        let schema = Schema::new(&footer.elements)?;
        let rules = Rules::new(&footer, &context);
        let bytes = footer.held_bytes() + schema.bytes;
        let _reservation = context.memory.overdraw(Purpose::Other, bytes as u64);
        Ok(Self {
            source,
            context,
            footer,
            schema,
            rules,
            offset_indexes: Mutex::default(),
            _reservation,
        })
    }

    /// Spark rebases a plain INT32 that it reads as a date, unless it comes from a dictionary.
    fn escapes_rebase(&self, leaf: usize, requested: &DataType) -> bool {
        let Leaf { physical, annotation, .. } = self.schema.leaves[leaf];
        let is_coded = |group| self.chunk(group, leaf).is_ok_and(|chunk| chunk.is_all_dictionary());
        // Spark cannot decode a dictionary of UINT32 as dates at all, so that follows plain pages.
        let is_rebased =
            matches!(annotation, Annotation::Date | Annotation::Int { bits: 32, signed: false });
        (*requested == DataType::Date && physical == Physical::Int32 && !is_rebased)
            && (0..self.footer.groups.len()).all(is_coded)
    }

    fn chunk(&self, group: usize, leaf: usize) -> Result<Chunk<'_>> {
        self.footer.chunk(group, leaf)
    }

    fn offset_index(
        &self,
        chunk: &Chunk,
        group: RowGroup,
        leaf: usize,
    ) -> Option<Arc<OffsetIndex>> {
        let mut indexes = self.offset_indexes.lock();
        let known = indexes.get(&leaf).filter(|(its_group, _)| *its_group == group.index);
        known.and_then(|(_, index)| index.upgrade()).or_else(|| {
            let counter =
                RowCounter::new(Codec::from_id(chunk.codec).ok()?, self.schema.leaves[leaf].levels);
            let index = Arc::new(OffsetIndex::of(chunk, group.rows, counter)?);
            indexes.insert(leaf, (group.index, Arc::downgrade(&index)));
            Some(index)
        })
    }

    fn index_for_jumps(
        &self,
        chunk: &Chunk,
        group: RowGroup,
        request: &ColumnRequest,
    ) -> Option<Arc<OffsetIndex>> {
        if request.ignores_index { None } else { self.offset_index(chunk, group, request.leaf) }
    }
}

impl DataFile for ParquetFile {
    fn fields(&self) -> &[Node] {
        &self.schema.fields
    }

    fn has_field_ids(&self) -> bool {
        self.footer.elements.iter().any(|element| element.id.is_some())
    }

    fn spark_type(&self, leaf: usize) -> Result<String, String> {
        infer::spark_type(&self.schema.leaves[leaf], self.context.plan.dialect.parquet_settings())
    }

    fn is_uuid(&self, leaf: usize) -> bool {
        self.schema.leaves[leaf].annotation == Annotation::Uuid
    }

    fn conversions(&self, leaf: usize, requested: &DataType) -> Vec<Conversion> {
        if self.escapes_rebase(leaf, requested) {
            return Vec::new();
        }
        self.rules.conversions(&self.schema.leaves[leaf], requested)
    }

    fn order(&self, leaf: usize, requested: &DataType) -> Option<Vec<Conversion>> {
        if self.escapes_rebase(leaf, requested) {
            return Some(Vec::new());
        }
        self.rules.order(&self.schema.leaves[leaf], requested)
    }

    fn is_trusted(&self) -> bool {
        self.footer.writer.is_known(Fact::IsTrusted)
    }

    fn spark_pushdown(&self, leaf: usize, requested: &DataType) -> SparkPushdown {
        conversions::spark_pushdown(
            &self.schema.leaves[leaf],
            requested,
            self.context.plan.dialect.parquet_settings().pushdown,
        )
    }

    fn skipping_order(&self) -> [Skipping; 4] {
        [Skipping::Statistics, Skipping::Dictionaries, Skipping::Blooms, Skipping::Pages]
    }

    fn summary(&self, group: RowGroup, leaf: usize) -> Result<Summary> {
        let statistics = self.chunk(group.index, leaf)?.statistics;
        let summary =
            statistics.summary(&self.schema.leaves[leaf], leaf, &self.footer, 0..group.rows);
        Ok(summary.unwrap_or(Summary::unknown(0..group.rows)))
    }

    fn page_summaries(
        &self,
        group: RowGroup,
        leaf: usize,
        most_bytes: u64,
    ) -> Result<Option<Vec<Summary>>> {
        let chunk = self.chunk(group.index, leaf)?;
        let offsets = self.offset_index(&chunk, group, leaf);
        let Some((bounds, offsets)) = chunk.column_index.clone().zip(offsets) else {
            return Ok(None);
        };
        let len = |place: &Range<u64>| place.end - place.start;
        if len(&bounds).saturating_add(len(&offsets.place)) > most_bytes {
            return Ok(None);
        }
        let Some(pages) = offsets.read(self.source.as_ref())? else { return Ok(None) };
        let pages: Vec<_> = pages.iter().map(|page| page.rows.clone()).collect();
        let bytes =
            read_index(self.source.as_ref(), bounds, chunk.cipher.as_ref(), Module::ColumnIndex);
        let Some(bytes) = unless_corrupt(bytes)? else { return Ok(None) };
        let Ok(statistics) =
            chunk.statistics.parse_index(&mut thrift::Reader::at(&bytes, 0), &pages)
        else {
            return Ok(None);
        };
        let summary = |(page, rows): (&Statistics, _)| {
            page.summary(&self.schema.leaves[leaf], leaf, &self.footer, rows)
        };
        Ok(statistics.iter().zip(pages).map(summary).collect())
    }

    fn may_contain(&self, group: RowGroup, leaf: usize, values: &[Literal]) -> Result<Ranges> {
        let chunk = self.chunk(group.index, leaf)?;
        let may_contain = chunk.bloom_offset.map_or(Ok(true), |offset| {
            bloom::may_contain(
                self.source.as_ref(),
                offset,
                &self.schema.leaves[leaf],
                values,
                &chunk,
            )
        });
        Ok(Ranges::first_rows(if unless_corrupt(may_contain)? == Some(false) {
            0
        } else {
            group.rows
        }))
    }

    fn stored_bytes(&self, leaf: usize) -> Result<u64> {
        (0..self.footer.groups.len()).try_fold(0u64, |total, group| {
            Ok(total.saturating_add(self.chunk(group, leaf)?.compressed_bytes))
        })
    }

    fn decompressed_bytes(&self, group: RowGroup, leaf: usize) -> Result<u64> {
        let Some(chunk) = self.footer.chunk_unless_locked(group.index, leaf)? else { return Ok(0) };
        // Long lists of one value are tiny as pages, and large as arrays.
        let in_lists = chunk.values.saturating_sub(group.rows as u64);
        Ok(chunk.decompressed_bytes.max(in_lists.saturating_mul(8)))
    }

    fn check_native(&self, leaf: usize) -> Result<()> {
        let path = &self.schema.leaves[leaf].path;
        for (index, _) in self.footer.groups.iter().enumerate().filter(|(_, g)| g.rows > 0) {
            let Some(chunk) = self.footer.chunk_unless_locked(index, leaf)? else { continue };
            Codec::from_id(chunk.codec)?;
            if chunk.is_in_other_file {
                return Err(Error::unsupported("columns kept in another file are not native"));
            }
            // Spark finds a chunk by its path; the format, and so Sluice, by its position.
            let names = chunk.path.iter().map(|name| String::from_utf8_lossy(name));
            if !chunk.path.is_empty() && !names.eq(path.iter().map(String::as_str)) {
                return Err(Error::unsupported("the file's columns are not in its schema's order"));
            }
            for id in &chunk.encodings {
                if Encoding::from_id(*id)? == Encoding::DeltaByteArray
                    && Writer::of_parquet(&self.footer.created_by).is_known(Fact::ChainsDeltaPages)
                {
                    return Err(Error::unsupported(
                        "DELTA_BYTE_ARRAY pages from parquet-mr before 1.8 are not native",
                    ));
                }
            }
        }
        Ok(())
    }

    fn row_groups(&self, split: Range<u64>) -> Result<Vec<RowGroup>> {
        let mut groups = Vec::new();
        let mut first_row = 0u64;
        for (index, group) in self.footer.groups.iter().enumerate() {
            // Clamped, so that a row group with impossible offsets fails instead of vanishing.
            if group.rows > 0
                && split.contains(&self.footer.midpoint(index)?.min(self.source.size() - 1))
            {
                self.footer.check_rows(index)?;
                groups.push(RowGroup { index, first_row, rows: group.rows as usize });
            }
            first_row = first_row.saturating_add(group.rows);
        }
        Ok(groups)
    }

    fn data_ranges(
        &self,
        group: RowGroup,
        request: &ColumnRequest,
        rows: &Ranges,
    ) -> Result<Vec<ByteRanges>> {
        let chunk = self.chunk(group.index, request.leaf)?;
        byte_ranges::data(
            self.source.as_ref(),
            &chunk,
            self.index_for_jumps(&chunk, group, request).as_deref(),
            group.rows,
            rows,
        )
    }

    fn evidence(&self, group: RowGroup, leaf: usize, method: Skipping) -> Result<ByteRanges> {
        Ok(byte_ranges::evidence(&self.chunk(group.index, leaf)?, method))
    }

    fn seek_index(&self, group: RowGroup, leaf: usize) -> Result<ByteRanges> {
        Ok(Vec::from_iter(self.chunk(group.index, leaf)?.offset_index))
    }

    fn open_column(
        &self,
        group: RowGroup,
        request: &ColumnRequest,
    ) -> Result<Box<dyn ColumnReader>> {
        let chunk = match self.chunk(group.index, request.leaf) {
            Err(error) if self.footer.is_encrypted(group.index, request.leaf) => {
                return Ok(Box::new(Locked(Some(error))));
            }
            chunk => chunk?,
        };
        let index = self.index_for_jumps(&chunk, group, request);
        let pages = Pages::new(self.source.clone(), &chunk, index, self.context.clone())?;
        Ok(decode::column_reader(pages, &self.schema.leaves[request.leaf], request))
    }
}
