//! `native-worker`: the worker with nothing around it, and the twin of all others.

use std::path::PathBuf;
use std::process::Command;

use anyhow::Result;
use serde_json::json;
use sgx_bench_record::{RuntimeInfo, RuntimeKind};
use sgx_bench_worker::WORKER;
use sgx_bench_worker::peer::Peer;
use sgx_bench_workloads::Task;

use super::{Launcher, describe};
use crate::host::scratch::Scratch;
use crate::runtime::NATIVE_WORKER;

static PROGRAM: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/sgx-bench-worker"));

/// Puts the worker beside the helper and the minimal program.
pub fn write_worker(scratch: &Scratch) -> Result<PathBuf> {
    scratch.write(WORKER, &[PROGRAM])
}

/// What holds for a task in every worker that is paired with this one.
pub fn pairing_note(task: &Task) -> Option<&'static str> {
    Peer::is_needed(task).then_some(
        "Each worker has a pipe and a reader of its own, so that even equal work can seem faster or slower.",
    )
}

pub struct Bare;

impl Launcher for Bare {
    fn name(&self) -> &str {
        NATIVE_WORKER
    }

    fn package(&self, scratch: &Scratch) -> Result<RuntimeInfo> {
        write_worker(scratch)?;
        describe(self, RuntimeKind::Native, json!({}))
    }

    fn command(&self, scratch: &Scratch, _: usize) -> Result<Command> {
        let mut command = Command::new(scratch.path().join(WORKER));
        command.arg(scratch.path());
        Ok(command)
    }
}
