//! The full table: every result, by family.

use std::collections::HashSet;

use sgx_bench_record::{Measurement, Role, RuntimeKind, Status};
use sgx_bench_text::group::grouped;
use sgx_bench_text::terminal::shortened;

use crate::document::{Block, Table};
use crate::estimates::without_figure;
use crate::findings::versus::{Pairing, pairings};
use crate::labels;
use crate::rows::{Footnotes, Row, Rows};
use crate::units;

/// The price of an ECALL on slow hardware, at which the harness's share of a time is judged.
const SLOW_ECALL_NS: f64 = 5000.0;

/// From this share on, the harness's enclosing ECALL is shown beside a time.
const NOTABLE_SHARE: f64 = 0.01;

/// Only the first cell of a row may be long, so a variant's name is cut to this many columns.
const LONGEST_VARIANT: usize = 16;

/// A family gives up its column of rates if that would leave fewer columns than this for its names.
const NAME_WIDTH: usize = 42;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Room {
    /// A result has no row where another row shows its time.
    Terminal,
    /// Each result has a row, under its id.
    Page,
}

pub(crate) fn blocks(rows: &Rows, room: Room) -> Vec<Block> {
    let baselines = rows
        .record
        .measured()
        .filter_map(|result| result.pairing.twin.as_ref());
    let baselines: HashSet<&String> = baselines.collect();
    let is_folded = |row: &Row| {
        rows.is_second_answer(row)
            || (row.result.pairing.twin.is_none() && baselines.contains(&row.result.id))
    };
    let with_figure = rows
        .all
        .iter()
        .filter(|row| row.result.status == Status::Ok || row.estimate.is_some());
    let shown: Vec<&Row> = with_figure
        .filter(|row| room == Room::Page || !is_folded(row))
        .collect();
    let title =
        |result: &Measurement| match (&result.benchmark.family, result.memory.emulated_epc_bytes) {
            (name, Some(bytes)) => format!("{name}, emulated EPC of {}", units::bytes(bytes)),
            (name, None) => name.clone(),
        };
    let (mut blocks, mut footnotes) = (Vec::new(), Footnotes::default());
    for (title, members) in grouped(shown.iter().map(|&row| (title(row.result), row))) {
        let table = family(rows, &title, &members, room, &mut footnotes);
        blocks.push(Block::Table(table));
    }
    blocks.extend(variants(rows).map(Block::Table));
    if !shown.is_empty() {
        blocks.push(Block::Note(legend(rows)));
    }
    [blocks, footnotes.blocks, without_figure(rows)].concat()
}

fn family(
    rows: &Rows,
    title: &str,
    members: &[&Row],
    room: Room,
    footnotes: &mut Footnotes,
) -> Table {
    let names = members.iter().map(|row| {
        let mut notes = [row.notes.clone(), row.gaps()].concat();
        notes.extend(row.saving().map(|(_, sentence)| sentence));
        notes.extend(row.gramine_origin());
        footnotes.refer(&name(row, room), notes)
    });
    let mut table = Table::new(title, names);
    table.column("time", members, |row| row.time());
    table.column("native", members, |row| row.native_time());
    table.column("ratio [95%]", members, |row| {
        row.time_ns.and(row.result.pairing.ratio).map(units::ratio)
    });
    table.column("calls", members, |row| row.time_ns.and(calls(row.result)));
    table.column("faults", members, |row| {
        row.time_ns.and(row.result.memory.faults).map(units::count)
    });
    table.column("est. on SGX", members, |row| row.estimated_time());
    let second = |row: &Row| rows.per_ecall(row).filter(|_| room == Room::Terminal);
    table.column("est. per ECALL", members, |row| {
        second(row)?.estimated_time()
    });
    table.column("per ECALL", members, |row| {
        second(row).filter(|row| row.estimate.is_none())?.time()
    });
    let needed_columns = table.header.len();
    table.column("rate", members, |row| rate(row, room));
    if room == Room::Terminal {
        table.narrow(NAME_WIDTH, needed_columns);
    }
    table
}

/// Bytes a second where the benchmark moves bytes. Otherwise a page has room for operations a second.
fn rate(row: &Row, room: Room) -> Option<String> {
    const BYTES: [&str; 5] = ["B/s", "kB/s", "MB/s", "GB/s", "TB/s"];
    const OPERATIONS: [&str; 4] = ["op/s", "kop/s", "Mop/s", "Gop/s"];
    let per_second = 1e9 / row.time_ns?;
    match units::bytes_per_second(row.result) {
        Some(bytes) => Some(units::with_prefix(bytes, &BYTES)),
        None => (room == Room::Page).then(|| units::with_prefix(per_second, &OPERATIONS)),
    }
}

