//! Text on its way to a terminal.

use std::borrow::Cow;

/// What stands beside every simulated figure.
pub(crate) const SIMULATED: &str = "Simulated: these figures are not hardware costs.";

/// Removes cursor and colour sequences, as live output holds them.
pub(crate) fn without_escapes(line: &str) -> Cow<'_, str> {
    if !line.contains('\x1b') {
        return line.into();
    }
    let mut pieces = line.split("\x1b[");
    let mut plain = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let mut rest = piece
            .trim_start_matches(|c| (' '..='?').contains(&c))
            .chars();
        rest.next();
        plain.push_str(rest.as_str());
    }
    plain.into()
}

/// One line of bounded length that cannot steer a terminal.
pub(crate) fn printable(text: &str) -> String {
    shortened(text, 500)
}

/// A piece of a file, to show in a message.
pub(crate) fn quoted(text: &str) -> String {
    format!("`{}`", shortened(text, 60))
}

fn shortened(text: &str, max_chars: usize) -> String {
    let mut chars = text.chars().map(|c| match c {
        '\t' => ' ',
        '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => '?',
        c if c.is_control() => '?',
        c => c,
    });
    let mut shown: String = chars.by_ref().take(max_chars).collect();
    if chars.next().is_some() {
        shown.push_str("...");
    }
    shown
}

/// Lays out rows in right-aligned columns.
pub(crate) fn table<const N: usize>(rows: &[[String; N]]) -> String {
    let widths: [usize; N] = std::array::from_fn(|column| {
        let cells = rows.iter().map(|row| row[column].chars().count());
        cells.max().unwrap_or(0)
    });
    let line = |row: &[String; N]| {
        let cells = row.iter().zip(widths);
        let cells: Vec<_> = cells
            .map(|(cell, width)| format!("{cell:>width$}"))
            .collect();
        cells.join("  ") + "\n"
    };
    rows.iter().map(line).collect()
}
