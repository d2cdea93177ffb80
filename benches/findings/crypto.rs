//! Which library is faster, and how many signatures must share an ECALL.

use sgx_bench_harness::KIB;
use sgx_bench_report::findings::advice::EcallShare;
use sgx_bench_report::findings::versus::Pairing;
use sgx_bench_report::findings::{Crossing, Question, Results, Topic, Variants};
use sgx_bench_report::units::{self, list};
use sgx_bench_text::group::grouped;

const LIBRARIES: Variants = Variants {
    workloads: &[
        "p256_keygen",
        "ed25519_keygen",
        "x25519_keygen",
        "p256_sign",
    ],
    names: [("openssl", "OpenSSL"), ("ring", "ring")],
};

/// The ratio up to which a batch has paid for its transition.
const BATCH_LIMIT: f64 = 1.05;

pub const TOPIC: Topic = Topic {
    questions: &[
        Question::new("P-256 key with OpenSSL", &["p256_keygen/openssl"]),
        Question::new("P-256 key with ring", &["p256_keygen/ring"]),
        Question::new("P-256 signature with OpenSSL", &["p256_sign/openssl"]),
        Question::new("P-256 signature with ring", &["p256_sign/ring"]),
        Question::new("AES-GCM with OpenSSL", &["aes256gcm/openssl"]).at(16 * KIB),
    ],
    findings,
    variants: Some(LIBRARIES),
    ..Topic::EMPTY
};

fn findings(results: Results) -> Vec<String> {
    let batching = LIBRARIES
        .names
        .map(|library| match results.runtime.is_simulated() {
            true => estimated_batching(results, library),
            false => batching(results, library),
        });
    faster_library(results)
        .into_iter()
        .chain(batching.into_iter().flatten())
        .collect()
}

/// Which library is faster at each workload, with the workloads grouped by that verdict. Only a paired
/// ratio can say.
fn faster_library(results: Results) -> Vec<String> {
    let workloads = [
        ("p256_keygen", "P-256 keys"),
        ("ed25519_keygen", "Ed25519 keys"),
        ("x25519_keygen", "X25519 keys"),
        ("p256_sign", "signing"),
        ("p256_verify", "verifying"),
        ("aes256gcm", "AES-GCM"),
        ("sha256", "SHA-256"),
    ];
    let verdicts = workloads.into_iter().filter_map(|(workload, title)| {
        let (ring, manner) = match results.get(&format!("{workload}/ring")) {
            Some(ring) => (
                ring,
                units::size(ring.result).map(|size| format!(" of {size}")),
            ),
            None => (
                results.get(&format!("{workload}_batched/ring"))?,
                Some(" in batches".into()),
            ),
        };
        let work = format!("{title}{}", manner.unwrap_or_default());
        let by = |factor| {
            format!(
                "{work} ({}×)",
                units::significant(factor, if factor < 1.1 { 3 } else { 2 })
            )
        };
        Some(match Pairing::of(ring.result)?.faster() {
            Some(("ring", factor)) => ("ring is faster than OpenSSL", by(factor)),
            Some((_, factor)) => ("OpenSSL is faster than ring", by(factor)),
            None => ("Neither library is clearly faster", work),
        })
    });
    let sentence = |(verdict, works): (_, Vec<_>)| Some(format!("{verdict} at {}.", list(works)?));
    grouped(verdicts).into_iter().filter_map(sentence).collect()
}

/// A simulator's cheap transitions would give too small a batch.
fn estimated_batching(results: Results, (variant, library): (&str, &str)) -> Option<String> {
    let workloads = ["p256_sign", "p256_sign_batched", "p256_sign_batch"];
    let signing = workloads
        .iter()
        .find_map(|name| results.get(&format!("{name}/{variant}")))?;
    let share = EcallShare::of(signing)?;
    Some(format!(
        "On hardware an ECALL makes a signature with {library} an estimated {}. {}",
        units::slower(share.0),
        share.remedy()
    ))
}

fn batching(results: Results, (variant, library): (&str, &str)) -> Option<String> {
    let points = |workload: &str| {
        let sweep = results.sweep(&format!("{workload}/{variant}")).into_iter();
        sweep.filter_map(|row| {
            let ecalls = row.result.counts.ecalls.filter(|ecalls| *ecalls > 0.0)?;
            Some((ecalls.recip().round() as u64, row.result.pairing.ratio?))
        })
    };
    // The sweep has the batch sizes of the other two, and a second figure for a size could contradict it.
    let crossing = Crossing::find(points("p256_sign_batch"), BATCH_LIMIT).or_else(|| {
        Crossing::find(
            points("p256_sign").chain(points("p256_sign_batched")),
            BATCH_LIMIT,
        )
    })?;
    let (limit, batch, evidence) = (crossing.limit(), crossing.size, crossing.evidence());
    let verdict = match crossing.smaller {
        _ if !crossing.reached => format!("not {limit} at the largest batch measured, {batch}"),
        Some(smaller) => {
            format!("{limit} from {batch} operations in each ECALL, and not at {smaller}")
        }
        None if batch <= 1 => format!("{limit} without batching"),
        None => format!("{limit} at the smallest batch measured, {batch}"),
    };
    Some(format!("Signing with {library} is {verdict} ({evidence})."))
}
