//! Changes that would save time. Each is priced by making it to a copy of the observation.

use std::collections::BTreeMap;
use std::path::Path;

use sgx_bench_estimate::gramine::{Cost, Target, Use};
use sgx_bench_estimate::{Profile, Range};
use sgx_bench_record::Machine;
use sgx_bench_record::program::{Calls, FileKind, Program, Resource, ResourceKind};
use sgx_bench_text::units;

use super::files::Files;
use super::forecast::Forecast;

/// The share of the time that a change must save to be worth a line.
const LEAST_SAVING: f64 = 0.1;
const LARGE_BYTES: u64 = 64 << 10;
const CHUNK_BYTES: u64 = 16 << 10;
const BLOCK_BYTES: u64 = 4 << 10;
const PIPELINED_REQUESTS: u64 = 8;

pub struct Advice {
    pub change: String,
    /// The estimate after it.
    pub time_ns: Range,
    /// Whether `time_ns` is the time of start-up, and not of the run.
    pub is_of_start_up: bool,
}

/// The change that saves most comes first.
pub fn advice(before: &Forecast, machine: &Machine, profile: &Profile) -> Vec<Advice> {
    let changes = [
        tmpfs,
        larger_transfers,
        pipelining,
        fewer_processes,
        fewer_clock_reads,
        c_library,
        smaller_enclave,
    ];
    let mut found = Vec::new();
    for change in changes {
        let mut program = before.program.clone();
        let Some(change) = change(&mut program, before) else {
            continue;
        };
        let after = Forecast::of(&program, machine, profile);
        if after.on_tmpfs_in_a_child() != before.on_tmpfs_in_a_child() {
            continue;
        }
        let [run_ns, start_ns] = [before.total_ns, before.start_up.total_ns()].map(Range::middle);
        let saved_ns = run_ns - after.total_ns.middle();
        if saved_ns >= LEAST_SAVING * run_ns {
            found.push((
                saved_ns,
                Advice {
                    change,
                    time_ns: after.total_ns,
                    is_of_start_up: false,
                },
            ));
        } else if start_ns - after.start_up.total_ns().middle()
            >= LEAST_SAVING * (run_ns + start_ns)
        {
            found.push((
                0.0,
                Advice {
                    change,
                    time_ns: after.start_up.total_ns(),
                    is_of_start_up: true,
                },
            ));
        }
    }
    found.sort_by(|one, other| other.0.total_cmp(&one.0));
    found.into_iter().map(|(_, advice)| advice).collect()
}

fn tmpfs(program: &mut Program, before: &Forecast) -> Option<String> {
    let on_host = before.entries.iter().filter(|entry| {
        let is_data = match entry.call.target {
            Target::Allowed | Target::Encrypted => true,
            target => target == Target::Trusted && entry.call.is_among("READS COPIES"),
        };
        is_data && !entry.in_start_up && !entry.resource.is_code
    });
    let costliest = on_host.max_by_key(|entry| entry.demand.of(Cost::Ocalls).high as u64)?;
    let file = Path::new(&costliest.resource.name);
    let is_folder = costliest
        .resource
        .calls
        .iter()
        .any(|calls| calls.detail == "folder");
    let folder = file
        .parent()
        .filter(|folder| folder.parent().is_some() && !is_folder)
        .unwrap_or(file);
    let files = &mut program.manifest.files;
    files.retain(|path, _| !Path::new(path).starts_with(folder));
    files.insert(folder.display().to_string(), FileKind::Tmpfs);

    let inputs = before.entries.iter().filter(|entry| {
        let is_data = !entry.resource.is_code && entry.call.target != Target::Tmpfs;
        is_data && entry.reads_input() && Path::new(&entry.resource.name).starts_with(folder)
    });
    let inputs: BTreeMap<_, _> = inputs
        .map(|entry| (&entry.resource.name, entry.resource))
        .collect();
    let kinds = Files::of(before.program);
    for input in inputs.values() {
        let source = copied(input);
        files.insert(source.name.clone(), kinds.kind(input));
        program.activity.resources.push(source);
    }
    // The disk takes as long for the copy.
    let resources = program.activity.resources.iter_mut();
    let copies = resources.filter(|file| inputs.contains_key(&file.name) && !file.is_written);
    copies
        .flat_map(|file| &mut file.calls)
        .for_each(|calls| calls.slow_ns = 0);
    let how = match inputs.is_empty() {
        true => "which is empty at each start",
        false => "and copy its input there first",
    };
    Some(format!("Keep {} on tmpfs, {how}", folder.display()))
}

