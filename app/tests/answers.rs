//! The cryptography inside gives right answers.

use super::*;

#[test]
fn each_primitive_gives_its_published_answer_inside() {
    let published = [
        // FIPS 180-4: SHA-256 of "abc".
        "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad",
        // The GCM specification, test case 14: ciphertext and tag.
        "cea7403d4d606b6e074ec5d3baf39d18",
        "d0d1c8a799996bf0265b98b5d48ab919",
        // RFC 8032, 7.1, test 2: public key and signature.
        "3d4017c3e843895a92b70aa74d1b7ebc9c982ccf2ec4968cc0cd55f12af4660c",
        "92a009a9f0d4cab8720e820b5f642540a2b27b5416503f8fb3762223ebdb69da\
         085ac1e43e15996e458f3613d0f11d8c387b2eaeb4302aeeb00d291612bb0c00",
        // RFC 7748, 6.1: public key and shared secret.
        "8520f0098930a754748b7ddcb43ef75a0dbf3a0d26381af4eba4a98eaa9b4e6a",
        "4a5d9d5ba4ce2de1728e3bf480350f25e07e21c947d19e3376f09b3c1e161742",
        // RFC 6979, A.2.5: its signature verifies, and not for another message.
        "0100",
    ];
    let runtime = standard();
    for library in ["openssl", "ring"] {
        let evidence = once(&runtime, &format!("known_answers/{library}"))
            .unwrap()
            .evidence;
        let hex = |bytes: &Vec<u8>| {
            bytes
                .iter()
                .map(|byte| format!("{byte:02x}"))
                .collect::<String>()
        };
        assert_eq!(
            evidence.iter().map(hex).collect::<Vec<_>>(),
            published,
            "{library}"
        );
    }
}

#[test]
fn keys_and_signatures_made_inside_work_outside() {
    use crate::benches::crypto::{p256_keys, rsa_keys, signature};
    let runtime = standard();
    for (name, check) in [
        (
            "rsa2048_keygen/openssl",
            rsa_keys as fn(&Answer) -> Result<()>,
        ),
        ("p256_keygen/openssl", p256_keys),
        ("p256_keygen/ring", p256_keys),
        ("p256_sign/openssl", signature),
        ("p256_sign/ring", signature),
    ] {
        assert!(check(&once(&runtime, name).unwrap()).is_ok(), "{name}");
    }
}

#[test]
fn threads_share_openssl_safely() {
    let runtime = standard();
    let instance = EnclaveInstance::new(handle(&runtime, &Needs::default()));
    let work = Work::Task(Task::new("p256_keygen/openssl", &[]));
    let mut jobs: Vec<_> = (0..3).map(|_| instance.prepare(&work).unwrap()).collect();
    std::thread::scope(|scope| {
        for job in &mut jobs {
            scope.spawn(|| job.run(40, 50).unwrap());
        }
    });
    for answer in jobs.iter_mut().map(|job| job.answer().unwrap()) {
        assert_eq!(answer.operations, 2000);
        crate::benches::crypto::p256_keys(&answer).unwrap();
    }
}
