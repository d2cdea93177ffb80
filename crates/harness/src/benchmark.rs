//! A benchmark: one case in one runtime.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use sgx_bench_record::Role;
use sgx_bench_runtimes::{NATIVE, Place, Runtime, Runtimes};

use crate::case::{Case, Only};

#[derive(Clone)]
pub struct Benchmark {
    pub id: String,
    pub case: Rc<Case>,
    pub runtime: Rc<dyn Runtime>,
    /// The runtime that it is paired with.
    pub baseline: Option<Rc<dyn Runtime>>,
}

impl Benchmark {
    pub fn new(
        case: Rc<Case>,
        runtime: Rc<dyn Runtime>,
        baseline: Option<Rc<dyn Runtime>>,
    ) -> Self {
        Self {
            id: case.id(runtime.name()),
            case,
            runtime,
            baseline,
        }
    }

    /// The case in every runtime that it applies to.
    pub(crate) fn in_each_runtime(case: Case, runtimes: &Runtimes) -> Vec<Self> {
        let (case, control) = (Rc::new(case.clone()), case.role == Role::Control);
        let applies = |runtime: &&Rc<dyn Runtime>| match case.only {
            _ if control => runtime.name() == NATIVE,
            None => true,
            Some(Only::InProcess) => runtime.place() == Place::InProcess,
            Some(Only::Enclave) => runtime.place() == Place::InProcess && runtime.name() != NATIVE,
            Some(Only::Workers) => runtime.place() == Place::Worker,
        };
        let benchmark = |runtime: &Rc<dyn Runtime>| {
            let baseline = if control {
                Some(runtime)
            } else {
                runtimes.baseline_of(&**runtime)
            };
            Self::new(
                case.clone(),
                runtime.clone(),
                baseline.filter(|_| case.paired).cloned(),
            )
        };
        runtimes.all.iter().filter(applies).map(benchmark).collect()
    }

    pub fn is_control(&self) -> bool {
        self.case.role == Role::Control
    }

    /// The benchmark that it is paired with.
    pub fn baseline(&self) -> Option<Self> {
        Some(Self::new(self.case.clone(), self.baseline.clone()?, None))
    }

    /// The id of the variant that it is also paired with.
    pub fn versus_id(&self) -> Option<String> {
        Some(
            self.case
                .id_with(Some(self.case.versus?), self.runtime.name()),
        )
    }

    /// Criterion's name for it inside its group, without the size.
    pub(crate) fn function(&self) -> String {
        let parts: Vec<_> = self
            .case
            .variant
            .into_iter()
            .chain([self.runtime.name()])
            .collect();
        parts.join("/")
    }

    /// Criterion's folder for it, below `home`.
    pub fn criterion_folder(&self, home: &Path) -> PathBuf {
        // Criterion replaces slashes, and cuts a name at 64 bytes.
        let name = |text: &str| text.replace('/', "_").chars().take(64).collect::<String>();
        let mut folder = home
            .join(name(&self.case.workload))
            .join(name(&self.function()));
        folder.extend(self.case.size.map(|(size, _)| size.to_string()));
        folder
    }

    /// Why it cannot run, if it cannot.
    pub fn refusal(&self) -> Option<String> {
        // A known failure is reported as one, whatever else stands in the way.
        if self.case.failure.is_some() {
            return None;
        }
        let Case {
            skip, work, needs, ..
        } = &*self.case;
        skip.clone().or_else(|| self.runtime.refusal(work, needs))
    }
}
