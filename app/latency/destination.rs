//! Where results go. Outputs are checked before the run, and results that still cannot be written
//! are saved somewhere else.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use sgx_bench_machine::temp_folder;
use sgx_bench_process::streams::{tell, warn};
use sgx_bench_text::{atomic, plain};

pub const SAVED_ELSEWHERE: &str =
    "an output could not be written; see above for where the results are";

/// Checks that every option's path can be written, and that none would overwrite another output.
pub fn check(options: &[(&str, Option<&Path>)]) -> Result<()> {
    let named = || {
        options
            .iter()
            .filter_map(|&(name, path)| Some((name, path?)))
    };
    let mut earlier = vec![("standard output", Path::new("/dev/stdout"))];
    for (name, path) in named() {
        for (other_name, other) in &earlier {
            ensure!(
                !atomic::same_output(path, other),
                "{other_name} and {name} are the same file, {}: give each its own",
                shown(path)
            );
        }
        earlier.push((name, path));
    }
    named().try_for_each(|(_, path)| atomic::check(path))
}

fn shown(path: &Path) -> String {
    plain(&path.to_string_lossy())
}

/// Writes results to a file. If that fails, it says so and returns what [`rescue`] returns.
pub fn write(path: &Path, text: &str) -> Result<(), Option<PathBuf>> {
    atomic::write(path, text).map_err(|error| {
        warn(plain(&format!("{error:#}")));
        let name = path.file_name().and_then(|name| name.to_str());
        rescue(
            name.filter(|name| name.len() < 100).unwrap_or("output"),
            text,
        )
    })
}

/// Unlike `streams::print`, this reports a reader that has gone away.
pub fn write_stdout(text: &str) -> io::Result<()> {
    let mut output = io::stdout().lock();
    output.write_all(text.as_bytes())?;
    output.flush()
}

/// Saves results that could not be written: in a new file in the temporary or the working folder, or
/// failing that on standard error. Returns the file's path.
pub fn rescue(name: &str, text: &str) -> Option<PathBuf> {
    let save = |folder: PathBuf| {
        let mut file = tempfile::Builder::new()
            .prefix("latency-")
            .suffix(&format!("-{name}"))
            .tempfile_in(folder)
            .ok()?;
        file.write_all(text.as_bytes()).ok()?;
        Some(file.keep().ok()?.1)
    };
    let saved = temp_folder()
        .ok()
        .and_then(save)
        .or_else(|| save(".".into()));
    match &saved {
        Some(path) => tell(format_args!("The results are saved in {}", shown(path))),
        None => tell(format_args!(
            "No file can be written, so the results follow here.\n{text}"
        )),
    }
    saved
}
