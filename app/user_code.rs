//! Measuring a user's own code: its options, and the way from them to a selection.

use std::fs::{self, File};
use std::os::fd::IntoRawFd;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result, ensure};
use nix::fcntl::{FcntlArg, FdFlag, fcntl};
use nix::sys::resource::{Resource, getrlimit, setrlimit};
use nix::time::{ClockId, clock_gettime};
use sgx_bench_cargo::cargo;
use sgx_bench_harness::{Filter, Scope, Selection, Stage};
use sgx_bench_machine::{Mode, available_memory_bytes};
use sgx_bench_outside::programs::OWN_IMAGE;
use sgx_bench_process::streams::{tell, warn};
use sgx_bench_runtimes::{Assets, Backend};
use sgx_bench_text::{atomic, parse_size, units};
use sgx_bench_user_code::link::{self, Parts};
use sgx_bench_user_code::{Library, Plan, probe};
use sgx_bench_workloads::PAGE_BYTES;
use sgx_bench_workloads::user_code::Arguments;

use crate::benches;

/// As for the main thread of a native program.
const DEFAULT_STACK_BYTES: u64 = 8 << 20;
const LEAST_BYTES: u64 = 64 << 10;
const MOST_STACK_BYTES: u64 = 1 << 30;

#[derive(Clone, Debug, Default, clap::Args)]
#[command(next_help_heading = "Your own code")]
#[group(skip)]
#[command(group = clap::ArgGroup::new("own").conflicts_with("enclave"))]
pub struct Options {
    /// Build the benchmarks of the Rust crate in this folder, and measure them in place of the suite's
    #[arg(long = "crate", value_name = "DIR", group = "own")]
    folder: Option<PathBuf>,

    /// The crate's example that holds the benchmarks [default: enclave]
    #[arg(
        long,
        value_name = "NAME",
        requires = "folder",
        conflicts_with = "library"
    )]
    example: Option<String>,

    /// Turn on these features of the crate
    #[arg(
        long,
        value_name = "LIST",
        requires = "folder",
        conflicts_with = "library"
    )]
    features: Vec<String>,

    /// Measure the benchmarks in this static library; repeat it for the libraries that they need
    #[arg(long, value_name = "FILE.a", group = "own")]
    library: Vec<PathBuf>,

    /// The enclave's heap [default: twice what the benchmark used natively]
    #[arg(long, value_name = "SIZE", value_parser = whole_pages, requires = "own")]
    heap: Option<u64>,

    /// The enclave's stack [default: 8MiB]
    #[arg(long, value_name = "SIZE", value_parser = whole_pages, requires = "own")]
    stack: Option<u64>,

    /// Keep a copy of the unsigned enclave image, for `sgx-bench audit`
    #[arg(long, value_name = "FILE", requires = "own")]
    save_image: Option<PathBuf>,
}

fn whole_pages(text: &str) -> Result<u64> {
    let bytes = parse_size(text)?;
    ensure!(bytes >= LEAST_BYTES, "it must be at least 64 KiB");
    bytes
        .checked_next_multiple_of(PAGE_BYTES as u64)
        .context("it is too large")
}

/// What this build links with a user's code.
pub struct Build {
    pub assets: &'static Assets,
    pub parts: Parts,
}

impl Options {
    pub fn is_given(&self) -> bool {
        self.folder.is_some() || !self.library.is_empty()
    }

