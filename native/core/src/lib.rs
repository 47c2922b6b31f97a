//! Sluice's scan: Spark's read schema and a file go in, Arrow batches come out.
//!
//! A [`Scan`] lives for one Spark task and opens one [`SplitReader`] per split. The reader resolves
//! the schema into a read plan, skips what the metadata rules out, reads each planned leaf through
//! a [`column::ColumnReader`], filters, converts the stored values to Spark's, and assembles the
//! nested columns or aggregates them.

mod aggregate;
mod assemble;
mod behaviour;
mod bits;
pub mod calendar;
pub mod column;
mod convert;
pub mod error;
mod filter;
pub mod format;
mod key;
mod literal;
pub mod metrics;
pub mod parquet;
mod plan;
pub mod request;
mod row_group;
mod scan;
mod schema;
pub mod storage;
mod window;

pub use scan::{Scan, SplitReader};
