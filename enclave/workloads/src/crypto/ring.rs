//! [`Primitives`] on ring.

use alloc::boxed::Box;
use alloc::format;
use alloc::vec::Vec;

use ring::rand::{SecureRandom, SystemRandom};
use ring::signature::ECDSA_P256_SHA256_ASN1_SIGNING as P256;
use ring::signature::{self, EcdsaKeyPair, Ed25519KeyPair, KeyPair};
use ring::{aead, agreement, digest, pkcs8};

use super::vectors::{CHALLENGE, P256_PUBLIC, P256_SECRET, X25519_PEER};
use super::{Algorithm, Hasher, Key, KeyMaker, Primitives, Sealer, Signer, Verifier};
use crate::error::{Error, Result};
use crate::workload::List;

/// The version that the manifest pins.
pub const VERSION: &str = "0.17.14";

pub const WORKLOADS: &List = &[
    (
        "p256_keygen/ring",
        super::keygen::<Ring, { Algorithm::P256 as u8 }>,
    ),
    (
        "ed25519_keygen/ring",
        super::keygen::<Ring, { Algorithm::Ed25519 as u8 }>,
    ),
    (
        "x25519_keygen/ring",
        super::keygen::<Ring, { Algorithm::X25519 as u8 }>,
    ),
    ("p256_sign/ring", super::sign::<Ring>),
    ("p256_verify/ring", super::verify::<Ring>),
    ("sha256/ring", super::sha256::<Ring>),
    ("aes256gcm/ring", super::aes256gcm::<Ring>),
    ("known_answers/ring", super::known_answers::<Ring>),
];

struct Ring;

enum RingKey {
    P256(pkcs8::Document),
    Ed25519(Ed25519KeyPair),
    X25519(agreement::EphemeralPrivateKey, agreement::PublicKey),
}

fn failed(error: impl core::fmt::Debug) -> Error {
    Error(format!("ring failed: {error:?}"))
}

fn generate(algorithm: Algorithm, random: &dyn SecureRandom) -> Result<Box<dyn Key>> {
    Ok(Box::new(match algorithm {
        Algorithm::P256 => {
            RingKey::P256(EcdsaKeyPair::generate_pkcs8(&P256, random).map_err(failed)?)
        }
        Algorithm::Ed25519 => {
            let mut seed = [0; 32];
            random.fill(&mut seed).map_err(failed)?;
            RingKey::Ed25519(Ed25519KeyPair::from_seed_unchecked(&seed).map_err(failed)?)
        }
        Algorithm::X25519 => {
            let private = agreement::EphemeralPrivateKey::generate(&agreement::X25519, random)
                .map_err(failed)?;
            let public = private.compute_public_key().map_err(failed)?;
            RingKey::X25519(private, public)
        }
        Algorithm::Rsa2048 => return Err("ring cannot create RSA keys".into()),
    }))
}

impl Key for RingKey {
    fn prove(self: Box<Self>) -> Result<[Vec<u8>; 2]> {
        let random = SystemRandom::new();
        match *self {
            Self::P256(document) => {
                let pair =
                    EcdsaKeyPair::from_pkcs8(&P256, document.as_ref(), &random).map_err(failed)?;
                let signature = pair.sign(&random, CHALLENGE).map_err(failed)?;
                Ok([pair.public_key().as_ref().into(), signature.as_ref().into()])
            }
            Self::Ed25519(pair) => Ok([
                pair.public_key().as_ref().into(),
                pair.sign(CHALLENGE).as_ref().into(),
            ]),
            Self::X25519(private, public) => {
                let peer = agreement::UnparsedPublicKey::new(&agreement::X25519, X25519_PEER);
                let shared =
                    agreement::agree_ephemeral(private, &peer, <[u8]>::to_vec).map_err(failed)?;
                Ok([public.as_ref().into(), shared])
            }
        }
    }
}

impl Primitives for Ring {
    fn key_maker(algorithm: Algorithm) -> Result<KeyMaker> {
        let random = SystemRandom::new();
        Ok(Box::new(move || generate(algorithm, &random)))
    }

    // ring takes a chosen X25519 secret only as the output of its test generator.
    #[allow(deprecated)]
    fn key_from(algorithm: Algorithm, secret: &[u8; 32]) -> Result<Box<dyn Key>> {
        generate(
            algorithm,
            &ring::test::rand::FixedSliceRandom { bytes: secret },
        )
    }

    fn signer() -> Result<Signer> {
        let random = SystemRandom::new();
        let pair = EcdsaKeyPair::from_private_key_and_public_key(
            &P256,
            &P256_SECRET,
            &P256_PUBLIC,
            &random,
        )
        .map_err(failed)?;
        Ok(Box::new(move |message, signature| {
            signature.clear();
            signature.extend_from_slice(pair.sign(&random, message).map_err(failed)?.as_ref());
            Ok(())
        }))
    }

    fn verifier() -> Result<Verifier> {
        let key =
            signature::UnparsedPublicKey::new(&signature::ECDSA_P256_SHA256_ASN1, P256_PUBLIC);
        Ok(Box::new(move |message, signature| {
            Ok(key.verify(message, signature).is_ok())
        }))
    }

    fn hasher() -> Result<Hasher> {
        Ok(Box::new(|input| {
            digest::digest(&digest::SHA256, input)
                .as_ref()
                .try_into()
                .map_err(failed)
        }))
    }

    fn sealer(key: &[u8; 32]) -> Result<Sealer> {
        let key =
            aead::LessSafeKey::new(aead::UnboundKey::new(&aead::AES_256_GCM, key).map_err(failed)?);
        Ok(Box::new(move |nonce, data| {
            let nonce = aead::Nonce::assume_unique_for_key(nonce);
            let tag = key
                .seal_in_place_separate_tag(nonce, aead::Aad::empty(), data)
                .map_err(failed)?;
            tag.as_ref().try_into().map_err(failed)
        }))
    }
}
