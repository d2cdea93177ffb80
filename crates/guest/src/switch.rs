//! The ways into a guest and out of it. A guest has its own stack and its own thread-locals, which the
//! base of the FS segment points to.

use core::arch::{asm, naked_asm};
use core::cell::Cell;
use core::mem::offset_of;

use crate::call::RED_ZONE_BYTES;
use crate::driver::{Driver, Route, SYSCALL_BYTES, SYSTEM_CALLS};

/// SSE, AVX and AVX-512, which a system call leaves unchanged. The CPU leaves out those that it lacks.
const VECTOR_STATE: u32 = 0xE6;
const VECTOR_STATE_BYTES: usize = 2688;

#[derive(Default)]
#[repr(C)]
pub struct Switch {
    host_stack: Cell<usize>,
    pub host_fs: Cell<usize>,
    pub guest_fs: Cell<usize>,
    /// Where the guest's stack is free.
    pub guest_stack: Cell<usize>,
}

/// The base of FS. Call it only where [`is_supported`](crate::native::is_supported) holds.
pub fn fs() -> usize {
    let base;
    // SAFETY: it only reads a register. No guest is loaded where the kernel forbids the instruction.
    unsafe { asm!("rdfsbase {}", out(reg) base, options(nostack, preserves_flags)) };
    base
}

/// # Safety
/// No thread-local is used except those that belong to `base`, until the old base is back.
pub unsafe fn set_fs(base: usize) {
    // SAFETY: the caller's promise.
    unsafe { asm!("wrfsbase {}", in(reg) base, options(nostack, preserves_flags)) };
}

impl Switch {
    /// Runs `work` with the guest's stack and thread-locals. `None` if it was cut short by [`escape`].
    ///
    /// # Safety
    /// `work` uses none of the host's thread-locals, and `guest_stack` is the top of a free stack.
    #[inline]
    pub unsafe fn run<T, F: FnMut() -> T>(&self, work: F) -> Option<T> {
        extern "C" fn in_guest<T, F: FnMut() -> T>((work, result): &mut (F, Option<T>)) {
            *result = Some(work());
        }
        let mut job = (work, None);
        // SAFETY: the caller's promise, and the function takes that argument.
        unsafe { enter((&raw mut job).cast(), in_guest::<T, F> as _, self) };
        job.1
    }
}

#[unsafe(naked)]
unsafe extern "C" fn enter(argument: *mut (), function: *const (), switch: &Switch) {
    naked_asm!(
        ".cfi_startproc",
        "push rbp",
        ".cfi_def_cfa_offset 16",
        ".cfi_offset rbp, -16",
        "mov rbp, rsp",
        ".cfi_def_cfa_register rbp",
        "push rbx", "push r12", "push r13", "push r14", "push r15",
        "mov rbx, rdx",
        "mov [rbx + {host_stack}], rsp",
        "rdfsbase rax",
        "mov [rbx + {host_fs}], rax",
        "mov rax, [rbx + {guest_fs}]",
        "wrfsbase rax",
        "mov rsp, [rbx + {guest_stack}]",
        "call rsi",
        "mov rdi, rbx",
        "jmp {escape}",
        ".cfi_endproc",
        host_stack = const offset_of!(Switch, host_stack),
        host_fs = const offset_of!(Switch, host_fs),
        guest_fs = const offset_of!(Switch, guest_fs),
        guest_stack = const offset_of!(Switch, guest_stack),
        escape = sym escape,
    )
}

/// Returns from the [`Switch::run`] that is under way, and leaves the frames since then as they are.
///
/// # Safety
/// One is under way on this thread, and those frames hold nothing that must be dropped.
#[unsafe(naked)]
pub unsafe extern "C" fn escape(switch: &Switch) -> ! {
    naked_asm!(
        "mov rax, [rdi + {host_fs}]",
        "wrfsbase rax",
        "mov rsp, [rdi + {host_stack}]",
        "pop r15", "pop r14", "pop r13", "pop r12", "pop rbx", "pop rbp",
        "ret",
        host_stack = const offset_of!(Switch, host_stack),
        host_fs = const offset_of!(Switch, host_fs),
    )
}

/// Where each rewritten system call jumps. Like SYSCALL, it changes only RAX, RCX and R11. A call that
/// is left to Linux is made by the trampoline, because `clone` returns on another stack.
///
/// # Safety
/// Only a trampoline may jump here.
#[unsafe(naked)]
pub unsafe extern "C" fn handler() {
    naked_asm!(
        "lea rsp, [rsp - {red_zone}]",
        "pushfq",
        "cmp rax, {system_calls}",
        "jae 4f",
        "cmp byte ptr [r11 + rax + {routes}], {linux}",
        "jb 4f",
        "je 2f",
        "cmp edi, 2",
        "jbe 4f",
        "2: sub rcx, {syscall_bytes}",
        "3: popfq",
        "lea rsp, [rsp + {red_zone}]",
        "jmp rcx",
        "4:",
        ".irp register, rcx, rbp, rax, r9, r8, r10, rdx, rsi, rdi",
        "push \\register",
        ".endr",
        "mov rbp, rsp",
        "sub rsp, {state_bytes}",
        "and rsp, -64",
        // XRSTOR faults unless the parts of the header that XSAVE leaves alone are zero.
        "xor edx, edx",
        ".irp offset, 512, 520, 528, 536, 544, 552, 560, 568",
        "mov [rsp + \\offset], rdx",
        ".endr",
        "mov eax, {state}",
        "xsave64 [rsp]",
        "mov rdi, [r11 + {guest}]",
        "mov rsi, rbp",
        "call {dispatch}",
        "mov eax, {state}",
        "xor edx, edx",
        "xrstor64 [rsp]",
        "mov rsp, rbp",
        ".irp register, rdi, rsi, rdx, r10, r8, r9, rax, rbp, rcx",
        "pop \\register",
        ".endr",
        "jmp 3b",
        red_zone = const RED_ZONE_BYTES,
        system_calls = const SYSTEM_CALLS,
        routes = const offset_of!(Driver, routes),
        guest = const offset_of!(Driver, guest),
        linux = const Route::Linux as u8,
        syscall_bytes = const SYSCALL_BYTES,
        state_bytes = const VECTOR_STATE_BYTES,
        state = const VECTOR_STATE,
        dispatch = sym crate::guest::dispatch,
    )
}
