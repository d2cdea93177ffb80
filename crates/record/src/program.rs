//! What a native program was seen to do, from which its cost under Gramine is estimated.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

/// The name of the resource for the descriptors of a process that an ordinary user may not inspect.
pub const HIDDEN: &str = "a hidden descriptor";

/// Times and counts are for the whole run, or for the whole load.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Program {
    #[serde(default)]
    pub command: Vec<String>,
    /// The shell command that loaded a server.
    pub load: Option<String>,
    /// How many operations the run or the load performed.
    pub operations: Option<u64>,
    pub times: NativeTimes,
    /// The CPU time with speculative store bypass disabled, over the CPU time with it enabled.
    pub store_bypass_ratio: Option<f64>,
    pub activity: Activity,
    #[serde(default)]
    pub manifest: Manifest,
    #[serde(default)]
    pub notes: Vec<String>,
}

/// The times of a run that was not traced.
#[derive(Clone, Copy, Debug, PartialEq, Default, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct NativeTimes {
    pub elapsed_ns: f64,
    /// CPU time of all threads.
    pub user_ns: f64,
    pub kernel_ns: f64,
    /// The part of the elapsed time in which a server waited for its load.
    pub idle_ns: Option<f64>,
    /// How many threads the CPU time is spread over. It is at least 1.
    pub parallelism: f64,
    pub page_faults: u64,
}

/// What a traced run showed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default)]
pub struct Activity {
    pub resources: Vec<Resource>,
    /// The most threads that one process had at a time.
    pub threads: u32,
    /// The most accepted connections that were open at a time.
    pub connections: u32,
    /// How many threads, of all processes, had work to do at a time: the mean over its system calls.
    pub busy_threads: f64,
    /// How many descriptors a poll found ready together: the mean over those descriptors.
    pub ready_descriptors: f64,
    /// The share of all system calls that the busiest thread made.
    pub busiest_thread_share: f64,
    /// The most address space that one process had at a time, without threads' stacks of the default size.
    pub mapped_bytes: u64,
    pub resident_bytes: u64,
    /// The memory that was touched within a tenth of a second: its mean, and the number of samples.
    pub working_set_bytes: u64,
    pub working_set_samples: u64,
}

/// Something that system calls act on.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default)]
pub struct Resource {
    pub kind: ResourceKind,
    /// A file's absolute path, or a description such as `TCP port 6379`. In a program that uses
    /// thousands of files, a folder stands for the later ones.
    pub name: String,
    /// The largest size that a file had.
    pub size_bytes: u64,
    /// What a file held when the program first opened it.
    pub existing_bytes: u64,
    /// For a folder, the most that the files which the program opened in it held at a time.
    pub held_bytes: u64,
    /// Whether a file was changed, or opened for writing.
    pub is_written: bool,
    /// Whether a file was run as a program.
    pub is_program: bool,
    /// Whether a file was mapped as code.
    pub is_code: bool,
    pub calls: Vec<Calls>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub enum ResourceKind {
    /// The process itself: its memory, threads, signals and clocks.
    #[default]
    Process,
    File,
    /// What is under `/proc`, `/sys` and `/dev`.
    Pseudo,
    /// A descriptor that the program was started with, such as its standard output.
    Stream,
    Pipe,
    UnixSocket,
    /// A TCP or UDP socket.
    Network,
    Eventfd,
}

/// The uses of one system call on one resource that are alike.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default)]
pub struct Calls {
    pub name: String,
    /// What sets these uses apart, such as `missing` for a path or `thread` for `clone`.
    pub detail: String,
    /// Whether another process than the first made them.
    pub in_child: bool,
    /// Whether they came before the load, or before a benchmark's timed part.
    pub in_start_up: bool,
    /// It is 0 in an entry for a side effect of calls that another entry counts.
    pub count: u64,
    /// How many were `syscall` instructions outside the shared C library.
    pub raw: u64,
    /// The bytes that they moved or mapped.
    pub bytes: u64,
    /// The pieces of 16 KiB that they touched.
    pub chunks: u64,
    /// The blocks of 4 KiB that they touched, unless the call before had touched the same.
    pub blocks: u64,
    /// How many did not go on where the call before had ended.
    pub jumps: u64,
    /// The descriptors polled, threads woken, paths looked up, files created or messages passed.
    pub items: u64,
    /// The time of those that took long in the traced run. It only divides the native waiting among the calls.
    pub slow_ns: u64,
    /// The nearest callers of most of them, the innermost first.
    pub callers: Vec<String>,
}

/// What the user says of the Gramine manifest that the program would run with.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default)]
pub struct Manifest {
    /// By absolute path. The longest path that holds a file decides its kind.
    pub files: BTreeMap<String, FileKind>,
    /// Whether Gramine would deny the files that these paths do not hold.
    pub denies_others: bool,
    pub enclave_bytes: Option<u64>,
    /// The default size of a thread's stack.
    pub stack_bytes: Option<u64>,
    pub max_threads: Option<u32>,
    /// Whether enclave pages are added when they are mapped, and not at creation.
    pub edmm: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum FileKind {
    Allowed,
    Trusted,
    Encrypted,
    Tmpfs,
}

impl Activity {
    /// Whether a process made itself non-dumpable, so that its files and clock reads were not seen.
    pub fn is_partly_hidden(&self) -> bool {
        self.resources
            .iter()
            .any(|resource| resource.name == HIDDEN)
    }
}

impl Manifest {
    pub fn kind_of(&self, file: &Path) -> Option<FileKind> {
        file.ancestors()
            .find_map(|folder| self.files.get(folder.to_str()?).copied())
    }
}

impl Program {
    pub(crate) fn check(&self) -> Result<()> {
        let times = self.times;
        let is_time = |ns: f64| (0.0..1e18).contains(&ns);
        let parts = [times.user_ns, times.kernel_ns, times.idle_ns.unwrap_or(0.0)];
        ensure!(
            times.elapsed_ns > 0.0 && is_time(times.elapsed_ns) && parts.into_iter().all(is_time),
            "a program's time is negative, missing or absurdly long"
        );
        ensure!(
            times.parallelism >= 1.0 && (0.0..=1.0).contains(&self.activity.busiest_thread_share),
            "a program's parallelism is below 1, or its busiest thread's share is not from 0 to 1"
        );
        ensure!(self.operations != Some(0), "a program has 0 operations");
        let is_ratio = |ratio: f64| ratio > 0.0 && ratio < 1e6;
        ensure!(
            self.store_bypass_ratio.is_none_or(is_ratio),
            "a program's store_bypass_ratio is not a ratio"
        );
        Ok(())
    }
}
