//! The one error type, cut by what Spark must do about it.

use std::any::Any;
use std::sync::Arc;

use serde::Serialize;

use crate::base::host::VariantCast;

const IGNORE_VARIANTS: &str = "spark.sql.parquet.ignoreVariantAnnotation";

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong. The JVM maps each kind to the exception that Spark's own reader would throw,
/// and that decides whether `ignoreCorruptFiles` may skip the file.
#[derive(Clone, Debug, PartialEq, Serialize, thiserror::Error)]
#[serde(tag = "kind", content = "detail", rename_all = "camelCase")]
pub enum Fault {
    #[error("the file does not exist")]
    Missing,
    /// The storage failed, which says nothing about the file.
    #[error("{0}")]
    Storage(String),
    #[error(
        "the file was replaced while it was being read, or was written to. Run the query again"
    )]
    Replaced,
    #[error("the task was killed")]
    Killed,
    #[error("{0}. Restore or rewrite the file, or skip it with the option ignoreCorruptFiles")]
    Corrupt(String),
    #[error(
        "its encrypted bytes fail their check. Use the key that it was written with, or restore it"
    )]
    Tampered,
    /// Its keys cannot be had.
    #[error("{0}")]
    Crypto(String),
    /// The JVM parses it again, to raise Spark's error.
    #[error("a value is not valid WKB. Read the column as binary")]
    Geometry { is_geography: bool, wkb: Vec<u8> },
    /// A leaf that Spark refuses to convert. The fields are spelled as in Spark's message.
    #[error("{stored} cannot be read as {requested}")]
    Mismatch { path: String, stored: String, requested: String },
    /// The read schema does not fit the file, in a way that Spark treats like corruption.
    #[error("{0}")]
    Incompatible(String),
    /// One kind of timestamp is read as the other, which Spark refuses in ORC.
    #[error("timestamp and timestamp_ntz cannot be read as each other")]
    TimestampKind { as_ntz: bool },
    #[error(
        "a variant cannot be read as {0}. Read it as variant, or set {IGNORE_VARIANTS} to true"
    )]
    VariantAsStruct(String),
    #[error("a variant is malformed. Restore or rewrite the file")]
    Variant(VariantFlaw),
    /// The JVM repeats the cast, to raise Spark's error.
    #[error("a variant cannot be cast. Use try_variant_get to read it as NULL")]
    VariantCast { cast: VariantCast, value: Vec<u8>, metadata: Vec<u8> },
    #[error("the name {name} matches {matches}")]
    AmbiguousName { name: String, matches: String },
    #[error("the field id {id} matches {matches}")]
    AmbiguousId { id: i32, matches: String },
    /// A value from before the calendar switch, in a file that does not say which calendar it uses.
    #[error("a date or timestamp is too old to read from {format} without a rebase mode")]
    AncientValue { format: &'static str },
    /// Arithmetic that overflows in Spark's reader too.
    #[error("long overflow: {0}")]
    Overflow(String),
    /// The aggregate function at this position has overflowed, for which Spark has an error of its own.
    #[error("a sum has overflowed")]
    SumOverflow(usize),
    /// Sound data that cannot be given to Spark as requested. Never skipped.
    #[error("{0}")]
    Unreadable(String),
    #[error(
        "{0} bytes of native memory could not be allocated. Raise spark.executor.memoryOverhead"
    )]
    OutOfMemory(usize),
    /// The row-group loop then tries again with fewer rows, so it never reaches the JVM.
    #[error("a batch is too large")]
    BatchOverflow,
    /// Not native: Spark's reader may take over, if no row has been returned.
    #[error("{0}")]
    Unsupported(String),
    /// A call into the JVM threw, and its exception is pending.
    #[error("a call into the JVM failed")]
    Java,
    /// Hadoop's file system threw.
    #[error("the file system failed")]
    Thrown(#[serde(skip)] Thrown),
    #[error("internal error, please report it: {0}")]
    Bug(String),
}

/// Spark's error conditions, with their parameters.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "condition")]
pub enum VariantFlaw {
    #[serde(rename = "MALFORMED_VARIANT")]
    Malformed,
    #[serde(rename = "UNKNOWN_PRIMITIVE_TYPE_IN_VARIANT")]
    UnknownType { id: u8 },
    #[serde(rename = "VARIANT_DUPLICATE_KEY")]
    DuplicateKey { key: String },
}

/// An exception that was caught on one thread, to be thrown again on the task's.
#[derive(Clone, Debug)]
pub struct Thrown(pub Arc<dyn Any + Send + Sync>);

impl PartialEq for Thrown {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

/// For statistics and indexes, without which a file can still be read.
pub fn unless_corrupt<T>(read: Result<T>) -> Result<Option<T>> {
    match read {
        Err(error) if error.is_corrupt() => Ok(None),
        read => read.map(Some),
    }
}

/// A fault and where it happened. Callers add the place on the way out, so success pays nothing.
#[derive(Debug, Serialize)]
pub struct Error(Box<Located>);

#[derive(Debug, Serialize)]
struct Located {
    #[serde(flatten)]
    fault: Fault,
    file: Option<String>,
    column: Option<String>,
}

impl Error {
    pub fn corrupt(detail: impl Into<String>) -> Self {
        Fault::Corrupt(detail.into()).into()
    }

    pub fn unsupported(reason: impl Into<String>) -> Self {
        Fault::Unsupported(reason.into()).into()
    }

    pub fn bug(detail: impl ToString) -> Self {
        Fault::Bug(detail.to_string()).into()
    }

    pub fn fault(&self) -> &Fault {
        &self.0.fault
    }

    pub fn is_corrupt(&self) -> bool {
        matches!(self.0.fault, Fault::Corrupt(_) | Fault::Tampered)
    }

    /// Whether other rows of the same column could be read without it.
    pub fn is_about_rows(&self) -> bool {
        use Fault::{AncientValue, Corrupt, Incompatible, Mismatch, Overflow, Unreadable};
        matches!(
            self.0.fault,
            AncientValue { .. }
                | Corrupt(_)
                | Incompatible(_)
                | Mismatch { .. }
                | Overflow(_)
                | Unreadable(_)
                | Fault::Geometry { .. }
                | Fault::Tampered
                | Fault::Variant(_)
                | Fault::VariantCast { .. }
        )
    }

    /// While the JVM's exception is pending, the only thing left to do is return.
    pub fn is_java(&self) -> bool {
        self.0.fault == Fault::Java
    }

    pub fn in_file(mut self, file: &str) -> Self {
        self.0.file.get_or_insert_with(|| file.to_owned());
        self
    }

    pub fn in_column(mut self, column: &str) -> Self {
        self.0.column.get_or_insert_with(|| column.to_owned());
        self
    }
}

impl From<Fault> for Error {
    fn from(fault: Fault) -> Self {
        Self(Box::new(Located { fault, file: None, column: None }))
    }
}

/// Arrow refuses an array only when Sluice built it wrongly.
impl From<arrow_schema::ArrowError> for Error {
    fn from(error: arrow_schema::ArrowError) -> Self {
        Self::bug(error)
    }
}

impl std::fmt::Display for Error {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match (&self.0.file, &self.0.column) {
            (Some(file), Some(column)) => write!(f, "{file}, column {column}: ")?,
            (Some(file), None) => write!(f, "{file}: ")?,
            (None, Some(column)) => write!(f, "column {column}: ")?,
            (None, None) => {}
        }
        self.0.fault.fmt(f)
    }
}

impl std::error::Error for Error {}
