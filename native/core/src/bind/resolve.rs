//! Resolves the read schema against one file's schema.

use std::collections::{HashMap, HashSet};

use arrow_schema::DataType as ArrowType;

use super::mapping::with_ids;
use super::names::Siblings;
use super::{LeafRead, ShapeRef, Step, Use};
use crate::base::error::{Error, Fault, Result};
use crate::format::column::ColumnRequest;
use crate::format::convert::Conversion;
use crate::format::{Context, DataFile, Node, NodeKind, SparkPushdown};
use crate::spec::{Dialect, Mismatches, Output, Skipping, Split};
use crate::types::literal::Literal;
use crate::types::schema::{DataType, Field, Origin, Role};

/// The leaves to read, and one step for each field.
pub struct Resolved {
    pub reads: Vec<LeafRead>,
    /// For the plan's inputs.
    pub columns: Vec<Step>,
    /// For each of the split's keys.
    pub equality_keys: Vec<Vec<Step>>,
}

pub fn resolve(split: &Split, file: &dyn DataFile, context: &Context) -> Result<Resolved> {
    let (schema, settings) = (&context.plan.inputs, &context.plan.settings);
    if context.behaviours.requires_field_ids
        && schema.iter().any(Field::has_ids)
        && !file.has_field_ids()
    {
        return Err(Fault::Incompatible(
            "Spark read schema expects field Ids, but the file has none. Remove them from the \
             schema, or set spark.sql.parquet.fieldId.read.ignoreMissing to true"
                .to_owned(),
        )
        .into());
    }
    let mut resolver = Resolver {
        file,
        context,
        split,
        is_filtered: !context.plan.filters.is_empty()
            || !context.plan.hints.is_empty()
            || !context.plan.computed.is_empty()
            || matches!(context.plan.output, Output::Top(_))
            || split.drops_rows,
        // A jump by a false index would give the values of other rows.
        ignores_indexes: !(file.is_trusted() && settings.uses(Skipping::Pages)),
        path: Vec::new(),
        reads: Vec::new(),
        read_of_leaf: HashMap::new(),
    };
    let mut steps = |schema: &[Field]| match &context.plan.dialect {
        dialect @ Dialect::Iceberg { name_mapping } if !file.has_field_ids() => {
            let format = split.format.unwrap_or(dialect.format());
            resolver
                .fields(schema, &with_ids(file.fields(), name_mapping.as_deref(), schema, format)?)
        }
        _ => resolver.fields(schema, file.fields()),
    };
    let columns = steps(schema)?;
    let equality_keys = split.equality_keys.iter().map(|key| steps(key)).collect::<Result<_>>()?;
    for read in &resolver.reads {
        file.check_native(read.request.leaf).map_err(|error| error.in_column(&read.name))?;
        let [Conversion::Refuse(fault)] = &read.conversions[..] else { continue };
        let error = match context.behaviours.mismatches {
            Mismatches::FailWhenDecoded => continue,
            Mismatches::FailWhenOpened => fault.clone().into(),
            Mismatches::AreNotNative => Error::unsupported(
                "a stored type that Iceberg's specification does not promote is not native",
            ),
        };
        return Err(error.in_column(&read.name));
    }
    Ok(Resolved { reads: resolver.reads, columns, equality_keys })
}

pub(super) struct Resolver<'a> {
    pub(super) file: &'a dyn DataFile,
    pub(super) context: &'a Context,
    split: &'a Split,
    is_filtered: bool,
    ignores_indexes: bool,
    /// From the top-level field down to the one being resolved.
    path: Vec<String>,
    pub(super) reads: Vec<LeafRead>,
    /// So that a leaf that serves twice is decoded once.
    read_of_leaf: HashMap<usize, usize>,
}

