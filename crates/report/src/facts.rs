//! A run's set-up as named facts, for the report and for comparisons.

use serde_json::Value;

use sgx_bench_record::Record;
use sgx_bench_text::group::distinct;
use sgx_bench_text::units;

use crate::labels;

/// Each recorded fact that is the same in two runs of one build on one machine.
pub fn facts(record: &Record) -> Vec<(String, String)> {
    let (machine, build) = (&record.machine, &record.build);
    let yes_no = |flag: bool| if flag { "yes" } else { "no" }.to_owned();
    let allowed: Vec<String> = machine.allowed_cpus.iter().map(u32::to_string).collect();
    let mut facts: Vec<(String, Option<String>)> = [
        ("CPU", Some(machine.cpu.clone())),
        ("CPUs", machine.cpus.map(|cpus| cpus.to_string())),
        ("allowed CPUs", Some(allowed.join(", "))),
        ("microcode", machine.microcode.clone()),
        ("kernel", machine.kernel.clone()),
        ("governor", machine.governor.clone()),
        ("turbo", machine.turbo.map(yes_no)),
        ("SMT", machine.smt.map(yes_no)),
        ("virtual machine", machine.virtual_machine.map(yes_no)),
        ("clock source", machine.clock_source.clone()),
        ("NUMA node", machine.numa_node.map(|node| node.to_string())),
        ("memory", machine.memory_bytes.map(units::bytes)),
        ("EPC", machine.epc_bytes.map(units::bytes)),
        ("sgx-bench", build.version.clone()),
        ("compiler", build.compiler.clone()),
        ("compiler flags", build.rustflags.clone()),
        ("OpenSSL", build.openssl.clone()),
        ("ring", build.ring.clone()),
        ("SDK", build.sdk_version.clone()),
        ("built runtime", build.runtime.clone()),
        ("runtimes", Some(labels::runtimes(record))),
        ("quick run", Some(yes_no(record.quick))),
    ]
    .map(|(name, value)| (name.to_owned(), value))
    .into();
    for runtime in &record.runtimes {
        facts.push((format!("{} version", runtime.name), runtime.version.clone()));
        for (name, value) in &runtime.settings {
            let value = match value {
                Value::Null => None,
                Value::String(text) => Some(text.clone()),
                other => Some(other.to_string()),
            };
            facts.push((format!("{} {name}", runtime.name), value));
        }
    }
    for (name, state) in &machine.mitigations {
        facts.push((format!("mitigation of {name}"), Some(state.clone())));
    }
    facts
        .into_iter()
        .filter_map(|(name, value)| Some((name, value.filter(|value| !value.is_empty())?)))
        .collect()
}

/// Each fact that differs between two runs, as `name: old -> new`.
pub fn differences(old: &Record, new: &Record) -> Vec<String> {
    let both = [facts(old), facts(new)];
    let names = distinct(both.iter().flatten().map(|(name, _)| name));
    let difference = |name: &String| {
        let [before, after] = both.each_ref().map(|facts| {
            let found = facts.iter().find(|(other, _)| other == name);
            found.map_or("not recorded", |(_, value)| value)
        });
        (before != after).then(|| format!("{name}: {before} -> {after}"))
    };
    names.into_iter().filter_map(difference).collect()
}
