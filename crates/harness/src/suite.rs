//! Declaring benchmarks in groups, as with Criterion.

use std::ops::{Deref, DerefMut};

use sgx_bench_runtimes::{Call, Work};

use crate::case::Case;
use crate::sweeps::Sweeps;

/// A family's name, and the function that declares its benchmarks.
pub type Family = (&'static str, fn(&mut Suite));

pub struct Suite {
    pub sweeps: Sweeps,
    family: &'static str,
    pub(crate) cases: Vec<Case>,
    /// Each with the family that gave it.
    pub(crate) warnings: Vec<(&'static str, String)>,
}

impl Suite {
    pub(crate) fn new(sweeps: Sweeps) -> Self {
        Self {
            sweeps,
            family: "",
            cases: Vec::new(),
            warnings: Vec::new(),
        }
    }

    /// The run warns of this if it has a benchmark of the present family.
    pub fn warn(&mut self, warning: &str) {
        self.warnings.push((self.family, warning.into()));
    }

    pub fn add_family(&mut self, name: &'static str, declare: impl FnOnce(&mut Self)) {
        self.family = name;
        declare(self);
    }

    pub fn add_families(&mut self, families: &[Family]) {
        for &(name, declare) in families {
            self.add_family(name, declare);
        }
    }

    /// Starts the benchmarks whose ids begin with `name`.
    pub fn benchmark_group(&mut self, name: &str) -> Group<'_> {
        Group {
            settings: Case::new(self.family, name, Call::Empty),
            cases: &mut self.cases,
        }
    }

    /// Adds a group that has only one benchmark.
    pub fn bench_function(&mut self, name: &str, work: impl Into<Work>) -> &mut Case {
        add(&mut self.cases, Case::new(self.family, name, work))
    }
}

/// A setting that is made on a group holds for the benchmarks that are added to it afterwards.
pub struct Group<'a> {
    settings: Case,
    cases: &'a mut Vec<Case>,
}

impl Group<'_> {
    /// Adds a benchmark that has no variant in its id.
    pub fn bench(&mut self, work: impl Into<Work>) -> &mut Case {
        let mut case = self.settings.clone();
        case.trial.work = work.into();
        add(self.cases, case)
    }

    pub fn bench_function(&mut self, variant: &'static str, work: impl Into<Work>) -> &mut Case {
        let case = self.bench(work);
        case.name.variant = Some(variant);
        case
    }
}

fn add(cases: &mut Vec<Case>, case: Case) -> &mut Case {
    let index = cases.len();
    cases.push(case);
    &mut cases[index]
}

impl Deref for Group<'_> {
    type Target = Case;

    fn deref(&self) -> &Case {
        &self.settings
    }
}

impl DerefMut for Group<'_> {
    fn deref_mut(&mut self) -> &mut Case {
        &mut self.settings
    }
}
