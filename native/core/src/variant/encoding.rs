//! Reads the binary encoding of a variant. Only the bytes that are asked for are checked.

use std::cmp::Ordering;

use crate::base::error::{Error, Fault, Result, VariantFlaw};

pub const VERSION: u8 = 1;
pub const SHORT_STRING: u8 = 1;
pub const OBJECT: u8 = 2;
pub const ARRAY: u8 = 3;

/// Spark looks at every key of a smaller object, and so finds one that is out of order.
const FEWEST_KEYS_BISECTED: usize = 32;

/// The ids of the primitive types.
pub mod primitive {
    pub const NULL: u8 = 0;
    pub const TRUE: u8 = 1;
    pub const FALSE: u8 = 2;
    pub const INT8: u8 = 3;
    pub const INT16: u8 = 4;
    pub const INT32: u8 = 5;
    pub const INT64: u8 = 6;
    pub const DOUBLE: u8 = 7;
    pub const DECIMAL4: u8 = 8;
    pub const DECIMAL8: u8 = 9;
    pub const DECIMAL16: u8 = 10;
    pub const DATE: u8 = 11;
    pub const TIMESTAMP: u8 = 12;
    pub const TIMESTAMP_NTZ: u8 = 13;
    pub const FLOAT: u8 = 14;
    pub const BINARY: u8 = 15;
    pub const STRING: u8 = 16;
    pub const UUID: u8 = 20;
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Scalar<'a> {
    Null,
    Boolean(bool),
    Long(i64),
    Float(f32),
    Double(f64),
    Decimal { unscaled: i128, scale: u8 },
    Date(i32),
    Timestamp(i64),
    TimestampNtz(i64),
    Binary(&'a [u8]),
    String(&'a [u8]),
    Uuid(&'a [u8]),
}

pub enum Content<'a> {
    /// With the bytes that encode it.
    Scalar(Scalar<'a>, &'a [u8]),
    Object(Members<'a>),
    Array(Members<'a>),
}

#[derive(Clone, Copy)]
pub struct Encoded<'a> {
    /// From the value's header to the end of the outermost value.
    bytes: &'a [u8],
    metadata: &'a [u8],
}

/// An object's fields or an array's elements.
#[derive(Clone, Copy)]
pub struct Members<'a> {
    pub len: usize,
    ids: Integers<'a>,
    offsets: Integers<'a>,
    values: Encoded<'a>,
}

/// Unsigned and little-endian, each of `width` bytes.
#[derive(Clone, Copy)]
struct Integers<'a> {
    bytes: &'a [u8],
    width: usize,
}

impl<'a> Integers<'a> {
    fn at(self, position: usize) -> Result<usize> {
        let bytes = slice(self.bytes, position * self.width, self.width)?;
        Ok(bytes.iter().rfold(0, |value, byte| value << 8 | usize::from(*byte)))
    }

    fn after(self, count: usize) -> Result<&'a [u8]> {
        self.bytes.get(count * self.width..).ok_or_else(malformed)
    }
}

impl<'a> Encoded<'a> {
    pub fn new(bytes: &'a [u8], metadata: &'a [u8]) -> Result<Self> {
        match metadata.first() {
            Some(header) if header & 0xf == VERSION => Ok(Self { bytes, metadata }),
            _ => Err(malformed()),
        }
    }

    pub fn content(self) -> Result<Content<'a>> {
        let (header, body) = self.bytes.split_first().ok_or_else(malformed)?;
        let info = header >> 2;
        let members = |is_large: bool, id_width: u8| -> Result<_> {
            let count = Integers { bytes: body, width: if is_large { 4 } else { 1 } };
            let len = count.at(0)?;
            let ids = Integers { bytes: count.after(1)?, width: id_width.into() };
            let offsets = Integers { bytes: ids.after(len)?, width: usize::from(info & 3) + 1 };
            let values = Self { bytes: offsets.after(len + 1)?, ..self };
            Ok(Members { len, ids, offsets, values })
        };
        let (scalar, len) = match header & 3 {
            OBJECT => return members(info & 16 != 0, (info >> 2 & 3) + 1).map(Content::Object),
            ARRAY => return members(info & 4 != 0, 0).map(Content::Array),
            SHORT_STRING => (Scalar::String(slice(body, 0, info.into())?), info.into()),
            _ => read_primitive(info, body)?,
        };
        Ok(Content::Scalar(scalar, slice(self.bytes, 0, 1 + len)?))
    }
}

