//! A comparison, for a terminal or for a comment on a pull request.

use sgx_bench_compare::{Comparison, Quantity, Row, TimesLeftOut, Verdict, alike_times};
use sgx_bench_record::{Measurement, Status};
use sgx_bench_text::group::distinct;

use crate::document::{self, Block, Table};
use crate::units::{self, or_dash};
use crate::{facts, labels};

const LEGEND: &str = "A row shows the paired ratio to native, unless it names another figure. The change in \
    a time is relative to the control's.";

const LEGEND_OF_ALL: &str = "\"noise\" is beyond the threshold, but within what two runs of one build can \
    differ. Page touch, the control and results without a ratio are not gated.";

const NOT_COMPARABLE: &str = "Two figures are not comparable if their baseline, batch or emulated EPC \
    differs. Nor is a simulator's overhead if the CPU, its mitigations or the XFRM differ.";

const DOUBTFUL_PERCENT: f64 = 20.0;
const IN_DOUBT: &str =
    "A time rose, and its rounds are too noisy to judge it. Measure again on a quieter machine.";
const NEIGHBOUR: &str = "Other work shared the CPU's core throughout one of the runs. That can hide a change \
    in time of up to a factor of two. Measure again.";

/// Lists what changed and counts the rest, or with `all` lists every benchmark. The verdict comes last,
/// where a CI log is read first.
pub fn text(comparison: &Comparison, all: bool) -> String {
    let slower = comparison
        .rows
        .iter()
        .filter(|row| row.verdict == Verdict::Slower);
    let regressions =
        slower.map(|row| Block::Text(format!("Regression: {}: {}", name(row), change(row))));
    let parts = [
        setups(comparison),
        table(comparison, all),
        details(comparison),
        regressions.collect(),
        counts(comparison),
        vec![verdict(comparison)],
    ];
    document::terminal(&parts.concat())
}

/// The verdict comes first, where a comment is read first.
pub fn markdown(comparison: &Comparison, all: bool) -> String {
    let heading = vec![
        Block::Heading("sgx-bench compare".into()),
        verdict(comparison),
    ];
    let parts = [
        heading,
        counts(comparison),
        table(comparison, all),
        details(comparison),
        setups(comparison),
    ];
    document::markdown(&parts.concat())
}

fn setups(comparison: &Comparison) -> Vec<Block> {
    let differences = facts::differences(comparison.old, comparison.new);
    let table = Table::new(
        "The set-ups differ (old -> new):",
        differences.iter().map(|line| format!("  {line}")),
    );
    Vec::from_iter((!differences.is_empty()).then_some(Block::Table(table)))
}

/// Whether a time rose so much that it must not pass unseen, although noise can explain it.
fn is_in_doubt(row: &Row) -> bool {
    (row.quantity, row.verdict) == (Quantity::Time, Verdict::Noise)
        && row.change_percent > Some(DOUBTFUL_PERCENT)
}

fn table(comparison: &Comparison, all: bool) -> Vec<Block> {
    let is_news = |row: &&Row| match row.verdict {
        _ if is_in_doubt(row) => true,
        Verdict::Steady | Verdict::Noise | Verdict::NotGated | Verdict::StillFails => all,
        Verdict::NotComparable => {
            all || row
                .change_percent
                .is_some_and(|change| change.abs() > comparison.fail_over_percent)
        }
        _ => true,
    };
    let rows: Vec<&Row> = comparison.rows.iter().filter(is_news).collect();
    let mut table = Table::new("benchmark", rows.iter().map(|row| name(row)));
    for (side, title) in ["old time", "new time"].into_iter().enumerate() {
        table.column(title, &rows, |row| times_ns(row)[side].map(units::time));
    }
    for (side, title) in ["old", "new"].into_iter().enumerate() {
        table.column(title, &rows, |row| figure(row.quantity, sides(row)[side]?));
    }
    table.column("change", &rows, |row| Some(change(row)));
    table.column("verdict", &rows, |row| Some(word(row.verdict).into()));
    let legend = if all {
        format!("{LEGEND} {LEGEND_OF_ALL}")
    } else {
        LEGEND.into()
    };
    if rows.is_empty() {
        Vec::new()
    } else {
        vec![Block::Table(table), Block::Note(legend)]
    }
}

fn details(comparison: &Comparison) -> Vec<Block> {
    let (mut lines, records) = (Vec::new(), [comparison.old, comparison.new]);
    for (title, ids) in [
        ("Added", &comparison.added),
        ("Missing", &comparison.missing),
    ] {
        lines.extend((!ids.is_empty()).then(|| format!("{title}: {}", units::first_few(ids))));
    }
    lines.extend(distinct(records.into_iter().flat_map(labels::disclaimers)));
    for (title, record) in ["Old", "New"].into_iter().zip(records) {
        lines.extend(
            labels::cautions(record)
                .iter()
                .map(|caution| format!("{title}: {caution}")),
        );
    }
    let rows = || comparison.rows.iter();
    lines.extend(
        rows()
            .any(|row| row.verdict == Verdict::NotComparable)
            .then(|| NOT_COMPARABLE.into()),
    );
    lines.extend(comparison.had_neighbour.then(|| NEIGHBOUR.into()));
    lines.extend(rows().any(is_in_doubt).then(|| IN_DOUBT.into()));
    match rows()
        .filter(|row| row.verdict.is_judged() && row.lacks_rounds)
        .count()
    {
        0 => {}
        count => lines.push(format!(
            "Judged by fixed deviations, because a record has too few rounds: {count}."
        )),
    }
    lines.extend(rows().filter_map(|row| {
        let status = match row.verdict {
            Verdict::NowFails => "Now fails",
            Verdict::StillFails => "Still fails",
            Verdict::NowSkipped => "Now skipped",
            _ => return None,
        };
        Some(format!(
            "{status}: {}: {}",
            row.new.id,
            labels::reason(row.new)
        ))
    }));
    lines.into_iter().map(Block::Text).collect()
}

