//! Pairing and rounds, against a fake runtime that advances a fake clock.

use std::cell::{Cell, RefCell};
use std::sync::LazyLock;

use sgx_bench_record::{RuntimeInfo, Status};
use sgx_bench_runtimes::{Job, Needs, Work};
use sgx_bench_workloads::{Answer, Task};

use super::*;
use crate::case::Case;
use crate::pace::Pace;
use crate::rounds::{Action, Executor, Reply, Report, Rounds};
use crate::trial::Lengths;

thread_local! {
    static ELAPSED: Cell<Duration> = const { Cell::new(Duration::ZERO) };
    /// The name of the runtime of each block, in order.
    static BLOCKS: RefCell<String> = const { RefCell::new(String::new()) };
}

fn fake_now() -> Instant {
    static START: LazyLock<Instant> = LazyLock::new(Instant::now);
    *START + ELAPSED.get()
}

/// The machine slows steadily, to half its speed after a second.
#[derive(Clone, Default)]
struct Fake {
    name: &'static str,
    operation_ns: f64,
    /// Before each operation.
    untimed: Duration,
    done: u64,
}

impl Runtime for Fake {
    fn name(&self) -> &str {
        self.name
    }

    /// So that the real thread is not watched for preemption.
    fn place(&self) -> Place {
        Place::Worker
    }

    fn start(&self) -> Result<RuntimeInfo> {
        anyhow::bail!("a pair starts no runtime")
    }

    fn refusal(&self, _: &Work, _: &Needs) -> Option<String> {
        None
    }

    fn unprofilable(&self, _: &Needs) -> Option<&'static str> {
        None
    }

    fn open(&self, _: &Needs) -> Result<Box<dyn Instance>> {
        Ok(Box::new(self.clone()))
    }
}

impl Instance for Fake {
    fn prepare(&self, _: &Work) -> Result<Box<dyn Job>> {
        Ok(Box::new(self.clone()))
    }
}

impl Job for Fake {
    fn run(&mut self, calls: u64, operations: u64) -> Result<Block> {
        let slowness = 1.0 + ELAPSED.get().as_secs_f64();
        let ns = (calls * operations) as f64 * self.operation_ns * slowness;
        let elapsed = Duration::from_nanos(ns as u64);
        ELAPSED.set(ELAPSED.get() + elapsed + self.untimed * (calls * operations) as u32);
        BLOCKS.with_borrow_mut(|blocks| *blocks += self.name);
        self.done += calls * operations;
        Ok(Block {
            elapsed,
            ..Block::default()
        })
    }

    fn answer(&mut self) -> Result<Answer> {
        Ok(Answer {
            operations: self.done,
            evidence: Vec::new(),
        })
    }
}

fn fake(name: &'static str, operation_ns: f64) -> Fake {
    Fake {
        name,
        operation_ns,
        ..Fake::default()
    }
}

fn case() -> Case {
    let mut case = Case::new("test", "work", Task::new("work", &[]));
    case.unpinned();
    case
}

fn open(case: &Case, runtimes: impl IntoIterator<Item = Fake>) -> Pair {
    let side = |fake| (Rc::new(fake) as Rc<dyn Runtime>, case.trial.clone());
    let sides: Vec<_> = runtimes.into_iter().map(side).collect();
    let mut pair = Pair::new(&sides, Path::new(""), &mut Vec::new()).unwrap();
    pair.now = fake_now;
    pair
}

/// A warm pair of the benchmark A and its baseline B. `done` makes B miscount.
fn pair(a_ns: f64, b_ns: f64, done: u64) -> Pair {
    let runtimes = [
        fake("A", a_ns),
        Fake {
            done,
            ..fake("B", b_ns)
        },
    ];
    let mut pair = open(case().one_ecall_per_operation(), runtimes);
    pair.warm_up(Duration::ZERO).unwrap();
    BLOCKS.take();
    pair
}

#[test]
fn the_sides_run_in_abba_or_baab_groups_chosen_at_random() {
    let mut pair = pair(100.0, 100.0, 0);
    for _ in 0..400 {
        pair.step().unwrap();
    }
    let blocks = BLOCKS.take();
    let groups: Vec<_> = blocks.as_bytes().chunks(4).collect();
    assert_eq!(groups.len(), 200);
    assert!(
        groups
            .iter()
            .all(|group| *group == b"ABBA" || *group == b"BAAB"),
        "{blocks}"
    );
    let changes = groups.windows(2).filter(|two| two[0] != two[1]).count();
    assert!((50..150).contains(&changes), "{changes}");
}

#[test]
fn the_ratio_survives_a_slowing_machine_and_measuring_ends_on_time() {
    let (mut pair, start) = (pair(1300.0, 1000.0, 0), ELAPSED.get());
    pair.run_for(Duration::from_secs(1)).unwrap();
    assert!((1000..1002).contains(&(ELAPSED.get() - start).as_millis()));
    let measured = pair.finish().unwrap();
    assert!((measured.ratio.unwrap() - 1.3).abs() < 1e-3, "{measured:?}");
}

#[test]
fn sides_of_like_speed_do_the_same_work_and_others_take_the_same_time() {
    let units = |pair: Pair| [pair.sides[0].size.units, pair.sides[1].size.units];
    let [own, baseline] = units(pair(150.0, 100.0, 0));
    assert_eq!(own, baseline);
    let [own, baseline] = units(pair(1000.0, 10.0, 0));
    assert!((95..=105).contains(&(baseline / own)), "{own} {baseline}");
}

