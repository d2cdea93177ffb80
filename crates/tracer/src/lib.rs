//! Internal to sgx-bench: what a native process asks of the kernel.
