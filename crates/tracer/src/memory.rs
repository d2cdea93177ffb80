//! What the tracer knows of one process's address space.

use nix::unistd::Pid;
use rangemap::RangeMap;
use sgx_bench_process::status;

use crate::resources::ResourceId;

#[derive(Clone, Default)]
pub struct Memory {
    /// The program break, once it is known.
    pub heap_end: Option<u64>,
    /// The files that are mapped shared and writable, by address.
    pub shared_files: RangeMap<u64, ResourceId>,
    /// Threads' stacks of the default size. They do not count, because Gramine has another default.
    stack_bytes: u64,
    /// It is followed here from the first such stack on, since the kernel's peak includes them.
    peak_bytes: Option<u64>,
}

impl Memory {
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
