//! A benchmark: one case in one runtime.

use std::collections::HashMap;
use std::rc::Rc;

use anyhow::{Context, Result, bail};
use sgx_bench_record::{Measurement, Role, Status};
use sgx_bench_runtimes::{Place, Runtime, Runtimes};
use sgx_bench_workloads::Answer;

use crate::case::{Baseline, Case, Obstacle, Only};
use crate::results;
use crate::sample::Sample;

#[derive(Clone)]
pub struct Benchmark {
    pub id: String,
    pub case: Rc<Case>,
    pub runtime: Rc<dyn Runtime>,
    /// The benchmark that it is paired with.
    pub baseline: Option<Rc<Benchmark>>,
}

impl Benchmark {
    pub fn new(case: Rc<Case>, runtime: Rc<dyn Runtime>, baseline: Option<Self>) -> Self {
        Self {
            id: case.name.id(runtime.name()),
            case,
            runtime,
            baseline: baseline.map(Rc::new),
        }
    }

    /// Each case in every runtime that it applies to, after its baseline.
    pub(crate) fn of_cases(cases: &[Case], runtimes: &Runtimes) -> Result<Vec<Self>> {
        let (mut all, mut index_of) = (Vec::<Self>::new(), HashMap::new());
        for case in cases.iter().cloned().map(Rc::new) {
            for runtime in runtimes.all.iter().filter(|one| applies(&case, &***one)) {
                let earlier = |variant| {
                    let baseline = runtimes.baseline_of(&**runtime)?.name();
                    let index: usize =
                        *index_of.get(&case.name.id_of_variant(variant, baseline))?;
                    Some(all[index].clone())
                };
                let baseline = match case.pairing.baseline {
                    _ if case.role == Role::Control => {
                        Some(Self::new(case.clone(), runtime.clone(), None))
                    }
                    Baseline::SameCase => earlier(case.name.variant),
                    Baseline::WithoutVariant => earlier(None),
                    Baseline::None => None,
                };
                let benchmark = Self::new(case.clone(), runtime.clone(), baseline);
                if index_of.insert(benchmark.id.clone(), all.len()).is_some() {
                    bail!(
                        "the benchmark name `{}` is used twice, by yours and by one that runs beside it: rename yours",
                        case.name.workload
                    );
                }
                all.push(benchmark);
            }
        }
        Ok(all)
    }

    pub fn is_control(&self) -> bool {
        self.case.role == Role::Control
    }

    /// Itself, then its baseline if it has one.
    pub fn sides(&self) -> Vec<&Self> {
        [self].into_iter().chain(self.baseline.as_deref()).collect()
    }

    /// Its result as far as it is known without rounds.
    pub fn described(&self) -> Measurement {
        let mut result = results::described(self);
        self.add_details(&mut result);
        result
    }

    pub(crate) fn add_details(&self, result: &mut Measurement) {
        for detail in &self.case.details {
            detail(result, self);
        }
    }

    /// The id of the variant that it is also paired with.
    pub fn versus_id(&self) -> Option<String> {
        let variant = self.case.pairing.versus?;
        let name = &self.case.name;
        Some(name.id_of_variant(Some(variant), self.runtime.name()))
    }

    /// The status and the reason that its family has given it in place of rounds.
    pub(crate) fn obstacle(&self) -> Option<(Status, String)> {
        let holds = |one: &&Obstacle| one.place.is_none_or(|place| place == self.runtime.place());
        let obstacle = self.case.obstacles.iter().find(holds)?;
        Some((obstacle.status, obstacle.reason.clone()))
    }

    /// Why it is skipped, if it is. A known failure is reported as one, whatever else stands in the way.
    pub fn refusal(&self) -> Option<String> {
        let trial = &self.case.trial;
        match self.obstacle() {
            Some((Status::Failed, _)) => None,
            Some((_, reason)) => Some(reason),
            None => self.runtime.refusal(&trial.work, &trial.needs),
        }
    }
}

fn applies(case: &Case, runtime: &dyn Runtime) -> bool {
    let place = runtime.place();
    match case.pairing.only {
        _ if case.role == Role::Control => place == Place::Native,
        _ if case.pairing.baseline == Baseline::WithoutVariant && runtime.is_baseline() => false,
        None => true,
        Some(Only::InProcess) => place != Place::Worker,
        Some(Only::Enclave) => place == Place::Enclave,
        Some(Only::Workers) => place == Place::Worker,
    }
}

/// Judges the answers in a sample of these sides, and takes them out of it.
pub(crate) fn check_answers(sides: &[&Benchmark], sample: &mut Sample) -> Result<()> {
    let figures = [&mut sample.own].into_iter().chain(&mut sample.baseline);
    for (index, (side, figures)) in sides.iter().zip(figures).enumerate() {
        for (operations, evidence) in figures.answers.drain(..) {
            let answer = Answer {
                operations,
                evidence,
            };
            if let Some(check) = side.case.check.as_ref().filter(|_| answer.operations > 0) {
                blame(index, check(&answer).context("wrong answer"))?;
            }
        }
    }
    Ok(())
}

/// Says so if the failure is that of the second side.
pub(crate) fn blame<T>(side: usize, outcome: Result<T>) -> Result<T> {
    if side == 0 {
        outcome
    } else {
        outcome.context("its baseline failed")
    }
}
