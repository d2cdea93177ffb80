//! Pairing and rounds, against a fake runtime that advances a fake clock.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::LazyLock;

use sgx_bench_record::RuntimeInfo;
use sgx_bench_runtimes::{Instance, Job, Needs, Runtime};
use sgx_bench_workloads::{Answer, Task};

use super::*;
use crate::case::Case;
use crate::rounds::{Executor, Reply, Request, Rounds};
use crate::sample::Pace;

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
        ELAPSED.set(ELAPSED.get() + elapsed);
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

/// A calibrated pair of the benchmark A and its baseline B. `b_done` makes B miscount.
fn pair(a_ns: f64, b_ns: f64, b_done: u64) -> Pair {
    let mut case = Case::new("test", "work", Task::new("work", &[]));
    case.unpinned().one_ecall_per_operation();
    let runtime = |name, operation_ns, done| {
        Rc::new(Fake {
            name,
            operation_ns,
            done,
        })
    };
    let own = Benchmark::new(
        Rc::new(case),
        runtime("A", a_ns, 0),
        Some(runtime("B", b_ns, b_done)),
    );
    let mut pair = Pair::new(&own, own.baseline(), Path::new("")).unwrap();
    pair.now = fake_now;
    pair.calibrate().unwrap();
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
    let units = |pair: Pair| [pair.sides[0].units, pair.sides[1].units];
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
    let mut case = Case::new("test", "work", Task::new("work", &[]));
    case.unpinned();
    let runtime = Rc::new(Fake {
        name: "A",
        operation_ns: 40.0,
        done: 0,
    });
    let mut pair = Pair::new(
        &Benchmark::new(Rc::new(case), runtime, None),
        None,
        Path::new(""),
    )
    .unwrap();
    pair.calibrate().unwrap();
    assert!(5000.0 / (pair.sides[0].units as f64 * 40.0) < 0.01);
}

/// Measures whatever it is asked to, with a time that tells the round.
#[derive(Default)]
struct FakeRounds {
    asked: Vec<String>,
    round: u32,
}

impl Executor for FakeRounds {
    fn ask(&mut self, request: &Request) -> Result<Reply> {
        self.asked.push(request.id.clone());
        let own = Figures {
            median_ns: f64::from(100 - self.round),
            ..Figures::default()
        };
        let baseline = Some(own.clone()).filter(|_| request.id == "work/A");
        let sample = Sample {
            own,
            baseline,
            ratio: Some(1.0),
            ..Sample::default()
        };
        Ok(Reply::Measured(sample.into()))
    }

    fn end_round(&mut self) {
        self.round += 1;
    }
}

#[test]
fn a_pair_measures_its_baseline_too_and_a_slow_benchmark_stops_at_six_rounds() {
    let case = Rc::new(Case::new("test", "work", Task::new("work", &[])));
    let runtime = |name| {
        Rc::new(Fake {
            name,
            ..Fake::default()
        })
    };
    let own = Benchmark::new(case, runtime("A"), Some(runtime("B")));
    for (budget, count) in [(None, 10), (Some(Duration::ZERO), 6)] {
        let pace = Pace {
            budget,
            ..Pace::new(true)
        };
        let mut rounds = Rounds::new(vec![own.baseline().unwrap(), own.clone()], pace);
        let mut executor = FakeRounds::default();
        while rounds.go_on() {
            rounds.round(&mut executor, &mut |_| ()).unwrap();
        }
        assert_eq!(executor.asked, vec!["work/A"; count]);
        for result in rounds.results() {
            assert_eq!(
                (result.rounds.len(), result.best_ns),
                (count, Some(101.0 - count as f64))
            );
        }
    }
}
