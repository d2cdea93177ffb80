//! A started worker, and the workloads prepared in it.

use std::cell::OnceCell;
use std::sync::atomic::{AtomicU8, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, bail};
use nix::unistd::Pid;
use sgx_bench_worker::protocol::{Greeting, Payload, Request, VERSION, decode_reply};
use sgx_bench_workloads::{Answer, Task};

use super::observed::Observed;
use crate::channel::{Channel, Peer};
use crate::pipe::Piped;
use crate::runtime::{Job, single_calls};
use crate::timing::{Block, timed};
use crate::work::{Capabilities, Needs, Work};
use sgx_bench_process::{cpus, process};
use sgx_bench_workloads::pipe::Pipe;

/// The channel's round trip is the median of so many.
const ROUND_TRIPS: usize = 9;
/// Those follow each other with warm caches. One around a real block is measured too, and believed
/// between these multiples. On a busy machine it holds other programs' time slices, and blocks that
/// grew to hide those would only take in more of them.
const COLD_FACTORS: [u32; 2] = [2, 8];

pub const PEER: Peer = Peer {
    name: "the worker",
    limit_option: "--worker-timeout",
};

impl Channel {
    /// A failure that the worker reports leaves the channel open. Any other ends the worker.
    fn request(&mut self, request: &Request, slot: u8) -> Result<Vec<u8>> {
        self.request_within(request, slot, Duration::ZERO)
    }

    fn request_within(
        &mut self,
        request: &Request,
        slot: u8,
        allowance: Duration,
    ) -> Result<Vec<u8>> {
        let reply = self.ask(&request.to_line(slot), allowance, decode_reply)?;
        reply.map_err(|cause| anyhow!(self.explain(cause)))
    }
}

/// Whose clock times a job.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Clock {
    Host,
    /// Only for a native process, whose clock is as good as the host's.
    Own,
}

pub struct Worker {
    channel: Mutex<Channel>,
    workloads: Vec<String>,
    next_slot: AtomicU8,
    observed: Observed,
}

impl Worker {
    /// Returns when the worker has answered its first request.
    pub fn greet(mut channel: Channel, observed: Observed) -> Result<Arc<Self>> {
        let hello = channel.request(&Request::Hello, 0)?;
        let Some(Greeting(workloads)) = Greeting::decode(&hello) else {
            return Err(channel.give_up(anyhow!(
                "the worker does not speak protocol {VERSION}: build it from this version"
            )));
        };
        Ok(Arc::new(Self {
            channel: Mutex::new(channel),
            workloads,
            next_slot: 0.into(),
            observed,
        }))
    }

    pub fn workloads(&self) -> &[String] {
        &self.workloads
    }

    pub fn process_id(&self) -> Pid {
        self.channel().process_id()
    }

    pub fn lock_memory(&self) -> Result<()> {
        self.channel().request(&Request::LockMemory, 0).map(drop)
    }

    pub fn is_usable(&self) -> bool {
        self.channel().is_open()
    }

    fn channel(&self) -> MutexGuard<'_, Channel> {
        self.channel.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Moves the worker to these CPUs, so that both sides run on the same ones. The host does it,
    /// because a library OS may accept such a call and do nothing.
    pub fn place(&self, cpus: &[usize]) {
        for thread in self.threads() {
            // It may have ended meanwhile, or be another user's.
            let _ = cpus::set_affinity(thread, cpus);
        }
    }

    fn threads(&self) -> Vec<Pid> {
        let processes = process::with_descendants(self.process_id());
        processes.into_iter().flat_map(process::threads).collect()
    }

    /// Has the worker start the pipe's reader, and places the threads that this adds. Under Occlum
    /// they belong to the worker's own process.
    fn connect(&self, piped: &Piped, slot: u8) -> Result<Task> {
        let before = self.threads();
        let reply = self
            .channel()
            .request(&Request::StartReader(piped.reading()), slot)?;
        let pipe = Pipe::decode(&reply).context("the worker's reply is malformed")?;
        for thread in self
            .threads()
            .into_iter()
            .filter(|thread| !before.contains(thread))
        {
            // It may have ended meanwhile, or be another user's.
            let _ = piped.placement.apply(thread);
        }
        Ok(piped.task(pipe))
    }

