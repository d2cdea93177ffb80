//! OpenSSL against ring.

use sgx_bench_record::SizeUnit;
use sgx_bench_workloads::Task;

use super::{KIB, sweep};
use crate::catalog::checks::{self, Check};
use crate::catalog::{Case, Shape, Sweeps};
use crate::runtime::Place;

const BATCH: u64 = 64;

pub fn cases(sweeps: &Sweeps) -> Vec<Case> {
    let mut cases = Vec::new();
    for (single, batched, check) in [
        (
            "p256_keygen",
            "p256_keygen_batched",
            checks::p256_keys as Check,
        ),
        (
            "ed25519_keygen",
            "ed25519_keygen_batched",
            checks::ed25519_keys,
        ),
        (
            "x25519_keygen",
            "x25519_keygen_batched",
            checks::x25519_keys,
        ),
        ("p256_sign", "p256_sign_batched", checks::signature),
    ] {
        cases.extend(both(single, single, 0, check).map(|case| Case {
            tails: true,
            ..case
        }));
        cases.extend(both(batched, single, 0, check).map(|case| Case {
            shape: Shape::Calls { batch: BATCH },
            ..case
        }));
    }
    for batch in sweep(1, KIB).filter(|_| sweeps.full) {
        cases.extend(
            both("p256_sign_batch", "p256_sign", 0, checks::signature).map(|case| Case {
                shape: Shape::Calls { batch },
                size: Some((batch, SizeUnit::Operations)),
                only: Some(Place::InProcess),
                ..case
            }),
        );
    }
    cases.extend(both("p256_verify", "p256_verify", 0, checks::count_only));
    cases.push(Case {
        paired: false,
        note: Some("The search for primes takes a random time, so this is a median of few keys, with no ratio."),
        ..one("rsa2048_keygen", "rsa2048_keygen", "openssl", 0, checks::rsa_keys)
    });
    for (workload, check) in [
        ("aes256gcm", checks::aes256gcm as Check),
        ("sha256", checks::sha256),
    ] {
        let (first, last) = if sweeps.full {
            (64, 64 * KIB)
        } else {
            (4 * KIB, 16 * KIB)
        };
        for bytes in sweep(first, last) {
            cases.extend(both(workload, workload, bytes, check).map(|case| case.moving(bytes)));
        }
    }
    cases
}

/// A CPU-bound function that is paired with itself.
pub fn control() -> Case {
    Case {
        variant: None,
        ..one("control_noise", "sha256", "ring", 16 * KIB, checks::sha256)
    }
}

fn one(
    workload: &'static str,
    task: &str,
    library: &'static str,
    bytes: u64,
    check: Check,
) -> Case {
    let task = Task::new(&format!("{task}/{library}"), &[bytes]);
    Case {
        variant: Some(library),
        shape: Shape::Calls { batch: 1 },
        check,
        ..Case::new(workload, task)
    }
}

fn both(workload: &'static str, task: &str, bytes: u64, check: Check) -> [Case; 2] {
    let ring = Case {
        rival: Some("openssl"),
        ..one(workload, task, "ring", bytes, check)
    };
    [one(workload, task, "openssl", bytes, check), ring]
}