/// With the length of its body.
fn read_primitive(id: u8, body: &[u8]) -> Result<(Scalar<'_>, usize)> {
    use primitive::*;
    let number = |width, scalar: fn(i128) -> Scalar<'static>| -> Result<_> {
        Ok((scalar(signed(slice(body, 0, width)?)), width))
    };
    let decimal = |width, most_digits: u8| -> Result<_> {
        let (unscaled, scale) = (signed(slice(body, 1, width)?), body[0]);
        if scale > most_digits || digits(unscaled) > most_digits {
            return Err(malformed());
        }
        Ok((Scalar::Decimal { unscaled, scale }, 1 + width))
    };
    let long_bytes = || slice(body, 4, Integers { bytes: body, width: 4 }.at(0)?);
    match id {
        NULL => Ok((Scalar::Null, 0)),
        TRUE | FALSE => Ok((Scalar::Boolean(id == TRUE), 0)),
        INT8 | INT16 | INT32 | INT64 => number(1 << (id - INT8), |n| Scalar::Long(n as i64)),
        FLOAT => number(4, |bits| Scalar::Float(f32::from_bits(bits as u32))),
        DOUBLE => number(8, |bits| Scalar::Double(f64::from_bits(bits as u64))),
        DECIMAL4 => decimal(4, 9),
        DECIMAL8 => decimal(8, 18),
        DECIMAL16 => decimal(16, 38),
        DATE => number(4, |days| Scalar::Date(days as i32)),
        TIMESTAMP => number(8, |micros| Scalar::Timestamp(micros as i64)),
        TIMESTAMP_NTZ => number(8, |micros| Scalar::TimestampNtz(micros as i64)),
        BINARY => long_bytes().map(|bytes| (Scalar::Binary(bytes), 4 + bytes.len())),
        STRING => long_bytes().map(|bytes| (Scalar::String(bytes), 4 + bytes.len())),
        UUID => Ok((Scalar::Uuid(slice(body, 0, 16)?), 16)),
        _ => Err(Fault::Variant(VariantFlaw::UnknownType { id }).into()),
    }
}

impl<'a> Members<'a> {
    pub fn value(self, position: usize) -> Result<Encoded<'a>> {
        let bytes = self.values.bytes.get(self.offsets.at(position)?..).ok_or_else(malformed)?;
        Ok(Encoded { bytes, ..self.values })
    }

    pub fn key(self, position: usize) -> Result<&'a [u8]> {
        let id = self.ids.at(position)?;
        let (header, bytes) = self.values.metadata.split_first().ok_or_else(malformed)?;
        // The count of keys, and then one offset more than that.
        let integers = Integers { bytes, width: usize::from(header >> 6) + 1 };
        let count = integers.at(0)?;
        if id >= count {
            return Err(malformed());
        }
        let place = integers.at(id + 1)?..integers.at(id + 2)?;
        integers.after(count + 2)?.get(place).ok_or_else(malformed)
    }

    pub fn field(self, key: &[u8]) -> Result<Option<Encoded<'a>>> {
        let mut left = 0..self.len;
        while !left.is_empty() {
            let is_bisected = self.len >= FEWEST_KEYS_BISECTED;
            let position = if is_bisected { (left.start + left.end - 1) / 2 } else { left.start };
            match self.key(position)? {
                found if found == key => return self.value(position).map(Some),
                found if is_bisected && key_order(found, key).is_gt() => left.end = position,
                _ => left.start = position + 1,
            }
        }
        Ok(None)
    }
}

/// Spark orders keys as Java does, by UTF-16, in which U+E000 to U+FFFF come last.
pub fn key_order(a: &[u8], b: &[u8]) -> Ordering {
    let rank = |byte: &u8| if matches!(byte, 0xee | 0xef) { byte + 0x10 } else { *byte };
    a.iter().map(rank).cmp(b.iter().map(rank))
}

pub fn digits(unscaled: i128) -> u8 {
    unscaled.unsigned_abs().checked_ilog10().map_or(1, |log| log as u8 + 1)
}

pub fn malformed() -> Error {
    Fault::Variant(VariantFlaw::Malformed).into()
}

/// Little-endian.
fn signed(bytes: &[u8]) -> i128 {
    let sign = bytes.last().map_or(0, |byte| i128::from(*byte as i8 >> 7));
    bytes.iter().rfold(sign, |value, byte| value << 8 | i128::from(*byte))
}

fn slice(bytes: &[u8], start: usize, len: usize) -> Result<&[u8]> {
    bytes.get(start..start + len).ok_or_else(malformed)
}
