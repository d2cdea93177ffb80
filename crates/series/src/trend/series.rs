//! One judged series, with what a plot of it needs.

use sgx_bench_text::units;

use super::fit::Change;
use super::judge::{Judgement, Verdict};
use super::leak;
use crate::soak::Round;

/// Less growth of resident memory over a run is not called a leak.
const LEAST_LEAK_BYTES: f64 = (128 << 10) as f64;

/// What the values of a series are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Measure {
    /// A benchmark's time over its native baseline's.
    Ratio,
    /// A benchmark's time, where it has no baseline.
    Nanoseconds,
    /// Elapsed time from a log of `time`.
    Seconds,
    /// A column of numbers, where higher is taken to be slower.
    Unknown,
}

impl Measure {
    /// A label for an axis.
    pub fn label(self) -> &'static str {
        match self {
            Self::Ratio => "time over the native baseline's",
            Self::Nanoseconds => "time in ns",
            Self::Seconds => "elapsed time in s",
            Self::Unknown => "value",
        }
    }
}

/// The rounds of one benchmark, and their verdict.
#[derive(Clone, Debug)]
pub struct Series {
    /// The benchmark's id, or a column's header.
    pub name: Option<String>,
    /// What the values are.
    pub measure: Measure,
    /// What was judged, in order: finite, and not negative.
    pub values: Vec<f64>,
    /// For a soak log, the round of each value, with its wall-clock time and the host's
    /// resources. Empty for other files.
    pub rounds: Vec<Round>,
    /// The verdict, the change, and the fit to draw.
    pub judgement: Judgement,
    /// Beside a ratio, the change of the benchmark's own time. It does not enter the verdict.
    pub own_change: Option<Change>,
    /// Beside a ratio, the change of the baseline's time: the machine's drift.
    pub twin_change: Option<Change>,
}

/// A resource of the host over a series.
#[derive(Clone, Debug, PartialEq)]
pub struct Resource {
    /// Its key in JSON, such as `resident_bytes`.
    pub key: &'static str,
    /// Its name for people, such as `resident memory`.
    pub label: &'static str,
    /// Whether it counts bytes.
    pub in_bytes: bool,
    /// The index in [`Series::values`] and the reading, for each round that has one. Not empty.
    pub readings: Vec<(usize, u64)>,
    /// Its growth in each round, if it leaks. That makes the series' verdict creep.
    pub leak_per_round: Option<f64>,
}

impl Resource {
    pub(super) fn describe_leak(&self) -> Option<String> {
        let growth = self.leak_per_round?;
        let amount = if self.in_bytes {
            units::bytes(growth.ceil() as u64)
        } else {
            format!("{growth:.2}")
        };
        Some(format!("leak of {}: about {amount} per round", self.label))
    }
}

impl Series {
    /// `tick` is the step in which the values were written down.
    pub(super) fn new(name: Option<String>, measure: Measure, values: Vec<f64>, tick: f64) -> Self {
        Self {
            judgement: Judgement::of(&values, tick),
            name,
            measure,
            values,
            rounds: Vec::new(),
            own_change: None,
            twin_change: None,
        }
    }

    pub(super) fn of_rounds(id: String, rounds: Vec<Round>, warnings: &mut Vec<String>) -> Self {
        let mut series = Self::of_times(id, rounds, warnings);
        let resources = series.resources();
        let leaks: Vec<_> = resources
            .iter()
            .filter_map(Resource::describe_leak)
            .collect();
        if !leaks.is_empty() {
            let judgement = &mut series.judgement;
            let slower = (judgement.verdict == Verdict::Creep).then(|| judgement.reason.clone());
            judgement.reason = Vec::from_iter(slower.into_iter().chain(leaks)).join("; ");
            judgement.verdict = Verdict::Creep;
        }
        series
    }

    fn of_times(id: String, mut rounds: Vec<Round>, warnings: &mut Vec<String>) -> Self {
        let unpaired = rounds
            .iter()
            .filter(|round| round.twin_ns.is_none())
            .count();
        let times = |rounds: &[Round]| rounds.iter().map(|round| round.time_ns).collect();
        if unpaired * 2 > rounds.len() {
            warnings.push(format!(
                "{id}: {unpaired} of {} rounds have no baseline, so drift of the machine counts as a change",
                rounds.len()
            ));
            let series = Self::new(Some(id), Measure::Nanoseconds, times(&rounds), 0.0);
            return Self { rounds, ..series };
        }
        if unpaired > 0 {
            warnings.push(format!(
                "{id}: rounds without a baseline were left out: {unpaired}"
            ));
            rounds.retain(|round| round.twin_ns.is_some());
        }
        let own: Vec<f64> = times(&rounds);
        let baseline: Vec<f64> = rounds.iter().filter_map(|round| round.twin_ns).collect();
        let ratios = own
            .iter()
            .zip(&baseline)
            .map(|(own, baseline)| own / baseline)
            .collect();
        Self {
            rounds,
            own_change: Judgement::of(&own, 0.0).change,
            twin_change: Judgement::of(&baseline, 0.0).change,
            ..Self::new(Some(id), Measure::Ratio, ratios, 0.0)
        }
    }

    /// The resources of the host that were logged.
    pub fn resources(&self) -> Vec<Resource> {
        let resource =
            |key, label, in_bytes, least_leak: Option<f64>, field: fn(&Round) -> Option<u64>| {
                let rounds = self.rounds.iter().enumerate();
                let readings: Vec<_> = rounds
                    .filter_map(|(i, round)| Some((i, field(round)?)))
                    .collect();
                (!readings.is_empty()).then_some(Resource {
                    key,
                    label,
                    in_bytes,
                    leak_per_round: least_leak
                        .and_then(|least| leak::growth_per_round(&readings, least)),
                    readings,
                })
            };
        let all = [
            resource(
                "resident_bytes",
                "resident memory",
                true,
                Some(LEAST_LEAK_BYTES),
                |r| r.resident_bytes,
            ),
            // Other processes change this one, so it is only shown.
            resource("available_bytes", "available memory", true, None, |r| {
                r.available_bytes
            }),
            resource(
                "open_descriptors",
                "open descriptors",
                false,
                Some(1.0),
                |r| r.open_descriptors,
            ),
        ];
        all.into_iter().flatten().collect()
    }
}
