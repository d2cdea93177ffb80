//! The spread of single operations.

use std::sync::OnceLock;
use std::time::Instant;

use sgx_bench_record::Tails;

/// A timed call holds one reading of the clock, so it must last this many times as long.
const CLOCK_READINGS: f64 = 5.0;
/// A percentile needs this many samples above it.
const SAMPLES_ABOVE: u64 = 10;

/// What a reading of the clock costs, or the clock's step where that is longer.
pub fn clock_ns() -> f64 {
    static CLOCK_NS: OnceLock<f64> = OnceLock::new();
    *CLOCK_NS.get_or_init(|| {
        let step = || {
            let start = Instant::now();
            std::iter::repeat_with(|| start.elapsed())
                .find(|elapsed| !elapsed.is_zero())
                .unwrap_or_default()
                .as_nanos() as f64
        };
        crate::stats::median(&std::iter::repeat_with(step).take(301).collect::<Vec<_>>())
            .unwrap_or_default()
    })
}

pub fn long_enough(median_ns: f64) -> bool {
    median_ns >= CLOCK_READINGS * clock_ns()
}

pub fn summarise(mut times_ns: Vec<u64>) -> Option<Tails> {
    times_ns.sort_unstable();
    let samples = times_ns.len() as u64;
    let (min_ns, max_ns) = (*times_ns.first()? as f64, *times_ns.last()? as f64);
    let one_in = |rarity: u64| {
        let above = samples / rarity;
        (above >= SAMPLES_ABOVE).then(|| times_ns[(samples - above - 1) as usize] as f64)
    };
    Some(Tails {
        samples,
        min_ns,
        mean_ns: Some(times_ns.iter().sum::<u64>() as f64 / samples as f64),
        p50_ns: one_in(2),
        p99_ns: one_in(100),
        p999_ns: one_in(1000),
        max_ns,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn up_to(count: u64) -> Option<Tails> {
        summarise((1..=count).map(|us| us * 1000).collect())
    }

    #[test]
    fn planted_percentiles_are_found() {
        let tails = up_to(10_000).unwrap();
        assert_eq!(
            (tails.samples, tails.min_ns, tails.max_ns),
            (10_000, 1e3, 1e7)
        );
        assert_eq!(tails.mean_ns, Some(5_000_500.0));
        for (found, planted) in [
            (tails.p50_ns, 5e6),
            (tails.p99_ns, 9.9e6),
            (tails.p999_ns, 9.99e6),
        ] {
            assert_eq!(found, Some(planted));
        }
    }

    #[test]
    fn a_percentile_without_enough_samples_is_left_out() {
        let given = |count| {
            up_to(count).map(|tails| {
                [tails.p50_ns, tails.p99_ns, tails.p999_ns]
                    .iter()
                    .flatten()
                    .count()
            })
        };
        assert_eq!(
            [0, 19, 20, 999, 1000, 9999].map(given),
            [None, Some(0), Some(1), Some(1), Some(2), Some(2)]
        );
    }
}
