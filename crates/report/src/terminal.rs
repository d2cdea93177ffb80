//! What a run prints when measuring ends: one screen, or the full tables.

use sgx_bench_record::{Record, Status};
use sgx_bench_text::terminal::{WIDTH, shortened};

use crate::details::{self, Room};
use crate::document::{Block, terminal};
use crate::findings::{self, Topic, advice};
use crate::overview::Overview;
use crate::rows::Rows;
use crate::{labels, side_by_side, units};

/// With the paths of the run's files below it, a screen has at most 40 lines.
pub const MOST_LINES: usize = 35;

/// A selection of up to this many benchmarks is printed in full. Baselines do not count.
const FEW: usize = 20;

/// The table keeps this many columns for its names, and puts a longer name on a line of its own.
const NAME_WIDTH: usize = 30;

/// A longer text loses its middle on the screen.
const LONGEST_TEXT: usize = 8 * WIDTH;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Detail {
    Screen,
    /// The user chose the benchmarks, and gets the full tables if they are few.
    Filtered,
    Verbose,
}

pub fn after_run(record: &Record, topics: &[Topic], detail: Detail) -> String {
    let rows = Rows::on_server(record);
    let runtimes = rows.runtimes();
    let benchmarks = rows
        .all
        .iter()
        .filter(|row| runtimes.contains(&&row.result.runtime) && !rows.is_second_answer(row));
    match detail {
        Detail::Verbose => terminal(&whole(&rows, topics, Room::Terminal)),
        Detail::Filtered if benchmarks.count() <= FEW => {
            terminal(&whole(&rows, topics, Room::Terminal))
        }
        _ => screen(&rows, topics),
    }
}

/// Every table and finding. The warnings come last on a terminal, and first on a page.
pub(crate) fn whole(rows: &Rows, topics: &[Topic], room: Room) -> Vec<Block> {
    if let Some(program) = &rows.record.program {
        return crate::program::blocks(program, &rows.record.machine, &rows.profile);
    }
    let heading = labels::run(rows.record).map(Block::Text).into();
    let overview = Overview::of(rows, topics);
    let count = overview.lines.len().min(FEW);
    let mut table = overview.table(count);
    let (details, compact) = (
        details::blocks(rows, room),
        side_by_side::blocks(rows, topics),
    );
    let (findings, unmeasured) = (findings::blocks(rows, topics), details::unmeasured(rows));
    if room == Room::Terminal {
        table.narrow(NAME_WIDTH, 1);
    }
    let overview = match count {
        0 => Vec::new(),
        _ => [vec![Block::Table(table)], overview.legend(count)].concat(),
    };
    let every_result = vec![Block::Heading("Every result".into())];
    match room {
        Room::Terminal if rows.all.len() <= 2 * FEW => [
            heading,
            details,
            compact,
            findings,
            warnings(rows),
            unmeasured,
        ]
        .concat(),
        Room::Terminal => [
            heading,
            details,
            compact,
            findings,
            overview,
            warnings(rows),
            unmeasured,
        ]
        .concat(),
        Room::Page => [
            heading,
            warnings(rows),
            overview,
            findings,
            compact,
            every_result,
            details,
            unmeasured,
        ]
        .concat(),
    }
}

fn warnings(rows: &Rows) -> Vec<Block> {
    let lines = [
        labels::disclaimers(rows.record),
        labels::cautions(rows.record),
    ]
    .concat();
    lines.into_iter().map(Block::Warning).collect()
}

/// The overview, the advice and the failures, each as far as there is room.
fn screen(rows: &Rows, topics: &[Topic]) -> String {
    const TABLE: usize = 0;
    const ADVICE: usize = 1;
    const FAILURES: usize = 2;
    let (overview, failures) = (Overview::of(rows, topics), failures(rows));
    let advice = advice::for_user_code(rows, MOST_LINES);
    let render = |counts: [usize; 3]| {
        let mut blocks = Vec::from(
            labels::run(rows.record).map(|line| Block::Text(shortened(&line, 2 * WIDTH))),
        );
        if counts[TABLE] > 0 {
            let mut table = overview.table(counts[TABLE]);
            table
                .rows
                .iter_mut()
                .for_each(|row| row[0] = shortened(&row[0], WIDTH));
            table.narrow(NAME_WIDTH, 1);
            blocks.push(Block::Table(table));
            let advice = advice.iter().take(counts[ADVICE]);
            blocks.extend(advice.map(|text| Block::Text(shortened(text, LONGEST_TEXT))));
            blocks.extend(overview.legend(counts[TABLE]));
        }
        blocks.extend(warnings(rows));
        let (shown, rest) = failures.split_at(counts[FAILURES]);
        blocks.extend(
            shown
                .iter()
                .map(|(text, _)| Block::Warning(shortened(text, LONGEST_TEXT))),
        );
        let rest = rest.iter().map(|(_, count)| count).sum();
        let more = (rest > 0).then(|| {
            format!(
                "Also failed or skipped: {}. ",
                units::counted(rest, "result")
            )
        });
        blocks.push(Block::Note(
            more.unwrap_or_default() + "The report and --verbose have every result.",
        ));
        terminal(&blocks)
    };
    let mut counts =
        [overview.lines.len(), advice.len(), failures.len()].map(|count| count.min(MOST_LINES));
    // What gives way first, and down to how many.
    for (what, fewest) in [
        (ADVICE, 3),
        (FAILURES, 3),
        (TABLE, 10),
        (ADVICE, 1),
        (FAILURES, 2),
        (TABLE, 3),
        (ADVICE, 0),
        (FAILURES, 1),
        (TABLE, 0),
    ] {
        while counts[what] > fewest && render(counts).lines().count() > MOST_LINES {
            counts[what] -= 1;
        }
    }
    render(counts)
        .split_inclusive('\n')
        .take(MOST_LINES)
        .collect()
}

/// Each reason for which results failed or were skipped, with the number of those results.
fn failures(rows: &Rows) -> Vec<(String, usize)> {
    let mut lines = Vec::new();
    for (status, word) in [(Status::Failed, "FAILED"), (Status::Skipped, "skipped")] {
        for (reason, results) in details::reasons(rows, status) {
            let ids: Vec<String> = results
                .iter()
                .map(|result| shortened(&result.id, WIDTH - 10))
                .collect();
            lines.push((
                format!("{word} {}: {reason}", units::first_few(&ids)),
                ids.len(),
            ));
        }
    }
    lines
}
