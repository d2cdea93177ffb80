//! Choosing the benchmarks and the runtimes of a run.

use std::collections::HashSet;

use anyhow::{Context, Result, bail};
use sgx_bench_process::cpus;
use sgx_bench_runtimes::{Assets, Choice, Runtimes, Scratch};

use crate::benchmark::Benchmark;
use crate::filter::Filter;
use crate::suite::{Family, Suite};
use crate::sweeps::{SweepOptions, Sweeps};

/// The variables in which a run tells a round's process its scratch folder and its measuring CPU.
pub(crate) const ROUND_FOLDER: &str = "SGX_BENCH_ROUND_FOLDER";
pub(crate) const ROUND_CPU: &str = "SGX_BENCH_ROUND_CPU";

/// Whether a run has started this process to measure a round.
pub fn is_round() -> bool {
    std::env::var_os(ROUND_FOLDER).is_some()
}

fn scratch(assets: &'static Assets) -> Result<Scratch> {
    let Some(folder) = std::env::var_os(ROUND_FOLDER) else {
        return Scratch::new(assets);
    };
    cpus::adopt_home(std::env::var(ROUND_CPU)?.parse()?);
    Ok(Scratch::shared(assets, folder.as_ref()))
}

/// All that a program can measure.
pub struct Catalog {
    pub assets: &'static Assets,
    /// In the order in which they run. The first holds the control.
    pub families: &'static [Family],
}

/// The options that choose benchmarks, beside the filter.
#[derive(Clone, Debug, Default, clap::Args)]
pub struct Scope {
    /// Only the benchmarks of this family, such as ecall, crypto, pipe, spawn or epc; may be repeated
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    pub family: Vec<String>,

    /// Run on these CPUs only, such as 2 or 0,2-3
    #[arg(long, value_name = "LIST")]
    pub cpu: Option<String>,

    #[command(flatten)]
    pub choice: Choice,

    #[command(flatten)]
    pub sweeps: SweepOptions,
}

/// The benchmarks of a run.
pub struct Selection {
    pub chosen: Vec<Benchmark>,
    pub control: Benchmark,
    pub runtimes: Runtimes,
    /// What identifies the measured code, where that is not the program's own.
    pub facts: Vec<(&'static str, String)>,
}

/// The runtimes and the scratch folder of a run, before its benchmarks are declared.
pub struct Stage<'a> {
    scope: &'a Scope,
    sweeps: Sweeps,
    pub runtimes: Runtimes,
}

impl<'a> Stage<'a> {
    /// Checks the options, and starts nothing.
    pub fn new(assets: &'static Assets, scope: &'a Scope) -> Result<Self> {
        if let Some(list) = &scope.cpu {
            cpus::confine(&cpus::parse_list(list)?)?;
        }
        Ok(Self {
            scope,
            sweeps: Sweeps::new(&scope.sweeps, assets.backend)?,
            runtimes: Runtimes::choose(&scope.choice, scratch(assets)?)?,
        })
    }

    /// Chooses among the benchmarks that `declare` adds, one of which must be the control.
    pub fn select(&self, filter: &Filter, declare: impl FnOnce(&mut Suite)) -> Result<Selection> {
        let cases = Suite::collect(&self.sweeps, declare).into_iter();
        let all: Vec<_> = cases
            .flat_map(|case| Benchmark::in_each_runtime(case, &self.runtimes))
            .collect();
        let mut ids = HashSet::new();
        if let Some(second) = all.iter().find(|benchmark| !ids.insert(&benchmark.id)) {
            bail!(
                "the benchmark name `{}` is used twice, by yours and by one that runs beside it: rename yours",
                second.case.workload
            );
        }
        let control = all.iter().find(|benchmark| benchmark.is_control());
        Ok(Selection {
            chosen: filter.apply(&all, &self.scope.family)?,
            control: control.context("the catalog has no control")?.clone(),
            runtimes: self.runtimes.clone(),
            facts: Vec::new(),
        })
    }
}

impl Selection {
    /// Checks the options and the filter, and starts nothing.
    pub fn new(catalog: &Catalog, scope: &Scope, filter: &Filter) -> Result<Self> {
        Stage::new(catalog.assets, scope)?
            .select(filter, |suite| suite.add_families(catalog.families))
    }

    /// The benchmarks that have a row in the record: the control, and each chosen one after its baseline.
    pub fn rows(&self) -> Vec<Benchmark> {
        let chosen = self
            .chosen
            .iter()
            .flat_map(|one| one.baseline().into_iter().chain([one.clone()]));
        let mut rows: Vec<_> = [self.control.clone()].into_iter().chain(chosen).collect();
        let mut seen = HashSet::new();
        rows.retain(|row| seen.insert(row.id.clone()));
        rows
    }
}
