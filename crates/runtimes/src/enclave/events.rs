//! The events on which threads sleep while they wait for the SDK's mutex. Each thread of an enclave has
//! one, and an event that is set before its thread waits stays set.

use std::collections::BTreeMap;
use std::sync::{Arc, Condvar, Mutex, PoisonError};

use sgx_bench_workloads::{Error, Result};

use super::urts::{self, EventCall};

#[derive(Default)]
struct Event {
    is_set: Mutex<bool>,
    changed: Condvar,
}

/// Of `sim-builtin`. Intel's runtime keeps its own.
fn event_of(thread: u64) -> Arc<Event> {
    static EVENTS: Mutex<BTreeMap<u64, Arc<Event>>> = Mutex::new(BTreeMap::new());
    let mut events = EVENTS.lock().unwrap_or_else(PoisonError::into_inner);
    events.entry(thread).or_default().clone()
}

fn by_intel(call: EventCall, thread: u64) -> Result<()> {
    match call(thread) {
        0 => Ok(()),
        status => Err(Error(format!(
            "the SDK's thread event failed with status {status:#x}"
        ))),
    }
}

pub fn wait(thread: u64) -> Result<()> {
    if let Some([wait, _]) = urts::events() {
        return by_intel(wait, thread);
    }
    let event = event_of(thread);
    let is_set = event.is_set.lock().unwrap_or_else(PoisonError::into_inner);
    let woken = event.changed.wait_while(is_set, |is_set| !*is_set);
    *woken.unwrap_or_else(PoisonError::into_inner) = false;
    Ok(())
}

pub fn set(thread: u64) -> Result<()> {
    if let Some([_, set]) = urts::events() {
        return by_intel(set, thread);
    }
    let event = event_of(thread);
    *event.is_set.lock().unwrap_or_else(PoisonError::into_inner) = true;
    event.changed.notify_one();
    Ok(())
}
