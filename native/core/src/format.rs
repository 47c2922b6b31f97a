//! What the scan needs from a file format. Nothing here names a Parquet type.

use std::ops::Range;

use crate::column::{ColumnReader, ColumnRequest};
use crate::convert::Conversion;
use crate::error::Result;
use crate::schema::DataType;

/// A field of a file's own schema.
#[derive(Debug)]
pub struct Node {
    pub name: String,
    pub id: Option<i32>,
    pub required: bool,
    pub kind: NodeKind,
}

#[derive(Debug)]
pub enum NodeKind {
    /// The leaf's number in the file.
    Leaf(usize),
    Struct(Vec<Node>),
    /// A struct that the file marks as a variant.
    Variant(Vec<Node>),
    List(Box<Node>),
    Map(Box<Node>, Box<Node>),
    /// Breaks the format's rules, as described. It fails only a query that reads it.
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

/// An open file whose footer has been read.
pub trait DataFile: Send {
    /// The top-level fields.
    fn fields(&self) -> &[Node];

    fn has_field_ids(&self) -> bool;

    /// The steps that take a leaf's stored values to a Spark type, as the replaced reader would.
    fn conversions(&self, leaf: usize, requested: &DataType) -> Vec<Conversion>;

    /// The bytes that reading a leaf in every row group would fetch.
    fn stored_bytes(&self, leaf: usize) -> Result<u64>;

    /// The bytes of a leaf in one row group, once decompressed.
    fn decompressed_bytes(&self, group: RowGroup, leaf: usize) -> Result<u64>;

    /// Fails as unsupported if any row group stores the leaf in a way that is not native.
    fn check_native(&self, leaf: usize) -> Result<()>;

    /// The row groups that belong to a split.
    fn row_groups(&self, split: Range<u64>) -> Result<Vec<RowGroup>>;

    /// Fetches nothing until the reader is first read.
    fn open_column(
        &self,
        group: RowGroup,
        request: &ColumnRequest,
    ) -> Result<Box<dyn ColumnReader>>;
}
