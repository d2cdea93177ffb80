//! What a hardware record says about a simulated one, beyond its prices.

use std::collections::HashMap;

use sgx_bench_record::{Measurement, Record, Role};

use super::counts::{baseline_ns, benchmark};
use super::profile::Origin;
use super::range::Range;

/// Fewer shared benchmarks than this say too little about a machine's speed.
const FEWEST_SHARED: usize = 3;

/// The time of native computation on the hardware record's machine over that on the machine of
/// `record`: the middle half of the benchmarks that both have.
pub(super) fn speed(record: &Record, origin: &Origin) -> Option<Range> {
    let (here, there) = (native_work_ns(record), native_work_ns(&origin.record));
    let mut ratios: Vec<f64> = here
        .iter()
        .filter_map(|(benchmark, here_ns)| Some(there.get(benchmark)? / here_ns))
        .collect();
    ratios.sort_by(f64::total_cmp);
    let quarter = ratios.len() / 4;
    (ratios.len() >= FEWEST_SHARED)
        .then(|| Range::new(ratios[quarter], ratios[ratios.len() - 1 - quarter]))
}

/// The baselines of work that makes no OCALL, since the kernel's speed says little about the CPU's.
fn native_work_ns(record: &Record) -> HashMap<(&str, Option<u64>), f64> {
    record
        .measured()
        .filter(|result| result.role() == Role::Work && result.ocalls == Some(0.0))
        .filter_map(|result| Some((benchmark(result), baseline_ns(record, result)?)))
        .collect()
}

/// The hardware's times by benchmark, without those that supplied a price: they would prove nothing.
pub(super) struct Measured<'a>(HashMap<(&'a str, Option<u64>), f64>);

impl<'a> Measured<'a> {
    pub fn of(origin: &'a Origin) -> Self {
        let results = origin.record.measured().filter(|result| {
            result.runtime == origin.runtime && !origin.suppliers.contains(&result.id)
        });
        let times = results.filter_map(|result| Some((benchmark(result), result.time_ns()?)));
        Self(times.collect())
    }

    pub fn time_ns(&self, simulated: &'a Measurement) -> Option<f64> {
        self.0.get(&benchmark(simulated)).copied()
    }
}
