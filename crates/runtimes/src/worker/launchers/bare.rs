//! `native-worker`: the worker with nothing around it, and the baseline of all others.

use std::path::PathBuf;
use std::process::Command;

use anyhow::Result;
use serde_json::json;
use sgx_bench_outside::programs::WORKER;
use sgx_bench_record::{RuntimeInfo, RuntimeKind};

use super::launcher::{Launcher, describe};
use crate::runtime::NATIVE_WORKER;
use crate::scratch::Scratch;
use crate::work::{Capabilities, Needs};

/// Puts the worker beside the helper and the minimal program.
pub fn write_worker(scratch: &Scratch) -> Result<PathBuf> {
    scratch.write(WORKER, &[scratch.assets.programs.worker])
}

/// What holds for a task in every worker that is paired with this one.
pub fn pairing_note(needs: &Needs) -> Option<&'static str> {
    needs.uses(Capabilities::PIPE).then_some(
        "Each worker has a pipe and a reader of its own, so that even equal work can seem faster \
         or slower.",
    )
}

pub struct Bare;

impl Launcher for Bare {
    fn name(&self) -> &str {
        NATIVE_WORKER
    }

    fn is_baseline(&self) -> bool {
        true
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
