//! How a file spreads a variant over columns, and a view of one value wherever it lies.

use arrow_array::cast::AsArray;

use super::encoding::{Content, Encoded, Members, Scalar, malformed};
use crate::base::error::{Error, Result};
use crate::expr::{Values, Vector};
use crate::format::column::{Column, ShapeRef};
use crate::spec::ShreddingRules;
use crate::types::schema::{DataType, Segment};

/// A group of `value` and `typed_value`, without the parts that are not read. Leaves are given by
/// their reads.
#[derive(Clone, Debug, Default)]
pub struct Shredded {
    /// Only for a group that can be NULL where the format requires it.
    pub group: Option<ShapeRef>,
    pub value: Option<usize>,
    pub typed: Option<Typed>,
}

#[derive(Clone, Debug)]
pub enum Typed {
    Scalar(usize, ScalarType),
    Object(ShapeRef, Vec<(String, Shredded)>),
    Array(ShapeRef, Box<Shredded>),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ScalarType {
    Boolean,
    Long,
    Float,
    Double,
    Decimal { scale: u8 },
    Date,
    Timestamp,
    TimestampNtz,
    Binary,
    String,
    Uuid,
}

impl ScalarType {
    /// None if a variant has no such scalar.
    pub fn of(data_type: &DataType) -> Option<Self> {
        Some(match data_type {
            DataType::Boolean => Self::Boolean,
            DataType::Byte | DataType::Short | DataType::Int | DataType::Long => Self::Long,
            DataType::Float => Self::Float,
            DataType::Double => Self::Double,
            DataType::Decimal { scale, .. } => Self::Decimal { scale: (*scale).try_into().ok()? },
            DataType::Date => Self::Date,
            DataType::Timestamp => Self::Timestamp,
            DataType::TimestampNtz => Self::TimestampNtz,
            DataType::Binary => Self::Binary,
            DataType::String => Self::String,
            _ => return None,
        })
    }
}

impl Shredded {
    pub fn reads(&self) -> Vec<usize> {
        let typed = match &self.typed {
            None => Vec::new(),
            Some(Typed::Scalar(read, _)) => vec![*read],
            Some(Typed::Object(_, fields)) => {
                fields.iter().flat_map(|(_, field)| field.reads()).collect()
            }
            Some(Typed::Array(_, element)) => element.reads(),
        };
        typed.into_iter().chain(self.value).collect()
    }
}

/// The leaves of one batch of a variant, by read.
pub struct Batch<'a> {
    pub columns: &'a [Column],
    pub vectors: Vec<Option<Vector>>,
    pub rules: ShreddingRules,
}

impl Batch<'_> {
    pub fn is_valid(&self, ShapeRef { read, shape }: ShapeRef, slot: usize) -> bool {
        self.columns[read].shapes[shape].nulls.as_ref().is_none_or(|valid| valid.is_valid(slot))
    }

    fn values(&self, read: usize, slot: usize) -> Option<&Values> {
        let vector = self.vectors[read].as_ref()?;
        vector.nulls.as_ref().is_none_or(|valid| valid.is_valid(slot)).then_some(&vector.values)
    }

    pub fn bytes(&self, read: usize, slot: usize) -> Option<&[u8]> {
        match self.values(read, slot)? {
            Values::Bytes(values) => Some(values.value(slot)),
            Values::Coded(keys, entries) => {
                Some(entries.as_binary_view_opt()?.value(keys[slot] as usize))
            }
            _ => None,
        }
    }

    fn scalar(&self, read: usize, kind: ScalarType, slot: usize) -> Option<Scalar<'_>> {
        Some(match (kind, self.values(read, slot)?) {
            (_, Values::Booleans(bits)) => Scalar::Boolean(bits.value(slot)),
            (ScalarType::Float, Values::Doubles(values)) => Scalar::Float(values[slot] as f32),
            (_, Values::Doubles(values)) => Scalar::Double(values[slot]),
            (ScalarType::Decimal { scale }, Values::Wide(values)) => {
                Scalar::Decimal { unscaled: values[slot], scale }
            }
            (ScalarType::Decimal { scale }, Values::Narrow(values)) => {
                Scalar::Decimal { unscaled: values[slot].into(), scale }
            }
            (ScalarType::Date, Values::Narrow(days)) => Scalar::Date(days[slot] as i32),
            (ScalarType::Timestamp, Values::Narrow(micros)) => Scalar::Timestamp(micros[slot]),
            (ScalarType::TimestampNtz, Values::Narrow(micros)) => {
                Scalar::TimestampNtz(micros[slot])
            }
            (_, Values::Narrow(values)) => Scalar::Long(values[slot]),
            (ScalarType::String, _) => Scalar::String(self.bytes(read, slot)?),
            (ScalarType::Uuid, _) => Scalar::Uuid(self.bytes(read, slot)?),
            _ => Scalar::Binary(self.bytes(read, slot)?),
        })
    }

    /// The accessors above trust that each leaf has a slot for each of its group's.
    pub fn check_lengths(&self, node: &Shredded, len: usize) -> Result<()> {
        let has_len = |found: usize| match found == len {
            true => Ok(()),
            false => Err(Error::corrupt("the columns of one variant have different lengths")),
        };
        let shape = |shape: &ShapeRef| &self.columns[shape.read].shapes[shape.shape];
        node.group.iter().try_for_each(|group| has_len(shape(group).len))?;
        node.value.iter().try_for_each(|read| has_len(self.columns[*read].values.len()))?;
        match &node.typed {
            None => Ok(()),
            Some(Typed::Scalar(read, _)) => has_len(self.columns[*read].values.len()),
            Some(Typed::Object(object, fields)) => {
                has_len(shape(object).len)?;
                fields.iter().try_for_each(|(_, field)| self.check_lengths(field, len))
            }
            Some(Typed::Array(list, element)) => {
                has_len(shape(list).len)?;
                self.check_lengths(element, self.offsets(*list)?[len] as usize)
            }
        }
    }

    fn offsets(&self, list: ShapeRef) -> Result<&[i32]> {
        let offsets = self.columns[list.read].shapes[list.shape].offsets.as_deref();
        offsets.ok_or_else(|| Error::bug("a list has no offsets"))
    }
}

