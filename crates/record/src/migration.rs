//! Brings a record up to date as it is loaded, so that nothing else knows of older releases.
//!
//! The table is closed: a new workload states these facts in the record, and needs no entry.

use serde_json::Value;

use crate::Access::{FirstTouch, Random, Sequential};
use crate::Boundary::{CopyIn, CopyOut, EmptyEcall, EmptyOcall, SwitchlessEcall, SwitchlessOcall};
use crate::Role::{
    Access, BatchSweep, Boundary, Control, Creation, Lifecycle, Parallel, RandomTime, Work,
};
use crate::{Counts, Measurement, Migrated, Record, Role, SizeUnit};
use Ecalls::{Harness, Workload};

/// Whose ECALLs the field `ecalls` counted before results had a role.
#[derive(Clone, Copy, PartialEq)]
enum Ecalls {
    Workload,
    /// The one that enclosed each block of operations.
    Harness,
}

/// The start of a name, its family, its role, its ECALLs and its [`Migrated::deviation`].
struct Entry(&'static str, &'static str, Role, Ecalls, Option<f64>);

const UNKNOWN: Entry = Entry("", "other", Work, Workload, None);

/// The first entry that matches a result applies.
#[rustfmt::skip]
const TABLE: &[Entry] = &[
    Entry("control_noise", "control", Control, Workload, None),
    Entry("ecall_empty", "ecall", Boundary(EmptyEcall), Workload, Some(0.04)),
    Entry("ocall_empty", "ecall", Boundary(EmptyOcall), Harness, Some(0.04)),
    Entry("ecall_buffer/out_", "ecall", Work, Workload, Some(0.10)),
    Entry("ecall_buffer/in", "ecall", Boundary(CopyIn), Workload, Some(0.10)),
    Entry("ecall_buffer/out", "ecall", Boundary(CopyOut), Workload, Some(0.10)),
    Entry("ecall_switchless", "ecall", Boundary(SwitchlessEcall), Harness, Some(0.10)),
    Entry("ocall_switchless", "ecall", Boundary(SwitchlessOcall), Harness, Some(0.10)),
    Entry("ecall_threads", "ecall", Parallel, Workload, Some(0.10)),
    Entry("random_bytes", "ecall", Work, Harness, Some(0.06)),
    Entry("syscall_null", "ecall", Work, Harness, None),
    Entry("host_call", "ecall", Work, Harness, None),
    Entry("p256_sign_batch/", "crypto", BatchSweep, Workload, None),
    Entry("p256_", "crypto", Work, Workload, None),
    Entry("ed25519_keygen", "crypto", Work, Workload, None),
    Entry("x25519_keygen", "crypto", Work, Workload, None),
    Entry("rsa2048_keygen", "crypto", RandomTime, Workload, None),
    Entry("aes256gcm", "crypto", Work, Workload, None),
    Entry("sha256", "crypto", Work, Workload, None),
    Entry("pipe_write", "pipe", Work, Harness, Some(0.35)),
    Entry("pipe_round_trip", "pipe", Work, Harness, None),
    Entry("spawn_", "spawn", Work, Harness, None),
    Entry("runtime_start", "spawn", Creation, Workload, None),
    Entry("enclave_create", "spawn", Creation, Workload, Some(0.04)),
    Entry("epc_touch/sequential", "epc", Access(Sequential), Harness, None),
    Entry("epc_touch", "epc", Access(Random), Harness, None),
    Entry("epc_first_touch", "epc", Access(FirstTouch), Harness, None),
    Entry("epc_lifecycle", "epc", Lifecycle, Workload, Some(0.04)),
    Entry("epc_paging", "epc", Access(Random), Harness, None),
];

/// `stored` is the file's JSON without its nulls.
pub(crate) fn migrate(record: &mut Record, stored: &Value) {
    for (index, result) in record.results.iter_mut().enumerate() {
        let listed = record
            .runtimes
            .iter()
            .find(|info| info.name == result.runtime.name);
        // A simulator's name outweighs what the record lists.
        if let Some(info) = listed.filter(|_| !result.runtime.is_simulated()) {
            result.runtime.kind = info.kind;
        }
        if result.name().is_empty() {
            migrate_result(result, &stored["results"][index]);
        }
    }
}

fn migrate_result(result: &mut Measurement, stored: &Value) {
    name_from_id(result);
    let is_it = |entry: &&Entry| !result.is_user_code() && result.name().starts_with(entry.0);
    let &Entry(_, family, role, ecalls, deviation) = TABLE.iter().find(is_it).unwrap_or(&UNKNOWN);
    let (benchmark, counts) = (&mut result.benchmark, &mut result.counts);
    result.migrated = Some(Box::new(Migrated {
        counts: counts.clone(),
        memory: result.memory,
        deviation,
    }));
    if stored.get("family").is_none() {
        benchmark.family = family.into();
    }
    if stored.get("role").is_none() {
        benchmark.role = role;
        if ecalls == Harness && counts.enclosing_ecalls.is_none() {
            (counts.enclosing_ecalls, counts.ecalls) =
                (counts.ecalls, counts.ecalls.and(Some(0.0)));
        }
    }
    if stored.get("gates").is_none() {
        benchmark.gates = !matches!(benchmark.role, Control | Access(_));
    }
    let unit = benchmark.size_unit.unwrap_or(match benchmark.role {
        Parallel => SizeUnit::Threads,
        BatchSweep => SizeUnit::Operations,
        _ => SizeUnit::Bytes,
    });
    benchmark.size_unit = benchmark.size.and(Some(unit));
    let size_bytes = benchmark.size.filter(|_| unit == SizeUnit::Bytes);
    if let Access(_) = benchmark.role {
        result.memory.working_set_bytes = result.memory.working_set_bytes.or(size_bytes);
    }
    fill_copies(
        counts,
        benchmark.role,
        benchmark.bytes_per_operation.or(size_bytes),
    );
}

/// An id was `workload[/variant]/runtime[/size]`, and none of its parts held a slash.
fn name_from_id(result: &mut Measurement) {
    let split = |id: &str| {
        let parts = id.rsplit_once(&format!("/{}", result.runtime));
        let (name, rest) = parts.unwrap_or((id, ""));
        let variant = name.split_once('/').map(|(_, variant)| variant.to_owned());
        let size = rest.strip_prefix('/').and_then(|size| size.parse().ok());
        (name.to_owned(), variant, size)
    };
    let (name, variant, size) = split(&result.id);
    let benchmark = &mut result.benchmark;
    (benchmark.name, benchmark.variant) = (name, variant);
    benchmark.size = benchmark.size.or(size);
    if let Some(versus) = &mut result.pairing.versus {
        versus.variant = split(&versus.id).1.unwrap_or_default();
    }
}

/// Supplies the copied bytes where they follow for certain from the calls.
fn fill_copies(counts: &mut Counts, role: Role, moved_bytes: Option<u64>) {
    let (Some(ecalls), Some(ocalls), None, None) = (
        counts.ecalls,
        counts.ocalls,
        counts.bytes_in,
        counts.bytes_out,
    ) else {
        return;
    };
    let (moved, none) = (moved_bytes.map(|bytes| bytes as f64), Some(0.0));
    (counts.bytes_in, counts.bytes_out) = match role {
        Boundary(EmptyEcall | EmptyOcall) => (none, none),
        _ if ecalls + ocalls == 0.0 => (none, none),
        Boundary(CopyIn) => (moved, none),
        _ if role == Boundary(CopyOut) || ecalls == 0.0 => (none, moved),
        _ => (None, None),
    };
}
