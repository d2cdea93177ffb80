//! Counts EGETKEY and EREPORT. Each of the SDK's four functions executes one of them once, so its calls
//! are counted, whether the instruction is the processor's or a simulator's.

use core::sync::atomic::{AtomicU64, Ordering::Relaxed};

use sgx_bench_boundary::Instructions;
use sgx_bench_workloads::sealing::{Report, Reporter, Sealer};
use sgx_bench_workloads::Result;

static EXECUTED: AtomicU64 = AtomicU64::new(0);

/// The running total. The difference of two readings is the word of an [`Instructions`].
pub fn executed() -> u64 {
    EXECUTED.load(Relaxed)
}

/// Without a locked instruction, so the count is exact for one calling thread.
fn count(egetkey: u32, ereport: u32) {
    let more = Instructions { egetkey, ereport }.to_word();
    EXECUTED.store(executed().wrapping_add(more), Relaxed);
}

pub struct Counted<T>(pub T);

impl<T: Sealer> Sealer for Counted<T> {
    fn seal(&mut self, text: &[u8], blob: &mut [u8]) -> Result<()> {
        count(1, 0);
        self.0.seal(text, blob)
    }

    fn unseal(&mut self, blob: &[u8], text: &mut [u8]) -> Result<bool> {
        count(1, 0);
        self.0.unseal(blob, text)
    }
}

impl<T: Reporter> Reporter for Counted<T> {
    fn create(&mut self, data: &[u8; 64], report: &mut Report) -> Result<()> {
        count(0, 1);
        self.0.create(data, report)
    }

    fn verify(&mut self, report: &Report) -> Result<bool> {
        count(1, 0);
        self.0.verify(report)
    }
}
