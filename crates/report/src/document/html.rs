//! Blocks as HTML. `maud` escapes every text.

use maud::{Markup, html};

use super::Block;

pub(crate) fn html(blocks: &[Block]) -> Markup {
    html! { @for block in blocks { @match block {
        Block::Heading(text) => h3 { (text) },
        Block::Text(text) => p { (text) },
        Block::Note(text) => p.note { (text) },
        Block::Warning(text) => p.warning { (text) },
        Block::Command(text) => p.note { code { (text) } },
        Block::Table(table) => (html_table(
            &table.header,
            table.rows.iter().map(|row| (breakable(&row[0]), row[1..].to_vec())),
        )),
    } } }
}

/// A name that may break after its slashes.
pub(crate) fn breakable(name: &str) -> Markup {
    html! { @for part in name.split_inclusive('/') { (part) wbr; } }
}

/// Rows of a name and its figures. A table too wide for the page scrolls by itself.
pub(crate) fn html_table(
    header: &[impl AsRef<str>],
    rows: impl IntoIterator<Item = (Markup, Vec<String>)>,
) -> Markup {
    html! {
        div.scroll { table {
            thead { tr { @for title in header { th scope="col" { (title.as_ref()) } } } }
            tbody { @for (name, cells) in rows {
                tr {
                    th scope="row" colspan=[cells.is_empty().then_some(header.len())] { (name) }
                    @for cell in cells { td { (cell) } }
                }
            } }
        } }
    }
}
