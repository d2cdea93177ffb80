//! The options that choose what Cargo builds.

use std::path::PathBuf;

/// The example that holds the marked functions, unless the user names another.
pub const DEFAULT_EXAMPLE: &str = "enclave";

#[derive(Clone, Debug, Default, clap::Args)]
#[group(skip)]
pub struct Args {
    /// Build the benchmarks of the Rust crate in this folder, and measure them in place of the suite's
    #[arg(long = "crate", value_name = "DIR")]
    pub folder: Option<PathBuf>,

    /// Measure this Criterion target; repeat it for more
    #[arg(long, value_name = "NAME", requires = "folder")]
    pub(crate) bench: Vec<String>,

    /// Measure all Criterion targets [default in a crate without marked functions]
    #[arg(long, requires = "folder")]
    pub(crate) benches: bool,

    /// The crate's example that holds marked functions [default: enclave]
    #[arg(long, value_name = "NAME", requires = "folder")]
    pub(crate) example: Option<String>,

    /// The member of the workspace to measure
    #[arg(long, short, value_name = "NAME", requires = "folder")]
    pub(crate) package: Option<String>,

    /// Turn on these features of the crate
    #[arg(long, short = 'F', value_name = "LIST", requires = "folder")]
    features: Vec<String>,

    /// Turn on all features of the crate
    #[arg(long, requires = "folder")]
    all_features: bool,

    /// Turn off the crate's default features
    #[arg(long, requires = "folder")]
    no_default_features: bool,

    /// Build with this Cargo profile [default: bench, or release for marked functions]
    #[arg(
        id = "cargo_profile",
        long = "profile",
        value_name = "NAME",
        requires = "folder"
    )]
    pub(crate) profile: Option<String>,

    /// Fail if Cargo.lock is missing or out of date
    #[arg(long, requires = "folder")]
    locked: bool,

    /// Build without the network
    #[arg(long, requires = "folder")]
    offline: bool,

    /// Both --locked and --offline
    #[arg(long, requires = "folder")]
    frozen: bool,
}

impl Args {
    pub(crate) fn is_locked(&self) -> bool {
        self.locked || self.frozen
    }

    /// The flags that are passed on to Cargo, with these features added.
    pub(crate) fn flags(&self, more_features: &[String]) -> Vec<String> {
        let switches = [
            (self.all_features, "--all-features"),
            (self.no_default_features, "--no-default-features"),
            (self.is_locked(), "--locked"),
            (self.offline || self.frozen, "--offline"),
        ];
        let given = switches.into_iter().filter(|(given, _)| *given);
        let features = self.features.iter().chain(more_features);
        given
            .map(|(_, flag)| flag.to_owned())
            .chain(features.map(|list| format!("--features={list}")))
            .collect()
    }
}
