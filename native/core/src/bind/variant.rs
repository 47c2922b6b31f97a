//! Finds the leaves of a stored variant that an extraction needs.

use std::collections::HashSet;

use super::Step;
use super::resolve::Resolver;
use crate::base::error::{Error, Result};
use crate::format::{Node, NodeKind, SparkPushdown};
use crate::types::schema::{DataType, Extraction, Field, Segment};
use crate::variant::{Extractor, ScalarType, Shredded, Typed};

/// What is asked of one level of a variant.
#[derive(Clone, Copy)]
struct Wanted<'a> {
    path: &'a [Segment],
    target: &'a DataType,
}

const EVERYTHING: Wanted = Wanted { path: &[], target: &DataType::Variant };

/// The children of a group that stores a value.
struct Parts<'n> {
    metadata: Option<&'n Node>,
    value: Option<&'n Node>,
    typed: Option<&'n Node>,
}

impl<'n> Parts<'n> {
    fn of(nodes: &'n [Node], is_top: bool) -> Result<Self> {
        let part = |name| nodes.iter().find(|node| node.name == name);
        let (metadata, value, typed) = (part("metadata"), part("value"), part("typed_value"));
        let is_valid = [metadata, value, typed].iter().flatten().count() == nodes.len()
            && value.or(typed).is_some()
            && metadata.is_some() == is_top;
        if is_valid { Ok(Self { metadata, value, typed }) } else { Err(invalid()) }
    }

    /// Both are there in every row, so they are the variant as they are.
    fn unshredded(&self) -> Option<[&'n Node; 2]> {
        let both = [self.value?, self.metadata?];
        (self.typed.is_none() && both.iter().all(|node| node.required)).then_some(both)
    }
}

