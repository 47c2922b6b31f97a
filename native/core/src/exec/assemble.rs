//! Builds a batch's nested arrays from its leaves, by replaying the read plan.

use std::sync::Arc;

use arrow_array::types::Int64Type;
use arrow_array::{Array, ArrayRef, Int64Array, UInt32Array, new_null_array};
use arrow_buffer::{BooleanBuffer, NullBuffer};
use arrow_schema::DataType as ArrowType;

use crate::base::error::{Error, Result};
use crate::bind::{ShapeRef, Step};
use crate::format::Context;
use crate::format::column::{BatchBudget, Column, Shape};
use crate::format::convert::numbers;
use crate::types::arrays::{list_array, struct_array};
use crate::types::literal::{Literal, literal_array};
use crate::types::schema::slot_bytes;

pub struct Parts<'a> {
    /// One per read of the plan.
    pub leaves: &'a [Column],
    /// Each row's position in the file.
    pub positions: &'a dyn Fn() -> Vec<i64>,
    /// Of a variant, only these rows need be right. None means all.
    pub wanted: Option<&'a BooleanBuffer>,
    pub context: &'a Context,
    /// For the columns that no leaf gives.
    pub budget: &'a mut BatchBudget,
}

/// A struct array of `rows` rows, with one child per step.
pub fn assemble(steps: &[Step], parts: &mut Parts, rows: usize) -> Result<ArrayRef> {
    structure(steps, parts, rows, None)
}

fn structure(
    fields: &[Step],
    parts: &mut Parts,
    len: usize,
    nulls: Option<&NullBuffer>,
) -> Result<ArrayRef> {
    let children = fields.iter().map(|field| build(field, parts, len, nulls));
    struct_array(children.collect::<Result<_>>()?, nulls.cloned(), len)
}

pub fn build(
    step: &Step,
    parts: &mut Parts,
    len: usize,
    parent_nulls: Option<&NullBuffer>,
) -> Result<ArrayRef> {
    let leaves = parts.leaves;
    let shape_of = |shape: &ShapeRef| &leaves[shape.read].shapes[shape.shape];
    let array = match step {
        Step::Leaf(read) => parts.leaves[*read].values.clone(),
        Step::Fill { layout, value } => fill(layout, value, len, parent_nulls, parts.budget)?,
        Step::RowIndex => Arc::new(Int64Array::from((parts.positions)())),
        Step::Inherited { stored, base, adds_position } => {
            let stored = build(stored, parts, len, None)?;
            let rows = numbers::<Int64Type>(&stored)?.iter().zip((parts.positions)());
            let inherited = |position| base.wrapping_add(if *adds_position { position } else { 0 });
            let values = rows.map(|(stored, position)| stored.unwrap_or(inherited(position)));
            Arc::new(Int64Array::from_iter_values(values))
        }
        Step::Variant(extractor) => {
            extractor.extract(leaves, parts.wanted, parts.context, parts.budget)?
        }
        Step::Metadata(fields) => structure(fields, parts, len, None)?,
        Step::Struct { shape, fields } => {
            let shape = shape_of(shape);
            structure(fields, parts, shape.len, shape.nulls.as_ref())?
        }
        Step::List { shape, element } => {
            collection(shape_of(shape), |len| build(element, parts, len, None))?
        }
        Step::Map { shape, entry } => {
            collection(shape_of(shape), |len| structure(entry, parts, len, None))?
        }
    };
    // The JVM reads without bounds checks, so leaves that disagree must not reach it.
    if array.len() != len {
        return Err(Error::corrupt("the columns of one nested field have different lengths"));
    }
    Ok(array)
}

fn collection(shape: &Shape, elements: impl FnOnce(usize) -> Result<ArrayRef>) -> Result<ArrayRef> {
    let offsets = shape.offsets.clone().ok_or_else(|| Error::bug("a list has no offsets"))?;
    let elements = elements(offsets[shape.len] as usize)?;
    list_array(elements, offsets, shape.nulls.clone())
}

fn fill(
    layout: &ArrowType,
    value: &Literal,
    len: usize,
    parent_nulls: Option<&NullBuffer>,
    budget: &mut BatchBudget,
) -> Result<ArrayRef> {
    budget.take_slots(len, slot_bytes(layout) + value.element_bytes(layout))?;
    if *value == Literal::Null {
        return Ok(new_null_array(layout, len));
    }
    let firsts = UInt32Array::new(vec![0; len].into(), parent_nulls.cloned());
    Ok(arrow_select::take::take(&literal_array(layout, &[value])?, &firsts, None)?)
}
