//! What a benchmark asks of the enclave: its memory, and its system calls with their callers.

use std::cell::{Cell, RefCell};
use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};
use std::path::Path;
use std::rc::Rc;
use std::time::Instant;

use serde::{Deserialize, Serialize};
use sgx_bench_guest::enclave::with_copies;
use sgx_bench_guest::native::{Launch, Rehearsal, Tally};
use sgx_bench_guest::{Benchmark, Call, Stop};
use sgx_bench_image::Registers;
use sgx_bench_record as record;
use sgx_bench_runtimes::guest::{Guarded, Stacks};
use sgx_bench_text::group::distinct;
use sgx_bench_text::plain;
use sgx_bench_tracer::call_name;

use super::exercise::{self, Exercise, Moment};
use super::touched;

/// How many uses of a system call are unwound.
const MOST_STACKS: u64 = 200;
const MOST_PATHS: usize = 20;
const ENOENT: isize = -2;
/// The C library and Rust's runtime look for these as they start, in every program.
const ALWAYS_ABSENT: [&[u8]; 2] = [b"/proc/self/exe", b"/proc/self/maps"];
/// The copies of a larger request or result are timed on this much.
const MOST_COPIED_BYTES: u64 = 64 << 20;

/// Counts and times are for one operation.
#[derive(Clone, Serialize, Deserialize)]
pub struct Inside {
    pub exercise: Exercise,
    /// The most address space that it had mapped, and how much of that came after the first operation.
    pub mapped_bytes: u64,
    pub grown_bytes: u64,
    /// The memory that it has touched, and the part of the heap that only its operations have.
    pub used_bytes: u64,
    pub fresh_bytes: u64,
    pub calls: Vec<record::Call>,
    pub absent_paths: Vec<String>,
    /// It is above 0 also if only the set-up has executed the instruction.
    pub rdtsc: f64,
    pub rdrand: f64,
    pub cleared_bytes: f64,
    /// What is no cost of SGX, or is priced apart: entering the guest, handling one of its system calls, and
    /// copying one operation's request and result.
    pub entry_ns: f64,
    pub system_call_ns: f64,
    pub copies_ns: f64,
}

#[derive(Default)]
struct Uses {
    count: u64,
    cost: Tally,
    callers: HashMap<Vec<String>, u64>,
}

#[derive(Default)]
pub struct Log {
    is_timed: Cell<bool>,
    uses: RefCell<BTreeMap<usize, Uses>>,
    /// Each with who looked for it.
    absent: RefCell<Vec<(String, Vec<String>)>>,
    /// The path and the callers of the call that stopped the guest.
    last: RefCell<(Option<String>, Vec<String>)>,
}

impl Log {
    fn note(
        &self,
        call: &Call,
        result: Option<isize>,
        cost: Tally,
        callers: impl Fn() -> Vec<String>,
    ) {
        let path = call.path().filter(|path| !ALWAYS_ABSENT.contains(path));
        let path = path.map(|path| plain(&String::from_utf8_lossy(path)));
        let mut absent = self.absent.borrow_mut();
        match (result, path) {
            (None, path) => _ = self.last.replace((path, callers())),
            (Some(ENOENT), Some(path))
                if absent.len() < MOST_PATHS && absent.iter().all(|(known, _)| *known != path) =>
            {
                absent.push((path, callers()));
            }
            _ => {}
        }
        if self.is_timed.get() {
            let mut uses = self.uses.borrow_mut();
            let uses = uses.entry(call.number).or_default();
            uses.count += 1;
            uses.cost.ocalls += cost.ocalls;
            uses.cost.bytes += cost.bytes;
            uses.cost.rdrand += cost.rdrand;
            uses.cost.cleared_bytes += cost.cleared_bytes;
            if uses.count <= MOST_STACKS {
                *uses.callers.entry(callers()).or_default() += 1;
            }
        }
    }

    fn total(&self, part: fn(&Tally) -> u64) -> f64 {
        self.uses
            .borrow()
            .values()
            .map(|uses| part(&uses.cost) as f64)
            .sum()
    }

    fn calls(&self, operations: f64) -> Vec<record::Call> {
        let uses = self.uses.borrow();
        let calls = uses.iter().map(|(&number, uses)| {
            let mut stacks = Vec::from_iter(&uses.callers);
            stacks.sort_by_key(|&(callers, count)| (Reverse(count), callers));
            let nearest = distinct(stacks.iter().filter_map(|(callers, _)| callers.first()));
            record::Call {
                name: call_name(number as u64),
                count: uses.count as f64 / operations,
                ocalls: uses.cost.ocalls as f64 / operations,
                bytes: uses.cost.bytes as f64 / operations,
                callers: stacks
                    .first()
                    .map(|(callers, _)| callers.to_vec())
                    .unwrap_or_default(),
                other_callers: nearest.into_iter().skip(1).cloned().collect(),
            }
        });
        let mut calls: Vec<_> = calls.collect();
        calls.sort_by(|one, other| {
            other
                .ocalls
                .total_cmp(&one.ocalls)
                .then(other.count.total_cmp(&one.count))
        });
        calls
    }

    /// Where the guest stopped, to follow the cause.
    fn place(&self) -> String {
        let (path, callers) = &*self.last.borrow();
        let parts = [
            path.as_ref().map(|path| format!("on {path}")),
            from(callers),
        ];
        let place = parts.into_iter().flatten().collect::<Vec<_>>().join(", ");
        if place.is_empty() {
            place
        } else {
            format!(" ({place})")
        }
    }

