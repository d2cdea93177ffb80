//! From a result to the [`Usage`] that the cost model prices.

use std::collections::BTreeMap;

use sgx_bench_estimate::{
    Estimate, Faults, Part, Pattern, Profile, Range, StoreBypass, Usage, WORST_BYPASS_SLOWDOWN,
    Whole, estimate,
};
use sgx_bench_record::{
    Access, Boundary, Host, Measurement, Ratio, Record, Role, RuntimeId, SizeUnit,
};

use crate::units;

const PAGE_BYTES: f64 = 4096.0;

/// What a simulator's call costs in a benchmark, over its empty call, which was timed at another moment.
const CALL_DRIFT: Range = Range::new(0.75, 1.25);

/// What a simulator's call, copied byte and emulated fault may cost, where nothing timed them.
const ANY_CALL_NS: Range = Range::new(0.0, 10_000.0);
const ANY_BYTE_NS: Range = Range::new(0.0, 0.25);
const ANY_FAULT_NS: Range = Range::new(0.0, 200_000.0);

/// Why a result has no estimate.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct NoFigure {
    /// A sentence that leads up to the command.
    pub reason: String,
    /// The command that would give a figure.
    pub command: String,
}

pub(crate) struct Usages<'a> {
    record: &'a Record,
    /// What each runtime adds to an empty ECALL and to an empty OCALL.
    empty_calls_ns: BTreeMap<&'a RuntimeId, [Option<f64>; 2]>,
}

