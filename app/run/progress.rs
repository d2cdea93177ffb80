//! Which benchmark is running and how long the rest will take, on standard error.

use std::fmt::Display;
use std::io::{IsTerminal, Write};
use std::time::Instant;

use sgx_bench_harness::{Benchmark, Shape};
use sgx_bench_host::streams::tell;
use sgx_bench_runtimes::Heap;

pub struct Progress {
    start: Instant,
    count: usize,
    started: usize,
    weight: f64,
    weight_started: f64,
    /// Whether each line replaces the one before.
    in_place: bool,
}

/// Roughly how long a benchmark takes, with 1 for most. Those that fill memory for each sample take more.
fn weight(benchmark: &Benchmark) -> f64 {
    let needs = &benchmark.case.needs;
    match (benchmark.case.shape, needs.heap) {
        _ if needs.static_buffer => 5.0,
        (Shape::Fresh { .. }, Heap::Exactly(bytes) | Heap::Holding(bytes)) => {
            1.0 + bytes as f64 / f64::from(32 << 20)
        }
        _ => 1.0,
    }
}

impl Progress {
    pub fn new(benchmarks: &[Benchmark]) -> Self {
        let (count, weight) = (benchmarks.len(), benchmarks.iter().map(weight).sum());
        let in_place = std::io::stderr().is_terminal()
            && std::env::var_os("TERM").is_none_or(|term| term != "dumb");
        Self {
            start: Instant::now(),
            count,
            started: 0,
            weight,
            weight_started: 0.0,
            in_place,
        }
    }

    pub fn next(&mut self, benchmark: &Benchmark) {
        if self.started == 0 {
            self.start = Instant::now();
        }
        let left = self.start.elapsed().as_secs_f64() * (self.weight / self.weight_started - 1.0);
        let left = match left.ceil() as u64 {
            _ if self.started == 0 => "estimating the time left".into(),
            seconds @ ..90 => format!("about {seconds} s left"),
            seconds => format!("about {} min left", (seconds + 30) / 60),
        };
        self.started += 1;
        self.weight_started += weight(benchmark);
        let line = format!("[{}/{}] {}, {left}", self.started, self.count, benchmark.id);
        if self.in_place {
            self.replace(&line)
        } else {
            tell(line)
        }
    }

    /// A line that stays.
    pub fn interject(&self, line: impl Display) {
        self.finish();
        tell(line);
    }

    pub fn finish(&self) {
        if self.in_place {
            self.replace("");
        }
    }

    /// With blanks, so that no escape sequence is needed, and back to the line's start.
    fn replace(&self, line: &str) {
        let _ = write!(std::io::stderr(), "\r{line:<79.79}\r");
    }
}
