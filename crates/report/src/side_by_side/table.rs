//! A table that can be printed for a terminal and as Markdown.

use sgx_bench_text::columns::layout;
use sgx_bench_text::terminal::paragraph;

use crate::markdown;

pub struct Table {
    pub title: String,
    /// Each part is a header and its rows.
    pub parts: Vec<Vec<Vec<String>>>,
    pub note: String,
}

impl Table {
    pub fn text(&self) -> String {
        let parts: Vec<String> = self.parts.iter().map(|rows| layout(rows)).collect();
        paragraph(&self.title) + &parts.join("\n") + &paragraph(&self.note)
    }

    pub fn markdown(&self) -> String {
        let parts: Vec<String> = self
            .parts
            .iter()
            .map(|rows| markdown::table(rows))
            .collect();
        let (title, note) = (markdown::escape(&self.title), markdown::escape(&self.note));
        format!("### {title}\n\n{}\n{note}\n", parts.join("\n"))
    }
}
