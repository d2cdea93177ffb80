//! The output of `sgx-bench trend`.

use std::fmt;

use serde_json::{Map, Value, json};

use super::distribution::Bin;
use super::file::Trend;
use super::fit::Change;
use super::judge::CREEP_PERCENT;
use super::series::{Measure, Resource, Series};
use crate::text::{SIMULATED, table};

const BINS: usize = 16;
const BAR_WIDTH: usize = 40;

impl Trend {
    /// The output of `sgx-bench trend --json`. Print it with `{:#}`.
    pub fn to_json(&self) -> Value {
        let change = self.worst().and_then(|series| series.judgement.change);
        json!({
            "verdict": self.verdict().to_string(),
            "samples": self.series.iter().map(|series| series.values.len()).sum::<usize>(),
            "change_percent": change.map(|change| change.percent),
            "low_percent": change.map(|change| change.low),
            "high_percent": change.map(|change| change.high),
            "creep_threshold_percent": CREEP_PERCENT,
            "simulated": self.setup.as_ref().map(|setup| setup.simulated),
            "setup": self.setup.as_ref().map(|setup| &setup.facts),
            "series": self.series.iter().map(series_json).collect::<Vec<_>>(),
            "warnings": self.warnings,
        })
    }
}

fn series_json(series: &Series) -> Value {
    let resources = series.resources().into_iter().map(|resource| {
        let [first, last, min, max] = summary(&resource);
        let figures = json!({"first": first, "last": last, "min": min, "max": max,
            "leak_per_round": resource.leak_per_round});
        (resource.key.to_owned(), figures)
    });
    json!({
        "name": series.name,
        "measure": match series.measure {
            // Scripts match the released wording.
            Measure::Ratio => "time over the native twin's",
            other => other.label(),
        },
        "verdict": series.judgement.verdict.to_string(),
        "reason": series.judgement.reason,
        "samples": series.values.len(),
        "change": series.judgement.change,
        "typical_change": series.judgement.typical_change,
        "mean_change": series.judgement.mean_change,
        "own_change": series.own_change,
        "twin_change": series.twin_change,
        "resources": resources.collect::<Map<_, _>>(),
        "histogram": series.histogram(BINS),
    })
}

/// The first, last, least and greatest reading.
fn summary(resource: &Resource) -> [u64; 4] {
    let all: Vec<_> = resource.readings.iter().map(|pair| pair.1).collect();
    [all.first(), all.last(), all.iter().min(), all.iter().max()].map(|value| *value.unwrap_or(&0))
}

impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self { percent, low, high } = self;
        write!(f, "{percent:+.2}% (95% interval {low:+.2}% to {high:+.2}%)")
    }
}

impl fmt::Display for Trend {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if let Some(setup) = &self.setup {
            for (key, value) in &setup.facts {
                writeln!(f, "{key}: {value}")?;
            }
            if setup.simulated {
                writeln!(f, "{SIMULATED}")?;
            }
            writeln!(f)?;
        }
        for series in &self.series {
            write_figures(f, series)?;
            write_histogram(f, series)?;
        }
        write!(f, "Verdict: {}", self.verdict())?;
        match (self.worst(), self.series.len()) {
            (None, _) => writeln!(f, " (the log has no round yet)"),
            (Some(series), 1) => writeln!(f, " ({})", series.judgement.reason),
            (Some(_), all) => {
                let verdicts = self.series.iter().map(|series| series.judgement.verdict);
                let alike = verdicts.filter(|&verdict| verdict == self.verdict());
                writeln!(f, " ({} of {all} benchmarks)", alike.count())
            }
        }
    }
}

fn write_figures(f: &mut fmt::Formatter, series: &Series) -> fmt::Result {
    if let Some(name) = &series.name {
        write!(f, "{name}: ")?;
    }
    let (count, verdict) = (series.values.len(), series.judgement.verdict);
    let plural = if count == 1 { "" } else { "s" };
    writeln!(f, "{verdict} over {count} round{plural}")?;
    for (label, change) in [
        ("change, typical round", series.judgement.typical_change),
        ("change, mean", series.judgement.mean_change),
        ("benchmark time alone", series.own_change),
        ("baseline time alone", series.twin_change),
    ] {
        if let Some(change) = change {
            writeln!(f, "  {label:22} {change}")?;
        }
    }
    for resource in series.resources() {
        let [first, last, min, max] = summary(&resource).map(|reading| match resource.in_bytes {
            true => format!("{:.1} MiB", reading as f64 / f64::from(1 << 20)),
            false => reading.to_string(),
        });
        let range = format!("{first} to {last} (minimum {min}, maximum {max})");
        writeln!(f, "  {:22} {range}", resource.label)?;
        if let Some(leak) = resource.describe_leak() {
            writeln!(f, "  {leak}")?;
        }
    }
    Ok(())
}

fn write_histogram(f: &mut fmt::Formatter, series: &Series) -> fmt::Result {
    let bins = series.histogram(BINS);
    let tallest = bins.iter().map(|bin| bin.count).max().unwrap_or(1);
    let Some(regular) = bins.iter().find(|bin| !bin.outliers) else {
        return Ok(());
    };
    // Enough decimals to tell one bin's edge from the next.
    let widths = [regular.high - regular.low, regular.low / 100.0, 0.1];
    let width = widths.into_iter().find(|&width| width > 0.0).unwrap_or(1.0);
    let decimals = (1.0 - width.log10()).round().clamp(0.0, 32.0) as usize;
    let row = |bin: &Bin| {
        let [low, high] = [bin.low, bin.high].map(|edge| format!("{edge:.decimals$}"));
        vec![low + " to", high, bin.count.to_string()]
    };
    let rows: Vec<_> = bins.iter().map(row).collect();
    writeln!(f, "\n  Rounds by {}:", series.measure.label())?;
    for (row, bin) in table(&rows, 0).lines().zip(&bins) {
        let bar = "#".repeat((bin.count * BAR_WIDTH).div_ceil(tallest));
        let note = if bin.outliers { " (outliers)" } else { "" };
        writeln!(f, "{}", format!("  {row}  {bar}{note}").trim_end())?;
    }
    writeln!(f)
}
