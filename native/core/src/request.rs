//! What the JVM sends: one request per task, and one description per split. Both cross as JSON.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::aggregate::Aggregation;
use crate::error::{Error, Result};
use crate::filter::Predicate;
use crate::host::HadoopFile;
use crate::literal::Literal;

/// The names from a top-level field of the schema down through structs, spelled as it spells them.
pub type ColumnPath = Vec<String>;

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct ScanRequest {
    pub spark_version: String,
    /// The pruned read schema in Spark's own JSON form, with the fields that only the filter uses.
    pub schema: serde_json::Value,
    #[serde(default)]
    pub settings: Settings,
    #[serde(default)]
    pub storage: StorageSettings,
    pub filter: Option<Predicate>,
    /// Spark applies this itself, so it only serves to skip data, and rows that would raise an error.
    pub hint: Option<Predicate>,
    pub aggregation: Option<Aggregation>,
    /// A split may stop once it has returned this many rows.
    pub limit: Option<usize>,
    /// Present if the reader being replaced is Iceberg's, and not Spark's.
    pub iceberg: Option<Iceberg>,
    /// Present if it is Spark's ORC reader.
    pub orc: Option<Orc>,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Orc {
    /// The table's columns in Spark's JSON, none pruned. Null while they are being inferred.
    pub schema: serde_json::Value,
    pub forces_positions: bool,
    /// For a file that does not name its calendar.
    pub is_proleptic_by_default: bool,
}

#[derive(Clone, Copy, Debug, Deserialize, PartialEq)]
#[serde(rename_all = "UPPERCASE")]
pub enum Format {
    Parquet,
    Orc,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Iceberg {
    pub name_mapping: Option<Vec<MappedField>>,
}

/// An entry of `schema.name-mapping.default`, as Iceberg's specification writes it.
#[derive(Debug, Deserialize)]
pub struct MappedField {
    #[serde(rename = "field-id")]
    pub id: Option<i32>,
    #[serde(default)]
    pub names: Vec<String>,
    #[serde(default)]
    pub fields: Vec<MappedField>,
}

/// The Spark settings that change what a read returns. Defaults are those of Spark 4.
#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct Settings {
    pub batch_rows: usize,
    pub case_sensitive: bool,
    pub match_field_ids: bool,
    pub ignore_missing_field_ids: bool,
    pub null_struct_if_all_fields_missing: bool,
    pub datetime_rebase: RebaseMode,
    pub int96_rebase: RebaseMode,
    /// The session's zone, when `int96TimestampConversion` is on.
    pub int96_zone: Option<String>,
    pub verify_page_checksums: bool,
    pub binary_as_string: bool,
    pub int96_as_timestamp: bool,
    pub infer_timestamp_ntz: bool,
    pub nanos_as_long: bool,
    pub ignore_variant_annotation: bool,
    pub skipping: Vec<Skipping>,
    pub parquet_pushdown: ParquetPushdown,
    /// For a stream, whose count of input rows would fall with each further row that is skipped.
    pub skips_only_as_spark: bool,
    /// Spark's `aggregatePushdown`, by which the user vouches for the statistics.
    pub aggregates_statistics: bool,
}

/// What Spark's own Parquet reader is set to skip by.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct ParquetPushdown {
    pub dates: bool,
    pub timestamps: bool,
    pub decimals: bool,
    pub string_predicates: bool,
    pub in_filter_threshold: usize,
}

/// How much memory scans may hold, and how remote files are fetched.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct StorageSettings {
    /// For all scans in the process together.
    pub memory_bytes: u64,
    /// These two are absent unless the user has set them, and Hadoop's settings then have the last word.
    pub retries: Option<usize>,
    pub timeout_millis: Option<u64>,
    pub caches_footers: bool,
}

impl StorageSettings {
    /// After which a request counts as stalled.
    pub fn timeout(&self) -> Duration {
        Duration::from_millis(self.timeout_millis.unwrap_or(30_000))
    }

    pub fn retry_policy(&self) -> RetryPolicy {
        RetryPolicy {
            retries: self.retries.unwrap_or(8),
            first_pause_millis: 50,
            longest_pause_millis: 15_000,
            patience_millis: (self.timeout().as_millis() as u64).saturating_mul(10).max(60_000),
        }
    }
}

impl Default for StorageSettings {
    fn default() -> Self {
        Self { memory_bytes: 192 << 20, retries: None, timeout_millis: None, caches_footers: true }
    }
}

