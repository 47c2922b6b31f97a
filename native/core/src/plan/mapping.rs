//! Gives field ids to a file of an Iceberg table that was written without them.

use crate::error::{Error, Result};
use crate::format::{Node, NodeKind};
use crate::request::{Iceberg, MappedField};
use crate::schema::Field;

/// By the table's name mapping, or else by position, as Iceberg's reader does.
pub fn with_ids(nodes: &[Node], table: &Iceberg, schema: &[Field]) -> Result<Vec<Node>> {
    let mut nodes = nodes.to_vec();
    match &table.name_mapping {
        Some(mapping) => nodes.iter_mut().for_each(|node| map_field(node, mapping)),
        None if schema.iter().any(|field| field.data_type.has_ids()) => {
            return Err(Error::unsupported(
                "structs in a file without field ids need the table's schema.name-mapping.default",
            ));
        }
        None => nodes.iter_mut().zip(1..).for_each(|(node, id)| node.id = Some(id)),
    }
    Ok(nodes)
}

fn map_field(node: &mut Node, mapping: &[MappedField]) {
    let name = node.name.clone();
    map_as(node, &name, mapping);
}

fn map_as(node: &mut Node, name: &str, mapping: &[MappedField]) {
    let is_named = |mapped: &&MappedField| mapped.names.iter().any(|known| known == name);
    let Some(MappedField { id, fields, .. }) = mapping.iter().find(is_named) else { return };
    node.id = *id;
    match &mut node.kind {
        NodeKind::Struct(nodes) => nodes.iter_mut().for_each(|node| map_field(node, fields)),
        NodeKind::List(element) => map_as(element, "element", fields),
        NodeKind::Map(key, value) => {
            map_as(key, "key", fields);
            map_as(value, "value", fields);
        }
        NodeKind::Leaf(_) | NodeKind::Variant(_) | NodeKind::Malformed(_) => {}
    }
}
