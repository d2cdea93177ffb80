//! The worker that a library OS runs: `sgx-bench-worker PROGRAMS_FOLDER`.

use std::cell::OnceCell;
use std::io;
use std::path::PathBuf;

use sgx_bench_guest::native::{Launch, Loaded};
use sgx_bench_workloads::{Error, List};

thread_local! {
    /// A worker is started for each of a user's benchmarks, so it has at most one guest.
    static GUEST: OnceCell<io::Result<Loaded>> = const { OnceCell::new() };
}

const GUESTS: &List = &[(sgx_bench_guest::WORKLOAD, |words, _| {
    let launch = Launch::from_words(words);
    GUEST.with(
        |guest| match guest.get_or_init(|| Loaded::new(&programs()?, launch, true)) {
            Ok(loaded) => loaded.workload(launch.choice),
            Err(error) => Err(Error(format!("cannot load the benchmarks: {error}"))),
        },
    )
})];

fn programs() -> io::Result<PathBuf> {
    let folder = std::env::args_os().nth(1).map(PathBuf::from);
    folder.ok_or_else(|| io::Error::other("sgx-bench starts this program"))
}

fn main() -> io::Result<()> {
    let lists = [sgx_bench_workloads::ALL, &[GUESTS]].concat();
    sgx_bench_worker::serve(&lists, &programs()?)
}
