//! What one operation of a result did, with the gaps of an older record filled where that is certain.

use sgx_bench_record::{Measurement, Record, Role, SizeUnit};

const PAGE_BYTES: f64 = 4096.0;

/// The family of users' own benchmarks.
pub(crate) const OWN_FAMILY: &str = "own";

#[derive(Clone, Copy, Debug)]
pub(super) struct Counts {
    /// The workload's own, without the harness's.
    pub ecalls: f64,
    pub ocalls: f64,
    /// How many threads' calls overlap in time.
    pub threads: f64,
    /// In and out.
    pub copied_bytes: Option<[f64; 2]>,
}

impl Counts {
    /// `None` if its calls were not counted.
    pub fn of(record: &Record, result: &Measurement) -> Option<Self> {
        let role = result.role();
        let (ecalls, ocalls) = match (result.own_ecalls(), result.ocalls, role) {
            (Some(ecalls), Some(ocalls), _) => (ecalls, ocalls),
            (.., Role::EmptyEcall | Role::CopyIn | Role::CopyOut) => (1.0, 0.0),
            (.., Role::EmptyOcall) => (0.0, 1.0),
            _ => return None,
        };
        let cpus = match record.machine.allowed_cpus.len() {
            0 => u64::MAX,
            cpus => cpus as u64,
        };
        let threads = match result.sized() {
            Some((threads, SizeUnit::Threads)) => threads.clamp(1, cpus),
            _ => 1,
        };
        let moved = result.bytes_per_operation.or_else(|| size_bytes(result));
        let copied_bytes = match (result.bytes_in, result.bytes_out, role) {
            (None, None, Role::EmptyEcall | Role::EmptyOcall) => Some([0.0; 2]),
            (None, None, _) if ecalls + ocalls == 0.0 => Some([0.0; 2]),
            (None, None, Role::CopyIn) => moved.map(|bytes| [bytes as f64, 0.0]),
            (None, None, _) if role == Role::CopyOut || ecalls == 0.0 => {
                moved.map(|bytes| [0.0, bytes as f64])
            }
            (None, None, _) => None,
            (copied_in, copied_out, _) => Some([copied_in, copied_out].map(|n| n.unwrap_or(0.0))),
        };
        Some(Self {
            ecalls,
            ocalls,
            threads: threads as f64,
            copied_bytes,
        })
    }
}

/// Its size, if that is in bytes.
pub(super) fn size_bytes(result: &Measurement) -> Option<u64> {
    let (size, unit) = result.sized()?;
    (unit == SizeUnit::Bytes).then_some(size)
}

pub(super) fn working_set_bytes(result: &Measurement) -> Option<u64> {
    let touched = || size_bytes(result).filter(|_| result.is_page_touch());
    result.working_set_bytes.or_else(touched)
}

pub(super) fn committed_bytes(result: &Measurement) -> Option<f64> {
    result.committed_pages.map(|pages| pages * PAGE_BYTES)
}

/// The native time of the same work, in the conditions of the result's own time.
pub(super) fn baseline_ns(record: &Record, result: &Measurement) -> Option<f64> {
    let paired = || Some(result.twin_median_ns? * result.time_ns()? / result.median_ns?);
    let from_ratio = || Some(result.time_ns()? / result.ratio?.value);
    let from_row = || {
        let is_baseline = |other: &&Measurement| match &result.twin {
            Some(id) => other.id == *id,
            None => other.runtime == "native" && benchmark(other) == benchmark(result),
        };
        record.measured().find(is_baseline)?.time_ns()
    };
    paired().or_else(from_ratio).or_else(from_row)
}

/// What identifies a benchmark across runtimes.
pub(super) fn benchmark(result: &Measurement) -> (&str, Option<u64>) {
    (result.stem(), result.id_size())
}
