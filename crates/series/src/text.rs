//! Formats text for messages and tables.

use std::borrow::Cow;

use sgx_bench_text::plain;

/// The label of every simulated figure.
pub(crate) const SIMULATED: &str = "Simulated: these figures are not hardware costs.";

/// Removes cursor and colour sequences, which live output contains.
pub(crate) fn without_escapes(line: &str) -> Cow<'_, str> {
    match line.contains('\x1b') {
        true => anstream::adapter::strip_str(line).to_string().into(),
        false => line.into(),
    }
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

/// A value, or a dash where it is not known.
pub(crate) fn cell(value: Option<impl ToString>) -> String {
    value.map_or("-".into(), |value| value.to_string())
}

/// Lays out rows in columns. The first `names` of them are aligned left, and the others right.
pub(crate) fn table(rows: &[Vec<String>], names: usize) -> String {
    let width = |column: usize| rows.iter().map(|row| row[column].len()).max().unwrap_or(0);
    let widths: Vec<_> = (0..rows.first().map_or(0, Vec::len)).map(width).collect();
    let pad = |(column, cell): (usize, &String)| match column < names {
        true => format!("{cell:<0$}", widths[column]),
        false => format!("{cell:>0$}", widths[column]),
    };
    let line = |row: &[String]| Vec::from_iter(row.iter().enumerate().map(pad)).join("  ");
    rows.iter().map(|row| line(row) + "\n").collect()
}
