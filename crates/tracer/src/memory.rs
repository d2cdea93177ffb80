//! What the tracer knows of one process's address space.

use std::fs;

use nix::unistd::Pid;
use rangemap::RangeMap;
use sgx_bench_process::status;

use crate::code::mappings;
use crate::resources::ResourceId;

#[derive(Clone, Default)]
pub struct Memory {
    /// The program break, once it is known.
    pub heap_end: Option<u64>,
    /// The files that are mapped shared and writable, by address.
    pub shared_files: RangeMap<u64, ResourceId>,
    /// The default size of a thread's stack, which glibc takes from `ulimit -s`.
    default_stack_bytes: Option<u64>,
    /// Threads' stacks of the default size. They do not count, because Gramine has another default.
    stack_bytes: u64,
    /// It is followed here from the first such stack on, since the kernel's peak includes them.
    peak_bytes: Option<u64>,
}

/// What a stack's guard page and the part that is in use can come to.
pub const STACK_SLACK_BYTES: u64 = 64 << 10;

impl Memory {
    /// That of a process which has just started a program.
    pub fn of(process: Pid) -> Self {
        let limits = fs::read_to_string(format!("/proc/{process}/limits")).unwrap_or_default();
        let stack = limits
            .lines()
            .find_map(|line| line.strip_prefix("Max stack size"));
        Self {
            default_stack_bytes: stack
                .and_then(|line| line.split_whitespace().next()?.parse().ok()),
            ..Self::default()
        }
    }

    pub fn is_default_stack(&self, bytes: u64) -> bool {
        self.default_stack_bytes
            .is_some_and(|size| size.abs_diff(bytes) <= STACK_SLACK_BYTES)
    }

    /// What Gramine sends to a child: all that is anonymous, even if shared or only reserved, and data.
    pub fn forked_bytes(&self, thread: Pid) -> u64 {
        let size = |name| status::bytes(thread, name).unwrap_or(0);
        let anonymous = mappings(thread)
            .into_iter()
            .filter(|mapping| !mapping.is_file());
        let bytes: u64 = anonymous.map(|mapping| mapping.bytes()).sum();
        bytes
            .max(size("VmData") + size("VmStk"))
            .saturating_sub(self.stack_bytes)
    }

    /// The most address space that it has had. It must be asked after each large mapping.
    pub fn peak_bytes(&mut self, thread: Pid) -> u64 {
        let size = |name| status::bytes(thread, name).unwrap_or(0);
        let Some(peak) = &mut self.peak_bytes else {
            return size("VmPeak");
        };
        *peak = size("VmSize").saturating_sub(self.stack_bytes).max(*peak);
        *peak
    }

    /// Notes that some of the address space has just been mapped for any other use than a stack.
    pub fn grow(&mut self, thread: Pid, bytes: u64) {
        if self.peak_bytes.is_some() && bytes >= 1 << 20 {
            self.peak_bytes(thread);
        }
    }

    pub fn add_stack(&mut self, thread: Pid, bytes: u64) {
        self.peak_bytes = self
            .peak_bytes
            .or_else(|| Some(status::bytes(thread, "VmPeak")?.saturating_sub(bytes)));
        self.stack_bytes += bytes;
    }

    pub fn remove_stack(&mut self, bytes: u64) {
        self.stack_bytes = self.stack_bytes.saturating_sub(bytes);
    }
}
