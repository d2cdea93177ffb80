//! Damaged files give a result or an error, and never a panic or a terminal escape.

use fastrand::Rng;
use sgx_bench_series::FileKind;
use sgx_bench_series::histogram::Histogram;
use sgx_bench_series::trend::Trend;

use crate::readers::{HYPERFINE, TIME_LOG};
use crate::{SOAK_LOG, SUM_COLUMN, histogram_of, trend_of, with_file};

const PIECES: [&str; 18] = [
    "18446744073709551615",
    "99999999999999999999999",
    "9223372036854775807",
    "NaN",
    "1e308",
    "1e-30",
    "-1",
    "0",
    "\n",
    "\t",
    " ",
    "#",
    "\x1b[2J",
    "\x1b]0;x\x07",
    "\\u001b",
    "\u{9b}",
    "é",
    ":",
];

fn damaged(text: &str, rng: &mut Rng) -> Vec<u8> {
    let mut bytes = text.as_bytes().to_vec();
    for _ in 0..rng.usize(1..4) {
        let start = rng.usize(..=bytes.len());
        let end = bytes.len().min(start + rng.usize(..8));
        match rng.u8(..8) {
            0 => bytes.truncate(start),
            1 => bytes.insert(start, rng.u8(..)),
            _ => drop(bytes.splice(start..end, rng.choice(PIECES).unwrap().bytes())),
        }
    }
    bytes
}

#[test]
fn damaged_files_never_panic_or_print_escapes() {
    let noted =
        format!("# sgx-bench runtime: some-runtime\n# sgx-bench duration: 2 s\n{SUM_COLUMN}");
    let json = histogram_of(&noted).unwrap();
    let json = json.cyclictest_json("", std::time::UNIX_EPOCH, 0).unwrap();
    let summary = "T: 0 ( 87) P:90 I:100 C: 9954 Min: 4 Act: 5 Avg: 7 Max: 461\n";
    let samples = [
        &noted,
        &json,
        summary,
        SOAK_LOG,
        TIME_LOG,
        HYPERFINE,
        "       0:       0:       5\n       1:       0:       7\n       0:       1:       6\n",
        "a  0.01s user 0.00s system 1% cpu 2.250 total\nb  0.01s user 0.00s system 1% cpu 2.250 total\n",
        "elapsed seconds\n2.08\n2.1\n2.09\n",
    ];
    let mut rng = Rng::with_seed(3);
    let mut accepted = 0;
    for sample in samples.iter().cycle().take(6000) {
        with_file(damaged(sample, &mut rng), |path| {
            FileKind::of(&String::from_utf8_lossy(&std::fs::read(path).unwrap()));
            let outputs = [
                Histogram::read(path, None).map(|h| {
                    format!(
                        "{h}{}{}{:?}",
                        h.to_json(),
                        h.warnings.concat(),
                        h.combined()
                    )
                }),
                Trend::read(path).map(|t| format!("{t}{}{}", t.to_json(), t.warnings.concat())),
            ];
            for output in outputs {
                accepted += usize::from(output.is_ok());
                let output = output.unwrap_or_else(|error| format!("{error:#}"));
                assert!(
                    !output.contains(|c: char| c.is_control() && c != '\n'),
                    "{output:?}"
                );
            }
        });
    }
    assert!(accepted > 1000, "only {accepted} files reached the output");
}

#[test]
fn extreme_series_give_ordered_intervals_and_histograms_of_every_round() {
    let mut rng = Rng::with_seed(4);
    let pool = [
        "0",
        "0e999",
        "1e-30",
        "1e30",
        "1",
        "1.0000000000000002",
        "2.5",
        "7",
    ];
    for _ in 0..150 {
        let mut text = String::new();
        for _ in 0..rng.usize(1..8) {
            text += &format!("{}\n", rng.choice(pool).unwrap()).repeat(rng.usize(1..90));
        }
        let trend = trend_of(&text).unwrap();
        let series = &trend.series[0];
        let binned: usize = series
            .histogram(rng.usize(..30))
            .iter()
            .map(|bin| bin.count)
            .sum();
        assert_eq!(binned, text.lines().count());
        let change = series.judgement.change;
        assert!(
            change.is_none_or(|c| c.low <= c.percent && c.percent <= c.high),
            "{change:?}"
        );
        assert!(!trend.to_string().contains("NaN"));
    }
}
