//! Collects a batch's values across pages, as dictionary keys for as long as it can.

use std::sync::Arc;

use arrow_array::types::UInt32Type;
use arrow_array::{ArrayRef, DictionaryArray, UInt32Array};
use arrow_buffer::{Buffer, NullBuffer};

use super::hybrid::Hybrid;
use super::levels::spread;
use super::plain::{Plain, PlainPage};
use crate::error::{Error, Result};

/// The values of the page being read.
pub enum PageValues {
    Plain(PlainPage),
    Keys(Hybrid),
}

struct Dictionary<T> {
    values: Vec<T>,
    page: Buffer,
    /// Made when first handed out. Every batch then shares it, so its address identifies it.
    array: Option<ArrayRef>,
}

/// Holds no nulls. The batch so far is `values` followed by `keys`.
pub struct Values<P: Plain> {
    plain: P,
    dictionary: Option<Dictionary<P::Value>>,
    values: Vec<P::Value>,
    keys: Vec<u32>,
    expected: usize,
    /// The plain pages that `values` point into. They are numbered from 1, after the dictionary.
    pages: Vec<Buffer>,
}

impl<P: Plain> Values<P> {
    pub fn new(plain: P) -> Self {
        Self {
            plain,
            dictionary: None,
            values: Vec::new(),
            keys: Vec::new(),
            expected: 0,
            pages: Vec::new(),
        }
    }

    pub fn len(&self) -> usize {
        self.values.len() + self.keys.len()
    }

    /// Saves growing the batch step by step.
    pub fn expect(&mut self, count: usize) {
        self.expected = count;
    }

    /// Decodes the chunk's dictionary, unless that has been done.
    pub fn load_dictionary(
        &mut self,
        page: impl FnOnce() -> Result<(Buffer, usize)>,
    ) -> Result<()> {
        if self.dictionary.is_none() {
            let (page, count) = page()?;
            let mut values = Vec::new();
            self.plain.read(&mut PlainPage::new(page.clone()), count, 0, &mut values)?;
            let page = if P::BORROWS { page } else { Buffer::default() };
            self.dictionary = Some(Dictionary { values, page, array: None });
        }
        Ok(())
    }

    pub fn dictionary_array(&mut self) -> Option<ArrayRef> {
        let Dictionary { values, page, array } = self.dictionary.as_mut()?;
        // SAFETY: the dictionary's values were read from its page as buffer 0.
        let make = || unsafe { self.plain.array(values.clone(), vec![page.clone()], None) };
        Some(array.get_or_insert_with(make).clone())
    }

    pub fn read(&mut self, page: &mut PageValues, count: usize) -> Result<()> {
        match page {
            PageValues::Keys(keys) => {
                self.keys.reserve(self.expected.saturating_sub(self.keys.len()));
                keys.read(count, &mut self.keys)
            }
            PageValues::Plain(page) => {
                self.values.reserve(self.expected.saturating_sub(self.values.len()));
                self.look_up_keys()?;
                if P::BORROWS && !self.pages.last().is_some_and(|last| last.ptr_eq(&page.bytes)) {
                    self.pages.push(page.bytes.clone());
                }
                self.plain.read(page, count, self.pages.len() as u32, &mut self.values)
            }
        }
    }

    pub fn skip(&self, page: &mut PageValues, count: usize) -> Result<()> {
        match page {
            PageValues::Keys(keys) => keys.skip(count),
            PageValues::Plain(page) => self.plain.skip(page, count),
        }
    }

    /// Ends the batch. `nulls` must have one set bit per value.
    pub fn finish(&mut self, nulls: Option<NullBuffer>, keep_keys: bool) -> Result<ArrayRef> {
        if keep_keys
            && self.values.is_empty()
            && !self.keys.is_empty()
            && let Some(dictionary) = self.dictionary_array()
        {
            check_keys(&self.keys, dictionary.len())?;
            let keys = spread(std::mem::take(&mut self.keys), nulls.as_ref());
            let keys = UInt32Array::new(keys.into(), nulls);
            self.pages.clear();
            // SAFETY: the keys were checked, and a null slot holds one of them or else 0, which is
            // in range because some key is.
            return Ok(Arc::new(unsafe {
                DictionaryArray::<UInt32Type>::new_unchecked(keys, dictionary)
            }));
        }
        self.look_up_keys()?;
        let values = spread(std::mem::take(&mut self.values), nulls.as_ref());
        let mut buffers = Vec::new();
        if P::BORROWS {
            buffers.push(self.dictionary.as_ref().map(|d| d.page.clone()).unwrap_or_default());
            buffers.append(&mut self.pages);
        }
        // SAFETY: the dictionary's page is buffer 0, and `read` numbered the others from 1 in the
        // order of `pages`. `spread` gives one value per bit of `nulls`.
        Ok(unsafe { self.plain.array(values, buffers, nulls) })
    }

    fn look_up_keys(&mut self) -> Result<()> {
        if self.keys.is_empty() {
            return Ok(());
        }
        let dictionary = self.dictionary.as_ref().map_or(&[][..], |d| &d.values);
        check_keys(&self.keys, dictionary.len())?;
        // SAFETY: every key was just checked against the dictionary's length.
        let look_up = |key: &u32| unsafe { *dictionary.get_unchecked(*key as usize) };
        self.values.extend(self.keys.iter().map(look_up));
        self.keys.clear();
        Ok(())
    }
}

fn check_keys(keys: &[u32], dictionary_len: usize) -> Result<()> {
    // A page holds fewer than 2^31 values, so the length fits.
    let len = dictionary_len as u32;
    if keys.iter().fold(false, |any, key| any | (*key >= len)) {
        return Err(Error::corrupt("a dictionary key is out of range"));
    }
    Ok(())
}
