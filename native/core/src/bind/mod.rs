//! A scan's plan against one file's schema gives a read plan: the leaves to read, and how they become
//! the requested columns. Projection, conversion and the binding of filters and aggregates all come from it.

mod filter;
mod infer;
mod mapping;
mod names;
mod resolve;
mod variant;

use arrow_schema::DataType as ArrowType;

use crate::base::error::{Error, Result};
use crate::expr::{ColumnTest, Condition, Expr, Filter};
use crate::format::column::ColumnRequest;
pub use crate::format::column::ShapeRef;
use crate::format::convert::{Bounds, Conversion, convert_bounds};
use crate::format::{Context, DataFile, SparkPushdown, Summary};
use crate::spec::{Output, Split};
use crate::types::literal::Literal;
use crate::types::schema::{ColumnPath, DataType, Field, Role, locate};
use crate::variant::Extractor;
use resolve::Resolved;

pub use filter::{BoundFilter, Computed, JoinFilter, Operand, Subject};
pub use infer::infer;

#[derive(Clone, Debug)]
pub struct ReadPlan {
    pub reads: Vec<LeafRead>,
    /// The columns of a batch: those that Spark gets, or else an aggregation's inputs.
    pub columns: Vec<Step>,
    /// A row is kept if all of these keep it.
    pub conjuncts: Vec<BoundFilter>,
    /// Rows that these do not keep may be skipped.
    pub hints: Vec<BoundFilter>,
    /// The plan's filters that need kernels or a part of a variant. They follow the conjuncts.
    pub exact: Vec<Computed>,
    /// These come last, in order.
    pub computed: Vec<Computed>,
    /// The first sort key of a top-N.
    pub sort_key: Option<Computed>,
    pub parameters: Vec<Literal>,
    /// A struct that is never NULL for each of the split's keys, with its layout.
    pub equality_keys: Vec<(ArrowType, Step)>,
}

#[derive(Clone, Debug)]
pub struct LeafRead {
    /// The requested field's path, for messages.
    pub name: String,
    pub request: ColumnRequest,
    /// Applied in order, they give values in `layout`.
    pub conversions: Vec<Conversion>,
    pub layout: ArrowType,
    /// The conversions for statistics and blooms, if the file's order holds for the read type.
    pub order: Option<Vec<Conversion>>,
    pub spark_pushdown: SparkPushdown,
    pub used: Use,
}

/// What a batch needs of a leaf.
#[derive(Clone, Copy, Debug, Eq, Ord, PartialEq, PartialOrd)]
pub enum Use {
    FilterOnly,
    Shapes,
    Values,
}

/// How to make one array of a batch.
#[derive(Clone, Debug)]
pub enum Step {
    /// The converted values of `reads[_]`.
    Leaf(usize),
    /// A constant wherever the parent is not NULL.
    Fill {
        layout: ArrowType,
        value: Literal,
    },
    /// Each row's position in the file.
    RowIndex,
    /// The stored number, or for a NULL `base`, plus the row's position if it `adds_position`.
    Inherited {
        stored: Box<Step>,
        base: i64,
        adds_position: bool,
    },
    /// A shredded variant, or a part of any variant.
    Variant(Box<Extractor>),
    /// A struct that is never NULL and that no file holds.
    Metadata(Vec<Step>),
    Struct {
        shape: ShapeRef,
        fields: Vec<Step>,
    },
    List {
        shape: ShapeRef,
        element: Box<Step>,
    },
    Map {
        shape: ShapeRef,
        entry: Vec<Step>,
    },
}

