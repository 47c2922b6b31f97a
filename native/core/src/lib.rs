//! Sluice's scan: Spark's read schema and a file go in, Arrow batches come out.
//!
//! A [`Task`] reads its splits in turn, all by one [`Scan`]. A split's reader resolves
//! the schema into a read plan, skips what the metadata rules out, reads each planned leaf through
//! a [`column::ColumnReader`], filters, converts the stored values to Spark's, and assembles the
//! nested columns or aggregates them.

mod aggregate;
mod arrays;
mod assemble;
mod batch_size;
mod behaviour;
mod bits;
pub mod calendar;
mod codecs;
pub mod column;
mod convert;
#[cfg(target_arch = "x86_64")]
mod cpu;
pub mod error;
mod filter;
pub mod format;
pub mod host;
mod infer;
mod key;
pub mod layout;
mod limits;
mod literal;
pub mod memory;
pub mod metrics;
mod orc;
pub mod parquet;
mod plan;
pub mod request;
mod row_group;
mod scan;
mod schema;
mod selection;
mod split;
pub mod storage;
mod task;
mod varint;
mod window;
mod writers;

pub use scan::Scan;
pub use task::Task;
