//! A diagnosis as text.

use std::fmt;

use super::{Check, Diagnosis};

const COLUMNS: usize = 100;

/// Longer names push their own detail along, and leave the other rows alone.
const NAME_COLUMNS: usize = 16;

impl fmt::Display for Diagnosis {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        if let Some(file) = &self.cpuid_file {
            let origin = format!("The CPU is that of {file}; all else is this machine's.");
            writeln!(out, "{}", paragraph("", &origin))?;
        }
        for check in &self.checks {
            out.write_str(&self.row(check))?;
        }
        Ok(())
    }
}

impl Diagnosis {
    /// The rows of the checks that keep `hw` from running.
    pub(crate) fn blockers_text(&self) -> String {
        let blockers = self
            .checks
            .iter()
            .filter(|check| self.hw_blocked_by.contains(&check.name));
        blockers.map(|check| self.row(check)).collect()
    }

    fn row(&self, check: &Check) -> String {
        let verdict = if check.ok {
            "ok"
        } else if check.name == "hw" || self.hw_blocked_by.contains(&check.name) {
            "FAIL"
        } else {
            "note"
        };
        let lead = format!("{verdict:4}  {:NAME_COLUMNS$} ", check.name);
        let mut row = paragraph(&lead, &check.detail);
        if let Some(remedy) = &check.remedy {
            row += &paragraph(&format!("{:1$}-> ", "", lead.chars().count()), remedy);
        }
        row
    }
}

/// Wraps `text` behind `lead`, with a hanging indent. Only a word too long for a line is split.
fn paragraph(lead: &str, text: &str) -> String {
    let indent = lead.chars().count();
    let room = COLUMNS.saturating_sub(indent).max(1);
    let mut lines: Vec<String> = Vec::new();
    for word in text.split_whitespace() {
        for piece in word.chars().collect::<Vec<_>>().chunks(room) {
            match lines.last_mut() {
                Some(line) if line.chars().count() + 1 + piece.len() <= room => {
                    line.push(' ');
                    line.extend(piece);
                }
                _ => lines.push(piece.iter().collect()),
            }
        }
    }
    format!("{lead}{}\n", lines.join(&format!("\n{:indent$}", "")))
}
