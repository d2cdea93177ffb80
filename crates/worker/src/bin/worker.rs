//! The worker that a library OS runs: `sgx-bench-worker PROGRAMS_FOLDER`.

use std::io;

use sgx_bench_outside::user_code;

fn main() -> io::Result<()> {
    let programs = std::env::args_os()
        .nth(1)
        .ok_or_else(|| io::Error::other("sgx-bench starts this program"))?;
    user_code::find_in(programs.as_ref());
    let lists = [sgx_bench_workloads::ALL, &[user_code::WORKLOADS]].concat();
    sgx_bench_worker::serve(&lists, programs.as_ref())
}
