//! The types of a record.
//!
//! What was not measured is `None`, never 0. Only the fields without a default are required of a file.

use std::collections::BTreeMap;

use serde::{Deserialize, Deserializer, Serialize};

/// The format that this version writes.
pub const FORMAT: u32 = 1;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Record {
    pub format: u32,
    /// False while the run goes on, and after it was interrupted.
    pub complete: bool,
    /// RFC 3339, UTC.
    #[serde(default)]
    pub started: Option<String>,
    /// Whether the run used the short measuring times of `--quick`.
    #[serde(default, deserialize_with = "null_as_default")]
    pub quick: bool,
    pub machine: Machine,
    pub build: Build,
    #[serde(default, deserialize_with = "null_as_default")]
    pub runtimes: Vec<RuntimeInfo>,
    #[serde(default, deserialize_with = "null_as_default")]
    pub warnings: Vec<String>,
    /// The folder of Criterion's pages, relative to the record where they share a parent.
    #[serde(default)]
    pub criterion_dir: Option<String>,
    pub results: Vec<Measurement>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Machine {
    #[serde(deserialize_with = "null_as_default")]
    pub cpu: String,
    pub cpus: Option<u32>,
    /// The CPUs that the run was allowed to use.
    #[serde(deserialize_with = "null_as_default")]
    pub allowed_cpus: Vec<u32>,
    /// The CPU of the measuring thread, and that of the other end of a pipe or a switchless call.
    pub measuring_cpus: Vec<u32>,
    pub microcode: Option<String>,
    pub kernel: Option<String>,
    /// What the kernel reports about each CPU vulnerability.
    #[serde(deserialize_with = "null_as_default")]
    pub mitigations: BTreeMap<String, String>,
    pub governor: Option<String>,
    pub turbo: Option<bool>,
    pub smt: Option<bool>,
    pub virtual_machine: Option<bool>,
    pub clock_source: Option<String>,
    /// What one reading of the clock costs.
    pub clock_ns: Option<f64>,
    /// The NUMA node of the measuring thread.
    pub numa_node: Option<u32>,
    pub memory_bytes: Option<u64>,
    pub epc_bytes: Option<u64>,
    /// CPUID's vendor string, such as `GenuineIntel`.
    pub vendor: Option<String>,
    /// Why no `store_bypass_ratio` could be measured on this machine.
    pub store_bypass_unmeasured: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Build {
    /// Of sgx-bench.
    pub version: Option<String>,
    pub compiler: Option<String>,
    /// The compiler flags that `RUSTFLAGS` or Cargo's configuration added.
    pub rustflags: Option<String>,
    pub openssl: Option<String>,
    pub ring: Option<String>,
    /// The enclave runtime that the build holds.
    pub runtime: Option<String>,
    pub sdk_version: Option<String>,
}

/// One runtime of a run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RuntimeInfo {
    pub name: String,
    pub kind: RuntimeKind,
    #[serde(default)]
    pub version: Option<String>,
    /// What shapes its figures: `heap_bytes`, `threads`, `debug`, `mrenclave`, `xfrm` and the like.
    #[serde(default, deserialize_with = "null_as_default")]
    pub settings: BTreeMap<String, serde_json::Value>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum RuntimeKind {
    /// The baseline.
    Native,
    /// Stands in for SGX without using it. Its figures are not hardware costs.
    Simulated,
    /// A real enclave.
    Hardware,
    /// A WebAssembly interpreter. Its figures hold the cost of interpreting.
    Interpreter,
    /// A command of the user's, of which the suite knows nothing more.
    #[serde(other)]
    Wrapper,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Ok,
    #[default]
    Skipped,
    Failed,
}

/// The result of one benchmark. Times and counts are per operation.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Measurement {
    /// `workload[/variant]/runtime[/size]`.
    pub id: String,
    pub runtime: String,
    pub status: Status,
    /// Why it was skipped, or how it failed.
    pub reason: Option<String>,
    /// The family that it belongs to. A user's benchmarks are in the family `own`.
    pub family: Option<String>,
    pub size: Option<u64>,
    pub size_unit: Option<SizeUnit>,
    /// The bytes that one operation moves, where throughput applies.
    pub bytes_per_operation: Option<u64>,
    /// How many operations share one call into the runtime, where the benchmark fixes that.
    pub batch: Option<u64>,
    /// What the analysis may use this result for.
    pub role: Option<Role>,
    /// Whether `compare` judges its ratio.
    pub gates: Option<bool>,
    /// The median over the rounds.
    pub median_ns: Option<f64>,
    /// The time of the fastest round.
    pub best_ns: Option<f64>,
    #[serde(default, deserialize_with = "null_as_default")]
    pub rounds: Vec<Round>,
    /// The id of its baseline, which is the benchmark that it was paired with.
    pub twin: Option<String>,
    /// The baseline's time while the two were paired.
    pub twin_median_ns: Option<f64>,
    /// Its time over the baseline's.
    pub ratio: Option<Ratio>,
    /// A second pairing, with another variant of the workload in the same runtime.
    pub versus: Option<Versus>,
    /// The workload's own ECALLs. In a record without `enclosing_ecalls`, they include the harness's.
    pub ecalls: Option<f64>,
    /// The harness's ECALLs, each of which encloses a block of operations.
    pub enclosing_ecalls: Option<f64>,
    pub ocalls: Option<f64>,
    /// The bytes of buffers that ECALLs and OCALLs copy into the enclave.
    pub bytes_in: Option<f64>,
    /// The bytes of buffers that they copy out of it.
    pub bytes_out: Option<f64>,
    /// The pages that are committed for the enclaves that the timed work creates.
    pub committed_pages: Option<f64>,
    /// The EGETKEY instructions that the work executes on hardware.
    pub egetkey: Option<f64>,
    /// The EREPORT instructions that the work executes on hardware.
    pub ereport: Option<f64>,
    /// The memory that the work keeps in use. Unlike the counts, it is not per operation.
    pub working_set_bytes: Option<u64>,
    /// The native time with speculative store bypass disabled, over the native time with it enabled.
    pub store_bypass_ratio: Option<f64>,
    /// Faults of the emulated EPC.
    pub faults: Option<f64>,
    /// The size of the emulated EPC. A result that has one is an emulation.
    pub emulated_epc_bytes: Option<u64>,
    pub tails: Option<Tails>,
    /// What a reader must know to interpret the figure.
    #[serde(default, deserialize_with = "null_as_default")]
    pub notes: Vec<String>,
}

/// What one fresh process measured of a benchmark.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Round {
    pub median_ns: f64,
    /// The time over the baseline's, where there is a baseline.
    pub ratio: Option<f64>,
}