/// Pauses about double from the first to the longest.
#[derive(Clone, Copy, Deserialize, Eq, Hash, PartialEq)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct RetryPolicy {
    pub retries: usize,
    pub first_pause_millis: u64,
    pub longest_pause_millis: u64,
    /// After which a request is not tried again.
    #[serde(skip, default = "RetryPolicy::endless")]
    pub patience_millis: u64,
}

impl RetryPolicy {
    fn endless() -> u64 {
        u64::MAX
    }

    pub fn at_least(self, other: Self) -> Self {
        Self {
            retries: self.retries.max(other.retries),
            first_pause_millis: self.first_pause_millis.max(other.first_pause_millis),
            longest_pause_millis: self.longest_pause_millis.max(other.longest_pause_millis),
            patience_millis: self.patience_millis.max(other.patience_millis),
        }
    }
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
        Self {
            batch_rows: 4096,
            case_sensitive: false,
            match_field_ids: false,
            ignore_missing_field_ids: false,
            null_struct_if_all_fields_missing: false,
            datetime_rebase: RebaseMode::Corrected,
            int96_rebase: RebaseMode::Corrected,
            int96_zone: None,
            verify_page_checksums: false,
            binary_as_string: false,
            int96_as_timestamp: true,
            infer_timestamp_ntz: true,
            nanos_as_long: false,
            ignore_variant_annotation: false,
            parquet_pushdown: ParquetPushdown {
                dates: true,
                timestamps: true,
                decimals: true,
                string_predicates: true,
                in_filter_threshold: 10,
            },
            skips_only_as_spark: false,
            aggregates_statistics: false,
            skipping: vec![
                Skipping::Statistics,
                Skipping::Dictionaries,
                Skipping::Blooms,
                Skipping::Pages,
            ],
        }
    }
}

/// Which calendar a file's ancient dates are in.
#[derive(Clone, Copy, Debug, Deserialize, PartialEq)]
#[serde(rename_all = "UPPERCASE")]
pub enum RebaseMode {
    /// Unknown, so an ancient value is an error.
    Exception,
    /// Julian before October 1582.
    Legacy,
    /// Proleptic Gregorian, as Spark's own.
    Corrected,
}

/// A byte range of a file. It owns the row groups whose midpoints, or the stripes whose first
/// bytes, lie inside it.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Split {
    /// The file as Spark names it, for messages.
    pub name: String,
    pub location: Location,
    pub start: u64,
    pub length: u64,
    /// Given by a table that can mix formats.
    pub format: Option<Format>,
    /// The values of the fields of `_metadata` that are the same for every row.
    #[serde(default)]
    pub metadata: Literal,
    /// Values by field id that hold for every row, whatever the file has.
    #[serde(default)]
    pub constants: BTreeMap<i32, Literal>,
    /// Whether a deletion vector will follow, once the split is open.
    #[serde(default)]
    pub drops_rows: bool,
    /// Crosses beside the JSON, for every remote file.
    #[serde(skip)]
    pub hadoop: Option<Arc<dyn HadoopFile>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Location {
    /// `checksums` is where Hadoop's file system would keep the file's checksums, if it does.
    Local {
        path: String,
        checksums: Option<String>,
    },
    Remote {
        listed: Listing,
        object: Option<Object>,
    },
}

/// What Spark's listing said of a file. It may have changed since.
#[derive(Clone, Copy, Deserialize, Eq, Hash, PartialEq)]
pub struct Listing {
    /// 0 if unknown.
    pub size: u64,
    pub modified: i64,
}

/// A file that the native client may fetch.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Object {
    pub store: StoreConfig,
    pub key: String,
    /// Whether the native client's failure is final, and Hadoop gets no try.
    pub is_forced: bool,
    /// What Hadoop's connector is set to, which a forced client must then match.
    pub hadoop_retries: RetryPolicy,
}

/// In the keys of `object_store`. It is not `Debug`, so that no message can show the secrets.
#[derive(Clone, Deserialize, Eq, Hash, PartialEq)]
#[serde(deny_unknown_fields)]
pub struct StoreConfig {
    pub service: Service,
    pub options: BTreeMap<String, String>,
    pub secrets: BTreeMap<String, String>,
}

#[derive(Clone, Copy, Deserialize, Eq, Hash, PartialEq)]
#[serde(rename_all = "camelCase")]
pub enum Service {
    S3,
    Azure,
    Gcs,
}

/// Parses a message from the JVM.
pub fn from_json<T: DeserializeOwned>(json: &[u8]) -> Result<T> {
    let mut parser = serde_json::Deserializer::from_slice(json);
    // A nested type takes three levels of JSON, and Spark's serialiser already bounds the depth.
    parser.disable_recursion_limit();
    T::deserialize(&mut parser).map_err(Error::bug)
}
