//! The far side of the calls that the host drives one by one.

use anyhow::Result;
use sgx_bench_workloads::switchless::Mailbox;

pub trait Callee: Send + Sync + 'static {
    fn empty(&self) -> Result<()>;
    /// How many empty calls have arrived.
    fn empty_count(&self) -> Result<u64>;
    fn buffer_in(&self, stamp: u64, data: &[u8]) -> Result<u64>;
    fn buffer_out(&self, stamp: u64, data: &mut [u8]) -> Result<()>;
    /// Makes `calls` requests, or serves when that is 0.
    fn switchless(&self, calls: u64, mailbox: &Mailbox) -> Result<u64>;
}
