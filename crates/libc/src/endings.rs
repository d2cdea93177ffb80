//! The functions that end a program. On both sides they fail the benchmark and say why.

use core::ffi::{CStr, c_char, c_int};

use crate::language::sgx_bench_fail;
use crate::status::cause;

#[unsafe(no_mangle)]
extern "C" fn both_abort() -> ! {
    sgx_bench_fail(&cause(format_args!("aborted")))
}

#[unsafe(no_mangle)]
extern "C" fn both_exit(code: c_int) -> ! {
    sgx_bench_fail(&cause(format_args!("called exit({code})")))
}

aliases!(both_exit: both__exit both__Exit both_quick_exit);

#[unsafe(no_mangle)]
unsafe extern "C" fn both___assert_fail(test: *const c_char, file: *const c_char, line: u32) -> ! {
    let (test, file) = (CStr::from_ptr(test), CStr::from_ptr(file));
    sgx_bench_fail(&cause(format_args!(
        "failed the assertion {test:?} in {file:?}, line {line}"
    )))
}

#[unsafe(no_mangle)]
extern "C" fn both___stack_chk_fail() -> ! {
    sgx_bench_fail(&cause(format_args!("overwrote its stack canary")))
}
