//! From a benchmark's rounds to its result in a record.

use std::time::Duration;

use sgx_bench_record::{
    self as record, BenchmarkInfo, Measurement, Memory, Pairing, Role, Round, RuntimeId, Status,
    Times, Versus,
};
use sgx_bench_runtimes::{Counts, Place};

use crate::benchmark::Benchmark;
use crate::sample::Sample;
use crate::trial::Shape;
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

pub fn described(benchmark: &Benchmark) -> Measurement {
    let Benchmark {
        id, case, runtime, ..
    } = benchmark;
    let (name, place) = (&case.name, runtime.place());
    Measurement {
        id: id.clone(),
        runtime: RuntimeId::named(runtime.name()),
        benchmark: BenchmarkInfo {
            name: name.variant.map_or(name.workload.clone(), |variant| {
                format!("{}/{variant}", name.workload)
            }),
            variant: name.variant.map(String::from),
            family: name.family.into(),
            role: case.role,
            gates: true,
            size: name.size.map(|(size, _)| size),
            size_unit: name.size.map(|(_, unit)| unit),
            batch: match case.trial.shape {
                Shape::Calls { batch } if place != Place::Worker => Some(batch),
                _ => None,
            },
            ..BenchmarkInfo::default()
        },
        memory: Memory {
            emulated_epc_bytes: case
                .trial
                .needs
                .emulated_epc_bytes
                .filter(|_| place == Place::Enclave),
            ..Memory::default()
        },
        ..Measurement::default()
    }
}

impl Row {
    pub fn new(benchmark: Benchmark) -> Self {
        Self {
            stopped: benchmark.obstacle(),
            benchmark,
            samples: Vec::new(),
            versus: Vec::new(),
            versus_failure: None,
            spent: Duration::ZERO,
        }
    }

    /// A benchmark that failed in any round has no figures.
    pub fn measurement(&self) -> Option<Measurement> {
        let mut result = match self.stopped.clone() {
            Some((status, reason)) => Measurement {
                status,
                reason: Some(reason),
                ..described(&self.benchmark)
            },
            None if self.samples.is_empty() => return None,
            None => self.timed(),
        };
        self.benchmark.add_details(&mut result);
        Some(result)
    }

    fn counted(&self) -> Measurement {
        let mut described = described(&self.benchmark);
        // The host cannot count what a worker's runtime does.
        if self.benchmark.runtime.place() == Place::Worker {
            return described;
        }
        let case = &self.benchmark.case;
        let count = |count: fn(&Counts) -> u64| per_operation(&self.samples, case.role, count);
        let ecalls = count(|counts| counts.ecalls);
        let (ecalls, enclosing_ecalls) = if case.trial.is_enclosed() {
            (Some(0.0), ecalls)
        } else {
            (ecalls, Some(0.0))
        };
        described.counts = record::Counts {
            ecalls,
            enclosing_ecalls,
            ocalls: count(|counts| counts.ocalls),
            bytes_in: count(|counts| counts.bytes_in),
            bytes_out: count(|counts| counts.bytes_out),
            committed_pages: count(|counts| counts.committed_pages),
            egetkey: count(|counts| counts.egetkey),
            ereport: count(|counts| counts.ereport),
            ..record::Counts::default()
        };
        // It is a part of the fastest round's time, so it is the least too.
        let outside_ns = each(&self.samples, |sample| {
            Some(sample.own.counts.outside_ns as f64 / sample.own.operations as f64)
        });
        let least = outside_ns.into_iter().reduce(f64::min);
        described.times.outside_ns = least.filter(|_| case.trial.needs.linked.is_some());
        described.memory.faults = count(|counts| counts.faults).filter(|_| described.is_emulated());
        described
    }

    fn timed(&self) -> Measurement {
        let (samples, times) = (&self.samples, each(&self.samples, own_ns));
        let singles = samples.iter().flat_map(|sample| &sample.own.singles_ns);
        let round = |sample: &Sample| Round {
            median_ns: sample.own.median_ns,
            ratio: sample.ratio,
        };
        let counted = self.counted();
        Measurement {
            status: Status::Ok,
            times: Times {
                median_ns: stats::median(&times),
                best_ns: times.into_iter().reduce(f64::min),
                rounds: samples.iter().map(round).collect(),
                tails: tails::summarise(singles.copied().collect()),
                store_bypass_ratio: stats::median(&each(samples, |sample| {
                    sample.store_bypass_ratio
                })),
                ..counted.times
            },
            pairing: Pairing {
                twin: self
                    .benchmark
                    .baseline
                    .as_ref()
                    .map(|baseline| baseline.id.clone()),
                twin_median_ns: stats::median(&each(samples, baseline_ns)),
                ratio: stats::ratio(&each(samples, |sample| sample.ratio)),
                versus: self.versus().filter(|_| self.versus_failure.is_none()),
            },
            notes: self.notes(),
            ..counted
        }
    }

    fn versus(&self) -> Option<Versus> {
        let variant = self.benchmark.case.pairing.versus?;
        versus::summarise(self.benchmark.versus_id()?, variant, &self.versus)
    }

    fn notes(&self) -> Vec<String> {
        let last = self.samples.last().map(|sample| sample.own.notes.clone());
        let mut notes = last.unwrap_or_default();
        let preempted = self.samples.iter().filter(|sample| sample.preempted);
        if 2 * preempted.count() >= self.samples.len() {
            notes.push(PREEMPTED.into());
        }
        if let Some(cause) = &self.versus_failure {
            notes.push(format!("Pairing it with the other variant failed: {cause}"));
        }
        notes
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
