//! OpenSSL against ring. The host checks each answer with the `openssl` crate.

use std::time::Duration;

use anyhow::{Result, bail, ensure};
use openssl::bn::{BigNum, BigNumContext};
use openssl::derive::Deriver;
use openssl::ec::{EcGroup, EcKey, EcPoint};
use openssl::hash::MessageDigest;
use openssl::nid::Nid;
use openssl::pkey::{Id, PKey, Public};
use openssl::rsa::Rsa;
use openssl::sign::Verifier;
use openssl::symm::{Cipher, encrypt_aead};
use sgx_bench_harness::{Group, KIB, Lengths, Only, Suite, powers_of_four};
use sgx_bench_record::{Role, SizeUnit};
use sgx_bench_runtimes::Capabilities;
use sgx_bench_workloads::Answer;
use sgx_bench_workloads::crypto::Algorithm::{Ed25519, P256, Rsa2048, X25519};
use sgx_bench_workloads::crypto::tasks::Library::{OpenSsl, Ring};
use sgx_bench_workloads::crypto::tasks::Operation::{
    self, Aes256Gcm, Keygen, Sha256, Sign, Verify,
};
use sgx_bench_workloads::crypto::vectors::{AES_KEY, CHALLENGE, P256_PUBLIC, X25519_PEER_SECRET};
use sgx_bench_workloads::crypto::{first_input, nonce, signed_message};

const BATCH: u64 = 64;
pub const RDRAND: &str = "An enclave draws random bytes with RDRAND. Native code makes a system call for \
    them, which can take longer.";
/// About what the search for two primes takes.
const RSA_KEY: Duration = Duration::from_millis(100);

pub fn benchmarks(suite: &mut Suite) {
    single_and_batched(suite, "p256_keygen", Keygen(P256), p256_keys);
    single_and_batched(suite, "ed25519_keygen", Keygen(Ed25519), ed25519_keys);
    single_and_batched(suite, "x25519_keygen", Keygen(X25519), x25519_keys);
    single_and_batched(suite, "p256_sign", Sign, signature);

    let full = suite.sweeps.full;
    let mut group = suite.benchmark_group("p256_sign_batch");
    group
        .only(Only::InProcess)
        .role(Role::BatchSweep)
        .check(signature);
    for batch in powers_of_four(1, KIB).filter(|_| full) {
        group.batch(batch).size(batch, SizeUnit::Operations);
        both_libraries(&mut group, Sign);
    }

    let mut group = suite.benchmark_group("p256_verify");
    group.one_ecall_per_operation();
    both_libraries(&mut group, Verify);

    let mut group = suite.benchmark_group("rsa2048_keygen");
    group
        .one_ecall_per_operation()
        .unpaired()
        .role(Role::RandomTime)
        .uses(Capabilities::RANDOM_NUMBERS)
        .takes(Lengths {
            operation: RSA_KEY,
            ..Lengths::default()
        })
        .check(rsa_keys);
    group.note(
        "The search for primes takes a random time, so this rests on few keys and has no ratio.",
    );
    group.bench_function("openssl", Keygen(Rsa2048).with(OpenSsl));

    let sizes = if full {
        powers_of_four(64, 64 * KIB)
    } else {
        powers_of_four(4 * KIB, 16 * KIB)
    };
    let mut group = suite.benchmark_group("aes256gcm");
    for bytes in sizes.clone() {
        group
            .one_ecall_per_operation()
            .throughput(bytes)
            .check(move |answer| aes256gcm(bytes, answer));
        both_libraries(&mut group, Aes256Gcm { bytes });
    }
    let mut group = suite.benchmark_group("sha256");
    for bytes in sizes {
        group
            .one_ecall_per_operation()
            .throughput(bytes)
            .check(move |answer| sha256(bytes, answer));
        both_libraries(&mut group, Sha256 { bytes });
    }
}

/// A CPU-bound function that is paired with itself.
pub fn control(suite: &mut Suite) {
    let bytes = 16 * KIB;
    suite
        .bench_function("control_noise", Sha256 { bytes }.with(Ring))
        .one_ecall_per_operation()
        .role(Role::Control)
        .never_gates()
        .precise()
        .check(move |answer| sha256(bytes, answer));
}

fn single_and_batched(
    suite: &mut Suite,
    name: &str,
    operation: Operation,
    check: fn(&Answer) -> Result<()>,
) {
    let mut group = suite.benchmark_group(name);
    group
        .one_ecall_per_operation()
        .tails()
        .uses(Capabilities::RANDOM_NUMBERS)
        .faster_because(RDRAND)
        .check(check);
    both_libraries(&mut group, operation);

    let mut group = suite.benchmark_group(&format!("{name}_batched"));
    group
        .batch(BATCH)
        .uses(Capabilities::RANDOM_NUMBERS)
        .faster_because(RDRAND)
        .check(check);
    both_libraries(&mut group, operation);
}

