//! The results of the checks, and their text form.

use std::fmt;

use anyhow::{Result, ensure};
use serde::Serialize;
use sgx_bench_text::terminal::wrap;

use crate::check::Check;

/// Longer names push their own detail along, and leave the other rows alone.
const NAME_COLUMNS: usize = 16;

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
    pub fn hardware_ready(&self) -> bool {
        self.hw_blocked_by.is_empty()
    }

    /// Fails with the rows of the checks that keep `hw` from running.
    pub fn require_hardware(&self) -> Result<()> {
        let blocks = |check: &&Check| self.hw_blocked_by.contains(&check.name);
        let rows = self.checks.iter().filter(blocks).map(|one| self.row(one));
        ensure!(
            self.hardware_ready(),
            "this machine cannot run SGX hardware mode (SGX_MODE=HW).\n\n{}\n\
             `make bench-sim` runs the suite in simulation, on any x86-64 Linux machine.",
            rows.collect::<String>()
        );
        Ok(())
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