#[derive(Clone, Copy)]
pub enum Value<'a> {
    Encoded(Encoded<'a>),
    Shredded(Slot<'a>),
}

#[derive(Clone, Copy)]
pub struct Slot<'a> {
    pub batch: &'a Batch<'a>,
    pub metadata: &'a [u8],
    pub node: &'a Shredded,
    pub index: usize,
}

/// A value with its outermost level opened.
pub enum Opened<'a> {
    /// With its bytes, unless it is shredded.
    Scalar(Scalar<'a>, Option<&'a [u8]>),
    Object(Object<'a>),
    Array(Array<'a>),
}

pub struct Object<'a> {
    shredded: Option<(Slot<'a>, &'a [(String, Shredded)])>,
    encoded: Option<Members<'a>>,
}

pub enum Array<'a> {
    Encoded(Members<'a>),
    /// The first element, and their count.
    Shredded(Slot<'a>, usize),
}

impl<'a> Slot<'a> {
    fn encoded(self) -> Result<Option<Encoded<'a>>> {
        let bytes = self.node.value.and_then(|read| self.batch.bytes(read, self.index));
        bytes.map(|bytes| Encoded::new(bytes, self.metadata)).transpose()
    }

    fn has_typed(self) -> bool {
        match &self.node.typed {
            None => false,
            Some(Typed::Scalar(read, _)) => self.batch.values(*read, self.index).is_some(),
            Some(Typed::Object(shape, _) | Typed::Array(shape, _)) => {
                self.batch.is_valid(*shape, self.index)
            }
        }
    }

    fn has_encoded(self) -> bool {
        self.node.value.is_some_and(|read| self.batch.values(read, self.index).is_some())
    }

    fn child(self, node: &'a Shredded, index: usize) -> Result<Self> {
        let is_null = node.group.is_some_and(|group| !self.batch.is_valid(group, index));
        match self.batch.rules {
            ShreddingRules::Spark if is_null => Err(malformed()),
            _ => Ok(Self { node, index, ..self }),
        }
    }

    /// None if this row's object lacks the field.
    fn field(self, node: &'a Shredded) -> Result<Option<Value<'a>>> {
        let field = self.child(node, self.index)?;
        Ok((field.has_typed() || field.has_encoded()).then_some(Value::Shredded(field)))
    }

    fn array(self, list: ShapeRef, node: &'a Shredded) -> Result<Array<'a>> {
        let offsets = self.batch.offsets(list)?;
        let (start, end) = (offsets[self.index] as usize, offsets[self.index + 1] as usize);
        Ok(Array::Shredded(Self { node, index: start, ..self }, end - start))
    }

    fn open(self) -> Result<Opened<'a>> {
        let is_icebergs = self.batch.rules == ShreddingRules::Iceberg;
        match self.node.typed.as_ref().filter(|_| self.has_typed()) {
            Some(Typed::Object(_, fields)) => {
                let encoded = match self.encoded()?.map(Encoded::content).transpose()? {
                    None => None,
                    Some(Content::Object(members)) => Some(members),
                    Some(_) => return Err(malformed()),
                };
                Ok(Opened::Object(Object { shredded: Some((self, fields)), encoded }))
            }
            Some(_) if is_icebergs && self.has_encoded() => Err(malformed()),
            Some(Typed::Array(list, element)) => self.array(*list, element).map(Opened::Array),
            Some(Typed::Scalar(read, kind)) => {
                let scalar = self.batch.scalar(*read, *kind, self.index);
                Ok(Opened::Scalar(
                    scalar.ok_or_else(|| Error::bug("a leaf has another type"))?,
                    None,
                ))
            }
            None => match self.encoded()? {
                Some(encoded) => Value::Encoded(encoded).open(),
                None if is_icebergs => Ok(Opened::Scalar(Scalar::Null, None)),
                None => Err(malformed()),
            },
        }
    }
}

impl<'a> Value<'a> {
    pub fn open(self) -> Result<Opened<'a>> {
        Ok(match self {
            Self::Shredded(slot) => slot.open()?,
            Self::Encoded(encoded) => match encoded.content()? {
                Content::Scalar(scalar, bytes) => Opened::Scalar(scalar, Some(bytes)),
                Content::Array(members) => Opened::Array(Array::Encoded(members)),
                Content::Object(members) => {
                    Opened::Object(Object { shredded: None, encoded: Some(members) })
                }
            },
        })
    }

    /// Where the file shreds a segment, Spark does not look for it in `value`.
    pub fn get(self, segment: &Segment) -> Result<Option<Self>> {
        let encoded = match self {
            Self::Encoded(encoded) => Some(encoded),
            Self::Shredded(slot) => {
                match (&slot.node.typed, segment) {
                    (Some(Typed::Object(_, fields)), Segment::Key(key)) => {
                        if let Some(node) = field_named(fields, key.as_bytes()) {
                            return if slot.has_typed() { slot.field(node) } else { Ok(None) };
                        }
                    }
                    (Some(Typed::Array(list, element)), Segment::Index(index)) => {
                        return slot.array(*list, element)?.get(*index);
                    }
                    _ => {}
                }
                slot.encoded()?
            }
        };
        match (encoded.map(Encoded::content).transpose()?, segment) {
            (Some(Content::Object(members)), Segment::Key(key)) => {
                Ok(members.field(key.as_bytes())?.map(Self::Encoded))
            }
            (Some(Content::Array(members)), Segment::Index(index)) => {
                Array::Encoded(members).get(*index)
            }
            _ => Ok(None),
        }
    }
}

