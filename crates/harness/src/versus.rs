//! The ratio between two variants of a workload, such as two libraries.
//!
//! They are different code, so a neighbour on the same physical core slows them by different amounts, and
//! pairing does not cancel that. Their ratio therefore comes from the fastest rounds, as their times do.

use sgx_bench_record::{Ratio, Versus};

use crate::sample::Sample;
use crate::stats;

/// A round counts as one of the fastest if it took at most this many times as long as the fastest.
const NEARLY_AS_FAST: f64 = 1.1;

struct Round {
    own_ns: f64,
    other_ns: f64,
    ratio: f64,
}

impl Round {
    fn of(sample: &Sample) -> Option<Self> {
        Some(Self {
            own_ns: sample.own.median_ns,
            other_ns: sample.baseline.as_ref()?.median_ns,
            ratio: sample.ratio?,
        })
    }

    fn total_ns(&self) -> f64 {
        self.own_ns + self.other_ns
    }
}

/// `id` is the other variant's. There is no result from too few rounds for an interval.
pub fn summarise(id: String, variant: &str, samples: &[Sample]) -> Option<Versus> {
    let mut rounds: Vec<_> = samples.iter().filter_map(Round::of).collect();
    let of_all = stats::ratio(&rounds.iter().map(|round| round.ratio).collect::<Vec<_>>())?;
    let fastest_ns = rounds.iter().map(Round::total_ns).reduce(f64::min)?;
    rounds.retain(|round| round.total_ns() <= NEARLY_AS_FAST * fastest_ns);
    let median =
        |figure: fn(&Round) -> f64| stats::median(&rounds.iter().map(figure).collect::<Vec<_>>());
    let value = median(|round| round.ratio)?;
    // The fastest rounds lie at one end of the others, and the next run's may lie beyond that end.
    let reach = (value / of_all.low).max(of_all.high / value);
    Some(Versus {
        id,
        variant: variant.into(),
        ratio: Ratio {
            value,
            low: value / reach,
            high: value * reach,
        },
        median_ns: median(|round| round.own_ns)?,
        other_median_ns: median(|round| round.other_ns)?,
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sample::Figures;

    fn versus(rounds: &[(f64, f64)]) -> Option<Versus> {
        let figures = |median_ns| Figures {
            median_ns,
            ..Figures::default()
        };
        let sample = |&(own_ns, other_ns): &(f64, f64)| Sample {
            own: figures(own_ns),
            baseline: Some(figures(other_ns)),
            ratio: Some(own_ns / other_ns),
            ..Sample::default()
        };
        summarise(
            String::new(),
            "",
            &rounds.iter().map(sample).collect::<Vec<_>>(),
        )
    }

    #[test]
    fn a_neighbour_in_most_rounds_widens_the_interval_and_does_not_move_the_ratio() {
        let mut rounds = [(100.0, 160.0); 10];
        rounds[3] = (75.0, 100.0);
        let found = versus(&rounds).unwrap();
        assert_eq!((found.median_ns, found.other_median_ns), (75.0, 100.0));
        assert_eq!(found.ratio.value, 0.75);
        assert!((found.ratio.low - 0.625).abs() < 1e-9, "{found:?}");
        assert!((found.ratio.high - 0.9).abs() < 1e-9, "{found:?}");
    }

    #[test]
    fn on_a_quiet_machine_the_ratio_is_the_median_of_all_rounds() {
        let rounds = [72.0, 73.0, 74.0, 75.0, 76.0, 77.0, 78.0].map(|own_ns| (own_ns, 100.0));
        assert_eq!(versus(&rounds).unwrap().ratio.value, 0.75);
        assert_eq!(versus(&rounds[..5]), None);
    }
}
