//! Sealing without SGX, on ring: the native baseline, and what `sim-builtin` has for the SDK's
//! functions. Their keys are constants, so they protect nothing.

use ring::aead::{Aad, LessSafeKey, Nonce, Tag, UnboundKey, AES_128_GCM};
use ring::hmac;

use super::services::{Report, Reporter, Sealer, HEADER_BYTES, KEY_ID, TAG};
use crate::error::Result;
use crate::outside::Outside;

const FAILURE: &str = "ring's AES-GCM failed";

fn gcm_key(key: &[u8]) -> Result<LessSafeKey> {
    let key = UnboundKey::new(&AES_128_GCM, &key[..16]).map_err(|_| FAILURE)?;
    Ok(LessSafeKey::new(key))
}

/// The start of the blob's key id.
fn nonce(blob: &[u8]) -> Result<Nonce> {
    Ok(Nonce::try_assume_unique_for_key(&blob[KEY_ID][..12]).map_err(|_| FAILURE)?)
}

/// ring works only in place, so both directions copy first.
fn encrypt(key: &LessSafeKey, text: &[u8], blob: &mut [u8]) -> Result<()> {
    blob[HEADER_BYTES..].copy_from_slice(text);
    let tag = key.seal_in_place_separate_tag(nonce(blob)?, Aad::empty(), &mut blob[HEADER_BYTES..]);
    blob[TAG].copy_from_slice(tag.map_err(|_| FAILURE)?.as_ref());
    Ok(())
}

fn decrypt(key: &LessSafeKey, blob: &[u8], text: &mut [u8]) -> Result<bool> {
    text.copy_from_slice(&blob[HEADER_BYTES..]);
    let tag = Tag::try_from(&blob[TAG]).map_err(|_| FAILURE)?;
    let opened = key.open_in_place_separate_tag(nonce(blob)?, Aad::empty(), tag, text, 0..);
    Ok(opened.is_ok())
}

/// AES-128-GCM under one key that is set up once, with a counter for the nonce.
pub struct PlainGcm {
    key: LessSafeKey,
    sealed: u64,
}

impl PlainGcm {
    pub fn new() -> Result<Self> {
        let key = gcm_key(&[0x5E; 16])?;
        Ok(Self { key, sealed: 0 })
    }
}

impl Sealer for PlainGcm {
    fn seal(&mut self, text: &[u8], blob: &mut [u8]) -> Result<()> {
        self.sealed += 1;
        blob[KEY_ID][..8].copy_from_slice(&self.sealed.to_le_bytes());
        encrypt(&self.key, text, blob)
    }

    fn unseal(&mut self, blob: &[u8], text: &mut [u8]) -> Result<bool> {
        decrypt(&self.key, blob, text)
    }
}

/// Takes the steps of the SDK's functions: each blob has a random key id and a key derived from it.
/// HMAC-SHA-256 stands for the processor's key derivation and for its MAC of a report.
pub struct Software {
    root: hmac::Key,
    outside: &'static dyn Outside,
}

impl Software {
    pub fn new(outside: &'static dyn Outside) -> Self {
        let root = hmac::Key::new(hmac::HMAC_SHA256, b"sim-builtin has no secret");
        Self { root, outside }
    }

    /// Stands for EGETKEY.
    fn derive(&self, key_id: &[u8]) -> hmac::Tag {
        hmac::sign(&self.root, key_id)
    }

    fn mac(&self, report: &Report) -> hmac::Tag {
        let key = hmac::Key::new(hmac::HMAC_SHA256, self.derive(&report.key_id).as_ref());
        let mut mac = hmac::Context::with_key(&key);
        mac.update(&report.identity);
        mac.update(&report.data);
        mac.sign()
    }
}

impl Sealer for Software {
    fn seal(&mut self, text: &[u8], blob: &mut [u8]) -> Result<()> {
        self.outside.random(&mut blob[KEY_ID])?;
        encrypt(&gcm_key(self.derive(&blob[KEY_ID]).as_ref())?, text, blob)
    }

    fn unseal(&mut self, blob: &[u8], text: &mut [u8]) -> Result<bool> {
        decrypt(&gcm_key(self.derive(&blob[KEY_ID]).as_ref())?, blob, text)
    }
}

impl Reporter for Software {
    fn create(&mut self, data: &[u8; 64], report: &mut Report) -> Result<()> {
        *report = Report {
            data: *data,
            ..Report::EMPTY
        };
        let mac = self.mac(report);
        report.mac.copy_from_slice(&mac.as_ref()[..16]);
        Ok(())
    }

    fn verify(&mut self, report: &Report) -> Result<bool> {
        Ok(self.mac(report).as_ref()[..16] == report.mac)
    }
}
