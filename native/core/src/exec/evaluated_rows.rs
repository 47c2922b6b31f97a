//! The values that Catalyst has computed, as the JVM's `EvaluatedRows` writes them.

use arrow_array::BinaryViewArray;
use arrow_buffer::{BooleanBuffer, NullBuffer};
use arrow_schema::DataType as ArrowType;

use crate::base::bits::{map, mask};
use crate::base::error::{Error, Result};
use crate::expr::{Values, Vector, constant};
use crate::types::schema::DataType;

/// Each row has a cell for each input, and one more that is NULL if the filter has dropped the row.
pub struct EvaluatedRows {
    /// Of each cell: an integer, a double's bits, or else an offset in `bytes` and then a length. 0 for NULL.
    pub words: Vec<i64>,
    /// Of each cell, 1 or 0.
    pub nulls: Vec<i8>,
    /// Strings, and the digits of wide decimals from the most significant on.
    pub bytes: Vec<u8>,
}

impl EvaluatedRows {
    /// With the vectors that are made of them.
    pub(super) fn held_bytes(&self) -> usize {
        3 * (size_of_val(&self.words[..]) + self.bytes.len())
    }

    /// The rows that the filter has kept, and a vector for each input.
    pub(super) fn vectors<'a>(
        &self,
        types: impl ExactSizeIterator<Item = &'a DataType>,
    ) -> Result<(BooleanBuffer, Vec<Vector>)> {
        let width = types.len() + 1;
        let has_nulls = self.nulls.contains(&1);
        let valid = |position| match has_nulls {
            true => mask(&column(&self.nulls, position, width), |is_null| is_null == 0),
            false => constant(true, self.nulls.len() / width),
        };
        let vectors = types.enumerate().map(|(position, data_type)| {
            let values = self.values(column(&self.words, position, width), data_type)?;
            let nulls =
                Some(NullBuffer::new(valid(position))).filter(|nulls| nulls.null_count() > 0);
            Some(Vector { values, nulls, declined: None })
        });
        let vectors =
            vectors.collect::<Option<_>>().filter(|_| self.words.len() == self.nulls.len());
        Ok((valid(width - 1), vectors.ok_or_else(|| Error::bug("Catalyst's rows are malformed"))?))
    }

    fn values(&self, words: Vec<i64>, data_type: &DataType) -> Option<Values> {
        let long_values = words
            .iter()
            .map(|word| self.bytes.get((word >> 32) as usize..)?.get(..*word as u32 as usize));
        Some(match data_type.layout() {
            ArrowType::Boolean => Values::Booleans(mask(&words, |word| word != 0)),
            ArrowType::Float32 | ArrowType::Float64 => {
                Values::Doubles(map(&words, |word| f64::from_bits(word as u64)).into())
            }
            ArrowType::Decimal128(..) => Values::Wide(
                long_values.map(|bytes| bytes.map(big_endian)).collect::<Option<Vec<_>>>()?.into(),
            ),
            ArrowType::BinaryView => Values::Bytes(BinaryViewArray::from_iter_values(
                long_values.collect::<Option<Vec<_>>>()?,
            )),
            _ => Values::Narrow(words.into()),
        })
    }
}

fn column<T: Copy>(cells: &[T], position: usize, width: usize) -> Vec<T> {
    cells.chunks_exact(width).map(|row| row[position]).collect()
}

fn big_endian(bytes: &[u8]) -> i128 {
    let sign = bytes.first().map_or(0, |first| i128::from(*first as i8) >> 8);
    bytes.iter().fold(sign, |value, byte| value << 8 | i128::from(*byte))
}
