//! A runtime whose work is done by a worker process.

use std::cell::{OnceCell, RefCell};
use std::fs;
use std::process::Command;
use std::rc::Rc;
use std::sync::{Arc, Weak};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use nix::sys::prctl::{get_thp_disable, set_thp_disable};
use nix::unistd::Pid;
use sgx_bench_outside::programs::HELPER;
use sgx_bench_process::{cpus, interrupt, process, status};
use sgx_bench_record::RuntimeInfo;
use sgx_bench_text::plain;

use super::job::{Clock, PEER, Worker};
use super::launchers::{self, Launcher, Options, module};
use super::observed::Observed;
use crate::channel::Channel;
use crate::reaper::Reaper;
use crate::runtime::{Instance, Job, Place, Runtime};
use crate::scratch::Scratch;
use crate::work::{Needs, Work};

/// After this many failed starts in a row, the rest of a runtime's benchmarks fail at once.
const MOST_FAILED_STARTS: usize = 2;
const HELPER_TIME_LIMIT: Duration = Duration::from_secs(60);

/// The worker runtimes that the options ask for, after their baseline.
pub fn choose(options: &Options, scratch: &Rc<Scratch>) -> Result<Vec<Rc<dyn Runtime>>> {
    let runtime = |launcher| -> Rc<dyn Runtime> {
        Rc::new(WorkerRuntime {
            launcher,
            scratch: scratch.clone(),
            time_limit: options.worker_timeout,
            shared: RefCell::default(),
            instances: RefCell::default(),
            started: OnceCell::new(),
            workloads: OnceCell::new(),
            observed: Observed::default(),
        })
    };
    Ok(launchers::choose(options, scratch.assets)?
        .into_iter()
        .map(runtime)
        .collect())
}

/// Prepares work in a new helper: a small native process with one thread.
pub fn in_helper(scratch: &Scratch, work: &Work, needs: &Needs) -> Result<Box<dyn Job>> {
    let mut command = Command::new(scratch.path().join(HELPER));
    let channel = Channel::open(command.arg(scratch.path()), PEER, HELPER_TIME_LIMIT, None)?;
    Worker::greet(channel, Observed::default())?.prepare(work, needs, Clock::Own)
}

struct WorkerRuntime {
    launcher: Box<dyn Launcher>,
    time_limit: Duration,
    /// Started once, and again only after it has failed or made way.
    shared: RefCell<Option<Arc<Worker>>>,
    /// The workers that may be running, for [`Launcher::command`].
    instances: RefCell<Vec<Weak<Worker>>>,
    started: OnceCell<(RuntimeInfo, Arc<Reaper>)>,
    workloads: OnceCell<Vec<String>>,
    observed: Observed,
    /// Last, so that it outlasts the workers.
    scratch: Rc<Scratch>,
}

impl WorkerRuntime {
    fn launch(&self) -> Result<Arc<Worker>> {
        let (_, reaper) = self.started.get().context("the runtime is not started")?;
        // In a file, because each failure gives the run a new process.
        let failures = self
            .scratch
            .path()
            .join(format!("{}.failed-starts", self.name()));
        let earlier = fs::read_to_string(&failures).unwrap_or_default();
        if let Some(failure) = earlier.lines().nth(MOST_FAILED_STARTS - 1) {
            bail!("{failure}");
        }
        let mut instances = self.instances.borrow_mut();
        let is_free = |number: &Weak<Worker>| number.upgrade().is_none_or(|held| !held.is_usable());
        let number = instances.iter().position(is_free).unwrap_or_else(|| {
            instances.push(Weak::new());
            instances.len() - 1
        });
        let mut command = self.launcher.command(&self.scratch, number)?;
        // The child inherits this. WAMR asks for huge pages and a library OS may ignore a request for
        // small ones, while the baseline and the EPC have only small ones.
        let before = get_thp_disable().unwrap_or(false);
        let _ = set_thp_disable(true);
        let channel = Channel::open(&mut command, PEER, self.time_limit, Some(reaper));
        let _ = set_thp_disable(before);
        let started = channel.and_then(|channel| Worker::greet(channel, self.observed.clone()));
        match &started {
            Ok(worker) => {
                instances[number] = Arc::downgrade(worker);
                if !earlier.is_empty() {
                    fs::remove_file(failures)?;
                }
                self.workloads.get_or_init(|| worker.workloads().to_vec());
            }
            Err(error) => {
                fs::write(failures, earlier + &plain(&format!("{error:#}")) + "\n")?;
            }
        }
        started
    }

