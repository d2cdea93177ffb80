//! One benchmark, set up and ready to run blocks.

use std::collections::HashMap;
use std::rc::Rc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Barrier, OnceLock};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, bail, ensure};

use crate::benchmark::Benchmark;
use crate::case::{Phases, Shape};
use crate::preemption::{TOLERATED, watch, watch_with};
use nix::unistd::Pid;
use sgx_bench_process::cpus;
use sgx_bench_runtimes::{Block, Instance, Job, Place, Work, timed};

/// Instances that outlive their pairs, by the id of their benchmark.
pub type Instances = HashMap<String, Rc<dyn Instance>>;

pub struct Subject {
    pub benchmark: Benchmark,
    /// A process that does a part of the work on the measuring CPU.
    pub companion: Option<Pid>,
    /// The case's work, with the descriptors of its pipe.
    work: Work,
    /// Each with the operations that it has been asked for. None for a fresh instance each time.
    jobs: Vec<(Box<dyn Job>, u64)>,
    _instance: Option<Rc<dyn Instance>>,
}

impl Subject {
    /// It takes its instance from `instances`, or opens one and adds it.
    pub fn new(benchmark: Benchmark, work: Work, instances: &mut Instances) -> Result<Self> {
        let (runtime, needs) = (&benchmark.runtime, &benchmark.case.needs);
        if let Some(cause) = &benchmark.case.failure {
            bail!("{cause}");
        }
        runtime.stage(needs)?;
        if let Shape::Fresh { .. } = benchmark.case.shape {
            return Ok(Self {
                benchmark,
                companion: None,
                work,
                jobs: Vec::new(),
                _instance: None,
            });
        }
        let instance = match instances.get(&benchmark.id) {
            Some(instance) => instance.clone(),
            None => runtime.open(needs)?.into(),
        };
        instances.insert(benchmark.id.clone(), instance.clone());
        let jobs = (0..needs.threads)
            .map(|_| {
                let (mut job, operations) =
                    (instance.prepare(&work)?, benchmark.case.warm_up_operations);
                if operations > 0 {
                    job.run(1, operations)?;
                }
                Ok((job, operations))
            })
            .collect::<Result<_>>()?;
        Ok(Self {
            benchmark,
            companion: None,
            work,
            jobs,
            _instance: Some(instance),
        })
    }

    pub fn block(&mut self, units: u64) -> Result<Block> {
        let Benchmark { case, runtime, .. } = &self.benchmark;
        let threaded = matches!(case.shape, Shape::Threads | Shape::ThreadLoops);
        let on_this_thread = runtime.place() == Place::InProcess && !threaded;
        if let Some(companion) = self.companion {
            watch_with(companion, || self.units(units))
        } else if on_this_thread && !case.shares_cpu {
            watch(|| self.units(units))
        } else {
            self.units(units)
        }
    }

    fn units(&mut self, units: u64) -> Result<Block> {
        match self.benchmark.case.shape {
            Shape::Loop => self.run(1, units),
            Shape::Calls { batch } => self.run(units, batch),
            Shape::Passes { operations } => self
                .run(1, operations)
                .and_then(|_| self.run(1, units * operations)),
            Shape::Threads => self.together(units, 1),
            Shape::ThreadLoops => self.together(1, units),
            Shape::Fresh { operations, timed } => {
                (0..units).try_fold(Block::default(), |mut sum, _| {
                    sum += self.one_life(operations, timed)?;
                    Ok(sum)
                })
            }
        }
    }

    fn run(&mut self, calls: u64, operations: u64) -> Result<Block> {
        let (job, asked) = &mut self.jobs[0];
        *asked += calls * operations;
        job.run(calls, operations)
    }

