//! What a scan needs from the JVM that it runs in.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::base::calendar::Calendars;
use crate::base::error::Error;

pub struct Host {
    pub calendars: Box<dyn Calendars>,
    pub variant_casts: Box<dyn VariantCasts>,
    /// Asked on the task's thread, while it waits for a fetch or for memory.
    pub is_killed: Box<dyn Fn() -> bool + Send + Sync>,
}

/// Spark's own cast of a variant, for the pairs of types that have no native one.
pub trait VariantCasts: Send + Sync {
    /// The question is pairs of a value and its metadata, or of a string and no metadata. Each of
    /// those and each answer follows its length, in four big-endian bytes. That is -1 for a cast
    /// that fails. A number is answered in big-endian bytes, and a float as the bits of a double.
    fn try_cast(&self, cast: &VariantCast, question: &[u8]) -> Result<Vec<u8>, Error>;
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct VariantCast {
    /// As the plan has it.
    pub field: String,
    /// Leads from that field's type to the target, by position in each struct and by 0 elsewhere.
    pub place: Vec<usize>,
}

/// Tells a file from one that has taken its place.
#[derive(Clone, Debug, Deserialize, PartialEq)]
#[serde(rename_all = "camelCase")]
pub struct Version {
    pub size: u64,
    pub tag: String,
    /// The server's entity tag or generation, by which the two routes can tell that they see the same version.
    pub etag: Option<String>,
    /// False while a later file could still get the same tag, as it can from a coarse clock.
    pub is_settled: bool,
    /// A table format has promised that no other file will have this name.
    pub is_immutable: bool,
}

impl Version {
    /// For a version that the other route has seen. Hadoop's connectors drop the quotes around an entity tag.
    pub fn is_same_as(&self, other: &Self) -> bool {
        let etags = self.etag.as_ref().zip(other.etag.as_ref());
        self.size == other.size
            && (self.is_immutable
                || etags.is_some_and(|(a, b)| a.trim_matches('"') == b.trim_matches('"')))
    }
}

/// In the keys of `object_store`. None at all means anonymous.
pub type Credentials = BTreeMap<String, String>;

/// A file behind Hadoop's `FileSystem`. Every call may block, and any thread may make it.
pub trait HadoopFile: Send + Sync {
    /// The version at the first call.
    fn version(&self, call: u64) -> Result<Version, FailedCall>;

    /// What the file system would sign its next request with.
    fn credentials(&self, call: u64) -> Result<Credentials, FailedCall>;

    /// Exactly `len` bytes of that version.
    fn read(&self, call: u64, start: u64, len: usize) -> Result<Vec<u8>, FailedCall>;

    /// Asks the call with that number to stop, if it is running.
    fn cancel(&self, call: u64);
}

pub struct FailedCall {
    pub error: Error,
    /// Whether the same call may yet succeed.
    pub is_transient: bool,
}

/// The user's key factory, for one Parquet file. It is asked on the task's thread.
pub trait FileKeys: Send + Sync {
    fn ask(&self, request: &KeyRequest) -> Result<Vec<u8>, Error>;
}

#[derive(Serialize)]
#[serde(tag = "kind", content = "of", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum KeyRequest<'a> {
    /// It fails if the file may not be plain.
    Plain,
    /// The answer is empty if there are no keys. Otherwise its first byte says whether to check a
    /// signature, and the rest is the file's part of all associated data.
    Open {
        algorithm: &'a Algorithm,
        footer_key: &'a KeyName,
        is_footer_encrypted: bool,
    },
    Key(&'a KeyName),
}

#[derive(Clone, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Algorithm {
    pub is_ctr: bool,
    pub aad_prefix: Option<Vec<u8>>,
    pub file_unique: Option<Vec<u8>>,
    /// Whether the reader must supply it.
    pub needs_aad_prefix: bool,
}

#[derive(Clone, Eq, Hash, PartialEq, Serialize)]
pub struct KeyName {
    /// None for the footer.
    pub column: Option<Vec<String>>,
    pub metadata: Option<Vec<u8>>,
}