fn counts(comparison: &Comparison) -> Vec<Block> {
    let line = |title: &str, quantities: &[Quantity]| {
        // A baseline has no ratio, and so is not one that was left out.
        let has_figure =
            |row: &&Row| row.quantity != Quantity::Ratio || row.change_percent.is_some();
        let rows = comparison
            .rows
            .iter()
            .filter(|row| quantities.contains(&row.quantity));
        let verdicts: Vec<Verdict> = rows.filter(has_figure).map(|row| row.verdict).collect();
        let tallies = [
            (Verdict::Slower, "slower"),
            (Verdict::Faster, "faster"),
            (Verdict::Noise, "within noise"),
            (
                Verdict::Steady,
                &format!("within {}%", comparison.fail_over_percent),
            ),
            (Verdict::NotComparable, "not comparable"),
            (Verdict::NotGated, "not gated"),
        ]
        .map(|(verdict, words)| {
            let count = verdicts.iter().filter(|other| **other == verdict).count();
            (count > 0).then(|| format!("{count} {words}"))
        });
        units::list(tallies.into_iter().flatten()).map(|tallies| format!("{title}: {tallies}."))
    };
    let no_ratio = || "No ratio was judged: the records share none.".to_owned();
    let no_time = comparison.times_left_out.map(|why| {
        let reason = match why {
            TimesLeftOut::NotAsked => "no code of yours differs. --times compares them",
            TimesLeftOut::OtherMachine => {
                "the records come from different machines. Your code may be slower"
            }
            TimesLeftOut::NoControl => "a record has no measured control. Your code may be slower",
        };
        format!("Times were not compared, because {reason}.")
    });
    let lines = [
        Some(line("Ratios to native", &[Quantity::Ratio]).unwrap_or_else(no_ratio)),
        line("Times", &[Quantity::Time]).or(no_time),
        line(
            "Counts of OCALLs, bytes and faults",
            &[Quantity::Ocalls, Quantity::Bytes, Quantity::Faults],
        ),
    ];
    lines.into_iter().flatten().map(Block::Text).collect()
}

fn verdict(comparison: &Comparison) -> Block {
    let any = |verdict| comparison.rows.iter().any(|row| row.verdict == verdict);
    let causes = [
        (!comparison.new.complete).then_some("the new record is incomplete"),
        any(Verdict::Slower).then_some("a benchmark got slower"),
        any(Verdict::NowFails).then_some("a benchmark now fails"),
    ];
    Block::Warning(
        match units::list(causes.into_iter().flatten().map(String::from)) {
            None => "The gate passes.".to_owned(),
            Some(causes) => format!("The gate FAILS: {causes}."),
        },
    )
}

fn name(row: &Row) -> String {
    let emulated = if row.new.is_emulated() {
        " (emulated)"
    } else {
        ""
    };
    let quantity = match row.quantity {
        Quantity::Ratio => "",
        Quantity::Time => " (time)",
        Quantity::Ocalls => " (OCALLs)",
        Quantity::Bytes => " (bytes copied)",
        Quantity::Faults => " (faults)",
    };
    format!("{}{emulated}{quantity}", row.new.id)
}

/// The old result and the new, where they were measured.
fn sides<'a>(row: &Row<'a>) -> [Option<&'a Measurement>; 2] {
    [row.old, Some(row.new)].map(|side| side.filter(|result| result.status == Status::Ok))
}

fn times_ns(row: &Row) -> [Option<f64>; 2] {
    let [old, new] = sides(row);
    match old.zip(new).and_then(|(old, new)| alike_times(old, new)) {
        Some((old, new)) => [Some(old), Some(new)],
        None => [old, new].map(|side| side?.time_ns()),
    }
}

fn figure(quantity: Quantity, result: &Measurement) -> Option<String> {
    let ratio = result.pairing.ratio.filter(|_| quantity == Quantity::Ratio);
    let ratio = ratio
        .map(units::ratio_figures)
        .map(|[value, ..]| value + "×");
    ratio.or(quantity.count(result).map(units::count))
}

fn change(row: &Row) -> String {
    match row.change_percent {
        None if row.verdict.is_judged() => "from 0".to_owned(),
        change => or_dash(change, units::percent),
    }
}

fn word(verdict: Verdict) -> &'static str {
    match verdict {
        Verdict::Slower => "SLOWER",
        Verdict::Faster => "faster",
        Verdict::Steady => "ok",
        Verdict::Noise => "noise",
        Verdict::NotComparable => "not comparable",
        Verdict::NotGated => "not gated",
        Verdict::NowFails => "NOW FAILS",
        Verdict::StillFails => "still fails",
        Verdict::NowSkipped => "now skipped",
        Verdict::NowRuns => "now runs",
    }
}
