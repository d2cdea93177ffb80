//! An interruption lasts for the whole process, so this test has a program to itself.

use std::process::Command;

use sgx_bench_process::interrupt::{self, Interrupted};

#[test]
fn sigterm_ends_a_tool_that_would_run_for_long() {
    interrupt::catch().unwrap();
    let script = "kill -TERM $PPID; sleep 60";
    let error = sgx_bench_link::run(Command::new("sh").args(["-c", script])).unwrap_err();
    assert!(error.is::<Interrupted>(), "{error}");
}
