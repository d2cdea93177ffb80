//! Choosing the benchmarks and the runtimes of a run.

use anyhow::{Context, Result};
use sgx_bench_host::cpus;
use sgx_bench_runtimes::{Assets, Choice, Runtimes, Scratch};

use crate::benchmark::Benchmark;
use crate::filter::Filter;
use crate::suite::{Family, Suite};
use crate::sweeps::{SweepOptions, Sweeps};

/// All that a program can measure.
pub struct Catalog {
    pub assets: &'static Assets,
    /// In the order in which they run. The first holds the control.
    pub families: &'static [Family],
}

/// The options that choose benchmarks, beside the filter.
#[derive(Clone, Debug, Default, clap::Args)]
pub struct Scope {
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
}

impl Selection {
    /// Checks the options and the filter, and starts nothing.
    pub fn new(catalog: &Catalog, scope: &Scope, filter: &Filter) -> Result<Self> {
        if let Some(list) = &scope.cpu {
            cpus::confine(&cpus::parse_list(list)?)?;
        }
        let sweeps = Sweeps::new(&scope.sweeps, catalog.assets.backend)?;
        let runtimes = Runtimes::choose(&scope.choice, Scratch::new(catalog.assets)?)?;
        let cases = Suite::collect(catalog.families, &sweeps).into_iter();
        let all: Vec<_> = cases
            .flat_map(|case| Benchmark::in_each_runtime(case, &runtimes))
            .collect();
        let control = all.iter().find(|benchmark| benchmark.is_control());
        Ok(Self {
            chosen: filter.apply(&all)?,
            control: control.context("the catalog has no control")?.clone(),
            runtimes,
        })
    }
}
