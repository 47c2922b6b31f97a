//! Parquet's modular encryption: which key and which associated data each part of a file has.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use arrow_array::ArrayRef;
use arrow_buffer::Buffer;
use parking_lot::Mutex;

use super::cipher::{Cipher, NONCE_BYTES, TAG_BYTES, cipher_of};
use super::thrift::{Kind, Malformed, Parsed, Reader};
use crate::base::error::{Error, Fault, Result};
use crate::base::host::{Algorithm, FileKeys, KeyName, KeyRequest};
use crate::base::memory;
use crate::format::column::{BatchBudget, Column, ColumnReader};

/// Each module starts with its length, in so many bytes.
pub const LENGTH_BYTES: usize = 4;
pub const SIGNATURE_BYTES: usize = NONCE_BYTES + TAG_BYTES;

pub const MODULE_OVERHEAD: usize = LENGTH_BYTES + SIGNATURE_BYTES;

const FOOTER: u8 = 0;

/// The parts of a column chunk. Data pages are counted from 0.
#[derive(Clone, Copy)]
pub enum Module {
    ColumnMetadata,
    DataPage(usize),
    DictionaryPage,
    DataPageHeader(usize),
    DictionaryPageHeader,
    ColumnIndex,
    OffsetIndex,
    BloomHeader,
    BloomBits,
}

/// For one open file. A column's key is asked for only once it is needed, since a user may have only some.
pub struct Decryptor {
    keys: Arc<dyn FileKeys>,
    aad: Vec<u8>,
    is_ctr: bool,
    checks_signature: bool,
    footer_key: KeyName,
    ciphers: Mutex<HashMap<KeyName, Arc<dyn Cipher>>>,
}

impl Decryptor {
    /// None if the user has no keys for the file.
    pub fn new(
        keys: Option<&Arc<dyn FileKeys>>,
        algorithm: &Algorithm,
        key_metadata: Option<Vec<u8>>,
        is_footer_encrypted: bool,
    ) -> Result<Option<Self>> {
        let Some(keys) = keys else { return Ok(None) };
        let footer_key = KeyName { column: None, metadata: key_metadata };
        let answer = keys.ask(&KeyRequest::Open {
            algorithm,
            footer_key: &footer_key,
            is_footer_encrypted,
        })?;
        Ok(answer.split_first().map(|(checks_signature, aad)| Self {
            keys: keys.clone(),
            aad: aad.to_vec(),
            is_ctr: algorithm.is_ctr,
            checks_signature: *checks_signature != 0,
            footer_key,
            ciphers: Mutex::default(),
        }))
    }

    pub fn footer(&self, module: &[u8]) -> Result<Buffer> {
        decrypt_gcm(
            self.cipher(&self.footer_key)?.as_ref(),
            &[&self.aad[..], &[FOOTER]].concat(),
            module,
        )
    }

    /// Of a footer that is not encrypted.
    pub fn check_signature(&self, footer: &[u8], signature: &[u8]) -> Result<()> {
        if !self.checks_signature {
            return Ok(());
        }
        let (nonce, tag) = signature.split_first_chunk().ok_or(Fault::Tampered)?;
        let aad = [&self.aad[..], &[FOOTER]].concat();
        let expected =
            self.cipher(&self.footer_key)?.encrypt_gcm(nonce, &aad, &mut footer.to_vec());
        if expected.is_some_and(|expected| expected == tag) {
            Ok(())
        } else {
            Err(Fault::Tampered.into())
        }
    }

    /// `key` is None for the footer's.
    pub fn chunk(&self, key: Option<&KeyName>, group: usize, column: usize) -> Result<ChunkCipher> {
        Ok(ChunkCipher {
            cipher: self.cipher(key.unwrap_or(&self.footer_key))?,
            file_aad: self.aad.clone(),
            ordinals: [group, column],
            is_ctr: self.is_ctr,
        })
    }

    fn cipher(&self, name: &KeyName) -> Result<Arc<dyn Cipher>> {
        if let Some(known) = self.ciphers.lock().get(name) {
            return Ok(known.clone());
        }
        let cipher = cipher_of(&self.keys.ask(&KeyRequest::Key(name))?)?;
        self.ciphers.lock().insert(name.clone(), cipher.clone());
        Ok(cipher)
    }
}

#[derive(Clone)]
pub struct ChunkCipher {
    cipher: Arc<dyn Cipher>,
    file_aad: Vec<u8>,
    /// Of its row group and its column.
    ordinals: [usize; 2],
    is_ctr: bool,
}

