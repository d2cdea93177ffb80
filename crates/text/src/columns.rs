//! Lays rows out in columns for a terminal.

use textwrap::core::display_width;

use crate::terminal::{WIDTH, paragraph, plain};

/// Aligns the first cell of each row left and the others right, within [`WIDTH`] columns.
///
/// Only a first cell may be long. One that does not fit stands whole above its figures, since ids
/// differ at both ends and cannot be cut.
pub fn layout(rows: &[Vec<String>]) -> String {
    let rows: Vec<Vec<String>> = rows
        .iter()
        .map(|row| row.iter().map(|cell| plain(cell)).collect())
        .collect();
    let widths = widths(&rows);
    let Some((&longest, figures)) = widths.split_first() else {
        return String::new();
    };
    let figures_width = |gap: usize| figures.iter().map(|width| width + gap).sum::<usize>();
    let gap = if longest + figures_width(2) <= WIDTH {
        2
    } else {
        1
    };
    let first_width = WIDTH.saturating_sub(figures_width(gap)).min(longest);

    let mut text = String::new();
    for (first, rest) in rows.iter().filter_map(|row| row.split_first()) {
        let mut line = String::new();
        if display_width(first) <= first_width {
            line += first;
        } else {
            text += &paragraph(first);
            if rest.is_empty() {
                continue;
            }
        }
        line += &" ".repeat(first_width - display_width(&line));
        for (cell, width) in rest.iter().zip(figures) {
            line += &" ".repeat(gap + width - display_width(cell));
            line += cell;
        }
        text += line.trim_end();
        text.push('\n');
    }
    text
}

/// The width of each column's widest cell.
pub fn widths(rows: &[Vec<String>]) -> Vec<usize> {
    let count = rows.iter().map(Vec::len).max().unwrap_or(0);
    let widest = |column| {
        let cells = rows.iter().filter_map(|row| row.get(column));
        cells
            .map(|cell: &String| display_width(cell))
            .max()
            .unwrap_or(0)
    };
    (0..count).map(widest).collect()
}
