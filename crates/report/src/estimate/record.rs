//! The estimates for a whole record.

use std::collections::HashMap;

use sgx_bench_record::{Measurement, Record, RuntimeKind};

use super::check::{self, Measured};
use super::counts::OWN_FAMILY;
use super::model::Model;
use super::outcome::{Estimate, NoFigure};
use super::profile::Profile;
use super::range::Range;

/// Prints as the text of `sgx-bench estimate`.
pub struct Estimates<'a> {
    pub(super) record: &'a Record,
    pub(crate) profile: Profile,
    /// See [`check::speed`].
    pub(super) speed: Option<Range>,
    /// The simulated results, users' own first.
    results: Vec<&'a Measurement>,
    outcomes: HashMap<&'a str, Result<Estimate, NoFigure>>,
}

/// An estimate beside the time that the profile's machine measured for the same benchmark.
pub(super) struct Check<'a> {
    pub id: &'a str,
    pub estimate: &'a Estimate,
    pub measured_ns: f64,
}

impl<'a> Estimates<'a> {
    pub fn new(record: &'a Record, profile: Profile) -> Self {
        let speed = profile
            .origin
            .as_ref()
            .and_then(|origin| check::speed(record, origin));
        let mut results: Vec<&Measurement> = record
            .measured()
            .filter(|result| record.kind(&result.runtime) == RuntimeKind::Simulated)
            .collect();
        results.sort_by_key(|result| result.family_name() != OWN_FAMILY);
        let model = Model::new(record, &profile, speed.unwrap_or(Range::exactly(1.0)));
        let outcomes = results
            .iter()
            .map(|result| (result.id.as_str(), model.estimate(result)))
            .collect();
        Self {
            record,
            profile,
            speed,
            results,
            outcomes,
        }
    }

    /// With the default profile, as a run's own output shows them.
    pub(crate) fn on_server(record: &'a Record) -> Self {
        Self::new(record, Profile::server())
    }

    /// `None` unless the result is simulated and has an estimate.
    pub(crate) fn of(&self, result: &Measurement) -> Option<&Estimate> {
        self.get(&result.id)?.as_ref().ok()
    }

    /// `None` unless `id` is that of a simulated result.
    pub fn get(&self, id: &str) -> Option<&Result<Estimate, NoFigure>> {
        self.outcomes.get(id)
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.results.is_empty()
    }

    /// The results that have an estimate, users' own first.
    pub(crate) fn figures(&self) -> impl Iterator<Item = (&'a Measurement, &Estimate)> {
        let results = self.results.iter();
        results.filter_map(|&result| Some((result, self.of(result)?)))
    }

    /// The ids of the simulated results that have none.
    pub(crate) fn without_figure(&self) -> impl Iterator<Item = (&'a str, &NoFigure)> {
        let ids = self.results.iter().map(|result| result.id.as_str());
        ids.filter_map(|id| Some((id, self.get(id)?.as_ref().err()?)))
    }

    pub(super) fn checks(&self) -> Vec<Check<'_>> {
        let Some(measured) = self.profile.origin.as_ref().map(Measured::of) else {
            return Vec::new();
        };
        self.figures()
            .filter_map(|(result, estimate)| {
                Some(Check {
                    id: &result.id,
                    estimate,
                    measured_ns: measured.time_ns(result)?,
                })
            })
            .collect()
    }
}