impl ChunkCipher {
    /// `bytes` are the whole module, with its length.
    pub fn decrypt(&self, module: Module, bytes: &[u8]) -> Result<Buffer> {
        let (kind, page) = match module {
            Module::DataPage(_) | Module::DictionaryPage if self.is_ctr => {
                let (nonce, text) =
                    without_length(bytes)?.split_first_chunk().ok_or(Fault::Tampered)?;
                let mut text = copied(text)?;
                self.cipher.decrypt_ctr(nonce, &mut text);
                return Ok(Buffer::from_vec(text));
            }
            Module::ColumnMetadata => (1, None),
            Module::DataPage(page) => (2, Some(page)),
            Module::DictionaryPage => (3, None),
            Module::DataPageHeader(page) => (4, Some(page)),
            Module::DictionaryPageHeader => (5, None),
            Module::ColumnIndex => (6, None),
            Module::OffsetIndex => (7, None),
            Module::BloomHeader => (8, None),
            Module::BloomBits => (9, None),
        };
        let mut aad = [&self.file_aad[..], &[kind]].concat();
        for ordinal in self.ordinals.into_iter().chain(page) {
            aad.extend(i16::try_from(ordinal).map_err(|_| Fault::Tampered)?.to_le_bytes());
        }
        decrypt_gcm(self.cipher.as_ref(), &aad, bytes)
    }
}

/// Of the module that these bytes start with, its length included.
pub fn module_bytes(start: &[u8]) -> Option<usize> {
    Some(LENGTH_BYTES + u32::from_le_bytes(*start.first_chunk()?) as usize)
}

fn without_length(module: &[u8]) -> Result<&[u8]> {
    module.get(LENGTH_BYTES..).ok_or_else(|| Fault::Tampered.into())
}

fn decrypt_gcm(cipher: &dyn Cipher, aad: &[u8], module: &[u8]) -> Result<Buffer> {
    let (nonce, rest) = without_length(module)?.split_first_chunk().ok_or(Fault::Tampered)?;
    let (text, tag) = rest.split_last_chunk().ok_or(Fault::Tampered)?;
    let mut text = copied(text)?;
    match cipher.decrypt_gcm(nonce, aad, &mut text, tag) {
        true => Ok(Buffer::from_vec(text)),
        false => Err(Fault::Tampered.into()),
    }
}

fn copied(bytes: &[u8]) -> Result<Vec<u8>> {
    let mut copy = memory::buffer(bytes.len())?;
    copy.extend_from_slice(bytes);
    Ok(copy)
}

/// Stands for a column whose key is missing or wrong, so that a row group that is skipped raises nothing.
pub struct Locked(pub Option<Error>);

impl ColumnReader for Locked {
    fn read(&mut self, _: &[Range<usize>], _: &mut BatchBudget) -> Result<Column> {
        Err(self.0.take().unwrap_or_else(no_keys))
    }

    fn whole_dictionary(&mut self) -> Result<Option<ArrayRef>> {
        Ok(None)
    }
}

pub fn no_keys() -> Error {
    let remedy = "Set parquet.crypto.factory.class, and the options that it needs";
    Fault::Crypto(format!("it is encrypted, and no keys are available. {remedy}")).into()
}

pub fn parse_algorithm(reader: &mut Reader) -> Parsed<Algorithm> {
    let mut parsed = None;
    reader.fields(|reader, member, kind| {
        if !matches!((member, kind), (1 | 2, Kind::Struct)) {
            return reader.skip(kind);
        }
        let algorithm = parsed.insert(Algorithm { is_ctr: member == 2, ..Algorithm::default() });
        reader.fields(|reader, field, kind| {
            match (field, kind) {
                (1, Kind::Binary) => algorithm.aad_prefix = Some(reader.binary()?.to_vec()),
                (2, Kind::Binary) => algorithm.file_unique = Some(reader.binary()?.to_vec()),
                (3, Kind::Bool(value)) => algorithm.needs_aad_prefix = value,
                _ => reader.skip(kind)?,
            }
            Ok(())
        })
    })?;
    parsed.ok_or(Malformed::Invalid)
}

/// What comes before an encrypted footer: the algorithm, and the metadata of the footer's key.
pub fn parse_crypto_metadata(reader: &mut Reader) -> Parsed<(Algorithm, Option<Vec<u8>>)> {
    let (mut algorithm, mut key_metadata) = (None, None);
    reader.fields(|reader, field, kind| {
        match (field, kind) {
            (1, Kind::Struct) => algorithm = Some(parse_algorithm(reader)?),
            (2, Kind::Binary) => key_metadata = Some(reader.binary()?.to_vec()),
            _ => reader.skip(kind)?,
        }
        Ok(())
    })?;
    Ok((algorithm.ok_or(Malformed::Invalid)?, key_metadata))
}

/// None for the footer's key.
pub fn parse_column_key(reader: &mut Reader) -> Parsed<Option<KeyName>> {
    let mut parsed = None;
    reader.fields(|reader, member, kind| {
        if (member, kind) != (2, Kind::Struct) {
            return reader.skip(kind);
        }
        let key = parsed.insert(KeyName { column: Some(Vec::new()), metadata: None });
        reader.fields(|reader, field, kind| {
            match (field, kind) {
                (1, Kind::List) => key.column = Some(reader.list(Reader::string)?),
                (2, Kind::Binary) => key.metadata = Some(reader.binary()?.to_vec()),
                _ => reader.skip(kind)?,
            }
            Ok(())
        })
    })?;
    Ok(parsed)
}
