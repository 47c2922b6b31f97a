//! One part of a file to read, and where its bytes are.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::Deserialize;

use super::{Format, RetryPolicy};
use crate::base::host::{FileKeys, HadoopFile};
use crate::types::literal::Literal;
use crate::types::schema::Field;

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
    /// Those of the plan's expressions.
    #[serde(default)]
    pub parameters: Vec<Literal>,
    /// The columns by which Iceberg's equality deletes find its rows. Each set is one key.
    #[serde(default)]
    pub equality_keys: Vec<Vec<Field>>,
    /// Whether a deletion vector will follow, once the split is open.
    #[serde(default)]
    pub drops_rows: bool,
    /// Crosses beside the JSON, for every remote file.
    #[serde(skip)]
    pub hadoop: Option<Arc<dyn HadoopFile>>,
    /// Likewise, if the user has named a key factory.
    #[serde(skip)]
    pub keys: Option<Arc<dyn FileKeys>>,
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

/// It is not `Debug`, so that no message can show the proxy's password.
#[derive(Clone, Deserialize, Eq, Hash, PartialEq)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct StoreConfig {
    pub service: Service,
    /// In the keys of `object_store`.
    pub options: BTreeMap<String, String>,
    pub allows_http: bool,
    pub proxy: Option<String>,
    /// For a bucket that turns out to be in another `{region}`, if the connector would follow it.
    pub regional_endpoint: Option<String>,
}

#[derive(Clone, Copy, Deserialize, Eq, Hash, PartialEq)]
#[serde(rename_all = "camelCase")]
pub enum Service {
    S3,
    Azure,
    Gcs,
}
