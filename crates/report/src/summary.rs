//! The summary that ends a run: the findings, as many as fit into 30 lines.

use sgx_bench_record::{Record, Status};
use sgx_bench_text::group::distinct;
use sgx_bench_text::plain;
use sgx_bench_text::terminal::WIDTH;
use textwrap::core::display_width;

use crate::estimate::Estimates;
use crate::figures::Statistic;
use crate::findings::{Answer, Topic, answers};
use crate::labels::Labels;

pub const MOST_LINES: usize = 30;

/// The most lines of the heading or of one warning. Only very long names in a record reach it.
const MOST_LINES_OF_A_REMARK: usize = 3;

pub fn render(record: &Record, topics: &[Topic]) -> String {
    let answers = answers(record, topics);
    let runtimes = distinct(answers.iter().map(|answer| answer.runtime));
    let remark = |text: &String| {
        let lines = wrapped(text, "", "    ").into_iter();
        lines.take(MOST_LINES_OF_A_REMARK)
    };
    let heading: Vec<String> = remark(&heading(record, &runtimes)).collect();
    let warnings: Vec<String> = warnings(record).iter().flat_map(remark).collect();
    let room = MOST_LINES.saturating_sub(heading.len() + warnings.len());
    let body = body(&answers, topics, runtimes.len() > 1, room);
    [heading, body, warnings].concat().join("\n") + "\n"
}

fn heading(record: &Record, runtimes: &[&str]) -> String {
    let statistic = Statistic::of(record).in_words();
    match runtimes {
        [] => format!(
            "Summary: {} results were measured, and no finding rests on them.",
            record.measured().count()
        ),
        [runtime] => format!(
            "Summary for {}. Each time is the {statistic}.",
            record.runtime_label(runtime)
        ),
        _ => format!("Summary. Each time is the {statistic}."),
    }
}

fn warnings(record: &Record) -> Vec<String> {
    let failed = record
        .results
        .iter()
        .filter(|result| result.status == Status::Failed);
    let failures = match failed.count() {
        0 => None,
        1 => Some("1 benchmark FAILED. The reason is below the table.".to_owned()),
        count => Some(format!(
            "{count} benchmarks FAILED. The reasons are below the table."
        )),
    };
    let mut disclaimers = record.disclaimers();
    // The first disclaimer is the simulators', and sharing its lines leaves more for the findings.
    if let Some((simulated, legend)) = disclaimers
        .first_mut()
        .zip(Estimates::on_server(record).legend())
    {
        *simulated += &format!(" {legend}");
    }
    let warnings = [disclaimers, record.cautions()].concat();
    warnings.into_iter().chain(failures).collect()
}

/// The findings by topic, in at most `room` lines.
fn body(answers: &[Answer], topics: &[Topic], name_runtimes: bool, room: usize) -> Vec<String> {
    let margin = answers
        .iter()
        .map(|answer| display_width(answer.title) + 2)
        .max()
        .unwrap_or(0);
    let indent = " ".repeat(margin);
    let findings: Vec<Vec<Vec<String>>> = answers
        .iter()
        .map(|answer| {
            let lines = |(rank, finding): (usize, &String)| match (name_runtimes, rank) {
                (true, 0) => wrapped(
                    &format!("{}: {finding}", answer.runtime),
                    &indent,
                    &format!("{indent}  "),
                ),
                (true, _) => wrapped(finding, &format!("{indent}  "), &format!("{indent}  ")),
                (false, _) => wrapped(finding, &indent, &indent),
            };
            answer.findings.iter().enumerate().map(lines).collect()
        })
        .collect();
    let all: usize = findings.iter().map(Vec::len).sum();
    let mut kept = fitting(&findings, room);
    if kept.iter().sum::<usize>() < all {
        kept = fitting(&findings, room.saturating_sub(1));
    }

    let mut body = Vec::new();
    for title in distinct(topics.iter().map(|topic| topic.title)) {
        let start = body.len();
        for ((answer, findings), kept) in answers.iter().zip(&findings).zip(&kept) {
            if answer.title == title {
                body.extend(findings[..*kept].concat());
            }
        }
        if let Some(first) = body.get_mut(start) {
            *first = format!("{title:margin$}{}", &first[margin..]);
        }
    }
    match all - kept.iter().sum::<usize>() {
        0 => {}
        1 => body.push("The report has 1 more finding.".to_owned()),
        count => body.push(format!("The report has {count} more findings.")),
    }
    body
}

/// How many findings of each answer fit into `room` lines. Every answer gets its first before any gets
/// its second.
fn fitting(answers: &[Vec<Vec<String>>], mut room: usize) -> Vec<usize> {
    let mut kept = vec![0; answers.len()];
    for rank in 0..MOST_LINES {
        for (findings, kept) in answers.iter().zip(&mut kept) {
            if let Some(lines) = findings
                .get(rank)
                .filter(|lines| *kept == rank && lines.len() <= room)
            {
                room -= lines.len();
                *kept += 1;
            }
        }
    }
    kept
}

fn wrapped(text: &str, first_indent: &str, later_indent: &str) -> Vec<String> {
    let options = textwrap::Options::new(WIDTH)
        .initial_indent(first_indent)
        .subsequent_indent(later_indent)
        .word_splitter(textwrap::WordSplitter::NoHyphenation);
    textwrap::wrap(&plain(text), options)
        .into_iter()
        .map(String::from)
        .collect()
}
