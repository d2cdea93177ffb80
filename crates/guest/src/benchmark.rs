//! A guest's benchmark as a workload. This code is the same on both sides.

use alloc::format;
use alloc::rc::Rc;
use alloc::string::{String, ToString};
use core::ffi::c_void;
use core::ptr::null_mut;

use sgx_bench_workloads::{Answer, Workload};

use crate::call::Stop;
use crate::choice::Choice;
use crate::entry::{Entry, Routine};
use crate::guest::{Guest, Offer};

/// Added to a number of operations, it asks for their untimed set-up. Alone, it asks to drop what they
/// have made.
pub const STAGE: u64 = 1 << 63;

/// How much of a result is shown. A longer one is told apart by a hash of the whole.
const SHOWN_BYTES: usize = 120;

#[derive(Clone, Copy)]
enum Operation {
    Step(unsafe extern "C" fn(*mut c_void) -> u64, *mut c_void),
    Routine(Routine),
}

pub struct Benchmark {
    guest: Rc<Guest>,
    operation: Operation,
    done: u64,
    /// The first operation's result, if it is to be checked.
    pub result: Option<String>,
}

// SAFETY: the harness prepares, runs and drops a user's benchmark on one thread. Only cases with several
// threads move a workload, and a user's benchmark is never such a case.
unsafe impl Send for Benchmark {}

fn panicked() -> Stop {
    Stop::Failed("it panicked".into())
}

impl Benchmark {
    /// Starts the guest if it is fresh, and runs the benchmark's set-up.
    pub fn prepare(guest: Rc<Guest>, choice: Choice) -> Result<Self, Stop> {
        let fresh = guest.offer.get().is_none();
        let (operation, result) = match guest.offer.get().map_or_else(|| guest.start(choice), Ok)? {
            Offer::Routine(routine) => (Operation::Routine(routine), None),
            Offer::Entries(entries) => {
                // SAFETY: the choice was made from the entries that the guest was linked with.
                let entry = unsafe { *entries.add(choice.index as usize) };
                let (operation, state) = guest.set_up(entry, choice.key)?;
                // After an earlier run, the user's statics may rightly lead to another result.
                let checked = fresh && entry.check != 0;
                (
                    operation,
                    checked
                        .then(|| guest.first_result(entry, state))
                        .transpose()?,
                )
            }
        };
        Ok(Self {
            guest,
            operation,
            done: 0,
            result,
        })
    }

    /// For how many operations an untimed set-up is made at once, given the time of one with its set-up.
    /// `None` if it has no such set-up.
    pub fn staged(&self, operation_ns: u64) -> Option<u64> {
        let Operation::Routine(routine) = self.operation else {
            return None;
        };
        let fitting = match routine.stage_ns {
            0 => u64::MAX,
            time => time / operation_ns.max(1),
        };
        (routine.before.is_some() || routine.after.is_some())
            .then(|| fitting.min(routine.most_staged).max(1))
    }

    /// Runs this many operations, or does what [`STAGE`] asks.
    pub fn perform(&mut self, request: u64) -> Result<(), Stop> {
        let operations = if request < STAGE { request } else { 0 };
        // SAFETY: each function gets the state that came with it.
        let succeeded = unsafe {
            match self.operation {
                Operation::Step(step, state) => self
                    .guest
                    .repeat(step as usize, state, operations)
                    .map(|()| true),
                Operation::Routine(Routine {
                    state,
                    run,
                    before,
                    after,
                    ..
                }) => self.guest.call(move || match request {
                    ..STAGE => run(state, request),
                    STAGE => after.is_none_or(|after| after(state)),
                    _ => before.is_none_or(|before| before(state, request - STAGE)),
                }),
            }
        }?;
        self.done += operations;
        succeeded.then_some(()).ok_or_else(panicked)
    }
}

impl Workload for Benchmark {
    fn run(&mut self, operations: u64) -> sgx_bench_workloads::Result<()> {
        Ok(self.perform(operations)?)
    }

    fn answer(&mut self) -> sgx_bench_workloads::Result<Answer> {
        Ok(Answer {
            operations: self.done,
            evidence: self
                .result
                .iter()
                .map(|result| result.clone().into())
                .collect(),
        })
    }
}

impl Guest {
    fn set_up(&self, entry: &'static Entry, size: u64) -> Result<(Operation, *mut c_void), Stop> {
        self.tear_down()?;
        // SAFETY: a set-up takes the size or nothing.
        let state = unsafe {
            self.call(|| match (entry.setup_sized, entry.setup) {
                (Some(setup), _) => setup(size),
                (None, Some(setup)) => setup(),
                (None, None) => null_mut(),
            })
        }?;
        let operation = match (entry.step, entry.run) {
            (Some(step), _) => Operation::Step(step, state),
            (None, Some(run)) if !state.is_null() => Operation::Routine(Routine {
                state,
                run,
                before: None,
                after: None,
                most_staged: 0,
                stage_ns: 0,
            }),
            _ => return Err(panicked()),
        };
        self.state.set(Some((entry, state)));
        Ok((operation, state))
    }

    /// It waits for the next set-up, which in an enclave seldom comes. Freeing a large structure under
    /// an emulated EPC takes far longer than building it.
    pub fn tear_down(&self) -> Result<(), Stop> {
        match self
            .state
            .take()
            .and_then(|(entry, state)| Some((entry.teardown?, state)))
        {
            // SAFETY: the state came from this entry's set-up, and is not used again.
            Some((teardown, state)) => unsafe { self.call(|| teardown(state)) },
            None => Ok(()),
        }
    }

    /// Runs one operation, and returns its result as text.
    fn first_result(&self, entry: &Entry, state: *mut c_void) -> Result<String, Stop> {
        let mut length = 0;
        // SAFETY: the state came from this entry's set-up. `describe` gives null or `length` bytes, which
        // last until the state is used again.
        let text = unsafe {
            let start = match (entry.step, entry.describe) {
                (Some(step), _) => return Ok(self.call(|| step(state))?.to_string()),
                (None, describe) => {
                    self.call(|| describe.map(|describe| describe(state, &mut length)))?
                }
            };
            let start = start
                .filter(|start| !start.is_null())
                .ok_or_else(panicked)?;
            core::slice::from_raw_parts(start, length)
        };
        let shown = String::from_utf8_lossy(&text[..length.min(SHOWN_BYTES)]);
        Ok(match length {
            ..=SHOWN_BYTES => shown.into(),
            _ => format!(
                "{shown}... ({length} bytes, hash {:016x})",
                Choice::key_of(text)
            ),
        })
    }
}
