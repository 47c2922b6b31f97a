//! From pages to columns.
//!
//! Levels, PLAIN and dictionary keys are decoded here, because they are nearly all of real data
//! and because the `parquet` crate cannot return the keys of numbers. The crate decodes the other
//! encodings, a page at a time, into PLAIN.

mod bit_unpack;
mod delta_counts;
mod hybrid;
mod levels;
mod open_page;
mod plain;
mod reader;
mod row_count;
mod transcode;
mod values;

use arrow_array::types::{Float32Type, Float64Type, Int32Type, Int64Type};

use super::pages::Pages;
use super::schema::Leaf;
use super::types::Physical;
use crate::format::column::{ColumnReader, ColumnRequest};
use plain::{Booleans, ByteArrays, FixedBytes, Numbers};
use reader::LeafReader;

pub use row_count::RowCounter;

const INT96_BYTES: usize = 12;

pub fn column_reader(pages: Pages, leaf: &Leaf, request: &ColumnRequest) -> Box<dyn ColumnReader> {
    match leaf.physical {
        Physical::Boolean => LeafReader::boxed(Booleans, pages, leaf, request),
        Physical::Int32 => LeafReader::boxed(Numbers::<Int32Type>::new(), pages, leaf, request),
        Physical::Int64 => LeafReader::boxed(Numbers::<Int64Type>::new(), pages, leaf, request),
        Physical::Float => LeafReader::boxed(Numbers::<Float32Type>::new(), pages, leaf, request),
        Physical::Double => LeafReader::boxed(Numbers::<Float64Type>::new(), pages, leaf, request),
        Physical::Bytes => LeafReader::boxed(ByteArrays, pages, leaf, request),
        Physical::Int96 => LeafReader::boxed(FixedBytes(INT96_BYTES), pages, leaf, request),
        Physical::FixedBytes(width) => LeafReader::boxed(FixedBytes(width), pages, leaf, request),
    }
}