fn both_libraries(group: &mut Group, operation: Operation) {
    group.store_bypass().precise();
    group.bench_function("openssl", operation.with(OpenSsl));
    group
        .bench_function("ring", operation.with(Ring))
        .versus("openssl");
}

pub fn signature(answer: &Answer) -> Result<()> {
    let [signature] = &answer.evidence[..] else {
        bail!("there is no signature")
    };
    ensure!(
        verifies(
            &p256(&P256_PUBLIC)?,
            &signed_message(answer.operations - 1),
            signature
        ),
        "the signature does not verify"
    );
    Ok(())
}

pub fn p256_keys(answer: &Answer) -> Result<()> {
    keys(answer, |public, proof| {
        Ok(verifies(&p256(public)?, CHALLENGE, proof))
    })
}

pub fn rsa_keys(answer: &Answer) -> Result<()> {
    keys(answer, |modulus, proof| {
        let key = PKey::from_rsa(Rsa::from_public_components(
            BigNum::from_slice(modulus)?,
            BigNum::from_u32(65_537)?,
        )?)?;
        Ok(key.bits() == 2048 && verifies(&key, CHALLENGE, proof))
    })
}

pub fn ed25519_keys(answer: &Answer) -> Result<()> {
    keys(answer, |public, proof| {
        let key = PKey::public_key_from_raw_bytes(public, Id::ED25519)?;
        Ok(Verifier::new_without_digest(&key)?.verify_oneshot(proof, CHALLENGE)?)
    })
}

pub fn x25519_keys(answer: &Answer) -> Result<()> {
    let peer = PKey::private_key_from_raw_bytes(&X25519_PEER_SECRET, Id::X25519)?;
    keys(answer, |public, proof| {
        let (key, mut agreement) = (
            PKey::public_key_from_raw_bytes(public, Id::X25519)?,
            Deriver::new(&peer)?,
        );
        agreement.set_peer(&key)?;
        Ok(agreement.derive_to_vec()? == proof)
    })
}

/// Runs the whole chain again.
pub fn sha256(bytes: u64, answer: &Answer) -> Result<()> {
    chain(bytes, answer, |input, _| {
        Ok(openssl::sha::sha256(input).into())
    })
}

/// Runs the whole chain again.
pub fn aes256gcm(bytes: u64, answer: &Answer) -> Result<()> {
    chain(bytes, answer, |input, number| {
        let mut tag = vec![0; 16];
        *input = encrypt_aead(
            Cipher::aes_256_gcm(),
            &AES_KEY,
            Some(&nonce(number)),
            &[],
            input,
            &mut tag,
        )?;
        Ok(tag)
    })
}

fn chain(
    bytes: u64,
    answer: &Answer,
    step: impl Fn(&mut Vec<u8>, u64) -> Result<Vec<u8>>,
) -> Result<()> {
    let (mut input, mut result) = (
        first_input(bytes)
            .map_err(|error| anyhow::anyhow!(error.0))?
            .to_vec(),
        Vec::new(),
    );
    for number in 0..answer.operations {
        result = step(&mut input, number)?;
        input[..result.len()].copy_from_slice(&result);
    }
    ensure!(
        answer.evidence == [result],
        "the result is not that of {} operations",
        answer.operations
    );
    Ok(())
}

/// The last two keys differ, and each has its private half.
fn keys(answer: &Answer, proves: impl Fn(&[u8], &[u8]) -> Result<bool>) -> Result<()> {
    let evidence = &answer.evidence;
    ensure!(
        evidence.len() as u64 == 2 * answer.operations.min(2),
        "a key is missing"
    );
    ensure!(
        evidence.first() != evidence.get(2),
        "the same key was made twice"
    );
    for pair in evidence.chunks(2) {
        ensure!(
            proves(&pair[0], &pair[1]).unwrap_or(false),
            "a new key does not work"
        );
    }
    Ok(())
}

fn p256(public: &[u8]) -> Result<PKey<Public>> {
    let group = EcGroup::from_curve_name(Nid::X9_62_PRIME256V1)?;
    let point = EcPoint::from_bytes(&group, public, &mut *BigNumContext::new()?)?;
    Ok(PKey::from_ec_key(EcKey::from_public_key(&group, &point)?)?)
}

fn verifies(key: &PKey<Public>, message: &[u8], signature: &[u8]) -> bool {
    Verifier::new(MessageDigest::sha256(), key)
        .and_then(|mut verifier| verifier.verify_oneshot(signature, message))
        .unwrap_or(false)
}
