//! The reader that a scan replaces, with those of its settings that change what it returns.

use serde::Deserialize;

use crate::types::schema::Field;

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase", deny_unknown_fields)]
pub enum Dialect {
    /// Delta reads through it too.
    SparkParquet {
        version: String,
        #[serde(default)]
        settings: ParquetSettings,
    },
    SparkOrc {
        version: String,
        #[serde(default)]
        settings: OrcSettings,
    },
    Iceberg {
        name_mapping: Option<Vec<MappedField>>,
    },
}

#[derive(Clone, Copy, Debug, Deserialize, PartialEq)]
#[serde(rename_all = "UPPERCASE")]
pub enum Format {
    Parquet,
    Orc,
}

impl Dialect {
    /// Of a split that names none.
    pub fn format(&self) -> Format {
        match self {
            Self::SparkParquet { .. } | Self::Iceberg { .. } => Format::Parquet,
            Self::SparkOrc { .. } => Format::Orc,
        }
    }

    /// A reader that has no such settings reads as the defaults do.
    pub fn parquet_settings(&self) -> &ParquetSettings {
        match self {
            Self::SparkParquet { settings, .. } => settings,
            _ => &PARQUET_DEFAULTS,
        }
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct ParquetSettings {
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
    /// Of whole variants. Spark always extracts from a shredded one.
    pub reads_shredded_variants: bool,
    pub pushdown: ParquetPushdown,
}

/// Those of Spark 4.
static PARQUET_DEFAULTS: ParquetSettings = ParquetSettings {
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
    reads_shredded_variants: true,
    pushdown: ParquetPushdown {
        dates: true,
        timestamps: true,
        decimals: true,
        string_predicates: true,
        in_filter_threshold: 10,
    },
};

impl Default for ParquetSettings {
    fn default() -> Self {
        PARQUET_DEFAULTS.clone()
    }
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

#[derive(Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct OrcSettings {
    /// The table's columns, none pruned. Absent while they are being inferred.
    pub table: Option<Vec<Field>>,
    pub forces_positions: bool,
    /// For a file that does not name its calendar.
    pub is_proleptic_by_default: bool,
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
