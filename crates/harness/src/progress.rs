//! Which round is running and how long the rest will take, on standard error.

use std::io::{IsTerminal, Write};
use std::time::{Duration, Instant};

use sgx_bench_process::streams::tell;
use sgx_bench_text::plain;

/// Between two lines of a log.
const PAUSE: Duration = Duration::from_secs(20);
/// The end of the run reports the others.
const MOST_FAILURES: usize = 5;

pub struct Progress {
    /// Whether each line replaces the one before.
    in_place: bool,
    /// When a line last gave the time left, in a log.
    logged: Option<Instant>,
    failures: usize,
}

impl Progress {
    pub fn new() -> Self {
        let in_place = std::io::stderr().is_terminal()
            && std::env::var_os("TERM").is_none_or(|term| term != "dumb");
        Self {
            in_place,
            logged: None,
            failures: 0,
        }
    }

    pub fn show(&mut self, round: u32, rounds: u32, id: &str, left: Option<Duration>) {
        let time = match left.map(|left| left.as_secs() + 1) {
            None => "estimating the time left".into(),
            Some(seconds @ ..90) => format!("about {seconds} s left"),
            Some(seconds) => format!("about {} min left", (seconds + 30) / 60),
        };
        let line = format!("Round {round} of {rounds}, {time}");
        if self.in_place {
            self.replace(&format!("{line}: {}", plain(id)));
        } else if left.is_some() && self.logged.is_none_or(|last| last.elapsed() > PAUSE) {
            self.logged = Some(Instant::now());
            tell(line);
        }
    }

    /// Prints a line that stays, for each of the first few.
    pub fn failure(&mut self, id: &str, reason: &str) {
        self.failures += 1;
        if self.failures <= MOST_FAILURES {
            self.clear();
            tell(format_args!("{id} failed: {reason}"));
        }
    }

    pub fn clear(&self) {
        if self.in_place {
            self.replace("");
        }
    }

    /// Pads with blanks, so that no escape sequence is needed, and returns to the line's start.
    fn replace(&self, line: &str) {
        let _ = write!(std::io::stderr(), "\r{line:<79.79}\r");
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.clear();
    }
}
