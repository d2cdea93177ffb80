//! The worker that a library OS runs: `sgx-bench-worker PROGRAMS_FOLDER`.

use std::io;

fn main() -> io::Result<()> {
    let programs = std::env::args_os()
        .nth(1)
        .ok_or_else(|| io::Error::other("sgx-bench starts this program"))?;
    sgx_bench_worker::serve(sgx_bench_workloads::ALL, programs.as_ref())
}
