//! Variants: from the leaves that store one, shredded or not, to the whole value or one part of it.

mod builder;
mod cast;
mod encoding;
mod scalar_cast;
mod shredded;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef};
use arrow_buffer::BooleanBuffer;
use arrow_schema::DataType as ArrowType;

use crate::base::error::{Error, Result};
use crate::expr::Vector;
use crate::format::Context;
use crate::format::column::{BatchBudget, Column, ShapeRef};
use crate::types::schema::{DataType, Extraction};
use cast::Caster;
use shredded::{Batch, Slot, Value};

pub use shredded::{ScalarType, Shredded, Typed};

/// An extraction, bound to one file's variant.
#[derive(Clone, Debug)]
pub struct Extractor {
    /// The variant's path, for messages.
    pub name: String,
    pub extraction: Extraction,
    pub target: DataType,
    /// Leads through structs of the target to the field that is wanted of it.
    pub projection: Vec<usize>,
    /// It tells where the variant is NULL. Its read is the metadata's.
    pub shape: ShapeRef,
    pub root: Shredded,
}

/// A path that ends in a leaf of the target's kind, whose scalars the cast leaves as they are or fails on.
pub struct TypedColumn {
    pub read: usize,
    /// The leaf that has the rows of any other kind.
    pub others: Option<usize>,
}

impl Extractor {
    pub fn reads(&self) -> Vec<usize> {
        [vec![self.shape.read], self.root.reads()].concat()
    }

    pub fn layout(&self) -> ArrowType {
        self.projection.iter().fold(self.target.layout(), |layout, position| match layout {
            ArrowType::Struct(fields) => fields[*position].data_type().clone(),
            other => other,
        })
    }

    pub fn typed_column(&self) -> Option<TypedColumn> {
        // A path that is shredded has only its own field at each level.
        let end = self.extraction.path.iter().try_fold(&self.root, |node, _| {
            match &node.typed {
                Some(Typed::Object(_, fields)) => fields.first().map(|(_, field)| field),
                _ => None,
            }
            .filter(|field| field.group.is_none())
        })?;
        match end.typed {
            // A whole variant that has neither is malformed.
            Some(Typed::Scalar(read, kind))
                if !self.extraction.path.is_empty()
                    && ScalarType::of(&self.target) == Some(kind) =>
            {
                Some(TypedColumn { read, others: end.value })
            }
            _ => None,
        }
    }

    /// `columns` has the converted leaves, by read. Slots that are not `wanted` may have any value.
    pub fn extract(
        &self,
        columns: &[Column],
        wanted: Option<&BooleanBuffer>,
        context: &Context,
        budget: &mut BatchBudget,
    ) -> Result<ArrayRef> {
        let array = match self.as_stored(columns) {
            Some(array) => Ok(array),
            None => self.cast_each(columns, wanted, context, budget),
        };
        let field = |array: ArrayRef, position: &usize| {
            let field = array.as_struct_opt().map(|fields| fields.column(*position).clone());
            field.ok_or_else(|| Error::bug("a field was taken from something else than a struct"))
        };
        self.projection.iter().try_fold(array.map_err(|error| error.in_column(&self.name))?, field)
    }

    /// The leaf itself, if it has all the values and they need no cast.
    fn as_stored(&self, columns: &[Column]) -> Option<ArrayRef> {
        let TypedColumn { read, others } = self.typed_column()?;
        let is_empty =
            |read: usize| columns[read].values.null_count() == columns[read].values.len();
        let values = &columns[read].values;
        let layout = values.as_any_dictionary_opt().map_or(values, |coded| coded.values());
        // A decimal may have too many digits for the target, whatever its layout.
        let is_target = *layout.data_type() == self.target.layout()
            && !matches!(self.target, DataType::Decimal { .. });
        (is_target && others.is_none_or(is_empty)).then(|| values.clone())
    }

    fn cast_each(
        &self,
        columns: &[Column],
        wanted: Option<&BooleanBuffer>,
        context: &Context,
        budget: &mut BatchBudget,
    ) -> Result<ArrayRef> {
        let mut vectors = vec![None; columns.len()];
        for read in self.reads() {
            vectors[read] = Some(Vector::of(&columns[read].values));
        }
        let batch = &Batch { columns, vectors, rules: context.behaviours.shredding };
        let len = columns[self.shape.read].values.len();
        batch.check_lengths(&Shredded { group: Some(self.shape), ..Shredded::default() }, len)?;
        batch.check_lengths(&self.root, len)?;
        let find = |index| {
            if !batch.is_valid(self.shape, index) || wanted.is_some_and(|rows| !rows.value(index)) {
                return Ok(None);
            }
            let metadata = batch.bytes(self.shape.read, index).ok_or_else(encoding::malformed)?;
            let whole = Value::Shredded(Slot { batch, metadata, node: &self.root, index });
            self.extraction.path.iter().try_fold(Some(whole), |value, segment| {
                value.map_or(Ok(None), |value| value.get(segment))
            })
        };
        let values = (0..len).map(find).collect::<Result<Vec<_>>>()?;
        let spark = context.variant_casts.as_ref();
        Caster { extraction: &self.extraction, spark, budget }.cast(&values, &self.target, &[])
    }
}
