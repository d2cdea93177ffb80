//! Everything that a run prints about its record, from the table to the summary.

use sgx_bench_record::{Record, Role};
use sgx_bench_text::group::distinct;

use crate::findings::Topic;
use crate::labels::Labels;
use crate::side_by_side::{self, Table};
use crate::{summary, table};

/// A run of more families than this is an overview, which the tables of one experiment would lengthen.
const FAMILIES_OF_AN_EXPERIMENT: usize = 2;

/// The output of a run. The control has a row only with `show_control`.
pub fn after_run(record: &Record, topics: &[Topic], show_control: bool) -> String {
    let results = record
        .measured()
        .filter(|result| result.role() != Role::Control);
    let families = distinct(results.map(|result| result.family_name()));
    let tables = if families.len() <= FAMILIES_OF_AN_EXPERIMENT {
        side_by_side::all(record, topics)
    } else {
        let runtimes = side_by_side::runtimes(record, topics);
        runtimes
            .into_iter()
            .filter(|_| record.runtimes_under_test().len() > 1)
            .collect()
    };
    render(record, topics, show_control, &tables)
}

/// The output of a run with the control and every table, whatever the run selected.
pub fn whole(record: &Record, topics: &[Topic]) -> String {
    render(record, topics, true, &side_by_side::all(record, topics))
}

fn render(record: &Record, topics: &[Topic], show_control: bool, tables: &[Table]) -> String {
    let mut parts = vec![table::render(record, show_control)];
    parts.extend(tables.iter().map(Table::text));
    parts.push(summary::render(record, topics));
    parts.join("\n")
}
