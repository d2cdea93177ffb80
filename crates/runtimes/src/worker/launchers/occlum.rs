//! `occlum-sim` and `occlum-hw`, packaged with the installed `occlum` tool.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use regex::bytes::Regex;
use serde_json::{Value, json};
use sgx_bench_machine::{debug_launch, signing_key};
use sgx_bench_record::RuntimeInfo;
use sgx_bench_system::programs::{HELPER, MINIMAL, WORKER};

use super::launcher::{Found, Launcher, Missing, describe, sentences};
use super::library_os::{self, DEFAULT_SIZE_BYTES, Mode};
use super::options::Options;
use super::{bare, tool};
use crate::scratch::Scratch;
use crate::work::{Capabilities, Needs};

pub const SIM: &str = "occlum-sim";
pub const HW: &str = "occlum-hw";

const REMEDY: &str = "Install Occlum, or use its container image: https://occlum.readthedocs.io";
const BUILD_A_WORKER: &str = "Build the three programs with occlum-cargo as docs/runtimes.md says, and give --occlum-worker.";
const DEFAULT_THREADS: u32 = 32;
/// Where a new instance has Occlum's glibc, if that is installed.
const GLIBC: &str = "image/opt/occlum/glibc/lib/libc.so.6";

pub struct Occlum {
    tool: PathBuf,
    mode: Mode,
    own_worker: Option<PathBuf>,
    size_bytes: u64,
    threads: u32,
    edmm: bool,
}

pub fn find(mode: Mode, options: &Options) -> Found {
    let tool = tool::require("occlum", REMEDY)?;
    if let Some(worker) = &options.occlum_worker {
        let beside = [HELPER, MINIMAL].map(|name| worker.with_file_name(name));
        let mut programs = [worker].into_iter().chain(&beside);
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
            own_worker: options.occlum_worker.clone(),
            size_bytes: options.libos_size.unwrap_or(DEFAULT_SIZE_BYTES),
            threads: options.libos_threads.unwrap_or(DEFAULT_THREADS),
            edmm: options.libos_edmm && mode == Mode::Hardware,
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
        let worker = match &self.own_worker {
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
        let size = format!("{}MB", self.size_bytes >> 20);
        for (section, key, value) in [
            ("resource_limits", "user_space_size", json!(size)),
            ("resource_limits", "max_num_of_threads", json!(self.threads)),
            ("metadata", "debuggable", json!(debug_launch()?)),
            ("feature", "enable_edmm", json!(self.edmm)),
        ] {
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

    /// The tool does not print it. It lies in `build/bin`, in an installation and in a source tree.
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
        let settings = json!({
            "user_space_bytes": self.size_bytes,
            "threads": self.threads,
            "edmm": self.edmm,
            "debug": debug_launch()?,
            "worker": if self.own_worker.is_some() { "given" } else { "built-in" },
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
        // With EDMM the user space grows.
        library_os::too_large(needs, self.size_bytes).filter(|_| !self.edmm)
    }

    fn note(&self, needs: &Needs) -> Option<String> {
        sentences([
            bare::pairing_note(needs),
            (needs.own_process && needs.sleep.is_zero()).then_some("This holds the checks of the `occlum run` script."),
            needs.uses(Capabilities::SYSTEM_CALL).then_some("Occlum emulates this call, and does not pass it on to the host."),
            needs.uses(Capabilities::HOST_CALL).then_some(library_os::PLAIN_CALL),
            self.own_worker.as_ref().map(|_| {
                "The worker is one that was given, so its compiler and libraries may differ from its baseline's."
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