    fn shared(&self) -> Result<Arc<Worker>> {
        let running = self.shared.take().filter(|worker| worker.is_usable());
        let worker = running.map_or_else(|| self.launch(), Ok)?;
        self.shared.replace(Some(worker.clone()));
        Ok(worker)
    }

    /// Only trying tells how much memory the module has.
    fn lacks_room(&self, work: &Work, needs: &Needs) -> bool {
        let fails = || self.shared().ok()?.prepare(work, needs, Clock::Host).err();
        self.launcher.runs_module()
            && module::computes_on_memory(needs)
            && self.started.get().is_some()
            && fails().is_some_and(|error| error.to_string().starts_with(module::NO_ROOM))
    }
}

impl Runtime for WorkerRuntime {
    fn name(&self) -> &str {
        self.launcher.name()
    }

    fn place(&self) -> Place {
        Place::Worker
    }

    fn is_baseline(&self) -> bool {
        self.launcher.is_baseline()
    }

    fn start(&self) -> Result<RuntimeInfo> {
        if let Some((info, _)) = self.started.get() {
            return Ok(info.clone());
        }
        let started = (
            self.launcher.package(&self.scratch)?,
            Reaper::start(&self.scratch)?,
        );
        let (info, _) = self.started.get_or_init(|| started);
        // A worker that does not start fails each benchmark, with its cause, and the run goes on.
        let _ = self.shared();
        interrupt::check()?;
        Ok(info.clone())
    }

    fn package(&self) -> Result<RuntimeInfo> {
        self.launcher.package(&self.scratch)
    }

    fn refusal(&self, work: &Work, needs: &Needs) -> Option<String> {
        let Some(name) = work.task_name() else {
            return Some("a worker has no ECALLs".into());
        };
        let lacking = self
            .workloads
            .get()
            .is_some_and(|names| !names.contains(&name));
        let absent = match self.launcher.runs_module() {
            true => module::LACKS_WORKLOAD,
            false => "this worker does not have the workload",
        };
        self.launcher
            .refusal(needs)
            .or_else(|| lacking.then(|| absent.into()))
            .or_else(|| self.lacks_room(work, needs).then(|| module::NO_ROOM.into()))
    }

    fn note(&self, needs: &Needs) -> Option<String> {
        let mut notes = self.observed.lock().notes(needs);
        notes.splice(..0, self.launcher.note(needs));
        (!notes.is_empty()).then(|| notes.join(" "))
    }

    fn unprofilable(&self, _: &Needs) -> Option<&'static str> {
        Some("it runs in another process")
    }

    fn stage(&self, needs: &Needs) -> Result<()> {
        // An idle enclave would take EPC from the new ones.
        if needs.own_process {
            self.shared.take();
        }
        self.observed.lock().begin();
        Ok(())
    }

    fn closed(&self) -> Result<()> {
        let lingered = self.observed.lock().lingered.take();
        lingered.map_or(Ok(()), |failure| bail!(failure))
    }

    fn open(&self, needs: &Needs) -> Result<Box<dyn Instance>> {
        Ok(Box::new(if needs.own_process {
            WorkerInstance {
                needs: *needs,
                inherited_cpus: Some(cpus::affinity(cpus::THIS_THREAD)?),
                worker: self.launch()?,
            }
        } else {
            WorkerInstance {
                needs: *needs,
                inherited_cpus: None,
                worker: self.shared()?,
            }
        }))
    }
}

struct WorkerInstance {
    needs: Needs,
    worker: Arc<Worker>,
    /// Of a new worker, whose life may be timed. Placing it again would take a search of all processes.
    inherited_cpus: Option<Vec<usize>>,
}

impl Instance for WorkerInstance {
    /// The worker takes the calling thread's CPUs.
    fn prepare(&self, work: &Work) -> Result<Box<dyn Job>> {
        let cpus = cpus::affinity(cpus::THIS_THREAD)?;
        if self.inherited_cpus.as_ref() != Some(&cpus) {
            self.worker.place(&cpus);
        }
        self.worker.prepare(work, &self.needs, Clock::Host)
    }

    fn process_id(&self) -> Option<Pid> {
        Some(self.worker.process_id())
    }

    /// With that of the processes that a wrapper has started.
    fn memory_in_use(&self) -> Result<Option<u64>> {
        let processes = process::with_descendants(self.worker.process_id()).into_iter();
        Ok(processes
            .filter_map(|process| status::bytes(process, "VmRSS"))
            .reduce(|sum, bytes| sum + bytes))
    }

    fn lock_memory(&self) -> Result<()> {
        self.worker.lock_memory()
    }
}
