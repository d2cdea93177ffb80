//! The command `init`.

use std::path::PathBuf;

use anyhow::Result;
use sgx_bench_cargo::{DEFAULT_EXAMPLE, init};
use sgx_bench_process::streams::print;
use sgx_bench_text::plain;

use super::outcome::Outcome;

/// Add a working benchmark to a Rust crate of your own
#[derive(clap::Args)]
#[command(after_help = "\
It adds an example, and a dev-dependency on a copy of sgx-bench-api that it writes into the workspace's
root. Neither gets into your published package. It never changes an existing benchmark. A crate that
already has Criterion benchmarks needs no init.

Example:
  sgx-bench init
  sgx-bench run --crate .")]
pub struct Init {
    /// The crate's folder
    #[arg(value_name = "DIR", default_value = ".")]
    folder: PathBuf,

    /// The name of the example that holds the benchmarks
    #[arg(long, value_name = "NAME", default_value = DEFAULT_EXAMPLE)]
    example: String,
}

impl Init {
    pub fn execute(self) -> Result<Outcome> {
        let written = init::init(&self.folder, &self.example)?;
        let here = std::env::current_dir().unwrap_or_default();
        for path in &written {
            let path = path.strip_prefix(&here).unwrap_or(path);
            print(format_args!("Wrote {}", plain(&path.to_string_lossy())))?;
        }
        if written.is_empty() {
            print("The crate is already set up, and nothing was changed.")?;
        }
        let folder = plain(&self.folder.to_string_lossy());
        let mut words = vec!["sgx-bench", "run", "--crate", &folder];
        if self.example != DEFAULT_EXAMPLE {
            words.extend(["--example", &self.example]);
        }
        print(format_args!("To measure it: {}", shlex::try_join(words)?)).map(|()| Outcome::Fine)
    }
}
