//! One self-contained HTML page from records, latency histograms and soak logs.
//! It needs no script and no network.

mod chart;
mod estimates;
mod html;
mod input;
mod latency;
mod overview;
mod page;
mod program;
mod ratios;
mod run;
mod setup;
mod soak;
mod split;
mod sweeps;
mod tables;

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use crate::findings::Topic;
use input::Inputs;
use run::Run;
use sgx_bench_record::Record;
use sgx_bench_text::atomic;

#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    /// Text histograms, which do not state their unit, are in nanoseconds and not microseconds.
    pub nanoseconds: bool,
    /// The questions that the overview and the findings answer.
    pub topics: &'static [Topic],
}

/// What [`write()`] made.
#[derive(Debug)]
pub struct Written {
    pub page: PathBuf,
    /// What is doubtful about the inputs, each with its file's name, safe to print.
    pub warnings: Vec<String>,
}

/// Writes `index.html` in `out_dir`. Nothing is written unless every input can be read.
pub fn write(inputs: &[PathBuf], out_dir: &Path, options: Options) -> Result<Written> {
    ensure!(!inputs.is_empty(), "a report needs at least one file");
    let Inputs {
        records,
        histograms,
        trends,
        warnings,
    } = Inputs::read(inputs, options.nanoseconds)?;
    let page = out_dir.join("index.html");
    atomic::create_folder_of(&page)?;
    let runs: Vec<Run> = (1..)
        .zip(&records)
        .map(|(number, file)| Run {
            number: (records.len() > 1).then_some(number),
            file_name: file.name.clone(),
            ..Run::alone(&file.content, &file.path, &page, options.topics)
        })
        .collect();
    atomic::write(&page, page::render(&runs, &histograms, &trends))?;
    Ok(Written { page, warnings })
}

/// Writes the page of one run, whose record is at `record_path`.
pub fn write_run(record: &Record, record_path: &Path, page: &Path, topics: &[Topic]) -> Result<()> {
    atomic::create_folder_of(page)?;
    let run = Run::alone(record, record_path, page, topics);
    atomic::write(page, page::render(&[run], &[], &[]))
}
