//! The baseline: the workloads in this process.

use std::cell::RefCell;
use std::hint::black_box;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use anyhow::{Context, Result};
use sgx_bench_record::{RuntimeInfo, RuntimeKind};
use sgx_bench_worker::{Access, Mapping};
use sgx_bench_workloads::switchless::Mailbox;
use sgx_bench_workloads::{self as workloads, Answer, Workload, buffers};

use super::calls::{self, Callee};
use super::{
    Block, Heap, Instance, Job, NATIVE, Needs, Place, Runtime, Work, forks, from_workload,
    single_calls, timed, worker,
};
use crate::host::scratch::Scratch;

pub struct Native {
    scratch: Rc<Scratch>,
}

impl Native {
    pub fn new(scratch: Rc<Scratch>) -> Self {
        Self { scratch }
    }
}

impl Runtime for Native {
    fn name(&self) -> &str {
        NATIVE
    }

    fn place(&self) -> Place {
        Place::InProcess
    }

    fn start(&self) -> Result<RuntimeInfo> {
        workloads::crypto::openssl::initialise().map_err(from_workload)?;
        Ok(RuntimeInfo {
            name: NATIVE.into(),
            kind: RuntimeKind::Native,
            version: None,
            settings: Default::default(),
        })
    }

    fn refusal(&self, _: &Work, _: &Needs) -> Option<String> {
        None
    }

    fn unprofilable(&self, work: &Work) -> Option<&'static str> {
        matches!(work, Work::Task(task) if forks(task)).then_some("it runs in a helper process")
    }

    fn open(&self, needs: &Needs) -> Result<Box<dyn Instance>> {
        let committed = |bytes: usize| {
            Mapping::new(bytes, Access::None).and_then(|heap| heap.commit(0..bytes).map(|()| heap))
        };
        let heap = match needs.heap {
            Heap::Exactly(bytes) => Some(committed(bytes as usize).context("cannot map the heap")?),
            Heap::Holding(_) => None,
        };
        Ok(Box::new(NativeInstance {
            scratch: self.scratch.clone(),
            _heap: heap,
        }))
    }
}

struct NativeInstance {
    scratch: Rc<Scratch>,
    /// The twin of an enclave's heap.
    _heap: Option<Mapping>,
}

impl Instance for NativeInstance {
    fn prepare(&self, work: &Work) -> Result<Box<dyn Job>> {
        match work {
            // The cost of a fork follows the size of the process, and this one holds enclaves.
            Work::Task(task) if forks(task) => worker::in_helper(&self.scratch, task),
            Work::Task(task) => Ok(Box::new(NativeJob(
                workloads::prepare(workloads::ALL, task, self.scratch.system())
                    .map_err(from_workload)?,
            ))),
            Work::Call(call) => calls::prepare(Arc::new(Functions::default()), *call),
        }
    }
}

struct NativeJob(Box<dyn Workload>);

impl Job for NativeJob {
    fn run(&mut self, calls: u64, operations: u64) -> Result<Block> {
        timed(|| {
            (0..calls)
                .try_for_each(|_| self.0.run(operations))
                .map_err(from_workload)
        })
    }

    fn answer(&mut self) -> Result<Answer> {
        self.0.answer().map_err(from_workload)
    }

    fn laps(&mut self, count: u64, times: &mut Vec<Duration>) -> Result<u64> {
        single_calls(self, count, times)
    }
}

/// Plain functions. A buffer is copied once, which is the least that handing over a copy can cost.
#[derive(Default)]
struct Functions {
    empty_calls: AtomicU64,
}

thread_local! {
    static COPY: RefCell<Vec<u8>> = const { RefCell::new(Vec::new()) };
}

fn with_copy<T>(bytes: usize, call: impl FnOnce(&mut [u8]) -> T) -> T {
    COPY.with_borrow_mut(|copy| {
        copy.resize(bytes, 0);
        call(black_box(copy))
    })
}

#[inline(never)]
fn empty(calls: &AtomicU64) {
    calls.store(calls.load(Ordering::Relaxed) + 1, Ordering::Relaxed);
}

impl Callee for Functions {
    #[inline]
    fn empty(&self) -> Result<()> {
        empty(&self.empty_calls);
        Ok(())
    }

    fn empty_count(&self) -> Result<u64> {
        Ok(self.empty_calls.load(Ordering::Relaxed))
    }

    fn buffer_in(&self, stamp: u64, data: &[u8]) -> Result<u64> {
        Ok(with_copy(data.len(), |copy| {
            copy.copy_from_slice(data);
            buffers::consume(stamp, copy)
        }))
    }

    fn buffer_out(&self, stamp: u64, data: &mut [u8]) -> Result<()> {
        with_copy(data.len(), |copy| {
            buffers::produce(stamp, copy);
            data.copy_from_slice(copy);
        });
        Ok(())
    }

    fn switchless(&self, calls: u64, mailbox: &Mailbox) -> Result<u64> {
        if calls == 0 {
            mailbox.serve()
        } else {
            mailbox.call(calls)
        }
        .map_err(from_workload)
    }
}
