//! Sluice's scan: Spark's read schema and a file go in, Arrow batches come out.
//!
//! A [`Scan`] lives for one Spark task and opens one [`SplitReader`] per split. The reader resolves
//! the schema into a read plan, reads each planned leaf through a [`column::ColumnReader`],
//! converts the stored values to Spark's, and assembles the nested columns.

mod assemble;
mod behaviour;
pub mod calendar;
pub mod column;
mod convert;
pub mod error;
pub mod format;
mod literal;
pub mod metrics;
pub mod parquet;
mod plan;
pub mod request;
mod scan;
mod schema;
pub mod storage;

pub use scan::{Scan, SplitReader};
