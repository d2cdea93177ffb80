//! Checks the instrument: the suite's figures beside those of the standard tools, and its own overheads.

mod targets;
mod tools;

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};
use sgx_bench_text::plain;

use crate::catalog::BUILT;
use crate::run::setup;
use sgx_bench_harness::{Benchmark, Filter};
use sgx_bench_harness::{Pace, Pair, Sample};
use sgx_bench_harness::{Scope, Selection};
use sgx_bench_host::interrupt;
use sgx_bench_host::streams::{print, tell};
use tools::Absent;

/// What a comparison has to work with.
struct Bench<'a> {
    selection: Selection,
    quick: bool,
    /// An `sgx-bench` that was built for Intel's simulator.
    intel_build: Option<&'a Path>,
}

impl Bench<'_> {
    fn find(&self, id: &str) -> Result<&Benchmark> {
        let found = self
            .selection
            .chosen
            .iter()
            .find(|benchmark| benchmark.id == id);
        let found = found.ok_or_else(|| Absent(format!("this build holds {BUILT}")))?;
        found
            .refusal()
            .map_or(Ok(found), |reason| Err(Absent(reason).into()))
    }

    fn measure(&self, benchmark: &Benchmark) -> Result<Sample> {
        let time = Pace::new(self.quick)
            .measuring
            .max(Duration::from_millis(300));
        Pair::measure(
            benchmark,
            benchmark.baseline(),
            self.selection.runtimes.scratch.path(),
            time,
        )
    }

    fn median_ns(&self, id: &str) -> Result<f64> {
        Ok(self.measure(self.find(id)?)?.own.median_ns)
    }
}

/// One round: the suite's nanoseconds, and those that they are held against.
#[derive(Clone, Copy)]
struct Round {
    ours_ns: f64,
    theirs_ns: f64,
    ratio: f64,
}

impl Round {
    /// Measures the two in the order given, which alternates from round to round.
    fn of(
        ours_first: bool,
        ours: impl Fn() -> Result<f64>,
        theirs: impl Fn() -> Result<f64>,
    ) -> Result<Self> {
        let early = ours_first.then(&ours).transpose()?;
        let theirs_ns = theirs()?;
        let ours_ns = early.map_or_else(ours, Ok)?;
        Ok(Self {
            ours_ns,
            theirs_ns,
            ratio: ours_ns / theirs_ns,
        })
    }
}

#[derive(Clone, Copy)]
enum Limit {
    WithinPercent(f64),
    AtMostTimes(f64),
    AtMostNsMore(f64),
    /// Within so many microseconds or so many percent.
    WithinEither(f64, f64),
}

impl Limit {
    fn holds(self, round: Round) -> bool {
        let more_ns = round.ours_ns - round.theirs_ns;
        match self {
            Self::WithinPercent(percent) => (round.ratio - 1.0).abs() <= percent / 100.0,
            Self::AtMostTimes(times) => round.ratio <= times,
            Self::AtMostNsMore(ns) => more_ns <= ns,
            Self::WithinEither(us, percent) => {
                more_ns.abs() <= us * 1e3 || Self::WithinPercent(percent).holds(round)
            }
        }
    }

    fn text(self) -> String {
        match self {
            Self::WithinPercent(percent) => format!("±{percent}%"),
            Self::AtMostTimes(times) => format!("≤ {times}×"),
            Self::AtMostNsMore(ns) => format!("≤ +{ns} ns"),
            Self::WithinEither(us, percent) => format!("{us} µs/{percent}%"),
        }
    }
}

struct Target {
    figure: &'static str,
    against: &'static str,
    limit: Limit,
    /// Takes whether the suite goes first.
    round: fn(&Bench, bool) -> Result<Round>,
}

