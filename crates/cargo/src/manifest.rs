//! Editing a user's Cargo.toml, with its formatting kept.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use toml_edit::{Array, ArrayOfTables, DocumentMut, InlineTable, Item, Table, Value, value};

pub struct Manifest {
    path: PathBuf,
    original: String,
    unchanged: String,
    pub document: DocumentMut,
}

impl Manifest {
    pub fn read(path: &Path) -> Result<Self> {
        let failure = || format!("cannot read {}", path.display());
        let original = fs::read_to_string(path).with_context(failure)?;
        let document: DocumentMut = original.parse().with_context(failure)?;
        Ok(Self {
            path: path.into(),
            original,
            unchanged: document.to_string(),
            document,
        })
    }

    pub fn get(&self, keys: &[&str]) -> Option<&Item> {
        let mut keys = keys.iter();
        keys.try_fold(self.document.as_item(), |item, key| item.get(key))
    }

    /// The tables of `[[example]]` or `[[bench]]`, each with its name.
    pub fn targets(&self, kind: &str) -> impl Iterator<Item = (&str, &Item)> {
        let list = self.document.get(kind);
        let tables = (0..).map_while(move |index| list?.get(index));
        tables.map(|table| {
            (
                table.get("name").and_then(Item::as_str).unwrap_or(""),
                table,
            )
        })
    }

    /// Its path and new text. toml_edit keeps everything but the byte-order mark and the line endings.
    pub fn changed(self) -> Option<(PathBuf, String)> {
        let mut text = Some(self.document.to_string()).filter(|text| *text != self.unchanged)?;
        if self.original.contains("\r\n") {
            text = text.replace("\r\n", "\n").replace('\n', "\r\n");
        }
        if self.original.starts_with('\u{FEFF}') && !text.starts_with('\u{FEFF}') {
            text.insert(0, '\u{FEFF}');
        }
        Some((self.path, text))
    }

    /// Adds a word to the list at these keys, unless it is there.
    pub fn add_to_list(&mut self, keys: &[&str], word: &str) -> Result<()> {
        let item = keys
            .iter()
            .fold(self.document.as_item_mut(), |item, key| &mut item[key]);
        let list = item.or_insert(value(Array::new())).as_array_mut();
        let list =
            list.with_context(|| format!("`{}` in Cargo.toml is not a list", keys.join(".")))?;
        if !list.iter().any(|present| present.as_str() == Some(word)) {
            list.push(word);
        }
        Ok(())
    }

    pub fn add_dev_dependency(&mut self, name: &str, path: &str) -> Result<()> {
        if !self.document.contains_key("dev-dependencies") {
            self.document["dev-dependencies"] = self.new_table().into();
        }
        let table = self.document["dev-dependencies"].as_table_like_mut();
        let table = table.context("`dev-dependencies` in Cargo.toml is not a table")?;
        table.insert(name, value(InlineTable::from_iter([("path", path)])));
        Ok(())
    }

    /// The table of this example, which is added if there is none.
    pub fn example(&mut self, name: &str) -> Result<&mut Item> {
        let index = self
            .targets("example")
            .take_while(|(other, _)| *other != name)
            .count();
        if index == self.targets("example").count() {
            let mut table = if index == 0 {
                self.new_table()
            } else {
                Table::new()
            };
            table["name"] = value(name);
            match self
                .document
                .entry("example")
                .or_insert(ArrayOfTables::new().into())
            {
                Item::ArrayOfTables(examples) => examples.push(table),
                Item::Value(Value::Array(examples)) => examples.push(table.into_inline_table()),
                _ => bail!("`example` in Cargo.toml is not a list of tables"),
            }
        }
        Ok(&mut self.document["example"][index])
    }

    /// A table for the end of the manifest. Comments that end the file stay where they are, above it.
    fn new_table(&mut self) -> Table {
        let mut table = Table::new();
        let comments = self
            .document
            .trailing()
            .as_str()
            .unwrap_or_default()
            .trim_end();
        if !comments.is_empty() {
            table.decor_mut().set_prefix(format!("{comments}\n\n"));
            self.document.set_trailing("");
        }
        table
    }
}
