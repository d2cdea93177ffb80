//! Measuring a user's own code: its options, and the way from them to a selection.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use openssl::sha::Sha256;
use sgx_bench_cargo::{Built, Kind};
use sgx_bench_harness::{Filter, Scope, Selection, Stage};
use sgx_bench_machine::{Mode, available_memory_bytes};
use sgx_bench_process::streams::{tell, warn};
use sgx_bench_record::USER_FAMILY;
use sgx_bench_runtimes::Backend;
use sgx_bench_text::{atomic, parse_size, units};
use sgx_bench_user_code::link::{self, Surroundings};
use sgx_bench_user_code::probe::Prober;
use sgx_bench_user_code::{Benchmark, MOST_BATCH, Program, declared};
use sgx_bench_workloads::PAGE_BYTES;

use crate::benches;
use crate::benches::user_code::Limits;
use crate::catalog::{ASSETS, GUEST_PARTS};

/// As for the main thread of a native program.
const DEFAULT_STACK_BYTES: u64 = 8 << 20;
const LEAST_BYTES: u64 = 64 << 10;
const MOST_STACK_BYTES: u64 = 1 << 30;
/// For Criterion code to declare its benchmarks, where the command has no `--timeout`.
const LISTING_TIME: Duration = Duration::from_secs(120);
const BETWEEN_REPORTS: Duration = Duration::from_secs(10);

#[derive(Clone, Debug, Default, clap::Args)]
#[command(next_help_heading = "Your own code")]
#[group(id = "user_code", args = ["folder", "library"], multiple = true, conflicts_with = "enclave")]
pub struct Options {
    #[command(flatten)]
    cargo: sgx_bench_cargo::Args,

    /// Measure the benchmarks in this static library; repeat it for the libraries that they need
    #[arg(long, value_name = "FILE.a")]
    library: Vec<PathBuf>,

    /// How many operations share one ECALL [default: for Criterion, so many that it does not show]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..=MOST_BATCH), requires = "user_code")]
    batch: Option<u64>,

    /// The enclave's heap [default: twice what the benchmark used]
    #[arg(long, value_name = "SIZE", value_parser = whole_pages, requires = "user_code")]
    heap: Option<u64>,

    /// The stack, on both sides [default: 8MiB]
    #[arg(long, value_name = "SIZE", value_parser = whole_pages, requires = "user_code")]
    stack: Option<u64>,

    /// Keep a copy of the unsigned enclave image, for `sgx-bench audit`
    #[arg(long, value_name = "FILE", requires = "user_code")]
    save_image: Option<PathBuf>,
}

fn whole_pages(text: &str) -> Result<u64> {
    let bytes = parse_size(text)?;
    ensure!(bytes >= LEAST_BYTES, "it must be at least 64 KiB");
    bytes
        .checked_next_multiple_of(PAGE_BYTES as u64)
        .context("it is too large")
}

impl Options {
    pub fn is_given(&self) -> bool {
        self.cargo.folder.is_some() || !self.library.is_empty()
    }

    /// Without a `timeout` the selection is only for listing, so no benchmark is tried.
    pub fn select(
        &self,
        scope: &Scope,
        filter: &Filter,
        timeout: Option<Duration>,
    ) -> Result<Selection> {
        let stage = Stage::new(&ASSETS, scope)?;
        let limits = Limits {
            heap_bytes: self.heap,
            stack_bytes: self.stack.unwrap_or(DEFAULT_STACK_BYTES),
            batch: self.batch,
            reserves: ASSETS.backend == Backend::Builtin,
            emulated_epc_bytes: scope.sweeps.emulated_epc,
        };
        let prober = Prober {
            folder: stage.runtimes.scratch.path(),
            stack_bytes: limits.stack_bytes,
            limit: timeout.unwrap_or(LISTING_TIME),
        };
        let select = |declared: &[Benchmark]| {
            stage.select(filter, |suite| {
                suite.add_families(benches::BESIDE_USER_CODE);
                suite.add_family(USER_FAMILY, |suite| {
                    benches::user_code::benchmarks(suite, declared, limits)
                });
            })
        };
        self.check(limits)?;
        let built = self
            .cargo
            .folder
            .as_ref()
            .map(|_| self.cargo.build())
            .transpose()?;
        let programs = self.programs(built.as_ref())?;
        let code = self.link(
            &programs,
            &surroundings(built.as_ref(), prober.folder)?,
            prober.folder,
        )?;
        let mut declared = declared(&programs, &prober, benches::NAMES_BESIDE_USER_CODE)?;
        let mut selection = select(&declared)?;
        if timeout.is_some() {
            try_chosen(&mut declared, &selection, &prober)?;
            selection = select(&declared)?;
        }
        let flags = std::env::var("RUSTFLAGS").ok().filter(|_| built.is_some());
        let facts = [
            ("own_code", Some(code)),
            ("own_compiler", programs[0].compiler.clone()),
            ("own_rustflags", flags),
        ];
        selection.facts.extend(
            facts
                .into_iter()
                .filter_map(|(name, fact)| Some((name, fact?))),
        );
        selection.folder = built.map(|built| built.target_folder.join("sgx-bench-results"));
        Ok(selection)
    }