impl ReadPlan {
    pub(crate) fn new(
        split: &Split,
        file: &dyn DataFile,
        joins: &[JoinFilter],
        context: &Context,
    ) -> Result<Self> {
        let plan = &context.plan;
        let Resolved { mut reads, mut columns, equality_keys } =
            resolve::resolve(split, file, context)?;
        let step_at = |path: &ColumnPath| step_at(&plan.inputs, &columns, path);
        let mut bind = |conjuncts: Vec<&Expr>, tests_rows: bool| -> Result<_> {
            let mut place = |path: &ColumnPath, test: ColumnTest| {
                let (step, parent) = step_at(path)?;
                if let Step::Leaf(read) = step {
                    reads[read].request.keep_keys |= tests_rows && test.needs_values();
                }
                filter::place(test, &step, parent)
            };
            let parts = conjuncts.iter().map(|conjunct| conjunct.where_is(true, &mut place));
            Ok(Filter::combine(parts.collect::<Result<_>>()?, true).into_parts(true))
        };
        let (tests, mut exact): (Vec<_>, Vec<_>) =
            plan.filters.iter().partition(|filter| filter.only_tests_columns());
        let is_extracted =
            |column: &&Expr| matches!(column.path().and_then(step_at), Ok((Step::Variant(_), _)));
        exact.extend(tests.iter().filter(|test| test.columns().iter().any(is_extracted)));
        let (mut conjuncts, hints) =
            (bind(tests, true)?, bind(plan.hints.iter().collect(), false)?);
        for JoinFilter { column, keys } in joins {
            let (step, parent) = step_at(column)?;
            match step {
                Step::RowIndex | Step::Metadata(_) | Step::Inherited { .. } => continue,
                Step::Leaf(read) => {
                    reads[read].request.keep_keys |= reads[read].layout == ArrowType::BinaryView
                }
                _ => {}
            }
            let test = ColumnTest {
                condition: Condition::MayJoin(keys.clone()),
                passes_null: keys.set.passes_null(),
            };
            conjuncts.extend(filter::place(test, &step, parent)?.into_parts(true));
        }
        let mut compute = |expr: &Expr| -> Result<_> {
            let operands = expr.columns().into_iter().map(|column| {
                step_at(column.path()?).map(|(step, parent)| Operand { step, parent })
            });
            let operands = operands.collect::<Result<Vec<_>>>()?;
            if let [Operand { step: Step::Leaf(read), .. }] = operands[..] {
                reads[read].request.keep_keys = true;
            }
            Ok(Computed { expr: expr.clone(), operands })
        };
        let exact = exact.into_iter().map(&mut compute).collect::<Result<_>>()?;
        let computed = plan.computed.iter().map(&mut compute).collect::<Result<_>>()?;
        let sort_key =
            if let Output::Top(top) = &plan.output { Some(compute(&top.key)?) } else { None };
        match &plan.output {
            Output::Aggregates(aggregation) => {
                // Only Iceberg has defaults inside structs, and it is no source of ours.
                let inputs =
                    aggregation.inputs.iter().map(|(column, _)| Ok(step_at(column.path()?)?.0));
                columns = inputs.collect::<Result<_>>()?
            }
            Output::Rows | Output::Top(_) => keep_output(&plan.inputs, &mut columns),
        }
        columns.iter().for_each(|step| step.mark_uses(&mut reads));
        let parameters = split.parameters.clone();
        let layouts = split.equality_keys.iter().map(|key| DataType::Struct(key.clone()).layout());
        let equality_keys = layouts.zip(equality_keys.into_iter().map(Step::Metadata)).collect();
        Ok(Self {
            reads,
            columns,
            conjuncts,
            hints,
            exact,
            computed,
            sort_key,
            parameters,
            equality_keys,
        })
    }

    /// A plan whose batches have values only along these paths, and whose computed conjuncts are left to its reader.
    pub fn narrowed_to(&self, inputs: &[Field], paths: &[ColumnPath]) -> Self {
        let mut plan = Self { computed: Vec::new(), ..self.clone() };
        keep_paths(inputs, &mut plan.columns, &Vec::from_iter(paths.iter().map(Vec::as_slice)));
        plan.reads.iter_mut().for_each(|read| read.used = Use::FilterOnly);
        plan.columns.iter().for_each(|step| step.mark_uses(&mut plan.reads));
        plan
    }

    /// The reads that are tested or output.
    pub fn decoded_reads(&self) -> impl Iterator<Item = &LeafRead> {
        let tests = self.conjuncts.iter().flat_map(Filter::tests);
        let mut tested = Vec::from_iter(tests.map(|(subject, _)| match subject {
            Subject::Leaf(read) | Subject::Container(ShapeRef { read, .. }) => *read,
        }));
        let operands =
            self.exact.iter().chain(&self.computed).flat_map(|conjunct| &conjunct.operands);
        tested.extend(operands.flat_map(|operand| match &operand.step {
            Step::Variant(extractor) => extractor.reads(),
            step => Vec::from_iter(step.any_read().or(operand.parent.map(|shape| shape.read))),
        }));
        tested.extend(self.equality_keys.iter().flat_map(|(_, key)| key.reads()));
        let reads = self.reads.iter().enumerate();
        reads
            .filter(move |(index, read)| read.used != Use::FilterOnly || tested.contains(index))
            .map(|(_, read)| read)
    }
}

impl LeafRead {
    pub fn may_have_nulls(&self, summary: &Summary) -> bool {
        summary.nulls != Some(0) || self.conversions.iter().any(Conversion::may_give_null)
    }

