//! The round's process: it carries out the run's requests until its input ends.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Write};
use std::os::fd::AsFd;

use anyhow::{Context, Result};
use nix::unistd::{Pid, dup2_stdin};
use sgx_bench_process::status;

use super::protocol::{Action, Memory, Reply, Request};
use crate::benchmark::Benchmark;
use crate::pair::Pair;
use crate::profile;
use crate::selection::Selection;
use crate::subject::Instances;

struct Server<'a> {
    selection: &'a Selection,
    rows: Vec<Benchmark>,
    /// The names of the runtimes that have been started.
    started: HashSet<String>,
    kept: Instances,
}

/// Standard input is a socket to the run, so that a workload's own output cannot disturb the replies.
pub fn serve(selection: &Selection) -> Result<()> {
    let mut socket = File::from(io::stdin().as_fd().try_clone_to_owned()?);
    dup2_stdin(File::open("/dev/null")?)?;
    let mut server = Server {
        selection,
        rows: selection.rows(),
        started: HashSet::new(),
        kept: Instances::new(),
    };
    for line in BufReader::new(socket.try_clone()?).lines() {
        let reply = server.handle(serde_json::from_str(&line?)?);
        let reply = reply.unwrap_or_else(|error| Reply::Failed(format!("{error:#}")));
        socket.write_all((serde_json::to_string(&reply)? + "\n").as_bytes())?;
    }
    Ok(())
}

impl Server<'_> {
    /// The benchmark, with its runtimes started.
    fn find(&mut self, id: &str) -> Result<Benchmark> {
        let benchmark = self.rows.iter().find(|row| row.id == id);
        let benchmark = benchmark.context("the round's process does not have this benchmark")?;
        for runtime in benchmark.baseline.iter().chain([&benchmark.runtime]) {
            if !self.started.contains(runtime.name()) {
                runtime
                    .start()
                    .with_context(|| format!("cannot run {}", runtime.name()))?;
                self.started.insert(runtime.name().into());
            }
        }
        Ok(benchmark.clone())
    }

    fn handle(&mut self, request: Request) -> Result<Reply> {
        let Request {
            id,
            action,
            warm_up,
            measuring,
        } = request;
        let (benchmark, programs) = (self.find(&id)?, self.selection.runtimes.scratch.path());
        if let Some(reason) = benchmark.refusal() {
            return Ok(Reply::Skipped(reason));
        }
        let timed = |mut pair: Pair| {
            pair.warm_up(warm_up)?;
            pair.run_for(measuring).map(|()| pair)
        };
        Ok(match action {
            Action::Measure => {
                let mut pair = timed(Pair::new(&benchmark, benchmark.baseline(), programs)?)?;
                pair.take_tails(measuring / 4)?;
                pair.take_store_bypass(measuring / 3)?;
                Reply::Measured(pair.finish()?.into())
            }
            Action::Versus(other) => {
                let pair = Pair::new(&benchmark, Some(self.find(&other)?), programs)?;
                Reply::Measured(timed(pair)?.finish()?.into())
            }
            Action::Soak { keep_instances } => {
                let pair =
                    Pair::in_instances(&benchmark, benchmark.baseline(), programs, &mut self.kept)?;
                if !keep_instances {
                    self.kept.clear();
                }
                let sample = timed(pair)?.finish()?;
                Reply::Soaked(sample.into(), self.memory(&id)?)
            }
            Action::Try => {
                let mut pair = Pair::new(&benchmark, None, programs)?;
                pair.step()?;
                pair.finish().map(|_| Reply::Tried)?
            }
            Action::Profile(folder) => {
                match benchmark.runtime.unprofilable(&benchmark.case.needs) {
                    Some(reason) => Reply::Skipped(reason.into()),
                    None => Reply::Profiled(profile::flamegraph(
                        &benchmark, programs, measuring, &folder,
                    )?),
                }
            }
        })
    }

    /// That of the benchmark's kept instance, or else of this process.
    fn memory(&self, id: &str) -> Result<Memory> {
        // The listing has a descriptor of its own.
        let descriptors = fs::read_dir("/proc/self/fd").map(|all| all.skip(1).count() as u64);
        let in_use_bytes = match self.kept.get(id) {
            Some(instance) => instance.memory_in_use()?,
            None => status::bytes(Pid::this(), "VmRSS"),
        };
        Ok(Memory {
            in_use_bytes,
            open_descriptors: descriptors.ok(),
        })
    }
}
