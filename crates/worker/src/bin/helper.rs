//! A small program with one thread and no library. `sgx-bench-helper ROLE BYTES` is the other end of a
//! pipe, `sgx-bench-helper warden MARK` tidies up after workers, and
//! `sgx-bench-helper PROGRAMS_FOLDER` is the worker from which `fork` is measured.

use std::fs::File;
use std::io;
use std::os::fd::AsFd;

fn main() -> io::Result<()> {
    match &std::env::args_os().skip(1).collect::<Vec<_>>()[..] {
        [programs] => sgx_bench_worker::serve(&[sgx_bench_workloads::BASIC], programs.as_ref()),
        [role, mark] if role == "warden" => {
            sgx_bench_worker::warden::watch(&mark.to_string_lossy(), io::stdin().lock());
            Ok(())
        }
        [role, bytes] => {
            let bytes = bytes.to_string_lossy().parse().map_err(io::Error::other)?;
            // As files, so that nothing is buffered.
            let input = File::from(io::stdin().as_fd().try_clone_to_owned()?);
            let output = File::from(io::stdout().as_fd().try_clone_to_owned()?);
            sgx_bench_worker::peer::play(&role.to_string_lossy(), bytes, input, output)
        }
        _ => Err(io::Error::other("sgx-bench starts this program")),
    }
}
