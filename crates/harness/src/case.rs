//! A case: what is measured and how, whatever the runtime. Its methods are what a family says about it.

use std::rc::Rc;
use std::time::Duration;

use anyhow::Result;
use sgx_bench_record::{Measurement, Role, SizeUnit, Status};
use sgx_bench_runtimes::{Capabilities, Heap, Place, Work};
use sgx_bench_workloads::Answer;

use crate::benchmark::Benchmark;
use crate::trial::{Lengths, Shape, Trial};

/// Judges the evidence of at least one operation. The harness has already compared their number.
type Check = Rc<dyn Fn(&Answer) -> Result<()>>;
/// Adds to a benchmark's result what its family knows and the rounds do not measure.
type Detail = Rc<dyn Fn(&mut Measurement, &Benchmark)>;

#[derive(Clone)]
pub struct Case {
    pub name: Name,
    pub trial: Trial,
    pub(crate) effort: Effort,
    pub(crate) role: Role,
    pub(crate) pairing: Pairing,
    pub(crate) obstacles: Vec<Obstacle>,
    pub(crate) check: Option<Check>,
    pub(crate) details: Vec<Detail>,
}

#[derive(Clone, Debug)]
pub struct Name {
    pub family: &'static str,
    /// It may hold any characters, slashes too.
    pub workload: String,
    pub variant: Option<&'static str>,
    pub size: Option<(u64, SizeUnit)>,
}

impl Name {
    /// `workload[/variant]/runtime[/size]`.
    pub fn id(&self, runtime: &str) -> String {
        self.id_of_variant(self.variant, runtime)
    }

    pub(crate) fn id_of_variant(&self, variant: Option<&str>, runtime: &str) -> String {
        let size = self.size.map(|(size, _)| size.to_string());
        let parts = [
            Some(&*self.workload),
            variant,
            Some(runtime),
            size.as_deref(),
        ];
        parts.into_iter().flatten().collect::<Vec<_>>().join("/")
    }
}

/// The runtimes in which a case means something.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Only {
    /// Natively and in the enclave.
    InProcess,
    /// In the enclave, without a baseline.
    Enclave,
    Workers,
}

/// How much of a run a case gets.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Effort {
    Usual,
    /// Half as much measuring time again.
    Precise,
    /// In a quick run, only as many rounds as an interval needs.
    Costly,
}

/// Where a case runs, and against what.
#[derive(Clone, Copy, Default)]
pub(crate) struct Pairing {
    pub only: Option<Only>,
    pub baseline: Baseline,
    pub versus: Option<&'static str>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Baseline {
    #[default]
    SameCase,
    WithoutVariant,
    None,
}

/// Why a case gets no rounds, where that is known beforehand.
#[derive(Clone)]
pub(crate) struct Obstacle {
    pub status: Status,
    pub reason: String,
    /// The one place in which it holds, or all.
    pub place: Option<Place>,
}

impl Case {
    pub fn new(family: &'static str, workload: &str, work: impl Into<Work>) -> Self {
        Self {
            name: Name {
                family,
                workload: workload.into(),
                variant: None,
                size: None,
            },
            trial: Trial::new(work.into()),
            effort: Effort::Usual,
            role: Role::Work,
            pairing: Pairing::default(),
            obstacles: Vec::new(),
            check: None,
            details: Vec::new(),
        }
    }

    /// Makes an operation one call into the runtime. Otherwise one call encloses a whole block.
    pub fn one_ecall_per_operation(&mut self) -> &mut Self {
        self.batch(1)
    }

    /// Makes this many operations share one call into the runtime.
    pub fn batch(&mut self, batch: u64) -> &mut Self {
        self.shape(Shape::Calls { batch })
    }

    pub fn shape(&mut self, shape: Shape) -> &mut Self {
        self.trial.shape = shape;
        self
    }

    /// Runs the work on this many threads at once, each on a CPU of its own.
    pub fn threads(&mut self, threads: u64) -> &mut Self {
        self.trial.needs.threads = threads as u32;
        self.size(threads, SizeUnit::Threads)
            .shape(Shape::Threads)
            .role(Role::Parallel)
            .unpinned()
    }

    /// The last part of the id.
    pub fn size(&mut self, size: u64, unit: SizeUnit) -> &mut Self {
        self.name.size = Some((size, unit));
        self
    }

    /// Sets the size to the bytes that each operation moves.
    pub fn throughput(&mut self, bytes: u64) -> &mut Self {
        self.size(bytes, SizeUnit::Bytes)
            .detail(move |result, _| result.benchmark.bytes_per_operation = Some(bytes))
    }

    /// Sets the size to the bytes that the work keeps in use, and makes room for them.
    pub fn working_set(&mut self, bytes: u64) -> &mut Self {
        self.heap(Heap::Holding(bytes))
            .size(bytes, SizeUnit::Bytes)
            .detail(move |result, _| result.memory.working_set_bytes = Some(bytes))
    }

