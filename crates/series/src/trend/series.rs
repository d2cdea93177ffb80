//! One judged series, with what a plot of it needs.

use sgx_bench_text::units;

use super::fit::Change;
use super::judge::{Judgement, Verdict};
use super::leak;
use crate::soak::Round;

/// For each of [`Round::resources`]: its key, its label, and the least growth over a run that is a leak.
const RESOURCES: [(&str, &str, f64); 3] = [
    ("resident_bytes", "resident memory", (128 << 10) as f64),
    // Other processes change this one, so it is only shown.
    ("available_bytes", "available memory", f64::INFINITY),
    ("open_descriptors", "open descriptors", 1.0),
];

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
        let judgement = &mut series.judgement;
        for leak in resources.iter().filter_map(Resource::describe_leak) {
            judgement.reason = match judgement.verdict {
                Verdict::Creep => format!("{}; {leak}", judgement.reason),
                _ => leak,
            };
            judgement.verdict = Verdict::Creep;
        }
        series
    }

    fn of_times(id: String, mut rounds: Vec<Round>, warnings: &mut Vec<String>) -> Self {
        let all = rounds.len();
        let unpaired = rounds.iter().filter(|one| one.twin_ns.is_none()).count();
        if unpaired * 2 > all {
            warnings.push(format!(
                "{id}: {unpaired} of {all} rounds have no baseline, so drift of the machine counts as a change"
            ));
            let times = rounds.iter().map(|round| round.time_ns).collect();
            let series = Self::new(Some(id), Measure::Nanoseconds, times, 0.0);
            return Self { rounds, ..series };
        }
        if unpaired > 0 {
            warnings.push(format!(
                "{id}: rounds without a baseline were left out: {unpaired}"
            ));
            rounds.retain(|round| round.twin_ns.is_some());
        }
        let each =
            |value: fn(&Round) -> Option<f64>| Vec::from_iter(rounds.iter().filter_map(value));
        let ratios = each(|round| Some(round.time_ns / round.twin_ns?));
        Self {
            own_change: Judgement::of(&each(|round| Some(round.time_ns)), 0.0).change,
            twin_change: Judgement::of(&each(|round| round.twin_ns), 0.0).change,
            rounds,
            ..Self::new(Some(id), Measure::Ratio, ratios, 0.0)
        }
    }

    /// The resources of the host that were logged.
    pub fn resources(&self) -> Vec<Resource> {
        let mut all = Vec::new();
        for (column, (key, label, least_leak)) in RESOURCES.into_iter().enumerate() {
            let reading = |(i, round): (usize, &Round)| Some((i, round.resources()[column]?));
            let readings: Vec<_> = self.rounds.iter().enumerate().filter_map(reading).collect();
            all.push(Resource {
                key,
                label,
                in_bytes: key.ends_with("_bytes"),
                leak_per_round: leak::growth_per_round(&readings, least_leak),
                readings,
            });
        }
        all.retain(|resource| !resource.readings.is_empty());
        all
    }
}
