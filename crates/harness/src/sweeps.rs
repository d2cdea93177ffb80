//! How far the sweeps go, from the options and the machine.

use anyhow::{Result, ensure};
use sgx_bench_machine::{Facts, available_memory_bytes};

use sgx_bench_process::cpus;
use sgx_bench_runtimes::Backend;
use sgx_bench_simulator as simulator;
use sgx_bench_text::parse_size;

pub const KIB: u64 = 1 << 10;
pub const MIB: u64 = 1 << 20;
const DEFAULT_EMULATED_EPC_BYTES: u64 = 8 * MIB;
const DEFAULT_EPC_LIMIT_BYTES: u64 = 512 * MIB;

#[derive(Clone, Debug, Default, clap::Args)]
#[command(next_help_heading = "Sweeps")]
pub struct SweepOptions {
    /// Add the long sweeps: batch sizes, thread counts and more input sizes
    #[arg(long)]
    pub full: bool,

    /// Whether the run is a quick one. The command sets it.
    #[arg(skip)]
    pub brief: bool,

    /// The size of the EPC that sim-builtin emulates [default: 8MiB]
    #[arg(long, value_name = "SIZE", value_parser = parse_size)]
    pub emulated_epc: Option<u64>,

    /// On hardware, the largest working set that is added around the EPC's size [default: 512MiB]
    #[arg(long, value_name = "SIZE", value_parser = parse_size)]
    pub epc_limit: Option<u64>,
}

/// From `first` to at most `last`, in steps of four times.
pub fn powers_of_four(first: u64, last: u64) -> impl Iterator<Item = u64> + Clone {
    std::iter::successors(Some(first), |size| size.checked_mul(4))
        .take_while(move |size| *size <= last)
}

#[derive(Clone, Debug)]
pub struct Sweeps {
    pub full: bool,
    /// Whether what takes long is to be skipped.
    pub brief: bool,
    pub cpus: u64,
    /// Only where there is a simulator to emulate one.
    pub emulated_epc_bytes: Option<u64>,
    /// The working sets that are added on hardware.
    pub around_epc: Vec<u64>,
    /// Why those do not reach beyond the EPC, if they do not.
    pub shortfall: Option<String>,
}

impl Sweeps {
    /// One thread and all CPUs, and in a full run the steps between.
    pub fn thread_counts(&self) -> Vec<u64> {
        let last_step = if self.full { self.cpus } else { 1 };
        let mut counts: Vec<_> = powers_of_four(1, last_step).chain([self.cpus]).collect();
        counts.dedup();
        counts
    }

    pub fn new(options: &SweepOptions, backend: Backend) -> Result<Self> {
        let emulates = backend == Backend::Builtin;
        if let Some(bytes) = options.emulated_epc {
            ensure!(
                emulates,
                "only sim-builtin emulates an EPC: build with SGX_SIMULATOR=builtin"
            );
            simulator::check_epc_size(bytes)?;
        }
        let epc_bytes = (backend == Backend::Hardware)
            .then(|| Facts::collect().epc_bytes)
            .flatten();
        let limit_bytes = options.epc_limit.unwrap_or(DEFAULT_EPC_LIMIT_BYTES);
        let (around_epc, shortfall) = epc_bytes.map_or_else(Default::default, |bytes| {
            around(bytes, limit_bytes, available_memory_bytes())
        });
        Ok(Self {
            full: options.full,
            brief: options.brief,
            cpus: cpus::allowed().len() as u64,
            emulated_epc_bytes: emulates
                .then(|| options.emulated_epc.unwrap_or(DEFAULT_EMULATED_EPC_BYTES)),
            around_epc,
            shortfall,
        })
    }
}

/// From a quarter of the EPC to twice it, in whole MiB, as far as the limit and the memory allow.
fn around(
    epc_bytes: u64,
    limit_bytes: u64,
    available_bytes: Option<u64>,
) -> (Vec<u64>, Option<String>) {
    // The baseline's buffer and the enclave's evicted pages each take as much again, and some must stay free.
    let memory_bytes = available_bytes.map_or(u64::MAX, |bytes| bytes / 3);
    let sizes = [1, 2, 3, 4, 5, 6, 8].map(|quarters| epc_bytes / 4 * quarters / MIB * MIB);
    let sizes: Vec<_> = sizes
        .into_iter()
        .filter(|&bytes| bytes > 0 && bytes <= limit_bytes.min(memory_bytes))
        .collect();
    let shortfall = sizes
        .last()
        .is_none_or(|&largest| largest <= epc_bytes)
        .then(|| {
            let cause = if limit_bytes <= memory_bytes {
                format!(
                    "the limit of {} MiB, which --epc-limit raises",
                    limit_bytes / MIB
                )
            } else {
                format!("the free memory, which allows {} MiB", memory_bytes / MIB)
            };
            let epc = epc_bytes / MIB;
            format!("no added working set exceeds the {epc} MiB EPC, because of {cause}")
        });
    (sizes, shortfall)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_client_epc_is_swept_from_a_quarter_to_twice() {
        let (sizes, shortfall) = around(98_041_856, DEFAULT_EPC_LIMIT_BYTES, Some(8 << 30));
        assert_eq!(
            sizes.iter().map(|bytes| bytes / MIB).collect::<Vec<_>>(),
            [23, 46, 70, 93, 116, 140, 187]
        );
        assert_eq!(shortfall, None);
    }

    #[test]
    fn a_cap_short_of_the_edge_is_named() {
        let server = 68_308_434_944;
        let (sizes, shortfall) = around(server, DEFAULT_EPC_LIMIT_BYTES, Some(500 << 30));
        assert!(sizes.is_empty() && shortfall.unwrap().contains("--epc-limit"));
        let (sizes, shortfall) = around(server, u64::MAX, Some(100 << 30));
        assert!(sizes.len() == 2 && shortfall.unwrap().contains("free memory"));
    }
}
