//! The host's side of a user's benchmark in an enclave: its requests and results, and why it failed.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use anyhow::{Context, Result, anyhow, bail, ensure};
use sgx_bench_guest::enclave::Exchange;
use sgx_bench_guest::native::{Console, Gateway};
use sgx_bench_text::units::bytes;
use sgx_bench_workloads::{Answer, PAGE_BYTES, Task};

use crate::enclave::ocalls::GATEWAY;
use crate::runtime::{Instance, Job};
use crate::timing::Block;
use crate::work::{Linked, Work};

/// What the trusted side needs of the heap beside the guest and the copies.
const MARGIN_BYTES: u64 = 256 << 10;

struct Shared {
    gateway: Arc<Gateway>,
    linked: Linked,
    /// As of the last answer.
    mapped_bytes: AtomicU64,
}

impl Shared {
    /// Serves the guest's OCALLs during `ecalls`, and adds the remedy to a failure.
    fn serving<T>(&self, ecalls: impl FnOnce() -> Result<T>) -> Result<T> {
        GATEWAY.set(Some(self.gateway.clone()));
        ecalls().map_err(|error| {
            let heap = format!("--heap above {}", bytes(self.linked.heap_bytes));
            let stack = format!("--stack above {}", bytes(self.linked.stack_bytes));
            let cause = format!("{error:#}");
            let cause = cause.trim_end_matches('.');
            anyhow!(self.gateway.console.explain(
                if cause.contains("heap") && cause.contains("exhausted") {
                    format!("{cause}. Raise {heap}")
                } else if cause.contains("stack overflowed") {
                    format!("{cause}. Raise {stack}")
                } else if cause.contains("crashed") && !cause.contains("at address") {
                    // Only `sim-builtin` can tell where.
                    format!(
                        "{cause}. On SGX1, RDTSC does that. If the stack overflowed, raise {stack}"
                    )
                } else {
                    cause.into()
                }
            ))
        })
    }
}

pub struct InEnclave {
    enclave: Box<dyn Instance>,
    shared: Arc<Shared>,
}

impl InEnclave {
    pub fn new(enclave: Box<dyn Instance>, linked: Linked) -> Result<Self> {
        crate::fault_handler::expect_guests()?;
        let shared = Shared {
            gateway: Gateway::new(Console::new()?.into()).into(),
            linked,
            mapped_bytes: AtomicU64::new(0),
        };
        Ok(Self {
            enclave,
            shared: shared.into(),
        })
    }
}

impl Instance for InEnclave {
    fn prepare(&self, work: &Work) -> Result<Box<dyn Job>> {
        let Work::Guest(work) = work else {
            bail!("a guest runs only its own benchmarks");
        };
        let Linked {
            heap_bytes,
            reserved_bytes,
            ..
        } = self.shared.linked;
        let ours = work.input_bytes + work.output_bytes + MARGIN_BYTES.min(heap_bytes / 2);
        ensure!(
            heap_bytes >= ours + PAGE_BYTES as u64,
            "the heap cannot hold the input and the output. Raise --heap above {}",
            bytes(ours + MARGIN_BYTES)
        );
        let mut buffers =
            [work.input_bytes, work.output_bytes].map(|bytes| vec![1_u8; bytes as usize]);
        let [input, output] = buffers
            .each_mut()
            .map(|buffer| [buffer.as_mut_ptr() as usize, buffer.len()]);
        let exchange = Exchange {
            heap_bytes: (heap_bytes - ours) as usize,
            reserved_bytes: reserved_bytes as usize,
            input,
            output,
        };
        let [place, key] = work.launch().choice.to_words();
        let task = Task::new(
            sgx_bench_guest::WORKLOAD,
            &[place, key, &raw const exchange as u64],
        );
        Ok(work.with_staging(Box::new(GuestJob {
            job: self.shared.serving(|| self.enclave.prepare(&task.into()))?,
            buffers,
            shared: self.shared.clone(),
        })))
    }

    fn memory_in_use(&self) -> Result<Option<u64>> {
        Ok(Some(self.shared.mapped_bytes.load(Ordering::Relaxed)))
    }
}

struct GuestJob {
    job: Box<dyn Job>,
    /// The request and the result. The enclave has their addresses.
    buffers: [Vec<u8>; 2],
    shared: Arc<Shared>,
}

impl Job for GuestJob {
    fn run(&mut self, calls: u64, operations: u64) -> Result<Block> {
        let mut block = self.shared.serving(|| self.job.run(calls, operations))?;
        block.counts.bytes_in += calls * self.buffers[0].len() as u64;
        block.counts.bytes_out += calls * self.buffers[1].len() as u64;
        Ok(block)
    }

    fn run_untimed(&mut self, request: u64) -> Result<()> {
        self.shared.serving(|| self.job.run_untimed(request))
    }

    fn answer(&mut self) -> Result<Answer> {
        let mut answer = self.job.answer()?;
        let mapped = answer.evidence.pop().and_then(|word| word.try_into().ok());
        let mapped = u64::from_le_bytes(mapped.context("the enclave's answer is malformed")?);
        self.shared.mapped_bytes.store(mapped, Ordering::Relaxed);
        Ok(answer)
    }
}
