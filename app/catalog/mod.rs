//! The catalog: every case in every runtime that it applies to, and choosing among them.

mod case;
pub mod checks;
#[path = "../../benches/families/mod.rs"]
mod families;
mod filter;
mod sweeps;

use std::rc::Rc;

use sgx_bench_record::CONTROL_ID;

pub use case::{Case, Phases, Shape};
pub use filter::Filter;
pub use sweeps::{SweepOptions, Sweeps};

use crate::runtime::{NATIVE, Runtime, Runtimes};

/// One case in one runtime.
#[derive(Clone)]
pub struct Benchmark {
    pub id: String,
    pub case: Rc<Case>,
    pub runtime: Rc<dyn Runtime>,
    /// The runtime that it is paired with.
    pub twin: Option<Rc<dyn Runtime>>,
}

impl Benchmark {
    pub fn new(case: Rc<Case>, runtime: Rc<dyn Runtime>, twin: Option<Rc<dyn Runtime>>) -> Self {
        Self {
            id: case.id(runtime.name()),
            case,
            runtime,
            twin,
        }
    }

    pub fn is_control(&self) -> bool {
        self.id == CONTROL_ID
    }

    /// The benchmark that it is paired with.
    pub fn twin(&self) -> Option<Self> {
        self.twin
            .as_ref()
            .map(|twin| Self::new(self.case.clone(), twin.clone(), None))
    }

    /// Why it cannot run, if it cannot.
    pub fn refusal(&self) -> Option<String> {
        self.case
            .skip
            .map(String::from)
            .or_else(|| self.runtime.refusal(&self.case.work, &self.case.needs))
    }
}

/// In the order in which they run, the control first.
pub fn all(sweeps: &Sweeps, runtimes: &Runtimes) -> Vec<Benchmark> {
    let mut benchmarks = Vec::new();
    for case in families::all(sweeps).into_iter().map(Rc::new) {
        for runtime in &runtimes.all {
            if case.id(NATIVE) == CONTROL_ID {
                if runtime.name() == NATIVE {
                    benchmarks.push(Benchmark::new(
                        case.clone(),
                        runtime.clone(),
                        Some(runtime.clone()),
                    ));
                }
            } else if case.only.is_none_or(|place| place == runtime.place()) {
                let twin = runtimes
                    .twin_of(&**runtime)
                    .filter(|_| case.paired)
                    .cloned();
                benchmarks.push(Benchmark::new(case.clone(), runtime.clone(), twin));
            }
        }
    }
    benchmarks
}
