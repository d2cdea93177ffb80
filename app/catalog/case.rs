//! A case: what is measured and how, whatever the runtime.

use std::time::Duration;

use sgx_bench_record::SizeUnit;
use sgx_bench_workloads::Task;

use super::checks::{self, Check};
use crate::runtime::{Needs, Place, Work};

/// How operations are grouped into the units of which a block is made.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    /// A unit is one operation, and one call into the runtime runs the whole block.
    Loop,
    /// A unit is one call of so many operations.
    Calls { batch: u64 },
    /// A unit is a pass of so many operations. An untimed pass warms each block, as the twin has cooled
    /// the caches.
    Passes { operations: u64 },
    /// A unit is one call of one operation on each of the threads that the case needs.
    Threads,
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

#[derive(Clone, Debug)]
pub struct Case {
    pub family: &'static str,
    pub workload: &'static str,
    pub variant: Option<&'static str>,
    pub size: Option<(u64, SizeUnit)>,
    pub work: Work,
    pub needs: Needs,
    pub shape: Shape,
    pub check: Check,
    /// How long a block should last.
    pub block: Duration,
    pub bytes_per_operation: Option<u64>,
    /// The one kind of runtime in which it means something.
    pub only: Option<Place>,
    pub paired: bool,
    /// The variant that it is also paired with, in its own runtime.
    pub rival: Option<&'static str>,
    /// Whether single operations are timed as well.
    pub tails: bool,
    /// Whether the measuring thread stays on one CPU.
    pub pinned: bool,
    /// Whether the work itself makes other threads or processes run on that thread's CPU.
    pub shares_cpu: bool,
    /// Why no runtime can run it on this machine.
    pub skip: Option<&'static str>,
    pub note: Option<&'static str>,
}

impl Case {
    pub fn new(workload: &'static str, task: Task) -> Self {
        Self::of(workload, Work::Task(task))
    }

    pub fn of(workload: &'static str, work: Work) -> Self {
        Self {
            family: "",
            workload,
            variant: None,
            size: None,
            work,
            needs: Needs::default(),
            shape: Shape::Loop,
            check: checks::count_only,
            block: Duration::from_micros(50),
            bytes_per_operation: None,
            only: None,
            paired: true,
            rival: None,
            tails: false,
            pinned: true,
            shares_cpu: false,
            skip: None,
            note: None,
        }
    }

    /// For a case whose size is the bytes that each operation moves.
    pub fn moving(self, bytes: u64) -> Self {
        Self {
            size: Some((bytes, SizeUnit::Bytes)),
            bytes_per_operation: Some(bytes),
            ..self
        }
    }

    /// `workload[/variant]/runtime[/size]`.
    pub fn id(&self, runtime: &str) -> String {
        self.id_with(self.variant, runtime)
    }

    pub fn id_with(&self, variant: Option<&str>, runtime: &str) -> String {
        let size = self.size.map(|(size, _)| size.to_string());
        [Some(self.workload), variant, Some(runtime), size.as_deref()]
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
            Shape::Threads => self.needs.threads.into(),
            Shape::Passes { operations } | Shape::Fresh { operations, .. } => operations,
        }
    }
}
