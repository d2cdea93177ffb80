//! A worker's loop: read a request, carry it out, reply.

use std::collections::HashMap;
use std::io::{self, BufRead, Write};
use std::path::Path;
use std::time::Instant;

use sgx_bench_outside::System;
use sgx_bench_outside::pipe::PipeReader;
use sgx_bench_workloads::{self as workloads, Error, List, Workload};

use crate::protocol::{Greeting, Payload, Request, reply_line};

#[derive(Default)]
struct Slot {
    workload: Option<Box<dyn Workload>>,
    reader: Option<PipeReader>,
}

struct Worker<'a> {
    lists: &'a [&'a List],
    programs: &'a Path,
    system: &'static System,
    slots: HashMap<u8, Slot>,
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
        let slot = self.slots.entry(slot).or_default();
        match (request, &mut slot.workload) {
            (Request::Hello, _) => {
                let names = workloads::names(self.lists).map(String::from);
                return Ok(Greeting(names.collect()).encode());
            }
            (Request::StartReader(reading), _) => {
                let (reader, pipe) = PipeReader::start(self.programs, reading).map_err(from_io)?;
                slot.reader = Some(reader);
                return Ok(pipe.encode());
            }
            (Request::Prepare(task), workload) => {
                *workload = None;
                *workload = Some(crate::modifiers::prepare(self.lists, task, self.system)?);
            }
            (Request::Run(operations), Some(workload)) => {
                let start = Instant::now();
                workload.run(operations)?;
                return Ok(start.elapsed().encode());
            }
            (Request::Answer, Some(workload)) => {
                let answer = workload.answer()?;
                if let Some(reader) = &mut slot.reader {
                    reader.finish(answer.operations).map_err(from_io)?;
                }
                return Ok(answer.to_bytes());
            }
            (Request::Run(_) | Request::Answer, None) => {
                return Err("no workload is prepared".into());
            }
            (Request::Release, _) => *slot = Slot::default(),
            (Request::LockMemory, _) => System::lock_memory()?,
        }
        Ok(Vec::new())
    }
}
