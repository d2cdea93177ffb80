//! Reads the files of a report, and tells their kinds apart by content.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use sgx_bench_series::FileKind;
use sgx_bench_series::histogram::{Histogram, Unit};
use sgx_bench_series::trend::Trend;

use super::options::Options;
use crate::labels::Labels;
use sgx_bench_record::Record;
use sgx_bench_text::plain;

pub(super) struct Named<T> {
    pub path: PathBuf,
    /// What the page calls the file.
    pub name: String,
    pub content: T,
}

#[derive(Default)]
pub(super) struct Inputs {
    pub records: Vec<Named<Record>>,
    pub histograms: Vec<Named<Histogram>>,
    pub trends: Vec<Named<Trend>>,
    pub warnings: Vec<String>,
}

impl Inputs {
    pub fn read(paths: &[PathBuf], options: Options) -> Result<Self> {
        let mut inputs = Self::default();
        for path in paths {
            let namesakes = paths
                .iter()
                .filter(|other| other.file_name() == path.file_name());
            let name = if namesakes.count() > 1 {
                path.display().to_string()
            } else {
                file_name(path)
            };
            let warnings = inputs.add(path, name, options)?;
            let named = warnings
                .iter()
                .map(|line| plain(&format!("{}: {line}", path.display())));
            inputs.warnings.extend(named);
        }
        Ok(inputs)
    }

    /// Adds one file, and gives its warnings.
    fn add(&mut self, path: &Path, name: String, options: Options) -> Result<Vec<String>> {
        fn keep<T>(list: &mut Vec<Named<T>>, path: &Path, name: String, content: T) {
            list.push(Named {
                path: path.to_owned(),
                name,
                content,
            });
        }
        let warnings;
        match Record::read(path) {
            Ok(record) => {
                warnings = record.cautions();
                keep(&mut self.records, path, name, record);
            }
            // A pipe cannot be read again, and the numbers in a damaged record are no series.
            Err(error) if !path.is_file() || Record::resembles(path) => return Err(error),
            Err(error) => match FileKind::of(path)? {
                Some(FileKind::Histogram) => {
                    let histogram = read_histogram(path, options)?;
                    warnings = histogram.warnings.clone();
                    keep(&mut self.histograms, path, name, histogram);
                }
                Some(FileKind::Series) => {
                    let trend = Trend::read(path)?;
                    warnings = trend.warnings.clone();
                    keep(&mut self.trends, path, name, trend);
                }
                None => bail!("{error}; a report takes records, histograms and series of times"),
            },
        }
        Ok(warnings)
    }
}

pub(super) fn file_name(path: &Path) -> String {
    path.file_name()
        .unwrap_or(path.as_os_str())
        .to_string_lossy()
        .into_owned()
}

/// The option is for files that state no unit, so that they can stand beside files that do.
fn read_histogram(path: &Path, options: Options) -> Result<Histogram> {
    let histogram = Histogram::read(path, None)?;
    if options.nanoseconds && histogram.unit_assumed {
        return Histogram::read(path, Some(Unit::Nanoseconds));
    }
    Ok(histogram)
}
