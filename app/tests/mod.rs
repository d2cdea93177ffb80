//! The enclave, in whichever runtime this build holds.

mod answers;
mod boundary;
mod checks;
mod faults;
mod image;
mod launchers;
mod sdk;

use std::io::Write;
use std::ptr::null_mut;
use std::rc::Rc;
use std::sync::Arc;

use anyhow::Result;
use sgx_bench_boundary::{Buffer, ECALL_NAMES, Ecall, SLOTS};
use sgx_bench_record::RuntimeKind;
use sgx_bench_runtimes::enclave::{EnclaveInstance, Enclaves, Handle};
use sgx_bench_runtimes::{
    Assets, Backend, Callee, Heap, Instance, Job, Needs, Runtime, Scratch, Work,
};
use sgx_bench_workloads::{Answer, Task};

use crate::catalog::{ASSETS, Aligned, BUILT};

fn standard() -> Enclaves {
    Enclaves::own(Rc::new(Scratch::new(&ASSETS).unwrap()))
}

/// With the image of the workloads that misbehave.
fn probes() -> Enclaves {
    static IMAGE: &Aligned<[u8]> =
        &Aligned(*include_bytes!(concat!(env!("OUT_DIR"), "/probes.so")));
    let assets = Box::leak(Box::new(Assets {
        image: &IMAGE.0,
        ..*ASSETS
    }));
    Enclaves::own(Rc::new(Scratch::new(assets).unwrap()))
}

fn handle(runtime: &Enclaves, needs: &Needs) -> Arc<Handle> {
    runtime.stage(needs).unwrap();
    runtime.create(needs).unwrap()
}

fn job(handle: &Arc<Handle>, name: &str, arguments: &[u64]) -> Result<Box<dyn Job>> {
    EnclaveInstance::new(handle.clone()).prepare(&Work::Task(Task::new(name, arguments)))
}

/// Runs one operation in a new enclave.
fn once(runtime: &Enclaves, name: &str) -> Result<Answer> {
    let mut job = job(&handle(runtime, &Needs::default()), name, &[])?;
    job.run(1, 1)?;
    job.answer()
}

#[track_caller]
fn fails_with<T>(outcome: Result<T>, words: &[&str]) {
    let message = format!("{:#}", outcome.err().expect("it must fail"));
    assert!(words.iter().all(|word| message.contains(word)), "{message}");
}

/// Whether a test that only `sim-builtin` can pass is to be skipped.
fn skip_unless_builtin() -> bool {
    if ASSETS.backend != Backend::Builtin {
        skipped("it tests sim-builtin");
    }
    ASSETS.backend != Backend::Builtin
}

/// Past the harness's capturing of output.
fn skipped(reason: &str) {
    let line = format!(
        "skipped {}: {reason}\n",
        std::thread::current().name().unwrap_or_default()
    );
    std::io::stderr().write_all(line.as_bytes()).unwrap();
}

fn words(answer: &Answer) -> Vec<usize> {
    answer
        .evidence
        .iter()
        .map(|bytes| usize::from_le_bytes(bytes[..].try_into().unwrap()))
        .collect()
}
