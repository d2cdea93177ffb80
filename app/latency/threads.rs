//! The measuring threads. Each runs its job in chunks, and between two looks whether to go on.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Receiver, Sender, TryRecvError, channel};
use std::sync::{Arc, Weak};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use nix::sys::signal::{Signal, kill};
use nix::unistd::{Pid, gettid};

use super::reading::Reading;
use super::{Member, Plan};
use sgx_bench_host::process;
use sgx_bench_runtimes::Job;

/// How long one call into the runtime lasts, unless a single period is longer.
pub const CHUNK: Duration = Duration::from_millis(100);
/// The least that a cycle is taken to last before one has been timed.
const FIRST_GUESS: Duration = Duration::from_millis(1);
/// A thread with a longer period is not waited for at the end.
const LONG_PERIOD: Duration = Duration::from_millis(500);
/// A thread measures for this many times as long as it takes to hand over a reading for display.
const READING_SHARE: u32 = 200;
/// Long enough for the other threads that are due with this one to have woken.
const GIVING_WAY: Duration = Duration::from_millis(10);
/// Locking memory makes all of it resident.
const STACK_BYTES: usize = 512 << 10;

enum News {
    Ready(Pid),
    Reading(Reading),
    Done(Instant),
}

/// What one thread is to do.
struct Loop {
    job: Box<dyn Job>,
    interval: Duration,
    buckets: u64,
    loops: u64,
    duration: Duration,
    watched: bool,
    stop: Arc<AtomicBool>,
    /// Gone when no thread with a short period measures any more.
    measuring: Weak<()>,
    news: Sender<Result<News>>,
}

impl Loop {
    fn run(&mut self, released: Receiver<()>, measuring: Option<Arc<()>>) -> Result<Instant> {
        // A new thread's first call binds it to the enclave.
        self.job.run(1, 0)?;
        self.tell(News::Ready(gettid()));
        if released.recv().is_err() {
            return Ok(Instant::now());
        }
        let (start, mut cycles) = (Instant::now(), 0);
        let (mut cycle_time, mut next_reading) = (self.interval.max(FIRST_GUESS), start);
        loop {
            let left = self.duration.saturating_sub(start.elapsed());
            if left.is_zero() || cycles == self.loops || self.stop.load(Ordering::Relaxed) {
                break;
            }
            let fitting = left.min(CHUNK).div_duration_f64(cycle_time) as u64;
            let count = fitting.clamp(1, self.loops - cycles);
            let elapsed = self.job.run(1, count)?.elapsed;
            cycles += count;
            cycle_time = elapsed.div_f64(count as f64).max(self.interval);
            let now = Instant::now();
            if self.interval > LONG_PERIOD {
                thread::sleep(GIVING_WAY);
                self.hand_over(cycles, start)?;
            } else if self.watched && now >= next_reading {
                self.hand_over(cycles, start)?;
                next_reading = now + now.elapsed() * READING_SHARE;
            }
        }
        let end = Instant::now();
        // Handing over and ending take long enough to be the maximum of a thread on the same CPU.
        drop(measuring);
        while self.measuring.strong_count() > 0 {
            thread::sleep(GIVING_WAY);
        }
        self.hand_over(cycles, start).map(|()| end)
    }

    fn hand_over(&mut self, cycles: u64, start: Instant) -> Result<()> {
        // The first period may have begun before the start, and a runtime's clock may run a little fast.
        let least = self.interval.mul_f64(cycles.saturating_sub(1) as f64 * 0.9);
        ensure!(
            start.elapsed() >= least,
            "wrong answer: {cycles} periods cannot have passed yet, so the runtime does not sleep"
        );
        let reading = Reading::new(&self.job.answer()?, cycles, self.buckets)?;
        self.tell(News::Reading(reading));
        Ok(())
    }

    fn tell(&self, news: News) {
        let _ = self.news.send(Ok(news));
    }
}

/// The main thread's view of one.
struct Running {
    member: Member,
    interval: Duration,
    handle: JoinHandle<()>,
    release: Option<Sender<()>>,
    news: Receiver<Result<News>>,
    reading: Reading,
    done: Option<Instant>,
}

