//! All that a workload may ask of its surroundings.

use crate::error::Result;
use crate::pages::Pages;

/// What a started child exits with. It is not 0, so that only a child that ran gives it.
pub const CHILD_EXIT_CODE: u8 = 42;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Spawn {
    /// `fork`; the child exits at once.
    Fork,
    /// `fork`; the child executes the minimal program.
    ForkExec,
    /// `posix_spawn` of the minimal program.
    Posix,
}

/// When a sleep ends, in nanoseconds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wake {
    /// At a reading of [`Outside::now_ns`].
    At(u64),
    After(u64),
}

/// System calls natively, OCALLs in an enclave.
pub trait Outside: Sync {
    /// Leaves the runtime and comes back.
    fn nothing(&self) -> Result<()>;

    /// The cheapest system call.
    fn system_call(&self) -> Result<()>;

    fn random(&self, bytes: &mut [u8]) -> Result<()>;

    /// May write less than all.
    fn write(&self, descriptor: u64, bytes: &[u8]) -> Result<usize>;

    /// May read less than all, and reads nothing at the end.
    fn read(&self, descriptor: u64, bytes: &mut [u8]) -> Result<usize>;

    /// Starts a child, waits for it, and returns its exit code.
    fn spawn(&self, how: Spawn) -> Result<u8>;

    /// The monotonic clock.
    fn now_ns(&self) -> Result<u64>;

    fn sleep(&self, wake: Wake) -> Result<()>;

    /// Memory in 4 KiB pages that this call has not touched.
    fn pages(&self, bytes: usize) -> Result<Pages>;

    /// The image's initialised static buffer, where there is an image.
    fn static_buffer(&self, bytes: usize) -> Result<Pages> {
        self.pages(bytes)
    }
}
