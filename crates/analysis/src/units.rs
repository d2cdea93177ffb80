//! A record's figures as people read them.

use sgx_bench_record::{Measurement, Ratio};
pub use sgx_bench_text::units::*;

/// Bytes a second where the benchmark moves bytes, otherwise operations a second.
pub fn rate(result: &Measurement) -> String {
    match result.bytes_per_second() {
        Some(rate) => with_prefix(rate, &["B/s", "kB/s", "MB/s", "GB/s", "TB/s"]),
        None => or_dash(result.operations_per_second(), |rate| {
            with_prefix(rate, &["op/s", "kop/s", "Mop/s", "Gop/s"])
        }),
    }
}

/// A ratio with its interval.
pub fn ratio(ratio: Ratio) -> String {
    let [value, low, high] = [ratio.value, ratio.low, ratio.high].map(factor);
    format!("{value} [{low}, {high}]")
}
