//! `occlum-sim` and `occlum-hw`, packaged with the installed `occlum` tool.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use regex::bytes::Regex;
use serde_json::{Value, json};
use sgx_bench_link::signing_key;
use sgx_bench_machine::{debug_launch, psw_version};
use sgx_bench_outside::programs::{HELPER, MINIMAL, WORKER};
use sgx_bench_record::RuntimeInfo;

use super::launcher::{Found, Launcher, Missing, describe, sentences};
use super::library_os::{self, Mode};
use super::options::Options;
use super::{bare, tool};
use crate::scratch::Scratch;
use crate::work::{Capabilities, Needs};

pub const SIM: &str = "occlum-sim";
pub const HW: &str = "occlum-hw";

const REMEDY: &str = "Install Occlum, or use its container image: https://occlum.readthedocs.io";
const BUILD_A_WORKER: &str = "Build the three programs with occlum-cargo as docs/runtimes.md \
     says, and give --occlum-worker.";
const DEFAULT_THREADS: u32 = 32;
/// Of each process. They are Occlum's defaults, and are set so that the record can give them.
const PROCESS_HEAP_BYTES: u64 = 32 << 20;
const PROCESS_STACK_BYTES: u64 = 4 << 20;
/// It is fixed in Occlum's source.
const PIPE_BYTES: u64 = 1 << 20;
/// With EDMM, Occlum still adds this much of the user space when it starts.
const EDMM_INITIAL_BYTES: u64 = 1 << 20;
/// With EDMM, Occlum raises smaller limits to these.
const EDMM_LEAST_MAX_BYTES: u64 = 16 << 30;
const EDMM_LEAST_MAX_THREADS: u32 = 4096;
/// Where a new instance has Occlum's glibc, if that is installed.
const GLIBC: &str = "image/opt/occlum/glibc/lib/libc.so.6";

pub struct Occlum {
    tool: PathBuf,
    mode: Mode,
    given_worker: Option<PathBuf>,
    size_bytes: u64,
    stack_bytes: u64,
    threads: u32,
    edmm: bool,
}

pub fn find(mode: Mode, options: &Options) -> Found {
    let tool = tool::require("occlum", REMEDY)?;
    if let Some(worker) = options.occlum_worker.as_ref().map(PathBuf::from) {
        let beside = [HELPER, MINIMAL].map(|name| worker.with_file_name(name));
        let mut programs = [&worker].into_iter().chain(&beside);
        if let Some(absent) = programs.find(|program| !program.is_file()) {
            return Err(Missing {
                cause: format!("there is no file {}", absent.display()),
                remedy: BUILD_A_WORKER.into(),
            });
        }
    }
    if mode == Mode::Hardware {
        library_os::require_hardware(&["psw"], options)?;
    }
    Ok(Box::new(Occlum::new(tool, mode, options)))
}

impl Occlum {
    pub fn new(tool: PathBuf, mode: Mode, options: &Options) -> Self {
        Self {
            tool,
            mode,
            given_worker: options.occlum_worker.clone().map(PathBuf::from),
            size_bytes: library_os::size_bytes(options),
            stack_bytes: options
                .room
                .stack_bytes
                .next_multiple_of(1 << 20)
                .max(PROCESS_STACK_BYTES),
            threads: options.libos_threads.unwrap_or(DEFAULT_THREADS),
            edmm: options.libos_edmm && mode == Mode::Hardware,
        }
    }

    /// The user space that the enclave starts with, and the most that it can have.
    fn user_space_bytes(&self) -> (u64, u64) {
        if self.edmm {
            (
                EDMM_INITIAL_BYTES,
                self.size_bytes.max(EDMM_LEAST_MAX_BYTES),
            )
        } else {
            (self.size_bytes, self.size_bytes)
        }
    }

    fn max_threads(&self) -> u32 {
        if self.edmm {
            self.threads.max(EDMM_LEAST_MAX_THREADS)
        } else {
            self.threads
        }
    }

