//! A case: what is measured and how, whatever the runtime.

use std::rc::Rc;
use std::time::Duration;

use anyhow::Result;
use sgx_bench_record::{Role, SizeUnit};
use sgx_bench_runtimes::{Call, Capabilities, Heap, Needs, Work};
use sgx_bench_workloads::Answer;

/// Judges the evidence of at least one operation. The harness has already compared their number.
pub type Check = Rc<dyn Fn(&Answer) -> Result<()>>;

/// The runtimes in which a case means something.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Only {
    /// Natively and in the enclave.
    InProcess,
    /// In the enclave, without a baseline.
    Enclave,
    Workers,
}

/// How operations are grouped into the units of which a block is made.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    /// A unit is one operation, and one call into the runtime runs the whole block.
    Loop,
    /// A unit is one call of so many operations.
    Calls { batch: u64 },
    /// A unit is a pass of so many operations. An untimed pass warms each block, as the baseline has cooled
    /// the caches.
    Passes { operations: u64 },
    /// A unit is one call of one operation on each of the threads that the case needs.
    Threads,
    /// A unit is one operation on each of those threads, and each runs its whole block in one call.
    ThreadLoops,
    /// A unit is a new instance that runs so many operations.
    Fresh { operations: u64, timed: Phases },
}

/// Which parts of an instance's life are timed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phases {
    Opening,
    OpeningAndClosing,
    Running,
    /// All but checking the answer.
    All,
}

#[derive(Clone)]
pub struct Case {
    pub family: &'static str,
    pub workload: String,
    pub variant: Option<&'static str>,
    pub size: Option<(u64, SizeUnit)>,
    pub work: Work,
    pub needs: Needs,
    pub shape: Shape,
    pub check: Option<Check>,
    pub role: Role,
    pub gates: bool,
    /// How long a block should last.
    pub block: Duration,
    /// Untimed operations that bring the work to its steady state, beyond those that size its blocks.
    pub warm_up_operations: u64,
    pub bytes_per_operation: Option<u64>,
    pub working_set_bytes: Option<u64>,
    pub only: Option<Only>,
    pub paired: bool,
    pub versus: Option<&'static str>,
    pub tails: bool,
    pub store_bypass: bool,
    pub pinned: bool,
    pub shares_cpu: bool,
    pub skip: Option<String>,
    /// Whether it takes too long for `--quick`.
    pub slow: bool,
    /// Why it fails in every runtime, where that is known before the rounds.
    pub failure: Option<String>,
    pub notes: Vec<String>,
    /// A note for the enclave's result alone.
    pub enclave_note: Option<String>,
    pub warning: Option<String>,
}

/// What a family file says about a group or one of its benchmarks.
impl Case {
    /// Makes an operation one call into the runtime. Otherwise one call encloses a whole block.
    pub fn one_ecall_per_operation(&mut self) -> &mut Self {
        self.batch(1)
    }

    /// Makes this many operations share one call into the runtime.
    pub fn batch(&mut self, batch: u64) -> &mut Self {
        self.shape(Shape::Calls { batch })
    }

    pub fn shape(&mut self, shape: Shape) -> &mut Self {
        self.shape = shape;
        self
    }

    /// Runs the work on this many threads at once, each on a CPU of its own.
    pub fn threads(&mut self, threads: u64) -> &mut Self {
        self.needs.threads = threads as u32;
        self.size(threads, SizeUnit::Threads)
            .shape(Shape::Threads)
            .role(Role::Parallel)
            .unpinned()
    }

    /// The last part of the id.
    pub fn size(&mut self, size: u64, unit: SizeUnit) -> &mut Self {
        self.size = Some((size, unit));
        self
    }

    /// Sets the size to the bytes that each operation moves.
    pub fn throughput(&mut self, bytes: u64) -> &mut Self {
        self.bytes_per_operation = Some(bytes);
        self.size(bytes, SizeUnit::Bytes)
    }

    /// Sets the size to the bytes that the work keeps in use, and makes room for them.
    pub fn working_set(&mut self, bytes: u64) -> &mut Self {
        self.working_set_bytes = Some(bytes);
        self.heap(Heap::Holding(bytes)).size(bytes, SizeUnit::Bytes)
    }

