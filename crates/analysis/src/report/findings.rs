//! The few findings in words. Each is left out when the record lacks what it needs.

use maud::{Markup, html};

use super::knee;
use super::run::Run;
use crate::labels::{Labels, NOT_HARDWARE};
use crate::units;
use sgx_bench_record::{Measurement, Ratio, Record, RuntimeKind};
use sgx_bench_text::group::grouped;

/// The ratio up to which a pipe is as good as native.
const PIPE_RATIO: f64 = 1.10;

/// The ratio below which a batch has paid for its transition.
const BATCH_RATIO: f64 = 1.05;

const LIBRARIES: [(&str, &str); 2] = [("openssl", "OpenSSL"), ("ring", "ring")];
const KEYS: [(&str, &str); 3] = [
    ("p256", "P-256"),
    ("ed25519", "Ed25519"),
    ("x25519", "X25519"),
];

/// A card for each runtime of a run that has a finding.
pub(super) fn cards(run: &Run) -> Vec<Markup> {
    let record = run.record;
    let names = record.runtime_names();
    let all_native = names
        .iter()
        .all(|name| record.kind(name) == RuntimeKind::Native);
    names
        .into_iter()
        .filter(|name| all_native || record.kind(name) != RuntimeKind::Native)
        .filter_map(|runtime| {
            let findings = of_runtime(record, runtime);
            (!findings.is_empty()).then(|| html! {
                article.card {
                    h3 { (run.numbered(&record.runtime_label(runtime))) }
                    p.note {
                        (record.machine.cpu)
                        @if record.kind(runtime) == RuntimeKind::Simulated { " · " (NOT_HARDWARE) "." }
                    }
                    dl { @for (topic, sentences) in findings {
                        dt { (topic) }
                        dd { @for sentence in sentences { p { (sentence) } } }
                    } }
                }
            })
        })
        .collect()
}

fn of_runtime(record: &Record, runtime: &str) -> Vec<(&'static str, Vec<String>)> {
    let results: Vec<&Measurement> = record
        .measured()
        .filter(|result| result.runtime == runtime)
        .collect();
    let mut findings = vec![("Key creation", key_creation(record, runtime))];
    if record.kind(runtime) != RuntimeKind::Native {
        findings.insert(0, ("Transition", transitions(record, runtime)));
        findings.extend([
            ("Pipe", pipe(&results).into_iter().collect()),
            (
                "Batching",
                LIBRARIES
                    .iter()
                    .filter_map(|library| batching(&results, *library))
                    .collect(),
            ),
            ("Page touch", knees(record, &results)),
        ]);
    }
    findings.retain(|(_, sentences)| !sentences.is_empty());
    findings
}

fn transitions(record: &Record, runtime: &str) -> Vec<String> {
    let time = |id: &str| record.find(id)?.median_ns.map(units::time);
    [
        ("ecall_empty", "An empty ECALL"),
        ("ocall_empty", "An empty OCALL"),
        ("ecall_switchless", "A switchless ECALL"),
        ("ocall_switchless", "A switchless OCALL"),
        ("host_call", "A call to the host"),
        ("syscall_null", "A null system call"),
    ]
    .into_iter()
    .filter_map(|(workload, subject)| {
        let result = record.find(&format!("{workload}/{runtime}"))?;
        let native = result
            .twin_median_ns
            .map(units::time)
            .or_else(|| time(result.twin.as_ref()?));
        let beside = native
            .map(|native| format!("; its native twin, {native}"))
            .unwrap_or_default();
        Some(format!(
            "{subject} takes {}{beside}.",
            units::time(result.median_ns?)
        ))
    })
    .collect()
}

fn key_creation(record: &Record, runtime: &str) -> Vec<String> {
    let verdict = |workload: &str, runtime: &str| {
        let pair = crate::versus::pairings(record)
            .find(|pair| pair.result.workload() == workload && pair.result.runtime == runtime)?;
        Some(match pair.faster() {
            Some((library, factor)) => format!(
                "{library} is {} times as fast",
                units::significant(factor, 3)
            ),
            None => "neither library is clearly faster".to_owned(),
        })
    };
    KEYS.iter()
        .filter_map(|(prefix, key)| {
            [("keygen", ""), ("keygen_batched", ", batched")]
                .iter()
                .find_map(|(suffix, manner)| {
                    let workload = format!("{prefix}_{suffix}");
                    let inside = verdict(&workload, runtime)?;
                    Some(match verdict(&workload, "native") {
                        _ if record.kind(runtime) == RuntimeKind::Native => {
                            format!("{key}{manner}: {inside}.")
                        }
                        Some(outside) => {
                            format!("{key}{manner}: inside, {inside}; natively, {outside}.")
                        }
                        None => format!("{key}{manner}: inside, {inside}."),
                    })
                })
        })
        .collect()
}