impl Resolver<'_> {
    pub(super) fn whole_variant(&mut self, nodes: &[Node]) -> Result<Step> {
        let settings = self.context.plan.dialect.parquet_settings();
        if !settings.reads_shredded_variants && Parts::of(nodes, true)?.unshredded().is_none() {
            return Err(Error::unsupported("spark.sql.variant.allowReadingShredded is off"));
        }
        self.extractor(nodes, &Extraction::default(), &DataType::Variant)
    }

    /// None for a field that is no extraction.
    pub(super) fn extracted(&mut self, nodes: &[Node], field: &Field) -> Option<Result<Step>> {
        Some(self.extractor(nodes, field.extraction()?, &field.data_type))
    }

    fn extractor(
        &mut self,
        nodes: &[Node],
        extraction: &Extraction,
        target: &DataType,
    ) -> Result<Step> {
        let parts = Parts::of(nodes, true)?;
        if let Some([value, metadata]) = parts.unshredded()
            && extraction.path.is_empty()
            && *target == DataType::Variant
        {
            let (value, metadata) = (self.binary(value)?, self.binary(metadata)?);
            let fields = vec![Step::Leaf(value), Step::Leaf(metadata)];
            return Ok(Step::Struct { shape: self.shape_of(metadata), fields });
        }
        let metadata = self.binary(parts.metadata.ok_or_else(invalid)?)?;
        Ok(Step::Variant(Box::new(Extractor {
            name: self.name(),
            extraction: extraction.clone(),
            target: target.clone(),
            projection: Vec::new(),
            shape: self.shape_of(metadata),
            root: self.shredded(&parts, Wanted { path: &extraction.path, target })?,
        })))
    }

    fn shredded(&mut self, parts: &Parts, wanted: Wanted) -> Result<Shredded> {
        let typed = match parts.typed {
            Some(node) => self.within(&node.name, |this| this.typed(node, wanted))?,
            None => None,
        };
        let value = parts.value.filter(|_| wanted.path.is_empty() || typed.is_none());
        Ok(Shredded { group: None, value: value.map(|node| self.binary(node)).transpose()?, typed })
    }

    /// None if the path leads elsewhere.
    fn typed(&mut self, node: &Node, wanted: Wanted) -> Result<Option<Typed>> {
        let further = |path| Wanted { path, ..wanted };
        let whole = |target| Wanted { path: &[], target };
        Ok(match (&node.kind, wanted.path, wanted.target) {
            (NodeKind::Struct(nodes), [Segment::Key(key), rest @ ..], _) => {
                let found = nodes.iter().filter(|node| node.name == *key);
                self.object(found.map(|node| (node, further(rest))).collect())?
            }
            (NodeKind::Struct(nodes), [], DataType::Struct(fields)) => {
                let wanted_of = |node: &Node| {
                    let mut named = fields.iter().filter(|field| field.name == node.name);
                    let first = whole(&named.next()?.data_type);
                    Some(if named.next().is_none() { first } else { EVERYTHING })
                };
                let mut named =
                    Vec::from_iter(nodes.iter().filter_map(|node| Some((node, wanted_of(node)?))));
                if named.is_empty() {
                    // It tells which rows have an object.
                    named.extend(nodes.first().map(|node| (node, EVERYTHING)));
                }
                self.object(named)?
            }
            (NodeKind::Struct(nodes), [], _) => {
                self.object(nodes.iter().map(|node| (node, EVERYTHING)).collect())?
            }
            (NodeKind::List(element), [Segment::Index(_), rest @ ..], _) => {
                self.array(element, further(rest))?
            }
            (NodeKind::List(element), [], DataType::Array(target)) => {
                self.array(element, whole(target))?
            }
            (NodeKind::List(element), [], _) => self.array(element, EVERYTHING)?,
            (NodeKind::Leaf(leaf), [], _) => Some(self.scalar(*leaf)?),
            (NodeKind::Leaf(_) | NodeKind::Struct(_) | NodeKind::List(_), ..) => None,
            _ => return Err(invalid()),
        })
    }

    fn object(&mut self, nodes: Vec<(&Node, Wanted)>) -> Result<Option<Typed>> {
        let names: HashSet<_> = nodes.iter().map(|(node, _)| &node.name).collect();
        if names.len() < nodes.len() {
            return Err(invalid());
        }
        let (mut fields, mut shape) = (Vec::new(), None);
        for (node, wanted) in nodes {
            let (field, read) = self.member(&node.name, node, wanted)?;
            shape = shape.or_else(|| Some(self.shape_of(read)));
            fields.push((node.name.clone(), field));
        }
        Ok(shape.map(|shape| Typed::Object(shape, fields)))
    }

    fn array(&mut self, node: &Node, wanted: Wanted) -> Result<Option<Typed>> {
        let (element, read) = self.member("element", node, wanted)?;
        Ok(Some(Typed::Array(self.shape_of(read), Box::new(element))))
    }

    /// With a read that lies under it.
    fn member(&mut self, name: &str, node: &Node, wanted: Wanted) -> Result<(Shredded, usize)> {
        let NodeKind::Struct(nodes) = &node.kind else { return Err(invalid()) };
        self.within(name, |this| {
            let parts = Parts::of(nodes, false)?;
            let mut member = this.shredded(&parts, wanted)?;
            if member.reads().is_empty() {
                member = this.shredded(&parts, EVERYTHING)?;
            }
            let read = *member.reads().first().ok_or_else(invalid)?;
            let group = (!node.required).then(|| this.shape_of(read));
            Ok((Shredded { group, ..member }, read))
        })
    }

    fn scalar(&mut self, leaf: usize) -> Result<Typed> {
        if self.file.is_uuid(leaf) {
            return Ok(Typed::Scalar(self.part(leaf, &DataType::Binary), ScalarType::Uuid));
        }
        let stored = self.file.spark_type(leaf).ok().and_then(|name| DataType::named(&name));
        let (kind, stored) =
            stored.and_then(|stored| Some((ScalarType::of(&stored)?, stored))).ok_or_else(
                || Error::unsupported("a variant is shredded to a type that Spark's variant lacks"),
            )?;
        Ok(Typed::Scalar(self.part(leaf, &stored), kind))
    }

    fn binary(&mut self, node: &Node) -> Result<usize> {
        let NodeKind::Leaf(leaf) = node.kind else { return Err(invalid()) };
        self.within(&node.name, |this| Ok(this.part(leaf, &DataType::Binary)))
    }

    /// Spark skips by no part of a variant.
    fn part(&mut self, leaf: usize, stored: &DataType) -> usize {
        let read = self.leaf(leaf, stored);
        self.reads[read].spark_pushdown = SparkPushdown::default();
        read
    }
}

fn invalid() -> Error {
    Error::unsupported("the layout of a variant breaks the format's rules")
}