impl<'a> Usages<'a> {
    pub fn of(record: &'a Record) -> Self {
        let added_ns = |runtime: &RuntimeId, call| {
            let is_it = |result: &&Measurement| {
                result.runtime == *runtime && result.role() == Role::Boundary(call)
            };
            let empty = record.measured().find(is_it)?;
            Some((empty.time_ns()? - paired_native_ns(record, empty).unwrap_or(0.0)).max(0.0))
        };
        let calls = [Boundary::EmptyEcall, Boundary::EmptyOcall];
        let runtimes = record.runtimes_used().into_iter();
        let empty_calls_ns = runtimes
            .map(|runtime: &'a RuntimeId| (runtime, calls.map(|call| added_ns(runtime, call))));
        Self {
            record,
            empty_calls_ns: empty_calls_ns.collect(),
        }
    }

    pub fn estimate(&self, result: &Measurement, profile: &Profile) -> Result<Estimate, NoFigure> {
        let usage = self.usage(result).ok_or_else(|| uncounted(result))?;
        if let (None, Some(epc_bytes)) = (usage.faults_on(profile), profile.epc_bytes) {
            return Err(uncounted_faults(result, epc_bytes));
        }
        let (mut estimate, counts) = (estimate(&usage, profile), &result.counts);
        if counts.bytes_in.and(counts.bytes_out).is_none() {
            estimate.lacks(Part::Copies, "the record does not count the copied bytes");
        }
        if usage.enclaves > 0.0 && committed_bytes(result).is_none() {
            estimate.lacks(Part::Creation, "the record has no committed_pages");
        }
        if result.role() == Role::Lifecycle {
            estimate.lacks(Part::Creation, "loading initialised data has no price");
        }
        if result.is_user_code() && usage.working_set_bytes.is_none() {
            estimate.lacks(Part::EncryptedMemory, "the record has no working set");
        }
        if threads(self.record, result) > 1.0 && usage.ocalls.high > 0.0 {
            let reason = "slower calls on hardware make threads wait for each other more often";
            estimate.lacks(Part::Transitions, reason);
        }
        if counts.bytes_may_cross.is_some_and(|bytes| bytes > 0.0) {
            let note = "The high end copies the benchmark's `bytes` into the enclave, and the low end does \
                        not. `input` and `output` say what crosses; `input = 0` says that the data is inside.";
            estimate.notes.push(note.into());
        }
        Ok(estimate)
    }

    /// The work and the transitions of a result from hardware, whose time already holds all other costs.
    pub fn split(&self, result: &Measurement, recorded: &Profile) -> Option<Estimate> {
        let usage = self.usage(result)?;
        let calls = Usage {
            work_ns: usage.work_ns + usage.outside_ns,
            ecalls: usage.ecalls,
            ocalls: usage.ocalls,
            ..Usage::default()
        };
        Some(estimate(&calls, recorded))
    }

    /// It is `None` unless its calls were counted.
    fn usage(&self, result: &Measurement) -> Option<Usage> {
        let (counts, memory, role) = (&result.counts, &result.memory, result.role());
        let threads = threads(self.record, result);
        let each = |count: Option<f64>| count.unwrap_or(0.0) / threads;
        if result.runtime.host != Host::Enclave || counts.ecalls.and(counts.ocalls).is_none() {
            return None;
        }
        let all_ns = self.work_ns(result)?;
        let outside_ns = Range::exactly(result.times.outside_ns.unwrap_or(0.0).min(all_ns.high));
        // The fastest rounds of the two sides came at different moments. This moves the work to that of
        // the native time which is shown beside it, so that the estimate agrees with the paired ratio.
        let natives_ns = self
            .record
            .baseline_ns(result)
            .zip(paired_native_ns(self.record, result));
        let drift = natives_ns.map_or(1.0, |(shown, paired)| shown / paired);
        let work_ns = all_ns.less(outside_ns);
        let creates =
            matches!(role, Role::Creation | Role::Lifecycle) || committed_bytes(result).is_some();
        let heap_bytes = memory.working_set_bytes.or(result.size_in(SizeUnit::Bytes));
        let faults = memory.faults.zip(memory.emulated_epc_bytes);
        Some(Usage {
            work_ns: work_ns * drift,
            outside_ns: outside_ns * drift,
            store_bypass: self.store_bypass(result, work_ns.high / all_ns.high),
            ecalls: each(counts.ecalls).into(),
            ocalls: each(counts.ocalls).into(),
            bytes_in: Range::from(each(counts.bytes_in))
                + Range::new(0.0, each(counts.bytes_may_cross)),
            bytes_out: each(counts.bytes_out).into(),
            working_set_bytes: memory.active_bytes().filter(|_| role != Role::Creation),
            pattern: match role {
                Role::Access(Access::Random) => Pattern::Random,
                Role::Access(_) | Role::Lifecycle => Pattern::Sequential,
                _ => Pattern::Unknown,
            },
            faults: faults.map(|(count, epc_bytes)| Faults {
                count: count.into(),
                epc_bytes,
            }),
            enclaves: creates.into(),
            enclave_bytes: committed_bytes(result).or(heap_bytes).unwrap_or(0),
            ereport: each(counts.ereport),
            egetkey: each(counts.egetkey),
            rdtsc: each(counts.rdtsc),
            whole: match role {
                Role::Boundary(Boundary::SwitchlessEcall) => Some(Whole::SwitchlessEcall),
                Role::Boundary(Boundary::SwitchlessOcall) => Some(Whole::SwitchlessOcall),
                Role::VerifyReport => Some(Whole::VerifyReport),
                _ => None,
            },
        })
    }

    /// The time without the runtime's own calls, copies and faults, which the model prices itself.
    ///
    /// Those are known only roughly. So the work is the native time, unless the measured time differs from
    /// that by more than they can explain. This has no threshold, at which an estimate would jump.
    fn work_ns(&self, result: &Measurement) -> Option<Range> {
        let (counts, time_ns) = (&result.counts, result.time_ns()?);
        let native_ns = paired_native_ns(self.record, result);
        match result.role() {
            Role::Creation => return Some(Range::ZERO),
            // Native code does the same work without the creation or the copy, and nothing times those alone.
            Role::Lifecycle | Role::Boundary(Boundary::CopyIn | Boundary::CopyOut) => {
                return Some(native_ns.unwrap_or(0.0).min(time_ns).into());
            }
            _ => {}
        }
        let [ecall_ns, ocall_ns] = self.empty_calls_ns[&result.runtime]
            .map(|ns| ns.map_or(ANY_CALL_NS, |ns| CALL_DRIFT * ns));
        let costs = [
            (counts.ecalls, ecall_ns),
            (counts.enclosing_ecalls, ecall_ns),
            (counts.ocalls, ocall_ns),
            (counts.bytes_in, ANY_BYTE_NS),
            (counts.bytes_out, ANY_BYTE_NS),
            (result.memory.faults, ANY_FAULT_NS),
            // The emulated EPC handles a page's first touch too, without counting it.
            (
                result.memory.native_faults.filter(|_| result.is_emulated()),
                ANY_FAULT_NS,
            ),
            (result.times.loader_ns, CALL_DRIFT),
        ];
        let costs_ns: Range = costs
            .into_iter()
            .map(|(count, each)| each * count.unwrap_or(0.0))
            .sum();
        let possible =
            Range::exactly(time_ns).less(costs_ns * threads(self.record, result).recip());
        // Our costs never exceed the whole time, so where they seem to, they were overestimated.
        let most_ns = possible
            .high
            .max(costs_ns.low.min(time_ns) * (1.0 - CALL_DRIFT.low));
        Some(native_ns.map_or(possible, |ns| ns.clamp(possible.low, most_ns).into()))
    }

    /// `inside` is the share of the time that is spent in the enclave.
    fn store_bypass(&self, result: &Measurement, inside: f64) -> StoreBypass {
        let (machine, counts) = (&self.record.machine, &result.counts);
        if machine.store_bypass_disabled == Some(true) {
            return StoreBypass::Unaffected;
        }
        let first_answer = result
            .benchmark
            .inside
            .as_ref()
            .and_then(|id| self.record.find(id));
        if let Some(ratio) = first_answer.unwrap_or(result).times.store_bypass_ratio {
            let maker = machine.vendor.as_ref().unwrap_or(&machine.cpu);
            // The ratio is that of the whole operation, and the work inside takes all of the loss.
            let added = (ratio - 1.0).max(0.0);
            return StoreBypass::Slowdown {
                added: (added / inside).min(added.max(WORST_BYPASS_SLOWDOWN)),
                on_intel: maker.contains("Intel"),
            };
        }
        let computes = match result.role() {
            Role::Access(access) => access != Access::FirstTouch,
            Role::Boundary(_) | Role::Creation | Role::Lifecycle | Role::VerifyReport => false,
            _ => true,
        };
        // The suite's work behind an OCALL runs outside, and a report's price was measured in an enclave.
        let is_exempt =
            |count: Option<f64>| count.is_some_and(|count| count > 0.0) && !result.is_user_code();
        match &machine.store_bypass_unmeasured {
            _ if !computes || is_exempt(counts.ocalls) || is_exempt(counts.ereport) => {
                StoreBypass::Unaffected
            }
            Some(reason) => StoreBypass::Unknown(format!("it was not measured ({reason})")),
            None if result.is_user_code() => {
                StoreBypass::Unknown("it was not measured, which a busy machine can cause".into())
            }
            None => StoreBypass::Unknown("it is not measured for this benchmark".into()),
        }
    }
}

/// How many threads' calls overlap in time.
pub(crate) fn threads(record: &Record, result: &Measurement) -> f64 {
    let cpus = Some(record.machine.allowed_cpus.len() as u64).filter(|cpus| *cpus > 0);
    result
        .size_in(SizeUnit::Threads)
        .unwrap_or(1)
        .clamp(1, cpus.unwrap_or(u64::MAX)) as f64
}

pub(crate) fn committed_bytes(result: &Measurement) -> Option<u64> {
    let pages = result.counts.committed_pages.filter(|pages| *pages > 0.0)?;
    Some((pages * PAGE_BYTES) as u64)
}

/// The native time of the same work, in the conditions of the result's own time. That is the baseline's
/// time, moved as far as the interval of the paired ratio demands.
pub(crate) fn paired_native_ns(record: &Record, result: &Measurement) -> Option<f64> {
    let (time_ns, baseline_ns) = (result.time_ns()?, record.baseline_ns(result));
    let Some(Ratio { value, low, high }) = result.pairing.ratio else {
        return baseline_ns;
    };
    // A user's benchmarks are ranked by their estimates, where one side's lucky round must not count.
    let baseline_ns = baseline_ns.filter(|_| !result.is_user_code());
    Some(baseline_ns.map_or(time_ns / value, |ns| {
        ns.clamp(time_ns / high, time_ns / low)
    }))
}

fn uncounted(result: &Measurement) -> NoFigure {
    let on_hardware = |runtime| {
        let reason = "A worker's transitions are not counted. Measure it on SGX hardware:";
        (reason, format!("make bench-hw RUNTIMES={runtime}"))
    };
    let (reason, command) = match result.runtime.host {
        Host::Enclave => (
            "The record does not count the calls. Measure again:",
            run_command(result),
        ),
        Host::Gramine => on_hardware("gramine-sgx"),
        Host::Occlum => on_hardware("occlum-hw"),
        Host::Other => on_hardware("RUNTIME"),
    };
    NoFigure {
        reason: reason.into(),
        command,
    }
}

fn uncounted_faults(result: &Measurement, epc_bytes: u64) -> NoFigure {
    let (filter, options) = match result.is_user_code() {
        true => ("", " (keep your own --crate or --library, and --heap)"),
        false => (" epc_paging", ""),
    };
    let verb = result.memory.working_set_bytes.map_or("may be", |_| "is");
    NoFigure {
        reason: format!(
            "The working set {verb} larger than the EPC of {}, and faults were not counted in an EPC \
             of that size. The built-in simulator counts them{options}:",
            units::bytes(epc_bytes)
        ),
        command: format!(
            "{} --emulated-epc {}MiB{filter}",
            run_command(result),
            (epc_bytes >> 20).max(1)
        ),
    }
}

/// The record does not say where a user's code is, so the command has a placeholder for it.
fn run_command(result: &Measurement) -> String {
    let code = if result.is_user_code() {
        " --crate DIR"
    } else {
        ""
    };
    format!("sgx-bench run{code}")
}
