//! The times of a pair's blocks, and the figures that they give.

use std::time::Duration;

use crate::stats;

/// While there are fewer undisturbed groups, and some disturbed ones, measuring goes on for longer.
const WANTED_GROUPS: usize = 3;
/// How long measuring goes on while a side has no undisturbed block. It outlasts a few time slices.
const PATIENCE: Duration = Duration::from_millis(80);

/// A block of the benchmark and one of its baseline, per operation. Without a baseline its time is 0.
#[derive(Clone, Copy, Debug, Default)]
pub struct Step {
    pub times_ns: [f64; 2],
    pub disturbed: [bool; 2],
}

/// Two steps in a row make an ABBA or BAAB group.
#[derive(Default)]
pub struct Timings {
    steps: Vec<Step>,
    undisturbed: usize,
}

fn is_undisturbed(group: &[Step]) -> bool {
    group.iter().all(|step| step.disturbed == [false; 2])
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

    /// Whether that time has passed, and a group is whole. Half of one will do for slow work. While too few
    /// groups are undisturbed, it takes longer.
    pub fn may_end(&self, elapsed: Duration, time: Duration, slow: bool) -> bool {
        let limit = match self.wants_more() {
            _ if self.preempted() => PATIENCE.max(3 * time),
            true => 3 * time,
            false => time,
        };
        elapsed >= limit && (self.between_groups() || slow)
    }

    fn wants_more(&self) -> bool {
        self.undisturbed < WANTED_GROUPS.min(self.steps.len() / 2)
    }

    /// Whether a side's time comes from disturbed blocks, for lack of others.
    pub fn preempted(&self) -> bool {
        self.always_disturbed(0) || self.always_disturbed(1)
    }

    fn always_disturbed(&self, side: usize) -> bool {
        self.steps.iter().all(|step| step.disturbed[side])
    }

    /// Of the benchmark (0) or its baseline (1).
    pub fn median_ns(&self, side: usize) -> Option<f64> {
        let all = self.always_disturbed(side);
        let steps = self
            .steps
            .iter()
            .filter(|step| all || !step.disturbed[side]);
        stats::median(&steps.map(|step| step.times_ns[side]).collect::<Vec<_>>())
    }

    /// From one ratio for each undisturbed group, in which a steady drift and the order both cancel.
    /// A busy machine may leave only single blocks undisturbed, and then the ratio comes from those.
    pub fn ratio(&self) -> Option<f64> {
        let sum =
            |group: &[Step], side: usize| group.iter().map(|step| step.times_ns[side]).sum::<f64>();
        let groups = self
            .steps
            .chunks_exact(2)
            .filter(|group| is_undisturbed(group));
        let ratios: Vec<_> = groups.map(|group| sum(group, 0) / sum(group, 1)).collect();
        let of_blocks = || Some(self.median_ns(0)? / self.median_ns(1)?);
        stats::median(&ratios)
            .or_else(of_blocks)
            .filter(|ratio| ratio.is_normal())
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
                disturbed: [disturbed, false],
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
        assert!((found - 1.1).abs() < 1e-9, "{found}");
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
                found.ratio().unwrap(),
                found.preempted()
            ),
            (Some(11.0), 1.1, false)
        );
    }

    #[test]
    fn where_every_group_is_disturbed_the_undisturbed_blocks_give_the_ratio() {
        let found = timings(8, |step| ([[11.0, 50.0][step % 2], 10.0], step % 2 == 1));
        assert_eq!((found.ratio(), found.preempted()), (Some(1.1), false));
    }

    #[test]
    fn a_preempted_step_does_not_end_measuring_as_slow_work_does() {
        let millis = Duration::from_millis;
        let ends = |disturbed, slow| {
            timings(1, |_| ([1.0; 2], disturbed)).may_end(millis(30), millis(8), slow)
        };
        assert_eq!(
            [ends(false, true), ends(true, true), ends(false, false)],
            [true, false, false]
        );
    }

    #[test]
    fn without_others_they_stay_and_are_marked() {
        let found = timings(200, |_| ([50.0, 10.0], true));
        assert_eq!(
            (found.ratio(), found.preempted(), found.wants_more()),
            (Some(5.0), true, true)
        );
    }
}
