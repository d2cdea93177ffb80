//! Reads the file of `hyperfine --export-json`.

use anyhow::{Result, anyhow, ensure};
use serde::Deserialize;

use super::series::{Measure, Series};
use crate::input::check_json_size;
use crate::soak::{MAX_BENCHMARKS, MAX_ROUNDS, is_time};
use crate::text::{printable, quoted};

#[derive(Deserialize)]
struct Export {
    results: Vec<Command>,
}

#[derive(Deserialize)]
struct Command {
    command: String,
    times: Vec<f64>,
    /// Null for a run that a signal ended. Older versions have no such list.
    #[serde(default)]
    exit_codes: Vec<Option<i32>>,
}

pub(super) fn resembles(text: &str) -> bool {
    let keys = ["\"results\"", "\"command\"", "\"mean\""];
    keys.iter().all(|key| text.contains(key))
}

/// One series for each command.
pub(super) fn parse(text: &str, warnings: &mut Vec<String>) -> Result<Vec<Series>> {
    check_json_size(text)?;
    let Export { results } = serde_json::from_str(text).map_err(|error| {
        anyhow!(
            "not a complete JSON export of hyperfine: {}",
            printable(&error.to_string())
        )
    })?;
    ensure!(
        results.len() <= MAX_BENCHMARKS,
        "more than {MAX_BENCHMARKS} commands"
    );
    let mut series = Vec::new();
    for Command {
        command,
        times,
        exit_codes,
    } in results
    {
        let shown = quoted(&command);
        ensure!(
            times.len() <= MAX_ROUNDS,
            "{shown} has more than {MAX_ROUNDS} times"
        );
        ensure!(
            times.iter().all(|&time| time == 0.0 || is_time(time)),
            "{shown} has a time that is negative or out of range"
        );
        let succeeded = |run: &usize| exit_codes.get(*run).is_none_or(|&code| code == Some(0));
        let values: Vec<f64> = (0..times.len())
            .filter(succeeded)
            .map(|run| times[run].abs())
            .collect();
        let failures = times.len() - values.len();
        if failures > 0 {
            warnings.push(format!(
                "runs in which {shown} failed were left out: {failures}"
            ));
        }
        series.push(Series::new(
            Some(printable(&command)),
            Measure::Seconds,
            values,
            0.0,
        ));
    }
    ensure!(
        series.iter().any(|series| !series.values.is_empty()),
        "no command has a successful run"
    );
    Ok(series)
}