impl Running {
    fn take_news(&mut self, until_done: bool) -> Result<()> {
        while self.done.is_none() {
            let news = match until_done {
                true => self.news.recv().map_err(TryRecvError::from),
                false => self.news.try_recv(),
            };
            match news {
                Ok(news) => match news? {
                    News::Ready(_) => {}
                    News::Reading(reading) => self.reading = reading,
                    News::Done(time) => self.done = Some(time),
                },
                Err(TryRecvError::Empty) => break,
                Err(TryRecvError::Disconnected) => bail!("a measuring thread ended early"),
            }
        }
        Ok(())
    }
}

pub struct Threads {
    running: Vec<Running>,
    stop: Arc<AtomicBool>,
    duration: Duration,
    released: Option<Instant>,
}

impl Threads {
    /// Starts a thread for each job, given with its worker. They wait for [`Threads::release`].
    pub fn spawn(
        plan: &Plan,
        jobs: Vec<(Box<dyn Job>, Option<Pid>)>,
        watched: bool,
    ) -> Result<Self> {
        let mut threads = Self {
            running: Vec::new(),
            stop: Arc::default(),
            duration: plan.duration.unwrap_or(Duration::MAX),
            released: None,
        };
        let measuring = Arc::new(());
        for ((job, worker), thread) in jobs.into_iter().zip(&plan.threads) {
            let ((sender, news), (release, released)) = (channel(), channel());
            let mut work = Loop {
                job,
                interval: thread.interval,
                buckets: plan.buckets.unwrap_or(0),
                loops: plan.loops_of(thread).unwrap_or(u64::MAX),
                duration: threads.duration,
                watched,
                stop: threads.stop.clone(),
                measuring: Arc::downgrade(&measuring),
                news: sender,
            };
            let measuring = (thread.interval <= LONG_PERIOD).then(|| measuring.clone());
            let handle = thread::Builder::new()
                .name("latency".into())
                .stack_size(STACK_BYTES)
                .spawn(move || {
                    let outcome = work.run(released, measuring);
                    let _ = work.news.send(outcome.map(News::Done));
                })
                .context("cannot start a thread")?;
            let Some(News::Ready(id)) = news.recv().ok().transpose()? else {
                bail!("a measuring thread ended early");
            };
            threads.running.push(Running {
                member: Member { thread: id, worker },
                interval: thread.interval,
                handle,
                release: Some(release),
                news,
                reading: Reading::none(),
                done: None,
            });
        }
        Ok(threads)
    }

    pub fn members(&self) -> Vec<Member> {
        self.running.iter().map(|one| one.member).collect()
    }

    pub fn readings(&self) -> impl Iterator<Item = &Reading> {
        self.running.iter().map(|one| &one.reading)
    }

    pub fn release(&mut self) {
        self.released = Some(Instant::now());
        for release in self.running.iter_mut().filter_map(|one| one.release.take()) {
            let _ = release.send(());
        }
    }

    /// Whether the run is over. A thread with a long period does not draw it out.
    pub fn are_done(&mut self) -> Result<bool> {
        for one in &mut self.running {
            one.take_news(false)?;
        }
        let awaited = self.running[0].interval.max(LONG_PERIOD);
        let mut awaited = self.running.iter().filter(|one| one.interval <= awaited);
        let overdue = |start: Instant| start.elapsed().saturating_sub(CHUNK) > self.duration;
        Ok(awaited.all(|one| one.done.is_some()) || self.released.is_some_and(overdue))
    }

    /// Collects the last readings. It returns when the last thread ended, unless one still sleeps.
    pub fn stop(&mut self) -> Result<Option<Instant>> {
        self.stop.store(true, Ordering::Relaxed);
        for one in &mut self.running {
            let waiting = one.release.take().is_some();
            one.take_news(waiting || one.interval <= LONG_PERIOD)?;
        }
        let ends: Option<Vec<_>> = self.running.iter().map(|one| one.done).collect();
        Ok(ends.and_then(|ends| ends.into_iter().max()))
    }
}

impl Drop for Threads {
    fn drop(&mut self) {
        self.stop.store(true, Ordering::Relaxed);
        for mut one in self.running.drain(..) {
            let waiting = one.release.take().is_some();
            if waiting || one.done.is_some() || one.interval <= LONG_PERIOD {
                let _ = one.handle.join();
            } else if let Some(worker) = one.member.worker.filter(|_| !one.handle.is_finished()) {
                // Its thread, which waits for the end of a long sleep, has not reaped it.
                for process in process::with_descendants(worker) {
                    let _ = kill(process, Signal::SIGKILL);
                }
                let _ = one.handle.join();
            }
        }
    }
}