/// Where a sweep of ratios gets under a limit and stays there.
struct Crossing {
    /// The first size from which every ratio is under the limit, with its ratio.
    from: Option<(u64, Ratio)>,
    smallest: u64,
    largest: (u64, Ratio),
}

fn crossing(mut points: Vec<(u64, Ratio)>, is_under: impl Fn(f64) -> bool) -> Option<Crossing> {
    points.sort_by_key(|(size, _)| *size);
    Some(Crossing {
        from: points
            .iter()
            .rev()
            .take_while(|(_, ratio)| is_under(ratio.value))
            .last()
            .copied(),
        smallest: points.first()?.0,
        largest: *points.last()?,
    })
}

/// The ratio behind a finding, with a word if its interval does not bear the finding out.
fn evidence(ratio: Ratio, limit: f64) -> String {
    let doubt = if (ratio.low..ratio.high).contains(&limit) {
        ", too close to be sure"
    } else {
        ""
    };
    format!("ratio {}{doubt}", units::ratio(ratio))
}

fn pipe(results: &[&Measurement]) -> Option<String> {
    let writes = results
        .iter()
        .filter(|result| result.workload() == "pipe_write");
    let points = writes.filter_map(|result| Some((result.sized()?.0, result.ratio?)));
    let Crossing {
        from,
        smallest,
        largest,
    } = crossing(points.collect(), |ratio| ratio <= PIPE_RATIO)?;
    let within = format!("within {:.0}% of native", (PIPE_RATIO - 1.0) * 100.0);
    Some(match from {
        Some((size, ratio)) => format!(
            "A pipe is {within}, or faster, from writes of {}{} ({}).",
            units::bytes(size),
            if size == smallest {
                ", the smallest measured"
            } else {
                ""
            },
            evidence(ratio, PIPE_RATIO)
        ),
        None => format!(
            "A pipe is not {within} at the largest write measured, {} ({}).",
            units::bytes(largest.0),
            evidence(largest.1, PIPE_RATIO)
        ),
    })
}

fn batching(results: &[&Measurement], (variant, library): (&str, &str)) -> Option<String> {
    let signing = |workloads: &[&str]| -> Vec<(u64, Ratio)> {
        results
            .iter()
            .filter(|result| {
                workloads.contains(&result.workload()) && result.variant() == Some(variant)
            })
            .filter_map(|result| Some((operations_per_ecall(result)?, result.ratio?)))
            .collect()
    };
    // The sweep has the batch sizes of the other two, and a second figure for a size could contradict it.
    let mut points = signing(&["p256_sign_batch"]);
    if points.is_empty() {
        points = signing(&["p256_sign", "p256_sign_batched"]);
    }
    let before = |size: u64| {
        points
            .iter()
            .map(|point| point.0)
            .filter(|other| *other < size)
            .max()
    };
    let Crossing { from, largest, .. } = crossing(points.clone(), |ratio| ratio < BATCH_RATIO)?;
    let under = format!("under {:.0}% overhead", (BATCH_RATIO - 1.0) * 100.0);
    Some(match from {
        Some((1, ratio)) => {
            format!(
                "Signing with {library} is {under} without batching ({}).",
                evidence(ratio, BATCH_RATIO)
            )
        }
        Some((size, ratio)) => format!(
            "Signing with {library} is {under} from {size} operations an ECALL ({}){}.",
            evidence(ratio, BATCH_RATIO),
            before(size).map_or("; no smaller batch was measured".to_owned(), |smaller| {
                format!(", and not at {smaller}")
            })
        ),
        None => format!(
            "Signing with {library} is not {under} at the largest batch measured, {} ({}).",
            largest.0,
            evidence(largest.1, BATCH_RATIO)
        ),
    })
}

/// None in a runtime that makes no ECALLs, where a batch has no transition to share.
fn operations_per_ecall(result: &Measurement) -> Option<u64> {
    let ecalls = result.ecalls.filter(|ecalls| *ecalls > 0.0)?;
    let stated = result.sized().map(|(size, _)| size).or(result.batch);
    Some(stated.unwrap_or((1.0 / ecalls).round().max(1.0) as u64))
}

fn knees(record: &Record, results: &[&Measurement]) -> Vec<String> {
    let touches = results
        .iter()
        .filter(|result| knee::applies_to(record, result));
    grouped(touches.map(|&result| (result.stem(), result)))
        .into_iter()
        .filter_map(|(stem, sweep)| {
            let emulated = if sweep[0].is_emulated() {
                " (emulated)"
            } else {
                ""
            };
            knee::find(record, &sweep).in_words(&format!("{stem}{emulated}"))
        })
        .collect()
}
