//! Everything that is shown of each result, worked out once.

mod causes;
mod figures;
mod notes;
pub(crate) mod usage;

use std::collections::HashMap;

use sgx_bench_estimate::{Estimate, Price, Profile, Range};
use sgx_bench_record::{Measurement, Record, RuntimeId, Status};
use sgx_bench_text::group::distinct;

use crate::estimates::Target;
pub(crate) use causes::Cause;
pub use figures::{figure, parts_in_words, ratio_figure};
pub(crate) use notes::Footnotes;
pub use usage::NoFigure;

pub struct Rows<'a> {
    pub record: &'a Record,
    /// Whose prices the estimates have.
    pub profile: Profile,
    /// One for each result, in the record's order.
    pub all: Vec<Row<'a>>,
    places: HashMap<&'a str, usize>,
    /// For the id of a result that stays inside, the place of the one in which each call is an ECALL.
    per_ecall: HashMap<&'a str, usize>,
}

pub struct Row<'a> {
    pub result: &'a Measurement,
    /// It is `None` unless the result was measured.
    pub time_ns: Option<f64>,
    pub native_ns: Option<f64>,
    /// What a simulated result would cost on hardware. It is never stored in a record.
    pub estimate: Option<Estimate>,
    pub no_figure: Option<NoFigure>,
    /// The work and the transitions of a result from hardware, at the prices of its own record.
    pub(crate) split: Option<Estimate>,
    /// What one ECALL costs in `estimate` or `split`.
    pub(crate) ecall_ns: Option<Range>,
    /// What a reader must know to interpret the measurement.
    pub(crate) notes: Vec<String>,
}

impl<'a> Rows<'a> {
    pub fn new(record: &'a Record, profile: Profile) -> Self {
        let usages = usage::Usages::of(record);
        let recorded_profile = Target::prices_in("", record).map(|(profile, _)| profile);
        let row = |result: &'a Measurement| {
            let is_measured = result.status == Status::Ok;
            let mut row = Row {
                result,
                time_ns: result.time_ns().filter(|_| is_measured),
                native_ns: record.baseline_ns(result),
                estimate: None,
                no_figure: None,
                split: None,
                ecall_ns: None,
                notes: Vec::new(),
            };
            if let Some(estimate) = crate::program::estimate(record, result, &profile) {
                row.estimate = Some(estimate);
            } else if is_measured && result.runtime.is_simulated() {
                match usages.estimate(result, &profile) {
                    Ok(estimate) => row.estimate = Some(estimate),
                    Err(why) => row.no_figure = Some(why),
                }
                row.ecall_ns = Price::range_of(&profile.prices.ecall_ns);
            } else if let Some(recorded) = recorded_profile.as_ref().filter(|_| is_measured) {
                row.split = usages.split(result, recorded);
                row.ecall_ns = Price::range_of(&recorded.prices.ecall_ns);
            }
            row.native_ns = row
                .native_ns
                .or_else(|| usage::paired_native_ns(record, result).filter(|_| is_measured));
            row.notes = notes::of(record, &row);
            row
        };
        let results = || record.results.iter().zip(0..);
        let inside = results()
            .filter_map(|(result, place)| Some((result.benchmark.inside.as_deref()?, place)));
        Self {
            record,
            all: record.results.iter().map(row).collect(),
            places: results()
                .map(|(result, place)| (&*result.id, place))
                .collect(),
            per_ecall: inside.collect(),
            profile,
        }
    }

    /// With the default profile, as a run's own output shows them.
    pub fn on_server(record: &'a Record) -> Self {
        Self::new(record, Profile::server())
    }

    pub fn get(&self, id: &str) -> Option<&Row<'a>> {
        self.places.get(id).map(|place| &self.all[*place])
    }

    pub(crate) fn measured(&self) -> impl Iterator<Item = &Row<'a>> {
        self.all
            .iter()
            .filter(|row| row.result.status == Status::Ok)
    }

    /// The suite's measured results of `workload[/variant]`, by rising size. A user's benchmark of the
    /// same name is not among them.
    pub(crate) fn of_suite(&self, name: &str) -> Vec<&Row<'a>> {
        let is_it = |row: &&Row| {
            row.time_ns.is_some() && !row.result.is_user_code() && row.result.name() == name
        };
        let mut found: Vec<_> = self.all.iter().filter(is_it).collect();
        found.sort_by_key(|row| row.result.benchmark.size);
        found
    }

    /// The second answer of a Criterion benchmark, in which each call is an ECALL.
    pub(crate) fn per_ecall(&self, row: &Row) -> Option<&Row<'a>> {
        self.per_ecall
            .get(&*row.result.id)
            .map(|place| &self.all[*place])
    }

    /// Whether another row shows it as its second answer.
    pub(crate) fn is_second_answer(&self, row: &Row) -> bool {
        let inside = row
            .result
            .benchmark
            .inside
            .as_deref()
            .and_then(|id| self.get(id));
        inside.is_some_and(|inside| inside.time_ns.is_some() || inside.estimate.is_some())
    }

    /// The runtimes that have a figure. Native ones count only if there is no other.
    pub(crate) fn runtimes(&self) -> Vec<&'a RuntimeId> {
        let with_figure = self
            .all
            .iter()
            .filter(|row| row.time_ns.is_some() || row.estimate.is_some());
        let all = distinct(with_figure.map(|row| &row.result.runtime));
        let (native, others): (_, Vec<_>) =
            all.into_iter().partition(|runtime| runtime.is_native());
        if others.is_empty() { native } else { others }
    }

    /// Whether any result is of a kind that gets an estimate.
    pub(crate) fn is_estimable(&self) -> bool {
        let is_it = |row: &Row| row.estimate.is_some() || row.no_figure.is_some();
        self.all.iter().any(is_it)
    }

    /// Says what an estimate is. It is `None` if there is none.
    pub(crate) fn estimate_legend(&self) -> Option<String> {
        self.all.iter().any(|row| row.estimate.is_some()).then(|| {
            let machines = &self.profile.machines;
            format!("\"est.\" and ~ mark an estimate for SGX hardware ({machines}), and ≥ a lower bound.")
        })
    }
}
