//! The text of `sgx-bench estimate`.

use std::fmt::{self, Display, Formatter};

use sgx_bench_text::columns::layout;
use sgx_bench_text::group::{distinct, grouped};
use sgx_bench_text::terminal::paragraph;

use super::outcome::{Estimate, Part};
use super::record::{Check, Estimates};
use crate::units::{self, or_dash};

impl Estimates<'_> {
    /// The profile's name, with the machines that it stands for.
    pub(crate) fn hardware(&self) -> String {
        let profile = &self.profile;
        let epc = profile
            .epc_bytes
            .map(|bytes| format!(", EPC of {}", units::bytes(bytes)));
        format!(
            "{} ({}{})",
            profile.name,
            profile.machines,
            epc.unwrap_or_default()
        )
    }

    /// Says whose CPU the work's time belongs to.
    pub(crate) fn speed_caveat(&self) -> String {
        let cpu = &self.record.machine.cpu;
        match self.speed {
            Some(speed) => format!(
                "The work was timed on {cpu} and is scaled by {} to {}, as the native times of the two machines differ.",
                units::significant(speed.low, 3),
                units::significant(speed.high, 3)
            ),
            None => format!("The work is taken to run as fast as on the CPU that timed it, {cpu}."),
        }
    }

    /// What estimates leave out, and how they came about. Each remark stands once.
    pub(crate) fn remarks(&self) -> Vec<String> {
        distinct(self.figures().flat_map(|(_, estimate)| remarks(estimate)))
    }

    fn rows(&self, remarks: &[String]) -> String {
        let figures = self
            .figures()
            .map(|figure| (figure.0.family_name(), figure));
        let mut text = String::new();
        for (family, figures) in grouped(figures) {
            let mut rows = vec![vec![
                family.to_owned(),
                "simulated".into(),
                "estimate".into(),
            ]];
            for (result, estimate) in &figures {
                let name = format!("{}{}", result.id, estimate.references(remarks));
                rows.push(vec![
                    name,
                    or_dash(result.time_ns(), units::time),
                    estimate.figure(),
                ]);
                rows.push(vec![format!("    = {}", estimate.parts_in_words())]);
            }
            // A line of parts that is too long for the first column would be followed by an empty one.
            text += &format!("\n{}", layout(&rows).replace("\n\n", "\n"));
        }
        text
    }
}

impl Estimate {
    /// As in `work 19–26 µs + transitions 3.8–9.5 µs + unknown store bypass`.
    pub(crate) fn parts_in_words(&self) -> String {
        let is_incomplete = |part: &Part| self.missing.iter().any(|(missing, _)| missing == part);
        let known = self.parts_ns.iter().map(|(part, time_ns)| {
            let more = if is_incomplete(part) { " or more" } else { "" };
            format!("{} {}{more}", part.name(), time_ns.as_time())
        });
        let unknown = self
            .missing
            .iter()
            .filter(|(part, _)| !self.parts_ns.contains_key(part));
        let unknown = unknown.map(|(part, _)| format!("unknown {}", part.name()));
        distinct(known.chain(unknown)).join(" + ")
    }
    /// The numbers of its remarks among `all`, as in ` *1,3`.
    pub(crate) fn references(&self, all: &[String]) -> String {
        let own = remarks(self);
        let numbers = (1..).zip(all).filter(|(_, remark)| own.contains(remark));
        let numbers: Vec<String> = numbers
            .map(|(number, _): (usize, _)| number.to_string())
            .collect();
        match numbers.is_empty() {
            true => String::new(),
            false => format!(" *{}", numbers.join(",")),
        }
    }
}

fn remarks(estimate: &Estimate) -> Vec<String> {
    let missing = estimate
        .missing
        .iter()
        .map(|(part, reason)| format!("A lower bound, with {} missing: {reason}.", part.name()));
    missing.chain(estimate.notes.iter().cloned()).collect()
}

fn against_measurement(checks: &[Check]) -> String {
    let header = [
        "Estimate against measurement",
        "estimate",
        "measured",
        "measurement is",
    ];
    let mut rows = vec![header.map(String::from).to_vec()];
    let mut within = 0;
    for check in checks {
        let (total, measured_ns) = (check.estimate.total_ns(), check.measured_ns);
        let verdict = if total.contains(measured_ns) {
            within += 1;
            "within".to_owned()
        } else if measured_ns < total.low {
            format!("{}× below", units::significant(total.low / measured_ns, 3))
        } else if total.high > 0.0 {
            format!("{}× above", units::significant(measured_ns / total.high, 3))
        } else {
            "above".to_owned()
        };
        rows.push(vec![
            check.id.into(),
            check.estimate.figure(),
            units::time(measured_ns),
            verdict,
        ]);
    }
    layout(&rows)
        + &paragraph(&format!(
            "The range contains the measurement in {within} of {} benchmarks. The benchmarks that \
             supplied the prices are left out.",
            checks.len()
        ))
}

impl Display for Estimates<'_> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        if self.is_empty() {
            return writeln!(
                f,
                "The record has no simulated result, so there is nothing to estimate."
            );
        }
        let mut say = |text: String| f.write_str(&text);
        say(paragraph(&format!(
            "Estimates for SGX hardware: {}.",
            self.hardware()
        )))?;
        say(paragraph(
            "These are not measurements. Each is a range for one operation, above the parts that \
             make it up. ~ marks an estimate, and ≥ a lower bound, which leaves out a cost that is not known.",
        ))?;
        let remarks = self.remarks();
        say(self.rows(&remarks) + "\n")?;
        for (number, remark) in (1..).zip(&remarks) {
            say(paragraph(&format!("*{number} {remark}")))?;
        }
        for (why, ids) in grouped(self.without_figure().map(|(id, why)| (why, id))) {
            say(paragraph(&format!("No figure for {}.", ids.join(", "))))?;
            say(paragraph(&why.reason) + &paragraph(&format!("    {}", why.command)))?;
        }
        say(paragraph(&self.speed_caveat()))?;
        say(paragraph(&format!(
            "Prices: {}.",
            self.profile.sources().join("; ")
        )))?;
        let checks = self.checks();
        if !checks.is_empty() {
            say(format!("\n{}", against_measurement(&checks)))?;
        }
        Ok(())
    }
}
