//! Spark's types, the fields of a scan, and the Arrow layout in which each crosses to the JVM.

use std::fmt;
use std::sync::Arc;

use arrow_schema::{DataType as ArrowType, Field as ArrowField, FieldRef};
use serde::Deserialize;

use crate::base::error::{Error, Result};
use crate::types::literal::Literal;

/// The names from a top-level field down through structs, spelled as the scan spells them.
pub type ColumnPath = Vec<String>;

/// The most digits that Spark stores in 32, 64 and 128 bits.
const INT_DIGITS: i32 = 9;
pub const LONG_DIGITS: i32 = 18;
pub const MAX_DIGITS: i32 = 38;

/// The integer in which Spark stores a decimal's digits.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub enum DecimalWidth {
    Bits32,
    Bits64,
    Bits128,
}

impl DecimalWidth {
    pub fn of(precision: i32) -> Self {
        if precision <= INT_DIGITS {
            Self::Bits32
        } else if precision <= LONG_DIGITS {
            Self::Bits64
        } else {
            Self::Bits128
        }
    }
}

#[derive(Clone, Debug, Deserialize, PartialEq)]
#[serde(from = "SentType")]
pub enum DataType {
    Void,
    Boolean,
    Byte,
    Short,
    Int,
    Long,
    Float,
    Double,
    Decimal {
        precision: i32,
        scale: i32,
    },
    String,
    Binary,
    Date,
    Timestamp,
    TimestampNtz,
    /// Nanoseconds of the day. These two are cut to `precision` digits of a second.
    Time {
        precision: u32,
    },
    /// Microseconds, and the nanoseconds within each.
    TimestampNanos {
        precision: u32,
        is_ntz: bool,
    },
    /// The SRID in four little-endian bytes, and then WKB.
    Spatial {
        srid: i32,
        is_geography: bool,
    },
    /// The intervals carry their names, such as `interval day to second`.
    Months(String),
    Duration(String),
    Variant,
    Struct(Vec<Field>),
    Array(Box<DataType>),
    Map(Box<DataType>, Box<DataType>),
    /// A type that is not native, by its name.
    Other(String),
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
enum SentType {
    /// As Spark's JSON spells it.
    Named(String),
    Struct(Vec<Field>),
    Array(Box<DataType>),
    Map(Box<DataType>, Box<DataType>),
}

impl From<SentType> for DataType {
    fn from(sent: SentType) -> Self {
        match sent {
            SentType::Named(name) => Self::named(&name).unwrap_or(Self::Other(name)),
            SentType::Struct(fields) => Self::Struct(fields),
            SentType::Array(element) => Self::Array(element),
            SentType::Map(key, value) => Self::Map(key, value),
        }
    }
}

#[derive(Clone, Debug, Deserialize, PartialEq)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Field {
    pub name: String,
    pub data_type: DataType,
    pub nullable: bool,
    pub id: Option<i32>,
    #[serde(default)]
    pub origin: Origin,
    #[serde(default)]
    pub role: Role,
}

/// Where a field's values come from.
#[derive(Clone, Debug, Deserialize, PartialEq)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Origin {
    Stored {
        /// Its name in files, where Delta's column mapping makes that another.
        name: Option<String>,
        /// The value in a file that lacks the field.
        default: Literal,
    },
    /// The value in every file, even one that has the field.
    Constant(Literal),
    /// The row's position in the file, as the V1 scan and Iceberg's `_pos` ask for it.
    RowIndex,
    /// Spark's `_metadata`, which no file holds.
    FileMetadata,
    /// A part of the variant that is stored in the place of the struct around it.
    Extracted(Extraction),
    /// Iceberg's row lineage. A NULL stands for the split's constant, to which a row's id adds its position.
    Inherited { adds_position: bool },
}

/// What Spark has pushed into the scan of a variant. The default takes all of it.
#[derive(Clone, Debug, Default, Deserialize, PartialEq)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Extraction {
    pub path: Vec<Segment>,
    /// Otherwise a cast that fails gives NULL.
    pub fails_on_error: bool,
    /// For the JVM, when it is asked to cast.
    pub field: String,
}

#[derive(Clone, Debug, Deserialize, PartialEq)]
#[serde(untagged)]
pub enum Segment {
    Key(String),
    Index(usize),
}

impl Default for Origin {
    fn default() -> Self {
        Self::Stored { name: None, default: Literal::Null }
    }
}

