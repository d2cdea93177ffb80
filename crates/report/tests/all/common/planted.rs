//! Records of planted values. None of these numbers was measured.

use std::cell::RefCell;
use std::collections::HashMap;

use serde_json::json;
use sgx_bench_record::{Machine, Measurement, Ratio, Record, Round, Status, Tails, Versus};

pub const MIB: u64 = 1 << 20;

/// Markup, a formula, a terminal's escape, a reversal of direction and the end of a Markdown cell.
pub const HOSTILE: &str = "=1+1;=2\"'></svg></title><img class=planted src=x><b class=planted>\
    |[a](b)\u{1b}[2J\u{202e}\n# end";

/// A ratio with an interval of half a percent either way.
pub fn ratio(value: f64) -> Ratio {
    Ratio {
        value,
        low: value * 0.995,
        high: value * 1.005,
    }
}

pub fn record(results: Vec<Measurement>) -> Record {
    Record {
        format: 1,
        complete: true,
        machine: Machine {
            cpu: "Planted CPU".into(),
            ..Machine::default()
        },
        results,
        ..Record::default()
    }
}

pub fn with(mut result: Measurement, change: impl FnOnce(&mut Measurement)) -> Measurement {
    change(&mut result);
    result
}

/// A result whose id is `pattern` with the runtime in the place of `RT`. Migration describes it as the
/// suite's benchmark of that name.
pub fn timed(pattern: &str, runtime: &str, median_ns: f64) -> Measurement {
    thread_local!(static DESCRIBED: RefCell<HashMap<String, Measurement>> = RefCell::default());
    let described = |id: &String| {
        let result = json!({"id": id, "runtime": runtime, "status": "ok"});
        let record =
            json!({"format": 1, "complete": true, "machine": {}, "build": {}, "results": [result]});
        Record::parse(&record.to_string())
            .unwrap()
            .results
            .remove(0)
    };
    let id = pattern.replace("RT", runtime);
    let result =
        DESCRIBED.with_borrow_mut(|all| all.entry(id).or_insert_with_key(described).clone());
    with(result, |it| it.times.median_ns = Some(median_ns))
}

/// A user's benchmark, natively and in `runtime`, where it takes one ECALL of `ecall_ns` more.
pub fn user_code(name: &str, runtime: &str, native_ns: f64, ecall_ns: f64) -> [Measurement; 2] {
    let both = pair("work/RT", runtime, native_ns, 1.0 + ecall_ns / native_ns);
    both.map(|mut result| {
        result.id = format!("{name}/{}", result.runtime);
        result.pairing.twin = result.pairing.twin.map(|_| format!("{name}/native"));
        (result.benchmark.name, result.benchmark.family) = (name.into(), "own".into());
        (result.memory.working_set_bytes, result.migrated) = (Some(4096), None);
        result.times.store_bypass_ratio = Some(1.0);
        result
    })
}

/// A native result, and its counterpart in `runtime` that takes `factor` times as long and one ECALL.
pub fn pair(pattern: &str, runtime: &str, native_ns: f64, factor: f64) -> [Measurement; 2] {
    let native = timed(pattern, "native", native_ns);
    let inside = with(timed(pattern, runtime, native_ns * factor), |it| {
        it.pairing.twin = Some(native.id.clone());
        it.pairing.ratio = Some(ratio(factor));
        it.counts.ecalls = Some(1.0);
        it.counts.ocalls = Some(0.0);
        it.counts.bytes_in = Some(0.0);
        it.counts.bytes_out = Some(0.0);
    });
    [native, inside]
}

pub fn unmeasured(pattern: &str, runtime: &str, status: Status, reason: &str) -> Measurement {
    with(timed(pattern, runtime, 1.0), |it| {
        it.status = status;
        it.reason = Some(reason.into());
        it.times.median_ns = None;
    })
}

pub fn control(value: f64) -> Measurement {
    with(timed("control_noise/RT", "native", 20_000.0), |it| {
        it.pairing.ratio = Some(ratio(value))
    })
}

