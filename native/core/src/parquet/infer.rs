//! Schema inference for the files on which Spark's fails.

use serde_json::{Value, json};

use super::schema::{Leaf, Schema};
use super::types::{Annotation, Physical};
use crate::convert::TimeUnit;
use crate::format::{Node, NodeKind};
use crate::scan::Context;
use crate::schema::MAX_DIGITS;

/// Marks a field whose `binary` stands in for a type that Spark lacks. Its value names that type.
const PLACEHOLDER_KEY: &str = "sluice.placeholder";

pub fn infer(schema: &Schema, context: &Context) -> Value {
    Inference { leaves: &schema.leaves, context }.structure(&schema.fields)
}

struct Inference<'a> {
    leaves: &'a [Leaf],
    context: &'a Context,
}

/// A Spark type, or else the name of the stored type that has none.
type Inferred<T> = Result<T, String>;

impl Inference<'_> {
    fn structure(&self, nodes: &[Node]) -> Value {
        let field = |node: &Node| {
            // Only fields have metadata, so an array or a map of such a type is replaced whole.
            let (data_type, metadata) = match self.data_type(node) {
                Ok(data_type) => (data_type, json!({})),
                Err(stored) => (json!("binary"), json!({ PLACEHOLDER_KEY: stored })),
            };
            json!({"name": node.name, "type": data_type, "nullable": true, "metadata": metadata})
        };
        json!({"type": "struct", "fields": nodes.iter().map(field).collect::<Vec<_>>()})
    }

    fn data_type(&self, node: &Node) -> Inferred<Value> {
        Ok(match &node.kind {
            NodeKind::Leaf(leaf) => self.leaf_type(&self.leaves[*leaf])?.into(),
            NodeKind::Variant(_) if self.context.behaviours.infers_variants => json!("variant"),
            NodeKind::Struct(fields) | NodeKind::Variant(fields) => self.structure(fields),
            NodeKind::List(element) => {
                let element = self.data_type(element).map_err(|e| format!("a list of {e}"))?;
                json!({"type": "array", "elementType": element, "containsNull": true})
            }
            NodeKind::Map(key, value) => {
                let part = |node| self.data_type(node).map_err(|e| format!("a map of {e}"));
                let (key, value) = (part(key)?, part(value)?);
                json!({"type": "map", "keyType": key, "valueType": value, "valueContainsNull": true})
            }
            NodeKind::Malformed(flaw) => return Err(flaw.clone()),
        })
    }

    fn leaf_type(&self, leaf: &Leaf) -> Inferred<String> {
        let settings = &self.context.settings;
        let name = match (leaf.physical, leaf.annotation) {
            (_, Annotation::Decimal { precision: precision @ ..=MAX_DIGITS, scale }) => {
                return Ok(format!("decimal({precision},{scale})"));
            }
            (_, Annotation::Decimal { precision, scale }) => {
                return Err(format!("DECIMAL({precision},{scale})"));
            }
            (Physical::Int64, Annotation::Timestamp { unit: TimeUnit::Nanos, .. }) => {
                if !settings.nanos_as_long {
                    return Err("INT64 TIMESTAMP(NANOS)".to_owned());
                }
                "long"
            }
            (_, Annotation::Timestamp { utc: false, .. }) if settings.infer_timestamp_ntz => {
                "timestamp_ntz"
            }
            (_, Annotation::Timestamp { .. }) => "timestamp",
            (physical, Annotation::Time(_)) => return Err(format!("{physical} TIME")),
            (_, Annotation::Interval) => return Err("INTERVAL".to_owned()),
            (_, Annotation::Text) => "string",
            (_, Annotation::Date) => "date",
            (_, Annotation::Float16) | (Physical::Float, _) => "float",
            (_, Annotation::Int { bits: 8, signed: true }) => "byte",
            (_, Annotation::Int { bits: 16, signed: true } | Annotation::Int { bits: 8, .. }) => {
                "short"
            }
            (_, Annotation::Int { bits: 32, signed: false }) => "long",
            (_, Annotation::Int { bits: 64, signed: false }) => "decimal(20,0)",
            (Physical::Boolean, _) => "boolean",
            (Physical::Int32, _) => "integer",
            (Physical::Int64, _) => "long",
            (Physical::Double, _) => "double",
            (Physical::Int96, _) if settings.int96_as_timestamp => "timestamp",
            (Physical::Int96, _) => return Err("INT96".to_owned()),
            (Physical::Bytes, Annotation::None) if settings.binary_as_string => "string",
            (Physical::Bytes | Physical::FixedBytes(_), _) => "binary",
        };
        Ok(name.to_owned())
    }
}
