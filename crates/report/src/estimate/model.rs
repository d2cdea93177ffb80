//! The model: the work, plus each count times its price.

use std::collections::HashMap;

use sgx_bench_record::{Measurement, Record, Role};
use sgx_bench_text::group::distinct;

use super::counts::{self, Counts, OWN_FAMILY};
use super::outcome::{Estimate, NoFigure, OTHER_VENDOR, Part};
use super::profile::{Price, Profile};
use super::range::Range;
use super::work::{self, SimulatedCalls};
use crate::{figures, units};

const MIB: u64 = 1 << 20;

/// How far an emulated EPC's size may be from the profile's for its faults to count.
const EPC_TOLERANCE: f64 = 0.05;

/// A share of the time that is too small for a missing part to make the estimate a lower bound.
const NEGLIGIBLE: f64 = 0.05;

/// The most that disabling store bypass has been seen to add, as a multiple of the work.
const WORST_SLOWDOWN: f64 = 6.8;

pub(super) struct Model<'a> {
    record: &'a Record,
    profile: &'a Profile,
    /// The time of native work on the profile's machine over its time on the record's.
    speed: Range,
    simulators: HashMap<&'a str, SimulatedCalls>,
    /// The workloads that run in the emulated EPC, as a filter for `run`.
    paging_filter: String,
}

