//! From a benchmark's rounds to its result in a record.

use std::time::Duration;

use sgx_bench_record::{Measurement, Role, Round, Status, Versus};
use sgx_bench_runtimes::{Counts, NATIVE, Place};

use crate::benchmark::Benchmark;
use crate::case::Shape;
use crate::sample::Sample;
use crate::{stats, tails, versus};

const PREEMPTED: &str = "Other programs kept taking the measuring CPU, so the time may be too high and the ratio wrong.";

pub struct Row {
    pub benchmark: Benchmark,
    /// One for each round.
    pub samples: Vec<Sample>,
    /// Those of its pairing with another variant.
    pub versus: Vec<Sample>,
    pub versus_failure: Option<String>,
    /// How long its requests have taken.
    pub spent: Duration,
    /// Why it was skipped, or how it failed.
    pub stopped: Option<(Status, String)>,
}

fn each(samples: &[Sample], figure: impl Fn(&Sample) -> Option<f64>) -> Vec<f64> {
    samples.iter().filter_map(figure).collect()
}

fn own_ns(sample: &Sample) -> Option<f64> {
    Some(sample.own.median_ns)
}

fn baseline_ns(sample: &Sample) -> Option<f64> {
    Some(sample.baseline.as_ref()?.median_ns)
}

/// A count for one operation. Where the work takes a random time, the count is the median round's, as
/// the time is: fast rounds do many more operations than slow ones, and would decide a total.
fn per_operation(samples: &[Sample], role: Role, count: fn(&Counts) -> u64) -> Option<f64> {
    let counted = |sample: &Sample| count(&sample.own.counts) as f64;
    let operations = |sample: &Sample| sample.own.operations as f64;
    if role == Role::RandomTime {
        let rate = |sample: &Sample| Some(counted(sample) / operations(sample));
        return stats::median(&each(samples, rate));
    }
    Some(samples.iter().map(counted).sum::<f64>() / samples.iter().map(operations).sum::<f64>())
}

impl Row {
    pub fn new(benchmark: Benchmark) -> Self {
        Self {
            benchmark,
            samples: Vec::new(),
            versus: Vec::new(),
            versus_failure: None,
            spent: Duration::ZERO,
            stopped: None,
        }
    }

    /// A benchmark that failed in any round has no figures.
    pub fn measurement(&self) -> Option<Measurement> {
        match self.stopped.clone() {
            Some((status, reason)) => Some(Measurement {
                status,
                reason: Some(reason),
                ..self.described()
            }),
            None => (!self.samples.is_empty()).then(|| self.timed()),
        }
    }

    fn in_process(&self) -> bool {
        self.benchmark.runtime.place() == Place::InProcess
    }

    fn in_enclave(&self) -> bool {
        self.in_process() && self.benchmark.runtime.name() != NATIVE
    }

    fn described(&self) -> Measurement {
        let Benchmark {
            id, case, runtime, ..
        } = &self.benchmark;
        Measurement {
            id: id.clone(),
            runtime: runtime.name().into(),
            family: Some(case.family.into()),
            role: Some(case.role),
            gates: Some(case.gates),
            size: case.size.map(|(size, _)| size),
            size_unit: case.size.map(|(_, unit)| unit),
            bytes_per_operation: case.bytes_per_operation,
            working_set_bytes: case.working_set_bytes,
            batch: match case.shape {
                Shape::Calls { batch } if self.in_process() => Some(batch),
                _ => None,
            },
            emulated_epc_bytes: case.needs.emulated_epc_bytes.filter(|_| self.in_enclave()),
            ..Measurement::default()
        }
    }

    fn counted(&self) -> Measurement {
        let described = self.described();
        // The host cannot count what a worker's runtime does.
        if !self.in_process() {
            return described;
        }
        let case = &self.benchmark.case;
        let count = |count: fn(&Counts) -> u64| per_operation(&self.samples, case.role, count);
        let ecalls = count(|counts| counts.ecalls);
        let (ecalls, enclosing_ecalls) = if case.is_enclosed() {
            (Some(0.0), ecalls)
        } else {
            (ecalls, Some(0.0))
        };
        Measurement {
            ecalls,
            enclosing_ecalls,
            ocalls: count(|counts| counts.ocalls),
            bytes_in: count(|counts| counts.bytes_in),
            bytes_out: count(|counts| counts.bytes_out),
            committed_pages: count(|counts| counts.committed_pages),
            egetkey: count(|counts| counts.egetkey),
            ereport: count(|counts| counts.ereport),
            faults: described
                .emulated_epc_bytes
                .and(count(|counts| counts.faults)),
            ..described
        }
    }

    fn timed(&self) -> Measurement {
        let (samples, times) = (&self.samples, each(&self.samples, own_ns));
        let singles = samples.iter().flat_map(|sample| &sample.own.singles_ns);
        let round = |sample: &Sample| Round {
            median_ns: sample.own.median_ns,
            ratio: sample.ratio,
        };
        Measurement {
            status: Status::Ok,
            median_ns: stats::median(&times),
            best_ns: times.into_iter().reduce(f64::min),
            rounds: samples.iter().map(round).collect(),
            twin: self.benchmark.baseline().map(|baseline| baseline.id),
            twin_median_ns: stats::median(&each(samples, baseline_ns)),
            ratio: stats::ratio(&each(samples, |sample| sample.ratio)),
            store_bypass_ratio: stats::median(&each(samples, |sample| sample.store_bypass_ratio)),
            versus: self.versus().filter(|_| self.versus_failure.is_none()),
            tails: tails::summarise(&singles.copied().collect::<Vec<_>>()),
            notes: self.notes(),
            ..self.counted()
        }
    }

    fn versus(&self) -> Option<Versus> {
        versus::summarise(self.benchmark.versus_id()?, &self.versus)
    }

    fn notes(&self) -> Vec<String> {
        let Benchmark { case, baseline, .. } = &self.benchmark;
        // A case's notes are about the comparison, so a baseline's row does not repeat them.
        let of_case = case
            .notes
            .iter()
            .filter(|_| baseline.is_some() || !case.paired);
        let of_runtime = self
            .samples
            .last()
            .and_then(|sample| sample.own.note.clone());
        let preempted = self
            .samples
            .iter()
            .filter(|sample| sample.preempted)
            .count();
        let preempted = (2 * preempted >= self.samples.len()).then(|| PREEMPTED.into());
        of_case
            .cloned()
            .chain(case.enclave_note.clone().filter(|_| self.in_enclave()))
            .chain(of_runtime)
            .chain(preempted)
            .chain(
                self.versus_failure
                    .iter()
                    .map(|cause| format!("Pairing it with the other variant failed: {cause}")),
            )
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_fast_round_does_not_decide_the_count_of_work_that_takes_a_random_time() {
        let samples = [(100, 50), (99_800, 20), (100, 30)].map(|(operations, ocalls)| {
            let mut sample = Sample::default();
            (sample.own.operations, sample.own.counts.ocalls) = (operations, ocalls);
            sample
        });
        let ocalls = |role| per_operation(&samples, role, |counts| counts.ocalls);
        assert_eq!(ocalls(Role::RandomTime), Some(0.3));
        assert_eq!(ocalls(Role::Parallel), Some(0.001));
    }
}
