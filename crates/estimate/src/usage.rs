//! What some work did. Each cost is in one field only.

use crate::range::Range;

/// One operation of a benchmark, or one run of a program.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Usage {
    /// The time of computing inside the enclave, without any transition, copy or fault.
    pub work_ns: Range,
    /// The time on the host or idle, which SGX does not slow.
    pub outside_ns: Range,
    pub store_bypass: StoreBypass,
    pub ecalls: Range,
    pub ocalls: Range,
    /// The bytes that are copied into the enclave.
    pub bytes_in: Range,
    pub bytes_out: Range,
    /// All the memory that the work keeps in use.
    pub working_set_bytes: Option<u64>,
    pub pattern: Pattern,
    pub faults: Option<Faults>,
    /// How many enclaves it creates and destroys.
    pub enclaves: f64,
    /// The memory that is committed for each of them.
    pub enclave_bytes: u64,
    pub ereport: f64,
    pub egetkey: f64,
    pub rdtsc: f64,
    pub whole: Option<Whole>,
}

/// What the work loses without speculative store bypass, which an enclave disables.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum StoreBypass {
    #[default]
    Unaffected,
    /// The time that disabling it adds, as a multiple of the work.
    Slowdown { added: f64, on_intel: bool },
    /// It was not measured, for this reason.
    Unknown(String),
}

/// The order in which the working set is touched.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Pattern {
    #[default]
    Unknown,
    Sequential,
    Random,
}

/// The faults that the work takes in an EPC of some size.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Faults {
    pub count: Range,
    pub epc_bytes: u64,
}

/// An operation that has a price of its own. Where a profile has that price, it replaces all other costs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Whole {
    SwitchlessEcall,
    SwitchlessOcall,
    VerifyReport,
}