    /// Without a `timeout` the selection is only for listing, so nothing is linked or run.
    pub fn select(
        &self,
        build: &Build,
        scope: &Scope,
        filter: &Filter,
        timeout: Option<Duration>,
    ) -> Result<Selection> {
        let stage = Stage::new(build.assets, scope)?;
        let folder = stage.runtimes.scratch.path();
        let surroundings = surroundings()?;
        let select = |plan: &Plan| {
            stage.select(filter, |suite| {
                suite.add_families(benches::BESIDE_OWN);
                suite.add_family(benches::user_code::FAMILY, |suite| {
                    benches::user_code::benchmarks(
                        suite,
                        plan,
                        surroundings,
                        scope.sweeps.emulated_epc,
                    )
                });
            })
        };
        if timeout.is_some() {
            self.check()?;
        }
        let library = self.library()?;
        let mut plan = Plan::new(
            &library,
            self.heap,
            self.stack.unwrap_or(DEFAULT_STACK_BYTES),
        );
        let listed = select(&plan)?;
        let Some(timeout) = timeout else {
            return Ok(listed);
        };

        let counted = self.link(&library, build, folder)?;
        for benchmark in &mut plan.benchmarks {
            let mut cases = listed.chosen.iter().map(|chosen| &chosen.case);
            let size = benchmark.size;
            if cases.any(|case| {
                case.name.workload == benchmark.entry.name
                    && case.name.size.map(|(size, _)| size) == size
            }) {
                let outcome = probe::probe(
                    folder,
                    benchmark.index,
                    size.unwrap_or(0),
                    &counted,
                    timeout,
                )?;
                benchmark.outcome = Some(outcome);
            }
        }
        let mut selection = select(&plan)?;
        selection
            .facts
            .extend(library.compiler.map(|name| ("own_compiler", name)));
        let flags = std::env::var("RUSTFLAGS")
            .ok()
            .filter(|_| self.folder.is_some());
        selection
            .facts
            .extend(flags.map(|flags| ("own_rustflags", flags)));
        let code = openssl::sha::sha256(&fs::read(folder.join(link::OBJECT))?);
        selection.facts.push((
            "own_code",
            code[..8].iter().map(|byte| format!("{byte:02x}")).collect(),
        ));
        Ok(selection)
    }

    /// Refuses what cannot work, before the user waits for Cargo.
    fn check(&self) -> Result<()> {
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
        let stack = self.stack.unwrap_or(DEFAULT_STACK_BYTES);
        ensure!(stack <= MOST_STACK_BYTES, "--stack can be at most 1 GiB");
        // The native side runs on the main thread of processes that inherit this limit.
        let (soft, hard) = getrlimit(Resource::RLIMIT_STACK)?;
        setrlimit(Resource::RLIMIT_STACK, soft.max(stack).min(hard), hard)?;
        Ok(())
    }

    fn library(&self) -> Result<Library> {
        let Some(folder) = &self.folder else {
            return Library::read(&self.library);
        };
        let example = self.example.as_deref().unwrap_or(cargo::DEFAULT_EXAMPLE);
        Library::read(&[cargo::build(folder, example, &self.features)?])
    }

    /// Returns the functions whose calls the probe counts.
    fn link(&self, library: &Library, build: &Build, folder: &Path) -> Result<Vec<String>> {
        let mode = match build.assets.backend {
            Backend::Builtin => Mode::Builtin,
            Backend::IntelSimulator => Mode::IntelSim(build.assets.sdk()?),
            Backend::Hardware => Mode::Hardware(build.assets.sdk()?),
        };
        tell("Linking the benchmarks, and trying each one natively");
        let products = link::link(library, &build.parts, &mode, folder)?;
        products.warnings.iter().for_each(warn);
        if let Some(path) = &self.save_image {
            atomic::write(path, fs::read(folder.join(OWN_IMAGE))?)?;
        }
        Ok(products.counted)
    }
}

/// What an enclave needs from this process to print and to tell the date.
fn surroundings() -> Result<Arguments> {
    let discard = File::options()
        .write(true)
        .open("/dev/null")
        .context("cannot open /dev/null")?;
    // The rounds inherit it.
    fcntl(&discard, FcntlArg::F_SETFD(FdFlag::empty()))?;
    let since_boot = Duration::from(clock_gettime(ClockId::CLOCK_MONOTONIC)?);
    let since_epoch = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
    Ok(Arguments {
        index: 0,
        size: 0,
        output: discard.into_raw_fd() as u64,
        epoch_ns: since_epoch.saturating_sub(since_boot).as_nanos() as u64,
    })
}
