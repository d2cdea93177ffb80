//! Medians, and intervals that assume no distribution.

use sgx_bench_record::Ratio;

/// With fewer values, not even the least and the greatest make a 95% interval of the median.
pub(crate) const FEWEST_RATIOS: usize = 6;

fn sorted(values: &[f64]) -> Vec<f64> {
    let mut sorted = values.to_vec();
    sorted.sort_by(f64::total_cmp);
    sorted
}

pub fn median(values: &[f64]) -> Option<f64> {
    let sorted = sorted(values);
    Some((sorted.get(sorted.len().checked_sub(1)? / 2)? + sorted[sorted.len() / 2]) / 2.0)
}

/// The median of the rounds' ratios, with a 95% interval by the sign test.
pub fn ratio(rounds: &[f64]) -> Option<Ratio> {
    let value = median(rounds).filter(|_| rounds.len() >= FEWEST_RATIOS)?;
    let (sorted, dropped) = (sorted(rounds), droppable(rounds.len()));
    Some(Ratio {
        value,
        low: sorted[dropped],
        high: sorted[sorted.len() - 1 - dropped],
    })
}

/// How many of `count` sorted values can go at each end, with 95% chance that the rest span the median.
fn droppable(count: usize) -> usize {
    // In logarithms, because the chance of one sequence of a thousand signs is too small for an f64.
    let mut ln_chance = count as f64 * 0.5_f64.ln();
    let (mut tail, mut dropped) = (ln_chance.exp(), 0);
    loop {
        ln_chance += ((count - dropped) as f64 / (dropped + 1) as f64).ln();
        tail += ln_chance.exp();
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
            [6, 8, 9, 12, 15, 17, 20, 2000].map(droppable),
            [0, 0, 1, 2, 3, 4, 5, 955]
        );
    }

    #[test]
    fn too_few_ratios_give_none() {
        assert_eq!(ratio(&[1.0; FEWEST_RATIOS - 1]), None);
    }

    #[test]
    fn the_interval_of_ten_skewed_rounds_covers_their_true_median() {
        let mut random = fastrand::Rng::with_seed(1);
        let covers = |_: &u32| {
            let rounds = [(); 10].map(|()| 1.0 / random.f64());
            let found = ratio(&rounds).unwrap();
            (found.low..=found.high).contains(&2.0)
        };
        let covered = (0..1000).filter(covers).count();
        assert!((950..1000).contains(&covered), "{covered} of 1000");
    }
}
