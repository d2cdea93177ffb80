//! `--wrap NAME=COMMAND`: the worker under a command of the user's.

use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde_json::json;
use sgx_bench_record::{RuntimeInfo, RuntimeKind};
use sgx_bench_worker::WORKER;
use sgx_bench_worker::peer::Peer;
use sgx_bench_workloads::Task;

use super::{Launcher, bare, built_in_names, describe, sentences, tool};
use crate::host::scratch::Scratch;

pub struct Wrapper {
    name: String,
    text: String,
    program: PathBuf,
    arguments: Vec<String>,
}

impl Wrapper {
    pub fn new(option: &str) -> Result<Self> {
        Self::parse(option).with_context(|| format!("cannot use --wrap {option:?}"))
    }

    fn parse(option: &str) -> Result<Self> {
        let (name, text) = option
            .split_once('=')
            .context("write NAME=COMMAND, as in qemu=qemu-x86_64")?;
        let fits = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-';
        ensure!(
            name.starts_with(|c: char| c.is_ascii_lowercase()) && name.chars().all(fits),
            "NAME must match [a-z][a-z0-9-]*"
        );
        ensure!(
            built_in_names().all(|taken| taken != name),
            "{name} is a built-in runtime: choose another NAME"
        );
        let words =
            shlex::split(text).context("COMMAND has an unclosed quote, or ends in a backslash")?;
        let (program, arguments) = words.split_first().context("COMMAND is empty")?;
        Ok(Self {
            name: name.into(),
            text: text.trim().into(),
            program: tool::locate(program).with_context(|| {
                format!("there is no program {program:?}: install it, or give the path of an executable file")
            })?,
            arguments: arguments.into(),
        })
    }
}

impl Launcher for Wrapper {
    fn name(&self) -> &str {
        &self.name
    }

    fn package(&self, scratch: &Scratch) -> Result<RuntimeInfo> {
        bare::write_worker(scratch)?;
        describe(self, RuntimeKind::Wrapper, json!({ "command": self.text }))
    }

    fn command(&self, scratch: &Scratch, _: usize) -> Result<Command> {
        let mut command = Command::new(&self.program);
        command
            .args(&self.arguments)
            .arg(scratch.path().join(WORKER))
            .arg(scratch.path());
        Ok(command)
    }

    fn note(&self, task: &Task) -> Option<String> {
        let starts_programs = Peer::is_needed(task) || task.name == "spawn";
        sentences([
            bare::pairing_note(task),
            starts_programs.then_some(
                "A wrapper such as QEMU lets the programs that the worker starts run natively.",
            ),
        ])
    }
}
