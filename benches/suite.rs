//! `cargo bench`. The benchmarks are in the files beside this one, which the library compiles, so that
//! the installed binary has the same ones.

fn main() -> std::process::ExitCode {
    sgx_bench::bench_main()
}
