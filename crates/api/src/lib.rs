//! Marks a function as a benchmark for `sgx-bench run --crate`.
//!
//! The function is the set-up, which is not timed. The closure that it returns is one operation.
//!
//! ```ignore
//! #[sgx_bench_api::bench]
//! fn sign_token() -> impl FnMut() -> String {
//!     let key = test_key();
//!     move || my_service::sign_token(&key, "alice")
//! }
//! ```
//!
//! | Option | Meaning |
//! |---|---|
//! | `sizes = [64, 4096]` | One benchmark for each size. The function takes the size as a `usize` |
//! | `bytes = 4096` or `bytes = size` | The bytes that an operation processes, for throughput |
//! | `input = 4096` or `input = size` | The bytes that are copied into the enclave for each operation. 0 says that the data is already inside |
//! | `output = 64` or `output = size` | The bytes that are copied out for each operation |
//! | `batch = 64` | The operations in one ECALL. The default is 1 |
//! | `check` | The first operation's result must print the same with `{:?}` natively and in the enclave |

#[doc(hidden)]
pub mod __private;

pub use sgx_bench_api_macros::bench;

/// Exports a benchmark's entry under a name that sgx-bench looks for in the compiled code.
#[doc(hidden)]
#[macro_export]
macro_rules! __register {
    ($name:literal, $function:ident, $wrapper:ident, ($($size:ident)?), $($options:tt)*) => {
        const _: () = {
            extern "C" fn __sgx_bench_set_up(_size: usize) -> $crate::__private::State {
                $(let $size = _size;)?
                $crate::__private::$wrapper(|| $function($($size)?))
            }
            #[export_name = concat!("sgx_bench_entry_", $name, ".", module_path!(), ".", line!())]
            static __SGX_BENCH_ENTRY: $crate::__private::Entry =
                $crate::__private::Entry::new(__sgx_bench_set_up) $($options)*;
        };
    };
}
