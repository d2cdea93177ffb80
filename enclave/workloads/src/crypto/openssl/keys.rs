//! Making OpenSSL's keys.

use alloc::boxed::Box;
use alloc::vec;
use alloc::vec::Vec;
use core::ptr::{null, null_mut};

use super::ffi::*;
use crate::crypto::vectors::{CHALLENGE, P256_PUBLIC, P256_SECRET, X25519_PEER};
use crate::crypto::{Algorithm, Key, KeyMaker};
use crate::error::Result;

fn type_name(algorithm: Algorithm) -> *const core::ffi::c_char {
    name(match algorithm {
        Algorithm::P256 => "EC\0",
        Algorithm::Ed25519 => "ED25519\0",
        Algorithm::X25519 => "X25519\0",
        Algorithm::Rsa2048 => "RSA\0",
    })
}

fn context_for(algorithm: Algorithm) -> Result<Owned> {
    // SAFETY: the name is a C string, and the new context is ours to free.
    unsafe {
        Owned::new(
            EVP_PKEY_CTX_new_from_name(null_mut(), type_name(algorithm), null()),
            EVP_PKEY_CTX_free,
        )
    }
}

/// A context that holds a reference of its own to `key`.
pub fn context_of(key: &Owned) -> Result<Owned> {
    // SAFETY: callers pass an EVP_PKEY, and the new context is ours to free.
    unsafe {
        Owned::new(
            EVP_PKEY_CTX_new_from_pkey(null_mut(), key.raw(), null()),
            EVP_PKEY_CTX_free,
        )
    }
}

pub fn maker(algorithm: Algorithm) -> Result<KeyMaker> {
    let context = context_for(algorithm)?;
    // SAFETY: the context is live and is set up for the algorithm that each setting belongs to.
    unsafe {
        check(EVP_PKEY_keygen_init(context.raw()))?;
        match algorithm {
            Algorithm::P256 => check(EVP_PKEY_CTX_set_group_name(context.raw(), name("P-256\0")))?,
            Algorithm::Rsa2048 => check(EVP_PKEY_CTX_set_rsa_keygen_bits(context.raw(), 2048))?,
            Algorithm::Ed25519 | Algorithm::X25519 => {}
        }
    }
    Ok(Box::new(move || {
        let mut key = null_mut();
        // SAFETY: the context is set up for generating, and the key that it makes is ours to free.
        let key = unsafe {
            check(EVP_PKEY_generate(context.raw(), &mut key))?;
            Owned::new(key, EVP_PKEY_free)?
        };
        with_public_half(algorithm, key)
    }))
}

pub fn from_secret(algorithm: Algorithm, secret: &[u8; 32]) -> Result<Box<dyn Key>> {
    // SAFETY: the secret's length goes with it, and the new key is ours to free.
    let key = unsafe {
        let key = EVP_PKEY_new_raw_private_key_ex(
            null_mut(),
            type_name(algorithm),
            null(),
            secret.as_ptr(),
            32,
        );
        Owned::new(key, EVP_PKEY_free)?
    };
    with_public_half(algorithm, key)
}

pub fn fixed_p256() -> Result<Owned> {
    let (mut group, mut secret, mut public) = (*b"P-256\0", P256_SECRET, P256_PUBLIC);
    secret.reverse();
    let mut parameters = [
        Parameter::new("group\0", UTF8_STRING, &mut group[..5]),
        Parameter::new("priv\0", UNSIGNED_INTEGER, &mut secret),
        Parameter::new("pub\0", OCTET_STRING, &mut public),
        Parameter::END,
    ];
    let (context, mut key) = (context_for(Algorithm::P256)?, null_mut());
    // SAFETY: the list is terminated, its buffers outlive the call, and the new key is ours to free.
    unsafe {
        check(EVP_PKEY_fromdata_init(context.raw()))?;
        check(EVP_PKEY_fromdata(
            context.raw(),
            &mut key,
            SELECT_KEYPAIR,
            parameters.as_mut_ptr(),
        ))?;
        Owned::new(key, EVP_PKEY_free)
    }
}

struct OpensslKey {
    algorithm: Algorithm,
    key: Owned,
    public: [u8; 256],
    public_length: usize,
}

/// Encodes the public half, as ring does when it makes a key. For P-256 that takes a field inversion.
fn with_public_half(algorithm: Algorithm, key: Owned) -> Result<Box<dyn Key>> {
    let mut public = [0; 256];
    let wanted = match algorithm {
        Algorithm::Rsa2048 => Parameter::new("n\0", UNSIGNED_INTEGER, &mut public),
        Algorithm::P256 => Parameter::new("encoded-pub-key\0", OCTET_STRING, &mut public),
        Algorithm::Ed25519 | Algorithm::X25519 => {
            Parameter::new("pub\0", OCTET_STRING, &mut public)
        }
    };
    let mut parameters = [wanted, Parameter::END];
    // SAFETY: the key is live, the list is terminated, and its buffer outlives the call.
    check(unsafe { EVP_PKEY_get_params(key.raw(), parameters.as_mut_ptr()) })?;
    Ok(Box::new(OpensslKey {
        algorithm,
        key,
        public,
        public_length: parameters[0].returned_size,
    }))
}

impl Key for OpensslKey {
    fn prove(self: Box<Self>) -> Result<[Vec<u8>; 2]> {
        let mut public = self
            .public
            .get(..self.public_length)
            .ok_or("OpenSSL gave no public key")?
            .to_vec();
        let proof = match self.algorithm {
            Algorithm::X25519 => agree(&self.key)?,
            Algorithm::Ed25519 => sign_challenge(&self.key, null())?,
            Algorithm::P256 | Algorithm::Rsa2048 => sign_challenge(&self.key, name("SHA256\0"))?,
        };
        if self.algorithm == Algorithm::Rsa2048 {
            // The modulus, big-endian.
            public.reverse();
        }
        Ok([public, proof])
    }
}

fn sign_challenge(key: &Owned, digest: *const core::ffi::c_char) -> Result<Vec<u8>> {
    let (mut signature, mut length) = (vec![0; 256], 256);
    // SAFETY: the objects are live, `digest` is null or a C string, and `length` is the buffer's size.
    unsafe {
        let context = Owned::new(EVP_MD_CTX_new(), EVP_MD_CTX_free)?;
        check(EVP_DigestSignInit_ex(
            context.raw(),
            null_mut(),
            digest,
            null_mut(),
            null(),
            key.raw(),
            null_mut(),
        ))?;
        check(EVP_DigestSign(
            context.raw(),
            signature.as_mut_ptr(),
            &mut length,
            CHALLENGE.as_ptr(),
            CHALLENGE.len(),
        ))?;
    }
    signature.truncate(length);
    Ok(signature)
}

fn agree(key: &Owned) -> Result<Vec<u8>> {
    let (context, mut secret, mut length) = (context_of(key)?, vec![0; 32], 32);
    // SAFETY: the objects are live, and each buffer's length goes with it.
    unsafe {
        let peer = EVP_PKEY_new_raw_public_key_ex(
            null_mut(),
            type_name(Algorithm::X25519),
            null(),
            X25519_PEER.as_ptr(),
            32,
        );
        let peer = Owned::new(peer, EVP_PKEY_free)?;
        check(EVP_PKEY_derive_init(context.raw()))?;
        check(EVP_PKEY_derive_set_peer(context.raw(), peer.raw()))?;
        check(EVP_PKEY_derive(
            context.raw(),
            secret.as_mut_ptr(),
            &mut length,
        ))?;
    }
    Ok(secret)
}