/// Why a field is read.
#[derive(Clone, Copy, Debug, Default, Deserialize, PartialEq)]
#[serde(rename_all = "camelCase")]
pub enum Role {
    #[default]
    Output,
    /// The filter tests it, or fields inside it.
    Filter,
    /// The filter only asks whether it is NULL.
    NullTest,
    /// Only the filter needs it, but it must keep its place among the columns.
    Unused,
}

/// A field under structs, and its position at each level.
pub fn locate<'a>(mut fields: &'a [Field], path: &[String]) -> Result<(Vec<usize>, &'a Field)> {
    let unknown = || Error::bug(format!("the schema has no field {path:?}"));
    let (mut positions, mut found) = (Vec::new(), None);
    for name in path {
        let position = fields.iter().position(|field| field.name == *name).ok_or_else(unknown)?;
        positions.push(position);
        found = Some(&fields[position]);
        fields =
            if let DataType::Struct(inner) = &fields[position].data_type { inner } else { &[] };
    }
    Ok((positions, found.ok_or_else(unknown)?))
}

impl Field {
    pub fn stored_name(&self) -> &str {
        match &self.origin {
            Origin::Stored { name: Some(name), .. } => name,
            _ => &self.name,
        }
    }

    /// Its value in a file that lacks it.
    pub fn default(&self) -> &Literal {
        if let Origin::Stored { default, .. } = &self.origin { default } else { &Literal::Null }
    }

    /// Fails as unsupported if its type, or one inside it, is not native.
    pub fn check_native(&self, is_parquet: bool) -> Result<()> {
        self.data_type.check_native(is_parquet).map_err(|error| error.in_column(&self.name))
    }

    pub fn extraction(&self) -> Option<&Extraction> {
        if let Origin::Extracted(extraction) = &self.origin { Some(extraction) } else { None }
    }

    /// Whether this field, or one inside it, has a field id.
    pub fn has_ids(&self) -> bool {
        self.id.is_some() || self.data_type.has_ids()
    }
}

impl DataType {
    fn check_native(&self, is_parquet: bool) -> Result<()> {
        match self {
            Self::Time { .. } | Self::TimestampNanos { .. } | Self::Spatial { .. }
                if is_parquet =>
            {
                Ok(())
            }
            Self::Time { .. }
            | Self::TimestampNanos { .. }
            | Self::Spatial { .. }
            | Self::Other(_) => Err(Error::unsupported(format!("the type {self} is not native"))),
            Self::Struct(fields) => {
                fields.iter().try_for_each(|field| field.check_native(is_parquet))
            }
            Self::Array(element) => element.check_native(is_parquet),
            Self::Map(key, value) => {
                key.check_native(is_parquet).and(value.check_native(is_parquet))
            }
            _ => Ok(()),
        }
    }

    pub fn named(name: &str) -> Option<Self> {
        let words: Vec<&str> = name.split(['(', ',', ')', ' ']).collect();
        let digits_of_second = |text: &str| text.parse().ok().filter(|digits| *digits <= 9);
        Some(match words[..] {
            ["void"] => Self::Void,
            ["boolean"] => Self::Boolean,
            ["byte"] => Self::Byte,
            ["short"] => Self::Short,
            ["integer"] => Self::Int,
            ["long"] => Self::Long,
            ["float"] => Self::Float,
            ["double"] => Self::Double,
            ["decimal", precision, scale, ..] => {
                Self::Decimal { precision: precision.parse().ok()?, scale: scale.parse().ok()? }
            }
            ["string" | "char" | "varchar", ..] => Self::String,
            ["binary"] => Self::Binary,
            ["date"] => Self::Date,
            ["timestamp"] => Self::Timestamp,
            ["timestamp_ntz"] => Self::TimestampNtz,
            ["time", precision, ""] => Self::Time { precision: digits_of_second(precision)? },
            [kind @ ("timestamp_ltz" | "timestamp_ntz"), precision, ""] => Self::TimestampNanos {
                precision: digits_of_second(precision)?,
                is_ntz: kind == "timestamp_ntz",
            },
            [kind @ ("geometry" | "geography"), srid, ""] => {
                Self::Spatial { srid: srid.parse().ok()?, is_geography: kind == "geography" }
            }
            ["interval", "year" | "month", ..] => Self::Months(name.to_owned()),
            ["interval", _, ..] => Self::Duration(name.to_owned()),
            ["variant"] => Self::Variant,
            _ => return None,
        })
    }

