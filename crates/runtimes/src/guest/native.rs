//! The native side of a user's benchmark. Each instance is a fresh copy of the guest, as each enclave is.

use std::cell::OnceCell;
use std::path::PathBuf;
use std::rc::Rc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use object::{Object, ObjectSection};
use sgx_bench_guest::native::{self, Launch, Loaded};
use sgx_bench_guest::{Benchmark, Stop};
use sgx_bench_image::Symbols;
use sgx_bench_simulator::unwinding::{self, Registration};
use sgx_bench_workloads::{Answer, Workload};

use super::Guarded;
use crate::runtime::{Instance, Job, from_workload, single_calls};
use crate::timing::{Block, timed};
use crate::work::Work;

struct Running {
    // First, so that it is dropped before the memory.
    _unwinding: Option<Registration>,
    guarded: Guarded,
}

impl Running {
    fn attempt<T>(&self, work: impl FnOnce() -> Result<T, Stop>) -> Result<T> {
        self.guarded
            .run(work)
            .map_err(|stop| anyhow!(self.guarded.loaded.console.explain(stop)))
    }
}

pub struct InProcess {
    folder: PathBuf,
    running: OnceCell<Rc<Running>>,
}

impl InProcess {
    pub fn new(folder: PathBuf) -> Self {
        Self {
            folder,
            running: OnceCell::new(),
        }
    }

    fn load(&self, launch: Launch) -> Result<Rc<Running>> {
        let loaded =
            Loaded::new(&self.folder, launch, false).context("cannot load the benchmarks")?;
        let mut registration = None;
        if unwinding::is_enabled() {
            let file = std::fs::read(native::file(&self.folder, launch.program))?;
            let tables = object::File::parse(&*file)?
                .section_by_name(".eh_frame")
                .map(|tables| tables.address() as usize);
            let (base, symbols) = (loaded.guest.driver().base(), Symbols::read(&file)?.into());
            // SAFETY: that file is loaded there, and the registration is dropped first.
            registration = unsafe { Registration::if_wanted(base, tables.as_slice(), &symbols) };
        }
        Ok(Rc::new(Running {
            _unwinding: registration,
            guarded: Guarded::new(loaded, &self.folder, launch)?,
        }))
    }
}

impl Instance for InProcess {
    fn prepare(&self, work: &Work) -> Result<Box<dyn Job>> {
        let Work::Guest(work) = work else {
            bail!("a guest runs only its own benchmarks");
        };
        let running = self
            .running
            .get()
            .cloned()
            .map_or_else(|| self.load(work.launch()), Ok)?;
        self.running.get_or_init(|| running.clone());
        let guest = running.guarded.loaded.guest.clone();
        let benchmark = running.attempt(|| Benchmark::prepare(guest, work.launch().choice))?;
        Ok(work.with_staging(Box::new(GuestJob { benchmark, running })))
    }
}

struct GuestJob {
    benchmark: Benchmark,
    running: Rc<Running>,
}

// SAFETY: only cases with several threads move a job, and a user's benchmark is never such a case.
unsafe impl Send for GuestJob {}

impl Job for GuestJob {
    /// All in one call, since the user's own program would not pay for entering a guest.
    fn run(&mut self, calls: u64, operations: u64) -> Result<Block> {
        timed(|| self.run_untimed(calls * operations))
    }

    fn run_untimed(&mut self, request: u64) -> Result<()> {
        self.running.attempt(|| self.benchmark.perform(request))
    }

    fn answer(&mut self) -> Result<Answer> {
        self.benchmark.answer().map_err(from_workload)
    }

    fn laps(&mut self, count: u64, times: &mut Vec<Duration>) -> Result<u64> {
        single_calls(self, count, times)
    }
}
