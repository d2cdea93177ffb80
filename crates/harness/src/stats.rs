//! Medians, and intervals that assume no distribution.

use sgx_bench_record::Ratio;

/// With fewer values, not even the least and the greatest make a 95% interval of the median.
pub const FEWEST_RATIOS: usize = 6;

/// Neighbouring blocks share their noise, so the interval is taken over this many stretches of the run.
const STRETCHES: usize = 20;

fn sorted(values: &[f64]) -> Vec<f64> {
    let mut sorted = values.to_vec();
    sorted.sort_by(f64::total_cmp);
    sorted
}

pub fn median(values: &[f64]) -> Option<f64> {
    let sorted = sorted(values);
    Some((sorted.get(sorted.len().checked_sub(1)? / 2)? + sorted[sorted.len() / 2]) / 2.0)
}

/// The median of ratios in the order of their measuring, with a 95% interval by the sign test.
pub fn ratio(ratios: &[f64]) -> Option<Ratio> {
    let value = median(ratios).filter(|_| ratios.len() >= FEWEST_RATIOS)?;
    let count = ratios.len().min(STRETCHES);
    let stretch = |index: usize| {
        median(&ratios[index * ratios.len() / count..(index + 1) * ratios.len() / count])
    };
    let medians = sorted(&(0..count).filter_map(stretch).collect::<Vec<_>>());
    let dropped = droppable(count);
    Some(Ratio {
        value,
        low: medians[dropped].min(value),
        high: medians[count - 1 - dropped].max(value),
    })
}

/// How many of `count` sorted values can go at each end, with 95% chance that the rest span the median.
fn droppable(count: usize) -> usize {
    let mut chance = 0.5_f64.powi(count as i32);
    let (mut tail, mut dropped) = (chance, 0);
    loop {
        chance *= (count - dropped) as f64 / (dropped + 1) as f64;
        tail += chance;
        if tail > 0.025 {
            return dropped;
        }
        dropped += 1;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn medians_of_odd_even_and_no_values() {
        assert_eq!(
            [median(&[3.0, 1.0, 2.0]), median(&[4.0, 1.0]), median(&[])],
            [Some(2.0), Some(2.5), None]
        );
    }

    #[test]
    fn ranks_are_those_of_the_sign_test_table() {
        assert_eq!(
            [6, 8, 9, 12, 15, 17, 20].map(droppable),
            [0, 0, 1, 2, 3, 4, 5]
        );
    }

    #[test]
    fn too_few_ratios_give_none() {
        assert_eq!(ratio(&[1.0; FEWEST_RATIOS - 1]), None);
    }

    #[test]
    fn the_interval_covers_a_planted_ratio_through_outliers_and_correlated_noise() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut covered = 0;
        for _ in 0..400 {
            let mut drift = 0.0;
            let ratios: Vec<_> = (0..1000)
                .map(|_| {
                    drift = 0.8 * drift + 0.01 * (random.f64() - 0.5);
                    let preemption = [40.0, 1.0 / 40.0]
                        .get(random.usize(..20))
                        .copied()
                        .unwrap_or(1.0);
                    1.1 * (1.0 + drift) * preemption
                })
                .collect();
            let found = ratio(&ratios).unwrap();
            assert!((found.value / 1.1 - 1.0).abs() < 0.005 && found.high - found.low < 0.01);
            covered += usize::from(found.low <= 1.1 && 1.1 <= found.high);
        }
        assert!(covered >= 372, "{covered} of 400");
    }
}
