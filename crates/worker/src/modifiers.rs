//! Prefixes of a task's name that change how a worker runs the task. A worker that does not know a
//! prefix refuses the task as an unknown workload.

use std::mem;
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::thread;

use sgx_bench_workloads::{
    self as workloads, Answer, Error, List, Outside, Result, Task, Workload,
};

/// The task gets a thread of its own. A request to run it returns as soon as that thread has begun,
/// so that several tasks can run at once. The next request waits until it has finished.
pub const OWN_THREAD: &str = "own-thread:";
/// The worker uses `CLOCK_REALTIME` from now on.
pub const REALTIME_CLOCK: &str = "realtime-clock:";

/// Small, because locking memory makes all of it resident.
const STACK_BYTES: usize = 256 << 10;
const THREAD_ENDED: &str = "the workload's thread has ended";

pub(crate) fn prepare(
    lists: &[&List],
    mut task: Task,
    outside: &'static dyn Outside,
) -> Result<Box<dyn Workload>> {
    if let Some(name) = task.name.strip_prefix(OWN_THREAD) {
        task.name = name.into();
        return Ok(Box::new(OnThread::start(prepare(lists, task, outside)?)?));
    }
    if let Some(name) = task.name.strip_prefix(REALTIME_CLOCK) {
        task.name = name.into();
        sgx_bench_outside::clock::use_realtime();
    }
    workloads::prepare(lists, &task, outside)
}

enum Order {
    Run(u64),
    Answer,
}

/// The thread ends when this is dropped.
struct OnThread {
    orders: SyncSender<Order>,
    answers: Receiver<Result<Answer>>,
}

impl OnThread {
    fn start(mut workload: Box<dyn Workload>) -> Result<Self> {
        let ((orders, received), (reply, answers)) = (sync_channel(0), sync_channel(1));
        let serve = move || {
            // A failed run is reported in place of the next answer.
            let mut outcome = Ok(());
            for order in received {
                match order {
                    Order::Run(count) => outcome = outcome.and_then(|()| workload.run(count)),
                    Order::Answer => {
                        let outcome = mem::replace(&mut outcome, Ok(()));
                        let _ = reply.send(outcome.and_then(|()| workload.answer()));
                    }
                }
            }
        };
        thread::Builder::new()
            .stack_size(STACK_BYTES)
            .spawn(serve)
            .map_err(|error| Error(format!("cannot start a thread: {error}")))?;
        let mut started = Self { orders, answers };
        // The host looks for the new thread as soon as this returns, so it must be running.
        started.run(0).map(|()| started)
    }

    fn send(&self, order: Order) -> Result<()> {
        self.orders.send(order).map_err(|_| THREAD_ENDED.into())
    }
}

impl Workload for OnThread {
    fn run(&mut self, operations: u64) -> Result<()> {
        self.send(Order::Run(operations))
    }

    fn answer(&mut self) -> Result<Answer> {
        self.send(Order::Answer)?;
        self.answers.recv().map_err(|_| THREAD_ENDED)?
    }
}