/// What a benchmark shows, so that the analysis needs no workload's name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Role {
    /// One function, paired with itself.
    Control,
    EmptyEcall,
    EmptyOcall,
    SwitchlessEcall,
    SwitchlessOcall,
    /// An ECALL that only copies a buffer in.
    CopyIn,
    /// An ECALL that only copies an aligned buffer out.
    CopyOut,
    /// Several threads work at once, so their calls overlap in time.
    Parallel,
    /// The size is the number of operations in an ECALL. It repeats another benchmark's work.
    BatchSweep,
    /// An operation touches the next page of the working set.
    SequentialAccess,
    /// An operation touches a random page of the working set.
    RandomAccess,
    /// An operation touches a page that nothing has touched before.
    FirstTouch,
    /// An operation creates an enclave or a worker, and does no work in it.
    Creation,
    /// An operation creates an enclave, works in it and destroys it.
    Lifecycle,
    /// An operation verifies one local report, and does nothing else.
    VerifyReport,
    /// The work takes a random time, so its fastest round is only its luckiest.
    RandomTime,
    /// Any other work, and any role of a later version.
    #[serde(other)]
    Work,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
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
pub struct Ratio {
    pub value: f64,
    pub low: f64,
    pub high: f64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Versus {
    pub id: String,
    /// This result's time over that of `id`.
    pub ratio: Ratio,
    /// The times of this result and of `id` while they were paired.
    pub median_ns: f64,
    pub other_median_ns: f64,
}

/// Single calls, each timed alone. A percentile needs ten samples above it.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Tails {
    pub samples: u64,
    pub min_ns: f64,
    pub mean_ns: Option<f64>,
    pub p50_ns: Option<f64>,
    pub p99_ns: Option<f64>,
    pub p999_ns: Option<f64>,
    pub max_ns: f64,
}

/// Other writers put null where this one puts an empty list or text.
fn null_as_default<'de, D, T>(deserializer: D) -> Result<T, D::Error>
where
    D: Deserializer<'de>,
    T: Default + Deserialize<'de>,
{
    Ok(Option::deserialize(deserializer)?.unwrap_or_default())
}
