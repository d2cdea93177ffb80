//! The rates of a few benchmarks in every runtime.

use sgx_bench_record::{Measurement, Record};
use sgx_bench_text::group::distinct;

use super::table::Table;
use crate::figures::Statistic;
use crate::findings::{Rate, Topic};
use crate::labels::Labels;
use crate::units::{self, or_dash};

/// It is `None` unless a benchmark of the table was measured in two runtimes.
pub fn runtimes(record: &Record, topics: &[Topic]) -> Option<Table> {
    let columns: Vec<(&Rate, Vec<&Measurement>)> = topics
        .iter()
        .flat_map(|topic| topic.rates)
        .filter_map(|rate| Some((rate, column(record, rate)?)))
        .collect();
    columns.iter().find(|(_, results)| results.len() > 1)?;

    let titles = columns.iter().map(|(rate, _)| rate.title);
    let mut rows = vec![
        ["runtime"]
            .into_iter()
            .chain(titles)
            .map(String::from)
            .collect(),
    ];
    for runtime in record.runtime_names() {
        let cells: Vec<Option<String>> = columns
            .iter()
            .map(|(_, results)| cell(results.iter().find(|result| result.runtime == runtime)?))
            .collect();
        if cells.iter().any(Option::is_some) {
            let mut row = vec![record.runtime_label(runtime)];
            row.extend(cells.into_iter().map(|cell| or_dash(cell, |cell| cell)));
            rows.push(row);
        }
    }
    let stems = distinct(columns.iter().map(|(_, results)| results[0].stem()));
    Some(Table {
        title: "Runtimes side by side".to_owned(),
        parts: vec![rows],
        note: format!(
            "The rates come from the {} of {}. A megabyte is 1,000,000 bytes.",
            Statistic::of(record).in_words(),
            stems.join(" and ")
        ),
    })
}

/// The results of one benchmark, so that a column never mixes two. It is never empty.
fn column<'a>(record: &'a Record, rate: &Rate) -> Option<Vec<&'a Measurement>> {
    let results = |stem: &&str| -> Vec<&Measurement> {
        let size = |result: &Measurement| result.sized().map(|(size, _)| size);
        let all = record.measured();
        all.filter(|result| result.stem() == *stem && size(result) == rate.size)
            .collect()
    };
    // Of equal lengths, the maximum is the last.
    let fullest = rate.stems.iter().rev().map(results).max_by_key(Vec::len);
    fullest.filter(|results| !results.is_empty())
}

fn cell(result: &Measurement) -> Option<String> {
    let megabytes = units::bytes_per_second(result).map(|rate| rate / 1e6);
    megabytes
        .or(units::operations_per_second(result))
        .map(units::per_second)
}
