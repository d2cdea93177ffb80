//! The times of a pair's blocks, and the figures that they give.

use sgx_bench_record::Ratio;

use crate::stats::{self, FEWEST_RATIOS};

/// A block of the benchmark and one of its baseline, per operation. Without a baseline its time is 0.
#[derive(Clone, Copy, Debug, Default)]
pub struct Step {
    pub times_ns: [f64; 2],
    pub disturbed: bool,
}

/// Two steps in a row make an ABBA or BAAB group.
#[derive(Default)]
pub struct Timings {
    steps: Vec<Step>,
    undisturbed: usize,
}

fn is_undisturbed(group: &[Step]) -> bool {
    group.iter().all(|step| !step.disturbed)
}

impl Timings {
    pub fn push(&mut self, step: Step) {
        self.steps.push(step);
        if self.between_groups() && is_undisturbed(&self.steps[self.steps.len() - 2..]) {
            self.undisturbed += 1;
        }
    }

    pub fn steps(&self) -> usize {
        self.steps.len()
    }

    pub fn between_groups(&self) -> bool {
        self.steps.len().is_multiple_of(2)
    }

    /// Whether there are enough undisturbed groups to leave the others out.
    pub fn enough_undisturbed(&self) -> bool {
        self.undisturbed >= FEWEST_RATIOS
    }

    /// Whether the figures hold disturbed blocks, for lack of others.
    pub fn crowded(&self) -> bool {
        !self.enough_undisturbed() && !is_undisturbed(&self.steps)
    }

    /// The last may be half of one.
    fn groups(&self) -> impl Iterator<Item = &[Step]> {
        self.steps
            .chunks(2)
            .filter(|group| !self.enough_undisturbed() || is_undisturbed(group))
    }

    /// Of the benchmark (0) or its baseline (1).
    pub fn median_ns(&self, side: usize) -> Option<f64> {
        stats::median(
            &self
                .groups()
                .flatten()
                .map(|step| step.times_ns[side])
                .collect::<Vec<_>>(),
        )
    }

    /// From one ratio for each group, in which a steady drift and the order both cancel.
    pub fn ratio(&self) -> Option<Ratio> {
        let sum =
            |group: &[Step], side: usize| group.iter().map(|step| step.times_ns[side]).sum::<f64>();
        let ratios = self
            .groups()
            .filter(|group| group.len() == 2)
            .map(|group| sum(group, 0) / sum(group, 1));
        let ratios: Vec<_> = ratios.filter(|ratio| ratio.is_normal()).collect();
        let mut ratio = stats::ratio(&ratios)?;
        // A scheduler that falls in step with the blocks can hit one side nearly every time.
        if self.crowded() {
            for one in ratios {
                (ratio.low, ratio.high) = (ratio.low.min(one), ratio.high.max(one));
            }
        }
        Some(ratio)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn timings(steps: usize, step: impl Fn(usize) -> ([f64; 2], bool)) -> Timings {
        let mut timings = Timings::default();
        for (times_ns, disturbed) in (0..steps).map(step) {
            timings.push(Step {
                times_ns,
                disturbed,
            });
        }
        timings
    }

    #[test]
    fn a_planted_ratio_survives_a_machine_that_slows_to_half() {
        let slowness = |block: usize| 1.0 + block as f64 / 400.0;
        let abba = |step: usize| {
            (
                [
                    1.1 * slowness(2 * step + step % 2),
                    slowness(2 * step + 1 - step % 2),
                ],
                false,
            )
        };
        let found = timings(200, abba).ratio().unwrap();
        assert!(
            (found.low - 1.1).abs() < 1e-9 && (found.high - 1.1).abs() < 1e-9,
            "{found:?}"
        );
    }

    #[test]
    fn preempted_blocks_are_left_out_even_when_they_are_most() {
        let found = timings(200, |step| {
            if step % 20 < 2 {
                ([11.0, 10.0], false)
            } else {
                ([50.0, 10.0], true)
            }
        });
        assert_eq!(
            (
                found.median_ns(0),
                found.ratio().unwrap().high,
                found.crowded()
            ),
            (Some(11.0), 1.1, false)
        );
    }

    #[test]
    fn with_too_few_others_they_stay_and_the_interval_spans_them_all() {
        let found = timings(200, |step| {
            if step < 4 {
                ([11.0, 10.0], false)
            } else {
                ([50.0, 10.0], true)
            }
        });
        assert_eq!(
            found.ratio(),
            Some(Ratio {
                value: 5.0,
                low: 1.1,
                high: 5.0
            })
        );
        assert!(found.crowded());
    }
}