pub fn result<'a>(record: &'a mut Record, id: &str) -> &'a mut Measurement {
    record
        .results
        .iter_mut()
        .find(|result| result.id == id)
        .expect(id)
}

/// A record as large as a real one, in which a transition takes `ecall_ns` and ring half OpenSSL's time.
pub fn full(runtime: &str, ecall_ns: f64) -> Record {
    let mut results = vec![control(1.0)];
    let mut add = |pattern: &str, native_ns: f64, extra_ns: f64, ecalls: f64, ocalls: f64| {
        let inside_ns = native_ns + extra_ns + (ecalls + ocalls) * ecall_ns;
        let [native, inside] = pair(pattern, runtime, native_ns, inside_ns / native_ns);
        results.extend([
            native,
            with(inside, |it| {
                it.counts.ecalls = Some(ecalls);
                it.counts.ocalls = Some(ocalls);
            }),
        ]);
    };
    add("ecall_empty/RT", 2.0, -2.0, 1.0, 0.0);
    add("ocall_empty/RT", 2.0, -2.0, 0.0, 1.0);
    for size in (3..=10).map(|power| 1u64 << (2 * power)) {
        for way in ["in", "out"] {
            add(
                &format!("ecall_buffer/{way}/RT/{size}"),
                4.0 + size as f64 / 40.0,
                size as f64 / 20.0,
                1.0,
                0.0,
            );
        }
    }
    add(
        "ecall_buffer/in_unaligned/RT/1048576",
        26_000.0,
        60_000.0,
        1.0,
        0.0,
    );
    for threads in [1.0, 2.0, 4.0] {
        add(
            &format!("ecall_threads/sign/RT/{threads}"),
            20_000.0 / threads,
            0.0,
            1.0,
            0.0,
        );
    }
    for (library, ns) in [("openssl", 20_000.0), ("ring", 10_000.0)] {
        for work in [
            "p256_keygen",
            "ed25519_keygen",
            "x25519_keygen",
            "p256_sign",
        ] {
            add(&format!("{work}/{library}/RT"), ns, 0.0, 1.0, 0.0);
            add(
                &format!("{work}_batched/{library}/RT"),
                ns,
                0.0,
                1.0 / 64.0,
                0.0,
            );
        }
        for batch in [1.0, 4.0, 16.0, 64.0, 256.0, 1024.0] {
            add(
                &format!("p256_sign_batch/{library}/RT/{batch}"),
                ns,
                0.0,
                1.0 / batch,
                0.0,
            );
        }
        add(&format!("sha256/{library}/RT/16384"), ns, 0.0, 1.0, 0.0);
    }
    for size in [16.0, 32.0, 64.0, 4096.0, 65536.0, 131072.0] {
        add(
            &format!("pipe_write/RT/{size}"),
            700.0 + size / 2.0,
            0.0,
            0.0,
            1.0,
        );
    }
    add("spawn_posix/RT", 400_000.0, 0.0, 0.0, 1.0);
    for size in (0..5).map(|power| MIB << (2 * power)) {
        add(
            &format!("enclave_create/RT/{size}"),
            size as f64 / 2.0,
            size as f64,
            0.0,
            0.0,
        );
    }
    for size in (0..6).map(|power| (MIB / 4) << (2 * power)) {
        let paging_ns = if runtime == "hw" && size > 94 * MIB {
            12_000.0
        } else {
            0.5
        };
        for way in ["sequential", "random"] {
            add(
                &format!("epc_touch/{way}/RT/{size}"),
                if size > 8 * MIB { 20.0 } else { 4.0 },
                paging_ns,
                0.0,
                0.0,
            );
        }
    }
    results.push(unmeasured(
        "spawn_fork/RT",
        runtime,
        Status::Skipped,
        "an enclave cannot fork",
    ));
    results.iter_mut().for_each(add_details);
    let mut record = record(results);
    record.machine.epc_bytes = (runtime == "hw").then_some(94 * MIB);
    record
}

