//! Casts a batch of variant values to one of Spark's types. A value that [`cast_scalar`] does not
//! take is cast by Spark itself.

use std::sync::Arc;

use arrow_array::builder::BinaryViewBuilder;
use arrow_array::types::UInt32Type;
use arrow_array::{ArrayRef, BinaryViewArray, DictionaryArray, UInt32Array};
use arrow_buffer::{NullBuffer, OffsetBuffer};
use arrow_schema::DataType as ArrowType;

use super::builder::Builder;
use super::encoding::Scalar;
use super::scalar_cast::cast_scalar;
use super::shredded::{Array, Object, Opened, Value};
use crate::base::error::{Error, Fault, Result};
use crate::base::host::{VariantCast, VariantCasts};
use crate::format::column::{BatchBudget, check_count};
use crate::types::arrays::{list_array, struct_array};
use crate::types::literal::{Literal, literal_array};
use crate::types::schema::{DataType, Extraction};

pub struct Caster<'a> {
    pub extraction: &'a Extraction,
    pub spark: &'a dyn VariantCasts,
    pub budget: &'a mut BatchBudget,
}

impl Caster<'_> {
    /// `place` leads from the extraction's type down to `target`.
    pub fn cast(
        &mut self,
        values: &[Option<Value>],
        target: &DataType,
        place: &[usize],
    ) -> Result<ArrayRef> {
        self.budget.take_slots(values.len(), size_of::<Value>() + size_of::<Literal>())?;
        let below = |position| [place, &[position]].concat();
        match target {
            DataType::Variant => self.variants(values),
            DataType::Struct(fields) => {
                let objects = self.containers(values, place, as_object)?;
                let children = fields.iter().enumerate().map(|(position, field)| {
                    let found = objects.iter().map(|object| match object {
                        Some(object) => object.get(field.name.as_bytes()),
                        None => Ok(None),
                    });
                    let found = found.collect::<Result<Vec<_>>>()?;
                    self.cast(&found, &field.data_type, &below(position))
                });
                struct_array(children.collect::<Result<_>>()?, nulls_of(&objects), values.len())
            }
            DataType::Array(element) => {
                let arrays = self.containers(values, place, as_array)?;
                let (mut elements, mut ends) = (Vec::new(), vec![0]);
                for array in &arrays {
                    if let Some(array) = array {
                        self.take_elements(elements.len(), array.len())?;
                        for position in 0..array.len() {
                            elements.push(Some(array.element(position)?));
                        }
                    }
                    ends.push(elements.len() as i32);
                }
                let elements = self.cast(&elements, element, &below(0))?;
                list_array(elements, OffsetBuffer::new(ends.into()), nulls_of(&arrays))
            }
            DataType::Map(_, value) => {
                let objects = self.containers(values, place, as_object)?;
                let (mut keys, mut fields, mut ends) = (Vec::new(), Vec::new(), vec![0]);
                for object in &objects {
                    object.iter().try_for_each(|object| {
                        object.for_each(|key, field| {
                            self.take_elements(fields.len(), 1)?;
                            self.budget.take(key.len())?;
                            keys.push(String::from_utf8_lossy(key));
                            fields.push(Some(field));
                            Ok(())
                        })
                    })?;
                    ends.push(fields.len() as i32);
                }
                let keys = BinaryViewArray::from_iter_values(keys.iter().map(|key| key.as_bytes()));
                let entry = vec![Arc::new(keys) as _, self.cast(&fields, value, &below(0))?];
                let entries = struct_array(entry, None, fields.len())?;
                list_array(entries, OffsetBuffer::new(ends.into()), nulls_of(&objects))
            }
            _ => self.scalars(values, target, place),
        }
    }

    fn take_elements(&mut self, held: usize, more: usize) -> Result<()> {
        self.budget.take_slots(more, size_of::<Value>())?;
        check_count(held + more, "variant")
    }

    /// None for a variant null, and for a value of another kind if that is no error.
    fn containers<'v, T>(
        &self,
        values: &[Option<Value<'v>>],
        place: &[usize],
        as_wanted: fn(Opened<'v>) -> Option<T>,
    ) -> Result<Vec<Option<T>>> {
        let container = |value: &Option<Value<'v>>| {
            let Some(value) = *value else { return Ok(None) };
            match value.open()? {
                Opened::Scalar(Scalar::Null, _) => Ok(None),
                opened => match as_wanted(opened) {
                    None => self.failed(value, place).map(|()| None),
                    container => Ok(container),
                },
            }
        };
        values.iter().map(container).collect()
    }

    fn variants(&mut self, values: &[Option<Value>]) -> Result<ArrayRef> {
        let (mut builder, mut bytes) = (Builder::default(), BinaryViewBuilder::new());
        // Rows that follow each other most often have the same metadata.
        let (mut dictionaries, mut last, mut keys) =
            (BinaryViewBuilder::new(), Vec::new(), Vec::new());
        let mut count = 0;
        for value in values {
            let Some(value) = value else {
                bytes.append_null();
                keys.push(None);
                continue;
            };
            let (value, metadata) = builder.build(*value)?;
            self.budget.take(value.len())?;
            bytes.append_value(value);
            if metadata != last {
                self.budget.take(metadata.len())?;
                dictionaries.append_value(metadata);
                metadata.clone_into(&mut last);
                count += 1;
            }
            keys.push(Some(count - 1));
        }
        let metadata = DictionaryArray::<UInt32Type>::try_new(
            UInt32Array::from(keys),
            Arc::new(dictionaries.finish()),
        )?;
        struct_array(
            vec![Arc::new(bytes.finish()), Arc::new(metadata)],
            nulls_of(values),
            values.len(),
        )
    }

    fn scalars(
        &mut self,
        values: &[Option<Value>],
        target: &DataType,
        place: &[usize],
    ) -> Result<ArrayRef> {
        let mut results = vec![Literal::Null; values.len()];
        let (mut builder, mut question, mut asked) = (Builder::default(), Vec::new(), Vec::new());
        for (slot, value) in values.iter().enumerate() {
            let Some(value) = *value else { continue };
            let scalar = match value.open()? {
                Opened::Scalar(Scalar::Null, _) => continue,
                // Spark repairs such a string, unless it is shredded.
                Opened::Scalar(Scalar::String(text), Some(_)) if str::from_utf8(text).is_err() => {
                    None
                }
                Opened::Scalar(scalar, _) => Some(scalar),
                _ => None,
            };
            if let Some(result) = scalar.and_then(|scalar| cast_scalar(scalar, target)) {
                self.budget.take(result.bytes().map_or(0, <[u8]>::len))?;
                results[slot] = result;
                continue;
            }
            let parts = match scalar {
                Some(Scalar::String(text)) => (text, &[][..]),
                _ => builder.build(value)?,
            };
            for part in <[_; 2]>::from(parts) {
                self.budget.take(part.len())?;
                question.extend((part.len() as u32).to_be_bytes().iter().chain(part));
            }
            asked.push((slot, value));
        }
        let layout = target.layout();
        if !asked.is_empty() {
            let answers = self.spark.try_cast(&self.spec(place), &question)?;
            self.budget.take(answers.len())?;
            let mut answers = &answers[..];
            for (slot, value) in asked {
                match next_answer(&mut answers, &layout) {
                    Some(Literal::Null) => self.failed(value, place)?,
                    Some(result) => results[slot] = result,
                    None => return Err(Error::bug("Spark has cast too few variants")),
                }
            }
        }
        literal_array(&layout, &Vec::from_iter(&results))
    }

    fn spec(&self, place: &[usize]) -> VariantCast {
        VariantCast { field: self.extraction.field.clone(), place: place.to_vec() }
    }

    fn failed(&self, value: Value, place: &[usize]) -> Result<()> {
        if !self.extraction.fails_on_error {
            return Ok(());
        }
        let mut builder = Builder::default();
        let (value, metadata) = builder.build(value)?;
        let (value, metadata) = (value.to_vec(), metadata.to_vec());
        Err(Fault::VariantCast { cast: self.spec(place), value, metadata }.into())
    }
}

fn next_answer(answers: &mut &[u8], layout: &ArrowType) -> Option<Literal> {
    let len = i32::from_be_bytes(*answers.split_off(..4)?.first_chunk()?);
    let Ok(len) = usize::try_from(len) else { return Some(Literal::Null) };
    let bytes = answers.split_off(..len)?;
    if *layout == ArrowType::BinaryView {
        return Some(Literal::Bytes(bytes.to_vec()));
    }
    let sign = i128::from(*bytes.first()? as i8 >> 7);
    let number = bytes.iter().fold(sign, |number, byte| number << 8 | i128::from(*byte));
    Some(if layout.is_floating() {
        Literal::Double(number as i64)
    } else {
        Literal::Integer(number)
    })
}

fn as_object(opened: Opened) -> Option<Object> {
    if let Opened::Object(object) = opened { Some(object) } else { None }
}

fn as_array(opened: Opened) -> Option<Array> {
    if let Opened::Array(array) = opened { Some(array) } else { None }
}

fn nulls_of<T>(slots: &[Option<T>]) -> Option<NullBuffer> {
    Some(slots.iter().map(Option::is_some).collect())
}
