//! The scan from outside, on files written by the `parquet` crate. Its reader is the oracle.

#![expect(clippy::unwrap_used, reason = "the helpers of tests may fail by panicking")]

mod column_reader;
mod damage;
mod decoding;
mod files;
mod ledger;
mod memory;
mod plan;
mod prefetch;
mod untrusted;
