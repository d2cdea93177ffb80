//! Parsers for the values of options.

use std::time::Duration;

use anyhow::{Context, Result, ensure};

/// Reads seconds, or a time such as `15m`. As for cyclictest, `M` is minutes too.
pub fn time(text: &str) -> Result<Duration> {
    let seconds = text.parse().ok().map(Duration::from_secs);
    seconds
        .or_else(|| humantime::parse_duration(&text.to_lowercase()).ok())
        .context("a time is a number of seconds, or has a unit, as in 90s, 15m, 6h or 2d")
}

pub fn time_above_zero(text: &str) -> Result<Duration> {
    let time = time(text)?;
    ensure!(!time.is_zero(), "it must be more than 0");
    Ok(time)
}

/// Reads seconds that may have a fraction, as Criterion does.
pub fn seconds(text: &str) -> Result<Duration> {
    let seconds = text
        .parse()
        .ok()
        .filter(|seconds| (1e-9..=1e6).contains(seconds));
    seconds
        .map(Duration::from_secs_f64)
        .context("it must be a number of seconds above 0, such as 0.5")
}