/// Prints a line for each target whose figure matches the filter. Returns whether one could not be
/// measured for a reason other than a missing tool. A missed target is only reported.
pub fn calibrate(filter: &regex::Regex, quick: bool, intel_build: Option<&Path>) -> Result<bool> {
    let targets: Vec<_> = targets::ALL
        .iter()
        .filter(|target| filter.is_match(target.figure))
        .collect();
    let figures = || {
        targets::ALL
            .iter()
            .map(|target| target.figure)
            .collect::<Vec<_>>()
            .join("; ")
    };
    targets
        .first()
        .with_context(|| format!("no figure matches \"{filter}\". They are: {}", figures()))?;
    let bench = Bench {
        selection: crate::catalog::select(&Scope::default(), &Filter::default())?,
        quick,
        intel_build,
    };
    let record = setup::record(&bench.selection, quick)?;
    let rounds = if quick { 2 } else { 6 };
    print(format_args!(
        "CPU: {}\nOpenSSL: {} in the suite, {} in `openssl speed`\nMedians of {rounds} alternating rounds. A ratio is the suite's time over the other's.\n",
        plain(&record.machine.cpu),
        record.build.openssl.unwrap_or_default(),
        plain(&tools::openssl_version().unwrap_or_else(|_| "none".into())),
    ))?;
    print(row([
        "figure",
        "against",
        "suite",
        "other",
        "ratio (range)",
        "target",
        "",
    ]))?;

    let mut failed = false;
    for target in targets {
        // The tool goes first, so that a missing one is noticed at once.
        let measured: Result<Vec<_>> = (0..rounds)
            .map(|round| (target.round)(&bench, round % 2 == 1))
            .collect();
        interrupt::check()?;
        match measured {
            Ok(rounds) => print(judged(target, &rounds))?,
            Err(error) if error.is::<Absent>() => {
                print(format_args!("{:<26} skipped: {error}", target.figure))?
            }
            Err(error) => {
                tell(format_args!(
                    "{} failed: {}",
                    target.figure,
                    plain(&format!("{error:#}"))
                ));
                failed = true;
            }
        }
    }
    print("\nFigures of sim-builtin and sim-intel are simulated. They are not hardware costs.")?;
    Ok(failed)
}

fn row([figure, against, ours, theirs, ratio, limit, verdict]: [&str; 7]) -> String {
    format!("{figure:<26} {against:<14} {ours:>9} {theirs:>9}  {ratio:<19} {limit:<9} {verdict}")
        .trim_end()
        .into()
}

/// The median ratio, with the times of the one or two rounds that give it. The median of each time
/// by itself can come from different rounds, and contradict the ratio.
fn typical(rounds: &[Round]) -> Round {
    let mut sorted = rounds.to_vec();
    sorted.sort_by(|one, other| one.ratio.total_cmp(&other.ratio));
    let (lower, upper) = (sorted[(sorted.len() - 1) / 2], sorted[sorted.len() / 2]);
    Round {
        ours_ns: lower.ours_ns.midpoint(upper.ours_ns),
        theirs_ns: lower.theirs_ns.midpoint(upper.theirs_ns),
        ratio: lower.ratio.midpoint(upper.ratio),
    }
}

fn judged(target: &Target, rounds: &[Round]) -> String {
    let typical = typical(rounds);
    let ratios = rounds.iter().map(|round| round.ratio);
    let (least, most) = (
        ratios.clone().fold(f64::INFINITY, f64::min),
        ratios.fold(0.0, f64::max),
    );
    row([
        target.figure,
        target.against,
        &sgx_bench_text::units::time(typical.ours_ns),
        &sgx_bench_text::units::time(typical.theirs_ns),
        &format!("{:.3} ({least:.2}-{most:.2})", typical.ratio),
        &target.limit.text(),
        if target.limit.holds(typical) {
            "met"
        } else {
            "MISSED"
        },
    ])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_times_shown_are_those_of_the_median_ratio() {
        let rounds = [(10.0, 20.0), (30.0, 30.0), (40.0, 10.0)]
            .map(|(ours, theirs)| Round::of(true, || Ok(ours), || Ok(theirs)).unwrap());
        let shown = typical(&rounds);
        assert_eq!(
            (shown.ours_ns, shown.theirs_ns, shown.ratio),
            (30.0, 30.0, 1.0)
        );
        assert_eq!(typical(&rounds[..2]).ratio, 0.75);
    }

    #[test]
    fn each_kind_of_limit_has_its_edge() {
        for (limit, theirs_ns, inside, outside) in [
            (Limit::WithinPercent(10.0), 100.0, 91.0, 89.0),
            (Limit::AtMostTimes(0.25), 100.0, 1.0, 26.0),
            (Limit::AtMostNsMore(2.0), 0.4, 2.3, 2.5),
            (Limit::WithinEither(2.0, 20.0), 4e3, 6e3, 7e3),
            (Limit::WithinEither(2.0, 20.0), 50e3, 59e3, 61e3),
        ] {
            let holds = |ours_ns| {
                limit.holds(Round {
                    ours_ns,
                    theirs_ns,
                    ratio: ours_ns / theirs_ns,
                })
            };
            assert!(holds(inside) && !holds(outside), "{}", limit.text());
        }
    }
}
