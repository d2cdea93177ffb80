//! Text and tables, apart from how they are rendered. Their strings may hold anything that a file held.

mod html;
mod markdown;

use sgx_bench_text::columns::{layout, widths};
use sgx_bench_text::terminal::{WIDTH, paragraph};

pub(crate) use html::{breakable, html, html_table};
pub use markdown::markdown;

#[derive(Clone, Debug)]
pub enum Block {
    Heading(String),
    Text(String),
    /// A legend or a footnote.
    Note(String),
    /// What a reader must not miss.
    Warning(String),
    /// A command line to type.
    Command(String),
    Table(Table),
}

/// The first cell of a row is its name, and the others are short. A row of one cell explains the row above.
#[derive(Clone, Debug, Default)]
pub struct Table {
    pub header: Vec<String>,
    pub rows: Vec<Vec<String>>,
}

impl Table {
    /// A table that has only its names so far.
    pub fn new(title: &str, names: impl IntoIterator<Item = String>) -> Self {
        let rows = names.into_iter().map(|name| vec![name]).collect();
        Self {
            header: vec![title.to_owned()],
            rows,
        }
    }

    /// Adds a column with a cell for each item, unless none has one.
    pub fn column<T>(&mut self, title: &str, items: &[T], cell: impl Fn(&T) -> Option<String>) {
        let cells: Vec<_> = items.iter().map(cell).collect();
        if cells.iter().any(Option::is_some) {
            self.header.push(title.to_owned());
            for (row, cell) in self.rows.iter_mut().zip(cells) {
                row.push(cell.unwrap_or_else(|| "-".to_owned()));
            }
        }
    }

    /// Drops columns from the right until a terminal has room for names of `name_width` columns.
    pub(crate) fn narrow(&mut self, name_width: usize, fewest_columns: usize) {
        let mut widths = widths(&self.lines());
        widths[0] = widths[0].min(name_width);
        while widths.len() > fewest_columns
            && widths.iter().sum::<usize>() + widths.len() > WIDTH + 1
        {
            widths.pop();
        }
        for row in self.rows.iter_mut().chain([&mut self.header]) {
            row.truncate(widths.len());
        }
    }

    fn lines(&self) -> Vec<Vec<String>> {
        [&self.header]
            .into_iter()
            .chain(&self.rows)
            .cloned()
            .collect()
    }
}

/// Text of at most 100 columns that cannot steer a terminal. Tables and headings have room around them.
pub fn terminal(blocks: &[Block]) -> String {
    let mut text = String::new();
    for block in blocks {
        let has_room = text.is_empty() || text.ends_with("\n\n");
        let room = if has_room { "" } else { "\n" };
        text += &match block {
            Block::Heading(line) => format!("{room}{}", paragraph(line)),
            Block::Text(line) | Block::Note(line) | Block::Warning(line) => paragraph(line),
            Block::Command(line) => paragraph(&format!("    {line}")),
            Block::Table(table) => format!("{room}{}\n", layout(&table.lines())),
        };
    }
    text.trim_end().to_owned() + "\n"
}
