//! What a reader must know of a figure because of the enclave runtime that measured it.

use crate::assets::Backend;
use crate::work::{Capabilities, Needs};

pub fn note(backend: Backend, needs: &Needs) -> Option<String> {
    let (builtin, simulated) = (backend == Backend::Builtin, backend != Backend::Hardware);
    let instructions = needs.uses(Capabilities::SEALING | Capabilities::REPORTS);
    let mutex = needs.uses(Capabilities::SLEEPING_MUTEX);
    let notes = [
        (
            needs
                .emulated_epc_bytes
                .is_some_and(sgx_bench_simulator::needs_userfaultfd),
            "An emulated EPC of this size faults through userfaultfd, so a fault takes another time than in a small one.",
        ),
        (
            needs.uses(Capabilities::UNTOUCHED_PAGES),
            "An SDK enclave's pages were added when it was created, so it takes no fault here. \
             Native code does.",
        ),
        (
            instructions && builtin,
            "sim-builtin does this in software of its own, not with the SDK's function. It \
             counts the EGETKEY or EREPORT instruction that hardware would execute, and leaves \
             its cost out.",
        ),
        (
            instructions && backend == Backend::IntelSimulator,
            "Intel's simulator does EGETKEY and EREPORT in software, so their cost on hardware \
             is left out.",
        ),
        (
            needs.uses(Capabilities::SEALING) && !builtin,
            "The SDK has an AES-GCM of its own and the baseline uses ring's, so the ratio also \
             compares those libraries.",
        ),
        (
            mutex && builtin,
            "sim-builtin has a mutex of its own, which sleeps and wakes when the SDK's does.",
        ),
        (
            mutex && simulated && needs.threads > 1,
            "How often a thread must sleep depends on how long an OCALL takes, so hardware gives \
             another count of OCALLs.",
        ),
    ];
    let notes: Vec<_> = notes
        .into_iter()
        .filter_map(|(applies, note)| applies.then_some(note))
        .collect();
    (!notes.is_empty()).then(|| notes.join(" "))
}
