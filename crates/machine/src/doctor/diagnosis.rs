//! The results of the checks, and their text form.

use std::fmt;

use serde::Serialize;
use sgx_bench_text::terminal::wrap;

/// Longer names push their own detail along, and leave the other rows alone.
const NAME_COLUMNS: usize = 16;

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Check {
    pub name: String,
    pub ok: bool,
    pub detail: String,
    /// What to do about a check that is not ok.
    pub remedy: Option<String>,
}

/// Serializes to the JSON form and displays as the text form.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Diagnosis {
    /// The dump from which the CPU was judged, if not this machine's own.
    pub(super) cpuid_file: Option<String>,
    pub epc_bytes: Option<u64>,
    /// The runtimes come last, so that a caller can add further ones.
    pub checks: Vec<Check>,
    /// The names of the checks that keep `hw` from running. Any other that is not ok is advice.
    pub(super) hw_blocked_by: Vec<String>,
}

impl Diagnosis {
    pub fn hardware_ready(&self) -> bool {
        self.hw_blocked_by.is_empty()
    }
}

impl fmt::Display for Diagnosis {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        if let Some(file) = &self.cpuid_file {
            let origin =
                format!("The CPU checks describe {file}. All other checks describe this machine.");
            writeln!(out, "{}", wrap("", "", &origin))?;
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
        let indent = " ".repeat(lead.len());
        let mut row = wrap(&lead, &indent, &check.detail);
        if let Some(remedy) = &check.remedy {
            row += &wrap(&format!("{indent}-> "), &format!("{indent}   "), remedy);
        }
        row
    }
}
