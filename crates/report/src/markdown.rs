//! GitHub Flavored Markdown in which a record's text stays text.

use sgx_bench_text::plain;

/// A table from a header and its rows. The first column is aligned left, and the others right.
pub fn table(rows: &[Vec<String>]) -> String {
    let mut text = String::new();
    for (number, row) in rows.iter().enumerate() {
        let cells: Vec<String> = row.iter().map(|cell| escape(cell)).collect();
        text += &format!("| {} |\n", cells.join(" | "));
        if number == 0 {
            text += &format!("|---|{}\n", "--:|".repeat(row.len().saturating_sub(1)));
        }
    }
    text
}

/// Keeps text from becoming markup, HTML, a link or the end of a cell. It must not begin a line.
pub fn escape(text: &str) -> String {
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
