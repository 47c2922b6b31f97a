//! Spark's types, parsed from its JSON, and the Arrow layout in which each crosses to the JVM.

use std::fmt;
use std::sync::Arc;

use arrow_schema::{DataType as ArrowType, Field as ArrowField, FieldRef};
use serde_json::Value;

use crate::error::{Error, Result};
use crate::literal::Literal;
use crate::request::from_json;

/// The most digits that Spark stores in 32, 64 and 128 bits.
pub const INT_DIGITS: i32 = 9;
pub const LONG_DIGITS: i32 = 18;
pub const MAX_DIGITS: i32 = 38;

#[derive(Clone, Debug, PartialEq)]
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
    /// The intervals carry their names, such as `interval day to second`.
    Months(String),
    Duration(String),
    Variant,
    Struct(Vec<Field>),
    Array(Box<DataType>),
    Map(Box<DataType>, Box<DataType>),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Field {
    pub name: String,
    /// Its name in files, which Delta's column mapping makes another.
    pub stored_name: String,
    pub data_type: DataType,
    pub nullable: bool,
    pub id: Option<i32>,
    /// The value in a file that lacks this field.
    pub default: Literal,
    /// The value in every file, even one that has this field.
    pub constant: Option<Literal>,
    pub role: Role,
}

/// Why a field is in the schema.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    Output,
    /// The filter tests it, or fields inside it.
    Filter,
    /// The filter only asks whether it is NULL.
    NullTest,
    /// Spark's `_metadata`, which no file holds.
    Metadata,
    /// The row's position in the file, as the V1 scan and Iceberg's `_pos` ask for it.
    RowIndex,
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
    fn parse(json: &Value) -> Result<Self> {
        let name = json["name"].as_str().ok_or_else(|| Error::bug("a field has no name"))?;
        let metadata = &json["metadata"];
        if !metadata["__VARIANT_METADATA_KEY"].is_null() {
            return Err(Error::unsupported("fields pushed down into a variant are not native"));
        }
        let id = match &metadata["parquet.field.id"] {
            Value::Null => None,
            id => Some(id.as_i64().and_then(|id| i32::try_from(id).ok()).ok_or_else(|| {
                Error::unsupported(format!("the field id {id} is not a 32-bit integer"))
            })?),
        };
        let literal = |key: &str| metadata[key].as_str().map(|text| from_json(text.as_bytes()));
        Ok(Self {
            name: name.to_owned(),
            stored_name: metadata["sluice.storedName"].as_str().unwrap_or(name).to_owned(),
            data_type: DataType::parse(&json["type"]).map_err(|error| error.in_column(name))?,
            nullable: json["nullable"].as_bool().unwrap_or(true),
            id,
            default: literal("sluice.default").transpose()?.unwrap_or_default(),
            constant: literal("sluice.constant").transpose()?,
            role: match metadata["sluice.role"].as_str() {
                Some("filter") => Role::Filter,
                Some("nullTest") => Role::NullTest,
                Some("metadata") => Role::Metadata,
                Some("rowIndex") => Role::RowIndex,
                Some("unused") => Role::Unused,
                _ => Role::Output,
            },
        })
    }

    /// The fields of a struct type in Spark's JSON.
    pub fn parse_all(json: &Value) -> Result<Vec<Self>> {
        let fields =
            json["fields"].as_array().ok_or_else(|| Error::bug("a struct has no fields"))?;
        fields.iter().map(Self::parse).collect()
    }

    /// Whether this field, or one inside it, has a field id.
    pub fn has_ids(&self) -> bool {
        self.id.is_some() || self.data_type.has_ids()
    }
}

impl DataType {
    pub fn parse(json: &Value) -> Result<Self> {
        if let Some(name) = json.as_str() {
            return Self::named(name)
                .ok_or_else(|| Error::unsupported(format!("the type {name} is not native")));
        }
        let child = |key: &str| Self::parse(&json[key]).map(Box::new);
        match json["type"].as_str() {
            Some("struct") => Ok(Self::Struct(Field::parse_all(json)?)),
            Some("array") => Ok(Self::Array(child("elementType")?)),
            Some("map") => Ok(Self::Map(child("keyType")?, child("valueType")?)),
            Some("udt") => Self::parse(&json["sqlType"]),
            _ => Err(Error::unsupported(format!("the type {json} is not native"))),
        }
    }

    fn named(name: &str) -> Option<Self> {
        let words: Vec<&str> = name.split(['(', ',', ')', ' ']).collect();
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
            Self::Long | Self::Timestamp | Self::TimestampNtz | Self::Duration(_) => {
                ArrowType::Int64
            }
            Self::Float => ArrowType::Float32,
            Self::Double => ArrowType::Float64,
            Self::Decimal { precision: ..=INT_DIGITS, .. } => ArrowType::Int32,
            Self::Decimal { precision: ..=LONG_DIGITS, .. } => ArrowType::Int64,
            // Arrow's default precision and scale: the JVM takes the real ones from Spark.
            Self::Decimal { .. } => ArrowType::Decimal128(38, 10),
            Self::String | Self::Binary => ArrowType::BinaryView,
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
            Self::Months(name) | Self::Duration(name) => name,
            Self::Variant => "variant",
            Self::Decimal { precision, scale } => return write!(f, "decimal({precision},{scale})"),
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
