//! What is printed while the threads run: the table of threads, or the lines of `-v`.

use std::{fs, mem};

use sgx_bench_process::streams::tell;
use sgx_bench_series::histogram::Status;

use super::destination::write_stdout;
use super::events::Events;
use super::plan::Plan;

/// When the table of threads is redrawn during a run.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Refresh {
    Never,
    Always,
    OnNewMaximum,
}

pub struct Console<'a> {
    plan: &'a Plan,
    refresh: Refresh,
    /// Comes before any other output.
    first_line: String,
    /// Each thread's maximum in the table that was drawn last.
    maxima: Option<Vec<u64>>,
}

impl<'a> Console<'a> {
    pub fn new(plan: &'a Plan, refresh: Refresh, first_line: String) -> Self {
        Self {
            plan,
            refresh,
            first_line,
            maxima: None,
        }
    }

    pub fn is_live(&self) -> bool {
        self.refresh != Refresh::Never
    }

    pub fn take_first_line(&mut self) -> String {
        mem::take(&mut self.first_line)
    }

    /// Returns whether to go on. The run ends when nothing takes the lines of `-v` any more, as after
    /// `| head`, but not when the table cannot be drawn.
    pub fn update(&mut self, statuses: &[Status], events: &mut Events) -> bool {
        if !events.lines.is_empty() {
            let lines = self.take_first_line() + &mem::take(&mut events.lines);
            return write_stdout(&lines).is_ok();
        }
        let is_due = match self.refresh {
            Refresh::Never => false,
            Refresh::Always => true,
            Refresh::OnNewMaximum => self.maxima != Some(maxima(statuses)),
        };
        if is_due {
            let _ = write_stdout(&(self.take_first_line() + &self.table(statuses)));
        }
        true
    }

    /// The table of threads. It starts by moving the cursor up over the previous one, if there is one.
    pub fn table(&mut self, statuses: &[Status]) -> String {
        let up = match self.maxima.replace(maxima(statuses)) {
            Some(_) => format!("\x1b[{}A", statuses.len() + 2),
            None => String::new(),
        };
        let load = fs::read_to_string("/proc/loadavg").unwrap_or_default();
        format!(
            "{up}policy: {}: loadavg: {}          \n\n{}",
            self.plan.threads[0].policy.name(),
            load.trim(),
            status_lines(self.plan, statuses)
        )
    }
}

fn maxima(statuses: &[Status]) -> Vec<u64> {
    statuses.iter().map(|status| status.max).collect()
}

/// The `T:` lines.
pub fn status_lines(plan: &Plan, statuses: &[Status]) -> String {
    let line = |status: &Status| status.line(plan.unit) + "\n";
    statuses.iter().map(line).collect()
}

/// The reply to SIGUSR1, on standard error as in cyclictest.
pub fn tell_status(plan: &Plan, statuses: &[Status]) {
    let lines = status_lines(plan, statuses);
    tell(format_args!(
        "# Status at the last checkpoint:\n{}",
        lines.trim_end()
    ));
}
