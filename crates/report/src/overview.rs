//! The short table with which a run ends and a report opens.

use sgx_bench_record::{Role, RuntimeId};
use sgx_bench_text::group::grouped;
use sgx_bench_text::terminal::{WIDTH, shortened};

use crate::document::{Block, Table};
use crate::findings::Topic;
use crate::labels;
use crate::rows::{Row, Rows};
use crate::units;

/// On a terminal the table keeps this many columns for its names. A longer name may get a line of its own.
const NAME_WIDTH: usize = 30;

/// A wrapper's name is cut to this many columns, since only a row's first cell may be long.
const LONGEST_TITLE: usize = 20;

/// One benchmark in each runtime that measured it. It has at least one row.
pub(crate) struct Line<'a> {
    pub name: String,
    pub rows: Vec<&'a Row<'a>>,
}

pub(crate) struct Overview<'a> {
    rows: &'a Rows<'a>,
    runtimes: Vec<&'a RuntimeId>,
    pub lines: Vec<Line<'a>>,
    /// Whether the lines are the suite's questions. Otherwise they are benchmarks, the most slowed first.
    pub asks_questions: bool,
}

impl Line<'_> {
    fn marked_name(&self) -> String {
        let mark = self.rows.iter().find_map(|row| row.gramine_mark());
        mark.map_or(self.name.clone(), |mark| format!("{} ({mark})", self.name))
    }
}

impl<'a> Overview<'a> {
    /// A user's benchmarks if there are any, or else the suite's questions, or else whatever was measured.
    pub fn of(rows: &'a Rows<'a>, topics: &[Topic]) -> Self {
        let runtimes = rows.runtimes();
        let has_user_code = rows
            .record
            .results
            .iter()
            .any(|result| result.is_user_code());
        let questions = topics
            .iter()
            .flat_map(|topic| topic.questions)
            .filter(|_| !has_user_code);
        let answered = questions.filter_map(|question| {
            let mut answers = question.answers(rows);
            answers.retain(|row| runtimes.contains(&&row.result.runtime));
            let name = units::with_size(question.title, answers.first()?.result);
            Some(Line {
                name,
                rows: answers,
            })
        });
        let mut lines: Vec<Line> = answered.collect();
        let asks_questions = !lines.is_empty();
        if !asks_questions {
            lines = ranked(rows, has_user_code);
        }
        Self {
            rows,
            runtimes,
            lines,
            asks_questions,
        }
    }

    /// The first `count` lines. The columns that matter least come last.
    pub fn table(&self, count: usize) -> Table {
        let lines = &self.lines[..count];
        let title = if self.asks_questions {
            "operation"
        } else {
            "benchmark"
        };
        let mut table = Table::new(title, lines.iter().map(Line::marked_name));
        let column = |table: &mut Table, title: &str, cell: &dyn Fn(&Row) -> Option<String>| {
            table.column(title, lines, |line| {
                line.rows.iter().find_map(|row| cell(row))
            });
        };
        column(&mut table, "native", &|row| {
            row.native_time()
                .filter(|_| !row.result.runtime.is_native())
        });
        let [runtime] = self.runtimes[..] else {
            for &runtime in &self.runtimes {
                let is_its = |row: &Row| row.result.runtime == *runtime;
                let title = shortened(&runtime.name, LONGEST_TITLE);
                column(&mut table, &title, &|row| {
                    row.time().filter(|_| is_its(row))
                });
                column(&mut table, "its est.", &|row| {
                    row.estimated_time().filter(|_| is_its(row))
                });
            }
            return table;
        };
        column(&mut table, runtime.kind.name(), &|row| row.time());
        // A simulator's ratio is left out, because it would be taken for the cost of SGX.
        let measured = |row: &Row| row.measured_ratio().filter(|_| !runtime.is_simulated());
        let second = |row: &Row| self.rows.per_ecall(row);
        if self.has_second_answers() {
            column(&mut table, "inside", &measured);
            column(&mut table, "per ECALL", &|row| measured(second(row)?));
            column(&mut table, "est. inside", &|row| row.estimated_ratio());
            column(&mut table, "est. per ECALL", &|row| {
                second(row)?.estimated_ratio()
            });
        } else {
            column(&mut table, "vs native", &measured);
            column(&mut table, "est. on SGX", &|row| row.estimated_time());
            column(&mut table, "est. ratio", &|row| {
                row.estimated_ratio().filter(|_| !self.asks_questions)
            });
        }
        column(&mut table, "main cause", &|row| row.main_cause());
        table
    }

    /// The same table, with the columns that a terminal has room for.
    pub fn for_terminal(&self, count: usize) -> Table {
        let mut table = self.table(count);
        for row in &mut table.rows {
            row[0] = shortened(&row[0], WIDTH);
        }
        table.narrow(NAME_WIDTH, 1);
        table
    }

    fn has_second_answers(&self) -> bool {
        let mut rows = self.lines.iter().flat_map(|line| &line.rows);
        self.runtimes.len() == 1 && rows.any(|row| self.rows.per_ecall(row).is_some())
    }

    /// Says what the table of the first `count` lines shows.
    pub fn legend(&self, count: usize) -> Block {
        let mut sentences = Vec::new();
        if count < self.lines.len() {
            let all = units::counted(self.lines.len(), "benchmark");
            sentences.push(format!(
                "Of {all}, these are the {count} that SGX slows most."
            ));
        }
        let rows = || self.lines.iter().flat_map(|line| &line.rows);
        let is_unslowed = |row: &&Row| row.estimate.is_some() && row.main_cause().is_none();
        if self.lines.len() > 1 && !self.asks_questions && rows().all(is_unslowed) {
            sentences
                .push("No single cost of SGX adds 5% to any, so their order means little.".into());
        }
        if self.has_second_answers() {
            let answers = "\"inside\" is the time over native when the code runs inside the enclave, and \
                           \"per ECALL\" when each call is an ECALL.";
            sentences.push(answers.into());
            if rows().any(|row| row.result.benchmark.batch.is_some()) {
                sentences.push("With --batch, \"inside\" holds one ECALL for each batch.".into());
            }
        }
        let statistic = labels::statistic(self.rows.record);
        sentences.push(format!(
            "A time is for one operation, and is the {statistic}."
        ));
        sentences.extend(self.rows.estimate_legend());
        Block::Note(sentences.join(" "))
    }
}

/// A user's benchmarks or the suite's, the most slowed first.
pub(crate) fn ranked<'a>(rows: &'a Rows<'a>, of_user_code: bool) -> Vec<Line<'a>> {
    let runtimes = rows.runtimes();
    let shown = rows.all.iter().filter(|row| {
        let result = row.result;
        (row.time_ns.is_some() || row.estimate.is_some())
            && result.is_user_code() == of_user_code
            && result.role() != Role::Control
            && runtimes.contains(&&result.runtime)
            && !rows.is_second_answer(row)
    });
    let named = grouped(shown.map(|row| (units::with_size(row.result.name(), row.result), row)));
    let mut lines: Vec<Line> = named
        .into_iter()
        .map(|(name, rows)| Line { name, rows })
        .collect();
    lines.sort_by(|a, b| b.rows[0].slowdown().total_cmp(&a.rows[0].slowdown()));
    lines
}
