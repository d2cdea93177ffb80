//! The words that must go with estimates, wherever they are shown beside measurements.

use sgx_bench_text::group::{distinct, grouped};

use super::outcome::{OTHER_VENDOR, Part};
use super::record::Estimates;

impl Estimates<'_> {
    /// Says what an estimate is. It is `None` if there is none.
    pub(crate) fn legend(&self) -> Option<String> {
        self.figures().next()?;
        Some(format!(
            "\"est.\" is an estimate for SGX hardware ({}), and ≥ marks a lower bound. \
             `sgx-bench estimate RECORD` has the parts.",
            self.profile.machines
        ))
    }

    /// The legend, and what a table of all estimates leaves out.
    pub(crate) fn long_legend(&self) -> Vec<String> {
        let estimates = || self.figures().map(|(_, estimate)| estimate);
        let missing = || estimates().flat_map(|estimate| &estimate.missing);
        let mut sentences = Vec::from_iter(self.legend());
        let parts = distinct(missing().map(|(part, _)| part.name()));
        if !parts.is_empty() {
            sentences.push(format!(
                "The lower bounds lack a price or a count for {}.",
                parts.join(", ")
            ));
        }
        if let Some(reason) = &self.record.machine.store_bypass_unmeasured
            && missing().any(|(part, _)| *part == Part::StoreBypass)
        {
            sentences.push(format!("Store bypass was not measured ({reason})."));
        }
        if estimates().any(|estimate| estimate.notes.iter().any(|note| note == OTHER_VENDOR)) {
            sentences.push(OTHER_VENDOR.to_owned());
        }
        if self.figures().any(|(result, estimate)| {
            result.faults.is_some_and(|faults| faults > 0.0)
                && estimate.part_ns(Part::Paging).high == 0.0
        }) {
            sentences.push("A working set that fits in that machine's EPC is estimated without its emulated faults.".to_owned());
        }
        let mut paragraphs = Vec::from_iter((!sentences.is_empty()).then(|| sentences.join(" ")));
        for (why, ids) in grouped(self.without_figure().map(|(id, why)| (why, id))) {
            let subject = match ids[..] {
                [id] => format!("{id} has"),
                _ => format!("{} results have", ids.len()),
            };
            paragraphs.push(format!(
                "{subject} no estimate. {} `{}`",
                why.reason, why.command
            ));
        }
        paragraphs
    }
}
