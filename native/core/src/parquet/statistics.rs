//! What a chunk's statistics and page index say, less whatever may be a lie.

use std::ops::Range;

use super::footer::Footer;
use super::schema::Leaf;
use super::thrift::{Kind, Parsed, Reader};
use super::types::{Annotation, Physical};
use super::writer_quirks;
use crate::convert::{big_endian, wide_timestamp};
use crate::format::Summary;
use crate::literal::Literal;

#[derive(Default)]
pub struct Statistics<'a> {
    /// In the order of the column's type.
    bounds: [Option<&'a [u8]>; 2],
    /// From before there were orders: always compared as signed, even byte by byte.
    signed_bounds: [Option<&'a [u8]>; 2],
    are_exact: [bool; 2],
    nulls: Option<i64>,
    nans: Option<i64>,
}

impl<'a> Statistics<'a> {
    pub fn parse(reader: &mut Reader<'a>) -> Parsed<Self> {
        let mut statistics = Self::default();
        reader.fields(|reader, field, kind| {
            // Of each pair of fields, the maximum comes first.
            let end = field as usize % 2;
            match (field, kind) {
                (1 | 2, Kind::Binary) => statistics.signed_bounds[end] = Some(reader.binary()?),
                (3, Kind::Int) => statistics.nulls = Some(reader.i64()?),
                (5 | 6, Kind::Binary) => statistics.bounds[end] = Some(reader.binary()?),
                (7 | 8, Kind::Bool(is_exact)) => statistics.are_exact[end] = is_exact,
                (9, Kind::Int) => statistics.nans = Some(reader.i64()?),
                _ => reader.skip(kind)?,
            }
            Ok(())
        })?;
        Ok(statistics)
    }

    /// One for each page, from a column index. A page that is said to be all null gets `nulls`.
    pub fn parse_index(reader: &mut Reader<'a>, pages: &[Range<usize>]) -> Parsed<Vec<Self>> {
        let (mut is_null, mut mins, mut maxes, mut nulls, mut nans) =
            (vec![], vec![], vec![], vec![], vec![]);
        reader.fields(|reader, field, kind| {
            match (field, kind) {
                (1, Kind::List) => is_null = reader.list(Reader::byte)?,
                (2, Kind::List) => mins = reader.list(Reader::binary)?,
                (3, Kind::List) => maxes = reader.list(Reader::binary)?,
                (5, Kind::List) => nulls = reader.list(Reader::i64)?,
                (8, Kind::List) => nans = reader.list(Reader::i64)?,
                _ => reader.skip(kind)?,
            }
            Ok(())
        })?;
        let fits = [is_null.len(), mins.len(), maxes.len()] == [pages.len(); 3];
        let page = |(index, rows): (usize, &Range<usize>)| match fits.then(|| is_null[index] == 1) {
            None => Self::default(),
            // Writers without statistics have marked pages so, with another count of nulls.
            Some(true) => {
                let nulls = nulls.get(index).copied().filter(|nulls| *nulls == rows.len() as i64);
                Self { nulls, ..Self::default() }
            }
            Some(false) => Self {
                bounds: [Some(mins[index]), Some(maxes[index])],
                nulls: nulls.get(index).copied(),
                nans: nans.get(index).copied(),
                ..Self::default()
            },
        };
        Ok(pages.iter().enumerate().map(page).collect())
    }

    /// For a leaf that is not in a list.
    pub fn summary(
        &self,
        leaf: &Leaf,
        index: usize,
        footer: &Footer,
        rows: Range<usize>,
    ) -> Summary {
        let writer = footer.created_by.as_deref();
        let is_bytes = matches!(leaf.physical, Physical::Bytes | Physical::FixedBytes(_));
        let is_float = matches!(leaf.physical, Physical::Float | Physical::Double);
        let is_signed =
            !is_bytes && !matches!(leaf.annotation, Annotation::Int { signed: false, .. });
        let is_decimal = matches!(leaf.annotation, Annotation::Decimal { .. });
        let stored = match (self.bounds, self.signed_bounds) {
            _ if is_bytes && is_decimal && writer_quirks::misorders_decimals(writer) => None,
            ([Some(min), Some(max)], _) if footer.has_type_order(index).unwrap_or(is_signed) => {
                Some((min, max))
            }
            (_, [Some(min), Some(max)]) if is_signed => Some((min, max)),
            _ => None,
        };
        let nulls = match leaf.levels.present {
            0 => Some(0),
            _ => self.nulls.and_then(|nulls| u64::try_from(nulls).ok()),
        };
        let shows_nan =
            self.nans.map_or(writer_quirks::bounds_include_nan(writer), |nans| nans == 0);
        Summary {
            nulls: nulls.filter(|nulls| *nulls <= rows.len() as u64),
            rows,
            bounds: stored.and_then(|(min, max)| Some((decode(min, leaf)?, decode(max, leaf)?))),
            may_omit_nan: is_float && !shows_nan,
            // Text may be cut short, and writers widen a float's zero to both signs.
            are_bounds_values: !is_float
                && (!is_bytes
                    || is_decimal && self.has_full_width(leaf)
                    || self.are_exact == [true; 2]),
        }
    }

    fn has_full_width(&self, leaf: &Leaf) -> bool {
        self.bounds
            .iter()
            .all(|bound| bound.is_some_and(|b| leaf.physical == Physical::FixedBytes(b.len())))
    }
}

/// A bound as the number or the bytes that it stands for. None for NaN, which bounds nothing.
fn decode(bytes: &[u8], leaf: &Leaf) -> Option<Literal> {
    let float = |value: f64| (!value.is_nan()).then(|| Literal::of_double(value));
    Some(Literal::Integer(match (leaf.physical, leaf.annotation) {
        (Physical::Boolean, _) => u8::from_le_bytes(bytes.try_into().ok()?).min(1).into(),
        (Physical::Int32, _) => i32::from_le_bytes(bytes.try_into().ok()?).into(),
        (Physical::Int64, _) => i64::from_le_bytes(bytes.try_into().ok()?).into(),
        (Physical::Float, _) => return float(f32::from_le_bytes(bytes.try_into().ok()?).into()),
        (Physical::Double, _) => return float(f64::from_le_bytes(bytes.try_into().ok()?)),
        (Physical::Int96, _) => return None,
        (Physical::FixedBytes(width), Annotation::Decimal { .. }) if width != bytes.len() => {
            return None;
        }
        (_, Annotation::Decimal { .. }) => big_endian(bytes).ok().filter(|_| !bytes.is_empty())?,
        (_, Annotation::Timestamp { .. }) => wide_timestamp::decode(bytes.try_into().ok()?),
        _ => return Some(Literal::Bytes(bytes.to_vec())),
    }))
}
