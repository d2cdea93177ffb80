//! What the suite's results say: the questions of the overview, and the conclusions of each family.

mod crypto;
mod pipe;

use sgx_bench_estimate::{Price, Profile, Range};
use sgx_bench_harness::{KIB, MIB};
use sgx_bench_report::findings::advice::WORTH_A_CORE;
use sgx_bench_report::findings::knee::{self, Outcome};
use sgx_bench_report::findings::{Question, Results, Topic};
use sgx_bench_report::units;

/// In their order in the overview.
pub const TOPICS: &[Topic] = &[
    TRANSITIONS,
    crypto::TOPIC,
    SEALING_AND_LOCKS,
    STORE_BYPASS,
    pipe::TOPIC,
    SPAWNING,
    EPC,
];

const TRANSITIONS: Topic = Topic {
    questions: &[
        Question::new("Empty ECALL", &["ecall_empty"]),
        Question::new("Empty OCALL", &["ocall_empty"]),
        Question::new("Null system call", &["syscall_null"]),
        Question::new("Call to the host", &["host_call"]),
        Question::new("ECALL that copies in", &["ecall_buffer/in"]).at(4 * KIB),
        Question::new("ECALL that copies in", &["ecall_buffer/in"]).at(MIB),
    ],
    findings: |results| Vec::from_iter(switchless(results)),
    ..Topic::EMPTY
};

const SEALING_AND_LOCKS: Topic = Topic {
    questions: &[
        Question::new("Sealing", &["seal"]).at(4 * KIB),
        Question::new("Mutex (median)", &["mutex_contended/sleeping"]),
    ],
    ..Topic::EMPTY
};

const STORE_BYPASS: Topic = Topic {
    questions: &[Question::new(
        "Filling a histogram",
        &["store_bypass/plain"],
    )],
    findings: |results| Vec::from_iter(store_bypass(results)),
    ..Topic::EMPTY
};

const SPAWNING: Topic = Topic {
    questions: &[
        Question::new("Spawning a process", &["spawn_posix"]),
        Question::new("Starting the runtime", &["runtime_start"]),
        Question::new("Creating an enclave", &["enclave_create"]),
    ],
    findings: |results| Vec::from_iter(child_outside(results)),
    rates: &[Question::new("spawns a second", &["spawn_posix"])],
    ..Topic::EMPTY
};

const EPC: Topic = Topic {
    questions: &[Question::new("Random page touch", &["epc_touch/random"])],
    findings: knees,
    ..Topic::EMPTY
};

/// Up to which length of operation switchless ECALLs pay.
fn switchless(results: Results) -> Option<String> {
    let switchless_ns = results.get("ecall_switchless")?.time_ns?;
    let limit = |saved_ns: Range| units::time_range(saved_ns * WORTH_A_CORE.recip());
    if results.runtime.is_simulated() {
        let prices = Profile::client().prices;
        let (plain, switchless) = (
            Price::range_of(&prices.ecall_ns)?,
            Price::range_of(&prices.switchless_ecall_ns)?,
        );
        return Some(format!(
            "On SGX1 hardware a switchless ECALL takes an estimated {} in place of {}, which pays for \
             operations shorter than {}. No price is published for a server.",
            units::time_range(switchless),
            units::time_range(plain),
            limit(plain.less(switchless)),
        ));
    }
    let saved_ns = results.get("ecall_empty")?.time_ns? - switchless_ns;
    results.runtime.is_hardware().then(|| match saved_ns > 0.0 {
        true => format!(
            "A switchless ECALL saves {}, which pays for operations shorter than about {}.",
            units::time(saved_ns),
            limit(saved_ns.into())
        ),
        false => "A switchless ECALL is no faster than a plain one here.".to_owned(),
    })
}

fn store_bypass(results: Results) -> Option<String> {
    let slower = |name| {
        let ratio = results.get(name)?.result.times.store_bypass_ratio?;
        Some(units::slower((ratio - 1.0).into()))
    };
    Some(format!(
        "An enclave turns off a CPU optimisation, speculative store bypass. That alone makes a simple \
         histogram {} here, and an unrolled one {}.",
        slower("store_bypass/plain")?,
        slower("store_bypass/unrolled")?
    ))
}

fn child_outside(results: Results) -> Option<String> {
    let ocalls = results.get("spawn_posix")?.result.counts.ocalls?;
    (ocalls > 0.0).then(|| {
        "The enclave spawns a process through an OCALL, so the child runs outside it.".to_owned()
    })
}

fn knees(results: Results) -> Vec<String> {
    let sweeps = [
        ("epc_touch/random", "Random access"),
        ("epc_touch/sequential", "Sequential access"),
        ("epc_paging", "In the emulated EPC, random access"),
    ];
    let findings = sweeps.into_iter().filter_map(|(name, subject)| {
        let sweep: Vec<_> = results.sweep(name).iter().map(|row| row.result).collect();
        let largest = sweep.last().filter(|result| knee::applies_to(result))?;
        match knee::find(results.rows.record, &sweep) {
            Outcome::Flat(_) | Outcome::Unknown
                if results.runtime.is_simulated() && !largest.is_emulated() =>
            {
                Some(format!(
                    "A simulator has no EPC, so page touch up to {} cannot show the EPC's knee.",
                    units::size(largest)?
                ))
            }
            outcome => outcome.in_words(subject),
        }
    });
    sgx_bench_text::group::distinct(findings)
}
