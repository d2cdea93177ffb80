//! Where results go. Outputs are checked before the run, and results that still cannot be written
//! are saved somewhere else.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use sgx_bench_machine::temp_folder;
use sgx_bench_process::streams::{tell, warn};
use sgx_bench_text::atomic;
use tempfile::Builder;

pub const SAVED_ELSEWHERE: &str =
    "an output could not be written; see above for where the results are";

/// Checks that every option's path can be written, and that none would overwrite another output.
pub fn check(options: [(&str, Option<&Path>); 2]) -> Result<()> {
    let mut outputs = vec![("standard output", Path::new("/dev/stdout"))];
    for (name, path) in options
        .iter()
        .filter_map(|&(name, path)| Some((name, path?)))
    {
        if let Some((other, _)) = outputs.iter().find(|one| atomic::same_output(path, one.1)) {
            let path = path.display();
            bail!("{other} and {name} are the same file, {path}: give each its own");
        }
        outputs.push((name, path));
    }
    outputs[1..].iter().try_for_each(|one| atomic::check(one.1))
}

/// Writes results to a file. If that fails, it says so and returns what [`rescue`] returns.
pub fn write(path: &Path, text: &str) -> Result<(), Option<PathBuf>> {
    atomic::write(path, text).map_err(|error| {
        warn(format_args!("{error:#}"));
        let name = path.file_name().and_then(|name| name.to_str());
        let name = name.filter(|name| name.len() < 100);
        rescue(name.unwrap_or("output"), text)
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
    let suffix = format!("-{name}");
    let save = |folder: PathBuf| {
        let mut file = Builder::new()
            .prefix("sgx-bench-")
            .suffix(&suffix)
            .tempfile_in(folder)
            .ok()?;
        file.write_all(text.as_bytes()).ok()?;
        Some(file.keep().ok()?.1)
    };
    let saved = temp_folder().into_iter().chain([".".into()]).find_map(save);
    tell(match &saved {
        Some(path) => format!("The results are saved in {}", path.display()),
        None => format!("No file can be written, so the results follow here.\n{text}"),
    });
    saved
}
