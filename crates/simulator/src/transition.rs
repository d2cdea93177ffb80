//! The transition: save all registers, switch stacks, call, and put everything back.

use std::arch::naked_asm;
use std::ffi::c_void;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::Result;
use sgx_bench_boundary::builtin::{Thread, Transition};

/// x87, SSE, AVX and AVX-512. The CPU leaves out those that it lacks.
const COMPONENTS: u32 = 0xE7;
/// Their size in the standard format, which is the larger.
const STATE_BYTES: usize = 2688;

static COMPACT: AtomicBool = AtomicBool::new(false);
/// The SSE control word that each side starts with.
static DEFAULT_CONTROL: u32 = 0x1F80;

/// Checks that the CPU has what the simulator needs. It must succeed before [`cross`] is called.
pub fn prepare() -> Result<()> {
    sgx_bench_machine::require_builtin_cpu()?;
    COMPACT.store(sgx_bench_machine::has_xsavec(), Ordering::Relaxed);
    Ok(())
}

/// Calls `target(thread, index, frame)` on `stack`, and writes to `left_at` where the caller's own
/// stack now ends.
///
/// # Safety
/// `stack` is the 16-byte aligned top of a stack that nothing else uses, `left_at` is writable, and
/// `target` may be called with those arguments.
#[unsafe(naked)]
pub unsafe extern "C" fn cross(
    thread: *mut Thread,
    index: usize,
    frame: *mut c_void,
    target: Transition,
    stack: usize,
    left_at: *mut usize,
) -> u32 {
    naked_asm!(
        ".cfi_startproc",
        "push rbp",
        ".cfi_def_cfa_offset 16",
        ".cfi_offset rbp, -16",
        "mov rbp, rsp",
        ".cfi_def_cfa_register rbp",
        "push rbx", "push r12", "push r13", "push r14", "push r15",
        ".cfi_offset rbx, -24", ".cfi_offset r12, -32", ".cfi_offset r13, -40",
        ".cfi_offset r14, -48", ".cfi_offset r15, -56",
        "sub rsp, {state_bytes}",
        "and rsp, -64",
        // XRSTOR faults unless the parts of the header that XSAVE leaves alone are zero.
        "xor eax, eax",
        ".irp offset, 512, 520, 528, 536, 544, 552, 560, 568",
        "mov [rsp + \\offset], rax",
        ".endr",
        "mov r10, rdx",
        "mov eax, {components}",
        "xor edx, edx",
        "cmp byte ptr [rip + {compact}], 0",
        "je 2f",
        "xsavec64 [rsp]",
        "jmp 3f",
        "2: xsave64 [rsp]",
        "3: ldmxcsr [rip + {control}]",
        "mov rdx, r10",
        "mov rbx, rsp",
        "mov [r9], rsp",
        "mov rsp, r8",
        "call rcx",
        "mov rsp, rbx",
        // Without it, a short call pays a pipeline flush for the control word that a longer one does not.
        "lfence",
        "mov r10d, eax",
        "mov eax, {components}",
        "xor edx, edx",
        "xrstor64 [rsp]",
        "mov eax, r10d",
        "lea rsp, [rbp - 40]",
        "pop r15", "pop r14", "pop r13", "pop r12", "pop rbx", "pop rbp",
        ".cfi_def_cfa rsp, 8",
        "ret",
        ".cfi_endproc",
        state_bytes = const STATE_BYTES,
        components = const COMPONENTS,
        compact = sym COMPACT,
        control = sym DEFAULT_CONTROL,
    )
}
