//! Where a run's files go. No run overwrites an earlier record, or the files of one that is still going.

use std::fmt;
use std::fs::{self, File};
use std::io::ErrorKind;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result, bail, ensure};
use sgx_bench_process::streams::{print, tell, warn};
use sgx_bench_record::Record;
use sgx_bench_report::report;
use sgx_bench_text::{atomic, plain};

use super::create_folder;
use crate::benches::TOPICS;
use crate::latency::destination;

pub struct Outputs {
    pub criterion: PathBuf,
    record: PathBuf,
    page: PathBuf,
    /// Which of the record, the report and Criterion's pages hold the results of this run.
    written: [bool; 3],
    _lock: File,
}

impl Outputs {
    /// Refuses, before any slow step, a record's path that holds something. An empty file may be taken.
    pub fn check(record: Option<&Path>) -> Result<()> {
        let Some(path) = record.filter(|path| !atomic::is_stream(path)) else {
            return Ok(());
        };
        if let Ok(found) = fs::metadata(path) {
            ensure!(
                found.is_file(),
                "{} is not a file: give --record a file's name",
                path.display()
            );
            ensure!(
                found.len() == 0,
                "{} exists, and no run overwrites a record: choose another name, or remove it",
                path.display()
            );
        }
        Ok(())
    }

    pub fn claim(out: PathBuf, record: Option<PathBuf>) -> Result<Self> {
        record.as_deref().map_or(Ok(()), atomic::check)?;
        let records = out.join("records");
        create_folder(&records)?;
        let time = humantime::format_rfc3339_seconds(SystemTime::now())
            .to_string()
            .replace(['-', ':'], "");
        let (name, page) = claim_name(&records, &time)?;
        let record = record.unwrap_or_else(|| page.with_extension("json"));

        // Criterion reads and replaces its files as it goes, so a second run at once gets its own.
        let lock = File::create(records.join(".lock"))
            .with_context(|| format!("cannot write in {}", records.display()))?;
        let criterion = if lock.try_lock().is_ok() {
            out
        } else {
            records.join(name)
        };
        create_folder(&criterion)?;
        Ok(Self {
            criterion,
            record,
            page,
            written: [false; 3],
            _lock: lock,
        })
    }

    /// Saves the record of a run that goes on. A stream, which cannot be rewritten, gets only the last.
    pub fn save(&self, record: &Record) -> Result<()> {
        if atomic::is_stream(&self.record) {
            Ok(())
        } else {
            record.write(&self.record)
        }
    }

    /// A record that cannot go where it was meant to goes beside the report, or wherever there is room.
    /// That is still an error.
    pub fn write_last(&mut self, record: &Record) -> Result<()> {
        let (text, beside) = (record.to_json()?, self.page.with_extension("json"));
        let outcome = atomic::write(&self.record, &text);
        let saved = match &outcome {
            Ok(()) => Some(self.record.clone()),
            Err(error) if beside != self.record && atomic::write(&beside, &text).is_ok() => {
                warn(format_args!(
                    "{error:#}. The record is in {} instead.",
                    beside.display()
                ));
                Some(beside)
            }
            Err(_) => destination::rescue("record.json", &text),
        };
        self.written[0] = saved.is_some();
        self.record = saved.unwrap_or_else(|| self.record.clone());
        outcome
    }

    pub fn write_page(&mut self, record: &Record) -> Result<()> {
        let outcome = report::write_run(record, &self.record, &self.page, TOPICS);
        self.written[1] = outcome.is_ok();
        outcome
    }

    /// Notes that Criterion has written its pages. The report links to them if there is still room.
    pub fn add_criterion(&mut self, record: &Record) {
        self.written[2] = true;
        self.written[1] |= report::write_run(record, &self.record, &self.page, TOPICS).is_ok();
    }

    /// Under a lock, so that of two runs with one `--record` only the first gets it.
    pub fn write_first(&self, record: &Record) -> Result<()> {
        if atomic::is_stream(&self.record) {
            return Ok(());
        }
        let file = File::options().append(true).create(true).open(&self.record);
        let _locked = file
            .and_then(|file| file.lock().map(|()| file))
            .with_context(|| format!("cannot write {}", self.record.display()))?;
        Self::check(Some(&self.record))?;
        record.write(&self.record)
    }

    /// Prints to standard output, or to standard error if the record goes to standard output.
    pub fn show(&self, text: impl fmt::Display) -> Result<()> {
        let identity = |path: &Path| {
            fs::metadata(path)
                .ok()
                .map(|found| (found.dev(), found.ino()))
        };
        if atomic::is_stream(&self.record)
            && identity(&self.record) == identity("/proc/self/fd/1".as_ref())
        {
            tell(text);
            return Ok(());
        }
        print(text)
    }

    /// Relative where the record lies below Criterion's folder, so that the two can be moved together.
    pub fn criterion_dir_from_record(&self) -> String {
        let absolute = |path: &Path| path.canonicalize().unwrap_or_else(|_| path.into());
        let (criterion, folder) = (
            absolute(&self.criterion),
            absolute(&self.record.with_file_name(".")),
        );
        match folder
            .strip_prefix(&criterion)
            .map(|below| below.components().count())
        {
            Ok(0) => ".".into(),
            Ok(depth) => vec![".."; depth].join("/"),
            Err(_) => criterion.to_string_lossy().into(),
        }
    }
}

/// Removes the files that only reserved a name.
impl Drop for Outputs {
    fn drop(&mut self) {
        for path in [&self.page, &self.page.with_extension("json")] {
            if fs::metadata(path).is_ok_and(|file| file.len() == 0) {
                let _ = fs::remove_file(path);
            }
        }
    }
}

/// A name that no run has used, reserved by creating its page.
fn claim_name(records: &Path, time: &str) -> Result<(String, PathBuf)> {
    for name in [time.to_owned()]
        .into_iter()
        .chain((2..1000).map(|number| format!("{time}-{number}")))
    {
        let page = records.join(&name).with_extension("html");
        match File::create_new(&page) {
            Ok(_) if !page.with_extension("json").exists() => return Ok((name, page)),
            Err(error) if error.kind() != ErrorKind::AlreadyExists => {
                return Err(error)
                    .with_context(|| format!("cannot write in {}", records.display()));
            }
            _ => {}
        }
    }
    bail!("{} has no free name for this run", records.display())
}

impl fmt::Display for Outputs {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let here = std::env::current_dir().unwrap_or_default();
        let pages = self.criterion.join("report/index.html");
        let files = [
            ("Record:", &self.record),
            ("Report:", &self.page),
            ("Criterion:", &pages),
        ];
        for ((what, path), written) in files.into_iter().zip(self.written) {
            if written && path.exists() {
                let path = path.strip_prefix(&here).unwrap_or(path).to_string_lossy();
                write!(formatter, "\n{what:<10} {}", plain(&path))?;
            }
        }
        Ok(())
    }
}