impl<'a> Object<'a> {
    pub fn get(&self, key: &[u8]) -> Result<Option<Value<'a>>> {
        if let Some((slot, fields)) = self.shredded
            && let Some(node) = field_named(fields, key)
        {
            return slot.field(node);
        }
        let Some(members) = self.encoded else { return Ok(None) };
        Ok(members.field(key)?.map(Value::Encoded))
    }

    /// The shredded fields come first.
    pub fn for_each(&self, mut visit: impl FnMut(&'a [u8], Value<'a>) -> Result<()>) -> Result<()> {
        if let Some((slot, fields)) = self.shredded {
            for (key, node) in fields {
                slot.field(node)?.map(|value| visit(key.as_bytes(), value)).transpose()?;
            }
        }
        let Some(members) = self.encoded else { return Ok(()) };
        for position in 0..members.len {
            let key = members.key(position)?;
            match self.shredded.filter(|(_, fields)| field_named(fields, key).is_some()) {
                None => visit(key, Value::Encoded(members.value(position)?))?,
                Some((slot, _)) if slot.batch.rules == ShreddingRules::Iceberg => {}
                Some(_) => return Err(malformed()),
            }
        }
        Ok(())
    }
}

impl<'a> Array<'a> {
    pub fn len(&self) -> usize {
        match self {
            Self::Encoded(Members { len, .. }) | Self::Shredded(_, len) => *len,
        }
    }

    pub fn element(&self, position: usize) -> Result<Value<'a>> {
        match self {
            Self::Encoded(members) => members.value(position).map(Value::Encoded),
            Self::Shredded(first, _) => {
                first.child(first.node, first.index + position).map(Value::Shredded)
            }
        }
    }

    fn get(&self, position: usize) -> Result<Option<Value<'a>>> {
        (position < self.len()).then(|| self.element(position)).transpose()
    }
}

fn field_named<'a>(fields: &'a [(String, Shredded)], key: &[u8]) -> Option<&'a Shredded> {
    fields.iter().find(|(name, _)| name.as_bytes() == key).map(|(_, field)| field)
}
