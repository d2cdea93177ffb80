//! `wamr`: the guest in the WAMR that a build with the feature `wamr` embeds.

use std::path::PathBuf;
use std::process::Command;

use anyhow::Result;
use serde_json::json;
use sgx_bench_record::{RuntimeInfo, RuntimeKind};
use sgx_bench_workloads::Task;

use super::{Found, Launcher, Missing, describe, guest, tool};
use crate::host::scratch::Scratch;
use crate::runtime::Needs;

pub const NAME: &str = "wamr";

const FILE: &str = "sgx-bench-wamr";
#[cfg(feature = "wamr")]
static PROGRAM: Option<&[u8]> = Some(include_bytes!(concat!(env!("OUT_DIR"), "/sgx-bench-wamr")));
#[cfg(not(feature = "wamr"))]
static PROGRAM: Option<&[u8]> = None;

struct Wamr(&'static [u8]);

pub fn find() -> Found {
    let program = PROGRAM.ok_or_else(|| Missing {
        cause: "this build does not hold WAMR".into(),
        remedy: "Install cmake and libclang, and build with `--features wamr`, as `make bench-sim RUNTIMES=wamr` does.".into(),
    })?;
    Ok(Box::new(Wamr(program)))
}

impl Wamr {
    fn write(&self, scratch: &Scratch) -> Result<PathBuf> {
        scratch.write(FILE, &[self.0])
    }
}

impl Launcher for Wamr {
    fn name(&self) -> &str {
        NAME
    }

    fn version(&self) -> Result<Option<String>> {
        let scratch = Scratch::new()?;
        tool::version(&self.write(&scratch)?)
    }

    fn package(&self, scratch: &Scratch) -> Result<RuntimeInfo> {
        self.write(scratch)?;
        guest::write(scratch)?;
        let settings =
            json!({ "mode": "fast interpreter", "bounds_checks": "software", "sgx_build": false });
        describe(self, RuntimeKind::Interpreter, settings)
    }

    fn command(&self, scratch: &Scratch, _: usize) -> Result<Command> {
        let mut command = Command::new(scratch.path().join(FILE));
        command.arg(guest::path(scratch));
        Ok(command)
    }

    fn refusal(&self, task: &Task, _: &Needs) -> Option<String> {
        guest::refusal(task)
    }

    fn no_room(&self, task: &Task) -> Option<&'static str> {
        guest::no_room(task)
    }

    fn note(&self, task: &Task) -> Option<String> {
        guest::note(task).map(String::from)
    }
}
