//! A record in GitHub Flavored Markdown: its findings, the compact tables, and every result.

use sgx_bench_record::{Measurement, Record, Status};
use sgx_bench_text::group::grouped;

use crate::estimate::Estimates;
use crate::figures::{self, Statistic};
use crate::findings::{Topic, answers};
use crate::labels::{self, Labels};
use crate::markdown::escape;
use crate::side_by_side::{self, Table};
use crate::units::{self, or_dash};

pub(super) fn render(record: &Record, topics: &[Topic]) -> String {
    let mut parts = vec![format!("CPU: {}\n", escape(&record.machine.cpu))];
    let warnings = [record.disclaimers(), record.cautions()].concat();
    parts.extend(warnings.iter().map(|line| escape(line) + "\n"));
    let estimates = Estimates::on_server(record);
    parts.extend(
        estimates
            .long_legend()
            .iter()
            .map(|text| escape(text) + "\n"),
    );
    let answers = answers(record, topics);
    for (runtime, answers) in grouped(answers.iter().map(|answer| (answer.runtime, answer))) {
        let mut list = format!(
            "### Findings for {}\n\n",
            escape(&record.runtime_label(runtime))
        );
        for answer in answers {
            let findings = escape(&answer.findings.join(" "));
            list += &format!("- **{}:** {findings}\n", escape(answer.title));
        }
        parts.push(list);
    }
    parts.extend(
        side_by_side::all(record, topics)
            .iter()
            .map(Table::markdown),
    );
    parts.push(results(record, &estimates));
    parts.push(escape(&figures::legend(record)) + "\n");
    let notes = record.measured().flat_map(|result| {
        let notes = figures::notes(record, result).into_iter();
        notes.map(|note| (note, result.id.as_str()))
    });
    for (note, ids) in grouped(notes) {
        parts.push(format!(
            "On {}: {}\n",
            escape(&ids.join(", ")),
            escape(note)
        ));
    }
    parts.join("\n")
}

fn results(record: &Record, estimates: &Estimates) -> String {
    let header = format!(
        "### Every result\n\n\
         | Benchmark | Time ({}) | Rate | Ratio to native (95% interval) | ECALLs | OCALLs | Remark |\n\
         |---|--:|--:|--:|--:|--:|---|\n",
        Statistic::of(record).in_words()
    );
    let rows = record
        .results
        .iter()
        .map(|result| row(record, estimates, result));
    header + &rows.collect::<String>()
}

fn row(record: &Record, estimates: &Estimates, result: &Measurement) -> String {
    let mut cells = vec![escape(&result.id)];
    let remark = if result.status == Status::Ok {
        cells.extend([
            or_dash(result.time_ns(), units::time),
            units::rate(result),
            or_dash(result.ratio, units::ratio),
            escape(&or_dash(result.own_ecalls(), units::count)),
            escape(&or_dash(result.ocalls, units::count)),
        ]);
        let remarks = units::size(result)
            .into_iter()
            .chain(record.mark(result).map(String::from));
        remarks
            .chain(figures::qualifiers(record, result))
            .chain(
                estimates
                    .of(result)
                    .map(|estimate| escape(&format!("est. {}", estimate.figure()))),
            )
            .collect::<Vec<_>>()
            .join(", ")
    } else {
        cells.extend(["-"; 5].map(String::from));
        let word = if result.status == Status::Failed {
            "**failed**"
        } else {
            "skipped"
        };
        format!("{word}: {}", escape(labels::reason(result)))
    };
    format!("| {} | {remark} |\n", cells.join(" | "))
}
