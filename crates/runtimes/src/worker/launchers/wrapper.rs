//! `--wrap NAME=COMMAND`: the worker under a command of the user's.

use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde_json::json;
use sgx_bench_outside::programs::WORKER;
use sgx_bench_record::{RuntimeInfo, RuntimeKind};

use super::launcher::{Launcher, describe, sentences};
use super::{bare, tool};
use crate::scratch::Scratch;
use crate::work::{Capabilities, Needs};

pub struct Wrapper {
    name: String,
    text: String,
    program: PathBuf,
    arguments: Vec<String>,
}

impl Wrapper {
    /// `taken` are the names of the built-in runtimes.
    pub fn new(option: &str, taken: &[&str]) -> Result<Self> {
        Self::parse(option, taken).with_context(|| format!("cannot use --wrap {option:?}"))
    }

    fn parse(option: &str, taken: &[&str]) -> Result<Self> {
        let (name, text) = option
            .split_once('=')
            .context("write NAME=COMMAND, as in qemu=qemu-x86_64")?;
        let fits = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-';
        ensure!(
            name.starts_with(|c: char| c.is_ascii_lowercase()) && name.chars().all(fits),
            "NAME must match [a-z][a-z0-9-]*"
        );
        ensure!(
            !taken.contains(&name),
            "{name} is a built-in runtime: choose another NAME"
        );
        let words =
            shlex::split(text).context("COMMAND has an unclosed quote, or ends in a backslash")?;
        let (program, arguments) = words.split_first().context("COMMAND is empty")?;
        Ok(Self {
            name: name.into(),
            text: text.trim().into(),
            program: tool::locate(program).with_context(|| {
                format!(
                    "there is no program {program:?}: install it, or give the path of an \
                     executable file"
                )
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

    fn note(&self, needs: &Needs) -> Option<String> {
        let starts_programs = needs.uses(Capabilities::PIPE | Capabilities::CHILD_PROCESS);
        sentences([
            bare::pairing_note(needs),
            starts_programs.then_some(
                "A wrapper such as QEMU lets the programs that the worker starts run natively.",
            ),
        ])
    }
}
