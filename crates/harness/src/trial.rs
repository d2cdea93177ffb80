//! A trial: all that a round must know to time one side of a pair.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use sgx_bench_runtimes::{Needs, Work};

/// Work that takes this long is not repeated only to balance or to size its blocks.
pub(crate) const SLOW: Duration = Duration::from_millis(15);
/// Work of which one unit takes this long is run as seldom as possible.
pub(crate) const LONG: Duration = Duration::from_millis(100);

/// Every instance has room for this much.
const SMALL_BYTES: u64 = 64 << 10;

/// How operations are grouped into the units of which a block is made.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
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
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Phases {
    Opening,
    OpeningAndClosing,
    Running,
    /// All but checking the answer.
    All,
}

/// How long the work took by the wall clock when it was tried, its untimed parts included.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Lengths {
    /// All that comes before the first operation of a block.
    pub set_up: Duration,
    pub first_operation: Duration,
    /// One of the operations after the first.
    pub operation: Duration,
}

impl Lengths {
    /// Whether the first operation does something that later ones do not, and so must not be timed.
    pub(crate) fn starts_slowly(&self) -> bool {
        self.first_operation > self.operation.mul_f64(1.05)
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Trial {
    pub work: Work,
    pub needs: Needs,
    pub shape: Shape,
    /// How long a block should last.
    pub block: Duration,
    /// Untimed operations that bring the work to its steady state, beyond those that size its blocks.
    pub warm_up_operations: u64,
    /// Those end early after so many faults of an emulated EPC.
    pub warm_up_faults: Option<u64>,
    /// Known lengths plan the rounds and their time limits.
    pub lengths: Option<Lengths>,
    /// Whether single operations are timed too.
    pub tails: bool,
    /// Whether the native work is timed without speculative store bypass too.
    pub store_bypass: bool,
    pub footprint: Footprint,
}

/// How the work affects the thread and the process that measure it.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Footprint {
    /// The measuring thread must be free to move between CPUs.
    pub unpinned: bool,
    /// The work itself runs other threads on the measuring CPU, so preemption is expected.
    pub shares_cpu: bool,
    /// The work leaves something behind, such as running threads, so the next one needs a new process.
    pub spoils_process: bool,
}

impl Trial {
    pub(crate) fn new(work: Work) -> Self {
        Self {
            work,
            needs: Needs::default(),
            shape: Shape::Loop,
            block: Duration::from_micros(50),
            warm_up_operations: 0,
            warm_up_faults: None,
            lengths: None,
            tails: false,
            store_bypass: false,
            footprint: Footprint::default(),
        }
    }

    /// Whether the ECALLs belong to the harness, which encloses a block of operations in each.
    pub(crate) fn is_enclosed(&self) -> bool {
        !self.work.is_one_ecall() && !matches!(self.shape, Shape::Calls { .. } | Shape::Threads)
    }

    /// Whether any instance will do for it.
    pub(crate) fn is_small(&self) -> bool {
        let plain = Needs {
            capabilities: self.needs.capabilities,
            heap: self.needs.heap,
            ..Needs::default()
        };
        self.needs == plain && self.needs.bytes() <= SMALL_BYTES && !self.starts_afresh()
    }

    /// Whether each block repeats the set-up or the warm-up, so that the first is like any other.
    pub(crate) fn starts_afresh(&self) -> bool {
        matches!(self.shape, Shape::Fresh { .. } | Shape::Passes { .. })
    }

    /// How many operations a unit has.
    pub(crate) fn unit_operations(&self) -> u64 {
        match self.shape {
            Shape::Loop => 1,
            Shape::Calls { batch } => batch,
            Shape::Threads | Shape::ThreadLoops => self.needs.threads.into(),
            Shape::Passes { operations } | Shape::Fresh { operations, .. } => operations,
        }
    }

    /// How long a unit is known to take, or zero.
    pub(crate) fn unit_length(&self) -> Duration {
        let operations = self.unit_operations().try_into().unwrap_or(u32::MAX);
        let operation = self.lengths.unwrap_or_default().operation;
        operation.saturating_mul(operations)
    }
}
