//! Reads the file of `hyperfine --export-json`.

use anyhow::{Result, ensure};
use serde::Deserialize;

use super::series::{Measure, Series};
use crate::input::from_json;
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
    let Export { results } = from_json(text, "not a complete JSON export of hyperfine")?;
    let most = MAX_BENCHMARKS;
    ensure!(results.len() <= most, "more than {most} commands");
    let series = results.iter().map(|command| command.series(warnings));
    let series: Vec<_> = series.collect::<Result<_>>()?;
    let any_ran = series.iter().any(|series| !series.values.is_empty());
    ensure!(any_ran, "no command has a successful run");
    Ok(series)
}

impl Command {
    fn series(&self, warnings: &mut Vec<String>) -> Result<Series> {
        let (shown, count) = (quoted(&self.command), self.times.len());
        ensure!(
            count <= MAX_ROUNDS,
            "{shown} has more than {MAX_ROUNDS} times"
        );
        let are_times = self.times.iter().all(|&time| time == 0.0 || is_time(time));
        ensure!(
            are_times,
            "{shown} has a time that is negative or out of range"
        );
        let succeeded = |&run: &usize| matches!(self.exit_codes.get(run), None | Some(Some(0)));
        let runs = (0..count).filter(succeeded);
        let values: Vec<f64> = runs.map(|run| self.times[run].abs()).collect();
        if let failed @ 1.. = count - values.len() {
            warnings.push(format!(
                "runs in which {shown} failed were left out: {failed}"
            ));
        }
        let name = Some(printable(&self.command));
        Ok(Series::new(name, Measure::Seconds, values, 0.0))
    }
}
