//! Formats text for messages and tables.

use std::borrow::Cow;

use sgx_bench_text::plain;

/// The label of every simulated figure.
pub(crate) const SIMULATED: &str = "Simulated: these figures are not hardware costs.";

/// Removes cursor and colour sequences, which live output contains.
pub(crate) fn without_escapes(line: &str) -> Cow<'_, str> {
    if !line.contains('\x1b') {
        return line.into();
    }
    let mut pieces = line.split("\x1b[");
    let mut kept = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let mut rest = piece
            .trim_start_matches(|c| (' '..='?').contains(&c))
            .chars();
        rest.next();
        kept.push_str(rest.as_str());
    }
    kept.into()
}

/// One line of bounded length that is safe to print.
pub(crate) fn printable(text: &str) -> String {
    shortened(text, 500)
}

/// A piece of a file, to show in a message.
pub(crate) fn quoted(text: &str) -> String {
    format!("`{}`", shortened(text, 60))
}

fn shortened(text: &str, max_chars: usize) -> String {
    match text.char_indices().nth(max_chars) {
        Some((end, _)) => plain(&text[..end]) + "...",
        None => plain(text),
    }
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
