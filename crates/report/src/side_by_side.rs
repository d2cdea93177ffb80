//! The compact tables of published experiments: two variants, and the runtimes, side by side.
//! The families say which benchmarks they show.

use sgx_bench_record::{Ratio, Tails};
use sgx_bench_text::group::distinct;

use crate::document::{Block, Table};
use crate::findings::{Topic, Variants};
use crate::labels;
use crate::rows::{Row, Rows};
use crate::units;

/// Every table for which the record has results.
pub(crate) fn blocks(rows: &Rows, topics: &[Topic]) -> Vec<Block> {
    let of_variants = topics.iter().filter_map(|topic| topic.variants);
    let tables = of_variants.flat_map(|of| variants(rows, of));
    tables.chain(runtimes(rows, topics)).collect()
}

fn variants(rows: &Rows, variants: Variants) -> Vec<Block> {
    let [(_, first), (_, second)] = variants.names;
    let tables = variants
        .workloads
        .iter()
        .filter_map(|name| workload(rows, name, variants));
    let mut blocks: Vec<Block> = tables.map(Block::Table).collect();
    if !blocks.is_empty() {
        blocks.insert(0, Block::Heading(format!("{first} against {second}")));
        blocks.push(Block::Note(format!(
            "Operations a second come from the {}. A percentage is the difference in time, measured in \
             pairs. Average, minimum and maximum are of single calls, each timed alone.",
            labels::statistic(rows.record)
        )));
    }
    blocks
}

/// It is `None` unless both variants of the workload were measured.
fn workload(rows: &Rows, workload: &str, variants: Variants) -> Option<Table> {
    let (mut names, mut members) = (Vec::new(), Vec::<&Row>::new());
    for (variant, title) in variants.names {
        let found = Some(rows.of_suite(&format!("{workload}/{variant}")))
            .filter(|found| !found.is_empty())?;
        names.extend(
            found
                .iter()
                .map(|row| format!("{title}, {}", labels::runtime(&row.result.runtime))),
        );
        members.extend(found);
    }
    let difference = |ratio: Ratio| {
        let text = units::percent((ratio.value - 1.0) * 100.0);
        match ratio.high - ratio.low >= 0.01 && text.ends_with('%') {
            true => format!("{:+}%", ((ratio.value - 1.0) * 100.0).round() as i64),
            false => text,
        }
    };
    let mut table = Table::new(workload, names);
    table.column("op/s", &members, |row| {
        units::operations_per_second(row.result).map(units::per_second)
    });
    table.column("vs native", &members, |row| {
        row.result.pairing.ratio.map(difference)
    });
    table.column(&format!("vs {}", variants.names[0].1), &members, |row| {
        Some(difference(row.result.pairing.versus.as_ref()?.ratio))
    });
    let mut tail = |title, time_ns: fn(Tails) -> Option<f64>| {
        table.column(title, &members, |row| {
            row.result.times.tails.and_then(time_ns).map(units::time)
        });
    };
    tail("average", |tails| tails.mean_ns);
    tail("minimum", |tails| Some(tails.min_ns));
    tail("maximum", |tails| Some(tails.max_ns));
    table.column("est. ratio", &members, |row| row.estimated_ratio());
    Some(table)
}

/// It is empty unless a benchmark of the table was measured in two runtimes.
fn runtimes(rows: &Rows, topics: &[Topic]) -> Vec<Block> {
    let rates = topics.iter().flat_map(|topic| topic.rates);
    let columns: Vec<_> = rates.map(|rate| (rate.title, rate.answers(rows))).collect();
    if columns.iter().all(|(_, answers)| answers.len() < 2) {
        return Vec::new();
    }
    let results = || {
        columns
            .iter()
            .flat_map(|(_, answers)| answers)
            .map(|row| row.result)
    };
    let runtimes = distinct(results().map(|result| &result.runtime));
    let mut table = Table::new("runtime", runtimes.iter().copied().map(labels::runtime));
    for (title, answers) in &columns {
        table.column(title, &runtimes, |&runtime| {
            let result = answers
                .iter()
                .find(|row| row.result.runtime == *runtime)?
                .result;
            let megabytes = units::bytes_per_second(result).map(|rate| rate / 1e6);
            megabytes
                .or(units::operations_per_second(result))
                .map(units::per_second)
        });
    }
    let note = format!(
        "The rates come from the {} of {}. A megabyte is 1,000,000 bytes.",
        labels::statistic(rows.record),
        distinct(results().map(|result| result.name())).join(" and ")
    );
    vec![
        Block::Heading("Runtimes side by side".into()),
        Block::Table(table),
        Block::Note(note),
    ]
}
