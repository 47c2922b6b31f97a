//! What the JVM sends: a plan for each task, and a description of each split. Both cross as JSON.

mod behaviour;
mod dialect;
mod split;
mod storage;

use std::sync::Arc;

use serde::Deserialize;

use crate::expr::Expr;
use crate::expr::aggregate::Aggregation;
use crate::expr::top::Top;
use crate::types::schema::Field;

pub use behaviour::{Behaviours, Mismatches, ShreddingRules};
pub use dialect::{
    Dialect, Format, MappedField, OrcSettings, ParquetPushdown, ParquetSettings, RebaseMode,
};
pub use split::{Listing, Location, Object, Service, Split, StoreConfig};
pub use storage::{RetryPolicy, StorageSettings};

/// What is asked of every file. The JVM's `ScanPlan` writes it.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct ScanPlan {
    /// The pruned columns, with the fields that only the filters and aggregates use.
    pub inputs: Vec<Field>,
    /// A row is kept if all are true. No kernel in them may decline a row.
    #[serde(default)]
    pub filters: Vec<Expr>,
    /// Further conjuncts, in Spark's order. Spark applies them again, so a row that they decline is kept.
    #[serde(default)]
    pub computed: Vec<Expr>,
    /// Spark applies these itself, so they only serve to skip data, and rows that would raise an error.
    #[serde(default)]
    pub hints: Vec<Expr>,
    #[serde(default)]
    pub output: Output,
    /// A split may stop once it has returned this many rows.
    pub limit: Option<usize>,
    pub dialect: Dialect,
    #[serde(default)]
    pub settings: Settings,
    #[serde(default)]
    pub storage: StorageSettings,
}

#[derive(Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Output {
    /// The inputs, without those that only the filters use.
    #[default]
    Rows,
    /// The same, but only those that may be among the first in an order.
    Top(Top),
    /// Of columns, for the source.
    Aggregates(Arc<Aggregation>),
}

/// What takes the place of Spark's partial aggregate above a scan.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct AggregatePlan {
    /// Those of the scan's batches.
    pub columns: Vec<Field>,
    /// In Spark's order.
    pub filters: Vec<Expr>,
    pub aggregation: Arc<Aggregation>,
    pub storage: StorageSettings,
}

/// The settings that every dialect has.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct Settings {
    pub batch_rows: usize,
    pub case_sensitive: bool,
    pub skipping: Vec<Skipping>,
    /// For a stream, whose count of input rows would fall with each further row that is skipped.
    pub skips_only_as_spark: bool,
    /// Spark's `aggregatePushdown`, by which the user vouches for the statistics.
    pub aggregates_statistics: bool,
}

/// The kinds of metadata by which rows may be skipped.
#[derive(Clone, Copy, Debug, Deserialize, PartialEq)]
#[serde(rename_all = "camelCase")]
pub enum Skipping {
    Statistics,
    Dictionaries,
    Blooms,
    Pages,
}

impl Settings {
    pub fn uses(&self, method: Skipping) -> bool {
        self.skipping.contains(&method)
    }
}

impl Default for Settings {
    fn default() -> Self {
        use Skipping::{Blooms, Dictionaries, Pages, Statistics};
        Self {
            batch_rows: 4096,
            case_sensitive: false,
            skipping: vec![Statistics, Dictionaries, Blooms, Pages],
            skips_only_as_spark: false,
            aggregates_statistics: false,
        }
    }
}