fn add_details(result: &mut Measurement) {
    let id = result.id.clone();
    if let Some(median_ns) = result.times.median_ns.filter(|_| id.contains("/ring/")) {
        result.pairing.versus = Some(Versus {
            id: id.replace("/ring/", "/openssl/"),
            variant: "openssl".into(),
            ratio: ratio(0.5),
            median_ns,
            other_median_ns: 2.0 * median_ns,
        });
    }
    if ["ecall_buffer", "pipe_write", "sha256"]
        .iter()
        .any(|start| id.starts_with(start))
    {
        result.benchmark.bytes_per_operation =
            id.rsplit('/').next().and_then(|size| size.parse().ok());
    }
    let moved = result
        .benchmark
        .bytes_per_operation
        .map(|bytes| bytes as f64);
    if id.starts_with("ecall_buffer/in") {
        result.counts.bytes_in = moved;
    } else if !id.starts_with("sha256") {
        result.counts.bytes_out = moved.or(Some(0.0));
    }
    if id.starts_with("enclave_create") {
        result.counts.committed_pages = result.benchmark.size.map(|bytes| bytes as f64 / 4096.0);
    }
    result.times.store_bypass_ratio = (!id.starts_with("ecall")).then_some(1.0);
    if id.starts_with("epc_touch") && result.pairing.ratio.is_some() {
        result
            .notes
            .push("Where a buffer lies moves this ratio.".into());
    }
    if id.starts_with("p256_sign/") {
        result.times.tails = result.times.median_ns.map(|ns| Tails {
            samples: 2000,
            min_ns: ns * 0.9,
            mean_ns: None,
            p50_ns: Some(ns),
            p99_ns: Some(ns * 2.0),
            p999_ns: None,
            max_ns: ns * 30.0,
        });
    }
}

/// Gives a result rounds whose times and ratios are its own, multiplied by `factors`.
pub fn set_rounds(result: &mut Measurement, factors: &[f64]) {
    let Some(time_ns) = result.times.median_ns else {
        return;
    };
    let rounds = factors.iter().map(|factor| Round {
        median_ns: time_ns * factor,
        ratio: result.pairing.ratio.map(|ratio| ratio.value * factor),
    });
    result.times.rounds = rounds.collect();
    let mut sorted = factors.to_vec();
    sorted.sort_by(f64::total_cmp);
    let last = sorted.len() - 1;
    let median = sorted[last / 2].midpoint(sorted[sorted.len() / 2]);
    (result.times.best_ns, result.times.median_ns) =
        (Some(time_ns * sorted[0]), Some(time_ns * median));
    result.pairing.ratio = result.pairing.ratio.map(|ratio| Ratio {
        value: ratio.value * median,
        low: ratio.value * sorted[0],
        high: ratio.value * sorted[last],
    });
}

/// A record with [`HOSTILE`] in every text, and a very long word in some.
pub fn hostile() -> Record {
    let long = format!("{HOSTILE}{}", "宽w".repeat(150));
    let mut record = full(&format!("sim-{}", HOSTILE.replace('/', "")), 2000.0);
    for size in [1, 2] {
        let [native, mut inside] = pair(&format!("{long}/RT/{size}"), "hw", 5.0, 2.0);
        inside.notes.push(long.clone());
        inside.benchmark.family = long.clone();
        record.results.extend([native, inside]);
    }
    record.results.push(unmeasured(
        &format!("{HOSTILE}/RT"),
        HOSTILE,
        Status::Failed,
        &long,
    ));
    record.machine.cpu = long.clone();
    record
        .machine
        .mitigations
        .insert(long.clone(), long.clone());
    record.build.openssl = Some(HOSTILE.into());
    record.started = Some(HOSTILE.into());
    record.criterion_dir = Some(HOSTILE.into());
    record.warnings.push(long);
    record
}
