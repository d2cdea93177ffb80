//! `cargo bench`: the options of `run`, and Criterion's flags beside them.
//!
//! Criterion reads the process's own command line and refuses what it does not know. So the program
//! starts itself again with only Criterion's flags, and the whole command line in the environment.

use std::ffi::OsString;
use std::os::unix::process::CommandExt;

use anyhow::Result;
use clap::parser::ValueSource;
use clap::{Arg, ArgAction, ArgMatches, CommandFactory, FromArgMatches, Parser};

use super::Outcome;
use super::run::{Options, list};
use crate::run::{Driver, profile, run, setup};
use sgx_bench_harness::Filter;
use sgx_bench_harness::Pair;
use sgx_bench_harness::Selection;
use sgx_bench_host::interrupt;
use sgx_bench_host::streams::{print, tell};

const HANDED_OVER: &str = "SGX_BENCH_ARGUMENTS";
const SEPARATOR: char = '\u{1F}';

/// Criterion's flags, each with its short form and whether it takes a value.
const CRITERION: [(&str, Option<char>, bool); 27] = [
    ("save-baseline", Some('s'), true),
    ("baseline", Some('b'), true),
    ("baseline-lenient", None, true),
    ("load-baseline", None, true),
    ("discard-baseline", None, false),
    ("profile-time", None, true),
    ("sample-size", None, true),
    ("warm-up-time", None, true),
    ("measurement-time", None, true),
    ("nresamples", None, true),
    ("noise-threshold", None, true),
    ("confidence-level", None, true),
    ("significance-level", None, true),
    ("plotting-backend", None, true),
    ("output-format", None, true),
    ("format", None, true),
    ("color", Some('c'), true),
    ("verbose", Some('v'), false),
    ("quiet", None, false),
    ("noplot", Some('n'), false),
    ("list", None, false),
    ("exact", None, false),
    ("test", None, false),
    ("bench", None, false),
    ("ignored", None, false),
    ("include-ignored", None, false),
    ("nocapture", None, false),
];

/// Measures what Intel SGX costs, through Criterion
#[derive(Parser)]
#[command(name = "cargo bench --", args_override_self = true)]
struct Bench {
    /// A regular expression over benchmark ids
    filter: Option<String>,

    #[command(flatten)]
    options: Options,
}

fn parse(arguments: Vec<OsString>) -> ArgMatches {
    let flags = CRITERION.map(|(name, short, valued)| {
        let action = if valued {
            ArgAction::Set
        } else {
            ArgAction::SetTrue
        };
        Arg::new(name)
            .long(name)
            .short(short)
            .action(action)
            .help_heading("Criterion's flags")
    });
    Bench::command().args(flags).get_matches_from(arguments)
}

pub fn execute() -> Result<Outcome> {
    let handed_over = std::env::var(HANDED_OVER).ok();
    let matches = parse(match &handed_over {
        Some(line) => line.split(SEPARATOR).map(OsString::from).collect(),
        None => std::env::args_os().collect(),
    });
    let given = |name: &str| matches.value_source(name) == Some(ValueSource::CommandLine);
    if given("ignored") {
        return Ok(Outcome::Fine);
    }
    if handed_over.is_none() {
        return Err(start_again(&matches, given));
    }

    interrupt::catch()?;
    let Bench { filter, options } = Bench::from_arg_matches(&matches)?;
    let selection = Selection::new(
        &crate::catalog::catalog(),
        &options.scope,
        &Filter {
            pattern: filter,
            exact: given("exact"),
        },
    )?;
    let settings = options.settings(Driver::FromArguments);
    if given("list") {
        list(&selection, ": benchmark")
    } else if given("test") || !given("bench") {
        try_each(&selection)
    } else if given("profile-time") {
        profile(&selection, settings).map(Outcome::finding_if)
    } else {
        run(&selection, settings).map(Outcome::finding_if)
    }
}

/// Returns only when it fails.
fn start_again(matches: &ArgMatches, given: impl Fn(&str) -> bool) -> anyhow::Error {
    let flags = CRITERION
        .into_iter()
        .filter(|(name, ..)| given(name))
        .map(|(name, _, valued)| {
            let value = valued.then(|| matches.get_one::<String>(name)).flatten();
            value.map_or_else(|| format!("--{name}"), |value| format!("--{name}={value}"))
        });
    let line = std::env::args_os()
        .map(|word| word.to_string_lossy().into_owned())
        .collect::<Vec<_>>()
        .join(&SEPARATOR.to_string());
    let started = std::env::current_exe().map(|program| {
        std::process::Command::new(program)
            .args(flags)
            .env(HANDED_OVER, line)
            .exec()
    });
    anyhow::Error::from(started.unwrap_or_else(|error| error))
        .context("cannot start the benchmarks")
}

/// `--test`: each benchmark once, checked but not recorded.
fn try_each(selection: &Selection) -> Result<Outcome> {
    setup::record(selection, true)?;
    let mut failed = false;
    for benchmark in &selection.chosen {
        let once = || {
            let mut pair = Pair::new(benchmark, None, selection.runtimes.scratch.path())?;
            pair.step()?;
            pair.finish()
        };
        let outcome = benchmark.refusal().map_or_else(
            || once().map(|_| "ok".into()),
            |reason| Ok(format!("skipped: {reason}")),
        );
        interrupt::check()?;
        match outcome {
            Ok(word) => print(format_args!("{}: {word}", benchmark.id))?,
            Err(error) => {
                tell(format_args!("{} failed: {error:#}", benchmark.id));
                failed = true;
            }
        }
    }
    Ok(Outcome::finding_if(failed))
}