    /// Each job on a CPU of its own, from when the first starts to when the last ends.
    fn together(&mut self, calls: u64, operations: u64) -> Result<Block> {
        let (placed, waiting) = (
            Barrier::new(self.jobs.len()),
            AtomicUsize::new(self.jobs.len()),
        );
        let all_started = OnceLock::new();
        let one = |job: &mut dyn Job, cpu: usize| {
            // The barrier would wait for ever for a thread that could not be started.
            ensure!(*all_started.wait(), "another thread did not start");
            // A new thread's first call binds it to the enclave, which is no part of the work.
            let ready = cpus::set_affinity(cpus::THIS_THREAD, &[cpu]).and_then(|()| job.run(1, 1));
            placed.wait();
            // Waking from the barrier takes long and unevenly, so the start is a spin.
            waiting.fetch_sub(1, Ordering::AcqRel);
            while waiting.load(Ordering::Acquire) != 0 {
                std::hint::spin_loop();
            }
            let mut start = Instant::now();
            ready?;
            let block = watch(|| {
                start = Instant::now();
                job.run(calls, operations)
            })?;
            Ok((start, block))
        };
        let parts = thread::scope(|scope| {
            let threads = self
                .jobs
                .iter_mut()
                .zip(cpus::allowed().iter().cycle())
                .map(|((job, asked), &cpu)| {
                    *asked += calls * operations + 1;
                    let one = &one;
                    thread::Builder::new().spawn_scoped(scope, move || one(job.as_mut(), cpu))
                });
            let threads = threads.collect::<std::io::Result<Vec<_>>>();
            all_started.get_or_init(|| threads.is_ok());
            let joined = threads
                .context("cannot start a thread")?
                .into_iter()
                .map(|thread| thread.join().map_err(|_| anyhow!("a thread panicked"))?);
            joined.collect::<Result<Vec<_>>>()
        })?;
        let first = parts
            .iter()
            .map(|(start, _)| *start)
            .min()
            .context("there is no thread")?;
        let mut whole = Block::default();
        for (start, block) in parts {
            whole.elapsed = whole.elapsed.max(start - first + block.elapsed);
            whole.counts += block.counts;
            whole.disturbed |= block.disturbed || start - first > block.elapsed.mul_f64(TOLERATED);
        }
        Ok(whole)
    }

    fn one_life(&self, operations: u64, phases: Phases) -> Result<Block> {
        // A phase that does not count stays out of `timed`, and so out of flamegraphs.
        fn phase<T>(counts: bool, sum: &mut Block, work: impl FnOnce() -> Result<T>) -> Result<T> {
            if !counts {
                return work();
            }
            let mut value = None;
            *sum += timed(|| work().map(|made| value = Some(made)))?;
            value.context("the phase did not run")
        }
        let (mut sum, Benchmark { runtime, case, .. }) = (Block::default(), &self.benchmark);
        let instance = phase(phases != Phases::Running, &mut sum, || {
            runtime.open(&case.needs)
        })?;
        let mut job = phase(phases == Phases::All, &mut sum, || {
            instance.prepare(&self.work)
        })?;
        let running = job.run(1, operations)?;
        if matches!(phases, Phases::Running | Phases::All) {
            sum += running;
        }
        self.check(job.as_mut(), operations)?;
        let job = Some(job).filter(|_| phases == Phases::All);
        let closing = || {
            drop((job, instance));
            Ok(())
        };
        phase(
            matches!(phases, Phases::OpeningAndClosing | Phases::All),
            &mut sum,
            closing,
        )
        .map(|()| sum)
    }

    /// Times about `count` operations one by one. It adds nothing where the runtime cannot.
    pub fn singles(&mut self, count: u64, times: &mut Vec<Duration>) -> Result<()> {
        if self.channel().is_some() {
            return Ok(());
        }
        if let (Shape::Loop, Some((job, asked))) =
            (self.benchmark.case.shape, self.jobs.first_mut())
        {
            *asked += job.laps(count, times)?;
            return Ok(());
        }
        (0..count).try_for_each(|_| self.units(1).map(|block| times.push(block.elapsed)))
    }

    /// The round trip that each block of a worker holds.
    pub fn channel(&self) -> Option<Duration> {
        self.jobs.first()?.0.channel()
    }

    /// Checks the answers, and returns how many operations they cover.
    pub fn finish(&mut self) -> Result<u64> {
        let mut jobs = std::mem::take(&mut self.jobs);
        jobs.iter_mut()
            .map(|(job, asked)| self.check(job.as_mut(), *asked).map(|()| *asked))
            .sum()
    }

    fn check(&self, job: &mut dyn Job, asked: u64) -> Result<()> {
        let answer = job.answer()?;
        ensure!(
            answer.operations == asked,
            "wrong answer: {} of {asked} operations were done",
            answer.operations
        );
        match &self.benchmark.case.check {
            Some(check) if asked > 0 => check(&answer).context("wrong answer"),
            _ => Ok(()),
        }
    }
}
