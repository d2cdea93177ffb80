//! Reads the files of a report, and tells their kinds apart by content.

use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, bail};
use sgx_bench_series::histogram::{Histogram, Unit};
use sgx_bench_series::trend::Trend;
use sgx_bench_series::{FileKind, MAX_FILE_BYTES};

use crate::labels;
use sgx_bench_record::Record;
use sgx_bench_text::{plain, read_text};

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
    /// `nanoseconds` is the unit of histograms that state none.
    pub fn read(paths: &[PathBuf], nanoseconds: bool) -> Result<Self> {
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
            let warnings = inputs
                .add(path, name, nanoseconds)
                .map_err(|cause| anyhow!(plain(&format!("{}: {cause:#}", path.display()))))?;
            let named = warnings
                .iter()
                .map(|line| plain(&format!("{}: {line}", path.display())));
            inputs.warnings.extend(named);
        }
        Ok(inputs)
    }

    /// Adds one file, and gives its warnings.
    fn add(&mut self, path: &Path, name: String, nanoseconds: bool) -> Result<Vec<String>> {
        fn keep<T>(list: &mut Vec<Named<T>>, path: &Path, name: String, content: T) {
            list.push(Named {
                path: path.to_owned(),
                name,
                content,
            });
        }
        let warnings;
        // A pipe can be read only once.
        let text = read_text(path, MAX_FILE_BYTES)?;
        match Record::parse(&text) {
            Ok(record) => {
                warnings = labels::cautions(&record);
                keep(&mut self.records, path, name, record);
            }
            // The numbers in a damaged record must not be read as a series.
            Err(error) if Record::resembles(&text) => return Err(error),
            Err(error) => match FileKind::of(&text) {
                Some(FileKind::Histogram) => {
                    let mut histogram = Histogram::parse(&text, None)?;
                    if nanoseconds && histogram.unit_assumed {
                        (histogram.unit, histogram.unit_assumed) = (Unit::Nanoseconds, false);
                    }
                    warnings = histogram.warnings.clone();
                    keep(&mut self.histograms, path, name, histogram);
                }
                Some(FileKind::Series) => {
                    let trend = Trend::parse(&text)?;
                    warnings = trend.warnings.clone();
                    keep(&mut self.trends, path, name, trend);
                }
                None => bail!("{error:#}; a report takes records, histograms and series of times"),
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