    pub fn has_ids(&self) -> bool {
        match self {
            Self::Struct(fields) => fields.iter().any(Field::has_ids),
            Self::Array(element) => element.has_ids(),
            Self::Map(key, value) => key.has_ids() || value.has_ids(),
            _ => false,
        }
    }

    pub fn is_nested(&self) -> bool {
        matches!(self, Self::Struct(_) | Self::Array(_) | Self::Map(..))
    }

    /// What Spark stores for this type. Strings may also cross as a dictionary of this layout.
    pub fn layout(&self) -> ArrowType {
        match self {
            Self::Void | Self::Boolean => ArrowType::Boolean,
            Self::Byte => ArrowType::Int8,
            Self::Short => ArrowType::Int16,
            Self::Int | Self::Date | Self::Months(_) => ArrowType::Int32,
            Self::Long
            | Self::Timestamp
            | Self::TimestampNtz
            | Self::Duration(_)
            | Self::Time { .. } => ArrowType::Int64,
            Self::TimestampNanos { .. } => struct_layout([ArrowType::Int64, ArrowType::Int16]),
            Self::Float => ArrowType::Float32,
            Self::Double => ArrowType::Float64,
            Self::Decimal { precision, .. } => match DecimalWidth::of(*precision) {
                DecimalWidth::Bits32 => ArrowType::Int32,
                DecimalWidth::Bits64 => ArrowType::Int64,
                // Arrow's default precision and scale: the JVM takes the real ones from Spark.
                DecimalWidth::Bits128 => ArrowType::Decimal128(38, 10),
            },
            Self::Other(_) => ArrowType::Null,
            Self::String | Self::Binary | Self::Spatial { .. } => ArrowType::BinaryView,
            Self::Variant => struct_layout([ArrowType::BinaryView, ArrowType::BinaryView]),
            Self::Struct(fields) => struct_layout(fields.iter().map(|f| f.data_type.layout())),
            Self::Array(element) => ArrowType::List(child_field(element.layout())),
            Self::Map(key, value) => {
                ArrowType::List(child_field(struct_layout([key.layout(), value.layout()])))
            }
        }
    }
}

/// What one slot of an array takes, without a list's elements or the bytes of a long string.
pub fn slot_bytes(layout: &ArrowType) -> usize {
    match layout {
        ArrowType::Struct(fields) => {
            1 + fields.iter().map(|field| slot_bytes(field.data_type())).sum::<usize>()
        }
        ArrowType::List(_) => size_of::<i32>(),
        ArrowType::BinaryView => size_of::<u128>(),
        other => other.primitive_width().unwrap_or(1),
    }
}

fn struct_layout(children: impl IntoIterator<Item = ArrowType>) -> ArrowType {
    ArrowType::Struct(children.into_iter().map(child_field).collect())
}

/// Children bind by position, so they need no names.
pub fn child_field(layout: ArrowType) -> FieldRef {
    Arc::new(ArrowField::new("", layout, true))
}

/// Spark's `catalogString`.
impl fmt::Display for DataType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Void => "void",
            Self::Boolean => "boolean",
            Self::Byte => "tinyint",
            Self::Short => "smallint",
            Self::Int => "int",
            Self::Long => "bigint",
            Self::Float => "float",
            Self::Double => "double",
            Self::String => "string",
            Self::Binary => "binary",
            Self::Date => "date",
            Self::Timestamp => "timestamp",
            Self::TimestampNtz => "timestamp_ntz",
            Self::Months(name) | Self::Duration(name) | Self::Other(name) => name,
            Self::Variant => "variant",
            Self::Decimal { precision, scale } => return write!(f, "decimal({precision},{scale})"),
            Self::Time { precision } => return write!(f, "time({precision})"),
            Self::TimestampNanos { precision, is_ntz } => {
                return write!(f, "timestamp_{}({precision})", if *is_ntz { "ntz" } else { "ltz" });
            }
            Self::Spatial { srid, is_geography } => {
                return write!(
                    f,
                    "{}({srid})",
                    if *is_geography { "geography" } else { "geometry" }
                );
            }
            Self::Array(element) => return write!(f, "array<{element}>"),
            Self::Map(key, value) => return write!(f, "map<{key},{value}>"),
            Self::Struct(fields) => {
                let fields: Vec<_> = fields
                    .iter()
                    .map(|field| format!("{}:{}", field.name, field.data_type))
                    .collect();
                return write!(f, "struct<{}>", fields.join(","));
            }
        })
    }
}
