//! The two ciphers of Parquet's modular encryption. Nothing here is `Debug`, so no message can show a key.

use std::sync::Arc;

use aes_gcm::aead::consts::{U12, U16};
use aes_gcm::aes::cipher::{BlockCipherEncrypt, BlockSizeUser, InnerIvInit, StreamCipher};
use aes_gcm::aes::{Aes128, Aes192, Aes256};
use aes_gcm::{AeadInOut, AesGcm, KeyInit};
use ctr::{Ctr32BE, CtrCore};

use crate::base::error::{Fault, Result};

pub const NONCE_BYTES: usize = 12;
pub const TAG_BYTES: usize = 16;

type Nonce = [u8; NONCE_BYTES];
type Tag = [u8; TAG_BYTES];

/// A key. Each method works in place.
pub trait Cipher: Send + Sync {
    /// False if the tag does not match.
    fn decrypt_gcm(&self, nonce: &Nonce, aad: &[u8], bytes: &mut [u8], tag: &Tag) -> bool;

    fn encrypt_gcm(&self, nonce: &Nonce, aad: &[u8], bytes: &mut [u8]) -> Option<Tag>;

    fn decrypt_ctr(&self, nonce: &Nonce, bytes: &mut [u8]);
}

pub fn cipher_of(key: &[u8]) -> Result<Arc<dyn Cipher>> {
    Aes::<Aes128>::of(key)
        .or_else(|| Aes::<Aes192>::of(key))
        .or_else(|| Aes::<Aes256>::of(key))
        .ok_or_else(|| Fault::Crypto("a key must have 16, 24 or 32 bytes".to_owned()).into())
}

struct Aes<B> {
    block: B,
    gcm: AesGcm<B, U12>,
}

trait Block:
    BlockCipherEncrypt + BlockSizeUser<BlockSize = U16> + KeyInit + Clone + Send + Sync + 'static
{
}

impl Block for Aes128 {}
impl Block for Aes192 {}
impl Block for Aes256 {}

impl<B: Block> Aes<B> {
    fn of(key: &[u8]) -> Option<Arc<dyn Cipher>> {
        let block = B::new_from_slice(key).ok()?;
        Some(Arc::new(Self { gcm: block.clone().into(), block }))
    }
}

impl<B: Block> Cipher for Aes<B> {
    fn decrypt_gcm(&self, nonce: &Nonce, aad: &[u8], bytes: &mut [u8], tag: &Tag) -> bool {
        self.gcm.decrypt_inout_detached(nonce.into(), aad, bytes.into(), tag.into()).is_ok()
    }

    fn encrypt_gcm(&self, nonce: &Nonce, aad: &[u8], bytes: &mut [u8]) -> Option<Tag> {
        self.gcm.encrypt_inout_detached(nonce.into(), aad, bytes.into()).ok().map(Into::into)
    }

    fn decrypt_ctr(&self, nonce: &Nonce, bytes: &mut [u8]) {
        let mut first = [0; 16];
        first[..NONCE_BYTES].copy_from_slice(nonce);
        first[15] = 1;
        Ctr32BE::from_core(CtrCore::inner_iv_init(self.block.clone(), &first.into()))
            .apply_keystream(bytes)
    }
}
