//! Run these with `sgx-bench run --crate examples/rust`.

use std::collections::HashMap;
use std::time::{SystemTime, UNIX_EPOCH};

use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};
use sha2::{Digest, Sha256};
use token_service::Signer;

/// The function is the set-up, and the closure is one operation. `check` compares the first token that
/// the enclave makes with the native one.
#[sgx_bench_api::bench(check)]
fn sign_token() -> impl FnMut() -> Option<String> {
    let signer = Signer::new(b"a key for benchmarks only");
    move || signer.sign("alice", 2_000_000_000)
}

/// An enclave has no clock of its own, so each operation makes an OCALL.
#[sgx_bench_api::bench]
fn sign_fresh_token() -> impl FnMut() -> Option<String> {
    let signer = Signer::new(&rand::rng().random::<[u8; 32]>());
    move || {
        let now = SystemTime::now().duration_since(UNIX_EPOCH).ok()?;
        signer.sign("alice", now.as_secs() + 3600)
    }
}

/// A map of 200 MB. Add `--emulated-epc 93MiB` to see how often a client CPU would page.
#[sgx_bench_api::bench(batch = 64, check)]
fn lookup() -> impl FnMut() -> u8 {
    const SESSIONS: u64 = 200_000;
    let sessions: HashMap<u64, Vec<u8>> = (0..SESSIONS)
        .map(|id| (id, vec![id as u8 | 1; 950]))
        .collect();
    let mut ids = SmallRng::seed_from_u64(1);
    move || sessions[&ids.random_range(0..SESSIONS)][0]
}

/// For each of two sizes, the message is copied into the enclave and the digest is copied out.
#[sgx_bench_api::bench(sizes = [64, 65536], bytes = size, input = size, output = 32, check)]
fn digest(size: usize) -> impl FnMut() -> [u8; 32] {
    let message = vec![0x5A; size];
    move || Sha256::digest(&message).into()
}

/// zstd is written in C, and asks CPUID which instructions it may use.
#[sgx_bench_api::bench(bytes = 16384, check)]
fn compress() -> impl FnMut() -> Vec<u8> {
    let lines =
        (0..).flat_map(|n| format!("user{n} signed in from 10.0.{}.7\n", n % 251).into_bytes());
    let log: Vec<u8> = lines.take(16384).collect();
    let mut compressor = zstd::bulk::Compressor::new(3).expect("3 is a level");
    move || {
        compressor
            .compress(&log)
            .expect("any bytes can be compressed")
    }
}
