//! The table for older records. It supplies what a result does not state, from the name of its workload.
//!
//! The table is closed: a new workload or runtime states these facts in the record, and needs no entry.

use crate::schema::Role::{
    BatchSweep, Control, CopyIn, CopyOut, Creation, EmptyEcall, EmptyOcall, FirstTouch, Lifecycle,
    Parallel, RandomAccess, RandomTime, SequentialAccess, SwitchlessEcall, SwitchlessOcall, Work,
};
use crate::schema::{Measurement, Record, Role, RuntimeKind, SizeUnit};
use Ecalls::{Harness, Own};

/// Whose ECALLs the field `ecalls` counted.
#[derive(Clone, Copy, PartialEq)]
enum Ecalls {
    Own,
    /// The one that enclosed each block of operations.
    Harness,
}

/// A workload or `workload/variant`, its family, its role, its ECALLs and its deviation.
/// See [`Measurement::deviation_without_rounds`] for the last.
struct Entry(&'static str, &'static str, Role, Ecalls, f64);

const UNKNOWN: Entry = Entry("", "other", Work, Own, 0.02);

/// The one workload that ran in the emulated EPC.
const PAGING: &str = "epc_paging";

/// The first entry that matches a result applies.
const TABLE: &[Entry] = &[
    Entry("control_noise", "control", Control, Own, 0.02),
    Entry("ecall_empty", "ecall", EmptyEcall, Own, 0.04),
    Entry("ocall_empty", "ecall", EmptyOcall, Harness, 0.04),
    Entry("ecall_buffer/in", "ecall", CopyIn, Own, 0.10),
    Entry("ecall_buffer/out", "ecall", CopyOut, Own, 0.10),
    Entry("ecall_buffer", "ecall", Work, Own, 0.10),
    Entry("ecall_switchless", "ecall", SwitchlessEcall, Harness, 0.10),
    Entry("ocall_switchless", "ecall", SwitchlessOcall, Harness, 0.10),
    Entry("ecall_threads", "ecall", Parallel, Own, 0.10),
    Entry("random_bytes", "ecall", Work, Harness, 0.06),
    Entry("syscall_null", "ecall", Work, Harness, 0.02),
    Entry("host_call", "ecall", Work, Harness, 0.02),
    Entry("p256_keygen", "crypto", Work, Own, 0.02),
    Entry("p256_keygen_batched", "crypto", Work, Own, 0.02),
    Entry("ed25519_keygen", "crypto", Work, Own, 0.02),
    Entry("ed25519_keygen_batched", "crypto", Work, Own, 0.02),
    Entry("x25519_keygen", "crypto", Work, Own, 0.02),
    Entry("x25519_keygen_batched", "crypto", Work, Own, 0.02),
    Entry("p256_sign", "crypto", Work, Own, 0.02),
    Entry("p256_sign_batched", "crypto", Work, Own, 0.02),
    Entry("p256_verify", "crypto", Work, Own, 0.02),
    Entry("rsa2048_keygen", "crypto", RandomTime, Own, 0.02),
    Entry("aes256gcm", "crypto", Work, Own, 0.02),
    Entry("sha256", "crypto", Work, Own, 0.02),
    Entry("p256_sign_batch", "crypto", BatchSweep, Own, 0.02),
    Entry("pipe_write", "pipe", Work, Harness, 0.35),
    Entry("pipe_round_trip", "pipe", Work, Harness, 0.02),
    Entry("spawn_fork", "spawn", Work, Harness, 0.02),
    Entry("spawn_fork_exec", "spawn", Work, Harness, 0.02),
    Entry("spawn_posix", "spawn", Work, Harness, 0.02),
    Entry("runtime_start", "spawn", Creation, Own, 0.02),
    Entry("enclave_create", "spawn", Creation, Own, 0.04),
    Entry(
        "epc_touch/sequential",
        "epc",
        SequentialAccess,
        Harness,
        0.02,
    ),
    Entry("epc_touch", "epc", RandomAccess, Harness, 0.02),
    Entry("epc_first_touch", "epc", FirstTouch, Harness, 0.02),
    Entry("epc_lifecycle", "epc", Lifecycle, Own, 0.04),
    Entry(PAGING, "epc", RandomAccess, Harness, 0.02),
];

