//! The result of one benchmark in one runtime. Its groups of fields are one flat object in a file.

use serde::{Deserialize, Serialize};

use crate::program::Program;
use crate::role::{self, Role};
use crate::runtime::RuntimeId;

/// The family of users' benchmarks.
pub const USER_FAMILY: &str = "own";

/// The result of one benchmark. Times and counts are for one operation.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Measurement {
    /// `name/runtime[/size]`. A name may hold any characters, so read the fields and do not split the id.
    pub id: String,
    #[cfg_attr(test, schemars(with = "String"))]
    pub runtime: RuntimeId,
    pub status: Status,
    /// Why it was skipped, or how it failed.
    pub reason: Option<String>,
    #[serde(flatten)]
    pub benchmark: BenchmarkInfo,
    #[serde(flatten)]
    pub times: Times,
    #[serde(flatten)]
    pub pairing: Pairing,
    #[serde(flatten)]
    pub counts: Counts,
    #[serde(flatten)]
    pub memory: Memory,
    /// What the work does natively, from which its cost under Gramine is estimated. A result has it
    /// where no enclave counted its calls.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub observed: Option<Box<Program>>,
    /// What a reader must know to interpret the figure.
    #[serde(default)]
    pub notes: Vec<String>,
    #[serde(skip)]
    pub migrated: Option<Box<Migrated>>,
}

/// Only the figures of `ok` count.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Ok,
    #[default]
    Skipped,
    Failed,
}

/// What is known of a benchmark before it runs.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default)]
pub struct BenchmarkInfo {
    /// `workload[/variant]`: the id without the runtime and the size.
    pub name: String,
    pub variant: Option<String>,
    /// The family that it belongs to. Users' benchmarks are in the family `own`.
    pub family: String,
    #[serde(deserialize_with = "role::known")]
    pub role: Role,
    /// Whether `compare` judges its ratio and its time.
    pub gates: bool,
    pub size: Option<u64>,
    pub size_unit: Option<SizeUnit>,
    /// The bytes that one operation moves, where throughput applies.
    pub bytes_per_operation: Option<u64>,
    /// How many operations share one call into the runtime, where the benchmark fixes that.
    pub batch: Option<u64>,
    /// Where each call of a Criterion benchmark is an ECALL: the id of its result that stays inside.
    pub inside: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default)]
pub struct Times {
    /// The median over the rounds.
    pub median_ns: Option<f64>,
    /// The time of the fastest round.
    pub best_ns: Option<f64>,
    /// The rounds that it had.
    pub rounds: Vec<Round>,
    pub tails: Option<Tails>,
    /// The part of the time that the host spends in OCALLs.
    pub outside_ns: Option<f64>,
    /// The part of the time that goes on hosting a user's code, which is no cost of SGX.
    pub loader_ns: Option<f64>,
    /// The native time with speculative store bypass disabled, over the native time with it enabled.
    pub store_bypass_ratio: Option<f64>,
}

/// What alternating it with other benchmarks showed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default)]
pub struct Pairing {
    /// The id of its baseline, which is the benchmark that it was paired with.
    pub twin: Option<String>,
    /// The baseline's median time while the two were paired.
    pub twin_median_ns: Option<f64>,
    /// Its time over the baseline's. It is null if there were too few rounds for an interval.
    pub ratio: Option<Ratio>,
    /// A second pairing, with another variant of the workload in the same runtime.
    pub versus: Option<Versus>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default)]
pub struct Counts {
    /// The ECALLs that the workload itself makes.
    pub ecalls: Option<f64>,
    /// The harness's ECALLs, each of which encloses a block of operations.
    pub enclosing_ecalls: Option<f64>,
    pub ocalls: Option<f64>,
    /// The bytes of buffers that ECALLs and OCALLs copy into the enclave.
    pub bytes_in: Option<f64>,
    /// The bytes of buffers that they copy out of it.
    pub bytes_out: Option<f64>,
    /// Bytes that were not copied, and of which the benchmark does not say whether they start outside.
    pub bytes_may_cross: Option<f64>,
    /// The pages that are committed for the enclaves that the timed work creates.
    pub committed_pages: Option<f64>,
    /// The EGETKEY instructions that the work executes on hardware.
    pub egetkey: Option<f64>,
    /// The EREPORT instructions that the work executes on hardware.
    pub ereport: Option<f64>,
    /// RDTSC instructions, which only SGX2 allows.
    pub rdtsc: Option<f64>,
    /// RDRAND instructions, each of which gives 4 bytes, as in Intel's SDK.
    pub rdrand: Option<f64>,
    /// The system calls of a user's code.
    pub calls: Option<Vec<Call>>,
    /// The files that a user's code looked for, which are absent both natively and in the enclave.
    pub absent_paths: Vec<String>,
}

/// The uses of one system call.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default)]
pub struct Call {
    pub name: String,
    pub count: f64,
    /// The OCALLs that they take. A call that is answered inside the enclave takes none.
    pub ocalls: f64,
    /// The bytes that they copy across the boundary.
    pub bytes: f64,
    /// The nearest callers of most of them in the user's code and its dependencies, the innermost first.
    pub callers: Vec<String>,
    /// The innermost callers of the others.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub other_callers: Vec<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default)]
pub struct Memory {
    /// The memory that the work keeps in use: heap, static data, stack and code. It is not per operation.
    pub working_set_bytes: Option<u64>,
    /// The part of it that the operations touch, if they were seen to leave most of it alone.
    pub touched_bytes: Option<u64>,
    /// Faults of the emulated EPC.
    pub faults: Option<f64>,
    /// The size of the emulated EPC. A result that has one is an emulation.
    pub emulated_epc_bytes: Option<u64>,
    /// The page faults of the native baseline, which an enclave's committed memory does not take.
    pub native_faults: Option<f64>,
}

impl Memory {
    /// The working set, without what the operations were seen to leave alone.
    pub fn active_bytes(&self) -> Option<u64> {
        self.touched_bytes.or(self.working_set_bytes)
    }
}

/// What migration leaves on a result.
#[derive(Clone, Debug, PartialEq)]
pub struct Migrated {
    /// The counts and the memory as the file stored them, for its export.
    pub counts: Counts,
    pub memory: Memory,
    /// The standard deviation of its ratio between two processes, for a result without rounds.
    pub deviation: Option<f64>,
}

/// What one fresh process measured of a benchmark.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Round {
    pub median_ns: f64,
    /// The time over the baseline's, where there is a baseline.
    pub ratio: Option<f64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum SizeUnit {
    Bytes,
    Threads,
    Operations,
    /// Whatever a user's benchmark counts.
    Items,
}

/// The median of the rounds' ratios, with its 95% interval.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Ratio {
    pub value: f64,
    pub low: f64,
    pub high: f64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Versus {
    pub id: String,
    /// The variant that `id` belongs to.
    #[serde(default)]
    pub variant: String,
    /// This result's time over that of `id`.
    pub ratio: Ratio,
    /// The times of this result and of `id` while they were paired.
    pub median_ns: f64,
    pub other_median_ns: f64,
}

/// Single calls, each timed alone. A percentile needs ten samples above it.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Tails {
    pub samples: u64,
    pub min_ns: f64,
    pub mean_ns: Option<f64>,
    pub p50_ns: Option<f64>,
    pub p99_ns: Option<f64>,
    pub p999_ns: Option<f64>,
    pub max_ns: f64,
}