    /// What a failure may have come from.
    pub fn missed_file(&self) -> String {
        self.absent.borrow().last().map_or(String::new(), |(path, callers)| {
            let from = from(callers).map(|from| format!(" {from}")).unwrap_or_default();
            format!(". It had looked for {path}{from}, which is absent: a benchmark sees only the files of its workspace")
        })
    }
}

fn from(callers: &[String]) -> Option<String> {
    (!callers.is_empty()).then(|| format!("from `{}`", callers.join("` in `")))
}

/// The time of one of many repeats, at best.
fn fastest_ns(repeats: u64, mut work: impl FnMut() -> Result<(), Stop>) -> Result<f64, Stop> {
    (0..5).try_fold(f64::MAX, |best, _| {
        let start = Instant::now();
        (0..repeats).try_for_each(|_| work())?;
        Ok(best.min(start.elapsed().as_nanos() as f64 / repeats as f64))
    })
}

fn copies_ns(copied: [u64; 2]) -> Result<f64, Stop> {
    let [input, output] = copied.map(|bytes| bytes.min(MOST_COPIED_BYTES));
    let (request, mut result) = (vec![1; input as usize], vec![1; output as usize]);
    let time = fastest_ns((1 << 20) / (input + output + 4096) + 1, || {
        with_copies(&request, &mut result, || Ok(()))
    })?;
    Ok(time * (copied[0] as f64 + copied[1] as f64) / (input + output).max(1) as f64)
}

/// Runs the benchmark with the enclave's kernel. The inner error says why it cannot run there.
pub fn rehearse(
    folder: &Path,
    launch: Launch,
    copied: [u64; 2],
    log: &Rc<Log>,
) -> anyhow::Result<Result<Inside, Stop>> {
    let (stacks, watching) = (Stacks::of(folder, launch.program), log.clone());
    let watch = move |base: usize, call: &Call, result, cost| {
        let (rsp, site) = call.origin();
        let [rip, rsp, rbp] = [base + site, rsp, call.rbp].map(|word| word as u64);
        watching.note(call, result, cost, || {
            stacks.callers(base, Registers { rip, rsp, rbp })
        });
    };
    let start = Instant::now();
    let (loaded, kernel) = Rehearsal::load(folder, launch, Box::new(watch))?;
    let guarded = Guarded::new(loaded, folder, launch)?;
    let guest = &guarded.loaded.guest;
    touched::forget();
    let outcome = guarded.run(|| {
        let mut benchmark = Benchmark::prepare(guest.clone(), launch.choice)?;
        let set_up_bytes = kernel.touched_heap_bytes();
        let used = || {
            touched::bytes().map_or(kernel.peak_bytes(), |bytes| {
                bytes.max(kernel.touched_heap_bytes())
            })
        };
        let (warm_bytes, warm_used_bytes, rdtsc) = (Cell::new(None), Cell::new(0), Cell::new(0));
        let tell = |moment| {
            log.is_timed.set(moment == Moment::Begin);
            if moment == Moment::Warm {
                log.uses.take();
                warm_bytes.set(Some(kernel.peak_bytes()));
                warm_used_bytes.set(used());
                rdtsc.set(guest.driver().rdtsc);
            }
        };
        // What grows by mapping more, or belongs to a batched set-up, never settles.
        let is_staged = benchmark.staged(1).is_some();
        let touched = || match warm_bytes.get() == Some(kernel.peak_bytes()) && !is_staged {
            true => used().saturating_sub(warm_used_bytes.get()),
            false => 0,
        };
        let mut exercise = exercise::run(&mut benchmark, start.elapsed(), tell, touched)?;
        if let settling @ Some(1..) = exercise.settling {
            exercise = exercise::run(&mut benchmark, start.elapsed(), tell, || 0)?;
            exercise.settling = settling;
        }
        let (operations, all_rdtsc) = (exercise.operations as f64, guest.driver().rdtsc);
        // A round is too short to touch as much as operations did that never settled.
        let used_bytes = exercise.settling.map_or(warm_used_bytes.get(), |_| used());
        Ok(Inside {
            exercise,
            mapped_bytes: kernel.peak_bytes(),
            grown_bytes: warm_bytes
                .get()
                .filter(|_| exercise.staged.is_none())
                .map_or(0, |warm| kernel.peak_bytes() - warm),
            used_bytes,
            fresh_bytes: kernel.touched_heap_bytes().saturating_sub(set_up_bytes),
            calls: log.calls(operations),
            absent_paths: log
                .absent
                .borrow()
                .iter()
                .map(|(path, _)| path.clone())
                .collect(),
            rdtsc: (all_rdtsc - rdtsc.get()).max(all_rdtsc.min(1)) as f64 / operations,
            rdrand: log.total(|cost| cost.rdrand) / operations,
            cleared_bytes: log.total(|cost| cost.cleared_bytes) / operations,
            entry_ns: fastest_ns(200, || benchmark.perform(0))?,
            system_call_ns: fastest_ns(1, || guest.call_nothing(200))? / 200.0,
            copies_ns: copies_ns(copied)?,
        })
    });
    Ok(outcome.map_err(|stop| match stop {
        Stop::Refused(cause) => Stop::Refused(cause + &log.place()),
        Stop::Skipped(_) | Stop::Exited(0) => stop,
        _ => Stop::Failed(
            guarded
                .loaded
                .console
                .explain(format!("{stop}{}", log.place())),
        ),
    }))
}