    fn sgx_mode(&self) -> &'static str {
        match self.mode {
            Mode::Simulated => "SIM",
            Mode::Hardware => "HW",
        }
    }

    /// The user's variables would win over the tool's options.
    fn occlum(&self, instance: &Path, subcommand: &str) -> Command {
        let mut command = Command::new(&self.tool);
        command
            .arg(subcommand)
            .current_dir(instance)
            .env("SGX_MODE", self.sgx_mode())
            .env_remove("ENABLE_EDMM");
        command
    }

    /// An instance runs one program at a time, so each number has its own.
    fn instance(&self, scratch: &Scratch, number: usize) -> Result<PathBuf> {
        let instance = scratch.path().join(format!("{}-{number}", self.name()));
        if !instance.exists() {
            fs::create_dir(&instance)?;
            self.build(scratch, &instance).inspect_err(|_| {
                let _ = fs::remove_dir_all(&instance);
            })?;
        }
        Ok(instance)
    }

    fn build(&self, scratch: &Scratch, instance: &Path) -> Result<()> {
        tool::run(&mut self.occlum(instance, "init"), tool::BUILD_LIMIT)?;
        let worker = match &self.given_worker {
            Some(worker) => worker.clone(),
            None => {
                let worker = bare::write_worker(scratch)?;
                check_glibc(&worker, &instance.join(GLIBC))?;
                worker
            }
        };
        library_os::copy_programs(&worker, &instance.join("image/bin"))?;
        self.configure(&instance.join("Occlum.json"))
            .context("cannot adapt the Occlum.json that `occlum init` wrote")?;
        let mut build = self.occlum(instance, "build");
        build
            .args(["--sgx-mode", self.sgx_mode(), "--sign-key"])
            .arg(std::path::absolute(signing_key(scratch.path())?)?);
        tool::run(&mut build, tool::BUILD_LIMIT)?;
        let built = fs::read_to_string(instance.join(".sgx_mode")).unwrap_or_default();
        ensure!(
            built.trim() == self.sgx_mode(),
            "occlum built for the mode {:?}, not for {}",
            built.trim(),
            self.sgx_mode()
        );
        Ok(())
    }

    fn configure(&self, file: &Path) -> Result<()> {
        let mut configuration: Value = serde_json::from_slice(&fs::read(file)?)?;
        let size = |bytes: u64| json!(format!("{}MB", bytes >> 20));
        let (initial_bytes, max_bytes) = self.user_space_bytes();
        let limits = "resource_limits";
        let mut entries = vec![
            (limits, "user_space_size", size(initial_bytes)),
            (limits, "max_num_of_threads", json!(self.max_threads())),
            ("process", "default_heap_size", size(PROCESS_HEAP_BYTES)),
            ("process", "default_stack_size", size(self.stack_bytes)),
            ("metadata", "debuggable", json!(debug_launch()?)),
            ("feature", "enable_edmm", json!(self.edmm)),
        ];
        if self.edmm {
            entries.push((limits, "user_space_max_size", size(max_bytes)));
            // Otherwise it starts with at most 16.
            entries.push((limits, "init_num_of_threads", json!(self.threads)));
        }
        for (section, key, value) in entries {
            match configuration.get_mut(section) {
                Some(Value::Object(fields)) => drop(fields.insert(key.into(), value)),
                // An older Occlum has no such switch.
                _ => ensure!(section == "feature" && !self.edmm, "it has no {section}"),
            }
        }
        Ok(fs::write(file, serde_json::to_vec_pretty(&configuration)?)?)
    }
}

impl Launcher for Occlum {
    fn name(&self) -> &str {
        match self.mode {
            Mode::Simulated => SIM,
            Mode::Hardware => HW,
        }
    }

