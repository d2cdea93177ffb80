//! The facts of the machine, the build and the runtimes, as a record holds them.

use std::rc::Rc;
use std::time::SystemTime;

use anyhow::{Context, Result};
use sgx_bench_machine::Facts;
use sgx_bench_record::Record;
use sgx_bench_record::{Build, FORMAT, Machine, RuntimeInfo};

use sgx_bench_harness::tails::clock_ns;
use sgx_bench_harness::{Selection, store_bypass};
use sgx_bench_process::{cpus, interrupt};
use sgx_bench_runtimes::Backend;
use sgx_bench_runtimes::{Place, Runtime};

/// Packages and signs all that the selection needs, once for all rounds, and returns a record without results.
pub fn record(selection: &Selection, quick: bool) -> Result<Record> {
    // Pinned, so that the NUMA node is the one on which the run measures.
    let facts = cpus::Pinned::home().map(|_pinned| Facts::collect())?;
    let mut warnings = facts.warnings();
    warnings.extend(selection.warnings.iter().cloned());
    let rows = selection.rows();
    let runtimes = selection
        .runtimes
        .all
        .iter()
        .filter(|runtime| rows.iter().any(|row| Rc::ptr_eq(&row.runtime, runtime)));
    let runtimes = runtimes.map(|runtime| {
        describe(&**runtime, selection).with_context(|| format!("cannot run {}", runtime.name()))
    });
    let runtimes = runtimes.collect::<Result<_>>()?;
    if selection.runtimes.scratch.assets.backend != Backend::Builtin {
        for benchmark in selection
            .chosen
            .iter()
            .filter(|one| one.refusal().is_none())
        {
            interrupt::check()?;
            // An image that cannot be signed fails its own benchmarks later, with the cause.
            let _ = benchmark.runtime.stage(&benchmark.case.trial.needs);
        }
    }
    Ok(Record {
        format: FORMAT,
        complete: false,
        started: Some(humantime::format_rfc3339_seconds(SystemTime::now()).to_string()),
        quick,
        runtimes,
        machine: machine(facts),
        build: build(),
        warnings,
        ..Record::default()
    })
}

/// For a user's own code, an enclave's settings are those of the benchmark with the largest heap.
fn describe(runtime: &dyn Runtime, selection: &Selection) -> Result<RuntimeInfo> {
    let mut info = runtime.package()?;
    let needs = selection
        .chosen
        .iter()
        .map(|benchmark| &benchmark.case.trial.needs);
    let linked = needs.filter_map(|needs| Some((needs.linked?.heap_bytes, needs)));
    if let Some((_, needs)) = linked.max_by_key(|(heap_bytes, _)| *heap_bytes) {
        info.settings.extend(runtime.settings(needs)?);
    }
    if runtime.place() == Place::Native {
        let facts = selection.facts.iter();
        info.settings
            .extend(facts.map(|(name, fact)| (name.to_string(), fact.as_str().into())));
    }
    Ok(info)
}

pub fn machine(facts: Facts) -> Machine {
    Machine {
        cpu: facts.cpu,
        cpus: facts.cpus,
        allowed_cpus: cpus::allowed().iter().map(|&cpu| cpu as u32).collect(),
        measuring_cpus: vec![cpus::home() as u32, cpus::partner() as u32],
        microcode: facts.microcode,
        kernel: facts.kernel,
        mitigations: facts.mitigations,
        governor: facts.governor,
        turbo: facts.turbo,
        smt: facts.smt,
        virtual_machine: facts.virtual_machine,
        clock_source: facts.clock_source,
        clock_ns: Some(clock_ns()),
        numa_node: facts.numa_node,
        memory_bytes: facts.memory_bytes,
        epc_bytes: facts.epc_bytes,
        store_bypass_unmeasured: store_bypass::obstacle(),
        store_bypass_disabled: Some(store_bypass::is_disabled()),
        vendor: facts.vendor,
    }
}

pub fn build() -> Build {
    Build {
        version: Some(env!("CARGO_PKG_VERSION").into()),
        compiler: Some(env!("SGX_BENCH_COMPILER").into()),
        rustflags: Some(env!("SGX_BENCH_RUSTFLAGS").into()),
        openssl: openssl::version::version()
            .split(' ')
            .nth(1)
            .map(String::from),
        ring: Some(sgx_bench_workloads::crypto::ring::VERSION.into()),
        runtime: Some(crate::catalog::BUILT.into()),
        sdk_version: crate::catalog::ASSETS.sdk_version.map(String::from),
    }
}
