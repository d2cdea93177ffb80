//! Checks the instrument: the suite's figures beside those of the standard tools, and its own overheads.

mod comparison;
mod targets;
mod tools;

use std::path::PathBuf;

use anyhow::{Result, ensure};
use regex::Regex;
use sgx_bench_harness::{Filter, Scope};
use sgx_bench_process::interrupt;
use sgx_bench_process::streams::{print, tell};
use sgx_bench_text::{plain, units};

use crate::run::setup;
use comparison::Round;
use targets::{ALL, Against, Bench};
use tools::Absent;

const HEADING: [&str; 6] = [
    "figure",
    "against",
    "suite",
    "other",
    "ratio (range)",
    "target",
];

/// Prints a line for each target whose figure matches the filter. Returns whether one could not be
/// measured for a reason other than a missing tool. A missed target is only reported.
pub fn calibrate(filter: &Regex, quick: bool, intel_build: Option<PathBuf>) -> Result<bool> {
    let figures = Vec::from_iter(ALL.iter().map(|target| target.0));
    ensure!(
        figures.iter().any(|figure| filter.is_match(figure)),
        "no figure matches \"{filter}\". They are: {}",
        figures.join("; ")
    );
    let bench = Bench {
        selection: crate::catalog::select(&Scope::default(), &Filter::default())?,
        quick,
        intel_build,
    };
    let record = setup::record(&bench.selection, quick)?;
    let rounds = if quick { 2 } else { 6 };
    print(format_args!(
        "CPU: {}\nOpenSSL: {} in the suite, {} in `openssl speed`\n\
         Medians of {rounds} alternating rounds. A ratio is the suite's time over the other's.\n{}",
        plain(&record.machine.cpu),
        record.build.openssl.unwrap_or_default(),
        plain(&tools::openssl_version().unwrap_or("none".into())),
        row(HEADING),
    ))?;

    let mut failed = false;
    for &(figure, id, against) in ALL.iter().filter(|target| filter.is_match(target.0)) {
        // The tool goes first, so that a missing one is noticed at once.
        let measured = (0..rounds).map(|round| bench.round(id, against, round % 2 == 1));
        let measured: Result<Vec<_>> = measured.collect();
        interrupt::check()?;
        match measured {
            Ok(rounds) => print(judged(figure, against, &rounds))?,
            Err(error) if error.is::<Absent>() => print(format!(
                "{figure:<26} skipped: {}",
                plain(&error.to_string())
            ))?,
            Err(error) => {
                tell(format_args!("{figure} failed: {error:#}"));
                failed = true;
            }
        }
    }
    print("\nFigures of sim-builtin and sim-intel are simulated. They are not hardware costs.")?;
    Ok(failed)
}

fn row([figure, against, ours, theirs, ratio, target]: [&str; 6]) -> String {
    format!("{figure:<26} {against:<14} {ours:>9} {theirs:>9}  {ratio:<19} {target}")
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

fn judged(figure: &str, against: Against, rounds: &[Round]) -> String {
    let ((name, limit), typical) = (against.name_and_limit(), typical(rounds));
    let [ours, theirs] = [typical.ours_ns, typical.theirs_ns].map(units::time);
    let ratios = || rounds.iter().map(|round| round.ratio);
    let (least, most) = (
        ratios().fold(f64::MAX, f64::min),
        ratios().fold(0.0, f64::max),
    );
    let ratio = format!("{:.3} ({least:.2}-{most:.2})", typical.ratio);
    let verdict = if limit.holds(typical) {
        "met"
    } else {
        "MISSED"
    };
    let target = format!("{:<9} {verdict}", limit.text());
    row([figure, name, &ours, &theirs, &ratio, &target])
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