    pub fn heap(&mut self, heap: Heap) -> &mut Self {
        self.trial.needs.heap = heap;
        self
    }

    /// A runtime that lacks one of these skips the benchmark.
    pub fn uses(&mut self, capabilities: Capabilities) -> &mut Self {
        self.trial.needs.capabilities |= capabilities;
        self
    }

    /// Without a check, each operation must check itself before it counts.
    pub fn check(&mut self, check: impl Fn(&Answer) -> Result<()> + 'static) -> &mut Self {
        self.check = Some(Rc::new(check));
        self
    }

    pub fn role(&mut self, role: Role) -> &mut Self {
        self.role = role;
        self
    }

    pub fn block_time(&mut self, block: Duration) -> &mut Self {
        self.trial.block = block;
        self
    }

    /// Plans the rounds and their time limits from a try that has already been made.
    pub fn takes(&mut self, lengths: Lengths) -> &mut Self {
        self.trial.lengths = Some(lengths);
        self
    }

    /// Says that each round of it takes long, whatever the measuring time.
    pub fn costly_if(&mut self, condition: bool) -> &mut Self {
        if condition {
            self.effort = Effort::Costly;
        }
        self
    }

    /// Says that a percent of its ratio matters.
    pub fn precise(&mut self) -> &mut Self {
        self.effort = Effort::Precise;
        self
    }

    pub fn only(&mut self, only: Only) -> &mut Self {
        self.pairing.only = Some(only);
        if only == Only::Enclave {
            self.unpaired();
        }
        self
    }

    /// Measures each runtime alone, so that there is no ratio.
    pub fn unpaired(&mut self) -> &mut Self {
        self.pairing.baseline = Baseline::None;
        self
    }

    /// Pairs this variant with the baseline of the earlier case that has the same name and no variant. It
    /// then has no native result of its own.
    pub fn shares_baseline(&mut self) -> &mut Self {
        self.pairing.baseline = Baseline::WithoutVariant;
        self
    }

    /// Also pairs the benchmark with this variant of its group, in the same runtime.
    pub fn versus(&mut self, variant: &'static str) -> &mut Self {
        self.pairing.versus = Some(variant);
        self
    }

    /// Also times single operations.
    pub fn tails(&mut self) -> &mut Self {
        self.trial.tails = true;
        self
    }

    /// Also measures what the native work loses without speculative store bypass.
    pub fn store_bypass(&mut self) -> &mut Self {
        self.trial.store_bypass = true;
        self
    }

    /// Lets the measuring thread move between CPUs.
    pub fn unpinned(&mut self) -> &mut Self {
        self.trial.footprint.unpinned = true;
        self
    }

    /// Says that the work itself runs other threads on the measuring CPU, so preemption is expected.
    pub fn shares_cpu(&mut self, shares: bool) -> &mut Self {
        self.trial.footprint.shares_cpu = shares;
        self
    }

    pub fn skip_if(&mut self, condition: bool, reason: &str) -> &mut Self {
        if condition {
            self.stop(None, Status::Skipped, reason);
        }
        self
    }

    /// Gives it this status in place of rounds, in one place or in all.
    pub fn stop(&mut self, place: Option<Place>, status: Status, reason: &str) -> &mut Self {
        self.obstacles.push(Obstacle {
            status,
            reason: reason.into(),
            place,
        });
        self
    }

    /// Edits each result of the case when it is otherwise complete, whatever its status.
    pub fn detail(&mut self, edit: impl Fn(&mut Measurement, &Benchmark) + 'static) -> &mut Self {
        self.details.push(Rc::new(edit));
        self
    }

    /// Keeps `compare` from judging the ratio.
    pub fn never_gates(&mut self) -> &mut Self {
        self.detail(|result, _| result.benchmark.gates = false)
    }

    /// Says why the benchmark can be faster than its baseline, if it turns out to be.
    pub fn faster_because(&mut self, cause: &'static str) -> &mut Self {
        self.detail(move |result, _| {
            if result
                .pairing
                .ratio
                .is_some_and(|ratio| ratio.value < 0.995)
            {
                result.notes.push(cause.into());
            }
        })
    }

    /// What a reader must know to read the figure correctly. It is about the comparison, so a baseline's
    /// result does not repeat it.
    pub fn note(&mut self, note: &str) -> &mut Self {
        let note = note.to_owned();
        self.detail(move |result, benchmark| {
            let unpaired = benchmark.case.pairing.baseline == Baseline::None;
            if result.status == Status::Ok && (unpaired || benchmark.baseline.is_some()) {
                result.notes.push(note.clone());
            }
        })
    }
}
