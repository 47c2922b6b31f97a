//! Geometries and geographies, which Spark keeps as an SRID and then the stored WKB.

use std::sync::Arc;

use arrow_array::builder::BinaryViewBuilder;
use arrow_array::{Array, ArrayRef};

use super::byte_views;
use crate::base::error::{Fault, Result};
use crate::base::limits::GEOMETRY_DEPTH;

const POINT: u32 = 1;
const LINE: u32 = 2;
const POLYGON: u32 = 3;
const COLLECTION: u32 = 7;

pub fn with_srid(
    values: &ArrayRef,
    srid: i32,
    is_geography: bool,
    checks_wkb: bool,
) -> Result<ArrayRef> {
    let (mut results, mut result) = (BinaryViewBuilder::with_capacity(values.len()), Vec::new());
    for wkb in byte_views(values)? {
        let Some(wkb) = wkb else {
            results.append_null();
            continue;
        };
        if checks_wkb
            && (Wkb { rest: wkb, is_big_endian: false, is_geography }).geometry(0).is_none()
        {
            return Err(Fault::Geometry { is_geography, wkb: wkb.to_vec() }.into());
        }
        result.clear();
        result.extend_from_slice(&srid.to_le_bytes());
        result.extend_from_slice(wkb);
        results.append_value(&result);
    }
    Ok(Arc::new(results.finish()))
}

/// Each method gives None for what Spark refuses.
struct Wkb<'a> {
    rest: &'a [u8],
    is_big_endian: bool,
    is_geography: bool,
}

impl Wkb<'_> {
    /// Its type, whose thousands say which of Z and M it has.
    fn geometry(&mut self, depth: usize) -> Option<u32> {
        self.is_big_endian = *self.rest.split_off_first().filter(|order| **order <= 1)? == 0;
        let code = self.count()?;
        let dimensions = *[2, 3, 3, 4].get(code as usize / 1000)?;
        match code % 1000 {
            POINT => self.point(dimensions, true).map(drop)?,
            LINE => self.line(dimensions).filter(|(points, _)| *points != 1).map(drop)?,
            POLYGON => (0..self.count()?).try_for_each(|_| {
                self.line(dimensions)
                    .filter(|(points, is_closed)| *points >= 4 && *is_closed)
                    .map(drop)
            })?,
            // Those of points, lines and polygons come in that order.
            kind @ 4..=COLLECTION if depth < GEOMETRY_DEPTH => {
                (0..self.count()?).try_for_each(|_| {
                    let part = self.geometry(depth + 1)?;
                    (part / 1000 == code / 1000 && (kind == COLLECTION || part + 3 == code))
                        .then_some(())
                })?
            }
            _ => return None,
        }
        Some(code)
    }

    /// The count of its points, and whether it ends where it starts.
    fn line(&mut self, dimensions: usize) -> Option<(u32, bool)> {
        let (points, mut first, mut last) = (self.count()?, None, None);
        for _ in 0..points {
            last = Some(self.point(dimensions, false)?);
            first = first.or(last);
        }
        Some((points, first == last))
    }

    /// A NaN makes a point empty.
    fn point(&mut self, dimensions: usize, may_be_empty: bool) -> Option<(f64, f64)> {
        let mut point = [0.0; 4];
        for coordinate in &mut point[..dimensions] {
            *coordinate = f64::from_le_bytes(self.little_endian()?);
        }
        let ([x, y, ..], is_empty) = (point, point.iter().any(|coordinate| coordinate.is_nan()));
        let is_in_place = !self.is_geography || x.abs() <= 180.0 && y.abs() <= 90.0;
        let is_valid = if is_empty { may_be_empty } else { is_in_place };
        (is_valid && !point.iter().any(|coordinate| coordinate.is_infinite())).then_some((x, y))
    }

    fn count(&mut self) -> Option<u32> {
        self.little_endian().map(u32::from_le_bytes)
    }

    fn little_endian<const N: usize>(&mut self) -> Option<[u8; N]> {
        let mut bytes = *self.rest.split_off(..N)?.first_chunk()?;
        if self.is_big_endian {
            bytes.reverse();
        }
        Some(bytes)
    }
}
