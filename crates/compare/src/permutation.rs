//! An exact permutation test of two small samples. It assumes no distribution, so it holds for rounds
//! that are skewed or have two modes.

/// Values are rounded to this many steps, so that the permutations can be counted by their sums.
const STEPS: usize = 50;

/// The chance that `higher` would exceed `lower` by as much as it does if all the values were dealt
/// to the two samples at random. The time that it takes grows with the cube of their lengths.
///
/// The extreme values of the pool are first pulled in (winsorised), so a stray one counts no more than
/// an ordinary one. That uses no knowledge of the samples, and so leaves the test exact.
pub fn chance(lower: &[f64], higher: &[f64]) -> f64 {
    let mut pool = [lower, higher].concat();
    pool.sort_by(f64::total_cmp);
    let extremes = lower.len().min(higher.len()) / 2;
    let (least, most) = (pool[extremes], pool[pool.len() - 1 - extremes]);
    if least >= most {
        return 1.0;
    }
    let score = |value: &f64| {
        ((value.clamp(least, most) - least) / (most - least) * STEPS as f64).round() as usize
    };

    // ways[count][sum] is the number of choices of `count` values whose scores add up to `sum`.
    let mut ways = vec![vec![0.0; higher.len() * STEPS + 1]; higher.len() + 1];
    ways[0][0] = 1.0;
    for score in pool.iter().map(score) {
        for count in (1..=higher.len()).rev() {
            let (fewer, these) = ways.split_at_mut(count);
            for (with, without) in these[0][score..].iter_mut().zip(&fewer[count - 1]) {
                *with += without;
            }
        }
    }
    let (sums, seen): (_, usize) = (&ways[higher.len()], higher.iter().map(score).sum());
    sums[seen..].iter().sum::<f64>() / sums.iter().sum::<f64>()
}

#[cfg(test)]
mod tests {
    use super::*;

    const LOW: [f64; 6] = [0.0, 1.0, 2.0, 3.0, 4.0, 5.0];

    #[test]
    fn samples_that_do_not_overlap_are_one_choice_in_all() {
        assert_eq!(chance(&LOW, &LOW.map(|value| value + 10.0)), 1.0 / 924.0);
        assert_eq!(chance(&LOW.map(|value| value + 10.0), &LOW), 1.0);
        assert_eq!(chance(&[1.0; 6], &[1.0; 6]), 1.0);
    }

    #[test]
    fn a_stray_value_counts_as_an_ordinary_one() {
        assert_eq!(
            chance(&[0.0, 0.0, 0.0, 0.0, 0.0, 1e6], &[1.0; 6]),
            7.0 / 924.0
        );
    }

    #[test]
    fn no_level_is_reached_more_often_than_it_says() {
        let pool = [0.0, 0.1, 0.1, 0.3, 0.4, 5.0, 5.1, 5.1, 5.2, 40.0];
        let chances: Vec<f64> = (0u32..1 << pool.len())
            .filter(|choice| choice.count_ones() == 5)
            .map(|choice| {
                let side = |bit| -> Vec<f64> {
                    let chosen = (0..pool.len()).filter(|index| choice >> index & 1 == bit);
                    chosen.map(|index| pool[index]).collect()
                };
                chance(&side(0), &side(1))
            })
            .collect();
        for level in &chances {
            let reached = chances.iter().filter(|chance| *chance <= level).count();
            assert!(reached as f64 / 252.0 <= level + 1e-12, "{level}");
        }
    }
}
