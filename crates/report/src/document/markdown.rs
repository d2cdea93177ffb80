//! GitHub Flavored Markdown in which a record's text stays text.

use sgx_bench_text::plain;

use super::{Block, Table};

pub fn markdown(blocks: &[Block]) -> String {
    let parts = blocks.iter().map(|block| match block {
        Block::Heading(text) => format!("### {}\n", escape(text)),
        Block::Text(text) | Block::Note(text) => format!("{}\n", escape(text)),
        Block::Warning(text) => format!("**{}**\n", escape(text)),
        Block::Command(text) => format!("    {}\n", plain(text)),
        Block::Table(rows) => table(rows),
    });
    parts.collect::<Vec<_>>().join("\n")
}

/// The first column is aligned left, and the others right.
fn table(table: &Table) -> String {
    let line = |row: &Vec<String>| {
        let cells: Vec<String> = row.iter().map(|cell| escape(cell)).collect();
        format!("| {} |\n", cells.join(" | "))
    };
    let rule = format!("|---|{}\n", "--:|".repeat(table.header.len() - 1));
    line(&table.header) + &rule + &table.rows.iter().map(line).collect::<String>()
}

/// Keeps text from becoming markup, HTML, a link or the end of a cell.
fn escape(text: &str) -> String {
    let text = plain(text.trim());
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
            // These would begin a list or a rule.
            '-' | '+' => index == 0 && after.starts_with([' ', '-']),
            '.' | ')' if after.starts_with(' ') => before.parse::<u64>().is_ok(),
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
