//! A small program with one thread and no library. `sgx-bench-helper read BYTES` is the other end of a
//! pipe, `sgx-bench-helper reaper MARK` tidies up after workers, and
//! `sgx-bench-helper PROGRAMS_FOLDER` is the worker from which `fork` is measured.

use std::fs::File;
use std::io;
use std::os::fd::AsFd;

use sgx_bench_outside::pipe::{self, Reading};

fn main() -> io::Result<()> {
    match &std::env::args_os().skip(1).collect::<Vec<_>>()[..] {
        [programs] => sgx_bench_worker::serve(&[sgx_bench_workloads::BASIC], programs.as_ref()),
        [role, mark] if role == "reaper" => {
            sgx_bench_worker::reaper::watch(&mark.to_string_lossy(), io::stdin().lock());
            Ok(())
        }
        [role, bytes] if role == "read" => {
            let bytes = bytes.to_string_lossy().parse().map_err(io::Error::other)?;
            // As files, so that nothing is buffered.
            let input = File::from(io::stdin().as_fd().try_clone_to_owned()?);
            let output = File::from(io::stdout().as_fd().try_clone_to_owned()?);
            pipe::serve(Reading::from_word(bytes), input, output)
        }
        _ => Err(io::Error::other("sgx-bench starts this program")),
    }
}
