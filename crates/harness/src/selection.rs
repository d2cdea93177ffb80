//! Choosing the benchmarks and the runtimes of a run.

use std::collections::HashSet;
use std::path::PathBuf;

use anyhow::{Context, Result};
use sgx_bench_process::cpus;
use sgx_bench_runtimes::{Assets, Choice, Place, Runtimes, Scratch};

use crate::benchmark::Benchmark;
use crate::filter::Filter;
use crate::suite::Suite;
use crate::sweeps::{SweepOptions, Sweeps};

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
    /// Whether a filter or a family has narrowed the choice.
    pub is_filtered: bool,
    pub control: Benchmark,
    pub runtimes: Runtimes,
    /// What identifies the measured code, where that is not the program's own.
    pub facts: Vec<(&'static str, String)>,
    /// What the families of the chosen benchmarks have to say of the run.
    pub warnings: Vec<String>,
    /// Where the run's files go unless the user says otherwise, if the measured code has such a place.
    pub folder: Option<PathBuf>,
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
            cpus::choose(&cpus::parse_list(list)?)?;
        }
        Ok(Self {
            scope,
            sweeps: Sweeps::new(&scope.sweeps, assets.backend)?,
            runtimes: Runtimes::choose(&scope.choice, Scratch::new(assets)?)?,
        })
    }

    /// Chooses among the benchmarks that `declare` adds, one of which must be the control.
    pub fn select(&self, filter: &Filter, declare: impl FnOnce(&mut Suite)) -> Result<Selection> {
        let mut suite = Suite::new(self.sweeps.clone());
        declare(&mut suite);
        // A library OS is packaged for what the chosen benchmarks need.
        let all = Benchmark::of_cases(&suite.cases, &self.runtimes)?;
        let wanted = filter.apply(&all, &self.scope.family)?;
        let in_workers = wanted
            .iter()
            .filter(|one| one.runtime.place() == Place::Worker);
        let runtimes = self
            .runtimes
            .with_room_for(in_workers.map(|one| &one.case.trial.needs))?;
        let all = Benchmark::of_cases(&suite.cases, &runtimes)?;
        let chosen = filter.apply(&all, &self.scope.family)?;
        let is_chosen = |family| chosen.iter().any(|one| one.case.name.family == family);
        let warnings = suite
            .warnings
            .into_iter()
            .filter(|(family, _)| is_chosen(*family));
        let control = all.into_iter().find(Benchmark::is_control);
        Ok(Selection {
            warnings: warnings.map(|(_, warning)| warning).collect(),
            is_filtered: filter.pattern.is_some() || !self.scope.family.is_empty(),
            chosen,
            control: control.context("the suite has no control")?,
            runtimes,
            facts: Vec::new(),
            folder: None,
        })
    }
}

impl Selection {
    /// The benchmarks that have a row in the record: the control, and each chosen one after its baseline.
    pub fn rows(&self) -> Vec<Benchmark> {
        let chosen = self
            .chosen
            .iter()
            .flat_map(|one| one.sides().into_iter().rev());
        let mut rows: Vec<_> = [&self.control].into_iter().chain(chosen).cloned().collect();
        let mut seen = HashSet::new();
        rows.retain(|row| seen.insert(row.id.clone()));
        rows
    }
}
