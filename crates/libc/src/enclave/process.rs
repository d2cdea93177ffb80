//! What a program asks about its process and its system. The answers describe one thread on one CPU,
//! with an empty environment.

use core::ffi::{CStr, c_char, c_int, c_long};

use super::clocks::{MONOTONIC, Time, enclave_clock_gettime, enclave_clock_nanosleep};
use super::files::enclave_getrandom;
use super::refusal::{EAGAIN, EINVAL, ETIMEDOUT, error, refuse};

extern "C" fn zero() -> usize {
    0
}

extern "C" fn one() -> usize {
    1
}

aliases!(zero: enclave_getenv enclave_secure_getenv enclave_getauxval enclave_sched_yield
    enclave_sched_getcpu enclave_getuid enclave_geteuid enclave_getgid enclave_getegid);
// An enclave is destroyed without running anything, and never forks.
aliases!(zero: enclave_atexit enclave___cxa_atexit enclave___cxa_thread_atexit_impl
    enclave_pthread_atfork enclave___register_atfork);
aliases!(one: enclave_getpid enclave_gettid enclave_get_nprocs);

static NO_VARIABLES: usize = 0;

#[unsafe(export_name = "enclave_environ")]
static mut ENVIRONMENT: &usize = &NO_VARIABLES;

#[unsafe(export_name = "enclave___dso_handle")]
static OBJECT: usize = 0;

#[unsafe(no_mangle)]
extern "C" fn enclave_getpagesize() -> c_int {
    4096
}

#[unsafe(no_mangle)]
extern "C" fn enclave_sysconf(name: c_int) -> c_long {
    const PAGE_SIZE: c_int = 30;
    const CPUS_CONFIGURED: c_int = 83;
    const CPUS_ONLINE: c_int = 84;
    match name {
        PAGE_SIZE => enclave_getpagesize().into(),
        CPUS_CONFIGURED | CPUS_ONLINE => 1,
        _ => error(EINVAL).into(),
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn enclave_sched_getaffinity(_: c_int, bytes: usize, set: *mut u8) -> c_int {
    for place in 0..bytes {
        *set.add(place) = (place == 0).into();
    }
    0
}

/// The getrandom crate looks its function up at run time. Other callers expect that a name may be missing.
#[unsafe(no_mangle)]
unsafe extern "C" fn enclave_dlsym(_: usize, name: *const c_char) -> *const () {
    match CStr::from_ptr(name).to_bytes() {
        b"getrandom" => enclave_getrandom as *const (),
        _ => core::ptr::null(),
    }
}

/// Variadic integers travel in the same registers as fixed ones.
#[unsafe(no_mangle)]
unsafe extern "C" fn enclave_syscall(
    number: c_long,
    a: usize,
    b: usize,
    c: usize,
    d: usize,
) -> c_long {
    const GETPID: c_long = 39;
    const GETTID: c_long = 186;
    const FUTEX: c_long = 202;
    const CLOCK_GETTIME: c_long = 228;
    const GETRANDOM: c_long = 318;
    match number {
        GETPID | GETTID => 1,
        FUTEX => futex(a as *const u32, b as c_int, c as u32, d as *const Time).into(),
        CLOCK_GETTIME => enclave_clock_gettime(a as c_int, &mut *(b as *mut Time)).into(),
        GETRANDOM => enclave_getrandom(a as *mut u8, b) as c_long,
        _ => refuse(
            format_args!("`syscall` with number {number}"),
            "an enclave cannot make system calls",
        ),
    }
}

/// With one thread there is nobody to wake, and a wait can only time out.
unsafe fn futex(word: *const u32, operation: c_int, expected: u32, limit: *const Time) -> c_int {
    const WAIT: c_int = 0;
    const WAIT_BITSET: c_int = 9;
    let operation = operation & 0x7F;
    if !matches!(operation, WAIT | WAIT_BITSET) {
        return 0;
    }
    if *word != expected {
        return error(EAGAIN);
    }
    let Some(limit) = limit.as_ref() else {
        refuse(
            format_args!("`futex` to wait"),
            "the enclave has no other thread that could wake it",
        );
    };
    enclave_clock_nanosleep(MONOTONIC, (operation == WAIT_BITSET).into(), limit);
    error(ETIMEDOUT)
}

/// Saves the registers that a call preserves, the stack pointer and the return address.
#[unsafe(naked)]
#[unsafe(no_mangle)]
unsafe extern "C" fn enclave_setjmp() {
    core::arch::naked_asm!(
        "mov [rdi], rbx; mov [rdi + 8], rbp; mov [rdi + 16], r12",
        "mov [rdi + 24], r13; mov [rdi + 32], r14; mov [rdi + 40], r15",
        "lea rax, [rsp + 8]; mov [rdi + 48], rax",
        "mov rax, [rsp]; mov [rdi + 56], rax",
        "xor eax, eax; ret",
    )
}

#[unsafe(naked)]
#[unsafe(no_mangle)]
unsafe extern "C" fn enclave_longjmp() {
    core::arch::naked_asm!(
        "mov rbx, [rdi]; mov rbp, [rdi + 8]; mov r12, [rdi + 16]",
        "mov r13, [rdi + 24]; mov r14, [rdi + 32]; mov r15, [rdi + 40]",
        // A value of 0 is returned as 1.
        "mov eax, esi; cmp eax, 1; adc eax, 0",
        "mov rsp, [rdi + 48]; jmp [rdi + 56]",
    )
}

aliases!(enclave_setjmp: enclave__setjmp enclave___sigsetjmp);
aliases!(enclave_longjmp: enclave__longjmp enclave_siglongjmp enclave___longjmp_chk);
