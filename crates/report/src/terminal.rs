//! What a run prints when measuring ends: one screen, or the full tables.

use sgx_bench_record::Record;

use crate::details::{self, Room};
use crate::document::{Block, terminal};
use crate::findings::{self, Topic};
use crate::overview::Overview;
use crate::rows::{Row, Rows};
pub use crate::screen::MOST_LINES;
use crate::{labels, program, screen, side_by_side};

/// A selection of up to this many benchmarks is printed in full. Baselines do not count.
const FEW: usize = 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Detail {
    Screen,
    /// The user chose the benchmarks, and gets the full tables if they are few.
    Filtered,
    Verbose,
}

pub fn after_run(record: &Record, topics: &[Topic], detail: Detail) -> String {
    let rows = Rows::on_server(record);
    match detail {
        Detail::Screen => screen::render(&rows, topics),
        Detail::Filtered if !are_few(&rows) => screen::render(&rows, topics),
        _ => terminal(&whole(&rows, topics, Room::Terminal)),
    }
}

fn are_few(rows: &Rows) -> bool {
    let runtimes = rows.runtimes();
    let counts =
        |row: &&Row| runtimes.contains(&&row.result.runtime) && !rows.is_second_answer(row);
    rows.all.iter().filter(counts).count() <= FEW
}

/// Every table and finding. What matters most comes last on a terminal, and first on a page.
pub(crate) fn whole(rows: &Rows, topics: &[Topic], room: Room) -> Vec<Block> {
    if let Some(observed) = &rows.record.program {
        return program::blocks(observed, &rows.record.machine, &rows.profile);
    }
    let overview = Overview::of(rows, topics);
    let count = overview.lines.len().min(FEW);
    let opening = match room {
        Room::Page if count > 0 => Some(overview.table(count)),
        Room::Terminal if count > 0 && !are_few(rows) => Some(overview.for_terminal(count)),
        _ => None,
    };
    let opening = opening.map(|table| vec![Block::Table(table), overview.legend(count)]);
    let mut parts = [
        details::blocks(rows, room),
        side_by_side::blocks(rows, topics),
        findings::blocks(rows, topics, false),
        opening.unwrap_or_default(),
        labels::warnings(rows.record),
    ];
    if room == Room::Page {
        parts[0].insert(0, Block::Heading("Every result".into()));
        parts.reverse();
    }
    let heading = labels::run(rows.record).map(Block::Text).into();
    [heading, parts.concat(), details::unmeasured(rows)].concat()
}
