//! Appends rounds to a soak log.

use std::collections::BTreeSet;
use std::fs::{File, TryLockError};
use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use sgx_bench_text::read_bytes;

use super::format::{MAX_BENCHMARKS, MAX_ROUNDS, Round, Setup, is_torn_header, resembles};
use super::reader::Log;
use crate::input::{MAX_FILE_BYTES, name_of};

/// An open soak log, locked until it is dropped or the process ends. Readers need no lock.
///
/// A child that forks without `exec` shares the lock, so start any such helper first.
#[derive(Debug)]
pub struct Writer {
    file: File,
    name: String,
    /// Where the last whole line ends.
    whole_bytes: u64,
    rounds: usize,
    benchmarks: BTreeSet<String>,
}

impl Writer {
    /// Creates the log, or continues it after dropping a torn last line.
    ///
    /// A log in use, a log of another set-up or format, and a file that is not a soak log are
    /// refused and left as they are.
    pub fn open(path: &Path, setup: &Setup) -> Result<Self> {
        Self::resume(path, setup).with_context(|| name_of(path))
    }

    /// Hands one round to the kernel before it returns. After an error, such as a full disk or a
    /// log at the size limit, the earlier rounds are intact and appending may be tried again.
    pub fn append(&mut self, benchmark: &str, round: &Round) -> Result<()> {
        self.append_round(benchmark, round)
            .with_context(|| format!("{}: cannot append a round", self.name))
    }

    /// The rounds in the log, of all benchmarks, earlier runs included.
    pub fn rounds(&self) -> usize {
        self.rounds
    }

    fn resume(path: &Path, setup: &Setup) -> Result<Self> {
        let mut options = File::options();
        let file = options.read(true).append(true).create(true).open(path)?;
        let is_file = file.metadata()?.is_file();
        ensure!(is_file, "a soak log must be a regular file");
        match file.try_lock() {
            Err(TryLockError::WouldBlock) => {
                bail!("the log is in use by another soak; wait for it, or choose another file")
            }
            other => other.context("cannot lock the log")?,
        }
        let bytes = read_bytes(&file, MAX_FILE_BYTES)?;
        // A tear may fall inside a character, so lengths come from the bytes.
        let text = String::from_utf8_lossy(&bytes);
        let refuse = |cause: &str| bail!("{cause}; choose another file");
        if !text.is_empty() && !resembles(&text) {
            return refuse("the file exists and is not a soak log");
        }
        let log = Log::parse(&text)?;
        let last_line_end = bytes.iter().rposition(|&byte| byte == b'\n');
        let (whole_bytes, header) = match log.setup.map(|old| setup.differences(&old).join("; ")) {
            None if is_torn_header(&text) => (0, setup.header()?),
            None => return refuse("the log's header is damaged"),
            Some(none) if none.is_empty() => (last_line_end.unwrap_or(0) + 1, String::new()),
            Some(some) => return refuse(&format!("the log has another set-up ({some})")),
        };
        let mut writer = Self {
            file,
            name: name_of(path),
            whole_bytes: whole_bytes as u64,
            rounds: log.rounds,
            benchmarks: log.benchmarks.into_keys().map(String::from).collect(),
        };
        writer.write(&header).map(|()| writer)
    }

    fn append_round(&mut self, benchmark: &str, round: &Round) -> Result<()> {
        let line = round.line(benchmark)?;
        let known = self.benchmarks.contains(benchmark);
        ensure!(
            self.whole_bytes + line.len() as u64 <= MAX_FILE_BYTES
                && self.rounds < MAX_ROUNDS
                && (known || self.benchmarks.len() < MAX_BENCHMARKS),
            "the log has reached its size limit; continue in another file"
        );
        self.write(&line)?;
        self.rounds += 1;
        self.benchmarks.insert(benchmark.to_owned());
        Ok(())
    }

    /// First drops what a killed soak or a failed write has left of a line.
    fn write(&mut self, lines: &str) -> Result<()> {
        self.file.set_len(self.whole_bytes)?;
        self.file.write_all(lines.as_bytes())?;
        self.whole_bytes += lines.len() as u64;
        Ok(())
    }
}
