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
    /// Part of a line may follow it.
    torn: bool,
    rounds: usize,
    benchmarks: BTreeSet<String>,
}

impl Writer {
    /// Creates the log, or continues it after dropping a torn last line.
    ///
    /// A log in use, a log of another set-up or format, and a file that is not a soak log are
    /// refused and left as they are.
    pub fn open(path: &Path, setup: &Setup) -> Result<Self> {
        Self::lock(path)
            .and_then(|writer| writer.resume(setup))
            .with_context(|| name_of(path))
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

    fn lock(path: &Path) -> Result<Self> {
        let file = File::options()
            .read(true)
            .append(true)
            .create(true)
            .open(path)?;
        ensure!(
            file.metadata()?.is_file(),
            "a soak log must be a regular file"
        );
        match file.try_lock() {
            Ok(()) => {}
            Err(TryLockError::WouldBlock) => {
                bail!("the log is in use by another soak; wait for it, or choose another file")
            }
            Err(TryLockError::Error(error)) => return Err(error).context("cannot lock the log"),
        }
        Ok(Self {
            file,
            name: name_of(path),
            whole_bytes: 0,
            torn: true,
            rounds: 0,
            benchmarks: BTreeSet::new(),
        })
    }

    fn resume(mut self, setup: &Setup) -> Result<Self> {
        let bytes = read_bytes(&self.file, MAX_FILE_BYTES)?;
        // A tear may fall inside a character, so lengths come from the bytes.
        let text = String::from_utf8_lossy(&bytes);
        ensure!(
            text.is_empty() || resembles(&text),
            "the file exists and is not a soak log; choose another file"
        );
        let log = Log::parse(&text)?;
        let Some(logged) = &log.setup else {
            ensure!(
                is_torn_header(&text),
                "the log's header is damaged; choose another file"
            );
            self.write(&setup.header()?)?;
            return Ok(self);
        };
        let differences = setup.differences(logged);
        ensure!(
            differences.is_empty(),
            "the log has another set-up ({}); choose another file",
            differences.join("; ")
        );
        let last_line_end = bytes.iter().rposition(|&byte| byte == b'\n');
        self.whole_bytes = last_line_end.map_or(0, |end| end as u64 + 1);
        self.torn = log.torn_bytes > 0;
        self.rounds = log.rounds;
        self.benchmarks = log.benchmarks.keys().map(|&id| id.to_owned()).collect();
        self.drop_torn_line()?;
        Ok(self)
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
        if !known {
            self.benchmarks.insert(benchmark.to_owned());
        }
        Ok(())
    }

    fn write(&mut self, lines: &str) -> Result<()> {
        self.drop_torn_line()?;
        self.torn = true;
        self.file.write_all(lines.as_bytes())?;
        self.torn = false;
        self.whole_bytes += lines.len() as u64;
        Ok(())
    }

    fn drop_torn_line(&mut self) -> Result<()> {
        if self.torn {
            self.file.set_len(self.whole_bytes)?;
            self.torn = false;
        }
        Ok(())
    }
}