    /// The tool prints no version, so it is read from a header. The tool is in `build/bin`, both in an
    /// installation and in a source tree.
    fn version(&self) -> Result<Option<String>> {
        let tool = self.tool.canonicalize()?;
        let header = tool.ancestors().nth(3).and_then(|root| {
            ["include", "src/pal/include"].iter().find_map(|folder| {
                fs::read_to_string(root.join(folder).join("occlum_version.h")).ok()
            })
        });
        let number = |part: &str| {
            let name = format!("OCCLUM_{part}_VERSION");
            let words = header.as_ref()?.split_whitespace();
            words.skip_while(|word| *word != name).nth(1)
        };
        let numbers: Option<Vec<_>> = ["MAJOR", "MINOR", "PATCH"]
            .into_iter()
            .map(number)
            .collect();
        Ok(numbers.map(|numbers| numbers.join(".")))
    }

    fn package(&self, scratch: &Scratch) -> Result<RuntimeInfo> {
        self.instance(scratch, 0)?;
        let (initial_bytes, max_bytes) = self.user_space_bytes();
        let settings = json!({
            "user_space_bytes": initial_bytes,
            "user_space_max_bytes": max_bytes,
            "threads": self.threads,
            "max_threads": self.max_threads(),
            "process_heap_bytes": PROCESS_HEAP_BYTES,
            "process_stack_bytes": self.stack_bytes,
            "pipe_bytes": PIPE_BYTES,
            "edmm": self.edmm,
            "psw_version": (self.mode == Mode::Hardware).then(|| psw_version(None)),
            "debug": debug_launch()?,
            "worker": if self.given_worker.is_some() { "given" } else { "built-in" },
        });
        describe(self, self.mode.kind(), settings)
    }

    fn command(&self, scratch: &Scratch, number: usize) -> Result<Command> {
        let mut command = self.occlum(&self.instance(scratch, number)?, "run");
        command.arg(format!("/bin/{WORKER}")).arg("/bin");
        Ok(command)
    }

    fn refusal(&self, needs: &Needs) -> Option<String> {
        if needs.uses(Capabilities::FORK) {
            return Some("Occlum has no fork, as its processes share one address space".into());
        }
        library_os::too_large(needs, self.user_space_bytes().1)
    }

    fn note(&self, needs: &Needs) -> Option<String> {
        let first_touch = if self.edmm {
            "Occlum adds a whole mapping after three faults, and keeps pages once it has them, \
             so it takes almost no fault here. The baseline takes one for each page."
        } else {
            library_os::NO_FAULT
        };
        let spawn = if self.edmm {
            "Occlum clears the child's 4 MiB stack, and the pages of its heap that have been \
             added, before it wakes the parent."
        } else {
            "Occlum clears the child's 32 MiB heap and 4 MiB stack before it wakes the parent, \
             however little the child used."
        };
        let when = |capability, note| needs.uses(capability).then_some(note);
        sentences([
            bare::pairing_note(needs),
            when(
                Capabilities::PIPE,
                "Occlum's pipe is a buffer of 1 MiB in the enclave, and the baseline's holds 64 \
                 KiB, so the writer waits less often for the reader.",
            ),
            when(Capabilities::UNTOUCHED_PAGES, first_touch),
            when(Capabilities::CHILD_PROCESS, spawn),
            library_os::times_start(needs)
                .then_some("This includes the checks that the `occlum run` script makes."),
            when(
                Capabilities::SYSTEM_CALL,
                "Occlum emulates this call, and does not pass it on to the host.",
            ),
            when(Capabilities::HOST_CALL, library_os::PLAIN_CALL),
            self.given_worker.as_ref().map(|_| {
                "The worker was given with --occlum-worker, so its compiler and libraries may \
                 differ from the baseline's."
            }),
        ])
    }
}

/// Fails unless the library has every symbol version that the worker names.
fn check_glibc(worker: &Path, library: &Path) -> Result<()> {
    let offered = fs::read(library)
        .with_context(|| format!("this Occlum has no glibc for the worker. {BUILD_A_WORKER}"))?;
    for version in Regex::new(r"GLIBC_2[.0-9]+\x00")?.find_iter(&fs::read(worker)?) {
        ensure!(
            tool::holds(&offered, version.as_bytes()),
            "the worker needs {}, which this Occlum's glibc lacks. {BUILD_A_WORKER}",
            String::from_utf8_lossy(version.as_bytes()).trim_end_matches('\0')
        );
    }
    Ok(())
}
