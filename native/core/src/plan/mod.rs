//! The read plan: the leaves to read from one file, and how they become the requested columns.

mod names;
mod resolve;

use arrow_schema::DataType as ArrowType;

use crate::column::ColumnRequest;
use crate::convert::Conversion;
use crate::literal::Literal;

pub use resolve::resolve;

#[derive(Debug)]
pub struct ReadPlan {
    pub reads: Vec<LeafRead>,
    /// One per field of the read schema.
    pub columns: Vec<Step>,
}

#[derive(Debug)]
pub struct LeafRead {
    /// The requested field's path, for messages.
    pub name: String,
    pub request: ColumnRequest,
    /// Applied in order.
    pub conversions: Vec<Conversion>,
}

/// How to make one array of a batch.
#[derive(Debug)]
pub enum Step {
    /// The converted values of `reads[_]`.
    Leaf(usize),
    /// A constant wherever the parent is not NULL.
    Fill {
        layout: ArrowType,
        value: Literal,
    },
    Struct {
        shape: ShapeRef,
        fields: Vec<Step>,
    },
    List {
        shape: ShapeRef,
        element: Box<Step>,
    },
    Map {
        shape: ShapeRef,
        entry: Vec<Step>,
    },
}

/// Where a container's nulls and offsets come from: `shapes[shape]` of `reads[read]`.
#[derive(Clone, Copy, Debug)]
pub struct ShapeRef {
    pub read: usize,
    pub shape: usize,
}

impl Step {
    /// A read that lies under this step, and so can tell the shape of any container above it.
    fn any_read(&self) -> Option<usize> {
        match self {
            Self::Leaf(read) => Some(*read),
            Self::Fill { .. } => None,
            Self::Struct { shape, .. } | Self::List { shape, .. } | Self::Map { shape, .. } => {
                Some(shape.read)
            }
        }
    }
}
