//! What a worker runtime must supply.

use std::process::Command;

use anyhow::Result;
use serde_json::Value;
use sgx_bench_record::{RuntimeInfo, RuntimeKind};

use crate::scratch::Scratch;
use crate::work::Needs;

/// How one runtime starts its worker.
pub trait Launcher {
    fn name(&self) -> &str;

    /// Whether it starts the worker with nothing around it.
    fn is_baseline(&self) -> bool {
        false
    }

    /// Of the installed runtime. It may run the runtime's tool.
    fn version(&self) -> Result<Option<String>> {
        Ok(None)
    }

    /// Writes, packages and signs whatever [`Launcher::command`] needs. The process of each round calls
    /// it again, and it must then reuse what is in the scratch folder.
    fn package(&self, scratch: &Scratch) -> Result<RuntimeInfo>;

    /// Workers that run at the same time have different numbers, from 0. For number 0 this is timed.
    fn command(&self, scratch: &Scratch, number: usize) -> Result<Command>;

    /// Why the runtime cannot run such work.
    fn refusal(&self, _needs: &Needs) -> Option<String> {
        None
    }

    /// Whether its worker is the WebAssembly module.
    fn runs_module(&self) -> bool {
        false
    }

    /// What a reader of the figure of such work must know.
    fn note(&self, _needs: &Needs) -> Option<String> {
        None
    }
}

/// Why a runtime cannot run here.
#[derive(Debug)]
pub struct Missing {
    pub cause: String,
    pub remedy: String,
}

pub type Found = Result<Box<dyn Launcher>, Missing>;

/// `settings` is a JSON object.
pub fn describe(
    launcher: &dyn Launcher,
    kind: RuntimeKind,
    settings: Value,
) -> Result<RuntimeInfo> {
    Ok(RuntimeInfo {
        name: launcher.name().into(),
        kind,
        version: launcher.version()?,
        settings: serde_json::from_value(settings)?,
    })
}

/// One note from those that apply.
pub fn sentences<const N: usize>(notes: [Option<&str>; N]) -> Option<String> {
    let notes: Vec<_> = notes.into_iter().flatten().collect();
    (!notes.is_empty()).then(|| notes.join(" "))
}
