//! Which option helps when a user's own code runs out of memory in an enclave.

use sgx_bench_text::units::bytes;

use crate::work::Linked;

/// Adds the remedy to the cause of a failure. `unexplained` says that the enclave crashed in a runtime
/// that cannot tell where.
pub fn with_advice(cause: String, linked: Linked, unexplained: bool) -> String {
    let heap = format!("--heap above {}", bytes(linked.heap_bytes));
    let stack = format!("--stack above {}", bytes(linked.stack_bytes));
    let cause = cause.trim_end_matches('.');
    if cause.contains("heap") && cause.contains("exhausted") {
        format!("{cause}. Raise {heap}")
    } else if cause.contains("stack overflowed") {
        format!("{cause}. Raise {stack}")
    } else if unexplained {
        format!("{cause}. If it ran out of memory, raise {stack} or {heap}")
    } else {
        cause.into()
    }
}
