//! `wamr`: the module in the WAMR that a build with the feature `wamr` embeds.

use std::path::PathBuf;
use std::process::Command;

use anyhow::Result;
use serde_json::json;
use sgx_bench_record::{RuntimeInfo, RuntimeKind};

use super::launcher::{Found, Launcher, Missing, describe};
use super::{module, tool};
use crate::assets::Assets;
use crate::scratch::Scratch;
use crate::work::Needs;

pub const NAME: &str = "wamr";

const FILE: &str = "sgx-bench-wamr";

struct Wamr(&'static Assets);

pub fn find(assets: &'static Assets) -> Found {
    assets.programs.wamr.ok_or_else(|| Missing {
        cause: "this build does not hold WAMR".into(),
        remedy: "Install cmake and libclang, and build with `--features wamr`, as `make bench-sim \
             RUNTIMES=wamr` does."
            .into(),
    })?;
    Ok(Box::new(Wamr(assets)))
}

impl Wamr {
    fn write(&self, scratch: &Scratch) -> Result<PathBuf> {
        scratch.write(FILE, self.0.programs.wamr.as_slice())
    }
}

impl Launcher for Wamr {
    fn name(&self) -> &str {
        NAME
    }

    fn version(&self) -> Result<Option<String>> {
        let scratch = Scratch::new(self.0)?;
        tool::version(&self.write(&scratch)?)
    }

    fn package(&self, scratch: &Scratch) -> Result<RuntimeInfo> {
        self.write(scratch)?;
        module::write(scratch)?;
        let settings =
            json!({ "mode": "fast interpreter", "bounds_checks": "software", "sgx_build": false });
        describe(self, RuntimeKind::Interpreter, settings)
    }

    fn command(&self, scratch: &Scratch, _: usize) -> Result<Command> {
        let mut command = Command::new(scratch.path().join(FILE));
        command.arg(module::path(scratch));
        Ok(command)
    }

    fn runs_module(&self) -> bool {
        true
    }

    fn note(&self, needs: &Needs) -> Option<String> {
        module::note(needs).map(String::from)
    }
}
