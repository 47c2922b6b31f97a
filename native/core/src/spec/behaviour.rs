//! The only place that knows Spark's versions, and how the replaced readers differ.
//! Everything else asks for a behaviour by name.

use super::{Dialect, ParquetSettings};
use crate::base::error::{Error, Result};

/// What becomes of a column that cannot be read as the type that is asked for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mismatches {
    FailWhenDecoded,
    FailWhenOpened,
    /// The replaced reader accepts some pairs of types that its specification does not.
    AreNotNative,
}

/// What becomes of a shredded variant that breaks the format's rules.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ShreddingRules {
    /// A missing value or a key in both columns is an error. Of a scalar in both, the typed one counts.
    Spark,
    /// A missing value is a variant null, and of a key in both the typed one counts. A scalar in both is an error.
    Iceberg,
}

#[derive(Clone, Copy, Debug)]
pub struct Behaviours {
    /// Finds a field that has an id by that id, and not by its name.
    pub matches_field_ids: bool,
    /// Refuses a file without field ids if the scan has any, whether or not it matches by them.
    pub requires_field_ids: bool,
    /// Reads a column as a wider type: int as bigint, float as double, a decimal with more digits.
    pub widens_types: bool,
    /// Also reads an integer as a double or a decimal, and a decimal at a larger scale.
    pub widens_numbers: bool,
    /// Reads instants (INT96 and UTC timestamps) as `timestamp_ntz`.
    pub reads_instants_as_ntz: bool,
    /// A struct that has none of the requested fields keeps its own nulls. Otherwise it is NULL.
    pub keeps_struct_nulls: bool,
    /// Infers a group annotated VARIANT as `variant`.
    pub infers_variants: bool,
    /// Reads such a group as nothing else.
    pub refuses_variants_as_structs: bool,
    pub shredding: ShreddingRules,
    /// Looks for old calendars and Impala's time zones. Otherwise stored times are taken as they are.
    pub adjusts_times: bool,
    /// Takes a TIME only from a column of that annotation, and cuts it to its precision. Otherwise
    /// any INT64 counts as microseconds.
    pub checks_times: bool,
    /// Parses each geometry.
    pub checks_wkb: bool,
    /// Reads 16 fixed bytes as a string by writing them as a UUID.
    pub reads_uuids_as_text: bool,
    pub mismatches: Mismatches,
    /// Notices one kind of ORC timestamp read as the other inside arrays and maps too.
    pub checks_timestamps_in_collections: bool,
}

impl Behaviours {
    const ICEBERG: Self = Self {
        matches_field_ids: true,
        requires_field_ids: false,
        widens_types: true,
        widens_numbers: false,
        reads_instants_as_ntz: true,
        keeps_struct_nulls: true,
        infers_variants: true,
        refuses_variants_as_structs: false,
        shredding: ShreddingRules::Iceberg,
        adjusts_times: false,
        checks_times: true,
        checks_wkb: false,
        reads_uuids_as_text: true,
        mismatches: Mismatches::AreNotNative,
        checks_timestamps_in_collections: false,
    };

    pub fn of(dialect: &Dialect) -> Result<Self> {
        Ok(match dialect {
            Dialect::SparkParquet { version, settings } => Self::of_spark(version, settings)?,
            Dialect::SparkOrc { version, .. } => Self {
                requires_field_ids: false,
                keeps_struct_nulls: true,
                mismatches: Mismatches::FailWhenOpened,
                ..Self::of_spark(version, &ParquetSettings::default())?
            },
            Dialect::Iceberg { .. } => Self::ICEBERG,
        })
    }

    fn of_spark(spark_version: &str, settings: &ParquetSettings) -> Result<Self> {
        let mut numbers = spark_version.split(['.', '-']).map(str::parse::<u32>);
        let (Some(Ok(major)), Some(Ok(minor))) = (numbers.next(), numbers.next()) else {
            return Err(Error::unsupported(format!(
                "the Spark version {spark_version} is unknown"
            )));
        };
        let version = (major, minor);
        Ok(Self {
            matches_field_ids: settings.match_field_ids,
            requires_field_ids: !settings.ignore_missing_field_ids,
            widens_types: version >= (4, 0),
            widens_numbers: version >= (4, 0),
            reads_instants_as_ntz: version >= (4, 0),
            keeps_struct_nulls: version >= (4, 1) && !settings.null_struct_if_all_fields_missing,
            infers_variants: version >= (4, 1) && !settings.ignore_variant_annotation,
            refuses_variants_as_structs: version >= (4, 1) && !settings.ignore_variant_annotation,
            shredding: ShreddingRules::Spark,
            adjusts_times: true,
            checks_times: version >= (4, 3),
            checks_wkb: version >= (4, 2),
            reads_uuids_as_text: false,
            mismatches: Mismatches::FailWhenDecoded,
            checks_timestamps_in_collections: version >= (4, 3),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn vendor_suffixes_do_not_hide_the_version() {
        let widens = |version| {
            Behaviours::of_spark(version, &ParquetSettings::default()).map(|b| b.widens_types)
        };
        assert!(!widens("3.5.2-amzn-1").unwrap());
        assert!(widens("4.0-SNAPSHOT").unwrap());
        assert!(widens("latest").is_err());
    }
}
