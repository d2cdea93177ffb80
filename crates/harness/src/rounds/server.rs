//! The round's process: it carries out the run's requests until its input ends.

use std::collections::{HashMap, HashSet};
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Write};
use std::os::fd::AsFd;
use std::rc::Rc;

use anyhow::{Context, Result};
use nix::unistd::{Pid, dup2_stdin, dup2_stdout};
use sgx_bench_machine::available_memory_bytes;
use sgx_bench_process::{cpus, status};
use sgx_bench_runtimes::channel::MARKER;
use sgx_bench_runtimes::{Assets, Instance, Needs, Place, Runtime, Runtimes, Scratch};
use sgx_bench_text::units;

use super::protocol::{Action, FOLDER, Memory, Reply, Report, Request, Stage};
use crate::pair::{Instances, Pair};
use crate::profile;
use crate::trial::Trial;

/// Whether a run has started this process to measure a round. It must then call [`serve`].
pub fn is_this_process() -> bool {
    std::env::var_os(FOLDER).is_some()
}

pub fn serve(assets: &'static Assets) -> Result<()> {
    // A workload must not read the requests, or write into a reply.
    let requests = File::from(io::stdin().as_fd().try_clone_to_owned()?);
    let mut replies = File::from(io::stdout().as_fd().try_clone_to_owned()?);
    dup2_stdin(File::open("/dev/null")?)?;
    dup2_stdout(io::stderr())?;
    let mut started = None;
    for line in BufReader::new(requests).lines() {
        let request: Request = serde_json::from_str(&line?)?;
        let server = match &mut started {
            Some(server) => server,
            None => started.insert(Server::new(assets, &request.stage)?),
        };
        let reply = server.handle(request);
        let reply = reply.unwrap_or_else(|error| Reply::Failed(format!("{error:#}")));
        replies.write_all(format!("{MARKER}{}\n", serde_json::to_string(&reply)?).as_bytes())?;
    }
    Ok(())
}

struct Server {
    /// By the id of their benchmark.
    kept: HashMap<String, Instances>,
    /// The enclave of the latest benchmarks, while they need nothing special of it.
    shared: Option<Rc<dyn Instance>>,
    runtimes: Runtimes,
    /// The names of the runtimes that have been started.
    started: HashSet<String>,
}

impl Server {
    fn new(assets: &'static Assets, stage: &Stage) -> Result<Self> {
        cpus::adopt_home(stage.cpu);
        let folder = std::env::var_os(FOLDER).context("this process is not a round's")?;
        Ok(Self {
            kept: HashMap::new(),
            shared: None,
            runtimes: Runtimes::choose(&stage.runtimes, Scratch::shared(assets, folder.as_ref()))?,
            started: HashSet::new(),
        })
    }

    fn start(&mut self, name: &str) -> Result<Rc<dyn Runtime>> {
        let runtime = self
            .runtimes
            .named(name)
            .context("there is no such runtime")?;
        if self.started.insert(name.into()) {
            runtime.start()?;
        }
        Ok(runtime.clone())
    }

    /// Creating an enclave takes about as long as measuring in it, so small benchmarks share one, as their
    /// baselines share this process. It makes way for any other.
    fn shared_enclaves(&mut self, sides: &[(Rc<dyn Runtime>, Trial)]) -> Result<Instances> {
        let (mut instances, mut shared) = (Instances::new(), self.shared.take());
        for (runtime, trial) in sides {
            if !trial.is_small() {
                return Ok(instances);
            } else if runtime.place() == Place::Enclave {
                runtime.stage(&trial.needs)?;
                let open = || runtime.open(&trial.needs).map(Rc::from);
                shared = Some(shared.map_or_else(open, Ok)?);
                instances.extend(shared.clone());
            }
        }
        self.shared = shared;
        Ok(instances)
    }

    fn handle(&mut self, request: Request) -> Result<Reply> {
        let Request { id, action, .. } = request;
        let mut sides = Vec::new();
        for (name, trial) in request.sides {
            let runtime = self
                .start(&name)
                .with_context(|| format!("cannot run {name}"))?;
            sides.push((runtime, trial));
        }
        let (runtime, trial) = &sides[0];
        let unprofilable = runtime
            .unprofilable(&trial.needs)
            .filter(|_| matches!(action, Action::Profile(_)));
        let refusal = runtime.refusal(&trial.work, &trial.needs);
        if let Some(reason) = refusal
            .or(unprofilable.map(String::from))
            .or_else(|| lack_of_memory(&**runtime, &trial.needs))
        {
            return Ok(Reply::Skipped(reason));
        }

        let mut instances = match action {
            Action::Measure(_) => self.shared_enclaves(&sides)?,
            _ => self.kept.remove(&id).unwrap_or_default(),
        };
        let programs = self.runtimes.scratch.path();
        let mut open = || Pair::new(&sides, programs, &mut instances);
        let mut report = Report::default();
        report.sample = match action {
            Action::Measure(_) | Action::Soak { .. } => open()?.run(action.plan())?,
            Action::Try => open()?.run_once()?,
            Action::Profile(time) => {
                let (sample, svg) = profile::flamegraph(open, &id, runtime.place(), time)?;
                report.flamegraph = Some(svg);
                sample
            }
        };
        if let Action::Soak { keep_instances, .. } = action {
            if !keep_instances {
                instances.clear();
            }
            report.memory = memory(&instances)?;
            self.kept.insert(id, instances);
        }
        Ok(Reply::Done(report.into()))
    }
}

/// An enclave commits all its memory at once, and the kernel would kill some process to supply it.
fn lack_of_memory(runtime: &dyn Runtime, needs: &Needs) -> Option<String> {
    let commits = runtime.place() == Place::Enclave && needs.emulated_epc_bytes.is_none();
    let free = (commits && needs.bytes() > 0).then(available_memory_bytes)??;
    (needs.bytes() > free).then(|| {
        let (needed, free) = (units::bytes(needs.bytes()), units::bytes(free));
        format!(
            "its enclave would commit {needed}, and this machine has only {free} of free memory"
        )
    })
}

/// That of the benchmark's kept instance, or else of this process.
fn memory(kept: &Instances) -> Result<Memory> {
    // The listing has a descriptor of its own.
    let descriptors = fs::read_dir("/proc/self/fd").map(|all| all.skip(1).count() as u64);
    let in_use_bytes = match kept.first() {
        Some(instance) => instance.memory_in_use()?,
        None => status::bytes(Pid::this(), "VmRSS"),
    };
    Ok(Memory {
        in_use_bytes,
        open_descriptors: descriptors.ok(),
    })
}
