//! A call that a signal handler can make return early.

use std::arch::naked_asm;
use std::ffi::{c_int, c_void};

use sgx_types::sgx_enclave_id_t;

use super::Ecall;
use crate::enclave::status;

static DEFAULT_CONTROL: u32 = 0x1F80;

/// Calls `function` with the first four arguments, having written to `resume_at` the stack pointer
/// with which [`resume`] returns in its place.
#[unsafe(naked)]
pub unsafe extern "C" fn resumable(
    _: sgx_enclave_id_t,
    _: c_int,
    _: *const c_void,
    _: *mut c_void,
    function: Ecall,
    resume_at: *mut usize,
) -> u32 {
    naked_asm!(
        ".cfi_startproc",
        ".irp register, rbp, rbx, r12, r13, r14, r15, rax",
        "push \\register",
        ".cfi_adjust_cfa_offset 8",
        ".endr",
        "mov [r9], rsp",
        "call r8",
        "add rsp, 56",
        ".cfi_adjust_cfa_offset -56",
        "ret",
        ".cfi_endproc",
    )
}

#[unsafe(naked)]
pub unsafe extern "C" fn resume() {
    naked_asm!(
        "cld",
        "fninit",
        "ldmxcsr [rip + {control}]",
        ".irp register, rax, r15, r14, r13, r12, rbx, rbp",
        "pop \\register",
        ".endr",
        "mov eax, {crashed}",
        "ret",
        control = sym DEFAULT_CONTROL,
        crashed = const status::CRASHED,
    )
}
