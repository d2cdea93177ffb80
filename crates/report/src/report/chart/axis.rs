//! Scales, and the round values that label them.

/// The most steps between the labels of an axis: more would touch on a narrow screen.
const MOST_STEPS: usize = 5;

#[derive(Clone)]
pub(in crate::report) struct Axis {
    /// What it measures, in which unit.
    pub title: String,
    pub ticks: Vec<(f64, String)>,
    logarithmic: bool,
    low: f64,
    high: f64,
}

impl Axis {
    /// A logarithmic axis from a round value below `values` to one above.
    pub fn log(
        title: &str,
        values: impl IntoIterator<Item = f64>,
        label: impl Fn(f64) -> String,
    ) -> Self {
        let (low, high) = extent(values.into_iter().filter(|value| *value > 0.0));
        let (low, high) = if high / low < 1.1 {
            (low / 1.05, high * 1.05)
        } else {
            (low, high)
        };
        let even = even_ticks(low, high);
        let ticks = if high / low < 2.5 && even[0] > 0.0 {
            even
        } else {
            log_ticks(low, high)
        };
        Self::over(title, true, &ticks, label)
    }

    pub fn linear(
        title: &str,
        values: impl IntoIterator<Item = f64>,
        label: impl Fn(f64) -> String,
    ) -> Self {
        let (low, high) = extent(values);
        // Labels have three digits, so a narrower range would repeat one.
        let least = if high == 0.0 && low == 0.0 {
            1.0
        } else {
            high.abs().max(low.abs()) * 0.05
        };
        let margin = (least - (high - low)).max(0.0) / 2.0;
        let bottom = if low >= 0.0 {
            (low - margin).max(0.0)
        } else {
            low - margin
        };
        Self::over(title, false, &even_ticks(bottom, high + margin), label)
    }

    /// A logarithmic axis labelled at the sizes of a sweep, which are given in rising order.
    pub fn sizes(title: &str, sizes: &[f64], label: impl Fn(f64) -> String) -> Self {
        let mut axis = Self::over(title, true, sizes, label);
        let places: Vec<f64> = sizes.iter().map(|size| axis.place(*size)).collect();
        let (mut places, mut last) = (places.into_iter(), f64::NEG_INFINITY);
        axis.ticks.retain(|_| {
            let place = places.next().unwrap_or(last);
            let has_room = place - last > 0.9 / MOST_STEPS as f64;
            if has_room {
                last = place;
            }
            has_room
        });
        axis
    }

    fn over(title: &str, logarithmic: bool, ticks: &[f64], label: impl Fn(f64) -> String) -> Self {
        let (low, high) = extent(ticks.iter().copied());
        Self {
            title: format!("{title}{}", if logarithmic { ", log scale" } else { "" }),
            ticks: ticks
                .iter()
                .map(|&tick| (tick, without_zeros(&label(tick))))
                .collect(),
            logarithmic,
            low,
            high,
        }
    }

    pub fn contains(&self, value: f64) -> bool {
        (self.low..=self.high).contains(&value)
    }

    /// Where `value` lies, from 0 at the low end to 1 at the high end.
    pub fn place(&self, value: f64) -> f64 {
        let place = if self.logarithmic {
            (value / self.low).ln() / (self.high / self.low).ln()
        } else {
            (value - self.low) / (self.high - self.low)
        };
        if place.is_nan() {
            0.0
        } else {
            place.clamp(0.0, 1.0)
        }
    }
}

fn extent(values: impl IntoIterator<Item = f64>) -> (f64, f64) {
    let finite = values.into_iter().filter(|value| value.is_finite());
    let extent = finite
        .map(|value| (value, value))
        .reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)));
    extent.unwrap_or((1.0, 1.0))
}

/// Multiples of 1, 2 or 5 times a power of ten that enclose the range.
fn even_ticks(low: f64, high: f64) -> Vec<f64> {
    let power = 10f64.powf(((high - low) / MOST_STEPS as f64).log10().floor());
    let steps = |step: f64| (high / step).ceil() - (low / step).floor();
    let step = [1.0, 2.0, 5.0, 10.0]
        .map(|factor| factor * power)
        .into_iter()
        .find(|&step| steps(step) <= MOST_STEPS as f64)
        .unwrap_or(20.0 * power);
    let count = (steps(step) as usize).min(MOST_STEPS);
    (0..=count)
        .map(|index| ((low / step).floor() + index as f64) * step)
        .collect()
}

/// The series 1, 2, 5 where it is short enough, otherwise powers of ten.
fn log_ticks(low: f64, high: f64) -> Vec<f64> {
    let (first, last) = (low.log10().floor() as i32, high.log10().ceil() as i32);
    let fine: Vec<f64> = (first..=last)
        .flat_map(|exponent| [1.0, 2.0, 5.0].map(|factor| factor * 10f64.powi(exponent)))
        .collect();
    let start = fine.iter().rposition(|tick| *tick <= low).unwrap_or(0);
    let end = fine
        .iter()
        .position(|tick| *tick >= high)
        .unwrap_or(fine.len() - 1);
    if end - start <= MOST_STEPS {
        return fine[start..=end].to_vec();
    }
    let decades = (last - first) as usize;
    let stride = decades.div_ceil(MOST_STEPS + 1);
    (0..=decades.div_ceil(stride))
        .map(|index| 10f64.powi(first + (index * stride) as i32))
        .collect()
}

/// "1.50 µs" as "1.5 µs".
fn without_zeros(label: &str) -> String {
    let end = label
        .find(|c: char| !matches!(c, '0'..='9' | '.' | '-'))
        .unwrap_or(label.len());
    match label.split_at(end) {
        (number, rest) if number.contains('.') => {
            format!(
                "{}{rest}",
                number.trim_end_matches('0').trim_end_matches('.')
            )
        }
        _ => label.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::units;

    fn labels(axis: &Axis) -> Vec<&str> {
        axis.ticks.iter().map(|(_, label)| label.as_str()).collect()
    }

    #[test]
    fn a_log_axis_gives_each_decade_the_same_length() {
        let axis = Axis::log("time", [12.0, 9000.0], units::time);
        assert_eq!(labels(&axis), ["10 ns", "100 ns", "1 µs", "10 µs"]);
        assert!((axis.place(100.0) - 1.0 / 3.0).abs() < 1e-12);
    }

    #[test]
    fn every_axis_encloses_its_values_under_distinct_labels() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..5000 {
            let low = 10f64.powf(random.f64() * 10.0);
            let high = low * 10f64.powf(random.f64().powi(6) * 8.0);
            for axis in [
                Axis::log("", [low, high], units::time),
                Axis::linear("", [low, high], units::time),
            ] {
                let labels = labels(&axis);
                assert!(
                    axis.contains(low) && axis.contains(high),
                    "{low} {high} {labels:?}"
                );
                assert!(labels.len() <= MOST_STEPS + 2, "{labels:?}");
                assert!(
                    labels.windows(2).all(|pair| pair[0] != pair[1]),
                    "{labels:?}"
                );
            }
        }
    }
}
