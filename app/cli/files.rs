//! The commands that read what was measured: `compare`, `report`, `export`, `histogram` and `trend`.

use std::path::PathBuf;

use anyhow::{Context, Result};
use sgx_bench_compare as compare;
use sgx_bench_record::Record;
use sgx_bench_report::{comparison, export, labels, report};
use sgx_bench_series::histogram::{self, Unit};
use sgx_bench_series::trend::{self, Verdict};
use sgx_bench_text::plain;

use crate::benches::TOPICS;

use super::outcome::Outcome;
use sgx_bench_process::streams::{print, warn};

/// Judge a new record against an old one, by their paired ratios, and by the times and counts of your code if it changed
#[derive(clap::Args)]
#[command(
    after_help = "Exits 1 on a regression, on a new failure, or if NEW is incomplete.\n\nExample:\n  sgx-bench compare main.json branch.json --fail-over 8"
)]
pub struct Compare {
    old: PathBuf,
    new: PathBuf,

    /// The least slowdown that counts
    #[arg(long, value_name = "PERCENT", default_value_t = 5.0, allow_negative_numbers = true, value_parser = percent)]
    fail_over: f64,

    /// Judge all times, relative to the control's, even if no code of yours changed
    #[arg(long)]
    times: bool,

    /// List every benchmark, not only those that changed
    #[arg(long)]
    all: bool,

    /// Markdown suits a comment on a pull request
    #[arg(long, default_value = "text", value_parser = ["text", "markdown"])]
    format: String,
}

fn percent(text: &str) -> Result<f64, &'static str> {
    let number = text.strip_suffix('%').unwrap_or(text).parse().ok();
    number
        .filter(|number: &f64| number.is_finite() && *number >= 0.0)
        .ok_or("it must be a number, 0 or more")
}

impl Compare {
    pub fn execute(self) -> Result<Outcome> {
        let (old, new) = (Record::read(&self.old)?, Record::read(&self.new)?);
        let options = compare::Options {
            fail_over_percent: self.fail_over,
            times: self.times,
        };
        let comparison = compare::compare(&old, &new, options).with_context(|| {
            format!(
                "cannot compare {} with {}",
                self.old.display(),
                self.new.display()
            )
        })?;
        let render = if self.format == "markdown" {
            comparison::markdown
        } else {
            comparison::text
        };
        print(render(&comparison, self.all))?;
        Ok(Outcome::finding_if(comparison.has_findings()))
    }
}

/// Write one HTML page from records, latency histograms and soak logs
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  sgx-bench report laptop.json server.json native_idle.ct --out site"
)]
pub struct Report {
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,

    /// The folder for index.html
    #[arg(long, value_name = "DIR")]
    out: PathBuf,

    /// Take text histograms that state no unit to be in nanoseconds, not microseconds
    #[arg(short = 'N', long, visible_alias = "ns")]
    nsecs: bool,
}

impl Report {
    pub fn execute(self) -> Result<Outcome> {
        let written = report::write(
            &self.files,
            &self.out,
            report::Options {
                nanoseconds: self.nsecs,
                topics: TOPICS,
            },
        )?;
        written.warnings.iter().for_each(warn);
        print(written.page.display()).map(|()| Outcome::Fine)
    }
}

/// Print a record as a run does, or in another tool's format
#[derive(clap::Args)]
#[command(after_help = "Example:\n  sgx-bench export run.json --format csv > run.csv")]
pub struct Export {
    record: PathBuf,

    #[arg(long, value_enum)]
    format: export::Format,
}

impl Export {
    pub fn execute(self) -> Result<Outcome> {
        let record = Record::read(&self.record)?;
        for caution in labels::cautions(&record) {
            warn(plain(&format!("{}: {caution}", self.record.display())));
        }
        print(export::render(&record, self.format, TOPICS)?).map(|()| Outcome::Fine)
    }
}

/// Summarise a histogram or the -v samples from cyclictest or from `latency`
#[derive(clap::Args)]
#[command(after_help = "Example:\n  sgx-bench histogram native_idle.ct --json")]
pub struct Histogram {
    file: PathBuf,

    /// Print JSON
    #[arg(long)]
    json: bool,

    /// Take a text file that states no unit to be in nanoseconds, not microseconds
    #[arg(short = 'N', long, visible_alias = "ns")]
    nsecs: bool,
}

impl Histogram {
    pub fn execute(self) -> Result<Outcome> {
        let histogram =
            histogram::Histogram::read(&self.file, self.nsecs.then_some(Unit::Nanoseconds))?;
        histogram.warnings.iter().for_each(warn);
        print(if self.json {
            format!("{:#}", histogram.to_json())
        } else {
            histogram.to_string()
        })
        .map(|()| Outcome::Fine)
    }
}

/// Say whether times creep in a soak log, a log of `time`, hyperfine's JSON or a column of numbers
#[derive(clap::Args)]
#[command(
    after_help = "Exits 1 on creep, or on a leak in a soak log.\n\nExample:\n  sgx-bench trend soak.log"
)]
pub struct Trend {
    file: PathBuf,

    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Trend {
    pub fn execute(self) -> Result<Outcome> {
        let trend = trend::Trend::read(&self.file)?;
        trend.warnings.iter().for_each(warn);
        print(if self.json {
            format!("{:#}", trend.to_json())
        } else {
            trend.to_string()
        })?;
        Ok(Outcome::finding_if(trend.verdict() == Verdict::Creep))
    }
}
