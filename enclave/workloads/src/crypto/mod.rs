//! The cryptographic workloads, written once over [`Primitives`], so that both libraries do the same work.

#[cfg(feature = "openssl")]
#[allow(unsafe_code)]
pub mod openssl;
#[cfg(feature = "ring")]
pub mod ring;
pub mod tasks;
pub mod vectors;

use alloc::boxed::Box;
use alloc::vec;
use alloc::vec::Vec;

use crate::buffers::Placed;
use crate::error::Result;
use crate::message::Evidence;
use crate::outside::Outside;
use crate::repeat::{no_evidence, repeat};
use crate::workload::Workload;
use vectors::{AES_KEY, P256_MESSAGE, P256_SIGNATURE};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Algorithm {
    P256,
    Ed25519,
    X25519,
    Rsa2048,
}

/// A new key whose public half has been worked out and encoded.
pub trait Key: Send {
    /// The public key, and a proof of holding the private one: its signature of
    /// [`vectors::CHALLENGE`], or for X25519 the secret shared with [`vectors::X25519_PEER`].
    fn prove(self: Box<Self>) -> Result<[Vec<u8>; 2]>;
}

pub type KeyMaker = Box<dyn FnMut() -> Result<Box<dyn Key>> + Send>;
pub type Hasher = Box<dyn FnMut(&[u8]) -> Result<[u8; 32]> + Send>;
/// Encrypts in place under a nonce, and returns the tag.
pub type Sealer = Box<dyn FnMut([u8; 12], &mut [u8]) -> Result<[u8; 16]> + Send>;
/// Hashes a message and replaces the vector's content with its DER signature.
pub type Signer = Box<dyn FnMut(&[u8], &mut Vec<u8>) -> Result<()> + Send>;
/// Hashes a message and checks its DER signature.
pub type Verifier = Box<dyn FnMut(&[u8], &[u8]) -> Result<bool> + Send>;

/// Each function does the set-up that a caller would do once, and returns the operation.
pub trait Primitives {
    fn key_maker(algorithm: Algorithm) -> Result<KeyMaker>;
    /// An Ed25519 or X25519 key from its secret.
    fn key_from(algorithm: Algorithm, secret: &[u8; 32]) -> Result<Box<dyn Key>>;
    /// With the P-256 key of [`vectors`].
    fn signer() -> Result<Signer>;
    fn verifier() -> Result<Verifier>;
    fn hasher() -> Result<Hasher>;
    fn sealer(key: &[u8; 32]) -> Result<Sealer>;
}

/// What operation `number` signs.
pub fn signed_message(number: u64) -> [u8; 64] {
    let mut message = [0x5A; 64];
    message[..8].copy_from_slice(&number.to_le_bytes());
    message
}

/// The nonce of operation `number`.
pub fn nonce(number: u64) -> [u8; 12] {
    let mut nonce = [0; 12];
    nonce[..8].copy_from_slice(&number.to_le_bytes());
    nonce
}

/// What the first operation hashes or encrypts. Each result replaces the start of it, so that the
/// last result depends on every operation.
pub fn first_input(bytes: u64) -> Result<Placed> {
    if bytes < 32 {
        return Err("the input must be 32 bytes or more".into());
    }
    Ok(Placed::new(bytes as usize, 0))
}

/// The evidence is the public key and proof of the last two keys.
pub fn keygen<L: Primitives, const ALGORITHM: u8>(
    _: [u64; 4],
    _: &'static dyn Outside,
) -> Result<Box<dyn Workload>> {
    let algorithms = [
        Algorithm::P256,
        Algorithm::Ed25519,
        Algorithm::X25519,
        Algorithm::Rsa2048,
    ];
    let last_two: [Option<Box<dyn Key>>; 2] = [None, None];
    repeat(
        (
            L::key_maker(algorithms[ALGORITHM as usize])?,
            last_two,
            Evidence::new(),
        ),
        |(make, keys, _), number| {
            keys[number as usize % 2] = Some(make()?);
            Ok(())
        },
        // Proving uses a key up, so the proofs are kept in case the answer is asked for again.
        |(_, keys, proofs)| {
            for key in keys.iter_mut().filter_map(Option::take) {
                proofs.extend(key.prove()?);
            }
            proofs.drain(..proofs.len().saturating_sub(4));
            Ok(proofs.clone())
        },
    )
}

/// The evidence is the last signature, which is of the last operation's number.
pub fn sign<L: Primitives>(_: [u64; 4], _: &'static dyn Outside) -> Result<Box<dyn Workload>> {
    repeat(
        (L::signer()?, Vec::with_capacity(80)),
        |(sign, signature), number| sign(&signed_message(number), signature),
        |(_, signature)| Ok(vec![signature.clone()]),
    )
}

pub fn verify<L: Primitives>(_: [u64; 4], _: &'static dyn Outside) -> Result<Box<dyn Workload>> {
    repeat(
        L::verifier()?,
        |verify, _| match verify(P256_MESSAGE, &P256_SIGNATURE)? {
            true => Ok(()),
            false => Err("a good signature was refused".into()),
        },
        |verify| match verify(b"another message", &P256_SIGNATURE)? {
            true => Err("a bad signature was accepted".into()),
            false => no_evidence(verify),
        },
    )
}

/// The evidence is the last digest.
pub fn sha256<L: Primitives>(
    [bytes, ..]: [u64; 4],
    _: &'static dyn Outside,
) -> Result<Box<dyn Workload>> {
    repeat(
        (L::hasher()?, first_input(bytes)?),
        |(hash, input), _| {
            let digest = hash(input)?;
            input[..32].copy_from_slice(&digest);
            Ok(())
        },
        |(_, input)| Ok(vec![input[..32].to_vec()]),
    )
}

/// The evidence is the last tag.
pub fn aes256gcm<L: Primitives>(
    [bytes, ..]: [u64; 4],
    _: &'static dyn Outside,
) -> Result<Box<dyn Workload>> {
    repeat(
        (L::sealer(&AES_KEY)?, first_input(bytes)?),
        |(seal, input), number| {
            let tag = seal(nonce(number), input)?;
            input[..16].copy_from_slice(&tag);
            Ok(())
        },
        |(_, input)| Ok(vec![input[..16].to_vec()]),
    )
}

/// Runs each primitive on the input of a published test vector, for the tests to compare.
pub fn known_answers<L: Primitives>(
    _: [u64; 4],
    _: &'static dyn Outside,
) -> Result<Box<dyn Workload>> {
    repeat(
        (),
        |_, _| Ok(()),
        |_| {
            let mut block = [0; 16];
            let tag = L::sealer(&[0; 32])?([0; 12], &mut block)?;
            let mut evidence = vec![L::hasher()?(b"abc")?.to_vec(), block.to_vec(), tag.to_vec()];
            evidence.extend(L::key_from(Algorithm::Ed25519, &vectors::ED25519_SECRET)?.prove()?);
            evidence.extend(L::key_from(Algorithm::X25519, &vectors::X25519_SECRET)?.prove()?);
            let mut verify = L::verifier()?;
            let verdicts = [
                verify(P256_MESSAGE, &P256_SIGNATURE)?,
                verify(b"", &P256_SIGNATURE)?,
            ];
            evidence.push(verdicts.map(u8::from).to_vec());
            Ok(evidence)
        },
    )
}
