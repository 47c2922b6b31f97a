//! What the scan needs from a file format, and what the formats share.

pub(crate) mod codecs;
pub mod column;
mod context;
pub(crate) mod convert;
pub(crate) mod writers;

use std::ops::Range;

use crate::base::error::Result;
use crate::format::column::{ColumnReader, ColumnRequest};
use crate::format::convert::Conversion;
use crate::spec::Skipping;
use crate::storage::ByteRanges;
use crate::types::literal::Literal;
use crate::types::ranges::Ranges;
use crate::types::schema::DataType;

pub(crate) use context::Context;

/// A field of a file's own schema.
#[derive(Clone, Debug)]
pub struct Node {
    pub name: String,
    pub id: Option<i32>,
    pub required: bool,
    pub kind: NodeKind,
}

#[derive(Clone, Debug)]
pub enum NodeKind {
    /// The leaf's number in the file.
    Leaf(usize),
    Struct(Vec<Node>),
    /// A struct that the file marks as a variant.
    Variant(Vec<Node>),
    List(Box<Node>),
    Map(Box<Node>, Box<Node>),
    /// Breaks the format's rules or has no Spark type, as described. It fails only a query that reads it.
    Malformed(String),
}

impl Node {
    /// The numbers of the leaves at or under this node.
    pub fn leaves(&self) -> Vec<usize> {
        match &self.kind {
            NodeKind::Leaf(leaf) => vec![*leaf],
            NodeKind::Struct(fields) | NodeKind::Variant(fields) => {
                fields.iter().flat_map(Self::leaves).collect()
            }
            NodeKind::List(element) => element.leaves(),
            NodeKind::Map(key, value) => [key.leaves(), value.leaves()].concat(),
            NodeKind::Malformed(_) => Vec::new(),
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct RowGroup {
    pub index: usize,
    /// The position of its first row in the whole file.
    pub first_row: u64,
    pub rows: usize,
}

/// What metadata says about some rows of a leaf that is not in a list.
#[derive(Debug)]
pub struct Summary {
    /// Within the row group.
    pub rows: Range<usize>,
    pub nulls: Option<u64>,
    /// No stored value is below the first or above the second.
    pub bounds: Option<(Literal, Literal)>,
    /// There may be a NaN, whatever the bounds say.
    pub may_omit_nan: bool,
    /// The bounds are the least and the greatest value themselves.
    pub are_bounds_values: bool,
}

impl Summary {
    pub fn unknown(rows: Range<usize>) -> Self {
        Self { rows, nulls: None, bounds: None, may_omit_nan: true, are_bounds_values: false }
    }
}

/// What Spark's own reader skips by, in one leaf. A writer that is not trusted is believed that far.
#[derive(Clone, Copy, Debug, Default)]
pub struct SparkPushdown {
    pub comparisons: bool,
    pub string_predicates: bool,
    pub dictionaries: bool,
    /// Of a longer list, only the least and the greatest are compared with bounds. At 0, not even they.
    pub in_filter_threshold: usize,
}

/// An open file whose footer has been read. Statistics and indexes that are damaged, or that
/// contradict themselves, count as absent.
pub trait DataFile: Send {
    /// The top-level fields.
    fn fields(&self) -> &[Node];

    fn has_field_ids(&self) -> bool;

    /// As Spark's JSON spells it, or else the name of the stored type that has none.
    fn spark_type(&self, leaf: usize) -> Result<String, String>;

    /// Whether a leaf's bytes are a UUID, for which Spark has no type but its variant has.
    fn is_uuid(&self, _leaf: usize) -> bool {
        false
    }

    /// The steps that take a leaf's stored values to a Spark type, as the replaced reader would.
    fn conversions(&self, leaf: usize, requested: &DataType) -> Vec<Conversion>;

    /// The same for bounds and bloom keys. None if they say nothing about values of that type.
    fn order(&self, leaf: usize, requested: &DataType) -> Option<Vec<Conversion>>;

    /// Whether its writer's statistics and indexes are known to be right.
    fn is_trusted(&self) -> bool;

    fn spark_pushdown(&self, leaf: usize, requested: &DataType) -> SparkPushdown;

    /// The kinds of evidence, from the cheapest up.
    fn skipping_order(&self) -> [Skipping; 4];

    fn summary(&self, group: RowGroup, leaf: usize) -> Result<Summary>;

    /// One for each page, if there is an index of at most `most_bytes`.
    fn page_summaries(
        &self,
        group: RowGroup,
        leaf: usize,
        most_bytes: u64,
    ) -> Result<Option<Vec<Summary>>>;

    /// The rows in which bloom filters do not rule out all of these stored values.
    fn may_contain(&self, group: RowGroup, leaf: usize, values: &[Literal]) -> Result<Ranges>;

    /// The bytes that reading a leaf in every row group would fetch.
    fn stored_bytes(&self, leaf: usize) -> Result<u64>;

    /// About how many bytes a leaf takes in one row group, once decompressed and decoded.
    fn decompressed_bytes(&self, group: RowGroup, leaf: usize) -> Result<u64>;

    /// Fails as unsupported if any row group stores the leaf in a way that is not native.
    fn check_native(&self, leaf: usize) -> Result<()>;

    /// The row groups that belong to a split.
    fn row_groups(&self, split: Range<u64>) -> Result<Vec<RowGroup>>;

    /// The bytes that reading these rows of a leaf will fetch. It may read an index to find them.
    fn data_ranges(
        &self,
        group: RowGroup,
        request: &ColumnRequest,
        rows: &Ranges,
    ) -> Result<Vec<ByteRanges>>;

    /// The bytes that a method of skipping may fetch for a test on the leaf.
    fn evidence(&self, group: RowGroup, leaf: usize, method: Skipping) -> Result<ByteRanges>;

    /// The index that the leaf's reader will fetch to jump over rows.
    fn seek_index(&self, group: RowGroup, leaf: usize) -> Result<ByteRanges>;

    /// Fetches nothing until the reader is first read.
    fn open_column(
        &self,
        group: RowGroup,
        request: &ColumnRequest,
    ) -> Result<Box<dyn ColumnReader>>;
}
