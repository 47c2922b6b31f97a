//! Sluice's scan: a [`spec::ScanPlan`] and some files go in, Arrow batches come out.
//!
//! The modules are layers, from the lowest up. Each uses only those before it, which
//! `tests/layers.rs` checks by this list.

pub mod base;

pub mod types;

mod expr;

pub mod spec;

pub mod storage;

pub mod format;

mod parquet;

mod orc;

mod variant;

mod bind;

mod prune;

mod exec;

pub use exec::{EvaluatedRows, PartialAggregate, Scan, Task};
