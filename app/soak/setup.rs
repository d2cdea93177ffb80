//! The facts that must hold still for rounds to belong in one log.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use openssl::sha::sha256;
use serde_json::{Value, json};
use sgx_bench_process::myself;
use sgx_bench_record::{Record, RuntimeKind};
use sgx_bench_series::soak::Setup;

const KEPT: &str =
    "one instance for all rounds; the memory of an enclave is the part of its heap that is in use";

/// Leaves out what differs between two starts of one build, such as the load and the clock's cost.
pub fn of(record: &Record, ids: &[&str], keep_enclave: bool) -> Result<Setup> {
    let (machine, build) = (&record.machine, &record.build);
    let program = std::fs::read(myself::FILE).context("cannot read this program's own file")?;
    let mut facts = BTreeMap::new();
    let mut add = |name: &str, value: &Value| {
        let text = value.as_str().map_or(value.to_string(), String::from);
        if !value.is_null() {
            facts.insert(name.to_owned(), text);
        }
    };
    for (name, value) in [
        ("benchmarks", json!(ids.join(" "))),
        ("mode", json!(keep_enclave.then_some(KEPT))),
        ("CPU", json!(machine.cpu)),
        ("allowed CPUs", json!(machine.allowed_cpus)),
        ("microcode", json!(machine.microcode)),
        ("kernel", json!(machine.kernel)),
        ("governor", json!(machine.governor)),
        ("turbo", json!(machine.turbo)),
        ("SMT", json!(machine.smt)),
        ("EPC bytes", json!(machine.epc_bytes)),
        ("sgx-bench", json!(build.version)),
        ("build", json!(fingerprint(&program))),
    ] {
        add(name, &value);
    }
    for runtime in &record.runtimes {
        let name = &runtime.name;
        add(&format!("{name} version"), &json!(runtime.version));
        if runtime.kind == RuntimeKind::Interpreter {
            add(&format!("{name} kind"), &json!(runtime.kind));
        }
        // The suite signs its own images anew, and `build` stands for them.
        let is_foreign = runtime.settings.contains_key("image");
        for (key, value) in &runtime.settings {
            if key != "mrenclave" || is_foreign {
                add(&format!("{name} {key}"), value);
            }
        }
    }
    let mut kinds = record.runtimes.iter().map(|runtime| runtime.kind);
    Ok(Setup {
        simulated: kinds.any(|kind| kind == RuntimeKind::Simulated),
        facts,
    })
}

/// A name that the same set-up finds again, and another does not.
pub fn log_name(setup: &Setup) -> Result<String> {
    let id = fingerprint(&serde_json::to_vec(setup)?);
    Ok(format!("soak-{id}.log"))
}

fn fingerprint(bytes: &[u8]) -> String {
    let [a, b, c, d, ..] = sha256(bytes);
    format!("{:08x}", u32::from_be_bytes([a, b, c, d]))
}
