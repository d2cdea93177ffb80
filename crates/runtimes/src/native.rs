//! The baseline: the workloads in this process.

use std::cell::RefCell;
use std::hint::black_box;
use std::panic::{self, AssertUnwindSafe};
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use sgx_bench_outside::{Access, Mapping};
use sgx_bench_record::{RuntimeInfo, RuntimeKind};
use sgx_bench_workloads::switchless::Mailbox;
use sgx_bench_workloads::{self as workloads, Answer, Workload, buffers};

use crate::callee::Callee;
use crate::guest::InProcess;
use crate::runtime::{Instance, Job, NATIVE, Place, Runtime, from_workload, single_calls};
use crate::scratch::Scratch;
use crate::timing::{Block, timed};
use crate::work::{Capabilities, Heap, Needs, Work};
use crate::{calls, worker};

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
        Place::Native
    }

    fn is_baseline(&self) -> bool {
        true
    }

    fn start(&self) -> Result<RuntimeInfo> {
        (self.scratch.assets.initialise)()?;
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

    fn unprofilable(&self, needs: &Needs) -> Option<&'static str> {
        needs
            .uses(Capabilities::FORK)
            .then_some("it runs in a helper process")
    }

    fn open(&self, needs: &Needs) -> Result<Box<dyn Instance>> {
        if needs.linked.is_some() {
            return Ok(Box::new(InProcess::new(self.scratch.path().into())));
        }
        let committed = |bytes: usize| {
            Mapping::new(bytes, Access::None).and_then(|heap| heap.commit(0..bytes).map(|()| heap))
        };
        let heap = match needs.heap {
            Heap::Exactly(bytes) => Some(committed(bytes as usize).context("cannot map the heap")?),
            Heap::Holding(_) => None,
        };
        Ok(Box::new(NativeInstance {
            scratch: self.scratch.clone(),
            needs: *needs,
            _heap: heap,
        }))
    }
}

struct NativeInstance {
    scratch: Rc<Scratch>,
    needs: Needs,
    /// The counterpart of an enclave's heap.
    _heap: Option<Mapping>,
}

impl Instance for NativeInstance {
    fn prepare(&self, work: &Work) -> Result<Box<dyn Job>> {
        match work {
            // The cost of a fork follows the size of the process, and this one holds enclaves.
            Work::Task(_) if self.needs.uses(Capabilities::FORK) => {
                worker::in_helper(&self.scratch, work, &self.needs)
            }
            Work::Task(task) => {
                let (lists, system) = (self.scratch.assets.workloads, self.scratch.system());
                let prepare = || workloads::prepare(lists, task, system).map_err(from_workload);
                Ok(Box::new(NativeJob(catching_panics(prepare)?)))
            }
            Work::Call(call) => calls::prepare(Arc::new(Functions::default()), *call),
            Work::Guest(_) => bail!("no guest is loaded"),
            Work::Piped(_) => bail!("the pipe is not connected"),
        }
    }
}

/// Makes a panic the failure of one benchmark, as it is in an enclave. The workload is not run again.
fn catching_panics<T>(call: impl FnOnce() -> Result<T>) -> Result<T> {
    panic::catch_unwind(AssertUnwindSafe(call)).unwrap_or_else(|payload| {
        let text = payload.downcast_ref::<String>().map(String::as_str);
        let text = text.or(payload.downcast_ref::<&str>().copied());
        Err(anyhow!(
            "the workload panicked: {}",
            text.unwrap_or("no message")
        ))
    })
}

struct NativeJob(Box<dyn Workload>);

impl Job for NativeJob {
    fn run(&mut self, calls: u64, operations: u64) -> Result<Block> {
        let work = || {
            (0..calls)
                .try_for_each(|_| self.0.run(operations))
                .map_err(from_workload)
        };
        catching_panics(|| timed(work))
    }

    fn answer(&mut self) -> Result<Answer> {
        catching_panics(|| self.0.answer().map_err(from_workload))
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
