//! The options of `estimate` for a whole program, and the record of its runs.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::{Result, ensure};
use clap::value_parser;
use sgx_bench_machine::Facts;
use sgx_bench_process::interrupt;
use sgx_bench_process::streams::{tell, warn};
use sgx_bench_record::program::{FileKind, Manifest, Program};
use sgx_bench_record::{FORMAT, Record};
use sgx_bench_tracer::{Output, Plan, resolve};

use super::manifest;
use crate::cli::values::time_above_zero;
use crate::run::setup;

/// How to run the program.
#[derive(clap::Args)]
#[command(next_help_heading = "Running a program")]
#[group(conflicts_with = "stored")]
pub struct Running {
    /// A shell command that loads the program, which is a server. Only what the server does meanwhile counts
    #[arg(long, value_name = "COMMAND")]
    load: Option<String>,

    /// A shell command to run before each run, such as one that restores a database
    #[arg(long, value_name = "COMMAND")]
    prepare: Option<String>,

    /// The program's standard input [default: /dev/null]
    #[arg(long, value_name = "FILE")]
    input: Option<PathBuf>,

    /// How many runs are timed. As many again measure store bypass, and one more is traced
    #[arg(long, value_name = "N", default_value_t = 3, value_parser = value_parser!(u32).range(1..=10_000))]
    runs: u32,

    /// The longest that a native run may take [default: 10m, and 1m for a server to listen]
    #[arg(long, value_name = "TIME", value_parser = time_above_zero)]
    timeout: Option<Duration>,

    /// Show the output of the program and the load
    #[arg(long)]
    show_output: bool,

    /// Store what was observed, for `estimate RECORD` and `report`
    #[arg(long, value_name = "FILE")]
    pub record: Option<PathBuf>,

    /// The program and its arguments
    #[arg(last = true, value_name = "PROGRAM")]
    pub command: Vec<OsString>,
}

/// How the program would run under Gramine. For a stored program, these add to what it was recorded with.
#[derive(clap::Args, Default, PartialEq)]
#[command(next_help_heading = "A program under Gramine")]
pub struct Deployment {
    /// How many operations a run or the load performs, to give the time of each
    #[arg(long, value_name = "N", value_parser = value_parser!(u64).range(1..))]
    operations: Option<u64>,

    /// A file or folder that is checked against its hash [default: what is only read from the program's and the system's folders]
    #[arg(long, value_name = "PATH")]
    trusted: Vec<PathBuf>,

    /// A file or folder that is encrypted
    #[arg(long, value_name = "PATH")]
    encrypted: Vec<PathBuf>,

    /// A file or folder that is kept in the enclave's memory
    #[arg(long, value_name = "PATH")]
    tmpfs: Vec<PathBuf>,

    /// A Gramine manifest or its template, for the kinds of files and the enclave's size
    #[arg(long, value_name = "FILE")]
    manifest: Option<PathBuf>,

    /// The enclave's size [default: what the program needs]
    #[arg(long, value_name = "SIZE", value_parser = manifest::enclave_size)]
    enclave_size: Option<u64>,
}

impl Running {
    pub fn observe(&self, prints_json: bool) -> Result<Record> {
        let machine = setup::machine(Facts::collect());
        let plan = Plan {
            command: self.command.clone(),
            load: self.load.clone(),
            prepare: self.prepare.clone(),
            input: self.input.clone(),
            runs: self.runs,
            measures_store_bypass: machine.store_bypass_unmeasured.is_none(),
            timeout: self.timeout,
            output: match (self.show_output, prints_json) {
                (false, _) => Output::Hidden,
                (true, false) => Output::Shown,
                (true, true) => Output::ShownOnStandardError,
            },
        };
        plan.check()?;
        interrupt::catch()?;
        tell(format_args!(
            "The program will run {} times, once traced and more slowly. If a run changes its files,\nrestore them with --prepare.",
            plan.total_runs()
        ));
        Ok(Record {
            format: FORMAT,
            complete: true,
            started: Some(humantime::format_rfc3339_seconds(SystemTime::now()).to_string()),
            machine,
            build: setup::build(),
            program: Some(plan.observe()?),
            ..Record::default()
        })
    }
}

impl Deployment {
    /// It is read before the program runs, so that a mistake costs no time.
    pub fn read_manifest(&self) -> Result<Option<Manifest>> {
        let mut seen = Vec::new();
        for (path, kind) in self.paths() {
            let is_clear = !seen
                .iter()
                .any(|(other, its_kind)| *other == path && *its_kind != kind);
            ensure!(is_clear, "{} is given as two kinds of file", path.display());
            seen.push((path, kind));
        }
        self.manifest.as_deref().map(manifest::read).transpose()
    }

    pub fn apply(&self, read: Option<Manifest>, program: &mut Program) {
        program.operations = self.operations.or(program.operations);
        let manifest = &mut program.manifest;
        if let Some(read) = read {
            *manifest = read;
        }
        manifest.enclave_bytes = self.enclave_size.or(manifest.enclave_bytes);
        let used = &program.activity.resources;
        let is_used = |path: &Path| {
            used.iter()
                .any(|file| Path::new(&file.name).starts_with(path))
        };
        for (path, kind) in self.paths() {
            if !is_used(&path) && !program.activity.is_partly_hidden() {
                warn(format_args!(
                    "the program used no file at {}",
                    path.display()
                ));
            }
            manifest.files.insert(path.display().to_string(), kind);
        }
        // A manifest may list a hundred thousand files.
        let folders = used
            .iter()
            .flat_map(|file| Path::new(&file.name).ancestors());
        let folders: std::collections::HashSet<&Path> = folders.collect();
        manifest
            .files
            .retain(|path, _| folders.contains(Path::new(path)));
    }

    fn paths(&self) -> impl Iterator<Item = (PathBuf, FileKind)> {
        let lists = [
            (&self.trusted, FileKind::Trusted),
            (&self.encrypted, FileKind::Encrypted),
            (&self.tmpfs, FileKind::Tmpfs),
        ];
        lists
            .into_iter()
            .flat_map(|(paths, kind)| paths.iter().map(move |path| (resolve(path), kind)))
    }
}
