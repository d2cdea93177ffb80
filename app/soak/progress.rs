//! A line now and then about the latest round, on standard error.

use std::time::{Duration, Instant};

use sgx_bench_series::soak::Round;

use sgx_bench_process::streams::tell;

const PAUSE: Duration = Duration::from_secs(10);

#[derive(Default)]
pub struct Progress {
    shown: Option<Instant>,
}

impl Progress {
    pub fn show(&mut self, number: usize, id: &str, round: &Round, left: Duration) {
        if !left.is_zero() && self.shown.is_some_and(|shown| shown.elapsed() < PAUSE) {
            return;
        }
        self.shown = Some(Instant::now());
        let left = humantime::format_duration(Duration::from_secs(left.as_secs()));
        let mebibytes = |bytes: Option<u64>, what| Some(format!("{} MiB {what}", bytes? >> 20));
        let parts = [
            Some(sgx_bench_text::units::time(round.time_ns)),
            (round.twin_ns)
                .map(|twin_ns| format!("{:.3} times its baseline", round.time_ns / twin_ns)),
            mebibytes(round.resident_bytes, "resident"),
            mebibytes(round.available_bytes, "available"),
            (round.open_descriptors).map(|count| format!("{count} descriptors")),
        ];
        let parts: Vec<_> = parts.into_iter().flatten().collect();
        tell(format_args!(
            "[round {number}, {left} left] {id}: {}",
            parts.join(", ")
        ));
    }
}
