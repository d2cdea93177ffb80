//! What the set-ups of two records allow to be compared.

use sgx_bench_record::{Measurement, Ratio, Record, Status};

use crate::constants::SLIGHT_OVERHEAD;

/// What one record does not state cannot differ.
fn agree<T: PartialEq>(old: Option<T>, new: Option<T>) -> bool {
    old.zip(new).is_none_or(|(old, new)| old == new)
}

/// Whether both come from one kind of CPU in one state. A record names no machine.
pub fn share_a_machine(old: &Record, new: &Record) -> bool {
    let (old, new) = (&old.machine, &new.machine);
    let mitigations =
        [old, new].map(|machine| Some(&machine.mitigations).filter(|all| !all.is_empty()));
    old.cpu == new.cpu
        && agree(old.microcode.as_ref(), new.microcode.as_ref())
        && agree(mitigations[0], mitigations[1])
}

/// Whether the records hold a user's code, and do not show it to be the same.
pub fn user_code_differs(old: &Record, new: &Record) -> bool {
    let hashes = [old, new].map(|record| record.setting("native", "own_code"));
    new.results.iter().any(Measurement::is_user_code)
        && (hashes[0].is_none() || hashes[0] != hashes[1])
}

pub fn are_measured(old: &Measurement, new: &Measurement) -> bool {
    [old.status, new.status] == [Status::Ok; 2]
}

/// Whether two results counted the same thing. Counts are for one operation, whatever the batch.
pub fn count_alike(old: &Measurement, new: &Measurement) -> bool {
    agree(old.pairing.twin.as_ref(), new.pairing.twin.as_ref())
        && old.memory.emulated_epc_bytes == new.memory.emulated_epc_bytes
}

/// Whether two results timed the same thing.
pub fn are_alike(old: &Measurement, new: &Measurement) -> bool {
    let (old_batch, new_batch) = (old.benchmark.batch, new.benchmark.batch);
    let batches_agree = match new.is_user_code() {
        // Natively a batch changes nothing. In an enclave, a benchmark that has none stays inside.
        true => new.runtime.is_native() || old_batch == new_batch,
        false => agree(old_batch, new_batch),
    };
    batches_agree && count_alike(old, new)
}

/// Whether a ratio shows a simulator's own costs, and the records differ in what those depend on: the
/// CPU, its mitigations, and the registers that each call saves.
pub fn simulators_differ(records: [&Record; 2], results: [&Measurement; 2]) -> bool {
    let runtime = &results[1].runtime;
    let [old_xfrm, new_xfrm] = records.map(|record| record.setting(&runtime.name, "xfrm"));
    let shows_costs = |ratio: Ratio| ratio.value.ln().abs() > SLIGHT_OVERHEAD;
    runtime.is_simulated()
        && !(share_a_machine(records[0], records[1]) && agree(old_xfrm, new_xfrm))
        && results
            .iter()
            .all(|result| result.pairing.ratio.is_some_and(shows_costs))
}