/// The host's side of a file that is copied into the enclave once, in large pieces.
fn copied(file: &Resource) -> Resource {
    let bytes = file.existing_bytes;
    let calls = ["openat", "read", "close"].map(|name| {
        let bytes = if name == "read" { bytes } else { 0 };
        Calls {
            name: name.into(),
            count: bytes.div_ceil(LARGE_BYTES).max(1),
            bytes,
            chunks: bytes.div_ceil(CHUNK_BYTES),
            blocks: bytes.div_ceil(BLOCK_BYTES),
            ..Calls::default()
        }
    });
    Resource {
        kind: ResourceKind::File,
        name: format!("the original of {}", file.name),
        size_bytes: bytes,
        calls: calls.into(),
        ..Resource::default()
    }
}

fn larger_transfers(program: &mut Program, _: &Forecast) -> Option<String> {
    let is_stream = |kind| {
        matches!(
            kind,
            ResourceKind::File | ResourceKind::Stream | ResourceKind::Pipe
        )
    };
    for calls in calls_among(program, "READS WRITES", is_stream) {
        reduce(calls, calls.bytes.div_ceil(LARGE_BYTES).max(calls.jumps));
        calls.chunks = calls
            .chunks
            .min(calls.bytes.div_ceil(CHUNK_BYTES) + calls.jumps);
    }
    Some(format!(
        "Read and write {} at a time, where access is sequential",
        units::bytes(LARGE_BYTES)
    ))
}

fn pipelining(program: &mut Program, _: &Forecast) -> Option<String> {
    let is_socket = |kind| matches!(kind, ResourceKind::Network | ResourceKind::UnixSocket);
    for calls in calls_among(program, "READS WRITES", is_socket) {
        reduce(
            calls,
            calls
                .bytes
                .div_ceil(LARGE_BYTES)
                .max(calls.count / PIPELINED_REQUESTS),
        );
        calls.chunks = calls.chunks.min(calls.count + calls.bytes / CHUNK_BYTES);
    }
    Some(format!(
        "Pass {PIPELINED_REQUESTS} messages in each read and write of a socket, as pipelining does"
    ))
}

fn fewer_processes(program: &mut Program, before: &Forecast) -> Option<String> {
    // What the children look up, the one process must still look up once.
    let children = before.demand(false).of(Cost::Enclaves).high.max(1.0) as u64;
    for resource in &mut program.activity.resources {
        resource.calls.retain(|calls| {
            let loads = calls.detail == "image" || resource.is_code;
            calls.in_start_up || calls.detail != "process" && !(calls.in_child && loads)
        });
        let lookups = resource
            .calls
            .iter_mut()
            .filter(|calls| calls.in_child && calls.detail.ends_with("found"));
        for calls in lookups {
            let repeats = children.min(calls.items).max(1);
            for amount in [&mut calls.items, &mut calls.bytes, &mut calls.chunks] {
                *amount /= repeats;
            }
        }
    }
    Some("Spawn less: do the work in one process, since each child is a new enclave".into())
}

fn fewer_clock_reads(program: &mut Program, _: &Forecast) -> Option<String> {
    calls_among(program, "CLOCKS", |_| true).for_each(|calls| reduce(calls, calls.count / 10));
    Some("Read the clock a tenth as often".into())
}

fn c_library(program: &mut Program, _: &Forecast) -> Option<String> {
    let resources = program.activity.resources.iter_mut();
    resources
        .flat_map(|resource| &mut resource.calls)
        .for_each(|calls| calls.raw = 0);
    Some("Make system calls through the shared C library, where they do not trap".into())
}

fn smaller_enclave(program: &mut Program, before: &Forecast) -> Option<String> {
    program.manifest.enclave_bytes = Some(before.needed_bytes);
    Some(format!(
        "Use a smaller enclave, of {}",
        units::bytes(before.needed_bytes)
    ))
}

fn calls_among<'a>(
    program: &'a mut Program,
    names: &'a str,
    on: fn(ResourceKind) -> bool,
) -> impl Iterator<Item = &'a mut Calls> {
    let resources = program
        .activity
        .resources
        .iter_mut()
        .filter(move |resource| on(resource.kind));
    resources
        .flat_map(|resource| &mut resource.calls)
        .filter(move |calls| {
            Use {
                name: &calls.name,
                detail: "",
                target: Target::Process,
                in_child: false,
            }
            .is_among(names)
        })
}

/// Leaves at most `count` calls, and at least one.
fn reduce(calls: &mut Calls, count: u64) {
    calls.count = calls.count.min(count.max(1));
    calls.raw = calls.raw.min(calls.count);
}
