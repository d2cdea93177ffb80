//! Which round is running and how long the rest will take, on standard error.

use std::fmt::Display;
use std::io::{IsTerminal, Write};
use std::time::Duration;

use sgx_bench_process::streams::tell;

pub struct Progress {
    rounds: u32,
    shown_round: u32,
    /// Whether each line replaces the one before. Otherwise there is one line for each round.
    in_place: bool,
}

impl Progress {
    pub fn new(rounds: u32) -> Self {
        let in_place = std::io::stderr().is_terminal()
            && std::env::var_os("TERM").is_none_or(|term| term != "dumb");
        Self {
            rounds,
            shown_round: 0,
            in_place,
        }
    }

    pub fn show(&mut self, round: u32, id: &str, left: Option<Duration>) {
        let left = match left.map(|left| left.as_secs() + 1) {
            None => "estimating the time left".into(),
            Some(seconds @ ..90) => format!("about {seconds} s left"),
            Some(seconds) => format!("about {} min left", (seconds + 30) / 60),
        };
        let line = format!("Round {round} of {}, {left}", self.rounds);
        if self.in_place {
            self.replace(&format!("{line}: {id}"));
        } else if std::mem::replace(&mut self.shown_round, round) != round {
            tell(line);
        }
    }

    /// Prints a line that stays.
    pub fn interject(&self, line: impl Display) {
        self.clear();
        tell(line);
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
