//! Cost against size: a chart for each benchmark that was run at several sizes.

use maud::{Markup, html};

use super::chart::{Axis, Plot, Rule, STYLES, Series, Shape};
use super::html::{Section, notes};
use super::run::{Run, measured};
use crate::findings::knee;
use crate::labels;
use crate::units;
use sgx_bench_record::{Measurement, Role, SizeUnit};
use sgx_bench_text::group::{distinct, grouped};

/// One benchmark in one runtime of one record, by rising size. Never empty.
struct Sweep<'a> {
    run: &'a Run<'a>,
    results: Vec<&'a Measurement>,
}

pub(super) fn section(runs: &[&Run]) -> Option<Section> {
    let results = measured(runs).map(|(run, row)| (run, row.result));
    let sized = results.filter(|(_, result)| size(result) > 0 && value(result).is_some());
    let mut figures = Vec::new();
    for (name, results) in grouped(sized.map(|(run, result)| (result.name(), (run, result)))) {
        let by_source = results
            .into_iter()
            .map(|(run, result)| ((run.number, &result.runtime), (run, result)));
        let sweeps: Vec<Sweep> = grouped(by_source)
            .into_iter()
            .map(|(_, members)| {
                let mut results: Vec<&Measurement> =
                    members.iter().map(|(_, result)| *result).collect();
                results.sort_by_key(|result| size(result));
                Sweep {
                    run: members[0].0,
                    results,
                }
            })
            .collect();
        figures.extend(
            sweeps
                .chunks(STYLES)
                .filter_map(|sweeps| figure(name, sweeps)),
        );
    }
    (!figures.is_empty()).then(|| Section {
        anchor: "size",
        title: "Cost against size",
        body: html! {
            p { "Each time is the fastest round, or the median in a record without rounds. To compare a runtime with native, read the paired ratios." }
            div.figures { @for figure in figures { (figure) } }
        },
    })
}

fn size(result: &Measurement) -> u64 {
    result.benchmark.size.unwrap_or(0)
}

/// What the chart of a sweep shows. A batch saves a few percent, which drift would hide in its times.
fn value(result: &Measurement) -> Option<f64> {
    match result.sized()?.1 {
        SizeUnit::Bytes | SizeUnit::Items => result.time_ns(),
        SizeUnit::Threads => units::operations_per_second(result),
        SizeUnit::Operations => result.pairing.ratio.map(|ratio| ratio.value),
    }
}

fn figure(name: &str, sweeps: &[Sweep]) -> Option<Markup> {
    let results = || {
        sweeps
            .iter()
            .flat_map(|sweep| sweep.results.iter().copied())
    };
    let mut sizes = distinct(results().map(size));
    sizes.sort_unstable();
    if sizes.len() < 2 {
        return None;
    }
    let sizes: Vec<f64> = sizes.into_iter().map(|size| size as f64).collect();
    let first = results().next()?;
    let unit = first.sized()?.1;
    let series: Vec<Series> = sweeps.iter().map(Sweep::series).collect();
    let values = series
        .iter()
        .flat_map(|series| &series.points)
        .map(|(_, value)| *value);
    let (x, y) = match unit {
        SizeUnit::Bytes => (
            Axis::sizes(size_title(first), &sizes, |size| units::bytes(size as u64)),
            Axis::log(
                if first.is_page_touch() {
                    "time a page"
                } else {
                    "time an operation"
                },
                values,
                units::time,
            ),
        ),
        SizeUnit::Items => (
            Axis::sizes("size", &sizes, units::count),
            Axis::log("time per operation", values, units::time),
        ),
        SizeUnit::Operations => (
            Axis::sizes("operations in one call", &sizes, units::count),
            Axis::log("time over native's", values.chain([1.0]), units::times),
        ),
        SizeUnit::Threads => (
            Axis::sizes("threads", &sizes, units::count),
            Axis::log("operations a second", values, units::quantity),
        ),
    };
    let rules = distinct(sweeps.iter().filter_map(Sweep::epc));
    let plot = Plot {
        title: name.to_owned(),
        x,
        y,
        series,
        rules: rules
            .into_iter()
            .map(|(size, label)| Rule {
                x: size as f64,
                label,
            })
            .collect(),
        footer: html! {
            @for knee in sweeps.iter().filter_map(Sweep::knee) { p.note { (knee) } }
            (notes(sweeps.iter().flat_map(|sweep| sweep.results.iter().filter_map(|result| sweep.run.rows.get(&result.id)))))
        },
    };
    Some(plot.render())
}

fn size_title(result: &Measurement) -> &'static str {
    match result.role() {
        _ if result.is_page_touch() => "working set",
        Role::Creation => "heap size",
        _ => "bytes an operation",
    }
}

impl Sweep<'_> {
    fn label(&self) -> String {
        let first = self.results[0];
        self.run.numbered(&match labels::mark(first) {
            Some(mark) => format!("{} ({mark})", first.runtime),
            None => first.runtime.to_string(),
        })
    }

    fn series(&self) -> Series {
        Series {
            label: self.label(),
            points: self
                .results
                .iter()
                .filter_map(|result| Some((size(result) as f64, value(result)?)))
                .collect(),
            shape: Shape::Marked,
            simulated: self.results[0].runtime.is_simulated(),
        }
    }

    /// The size and the label of the EPC, where the sweep's size is one of enclave memory.
    fn epc(&self) -> Option<(u64, String)> {
        let first = self.results[0];
        let (name, size_bytes) = match first.role() {
            _ if first.is_emulated() => ("emulated EPC", first.memory.emulated_epc_bytes?),
            Role::Access(_) | Role::Creation => (
                "EPC",
                self.run.record.machine.epc_bytes.filter(|size| *size > 0)?,
            ),
            _ => return None,
        };
        Some((
            size_bytes,
            self.run
                .numbered(&format!("{name} {}", units::bytes(size_bytes))),
        ))
    }

    fn knee(&self) -> Option<String> {
        knee::applies_to(self.results[0])
            .then(|| knee::find(self.run.record, &self.results).in_words(&self.label()))?
    }
}
