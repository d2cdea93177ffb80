//! What is printed while the threads run: the table of threads, or the lines of `-v`.

use std::{fs, mem};

use super::destination::write_stdout;
use super::plan::Plan;
use super::threads::Figures;

#[derive(Default)]
pub struct Console {
    /// Whether the table of threads is redrawn during the run.
    pub is_live: bool,
    /// Whether that waits for a new maximum.
    pub only_on_maximum: bool,
    /// Comes before any other output.
    pub first_line: String,
    /// Each thread's maximum in the table that was drawn last.
    pub maxima: Vec<Option<u64>>,
}

impl Console {
    /// Returns whether to go on. The run ends when nothing takes the lines of `-v` any more, as after
    /// `| head`, but not when the table cannot be drawn.
    pub fn update(&mut self, plan: &Plan, figures: &mut Figures) -> bool {
        if !figures.events.lines.is_empty() {
            let lines = mem::take(&mut self.first_line) + &mem::take(&mut figures.events.lines);
            return write_stdout(&lines).is_ok();
        }
        if self.is_live && !(self.only_on_maximum && self.maxima == maxima(figures)) {
            let _ = write_stdout(&(mem::take(&mut self.first_line) + &self.table(plan, figures)));
        }
        true
    }

    /// The table of threads. It starts by moving the cursor up over the previous one, if there is one.
    pub fn table(&mut self, plan: &Plan, figures: &Figures) -> String {
        let up = match mem::replace(&mut self.maxima, maxima(figures)).len() {
            0 => String::new(),
            threads => format!("\x1b[{}A", threads + 2),
        };
        let load = fs::read_to_string("/proc/loadavg").unwrap_or_default();
        let (policy, load) = (plan.threads[0].policy.name(), load.trim());
        format!("{up}policy: {policy}: loadavg: {load}          \n\n") + &figures.status_lines()
    }
}

fn maxima(figures: &Figures) -> Vec<Option<u64>> {
    let threads = figures.histogram.threads.iter();
    threads.map(|thread| thread.max.or(Some(0))).collect()
}