impl Resolver<'_> {
    fn fields(&mut self, requested: &[Field], nodes: &[Node]) -> Result<Vec<Step>> {
        let siblings = Siblings::new(nodes, self.context);
        let mut taken = HashSet::new();
        let mut field_step = |this: &mut Self, field: &Field| match siblings.find(field)? {
            _ if field.origin == Origin::RowIndex => match field.data_type {
                DataType::Long => Ok(Step::RowIndex),
                _ => Err(Fault::Incompatible(format!(
                    "{} must be of LongType, because Spark fills it with the row index. Rename it",
                    field.name
                ))
                .into()),
            },
            _ if field.origin == Origin::FileMetadata => Ok(this.metadata(&field.data_type)),
            Some(position) if taken.insert(position) => match field.role {
                Role::NullTest => this.nulls_only(&field.data_type, &nodes[position]),
                _ => this.step(&field.data_type, &nodes[position]),
            },
            // What Spark does here varies between its patch releases.
            Some(_) => Err(Error::unsupported("two fields of the schema name one stored column")),
            None if field.nullable || *field.default() != Literal::Null => {
                Ok(Step::Fill { layout: field.data_type.layout(), value: field.default().clone() })
            }
            None => Err(Fault::Incompatible(
                "Required column is missing in data file. Declare it nullable to read it as NULL"
                    .to_owned(),
            )
            .into()),
        };
        let constants = &self.split.constants;
        let step = |field: &Field| {
            let fill = |value: &Literal| Step::Fill {
                layout: field.data_type.layout(),
                value: value.clone(),
            };
            let mut stored = || self.within(&field.name, |this| field_step(this, field));
            match (&field.origin, field.id.and_then(|id| constants.get(&id))) {
                (&Origin::Inherited { adds_position }, Some(&Literal::Integer(base))) => {
                    Ok(Step::Inherited {
                        stored: Box::new(stored()?),
                        base: base as i64,
                        adds_position,
                    })
                }
                (Origin::Inherited { .. }, _) => Ok(fill(&Literal::Null)),
                (Origin::Constant(value), _) | (_, Some(value)) => Ok(fill(value)),
                _ => stored(),
            }
        };
        requested.iter().map(step).collect()
    }

    pub(super) fn within<T>(
        &mut self,
        name: &str,
        work: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        self.path.push(name.to_owned());
        let result = work(self).map_err(|error| error.in_column(&self.name()));
        self.path.pop();
        result
    }

    /// Of the field being resolved.
    pub(super) fn name(&self) -> String {
        self.path.join(".")
    }

    fn child(&mut self, name: &str, requested: &DataType, node: &Node) -> Result<Step> {
        self.within(name, |this| this.step(requested, node))
    }

    /// A container with nothing to read under it is NULL as a whole, as in Spark.
    fn step(&mut self, requested: &DataType, node: &Node) -> Result<Step> {
        let step = match (requested, &node.kind) {
            (_, NodeKind::Leaf(leaf)) if !is_pruned_by_spark(requested) => {
                Some(Step::Leaf(self.leaf(*leaf, requested)))
            }
            (DataType::Struct(fields), NodeKind::Struct(nodes) | NodeKind::Variant(nodes))
                if fields.iter().any(|field| field.extraction().is_some()) =>
            {
                let fields = fields.iter().filter_map(|field| self.extracted(nodes, field));
                let fields = fields.collect::<Result<Vec<_>>>()?;
                self.shape_from(&fields).map(|shape| Step::Struct { shape, fields })
            }
            (DataType::Struct(_), NodeKind::Variant(_))
                if self.context.behaviours.refuses_variants_as_structs =>
            {
                return Err(Fault::VariantAsStruct(requested.to_string()).into());
            }
            (DataType::Struct(fields), NodeKind::Struct(nodes) | NodeKind::Variant(nodes)) => {
                let fields = self.fields(fields, nodes)?;
                let needs_nulls = self.context.behaviours.keeps_struct_nulls
                    || fields.iter().any(is_constant_not_null);
                let shape = match self.shape_from(&fields) {
                    None if needs_nulls => self.shape_from_smallest_leaf(node)?,
                    shape => shape,
                };
                shape.map(|shape| Step::Struct { shape, fields })
            }
            (DataType::Variant, NodeKind::Struct(nodes) | NodeKind::Variant(nodes)) => {
                Some(self.whole_variant(nodes)?)
            }
            (DataType::Array(element), NodeKind::List(node)) => {
                let element = self.child("element", element, node)?;
                let shape = self.shape_from(std::slice::from_ref(&element));
                shape.map(|shape| Step::List { shape, element: Box::new(element) })
            }
            (DataType::Map(key, value), NodeKind::Map(key_node, value_node)) => {
                let entry = vec![
                    self.child("key", key, key_node)?,
                    self.child("value", value, value_node)?,
                ];
                self.shape_from(&entry).map(|shape| Step::Map { shape, entry })
            }
            _ => {
                return Err(
                    wrong_kind(requested, &node.kind, self.context.behaviours.mismatches).into()
                );
            }
        };
        Ok(step.unwrap_or_else(|| Step::Fill { layout: requested.layout(), value: Literal::Null }))
    }

    /// The read that gives it as that type.
    pub(super) fn leaf(&mut self, leaf: usize, requested: &DataType) -> usize {
        if let Some(&read) = self.read_of_leaf.get(&leaf)
            && self.reads[read].request.read_as.as_ref() == Some(requested)
        {
            return read;
        }
        self.read_of_leaf.insert(leaf, self.reads.len());
        let conversions = self.file.conversions(leaf, requested);
        let keep_keys = conversions.is_empty() && requested.layout() == ArrowType::BinaryView;
        // Naming a value's row, and dropping rows, each take the offsets of every list above.
        let follows_rows = self.is_filtered || conversions.iter().any(Conversion::names_rows);
        let shapes = if follows_rows { (0..self.depth()).collect() } else { Vec::new() };
        let order = if requested.is_nested() { None } else { self.file.order(leaf, requested) };
        self.add_read(
            ColumnRequest {
                leaf,
                shapes,
                keep_keys,
                read_as: Some(requested.clone()),
                ignores_index: self.ignores_indexes,
            },
            conversions,
            order,
            requested.layout(),
        )
    }

    fn add_read(
        &mut self,
        request: ColumnRequest,
        conversions: Vec<Conversion>,
        order: Option<Vec<Conversion>>,
        layout: ArrowType,
    ) -> usize {
        let name = self.name();
        let spark_pushdown = match &request.read_as {
            Some(requested) => self.file.spark_pushdown(request.leaf, requested),
            None => SparkPushdown::default(),
        };
        self.reads.push(LeafRead {
            name,
            request,
            conversions,
            layout,
            order,
            spark_pushdown,
            used: Use::FilterOnly,
        });
        self.reads.len() - 1
    }

    /// A container whose contents nobody reads. It is resolved in full all the same, because that
    /// decides whether Spark takes it for NULL.
    fn nulls_only(&mut self, requested: &DataType, node: &Node) -> Result<Step> {
        let earlier_reads = self.reads.len();
        let step = self.step(requested, node)?;
        if matches!(step, Step::Fill { .. } | Step::Leaf(_)) {
            return Ok(step);
        }
        self.reads.truncate(earlier_reads);
        self.read_of_leaf.retain(|_, read| *read < earlier_reads);
        let shape = self
            .shape_from_smallest_leaf(node)?
            .ok_or_else(|| Error::bug("a container lost its leaves"))?;
        Ok(Step::Struct { shape, fields: Vec::new() })
    }

    fn metadata(&self, requested: &DataType) -> Step {
        let fields = if let DataType::Struct(fields) = requested { &fields[..] } else { &[] };
        let step = |(position, field): (usize, &Field)| match field.name.as_str() {
            "row_index" => Step::RowIndex,
            _ => Step::Fill {
                layout: field.data_type.layout(),
                value: self.split.metadata.child(position).clone(),
            },
        };
        Step::Metadata(fields.iter().enumerate().map(step).collect())
    }

    /// How many containers lie above the field being resolved.
    fn depth(&self) -> usize {
        self.path.len() - 1
    }

    /// Asks a leaf that is read anyway for the shape of the container being resolved.
    fn shape_from(&mut self, children: &[Step]) -> Option<ShapeRef> {
        children.iter().find_map(Step::any_read).map(|read| self.shape_of(read))
    }

    pub(super) fn shape_of(&mut self, read: usize) -> ShapeRef {
        let depth = self.depth();
        let shapes = &mut self.reads[read].request.shapes;
        let shape = shapes.iter().position(|wanted| *wanted == depth).unwrap_or_else(|| {
            shapes.push(depth);
            shapes.len() - 1
        });
        ShapeRef { read, shape }
    }

    fn shape_from_smallest_leaf(&mut self, node: &Node) -> Result<Option<ShapeRef>> {
        // The user may lack the keys of some.
        let size = |leaf: &usize| self.file.stored_bytes(*leaf).unwrap_or(u64::MAX);
        let Some(leaf) = node.leaves().into_iter().min_by_key(size) else { return Ok(None) };
        let shapes = (0..=self.depth()).collect();
        let request = ColumnRequest {
            leaf,
            shapes,
            keep_keys: true,
            ignores_index: self.ignores_indexes,
            read_as: None,
        };
        Ok(Some(ShapeRef {
            read: self.add_read(request, Vec::new(), None, ArrowType::Null),
            shape: self.depth(),
        }))
    }
}

