//! `header`, and the hidden command that tries a user's benchmark.

use std::path::PathBuf;

use anyhow::Result;
use sgx_bench_process::streams::print;
use sgx_bench_user_code::{HEADER, probe};

use super::outcome::Outcome;

/// Print sgx_bench.h, with which C code declares benchmarks
#[derive(clap::Args)]
#[command(after_help = "\
Example:
  sgx-bench header > sgx_bench.h
  cc -O2 -fPIC -c mine.c && ar rcs libmine.a mine.o
  sgx-bench run --library libmine.a")]
pub struct Header;

impl Header {
    pub fn execute(self) -> Result<Outcome> {
        print(HEADER).map(|()| Outcome::Fine)
    }
}

/// Run one of a user's benchmarks natively, and report what it used
#[derive(clap::Args)]
pub struct Probe {
    folder: PathBuf,
    request: String,
}

impl Probe {
    pub fn execute(self) -> Result<Outcome> {
        probe::serve(&self.folder, &self.request).map(|()| Outcome::Fine)
    }
}