impl Measurement {
    fn entry(&self) -> &'static Entry {
        let names = [self.stem(), self.workload()];
        let found = TABLE.iter().find(|Entry(name, ..)| names.contains(name));
        found.unwrap_or(&UNKNOWN)
    }

    pub fn family_name(&self) -> &str {
        let Entry(_, family, ..) = self.entry();
        self.family.as_deref().unwrap_or(family)
    }

    pub fn role(&self) -> Role {
        self.role.unwrap_or_else(|| {
            let Entry(_, _, role, ..) = self.entry();
            *role
        })
    }

    /// Whether `compare` judges it. Page touch depends on where its pages happen to lie.
    pub fn gates(&self) -> bool {
        self.gates
            .unwrap_or_else(|| self.role() != Control && !self.is_page_touch())
    }

    /// Whether an operation is a touch of one page.
    pub fn is_page_touch(&self) -> bool {
        matches!(self.role(), SequentialAccess | RandomAccess | FirstTouch)
    }

    pub fn sized(&self) -> Option<(u64, SizeUnit)> {
        let unit = self.size_unit.unwrap_or_else(|| match self.role() {
            Parallel => SizeUnit::Threads,
            BatchSweep => SizeUnit::Operations,
            _ => SizeUnit::Bytes,
        });
        Some((self.size.or_else(|| self.id_size())?, unit))
    }

    /// Whether it ran in the emulated EPC.
    pub fn is_emulated(&self) -> bool {
        self.emulated_epc_bytes.is_some()
            || (self.role.is_none()
                && self.workload() == PAGING
                && RuntimeKind::from_name(&self.runtime) == RuntimeKind::Simulated)
    }

    fn ecalls_are_the_harness(&self) -> bool {
        let Entry(.., ecalls, _) = self.entry();
        self.role.is_none() && self.enclosing_ecalls.is_none() && *ecalls == Harness
    }

    /// The ECALLs that the workload itself makes in an operation.
    pub fn own_ecalls(&self) -> Option<f64> {
        let are_own = !self.ecalls_are_the_harness();
        self.ecalls.map(|ecalls| if are_own { ecalls } else { 0.0 })
    }

    /// The harness's enclosing ECALLs, for each operation.
    pub fn harness_ecalls(&self) -> Option<f64> {
        if self.ecalls_are_the_harness() {
            self.ecalls
        } else {
            self.enclosing_ecalls
        }
    }

    /// The standard deviation of the relative change in its ratio between two processes, set by hand.
    /// A record without rounds comes from one process, so its intervals cannot show this noise.
    pub fn deviation_without_rounds(&self) -> f64 {
        let Entry(.., deviation) = self.entry();
        *deviation
    }
}

impl RuntimeKind {
    /// The kind that a runtime's name stands for.
    pub fn from_name(runtime: &str) -> Self {
        match runtime.split('+').next().unwrap_or_default() {
            "native" | "native-worker" => Self::Native,
            "hw" | "gramine-sgx" | "occlum-hw" => Self::Hardware,
            "wamr" | "iwasm" => Self::Interpreter,
            "gramine-direct" | "occlum-sim" => Self::Simulated,
            name if name.starts_with("sim-") => Self::Simulated,
            _ => Self::Wrapper,
        }
    }
}

impl Record {
    /// The kind of a runtime. A simulator's name outweighs what the record lists.
    pub fn kind(&self, runtime: &str) -> RuntimeKind {
        let named = RuntimeKind::from_name(runtime);
        match self.runtimes.iter().find(|info| info.name == runtime) {
            Some(info) if named != RuntimeKind::Simulated => info.kind,
            _ => named,
        }
    }
}
