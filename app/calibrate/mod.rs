//! Checks the instrument: the suite's figures beside those of the standard tools, and its own overheads.

mod comparison;
mod targets;
mod tools;

use std::path::Path;

use anyhow::{Context, Result};
use sgx_bench_harness::{Filter, Scope};
use sgx_bench_process::interrupt;
use sgx_bench_process::streams::{print, tell};
use sgx_bench_text::plain;

use crate::run::setup;
use comparison::{Bench, Round, Target};
use tools::Absent;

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
    use super::comparison::Limit;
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