#[test]
fn a_baseline_that_miscounts_leaves_no_figures() {
    let mut pair = pair(100.0, 100.0, 1);
    pair.run_for(Duration::ZERO).unwrap();
    let error = format!("{:#}", pair.finish().unwrap_err());
    assert!(
        error.starts_with("its baseline failed: wrong answer"),
        "{error}"
    );
}

#[test]
fn the_ecall_that_encloses_a_block_is_under_one_percent_at_hardware_prices() {
    let mut pair = open(&case(), [fake("A", 40.0)]);
    pair.warm_up(Duration::ZERO).unwrap();
    assert!(5000.0 / (pair.sides[0].size.units as f64 * 40.0) < 0.01);
}

#[test]
fn a_slow_untimed_set_up_keeps_blocks_short_and_is_noted_where_that_can_show() {
    for (untimed_us, units, noted) in [(20, 380..=400, false), (4000, 2..=2, true)] {
        let untimed = Duration::from_micros(untimed_us);
        let mut pair = open(
            &case(),
            [Fake {
                untimed,
                ..fake("A", 100.0)
            }],
        );
        pair.warm_up(Duration::ZERO).unwrap();
        let size = pair.sides[0].size;
        assert!(units.contains(&size.units), "{}", size.units);
        assert_eq!(size.note().is_some(), noted);
    }
}

#[test]
fn an_operation_that_is_known_to_be_long_runs_once_a_side_and_twice_if_it_starts_slowly() {
    let operation = Duration::from_secs(3);
    for (first_operation, blocks) in [(operation, 2), (2 * operation, 4)] {
        let mut case = case();
        case.tails().takes(Lengths {
            first_operation,
            operation,
            ..Lengths::default()
        });
        let benchmark = Benchmark::new(Rc::new(case.clone()), Rc::new(fake("A", 0.0)), None);
        let plan = Pace::new(true).plan(&benchmark, 0);
        let sample = open(&case, [fake("A", 3e9), fake("B", 3e9)])
            .run(plan)
            .unwrap();
        assert_eq!(BLOCKS.take().len(), blocks);
        assert!(sample.ratio.is_some());
        let expected = plan.length(&[&benchmark, &benchmark]).as_secs();
        assert_eq!(expected, if blocks == 2 { 6 } else { 18 });
    }
}

/// Measures whatever it is asked to, with a time that tells the round.
#[derive(Default)]
struct FakeRounds {
    asked: Vec<String>,
    round: u32,
}

impl Executor for FakeRounds {
    fn ask(&mut self, sides: &[&Benchmark], _: Action) -> Result<Reply> {
        self.asked.push(sides[0].id.clone());
        let own = Figures {
            median_ns: f64::from(100 - self.round),
            ..Figures::default()
        };
        let baseline = Some(own.clone()).filter(|_| sides[0].id == "work/A");
        let sample = Sample {
            own,
            baseline,
            ratio: Some(1.0),
            ..Sample::default()
        };
        Ok(Reply::Done(Box::new(Report {
            sample,
            ..Report::default()
        })))
    }

    fn end_round(&mut self) {
        self.round += 1;
    }
}

#[test]
fn a_variant_that_shares_its_baseline_adds_no_round_and_a_stopped_side_leaves_the_other() {
    let benchmark = |case: &Case, name, baseline| {
        Benchmark::new(Rc::new(case.clone()), Rc::new(fake(name, 0.0)), baseline)
    };
    let (mut variant, mut stopped) = (case(), case());
    variant.name.variant = Some("each");
    stopped.stop(None, Status::Skipped, "it needs threads");
    let baseline = benchmark(&case(), "B", None);
    let paired = |case| benchmark(case, "A", Some(baseline.clone()));
    let plain = case();
    for (others, asked) in [
        (
            vec![paired(&plain), paired(&variant)],
            &["work/A", "work/each/A"][..],
        ),
        (vec![paired(&stopped)], &["work/B"]),
    ] {
        let mut rounds = Rounds::new([vec![baseline.clone()], others].concat(), Pace::new(true));
        let mut executor = FakeRounds::default();
        rounds.round(&mut executor, &mut |_| ()).unwrap();
        assert_eq!(executor.asked, asked);
        assert_eq!(rounds.results()[0].times.rounds.len(), 1);
    }
}

#[test]
fn a_pair_measures_its_baseline_too_and_a_slow_benchmark_stops_at_six_rounds() {
    let case = Rc::new(case());
    let baseline = Benchmark::new(case.clone(), Rc::new(fake("B", 0.0)), None);
    let own = Benchmark::new(case, Rc::new(fake("A", 0.0)), Some(baseline.clone()));
    for (budget, count) in [(None, 10), (Some(Duration::ZERO), 6)] {
        let pace = Pace {
            budget,
            ..Pace::new(true)
        };
        let mut rounds = Rounds::new(vec![baseline.clone(), own.clone()], pace);
        let mut executor = FakeRounds::default();
        while rounds.go_on() {
            rounds.round(&mut executor, &mut |_| ()).unwrap();
        }
        assert_eq!(executor.asked, vec!["work/A"; count]);
        for result in rounds.results() {
            assert_eq!(
                (result.times.rounds.len(), result.times.best_ns),
                (count, Some(101.0 - count as f64))
            );
        }
    }
}
