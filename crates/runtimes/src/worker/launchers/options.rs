//! The options that add worker runtimes and shape them.

use std::ffi::OsString;
use std::time::Duration;

use anyhow::{Result, ensure};

const DEFAULT_TIME_LIMIT: Duration = Duration::from_secs(20);

#[derive(Clone, Debug, clap::Args, serde::Serialize, serde::Deserialize)]
#[group(id = "worker_options")]
pub struct Options {
    #[arg(long = "runtime", value_name = "NAME")]
    pub runtimes: Vec<String>,

    /// Also measure the worker under this command, as the runtime NAME
    #[arg(long = "wrap", value_name = "NAME=COMMAND")]
    pub wrappers: Vec<String>,

    /// How long a worker may take to start, to exit, or over one request
    #[arg(long, value_name = "TIME", default_value = "20s", value_parser = parse_time_limit)]
    pub worker_timeout: Duration,

    /// Gramine's enclave size and Occlum's user space, a power of two; with --libos-edmm only an
    /// upper limit [default: 512MiB, or what your own code needs]
    #[arg(long, value_name = "SIZE", value_parser = parse_enclave_size)]
    pub libos_size: Option<u64>,

    /// The threads with which a library OS's enclave starts [default: 8 in Gramine, 32 in Occlum]
    #[arg(long, value_name = "COUNT", value_parser = clap::value_parser!(u32).range(4..=4096))]
    pub libos_threads: Option<u32>,

    /// Let gramine-sgx and occlum-hw add enclave pages on demand, which needs SGX2
    #[arg(long)]
    pub libos_edmm: bool,

    /// A worker built for Occlum's C library, with the helper and the minimal program beside it
    #[arg(long, value_name = "FILE", value_hint = clap::ValueHint::FilePath)]
    pub occlum_worker: Option<OsString>,

    #[arg(skip)]
    pub room: Room,
}

/// What a user's code needs of a library OS.
#[derive(Clone, Copy, Debug, Default, serde::Serialize, serde::Deserialize)]
pub struct Room {
    pub heap_bytes: u64,
    pub stack_bytes: u64,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            runtimes: Vec::new(),
            wrappers: Vec::new(),
            worker_timeout: DEFAULT_TIME_LIMIT,
            libos_size: None,
            libos_threads: None,
            libos_edmm: false,
            occlum_worker: None,
            room: Room::default(),
        }
    }
}

fn parse_time_limit(text: &str) -> Result<Duration> {
    let limit = humantime::parse_duration(text)?;
    ensure!(!limit.is_zero(), "the time must be more than 0");
    Ok(limit)
}

fn parse_enclave_size(text: &str) -> Result<u64> {
    let bytes = sgx_bench_text::parse_size(text).unwrap_or(0);
    ensure!(
        bytes.is_power_of_two() && (256 << 20..=1 << 40).contains(&bytes),
        "the size must be a power of two from 256MiB to 1024GiB"
    );
    Ok(bytes)
}
