//! SUM of integers and decimals. It is exact here, and Spark meets any overflow itself, in its own
//! mode, when it adds up the parts.
//!
//! Each part must fit a bigint or, for a decimal, the column's own type, to which Spark casts it.
//! In ANSI mode a running sum of bigints fails as soon as it overflows, even if later values would
//! bring it back, so their parts pass through the highest and the lowest that it reached.

use arrow_array::Array;
use arrow_schema::DataType as ArrowType;

use super::each_valid;
use crate::error::{Error, Result};
use crate::key::Keys;
use crate::literal::Literal;
use crate::schema::DataType;

pub struct Sum {
    largest_part: i128,
    follows_extremes: bool,
    groups: Vec<Running>,
    /// The sum of the values' magnitudes, which bounds the number of parts.
    magnitude: u128,
}

/// Spark pushes no decimal of over 28 digits, so these cannot overflow between flushes.
#[derive(Clone, Default)]
struct Running {
    total: i128,
    highest: i128,
    lowest: i128,
    has_values: bool,
}

impl Sum {
    /// The sum of a column of this type, and the layout of its parts.
    pub fn of(column: &DataType) -> (Self, ArrowType) {
        let (largest_part, layout) = match column {
            DataType::Decimal { precision, .. } => {
                (10i128.saturating_pow(*precision as u32) - 1, column.layout())
            }
            _ => (i64::MAX.into(), ArrowType::Int64),
        };
        let follows_extremes = *column == DataType::Long;
        (Self { largest_part, follows_extremes, groups: Vec::new(), magnitude: 0 }, layout)
    }

    pub fn add(&mut self, column: &dyn Array, ids: &[u32], groups: usize) -> Result<()> {
        self.groups.resize(groups, Running::default());
        let (mut magnitude, follows_extremes) = (self.magnitude, self.follows_extremes);
        let mut add = |group: usize, value: i128| {
            let running = &mut self.groups[group];
            running.total = running.total.wrapping_add(value);
            running.has_values = true;
            magnitude = magnitude.saturating_add(value.unsigned_abs());
            if follows_extremes {
                running.highest = running.highest.max(running.total);
                running.lowest = running.lowest.min(running.total);
            }
        };
        match Keys::of(column)? {
            Keys::Narrow(values) => {
                each_valid(column.nulls(), ids, |row, group| add(group, values[row].into()))
            }
            Keys::Wide(values) => {
                each_valid(column.nulls(), ids, |row, group| add(group, values[row]))
            }
            Keys::Bytes(_) => return Err(Error::bug("a sum of bytes was pushed")),
        }
        // Only values with more digits than their column declares can make more parts than rows.
        if (magnitude - self.magnitude) / self.largest_part as u128
            > 2 * ids.len() as u128 + (1 << 20)
        {
            return Err(Error::corrupt("a decimal has more digits than its column declares"));
        }
        self.magnitude = magnitude;
        Ok(())
    }

    pub fn most_extra_parts(&self) -> usize {
        (self.magnitude / self.largest_part as u128) as usize
    }

    /// Pushes nothing for a group without values.
    pub fn push_parts(&self, group: usize, parts: &mut Vec<Literal>) {
        let Running { total, highest, lowest, has_values } = self.groups[group];
        let (first, mut reached) = (parts.len(), 0);
        let extremes = [highest, lowest].into_iter().filter(|extreme| *extreme != 0);
        for target in extremes.chain([total]) {
            while reached != target {
                let part = (target - reached).clamp(-self.largest_part, self.largest_part);
                parts.push(Literal::Integer(part));
                reached += part;
            }
        }
        if has_values && parts.len() == first {
            parts.push(Literal::Integer(0));
        }
    }

    pub fn clear(&mut self) {
        self.groups.clear();
        self.magnitude = 0;
    }
}
