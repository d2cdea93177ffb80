//! A worker's loop: read a request, carry it out, reply.

use std::collections::HashMap;
use std::io::{self, BufRead, Write};
use std::path::Path;
use std::time::Instant;

use sgx_bench_workloads::{self as workloads, Error, List, Workload};

use crate::System;
use crate::peer::Peer;
use crate::protocol::{Request, VERSION, reply_line};

type Prepared = (Box<dyn Workload>, Option<Peer>);

struct Worker<'a> {
    lists: &'a [&'a List],
    programs: &'a Path,
    system: &'static System,
    slots: HashMap<u8, Option<Prepared>>,
}

/// Serves standard input to its end. `programs` is the folder of the helper and the minimal program,
/// as this process sees it.
pub fn serve(lists: &[&List], programs: &Path) -> io::Result<()> {
    let system = Box::leak(Box::new(System::new(programs)));
    let mut worker = Worker {
        lists,
        programs,
        system,
        slots: HashMap::new(),
    };
    let mut output = io::stdout().lock();
    for line in io::stdin().lock().lines() {
        let request = Request::from_line(&line?).ok_or_else(|| "the request is malformed".into());
        let reply = request
            .and_then(|(request, slot)| worker.handle(request, slot))
            .map_err(|error| error.0);
        output.write_all(reply_line(&reply).as_bytes())?;
        output.flush()?;
    }
    Ok(())
}

impl Worker<'_> {
    fn handle(&mut self, request: Request, slot: u8) -> workloads::Result<Vec<u8>> {
        let from_io = |error: io::Error| Error(format!("the pipe's other end: {error}"));
        match (request, self.slots.entry(slot).or_default()) {
            (Request::Hello, _) => {
                let names = workloads::names(self.lists).collect::<Vec<_>>().join("\n");
                return Ok([&VERSION.to_le_bytes(), names.as_bytes()].concat());
            }
            (Request::Prepare(task), prepared) => {
                *prepared = None;
                let peer = Peer::start(self.programs, &task).map_err(from_io)?;
                let task = peer
                    .as_ref()
                    .map(|peer| peer.connect(&task))
                    .unwrap_or(task);
                *prepared = Some((workloads::prepare(self.lists, &task, self.system)?, peer));
            }
            (Request::Run(operations), Some((workload, _))) => {
                let start = Instant::now();
                workload.run(operations)?;
                return Ok((start.elapsed().as_nanos() as u64).to_le_bytes().into());
            }
            (Request::Answer, Some((workload, peer))) => {
                let answer = workload.answer()?;
                if let Some(peer) = peer {
                    peer.finish(answer.operations).map_err(from_io)?;
                }
                return Ok(answer.to_bytes());
            }
            (Request::Run(_) | Request::Answer, None) => {
                return Err("no workload is prepared".into());
            }
            (Request::Release, prepared) => *prepared = None,
            (Request::LockMemory, _) => System::lock_memory()?,
        }
        Ok(Vec::new())
    }
}
