//! A record, and the machine and the build that it comes from.
//!
//! What was not measured is `None`, never 0. Only the fields without a default are required of a file.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::program::Program;
use crate::result::Measurement;
use crate::runtime::RuntimeInfo;

/// The format that this version writes. Fields may be added to a format; a change of meaning needs a new one.
pub const FORMAT: u32 = 1;

/// What one run of sgx-bench measured, and on what.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Record {
    pub format: u32,
    /// False while the run goes on, and after it was interrupted.
    pub complete: bool,
    /// RFC 3339, UTC.
    #[serde(default)]
    pub started: Option<String>,
    /// Whether the run used the short measuring times of `--quick`.
    #[serde(default)]
    pub quick: bool,
    pub machine: Machine,
    pub build: Build,
    #[serde(default)]
    pub runtimes: Vec<RuntimeInfo>,
    #[serde(default)]
    pub warnings: Vec<String>,
    /// The folder of Criterion's pages, relative to the record where they share a parent.
    #[serde(default)]
    pub criterion_dir: Option<String>,
    pub results: Vec<Measurement>,
    /// The whole program that `estimate` observed. Such a record has no results.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub program: Option<Program>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default)]
pub struct Machine {
    pub cpu: String,
    pub cpus: Option<u32>,
    /// The CPUs that the run was allowed to use.
    pub allowed_cpus: Vec<u32>,
    /// The CPU of the measuring thread, and that of the other end of a pipe or a switchless call.
    pub measuring_cpus: Vec<u32>,
    pub microcode: Option<String>,
    pub kernel: Option<String>,
    /// What the kernel reports about each CPU vulnerability.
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
    /// Whether the whole run had speculative store bypass disabled, so that all times hold that loss.
    pub store_bypass_disabled: Option<bool>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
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

#[cfg(test)]
mod tests {
    /// With `UPDATE=1` it writes the file anew.
    #[test]
    fn the_published_schema_is_that_of_the_types() {
        let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/record.schema.json");
        let schema = format!("{:#}\n", schemars::schema_for!(super::Record).as_value());
        if std::env::var_os("UPDATE").is_some() {
            std::fs::write(path, &schema).unwrap();
        }
        assert!(
            std::fs::read_to_string(path).unwrap() == schema,
            "{path} is out of date: run `UPDATE=1 cargo test --release -p sgx-bench-record`"
        );
    }
}
