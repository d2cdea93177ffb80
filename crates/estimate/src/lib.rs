//! Internal to sgx-bench: the cost model.