    pub fn heap(&mut self, heap: Heap) -> &mut Self {
        self.needs.heap = heap;
        self
    }

    /// A runtime that lacks one of these skips the benchmark.
    pub fn uses(&mut self, capabilities: Capabilities) -> &mut Self {
        self.needs.capabilities |= capabilities;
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

    /// Keeps `compare` from judging the ratio.
    pub fn never_gates(&mut self) -> &mut Self {
        self.gates = false;
        self
    }

    pub fn block_time(&mut self, block: Duration) -> &mut Self {
        self.block = block;
        self
    }

    pub fn only(&mut self, only: Only) -> &mut Self {
        self.only = Some(only);
        self.paired &= only != Only::Enclave;
        self
    }

    /// Measures each runtime alone, so that there is no ratio.
    pub fn unpaired(&mut self) -> &mut Self {
        self.paired = false;
        self
    }

    /// Also pairs the benchmark with this variant of its group, in the same runtime.
    pub fn versus(&mut self, variant: &'static str) -> &mut Self {
        self.versus = Some(variant);
        self
    }

    /// Also times single operations.
    pub fn tails(&mut self) -> &mut Self {
        self.tails = true;
        self
    }

    /// Also measures what the native work loses without speculative store bypass.
    pub fn store_bypass(&mut self) -> &mut Self {
        self.store_bypass = true;
        self
    }

    /// Lets the measuring thread move between CPUs.
    pub fn unpinned(&mut self) -> &mut Self {
        self.pinned = false;
        self
    }

    /// Says that the work itself runs other threads on the measuring CPU, so preemption is expected.
    pub fn shares_cpu(&mut self, shares: bool) -> &mut Self {
        self.shares_cpu = shares;
        self
    }

    pub fn skip_if(&mut self, condition: bool, reason: &str) -> &mut Self {
        if condition {
            self.skip = Some(reason.into());
        }
        self
    }

    /// What a reader must know to read the figure correctly.
    pub fn note(&mut self, note: &str) -> &mut Self {
        self.notes.push(note.into());
        self
    }
}

impl Case {
    pub fn new(family: &'static str, workload: &str, work: impl Into<Work>) -> Self {
        Self {
            family,
            workload: workload.into(),
            variant: None,
            size: None,
            work: work.into(),
            needs: Needs::default(),
            shape: Shape::Loop,
            check: None,
            role: Role::Work,
            gates: true,
            block: Duration::from_micros(50),
            warm_up_operations: 0,
            bytes_per_operation: None,
            working_set_bytes: None,
            only: None,
            paired: true,
            versus: None,
            tails: false,
            store_bypass: false,
            pinned: true,
            shares_cpu: false,
            skip: None,
            slow: false,
            failure: None,
            notes: Vec::new(),
            enclave_note: None,
            warning: None,
        }
    }

    /// Whether the ECALLs belong to the harness, which encloses a block of operations in each.
    pub fn is_enclosed(&self) -> bool {
        match self.work {
            Work::Call(call) => matches!(call, Call::SwitchlessIn | Call::SwitchlessOut),
            _ => !matches!(self.shape, Shape::Calls { .. } | Shape::Threads),
        }
    }

    /// `workload[/variant]/runtime[/size]`.
    pub fn id(&self, runtime: &str) -> String {
        self.id_with(self.variant, runtime)
    }

    pub fn id_with(&self, variant: Option<&str>, runtime: &str) -> String {
        let size = self.size.map(|(size, _)| size.to_string());
        [
            Some(&*self.workload),
            variant,
            Some(runtime),
            size.as_deref(),
        ]
        .into_iter()
        .flatten()
        .collect::<Vec<_>>()
        .join("/")
    }

    /// How many operations a unit has.
    pub fn unit_operations(&self) -> u64 {
        match self.shape {
            Shape::Loop => 1,
            Shape::Calls { batch } => batch,
            Shape::Threads | Shape::ThreadLoops => self.needs.threads.into(),
            Shape::Passes { operations } | Shape::Fresh { operations, .. } => operations,
        }
    }
}