impl<'a> Model<'a> {
    pub fn new(record: &'a Record, profile: &'a Profile, speed: Range) -> Self {
        let runtimes = record.runtime_names().into_iter();
        let emulated = record.measured().filter(|result| result.is_emulated());
        let mut workloads = distinct(emulated.map(Measurement::workload));
        // A name from a file goes into a command only if no shell can read anything into it.
        workloads.retain(|name| name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_'));
        Self {
            record,
            profile,
            speed,
            simulators: runtimes
                .map(|runtime| (runtime, SimulatedCalls::of(record, runtime)))
                .collect(),
            paging_filter: match workloads[..] {
                [workload] => format!(" {workload}"),
                _ => String::new(),
            },
        }
    }

    pub fn estimate(&self, result: &Measurement) -> Result<Estimate, NoFigure> {
        if !result.runtime.starts_with("sim-") {
            return Err(worker(&result.runtime));
        }
        let counts = Counts::of(self.record, result).ok_or_else(|| NoFigure {
            reason: "The record does not count the calls. Measure again:".into(),
            command: run_command(result),
        })?;
        let mut sum = Sum::default();
        // Ratios are given against the native time that the tables show.
        sum.0.native_ns = figures::baseline_ns(self.record, result)
            .or_else(|| counts::baseline_ns(self.record, result));
        self.paging(result, &mut sum)?;
        let is_priced_whole =
            self.transitions(result, counts, &mut sum) | self.instructions(result, &mut sum);
        self.copies(counts, &mut sum);
        self.creation(result, &mut sum)?;
        if !is_priced_whole {
            let calls_ns = sum.0.part_ns(Part::Transitions).low;
            let simulator = self.simulators[result.runtime.as_str()];
            let work = work::of(self.record, result, counts, simulator, calls_ns);
            let work = work.ok_or_else(|| NoFigure {
                reason:
                    "The record lacks the times that tell the work from the simulator's costs. \
                         Measure again:"
                        .into(),
                command: run_command(result),
            })?;
            let work_ns = work.time_ns * self.speed;
            sum.add(Part::Work, work_ns * self.profile.prices.work_factor.range);
            sum.0.notes.extend(work.note.map(String::from));
            self.encrypted_memory(result, work_ns, &mut sum);
            self.store_bypass(result, counts, work_ns, &mut sum);
        }
        Ok(sum.0)
    }

    /// Returns whether the price covers the whole operation, so that no work comes on top.
    fn transitions(&self, result: &Measurement, counts: Counts, sum: &mut Sum) -> bool {
        let (prices, part) = (&self.profile.prices, Part::Transitions);
        let switchless = match result.role() {
            Role::SwitchlessEcall => Some(&prices.switchless_ecall_ns),
            Role::SwitchlessOcall => Some(&prices.switchless_ocall_ns),
            _ => None,
        };
        if let Some(price) = switchless {
            // Without a price, the measured round trip between two CPUs is the least that it can cost.
            sum.charge(part, 1.0, price.as_ref(), "a switchless call");
            return price.is_some();
        }
        let [ecalls, ocalls] = [counts.ecalls, counts.ocalls].map(|calls| calls / counts.threads);
        sum.charge(part, ecalls, prices.ecall_ns.as_ref(), "an ECALL");
        sum.charge(part, ocalls, prices.ocall_ns.as_ref(), "an OCALL");
        if counts.threads > 1.0 && counts.ocalls > 0.0 {
            sum.lacks(
                part,
                "slower calls on hardware make threads wait for each other more often",
            );
        }
        false
    }

    /// Returns whether the price covers the whole operation.
    fn instructions(&self, result: &Measurement, sum: &mut Sum) -> bool {
        let (prices, part) = (&self.profile.prices, Part::Instructions);
        if result.role() == Role::VerifyReport {
            let price = prices.verify_report_ns.as_ref();
            sum.charge(part, 1.0, price, "verifying a report");
            return price.is_some();
        }
        let [ereport, egetkey] = [result.ereport, result.egetkey].map(|n| n.unwrap_or(0.0));
        sum.charge(part, ereport, prices.ereport_ns.as_ref(), "EREPORT");
        sum.charge(part, egetkey, prices.egetkey_ns.as_ref(), "EGETKEY");
        false
    }

    fn copies(&self, counts: Counts, sum: &mut Sum) {
        let Some(copied) = counts.copied_bytes else {
            return sum.lacks(Part::Copies, "the record does not count the copied bytes");
        };
        let prices = &self.profile.prices;
        let directions = [&prices.copy_in_ns_per_byte, &prices.copy_out_ns_per_byte];
        for (bytes, prices) in copied.into_iter().zip(directions) {
            let price = prices.at(bytes as u64);
            sum.charge(Part::Copies, bytes / counts.threads, price, "a copy");
        }
    }

    fn creation(&self, result: &Measurement, sum: &mut Sum) -> Result<(), NoFigure> {
        let (prices, part) = (&self.profile.prices, Part::Creation);
        let committed = counts::committed_bytes(result).filter(|bytes| *bytes > 0.0);
        if committed.is_none() && !matches!(result.role(), Role::Creation | Role::Lifecycle) {
            return Ok(());
        }
        let heap_bytes = result.working_set_bytes.or(counts::size_bytes(result));
        let bytes = committed.or(heap_bytes.map(|bytes| bytes as f64));
        let bytes = bytes.ok_or_else(|| NoFigure {
            reason: "The record does not count the pages committed at creation. Measure again:"
                .into(),
            command: run_command(result),
        })?;
        if committed.is_none() {
            sum.lacks(
                part,
                "the record gives the heap's size, but not the committed pages",
            );
        }
        if result.role() == Role::Lifecycle {
            sum.lacks(part, "no price is known for loading initialised data");
        }
        let mut per_mib = prices.creation_ns_per_mib.as_ref();
        if self.profile.exceeds_epc(bytes as u64) {
            match &prices.creation_beyond_epc_ns_per_mib {
                Some(beyond) => per_mib = Some(beyond),
                None => sum.lacks(part, "no price is known for an enclave larger than the EPC"),
            }
        }
        sum.charge(part, 1.0, prices.creation_ns.as_ref(), "creation");
        sum.charge(part, bytes / MIB as f64, per_mib, "creation");
        Ok(())
    }

    fn paging(&self, result: &Measurement, sum: &mut Sum) -> Result<(), NoFigure> {
        let faults = result.faults.unwrap_or(0.0);
        let Some(epc_bytes) = self.profile.epc_bytes else {
            if faults > 0.0 {
                sum.lacks(
                    Part::Paging,
                    "the hardware record does not give the EPC's size",
                );
            }
            return Ok(());
        };
        let emulated_share = result
            .emulated_epc_bytes
            .map(|emulated| emulated as f64 / epc_bytes as f64);
        if result.faults.is_some()
            && emulated_share.is_some_and(|share| (share - 1.0).abs() <= EPC_TOLERANCE)
        {
            let price = self.profile.prices.fault_ns.as_ref();
            sum.charge(Part::Paging, faults, price, "an EPC fault");
            return Ok(());
        }
        // The price of creation includes its evictions.
        let fits = result.role() == Role::Creation
            || counts::working_set_bytes(result).map_or(faults == 0.0, |bytes| bytes <= epc_bytes);
        let epc = units::bytes(epc_bytes);
        if fits {
            if faults > 0.0 {
                sum.0.notes.push(format!(
                    "The working set fits in an EPC of {epc}, so the emulated faults do not apply."
                ));
            }
            return Ok(());
        }
        let (filter, options) = match result.family_name() {
            OWN_FAMILY => ("", " (keep your own --crate or --library, and --heap)"),
            _ => (self.paging_filter.as_str(), ""),
        };
        let verb = counts::working_set_bytes(result).map_or("may be", |_| "is");
        Err(NoFigure {
            reason: format!(
                "The working set {verb} larger than the EPC of {epc}, and faults were not counted \
                 in an EPC of that size. The built-in simulator counts them{options}:"
            ),
            command: format!(
                "{} --emulated-epc {}MiB{filter}",
                run_command(result),
                (epc_bytes / MIB).max(1)
            ),
        })
    }

    fn encrypted_memory(&self, result: &Measurement, work_ns: Range, sum: &mut Sum) {
        let (prices, part) = (&self.profile.prices, Part::EncryptedMemory);
        let Some(bytes) = counts::working_set_bytes(result) else {
            if result.family_name() == OWN_FAMILY {
                sum.lacks(part, "the record does not give the working set");
            }
            return;
        };
        let (factors, is_pattern_known) = match result.role() {
            Role::RandomAccess => (&prices.random_access_factor, true),
            Role::SequentialAccess | Role::FirstTouch | Role::Lifecycle => {
                (&prices.sequential_access_factor, true)
            }
            _ => (&prices.random_access_factor, false),
        };
        let Some(factor) = factors.at(bytes) else {
            return sum.lacks(part, "no price is known for this access pattern and size");
        };
        let mut added = factor.range.above_one();
        if !is_pattern_known && added.high > 0.0 {
            added.low = 0.0;
            sum.0.notes.push(
                "The access pattern is not known, so encrypted memory ranges from nothing to the \
                 price of random access."
                    .into(),
            );
        }
        sum.add(part, work_ns * added);
    }

    fn store_bypass(&self, result: &Measurement, counts: Counts, work_ns: Range, sum: &mut Sum) {
        let (prices, machine, part) = (
            &self.profile.prices,
            &self.record.machine,
            Part::StoreBypass,
        );
        let Some(ratio) = result.store_bypass_ratio else {
            // The work behind an OCALL runs outside the enclave, where the bypass is enabled.
            let runs_inside = counts.ocalls == 0.0 || result.family_name() == OWN_FAMILY;
            let computes = matches!(
                result.role(),
                Role::Work
                    | Role::RandomTime
                    | Role::BatchSweep
                    | Role::Parallel
                    | Role::SequentialAccess
                    | Role::RandomAccess
            );
            // The published price of a report was measured in an enclave, so it includes the penalty.
            let is_priced = sum.0.parts_ns.contains_key(&Part::Instructions);
            if runs_inside
                && computes
                && !is_priced
                && work_ns.high * WORST_SLOWDOWN > NEGLIGIBLE * sum.0.total_ns().low
            {
                match &machine.store_bypass_unmeasured {
                    Some(reason) => sum.lacks(part, &format!("it was not measured ({reason})")),
                    None => sum.lacks(part, "the record has no store_bypass_ratio"),
                }
            }
            return;
        };
        let slowdown = (ratio - 1.0).max(0.0);
        let is_intel = match &machine.vendor {
            Some(vendor) => vendor == "GenuineIntel",
            None => machine.cpu.contains("Intel"),
        };
        let share = match is_intel {
            true => &prices.store_bypass_share,
            false => &prices.store_bypass_share_other_vendor,
        };
        if let Some(share) = share {
            sum.add(part, work_ns * share.range * slowdown);
        } else if slowdown > NEGLIGIBLE {
            let reason = "disabling it slows this code, but no price is known for these machines";
            sum.lacks(part, reason);
        }
        if share.is_some() && !is_intel && slowdown > NEGLIGIBLE {
            sum.0.notes.push(OTHER_VENDOR.into());
        }
    }
}

/// An estimate while its parts are added.
#[derive(Default)]
struct Sum(Estimate);

impl Sum {
    fn add(&mut self, part: Part, time_ns: Range) {
        if time_ns.high > 0.0 {
            self.0.parts_ns.insert(part, self.0.part_ns(part) + time_ns);
        }
    }

    fn lacks(&mut self, part: Part, reason: &str) {
        let gap = (part, reason.to_owned());
        if !self.0.missing.contains(&gap) {
            self.0.missing.push(gap);
        }
    }

    /// Adds `count` times the price of `what`, or names the price as missing.
    fn charge(&mut self, part: Part, count: f64, price: Option<&Price>, what: &str) {
        match price {
            _ if count <= 0.0 => {}
            Some(price) => self.add(part, price.range * count),
            None => self.lacks(part, &format!("no price is known for {what}")),
        }
    }
}

fn worker(runtime: &str) -> NoFigure {
    let on_hardware = match runtime.split('+').next() {
        Some("gramine-direct") => "gramine-sgx",
        Some("occlum-sim") => "occlum-hw",
        _ => "RUNTIME",
    };
    NoFigure {
        reason: "A worker's transitions are not counted. Measure it on SGX hardware:".into(),
        command: format!("make bench-hw RUNTIMES={on_hardware}"),
    }
}

/// The record does not say where a user's code is, so the command has a placeholder for it.
fn run_command(result: &Measurement) -> String {
    match result.family_name() {
        OWN_FAMILY => "sgx-bench run --crate DIR".into(),
        _ => "sgx-bench run".into(),
    }
}