/// The id, and the words that qualify its figures.
fn name(row: &Row, room: Room) -> String {
    let result = row.result;
    let name = match room {
        Room::Page => result.id.clone(),
        Room::Terminal => units::readable_id(result),
    };
    // On a terminal, the heading and the family's title have the other marks.
    let is_marked = room == Room::Page || result.runtime.kind == RuntimeKind::Interpreter;
    let mark = labels::mark(result).filter(|_| is_marked);
    let median = (result.role() == Role::RandomTime).then_some("median");
    let share = harness_share(row).map(|share| format!("harness {:.0}%", share * 100.0));
    let words = [row.gramine_mark().or(mark), median, share.as_deref()];
    let words: Vec<&str> = words.into_iter().flatten().collect();
    if words.is_empty() {
        name
    } else {
        format!("{name} ({})", words.join(", "))
    }
}

/// The share of a time that the harness's enclosing ECALL takes on slow hardware, if that is notable.
fn harness_share(row: &Row) -> Option<f64> {
    let harness_ns = row.result.counts.enclosing_ecalls? * SLOW_ECALL_NS;
    let share = (harness_ns / row.time_ns?).min(1.0);
    // A simulated time holds next to none of it, and an estimate none at all.
    (row.result.runtime.is_hardware() && share >= NOTABLE_SHARE).then_some(share)
}

/// The transitions of an operation, such as `1 E 2 O`. It is `None` where they were not counted.
fn calls(result: &Measurement) -> Option<String> {
    let counts = [(result.counts.ecalls?, "E"), (result.counts.ocalls?, "O")];
    let made = counts.iter().filter(|(count, _)| *count > 0.0);
    let words: Vec<String> = made
        .map(|(count, letter)| format!("{} {letter}", units::count(*count)))
        .collect();
    Some(if words.is_empty() {
        "0".to_owned()
    } else {
        words.join(" ")
    })
}

fn legend(rows: &Rows) -> String {
    let mut sentences = vec![format!(
        "Times and counts are for one operation, and a time is the {}. A ratio is measured in pairs, so \
         it can differ from the quotient of the two times. \"calls\" are ECALLs (E) and OCALLs (O).",
        labels::statistic(rows.record)
    )];
    if rows.measured().any(|row| harness_share(row).is_some()) {
        sentences.push(format!(
            "\"harness\" is the share of a time that the harness's enclosing ECALL takes at {} µs an ECALL.",
            SLOW_ECALL_NS / 1000.0
        ));
    }
    sentences.extend(rows.estimate_legend());
    sentences.join(" ")
}

/// The paired ratios of two variants. Their times are in the families' rows, and only there.
fn variants(rows: &Rows) -> impl Iterator<Item = Table> {
    let record = rows.record;
    let baseline = |pair: &Pairing| record.baseline(pair.result).and_then(Pairing::of);
    let baselines: HashSet<&String> = pairings(record)
        .filter_map(|pair| Some(&baseline(&pair)?.result.id))
        .collect();
    let shown = pairings(record).filter(|pair| !baselines.contains(&pair.result.id));
    let groups = grouped(shown.map(|pair| ((pair.variant, pair.other_variant), pair)));
    groups.into_iter().map(move |((variant, other), pairs)| {
        let title = format!("time of {variant} over {other}, paired");
        let mut table = Table::new(&title, pairs.iter().map(Pairing::name));
        table.column("ratio [95%]", &pairs, |pair| Some(units::ratio(pair.ratio)));
        table.column("faster", &pairs, |pair| {
            Some(shortened(
                pair.faster().map_or("neither", |(name, _)| name),
                LONGEST_VARIANT,
            ))
        });
        table.column("native ratio", &pairs, |pair| {
            Some(units::ratio(baseline(pair)?.ratio))
        });
        table
    })
}

/// The ids that have `status`, by reason.
pub(crate) fn reasons<'a>(rows: &Rows<'a>, status: Status) -> Vec<(&'a str, Vec<&'a str>)> {
    // A second answer that shares the fate of the first is not listed again.
    let is_listed = |result: &&Measurement| {
        let first = result.benchmark.inside.as_ref().and_then(|id| rows.get(id));
        result.status == status && first.is_none_or(|first| first.result.status != status)
    };
    let results = rows.record.results.iter().filter(is_listed);
    grouped(results.map(|result| (labels::reason(result), &*result.id)))
}

/// Everything that was skipped or failed, and why.
pub(crate) fn unmeasured(rows: &Rows) -> Vec<Block> {
    let lines = |status| {
        let reasons = reasons(rows, status).into_iter();
        reasons.map(|(reason, ids)| format!("{}: {reason}", ids.join(", ")))
    };
    let skipped = lines(Status::Skipped).map(|line| Block::Text(format!("skipped {line}")));
    let failed = lines(Status::Failed).map(|line| Block::Warning(format!("FAILED {line}")));
    skipped.chain(failed).collect()
}
