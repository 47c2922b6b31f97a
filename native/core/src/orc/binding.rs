//! Makes a file's fields answer to the names by which the replaced reader would find them.

use std::collections::HashSet;

use serde_json::Value;

use super::schema::Schema;
use crate::error::{Error, Fault, Result};
use crate::format::{Node, NodeKind};
use crate::request::Orc;

pub fn name_as_spark_does(fields: &mut Vec<Node>, table: &Orc, case_sensitive: bool) -> Result<()> {
    if is_positional(fields, table)? {
        let columns = children(&table.schema);
        if fields.len() > columns.len() {
            return Err(Fault::Unreadable(format!(
                "its {} columns bind by position, but the schema has only {}. Supply a schema \
                 with all of them",
                fields.len(),
                columns.len()
            ))
            .into());
        }
        for (field, column) in fields.iter_mut().zip(columns) {
            field.name = column["name"].as_str().unwrap_or_default().to_owned();
        }
    }
    // Spark refuses an ambiguous name only at the top.
    if case_sensitive {
        keep_last_of_each_name(fields, true);
    }
    fields.iter_mut().for_each(|field| drop_shadowed(field, case_sensitive));
    Ok(())
}

pub fn check_for_iceberg(schema: &Schema) -> Result<()> {
    // Only Hive makes files without a byte, for its empty buckets.
    if schema.columns.is_empty() {
        return Err(Error::corrupt("it is empty, and so not an ORC file"));
    }
    // ORC's library matches them by position to whichever columns a query selects.
    if !schema.fields.is_empty() && schema.fields.iter().all(is_numbered) {
        return Err(Error::unsupported("columns named _col0, _col1 and so on are not native"));
    }
    Ok(())
}

fn is_numbered(field: &Node) -> bool {
    let is_number = |text: &str| !text.is_empty() && text.bytes().all(|c| c.is_ascii_digit());
    field.name.strip_prefix("_col").is_some_and(is_number)
}

fn is_positional(fields: &[Node], table: &Orc) -> Result<bool> {
    let is_positional = table.forces_positions || fields.iter().all(is_numbered);
    // Spark then goes by position, and the library under it by name.
    if !is_positional && fields.iter().all(|field| field.name.starts_with("_col")) {
        return Err(Error::unsupported("columns that all start with _col are not native"));
    }
    Ok(is_positional)
}

fn drop_shadowed(node: &mut Node, case_sensitive: bool) {
    match &mut node.kind {
        NodeKind::Struct(fields) | NodeKind::Variant(fields) => {
            keep_last_of_each_name(fields, case_sensitive);
            fields.iter_mut().for_each(|field| drop_shadowed(field, case_sensitive));
        }
        NodeKind::List(element) => drop_shadowed(element, case_sensitive),
        NodeKind::Map(key, value) => {
            drop_shadowed(key, case_sensitive);
            drop_shadowed(value, case_sensitive);
        }
        NodeKind::Leaf(_) | NodeKind::Malformed(_) => {}
    }
}

fn keep_last_of_each_name(fields: &mut Vec<Node>, case_sensitive: bool) {
    let mut seen = HashSet::new();
    fields.reverse();
    fields.retain(|Node { name, .. }| {
        seen.insert(if case_sensitive { name.clone() } else { name.to_lowercase() })
    });
    fields.reverse();
}

/// Spark looks for one kind of timestamp read as the other by position, whatever the names are.
pub struct TimestampCheck<'a> {
    pub schema: &'a Schema,
    pub enters_collections: bool,
}

impl TimestampCheck<'_> {
    pub fn fails(&self, fields: &[Node], structure: &Value) -> bool {
        let mut pairs = fields.iter().zip(children(structure));
        pairs.any(|(field, column)| self.fails_on(field, &column["type"]))
    }

    fn fails_on(&self, node: &Node, wanted: &Value) -> bool {
        match &node.kind {
            NodeKind::Leaf(leaf) => matches!(
                (self.schema.columns[*leaf].inferred().as_str(), wanted.as_str()),
                ("timestamp", Some("timestamp_ntz")) | ("timestamp_ntz", Some("timestamp"))
            ),
            NodeKind::Struct(fields) => self.fails(fields, wanted),
            NodeKind::List(element) if self.enters_collections => {
                self.fails_on(element, &wanted["elementType"])
            }
            NodeKind::Map(key, value) if self.enters_collections => {
                self.fails_on(key, &wanted["keyType"]) || self.fails_on(value, &wanted["valueType"])
            }
            _ => false,
        }
    }
}

fn children(structure: &Value) -> &[Value] {
    structure["fields"].as_array().map_or(&[], Vec::as_slice)
}
