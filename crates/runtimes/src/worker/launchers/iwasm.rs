//! `iwasm`: the module under WAMR's own command, be it the plain build or the one for SGX.

use std::cell::Cell;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result};
use serde_json::json;
use sgx_bench_record::{RuntimeInfo, RuntimeKind};

use super::launcher::{Found, Launcher, describe, sentences};
use super::{module, tool};
use crate::scratch::Scratch;
use crate::work::Needs;

pub const NAME: &str = "iwasm";

const REMEDY: &str = "Install it, with WASI and an interpreter, from \
     https://github.com/bytecodealliance/wasm-micro-runtime";
/// A build with a JIT uses that unless told so. The SGX build does not know the option.
const INTERPRET: &str = "--interp";
/// What the SGX build reserves for the module's memory, unless its enclave was configured otherwise.
const SGX_DEFAULT_MEMORY_BYTES: u64 = 16 << 20;

struct Iwasm {
    program: PathBuf,
    takes_interpret: Cell<bool>,
    sgx_build: Cell<bool>,
}

pub fn find() -> Found {
    Ok(Box::new(Iwasm {
        program: tool::require(NAME, REMEDY)?,
        takes_interpret: false.into(),
        sgx_build: false.into(),
    }))
}

impl Launcher for Iwasm {
    fn name(&self) -> &str {
        NAME
    }

    fn version(&self) -> Result<Option<String>> {
        tool::version(&self.program)
    }

    fn package(&self, scratch: &Scratch) -> Result<RuntimeInfo> {
        module::write(scratch)?;
        let mut help = Command::new(&self.program);
        let (_, help) = tool::output(help.arg("--help"), tool::QUESTION_LIMIT)?;
        self.takes_interpret.set(help.contains(INTERPRET));
        let content = std::fs::read(&self.program)
            .with_context(|| format!("cannot read {}", self.program.display()))?;
        let names = |text: &str| tool::holds(&content, text.as_bytes());
        self.sgx_build.set(names("sgx_create_enclave"));
        // A script may start any build.
        let is_known = self.sgx_build.get() || content.starts_with(b"\x7fELF");
        let library = ["libsgx_urts_sim", "libsgx_urts"]
            .into_iter()
            .find(|library| names(library));
        let settings = json!({
            "mode": self.takes_interpret.get().then_some("interpreter"),
            "sgx_build": is_known.then_some(self.sgx_build.get()),
            "sgx_library": library,
            "sgx_default_memory_bytes": self.sgx_build.get().then_some(SGX_DEFAULT_MEMORY_BYTES),
        });
        describe(self, RuntimeKind::Interpreter, settings)
    }

    fn command(&self, scratch: &Scratch, _: usize) -> Result<Command> {
        let mut command = Command::new(&self.program);
        command
            .args(self.takes_interpret.get().then_some(INTERPRET))
            // The module uses all of its memory itself.
            .arg("--heap-size=0")
            .arg(module::path(scratch));
        Ok(command)
    }

    fn runs_module(&self) -> bool {
        true
    }

    fn note(&self, needs: &Needs) -> Option<String> {
        sentences([
            module::note(needs),
            self.sgx_build.get().then_some(
                "This iwasm is an SGX build. The suite cannot tell whether its enclave ran on \
                 hardware.",
            ),
            (self.sgx_build.get() && module::computes_on_memory(needs)).then_some(
                "By default an SGX build has 16 MiB for the module's memory (ReservedMemMaxSize), \
                 so larger working sets are skipped, and none reaches the EPC's size.",
            ),
        ])
    }
}
