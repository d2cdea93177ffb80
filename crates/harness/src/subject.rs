//! One side of a pair, set up and ready to run blocks.

use std::rc::Rc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Barrier, OnceLock};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, ensure};
use nix::unistd::Pid;
use sgx_bench_process::cpus;
use sgx_bench_runtimes::{Block, Companion, Instance, Job, Place, Runtime, timed};
use sgx_bench_workloads::Answer;

use crate::preemption::{TOLERATED, watch, watch_with};
use crate::trial::{Phases, Shape, Trial};

pub struct Subject {
    pub runtime: Rc<dyn Runtime>,
    pub trial: Trial,
    /// A process that does a part of the work on the measuring CPU.
    companion: Option<Pid>,
    /// Each with the operations that it has been asked for. None for a fresh instance each time.
    jobs: Vec<(Box<dyn Job>, u64)>,
    pub instance: Option<Rc<dyn Instance>>,
    /// That of the latest fresh instance.
    last_answer: Option<Answer>,
}

impl Subject {
    /// It opens an instance unless it is given one.
    pub fn new(
        runtime: Rc<dyn Runtime>,
        mut trial: Trial,
        companion: Option<&Companion>,
        mut instance: Option<Rc<dyn Instance>>,
    ) -> Result<Self> {
        trial.work = companion.map_or(trial.work, Companion::work);
        runtime.stage(&trial.needs)?;
        if instance.is_none() && !matches!(trial.shape, Shape::Fresh { .. }) {
            instance = Some(runtime.open(&trial.needs)?.into());
        }
        let mut jobs = Vec::new();
        for instance in instance.iter().cycle().take(trial.needs.threads as usize) {
            let mut job = instance.prepare(&trial.work)?;
            let done = warm_up(job.as_mut(), &trial)?;
            jobs.push((job, done));
        }
        Ok(Self {
            companion: companion
                .filter(|_| trial.footprint.shares_cpu)
                .map(Companion::process_id),
            runtime,
            trial,
            jobs,
            instance,
            last_answer: None,
        })
    }

    pub fn block(&mut self, units: u64) -> Result<Block> {
        let threaded = matches!(self.trial.shape, Shape::Threads | Shape::ThreadLoops);
        let on_this_thread = self.runtime.place() != Place::Worker && !threaded;
        if let Some(companion) = self.companion {
            watch_with(companion, || self.units(units))
        } else if on_this_thread && !self.trial.footprint.shares_cpu {
            watch(|| self.units(units))
        } else {
            self.units(units)
        }
    }

    fn units(&mut self, units: u64) -> Result<Block> {
        match self.trial.shape {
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

    fn one_life(&mut self, operations: u64, phases: Phases) -> Result<Block> {
        // A phase that does not count stays out of `timed`, and so out of flamegraphs.
        fn phase<T>(counts: bool, sum: &mut Block, work: impl FnOnce() -> Result<T>) -> Result<T> {
            if !counts {
                return work();
            }
            let mut value = None;
            *sum += timed(|| work().map(|made| value = Some(made)))?;
            value.context("the phase did not run")
        }
        let mut sum = Block::default();
        let instance = phase(phases != Phases::Running, &mut sum, || {
            self.runtime.open(&self.trial.needs)
        })?;
        let mut job = phase(phases == Phases::All, &mut sum, || {
            instance.prepare(&self.trial.work)
        })?;
        let running = job.run(1, operations)?;
        if matches!(phases, Phases::Running | Phases::All) {
            sum += running;
        }
        self.last_answer = Some(answer(job.as_mut(), operations)?);
        let job = Some(job).filter(|_| phases == Phases::All);
        let closing = || {
            drop((job, instance));
            Ok(())
        };
        phase(
            matches!(phases, Phases::OpeningAndClosing | Phases::All),
            &mut sum,
            closing,
        )?;
        self.runtime.closed().map(|()| sum)
    }

    /// Times about `count` operations one by one. It adds nothing where the runtime cannot.
    pub fn singles(&mut self, count: u64, times: &mut Vec<Duration>) -> Result<()> {
        if self.channel().is_some() {
            return Ok(());
        }
        if let (Shape::Loop, Some((job, asked))) = (self.trial.shape, self.jobs.first_mut()) {
            *asked += job.laps(count, times)?;
            return Ok(());
        }
        (0..count).try_for_each(|_| self.units(1).map(|block| times.push(block.elapsed)))
    }

    /// The round trip that each block of a worker holds.
    pub fn channel(&self) -> Option<Duration> {
        self.jobs.first()?.0.channel()
    }

    /// Ends the jobs, and returns their answers.
    pub fn finish(&mut self) -> Result<Vec<Answer>> {
        let mut jobs = std::mem::take(&mut self.jobs);
        let answers = jobs
            .iter_mut()
            .map(|(job, asked)| answer(job.as_mut(), *asked));
        answers.chain(self.last_answer.take().map(Ok)).collect()
    }
}

/// Returns how many operations it has run.
fn warm_up(job: &mut dyn Job, trial: &Trial) -> Result<u64> {
    let (all, most_faults) = (trial.warm_up_operations, trial.warm_up_faults);
    let first = most_faults.map_or(all, |_| trial.unit_operations());
    let (mut done, mut faults) = (0, 0);
    while done < all && most_faults.is_none_or(|most| faults < most) {
        let operations = done.max(first).min(all - done);
        faults += job.run(1, operations)?.counts.faults;
        done += operations;
    }
    Ok(done)
}

fn answer(job: &mut dyn Job, asked: u64) -> Result<Answer> {
    let answer = job.answer()?;
    ensure!(
        answer.operations == asked,
        "wrong answer: {} of {asked} operations were done",
        answer.operations
    );
    Ok(answer)
}