    /// Bounds on the values that Spark gets, from those on the stored ones.
    pub fn bounds(&self, summary: &Summary) -> Option<Bounds> {
        let order = self.order.as_ref()?;
        let mut bounds = convert_bounds(summary.bounds.clone()?, order)?;
        bounds.are_converted &= *order == self.conversions;
        Some(bounds)
    }
}

impl Step {
    /// A read that lies under this step, and so can tell the shape of any container above it.
    fn any_read(&self) -> Option<usize> {
        match self {
            Self::Leaf(read) => Some(*read),
            Self::Variant(extractor) => Some(extractor.shape.read),
            Self::Fill { .. } | Self::RowIndex | Self::Metadata(_) | Self::Inherited { .. } => None,
            Self::Struct { shape, .. } | Self::List { shape, .. } | Self::Map { shape, .. } => {
                Some(shape.read)
            }
        }
    }

    /// What it takes to make its array.
    pub fn reads(&self) -> Vec<usize> {
        let mut reads = Vec::new();
        self.visit_reads(&mut |read, _| reads.push(read));
        reads
    }

    fn mark_uses(&self, reads: &mut [LeafRead]) {
        self.visit_reads(&mut |read, used| reads[read].used = reads[read].used.max(used));
    }

    fn visit_reads(&self, visit: &mut impl FnMut(usize, Use)) {
        let (shape, children) = match self {
            Self::Leaf(read) => return visit(*read, Use::Values),
            Self::Variant(extractor) => {
                return extractor.reads().into_iter().for_each(|read| visit(read, Use::Values));
            }
            Self::Fill { .. } | Self::RowIndex => return,
            Self::Metadata(children) => (None, &children[..]),
            Self::Inherited { stored, .. } => (None, std::slice::from_ref(stored.as_ref())),
            Self::Struct { shape, fields: children } | Self::Map { shape, entry: children } => {
                (Some(shape), &children[..])
            }
            Self::List { shape, element } => (Some(shape), std::slice::from_ref(element.as_ref())),
        };
        shape.into_iter().for_each(|shape| visit(shape.read, Use::Shapes));
        children.iter().for_each(|child| child.visit_reads(visit));
    }
}

/// The step for a field that lies under structs only, and the innermost of them that is stored.
fn step_at(
    schema: &[Field],
    columns: &[Step],
    path: &ColumnPath,
) -> Result<(Step, Option<ShapeRef>)> {
    let (positions, field) = locate(schema, path)?;
    let (mut step, mut parent) = (&columns[positions[0]], None);
    for (depth, position) in positions.iter().enumerate().skip(1) {
        step = match step {
            Step::Struct { fields, shape } => {
                parent = Some(*shape);
                &fields[*position]
            }
            Step::Fill { value, .. } => {
                let value = positions[depth..].iter().fold(value, |value, at| value.child(*at));
                let fill = Step::Fill { layout: field.data_type.layout(), value: value.clone() };
                return Ok((fill, parent));
            }
            Step::Variant(whole) => {
                let projection = positions[depth..].to_vec();
                let part = Extractor { projection, ..*whole.clone() };
                return Ok((Step::Variant(Box::new(part)), parent));
            }
            // A leaf of the wrong kind fails in resolution, before it gets here.
            _ => {
                return Err(Error::bug(
                    "a column's path leads through something else than a struct",
                ));
            }
        };
    }
    Ok((step.clone(), parent))
}

/// Drops the fields that are only there for the filter. They come last in a nested struct, so a
/// constant that still has them is read rightly.
fn keep_output(schema: &[Field], steps: &mut Vec<Step>) {
    let mut fields = schema.iter();
    steps.retain_mut(|step| {
        let Some(field) = fields.next() else { return false };
        if field.role == Role::Unused {
            *step = Step::Fill { layout: field.data_type.layout(), value: Literal::Null };
        }
        if let (DataType::Struct(schema), Step::Struct { fields: steps, .. }) =
            (&field.data_type, step)
        {
            keep_output(schema, steps);
        }
        !matches!(field.role, Role::Filter | Role::NullTest)
    });
}

fn keep_paths(schema: &[Field], steps: &mut [Step], paths: &[&[String]]) {
    for (field, step) in schema.iter().zip(steps) {
        let through =
            paths.iter().filter_map(|path| path.strip_prefix(std::slice::from_ref(&field.name)));
        match (Vec::from_iter(through), &field.data_type, step) {
            (below, _, step) if below.is_empty() => {
                *step = Step::Fill { layout: ArrowType::Null, value: Literal::Null }
            }
            (below, DataType::Struct(schema), Step::Struct { fields, .. }) => {
                keep_paths(schema, fields, &below)
            }
            _ => {}
        }
    }
}
