//! The WebAssembly guest, which `wamr` and `iwasm` share. Its source is in `crates/worker/guest`.

use std::path::PathBuf;

use anyhow::Result;
use sgx_bench_workloads::Task;

use crate::host::scratch::Scratch;

const FILE: &str = "sgx-bench-guest.wasm";
const WORKLOADS: [&str; 4] = ["empty", "call_out", "touch", "periodic"];

pub fn write(scratch: &Scratch) -> Result<PathBuf> {
    let module = include_bytes!(concat!(env!("OUT_DIR"), "/sgx-bench-guest.wasm"));
    scratch.write(FILE, &[module])
}

pub fn path(scratch: &Scratch) -> PathBuf {
    scratch.path().join(FILE)
}

pub fn refusal(task: &Task) -> Option<String> {
    (!WORKLOADS.contains(&task.name.as_str()))
        .then(|| "the WebAssembly guest has only a host call, page touch and latency".into())
}

/// In the guest's own words.
pub fn no_room(task: &Task) -> Option<&'static str> {
    (task.name == "touch").then_some("the guest's memory cannot grow so far")
}

pub fn note(task: &Task) -> Option<&'static str> {
    match task.name.as_str() {
        "call_out" => Some(
            "The guest's host call is WASI's args_sizes_get, which stays inside the runtime. The twin's is a plain function call.",
        ),
        "touch" => Some("The guest's loop is interpreted, and the twin's is native code."),
        _ => None,
    }
}