    /// This may be timed, so it asks nothing of the worker that the work does not need.
    pub fn prepare(
        self: &Arc<Self>,
        work: &Work,
        needs: &Needs,
        clock: Clock,
    ) -> Result<Box<dyn Job>> {
        let slot = self.next_slot.fetch_add(1, Ordering::Relaxed);
        let task = match work {
            Work::Task(task) => task.clone(),
            Work::Piped(piped) => self.connect(piped, slot)?,
            Work::Guest(work) => work.task(),
            Work::Call(_) => bail!("a worker has no ECALLs"),
        };
        self.channel().request(&Request::Prepare(task), slot)?;
        let job = WorkerJob {
            worker: self.clone(),
            slot,
            clock,
            sleep: needs.sleep,
            asked: 0,
            round_trip: OnceCell::new(),
            cold_trips: Default::default(),
        };
        if needs.uses(Capabilities::UNTOUCHED_PAGES) {
            // Its one request must not be the first of its kind, which is slow in an emulator.
            job.channel();
        }
        Ok(match work {
            Work::Guest(work) => work.with_staging(Box::new(job)),
            _ => Box::new(job),
        })
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        if let Err(error) = self.channel().close() {
            self.observed.lock().lingered = Some(format!("{error:#}"));
        }
    }
}

struct WorkerJob {
    worker: Arc<Worker>,
    slot: u8,
    clock: Clock,
    /// The longest that an operation is meant to sleep.
    sleep: Duration,
    asked: u64,
    round_trip: OnceCell<Duration>,
    /// What the latest blocks took beyond the worker's own time.
    cold_trips: [Duration; 3],
}

impl WorkerJob {
    /// How long the worker is meant to sleep in so many operations.
    fn sleep(&self, operations: u64) -> Duration {
        let interval_ns = self.sleep.as_nanos() as u64;
        // A wake-up that is late by an interval puts the next one off.
        Duration::from_nanos(interval_ns.saturating_mul(operations)).saturating_mul(2)
    }

    fn measure_round_trip(&self) -> Duration {
        let mut channel = self.worker.channel();
        let mut times = [(); ROUND_TRIPS].map(|()| {
            let start = Instant::now();
            // A failure comes back with the next request.
            let answered = channel.request(&Request::Run(0), self.slot);
            answered.map_or(Duration::ZERO, |_| start.elapsed())
        });
        times.sort_unstable();
        let median = times[ROUND_TRIPS / 2];
        self.worker.observed.lock().round_trip = Some(median);
        median
    }
}

impl Job for WorkerJob {
    /// All in one request: a worker has no transition that a call of its own would show.
    fn run(&mut self, calls: u64, operations: u64) -> Result<Block> {
        let operations = calls * operations;
        let (request, sleep) = (Request::Run(operations), self.sleep(operations));
        let (mut channel, mut reply) = (self.worker.channel(), Vec::new());
        let mut block = timed(|| {
            channel
                .request_within(&request, self.slot, sleep)
                .map(|bytes| reply = bytes)
        })?;
        self.asked += operations;
        let by_worker = Duration::decode(&reply);
        if self.clock == Clock::Own {
            block.elapsed = by_worker.context("the helper gave no time")?;
        } else if let Some(by_worker) = by_worker {
            self.cold_trips.rotate_right(1);
            self.cold_trips[0] = block.elapsed.saturating_sub(by_worker);
            let mut seen = self.worker.observed.lock();
            seen.add_block(operations, block.elapsed, by_worker);
        }
        Ok(block)
    }

    fn run_untimed(&mut self, request: u64) -> Result<()> {
        self.worker
            .channel()
            .request(&Request::Run(request), self.slot)
            .map(drop)
    }

    /// A worker that miscounts is ended, as nothing that it says later can be trusted.
    fn answer(&mut self) -> Result<Answer> {
        let mut channel = self.worker.channel();
        let bytes = channel.request(&Request::Answer, self.slot)?;
        match Answer::from_bytes(&bytes) {
            Some(answer) if answer.operations == self.asked => Ok(answer),
            Some(answer) => Err(channel.give_up(anyhow!(
                "wrong answer: {} of {} operations were done",
                answer.operations,
                self.asked
            ))),
            None => Err(channel.give_up(anyhow!("the worker's answer is malformed"))),
        }
    }

    fn laps(&mut self, count: u64, times: &mut Vec<Duration>) -> Result<u64> {
        if self.clock == Clock::Own {
            single_calls(self, count, times)
        } else {
            Ok(0)
        }
    }

    fn channel(&self) -> Option<Duration> {
        (self.clock == Clock::Host).then(|| {
            let warm = *self.round_trip.get_or_init(|| self.measure_round_trip());
            let [least, most] = COLD_FACTORS.map(|factor| warm * factor);
            // The shortest holds no preemption, and understates the usual one.
            let cold = self.cold_trips.into_iter().min().unwrap_or_default() * 3 / 2;
            cold.clamp(least, most)
        })
    }
}

impl Drop for WorkerJob {
    fn drop(&mut self) {
        let mut channel = self.worker.channel();
        if channel.is_open() {
            let _ = channel.request(&Request::Release, self.slot);
        }
    }
}