    /// Refuses what cannot work, before the user waits for Cargo.
    fn check(&self, limits: Limits) -> Result<()> {
        link::require_tools()?;
        if let Some(path) = &self.save_image {
            let mut libraries = self.library.iter();
            ensure!(
                !libraries.any(|library| atomic::same_output(library, path)),
                "--save-image would overwrite the library: name another file"
            );
            atomic::check(path)?;
        }
        if let Some((heap, free)) = self.heap.zip(available_memory_bytes()) {
            ensure!(
                heap <= free,
                "--heap is more than the {} of free memory, and an enclave commits its whole heap",
                units::bytes(free)
            );
        }
        ensure!(
            limits.stack_bytes <= MOST_STACK_BYTES,
            "--stack can be at most 1 GiB"
        );
        Ok(())
    }

    /// Each of Cargo's targets is linked with the libraries. They are a program by themselves if nothing
    /// else would run their benchmarks.
    fn programs(&self, built: Option<&Built>) -> Result<Vec<Program>> {
        let mut programs = Vec::new();
        for target in built.iter().flat_map(|built| &built.targets) {
            let is_criterion = target.kind == Kind::Criterion;
            let program =
                Program::of_cargo(&target.name, is_criterion, &target.files, &target.libraries)?;
            programs.push(program.with_libraries(&self.library)?);
        }
        if programs.iter().all(|program| program.is_criterion) {
            let names: Vec<_> = self
                .library
                .iter()
                .map(|path| path.to_string_lossy())
                .collect();
            let alone = Program::of_cargo(&names.join(" or "), false, &[], &[])?
                .with_libraries(&self.library)?;
            programs.extend((built.is_none() || !alone.entries.is_empty()).then_some(alone));
        }
        programs.iter().try_for_each(Program::require_benchmarks)?;
        ensure!(
            self.save_image.is_none() || programs.len() == 1,
            "--save-image keeps one image, and each target has its own: choose one with --bench"
        );
        Ok(programs)
    }

    /// Returns a hash of the linked code.
    fn link(&self, programs: &[Program], around: &Surroundings, folder: &Path) -> Result<String> {
        let mode = match ASSETS.backend {
            Backend::Builtin => Mode::Builtin,
            Backend::IntelSimulator => Mode::IntelSim(ASSETS.sdk()?),
            Backend::Hardware => Mode::Hardware(ASSETS.sdk()?),
        };
        tell("Linking the benchmarks");
        let mut hash = Sha256::new();
        for (number, program) in (0..).zip(programs) {
            let linked = link::link(program, number, around, &GUEST_PARTS, &mode, folder)?;
            linked.warnings.iter().for_each(warn);
            hash.update(&linked.code);
        }
        if let Some(path) = &self.save_image {
            atomic::write(path, fs::read(sgx_bench_guest::native::image(folder, 0))?)?;
        }
        Ok(hash.finish()[..8]
            .iter()
            .map(|byte| format!("{byte:02x}"))
            .collect())
    }
}

/// A library's workspace is the current folder. Temporary files go with the run's folder, since a
/// Criterion benchmark is never unwound.
fn surroundings(built: Option<&Built>, folder: &Path) -> Result<Surroundings> {
    let here = || std::env::current_dir().context("cannot find the current folder");
    let variables = built.iter().flat_map(|built| &built.variables);
    let variables = variables.map(|(name, value)| (name.clone(), value.into()));
    Ok(Surroundings {
        working_folder: built.map_or_else(here, |built| Ok(built.package_folder.clone()))?,
        readable_folders: match built {
            Some(built) => vec![built.workspace_root.clone(), built.target_folder.clone()],
            None => vec![here()?],
        },
        variables: variables
            .chain([("TMPDIR".into(), folder.into())])
            .collect(),
    })
}

fn try_chosen(declared: &mut [Benchmark], selection: &Selection, prober: &Prober) -> Result<()> {
    let names = selection.chosen.iter().map(|chosen| &chosen.case.name);
    let chosen: HashSet<_> = names
        .map(|name| (&name.workload, name.size.map(|size| size.0)))
        .collect();
    let is_due = |one: &&mut Benchmark| {
        one.outcome.is_none() && chosen.contains(&(&one.name, one.size.map(|size| size.0)))
    };
    let due: Vec<_> = declared.iter_mut().filter(is_due).collect();
    let (count, mut reported) = (due.len(), None::<Instant>);
    for (done, benchmark) in due.into_iter().enumerate() {
        if reported.is_none_or(|time| time.elapsed() > BETWEEN_REPORTS) {
            tell(format_args!(
                "Trying each benchmark once: {} of {count}",
                done + 1
            ));
            reported = Some(Instant::now());
        }
        benchmark.outcome = Some(prober.attempt(benchmark)?);
    }
    Ok(())
}
