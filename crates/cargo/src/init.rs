//! `sgx-bench init`: adding a working benchmark to a user's crate.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use sgx_bench_text::{atomic, plain};
use toml_edit::{Array, ArrayOfTables, DocumentMut, InlineTable, Item, Table, Value, value};

use crate::cargo::{Workspace, folder_of};

/// The package's name, and that of the folder in the workspace's root that gets a copy of it. Nothing
/// is published, and a copy resolves wherever the program came from.
const API: &str = "sgx-bench-api";

macro_rules! api_files {
    ($($path:literal),*) => {
        [$(($path, include_str!(concat!("../../api/", $path)))),*]
    };
}

const API_FILES: [(&str, &str); 5] = api_files![
    "macros/Cargo.toml",
    "macros/src/lib.rs",
    "src/__private.rs",
    "src/lib.rs",
    "Cargo.toml"
];

const BENCHMARK: &str = include_str!("first_benchmark.rs.txt");

/// Adds what is missing, and returns the files that it wrote.
pub fn init(given: &Path, example: &str) -> Result<Vec<PathBuf>> {
    ensure!(
        example.starts_with(|c: char| c.is_ascii_alphabetic())
            && example
                .chars()
                .all(|c| c.is_ascii_alphanumeric() || "_-".contains(c)),
        "an example's name starts with a letter, and has only letters, digits, `_` and `-`"
    );
    let folder = folder_of(given)?;
    let workspace = Workspace::of(&folder)?;
    let package = workspace.package_in(&folder)?;
    let original = fs::read_to_string(&package.manifest_path).context("cannot read Cargo.toml")?;
    let mut manifest: DocumentMut = original.parse().context("cannot read Cargo.toml")?;
    let unchanged = manifest.to_string();
    let mut files = Vec::new();

    let copy = workspace.workspace_root.join(API);
    let declared = ["dependencies", "dev-dependencies"].iter().any(|table| {
        manifest
            .get(table)
            .and_then(|table| table.get(API))
            .is_some()
    });
    if !declared {
        add_dependency(
            &mut manifest,
            &pathdiff::diff_paths(&copy, &folder).unwrap_or(copy.clone()),
        )?;
    }
    let is_ours = fs::read_to_string(copy.join("Cargo.toml"))
        .is_ok_and(|text| text.contains(&format!("name = \"{API}\"")));
    ensure!(
        declared
            || is_ours
            || fs::read_dir(&copy).map_or(!copy.exists(), |mut files| files.next().is_none()),
        "{} exists and is not a copy of that package: move it away",
        plain(&copy.to_string_lossy())
    );
    if !declared || is_ours {
        files.extend(API_FILES.map(|(name, text)| (copy.join(name), text.to_owned())));
    }

    let source = folder.join(format!("examples/{example}.rs"));
    match package.example(example) {
        Some(target) if target.is_static_library() => {}
        Some(target) => {
            let marked = fs::read(&target.src_path)
                .is_ok_and(|text| String::from_utf8_lossy(&text).contains("sgx_bench_api"));
            ensure!(
                marked,
                "the crate already has an example named `{example}` that holds no benchmark: choose \
                 another name with --example"
            );
            add_example(&mut manifest, example)?;
        }
        None => {
            if source.symlink_metadata().is_err() {
                files.push((source, BENCHMARK.into()));
            }
            add_example(&mut manifest, example)?;
        }
    }
    // The manifest comes last, so that the crate still builds if anything before it fails.
    if manifest.to_string() != unchanged {
        files.push((
            package.manifest_path.clone(),
            in_style_of(&original, manifest.to_string()),
        ));
    }

    files.retain(|(path, text)| !fs::read(path).is_ok_and(|present| present == text.as_bytes()));
    for (path, text) in &files {
        let permissions = fs::metadata(path).map(|file| file.permissions());
        atomic::write(path, text)?;
        if let Ok(permissions) = permissions {
            fs::set_permissions(path, permissions)?;
        }
    }
    Ok(files.into_iter().map(|(path, _)| path).collect())
}

/// toml_edit keeps everything but the byte-order mark and the line endings.
fn in_style_of(original: &str, mut text: String) -> String {
    if original.contains("\r\n") {
        text = text.replace("\r\n", "\n").replace('\n', "\r\n");
    }
    if original.starts_with('\u{FEFF}') && !text.starts_with('\u{FEFF}') {
        text.insert(0, '\u{FEFF}');
    }
    text
}

/// A table for the end of the manifest. Comments that end the file stay where they are, above it.
fn new_table(manifest: &mut DocumentMut) -> Table {
    let mut table = Table::new();
    let comments = manifest.trailing().as_str().unwrap_or_default().trim_end();
    if !comments.is_empty() {
        table.decor_mut().set_prefix(format!("{comments}\n\n"));
        manifest.set_trailing("");
    }
    table
}

fn add_dependency(manifest: &mut DocumentMut, path: &Path) -> Result<()> {
    if !manifest.contains_key("dev-dependencies") {
        manifest["dev-dependencies"] = new_table(manifest).into();
    }
    let path = path
        .to_str()
        .context("the workspace's path is not valid UTF-8")?;
    let table = manifest["dev-dependencies"].as_table_like_mut();
    let table = table.context("`dev-dependencies` in Cargo.toml is not a table")?;
    table.insert(API, value(InlineTable::from_iter([("path", path)])));
    Ok(())
}

fn add_example(manifest: &mut DocumentMut, name: &str) -> Result<()> {
    let kinds = || Value::from(Array::from_iter(["staticlib"]));
    let examples = manifest.get("example");
    let names = (0..).map_while(|index| examples?.get(index));
    let place = names
        .map(|example| example.get("name")?.as_str())
        .position(|found| found == Some(name));
    if let Some(index) = place {
        manifest["example"][index]["crate-type"] = value(kinds());
        return Ok(());
    }

    let fields = [("name", Value::from(name)), ("crate-type", kinds())];
    let mut table = match examples {
        None => new_table(manifest),
        Some(_) => Table::new(),
    };
    match manifest
        .entry("example")
        .or_insert(ArrayOfTables::new().into())
    {
        Item::ArrayOfTables(examples) => {
            table.extend(fields);
            examples.push(table);
        }
        Item::Value(Value::Array(examples)) => examples.push(InlineTable::from_iter(fields)),
        _ => bail!("`example` in Cargo.toml is not a list of tables"),
    }
    Ok(())
}
