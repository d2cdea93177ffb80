//! `cargo bench`: the options of `run`, and Criterion's flags beside them.

use anyhow::Result;
use clap::parser::ValueSource;
use clap::{Arg, ArgAction, CommandFactory, FromArgMatches, Parser};
use sgx_bench_harness::{Filter, NoMatch};

use super::outcome::Outcome;
use super::run::{Options, list, with_selection};
use crate::run::{self, Settings};

/// A flag's name, its short form, the name of its value if it takes one, and its description.
type Flag = (
    &'static str,
    Option<char>,
    Option<&'static str>,
    &'static str,
);

/// The flags that are passed on to Criterion.
#[rustfmt::skip]
const CRITERION: &[Flag] = &[
    ("save-baseline", Some('s'), Some("NAME"), "Save the results as this baseline [default: base]"),
    ("baseline", Some('b'), Some("NAME"), "Compare with this baseline, which every benchmark must have"),
    ("baseline-lenient", None, Some("NAME"), "Compare with this baseline where a benchmark has it"),
    ("load-baseline", None, Some("NAME"), "Measure nothing, and compare this baseline with --baseline"),
    ("discard-baseline", None, None, "Do not save the results as a baseline"),
    ("nresamples", None, Some("COUNT"), "The number of resamples in Criterion's bootstrap"),
    ("noise-threshold", None, Some("FRACTION"), "The change that Criterion counts as noise [default: 0.01]"),
    ("confidence-level", None, Some("FRACTION"), "The level of Criterion's intervals [default: 0.95]"),
    ("significance-level", None, Some("FRACTION"), "The level of Criterion's test for a change [default: 0.05]"),
    ("plotting-backend", None, Some("NAME"), "Draw with plotters or gnuplot [default: plotters]"),
    ("output-format", None, Some("NAME"), "Print Criterion's lines as criterion or bencher"),
    ("color", Some('c'), Some("WHEN"), "Colour Criterion's lines: auto, always or never"),
    ("quiet", None, None, "Print only Criterion's results"),
    ("noplot", Some('n'), None, "Write none of Criterion's plots and pages"),
];

/// The flags that Cargo and test runners pass.
#[rustfmt::skip]
const RUNNER: &[Flag] = &[
    ("list", None, None, "List the benchmarks, and run none"),
    ("format", None, Some("NAME"), "The format of --list, pretty or terse, which are the same"),
    ("exact", None, None, "Take the filter as one whole id"),
    ("test", None, None, "Run each benchmark once, and check its answer"),
    ("measure", None, None, "Measure; without this flag, which cargo bench passes, only test"),
    ("ignored", None, None, "Run only the ignored benchmarks, of which there are none"),
    ("include-ignored", None, None, "Accepted for test runners, with no effect"),
    ("nocapture", None, None, "Accepted for test runners, with no effect"),
    ("show-output", None, None, "Accepted for test runners, with no effect"),
];

/// Measures what Intel SGX costs, through Criterion
#[derive(Parser)]
#[command(
    name = "cargo bench --",
    display_name = "sgx-bench",
    version,
    args_override_self = true
)]
struct Bench {
    /// A regular expression over benchmark ids, or the name of a family
    filter: Option<String>,

    #[command(flatten)]
    options: Options,
}

fn argument(&(name, short, value, help): &Flag) -> Arg {
    let action = if value.is_some() {
        ArgAction::Set
    } else {
        ArgAction::SetTrue
    };
    let argument = Arg::new(name)
        .long(name)
        .short(short)
        .action(action)
        .help(help);
    argument.value_name(value).help_heading("Criterion's flags")
}

pub fn execute() -> Result<Outcome> {
    let command = Bench::command().args(CRITERION.iter().chain(RUNNER).map(argument));
    let matches = command
        // Cargo passes `--bench` by itself, so the option that names a user's target gives way.
        .mut_arg("bench", |target| target.long("crate-bench"))
        .mut_arg("measure", |measure| measure.long("bench"))
        .mut_arg("color", |color| color.alias("colour"))
        .try_get_matches()?;
    let given = |name: &str| matches.value_source(name) == Some(ValueSource::CommandLine);
    let value = |name: &str| matches.get_one::<String>(name).cloned();
    if given("ignored") {
        return Ok(Outcome::Fine);
    }
    let Bench { filter, options } = Bench::from_arg_matches(&matches)?;
    let flags = CRITERION.iter().filter(|flag| given(flag.0));
    let flags = flags.map(
        |&(name, _, takes, _)| match takes.and_then(|_| value(name)) {
            Some(value) => format!("--{name}={value}"),
            None => format!("--{name}"),
        },
    );
    let home = options.out.clone().unwrap_or_else(run::folder_under_cargo);
    let settings = Settings {
        out: Some(home.clone()),
        criterion_flags: Some(
            flags
                .chain(options.verbose.then(|| "--verbose".into()))
                .collect(),
        ),
        required_baseline: value("baseline"),
        ..options.settings()
    };
    let (testing, exact) = (given("test") || !given("measure"), given("exact"));
    let outcome = with_selection(
        &options.scope(),
        &Filter {
            pattern: filter,
            exact,
        },
        (!given("list")).then_some(settings.timeout),
        |selection| {
            if given("list") {
                list(selection, ": benchmark")
            } else if testing {
                run::once::test(selection, &settings).map(Outcome::finding_if)
            } else if let Some(name) = value("load-baseline") {
                run::pages::from_baseline(selection, &settings, &home, &name)
                    .map(|()| Outcome::Fine)
            } else {
                options.execute(selection, &settings)
            }
        },
    );
    match outcome {
        // `cargo test --all-targets NAME` passes the name of some other test.
        Err(error) if error.is::<NoMatch>() && (testing || given("list")) => Ok(Outcome::Fine),
        outcome => outcome,
    }
}
