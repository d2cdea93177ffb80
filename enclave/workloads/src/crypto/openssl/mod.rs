//! [`Primitives`] on libcrypto's EVP interface, with algorithms fetched and contexts made once.

mod ffi;
mod keys;

use alloc::boxed::Box;
use core::ffi::c_int;
use core::ptr::{null, null_mut};

use super::{Algorithm, Hasher, Key, KeyMaker, Primitives, Sealer, Signer, Verifier};
use crate::error::Result;
use crate::workload::List;
use ffi::*;

pub const WORKLOADS: &List = &[
    (
        "p256_keygen/openssl",
        super::keygen::<Openssl, { Algorithm::P256 as u8 }>,
    ),
    (
        "ed25519_keygen/openssl",
        super::keygen::<Openssl, { Algorithm::Ed25519 as u8 }>,
    ),
    (
        "x25519_keygen/openssl",
        super::keygen::<Openssl, { Algorithm::X25519 as u8 }>,
    ),
    (
        "rsa2048_keygen/openssl",
        super::keygen::<Openssl, { Algorithm::Rsa2048 as u8 }>,
    ),
    ("p256_sign/openssl", super::sign::<Openssl>),
    ("p256_verify/openssl", super::verify::<Openssl>),
    ("sha256/openssl", super::sha256::<Openssl>),
    ("aes256gcm/openssl", super::aes256gcm::<Openssl>),
    ("known_answers/openssl", super::known_answers::<Openssl>),
];

/// Starts libcrypto without a configuration file, so that it is the same in every runtime.
pub fn initialise() -> Result<()> {
    // SAFETY: it may be called at any time, any number of times, and takes null for its settings.
    check(unsafe { OPENSSL_init_crypto(INIT_NO_LOAD_CONFIG | INIT_NO_ATEXIT, null_mut()) })
}

struct Openssl;

impl Primitives for Openssl {
    fn key_maker(algorithm: Algorithm) -> Result<KeyMaker> {
        initialise()?;
        keys::maker(algorithm)
    }

    fn key_from(algorithm: Algorithm, secret: &[u8; 32]) -> Result<Box<dyn Key>> {
        initialise()?;
        keys::from_secret(algorithm, secret)
    }

    fn signer() -> Result<Signer> {
        let mut hash = Self::hasher()?;
        let context = keys::context_of(&keys::fixed_p256()?)?;
        // SAFETY: the context is live and has a private key.
        check(unsafe { EVP_PKEY_sign_init(context.raw()) })?;
        Ok(Box::new(move |message, signature| {
            let (digest, mut length) = (hash(message)?, 72);
            signature.resize(length, 0);
            // SAFETY: the context is set up for signing, and each buffer's length goes with it.
            check(unsafe {
                EVP_PKEY_sign(
                    context.raw(),
                    signature.as_mut_ptr(),
                    &mut length,
                    digest.as_ptr(),
                    32,
                )
            })?;
            signature.truncate(length);
            Ok(())
        }))
    }

    fn verifier() -> Result<Verifier> {
        let mut hash = Self::hasher()?;
        let context = keys::context_of(&keys::fixed_p256()?)?;
        // SAFETY: the context is live and has a public key.
        check(unsafe { EVP_PKEY_verify_init(context.raw()) })?;
        Ok(Box::new(move |message, signature| {
            let digest = hash(message)?;
            // SAFETY: the context is set up for verifying, and each buffer's length goes with it.
            match unsafe {
                EVP_PKEY_verify(
                    context.raw(),
                    signature.as_ptr(),
                    signature.len(),
                    digest.as_ptr(),
                    32,
                )
            } {
                0 => {
                    // SAFETY: it takes nothing and empties the thread's own error queue.
                    unsafe { ERR_clear_error() };
                    Ok(false)
                }
                status => check(status).map(|()| true),
            }
        }))
    }

    fn hasher() -> Result<Hasher> {
        initialise()?;
        // SAFETY: the name is a C string, and both new objects are ours to free.
        let (sha256, context) = unsafe {
            (
                Owned::new(
                    EVP_MD_fetch(null_mut(), name("SHA256\0"), null()),
                    EVP_MD_free,
                )?,
                Owned::new(EVP_MD_CTX_new(), EVP_MD_CTX_free)?,
            )
        };
        Ok(Box::new(move |input| {
            let mut digest = [0; 32];
            // SAFETY: the objects are live, the input's length goes with it, and SHA-256 writes 32 bytes.
            unsafe {
                check(EVP_DigestInit_ex2(context.raw(), sha256.raw(), null_mut()))?;
                check(EVP_DigestUpdate(context.raw(), input.as_ptr(), input.len()))?;
                check(EVP_DigestFinal_ex(
                    context.raw(),
                    digest.as_mut_ptr(),
                    null_mut(),
                ))?;
            }
            Ok(digest)
        }))
    }

    fn sealer(key: &[u8; 32]) -> Result<Sealer> {
        initialise()?;
        // SAFETY: both new objects are ours to free, the context takes its own reference to the cipher,
        // and the key has the cipher's length.
        let context = unsafe {
            let cipher = Owned::new(
                EVP_CIPHER_fetch(null_mut(), name("AES-256-GCM\0"), null()),
                EVP_CIPHER_free,
            )?;
            let context = Owned::new(EVP_CIPHER_CTX_new(), EVP_CIPHER_CTX_free)?;
            check(EVP_EncryptInit_ex2(
                context.raw(),
                cipher.raw(),
                key.as_ptr(),
                null(),
                null_mut(),
            ))?;
            context
        };
        Ok(Box::new(move |nonce, data| {
            let length = c_int::try_from(data.len()).map_err(|_| "the input is too long")?;
            let (mut tag, mut written, data) = ([0; 16], 0, data.as_mut_ptr());
            // SAFETY: the nonce and tag have GCM's lengths. GCM works in place, writes as many bytes as it
            // reads, and writes none at the end.
            unsafe {
                check(EVP_EncryptInit_ex2(
                    context.raw(),
                    null_mut(),
                    null(),
                    nonce.as_ptr(),
                    null_mut(),
                ))?;
                check(EVP_EncryptUpdate(
                    context.raw(),
                    data,
                    &mut written,
                    data,
                    length,
                ))?;
                check(EVP_EncryptFinal_ex(
                    context.raw(),
                    tag.as_mut_ptr(),
                    &mut written,
                ))?;
                check(EVP_CIPHER_CTX_ctrl(
                    context.raw(),
                    CTRL_AEAD_GET_TAG,
                    16,
                    tag.as_mut_ptr(),
                ))?;
            }
            Ok(tag)
        }))
    }
}
