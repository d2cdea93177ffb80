//! The checks of the crypto family notice a wrong answer.

use anyhow::Result;
use sgx_bench_outside::System;
use sgx_bench_workloads::{ALL, Answer, Task, prepare};

use crate::benches::crypto::*;

const BYTES: u64 = 64;

fn answer_of(name: &str) -> Answer {
    let system = Box::leak(Box::new(System::new("".as_ref())));
    let mut workload = prepare(ALL, &Task::new(name, &[BYTES]), system).unwrap();
    workload.run(3).unwrap();
    workload.answer().unwrap()
}

#[test]
fn altered_evidence_is_refused() {
    for (name, check) in [
        ("p256_keygen/ring", p256_keys as fn(&Answer) -> Result<()>),
        ("ed25519_keygen/openssl", ed25519_keys),
        ("x25519_keygen/ring", x25519_keys),
        ("rsa2048_keygen/openssl", rsa_keys),
        ("p256_sign/openssl", signature),
        ("sha256/ring", |answer| sha256(BYTES, answer)),
        ("aes256gcm/openssl", |answer| aes256gcm(BYTES, answer)),
    ] {
        let mut answer = answer_of(name);
        check(&answer).unwrap();
        answer.evidence.last_mut().unwrap()[10] ^= 1;
        assert!(check(&answer).is_err(), "{name}");
        answer.evidence.clear();
        assert!(check(&answer).is_err(), "{name}");
    }
}

#[test]
fn a_dropped_operation_is_noticed_even_when_it_was_counted() {
    for (name, check) in [
        ("p256_sign/ring", signature as fn(&Answer) -> Result<()>),
        ("sha256/openssl", |answer| sha256(BYTES, answer)),
        ("aes256gcm/ring", |answer| aes256gcm(BYTES, answer)),
    ] {
        assert!(
            check(&Answer {
                operations: 4,
                ..answer_of(name)
            })
            .is_err(),
            "{name}"
        );
    }
}
