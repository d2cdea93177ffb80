//! A GitHub Flavored Markdown table, with what its reader must know.

use crate::labels::{self, Labels};
use crate::units::{self, or_dash};
use sgx_bench_record::{Record, Status};
use sgx_bench_text::group::grouped;
use sgx_bench_text::plain;

const HEADER: &str = "\
| Benchmark | Time | Rate | Ratio to native (95% interval) | ECALLs | OCALLs | Remark |
|---|--:|--:|--:|--:|--:|---|
";

pub(super) fn render(record: &Record) -> String {
    let mut text = format!("CPU: {}\n\n", escape(&record.machine.cpu));
    for line in [record.disclaimers(), record.cautions()].concat() {
        text += &format!("{}\n\n", escape(&line));
    }
    text += HEADER;
    for result in &record.results {
        let mut cells = vec![escape(&result.id)];
        let remark = if result.status == Status::Ok {
            cells.extend([
                or_dash(result.median_ns, units::time),
                units::rate(result),
                or_dash(result.ratio, units::ratio),
                escape(&or_dash(result.ecalls, units::count)),
                escape(&or_dash(result.ocalls, units::count)),
            ]);
            record.mark(result).unwrap_or_default().to_owned()
        } else {
            cells.extend(["-"; 5].map(String::from));
            let word = if result.status == Status::Failed {
                "**failed**"
            } else {
                "skipped"
            };
            format!("{word}: {}", escape(labels::reason(result)))
        };
        text += &format!("| {} | {remark} |\n", cells.join(" | "));
    }
    text += "\nTimes and counts are per operation.\n";
    let notes = record
        .measured()
        .flat_map(|result| result.notes.iter().map(|note| (note, result.id.as_str())));
    for (note, ids) in grouped(notes) {
        text += &format!("\nOn {}: {}\n", escape(&ids.join(", ")), escape(note));
    }
    text
}

/// Keeps text from becoming markup, HTML, a link or the end of a cell. It must not begin a line.
fn escape(text: &str) -> String {
    let text = plain(text);
    let mut escaped = String::with_capacity(text.len());
    for (index, character) in text.char_indices() {
        let (before, after) = (&text[..index], &text[index + character.len_utf8()..]);
        let special = match character {
            '\\' | '`' | '*' | '[' | ']' | '|' | '~' | '$' | '@' | '#' => true,
            // Within a word it emphasises nothing, and ids stay legible in the source.
            '_' => {
                !(before.ends_with(char::is_alphanumeric)
                    && after.starts_with(char::is_alphanumeric))
            }
            ':' => after.starts_with('/'),
            '.' => before.ends_with("www"),
            _ => false,
        };
        match character {
            '<' => escaped += "&lt;",
            '>' => escaped += "&gt;",
            '&' => escaped += "&amp;",
            _ => escaped.extend(special.then_some('\\').into_iter().chain([character])),
        }
    }
    escaped
}
