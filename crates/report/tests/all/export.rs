use std::collections::HashMap;

use crate::common::*;
use serde_json::{Value, json};
use sgx_bench_record::{Record, Status};
use sgx_bench_report::export::{Format, render};

fn sample() -> Record {
    let mut results = pair("ecall_empty/RT", "gramine-direct", 2.5, 2.0).to_vec();
    let failed = unmeasured(
        "spawn_fork/RT",
        "gramine-direct",
        Status::Failed,
        "no child, \"none\"",
    );
    results.push(with(failed, |it| it.times.median_ns = Some(777.0)));
    reloaded(&record(results))
}

fn csv_rows(record: &Record) -> Vec<HashMap<String, String>> {
    let text = render(record, Format::Csv, &[]).unwrap();
    csv::Reader::from_reader(text.as_bytes())
        .deserialize()
        .map(Result::unwrap)
        .collect()
}

fn parsed(format: Format) -> Value {
    render(&sample(), format, &[]).unwrap().parse().unwrap()
}

#[test]
fn csv_has_plain_numbers_and_leaves_the_unmeasured_empty() {
    let rows = csv_rows(&sample());
    let column = |name: &str| {
        rows.iter()
            .map(|row| row[name].as_str())
            .collect::<Vec<_>>()
    };
    assert_eq!(column("median_ns"), ["2.5", "5", ""]);
    assert_eq!(column("ratio_low"), ["", "1.99", ""]);
    assert_eq!(
        column("operations_per_second"),
        ["400000000", "200000000", ""]
    );
    assert_eq!(column("ocalls_per_operation"), ["", "0", ""]);
    assert_eq!(column("simulated"), ["false", "true", "true"]);
    assert_eq!(column("reason"), ["", "", "no child, \"none\""]);
}

#[test]
fn csv_keeps_the_released_columns_and_adds_new_ones_at_the_end() {
    let record = Record::parse(include_str!("../data/format-1.json")).unwrap();
    let (now, released) = (
        render(&record, Format::Csv, &[]).unwrap(),
        include_str!("../data/format-1.csv"),
    );
    assert_eq!(now.lines().count(), released.lines().count());
    for (now, released) in now.lines().zip(released.lines()) {
        assert!(now.starts_with(&format!("{released},")), "{now}");
    }

    let mut record = sample();
    set_rounds(&mut record.results[1], &[0.5, 1.0, 2.0]);
    let rows = csv_rows(&record);
    let cells = |row: usize| ["median_ns", "best_ns", "rounds"].map(|name| &rows[row][name]);
    assert_eq!(cells(0), ["2.5", "", ""]);
    assert_eq!(cells(1), ["5", "2.5", "3"]);
}

#[test]
fn no_cell_is_a_formula_whatever_the_separator() {
    let mut record = hostile();
    for (result, reason) in record
        .results
        .iter_mut()
        .zip(["+1", "-1", "@A1", "\t=1", "a;\"=1"])
    {
        result.reason = Some(reason.into());
    }
    let rows = csv_rows(&record);
    assert_eq!(rows.len(), record.results.len());
    assert_eq!(rows[0]["reason"], "'+1");
    for piece in rows
        .iter()
        .flat_map(HashMap::values)
        .flat_map(|cell| cell.split(';'))
    {
        assert!(
            !piece
                .trim_start_matches([' ', '"'])
                .starts_with(['=', '+', '-', '@']),
            "{piece}"
        );
    }
}

#[test]
fn markdown_is_a_table_with_its_marks() {
    let text = render(&sample(), Format::Markdown, &[]).unwrap();
    assert_has(
        &text,
        "Simulated figures are not hardware costs: gramine-direct.",
    );
    assert_has(
        &text,
        "| ecall_empty/gramine-direct (simulated) \\*1 | 5.00 ns | 2.50 ns | 2.00 \\[1.99, 2.01\\] | 1 E |",
    );
    assert_has(&text, "**FAILED spawn_fork/gramine-direct: no child");
}

#[test]
fn text_stays_text_in_markdown() {
    let mut record = hostile();
    record.machine.cpu = "_a_ **b** `c` https://d www.e &lt;".into();
    let text = render(&record, Format::Markdown, &[]).unwrap();
    assert_has(
        &text,
        r"CPU: \_a\_ \*\*b\*\* \`c\` https\://d www\.e &amp;lt;",
    );
    assert!(!text.contains(['<', '\u{1b}']) && !text.contains("[a](b)") && !text.contains("\n# "));
    for table in text.split("\n\n").filter(|block| block.starts_with('|')) {
        let cells = |row: &str| row.replace(r"\|", "").matches('|').count();
        let header = cells(table.lines().next().unwrap());
        assert!(table.lines().all(|row| cells(row) == header), "{table}");
    }
}

#[test]
fn a_name_cannot_begin_a_list_in_markdown() {
    for (name, start) in [("- a", r"\- a"), ("12. a", r"12\. a"), ("    a", "a")] {
        let record = record(user_code(name, "sim-builtin", 10.0, 200.0).into());
        let text = render(&record, Format::Markdown, &[]).unwrap();
        assert!(text.contains(&format!("\n{start}: Its ECALL")), "{text}");
    }
}

#[test]
fn bencher_gets_measures_by_benchmark() {
    let expected = json!({
        "ecall_empty/native": {"latency": {"value": 2.5}},
        "ecall_empty/gramine-direct": {
            "latency": {"value": 5.0},
            "ratio": {"value": 2.0, "lower_value": 1.99, "upper_value": 2.01},
            "simulated": {"value": 1.0},
        },
    });
    assert_eq!(parsed(Format::Bencher), expected);
}

#[test]
fn github_gets_entries_of_which_smaller_is_better() {
    let extra = "CPU: Planted CPU\nSimulated figures are not hardware costs.";
    let expected = json!([
        {"name": "ecall_empty/native", "unit": "ns/op", "value": 2.5, "extra": "CPU: Planted CPU"},
        {"name": "ecall_empty/gramine-direct", "unit": "ns/op (simulated)", "value": 5.0, "extra": extra},
        {"name": "ecall_empty/gramine-direct ratio", "unit": "times native (simulated)", "value": 2.0,
         "range": "1.990 to 2.010", "extra": extra},
    ]);
    assert_eq!(parsed(Format::Github), expected);
}
