//! The keys that Iceberg's equality deletes have taken out of a file.

use std::borrow::Cow;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef};
use arrow_buffer::{BooleanBuffer, NullBuffer};
use foldhash::HashSet;

use crate::base::error::Result;
use crate::types::key::Keys;

/// What an allocator and a table add to each key.
const ENTRY_BYTES: usize = 48;

/// Two keys are equal if all their fields are, and NULL equals NULL.
#[derive(Default)]
pub struct DeletedKeys {
    /// The keys that are one number, as most tables' are. They need no encoding.
    numbers: HashSet<i64>,
    others: HashSet<Box<[u8]>>,
    pub held_bytes: usize,
}

impl DeletedKeys {
    pub fn add(&mut self, keys: &ArrayRef) -> Result<()> {
        let arrays = flattened(keys)?;
        let (numbers, is_number) = lone_numbers(&arrays)?;
        self.numbers.reserve(numbers.len());
        self.numbers.extend(is_number.set_indices().map(|row| numbers[row]));
        self.held_bytes += 2 * size_of::<i64>() * numbers.len();
        each_row(&arrays, (!&is_number).set_indices(), |_, key| {
            self.held_bytes += ENTRY_BYTES + key.len();
            self.others.insert(key.into());
        })
    }

    /// Those of the `kept` rows that are not deleted. None means all.
    pub fn spare(&self, keys: &ArrayRef, kept: Option<&BooleanBuffer>) -> Result<BooleanBuffer> {
        let arrays = flattened(keys)?;
        let (numbers, is_number) = lone_numbers(&arrays)?;
        let among_kept = |rows: BooleanBuffer| kept.map_or(rows.clone(), |kept| kept & &rows);
        let mut spared = vec![false; keys.len()];
        for row in among_kept(is_number.clone()).set_indices() {
            spared[row] = !self.numbers.contains(&numbers[row]);
        }
        each_row(&arrays, among_kept(!&is_number).set_indices(), |row, key| {
            spared[row] = !self.others.contains(key);
        })?;
        Ok(spared.into())
    }
}

/// The values of a key's only leaf, and the rows in which the key is such a number.
fn lone_numbers(arrays: &[ArrayRef]) -> Result<(Cow<'_, [i64]>, BooleanBuffer)> {
    let len = arrays.first().map_or(0, |array| array.len());
    let leaves = Vec::from_iter(arrays.iter().filter(|array| array.as_struct_opt().is_none()));
    if let [leaf] = leaves[..]
        && let Keys::Narrow(numbers) = Keys::of(leaf.as_ref())?
    {
        let valid = leaf.nulls().map(|valid| valid.inner().clone());
        return Ok((numbers, valid.unwrap_or_else(|| BooleanBuffer::new_set(len))));
    }
    Ok((Cow::default(), BooleanBuffer::new_unset(len)))
}

/// Gives each row as bytes that are equal only for equal keys.
fn each_row(
    arrays: &[ArrayRef],
    rows: impl Iterator<Item = usize>,
    mut visit: impl FnMut(usize, &[u8]),
) -> Result<()> {
    let fields = arrays.iter().map(|array| -> Result<(Option<&NullBuffer>, _)> {
        let values = array.as_struct_opt().is_none().then(|| Keys::of(array.as_ref()));
        Ok((array.nulls(), values.transpose()?))
    });
    let (fields, mut key) = (fields.collect::<Result<Vec<_>>>()?, Vec::new());
    for row in rows {
        key.clear();
        for (nulls, values) in &fields {
            let is_valid = nulls.is_none_or(|valid| valid.is_valid(row));
            key.push(is_valid.into());
            match values.as_ref().filter(|_| is_valid) {
                None => {}
                Some(Keys::Narrow(numbers)) => key.extend_from_slice(&numbers[row].to_le_bytes()),
                Some(Keys::Wide(numbers)) => key.extend_from_slice(&numbers[row].to_le_bytes()),
                Some(Keys::Bytes(values)) => {
                    key.extend_from_slice(&(values.value(row).len() as u32).to_le_bytes());
                    key.extend_from_slice(values.value(row));
                }
            }
        }
        visit(row, &key);
    }
    Ok(())
}

/// A struct and all that is in it. A field is NULL wherever its struct is.
fn flattened(array: &ArrayRef) -> Result<Vec<ArrayRef>> {
    if let Some(coded) = array.as_any_dictionary_opt() {
        return Ok(vec![arrow_select::take::take(coded.values(), coded.keys(), None)?]);
    }
    let fields = array.as_struct_opt().map_or(&[][..], |fields| fields.columns());
    let inside = fields.iter().map(flattened).collect::<Result<Vec<_>>>()?;
    Ok([vec![array.clone()], inside.concat()].concat())
}
