//! The global symbols of an archive.

use std::collections::BTreeSet;
use std::path::Path;
use std::process::Command;

use anyhow::Result;

use crate::tool::run;

#[derive(Default)]
pub struct Symbols {
    pub defined: BTreeSet<String>,
    /// What some member uses and no member defines.
    pub imported: BTreeSet<String>,
    /// The imports that are not weak, without which a link fails.
    pub required: BTreeSet<String>,
}

impl Symbols {
    pub fn of(archive: &Path) -> Result<Self> {
        // With the format given, nm asks no linker plug-in about the bitcode in Rust's objects.
        let listing = run(Command::new("nm")
            .args(["--portability", "--extern-only", "--target=elf64-x86-64"])
            .arg(archive))?;
        let mut symbols = Self::default();
        // A colon follows a member's name, and nm's own in a warning.
        let is_symbol = |line: &&str| !line.ends_with(':') && !line.starts_with("nm:");
        for line in listing.lines().filter(is_symbol) {
            match line.split_whitespace().collect::<Vec<_>>()[..] {
                [name, "U", ..] => symbols.required.insert(name.into()),
                [name, "w" | "v", ..] => symbols.imported.insert(name.into()),
                [name, _, ..] => symbols.defined.insert(name.into()),
                _ => continue,
            };
        }
        symbols.required = &symbols.required - &symbols.defined;
        symbols.imported = &(&symbols.imported - &symbols.defined) | &symbols.required;
        Ok(symbols)
    }
}
