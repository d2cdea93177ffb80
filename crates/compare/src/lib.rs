//! Internal to sgx-bench: the regression gate.
