//! The WebAssembly module, which `wamr` and `iwasm` share. Its source is in `crates/worker/module`.

use std::path::PathBuf;

use anyhow::Result;

use crate::scratch::Scratch;
use crate::work::{Capabilities, Needs};

const FILE: &str = "sgx-bench-module.wasm";
pub const LACKS_WORKLOAD: &str =
    "the WebAssembly module has only a host call, page touch and latency";
/// How the module turns down a working set, in its own words.
pub const NO_ROOM: &str = "the module's memory cannot grow so far";

pub fn write(scratch: &Scratch) -> Result<PathBuf> {
    scratch.write(FILE, &[scratch.assets.programs.module])
}

pub fn path(scratch: &Scratch) -> PathBuf {
    scratch.path().join(FILE)
}

pub fn computes_on_memory(needs: &Needs) -> bool {
    needs.heap != Needs::default().heap && needs.sleep.is_zero()
}

pub fn note(needs: &Needs) -> Option<&'static str> {
    if needs.uses(Capabilities::HOST_CALL) {
        Some(
            "The module's host call is WASI's args_sizes_get, which stays inside the runtime. The \
             baseline is a plain function call.",
        )
    } else {
        computes_on_memory(needs)
            .then_some("The module's loop is interpreted, and the baseline's is native code.")
    }
}