fn is_constant_not_null(step: &Step) -> bool {
    matches!(step, Step::Fill { value, .. } if *value != Literal::Null)
}

/// Spark looks inside these types when it opens a file. It treats any other as a leaf, so reading
/// a leaf as one is an ordinary mismatch.
fn is_pruned_by_spark(requested: &DataType) -> bool {
    match requested {
        DataType::Struct(_) => true,
        DataType::Array(element) => element.is_nested(),
        DataType::Map(key, value) => key.is_nested() || value.is_nested(),
        _ => false,
    }
}

/// `ignoreCorruptFiles` makes Spark skip a leaf or a struct of the wrong kind. It skips a list or
/// a map only where it finds that on opening the file.
fn wrong_kind(requested: &DataType, stored: &NodeKind, mismatches: Mismatches) -> Fault {
    let message = |kind: &str| {
        format!("the file has {kind}, which cannot be read as {requested}. Correct the schema")
    };
    let collection = match mismatches {
        Mismatches::FailWhenOpened => Fault::Incompatible,
        _ => Fault::Unreadable,
    };
    match stored {
        NodeKind::Leaf(_) => Fault::Incompatible(message("a single value")),
        NodeKind::Struct(_) | NodeKind::Variant(_) => Fault::Incompatible(message("a struct")),
        NodeKind::List(_) => collection(message("a list")),
        NodeKind::Map(..) => collection(message("a map")),
        NodeKind::Malformed(flaw) => {
            Fault::Unreadable(format!("the file has {flaw}. Leave the column out of the query"))
        }
    }
}
