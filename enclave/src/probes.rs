//! Workloads that misbehave on purpose. They are only in the image that the tests use.

use alloc::boxed::Box;
use alloc::vec::Vec;
use core::arch::asm;
use core::hint::black_box;

use sgx_bench_boundary::{Ecall, OCALL_NAMES};
use sgx_bench_workloads::{no_evidence, repeat, List, Outside, Result, Workload};

use crate::image::proxies::sgx_ocall;

pub const WORKLOADS: &List = &[
    ("cpuid", |_, _| each(probe_cpuid)),
    ("syscall", |_, _| each(probe_syscall)),
    ("rdtsc", |_, _| each(probe_rdtsc)),
    ("panic", |_, _| each(|| panic!("the probe panics"))),
    ("crash", |_, _| each(probe_crash)),
    ("overflow_stack", |_, _| {
        each(|| drop(black_box(probe_recursion(0))))
    }),
    ("exhaust_heap", |_, _| each(probe_heap)),
    ("leak", |_, _| {
        each(|| core::mem::forget(black_box(alloc::vec![0_u8; 1000])))
    }),
    ("foreign_ocall", foreign_ocall),
    ("addresses", addresses),
    ("registers", registers),
];

fn each(probe: fn()) -> Result<Box<dyn Workload>> {
    let step = move |_: &mut (), _| {
        probe();
        Ok(())
    };
    repeat((), step, no_evidence)
}

#[inline(never)]
fn probe_cpuid() {
    // SAFETY: it changes only the registers that are declared or saved.
    unsafe { asm!("push rbx", "cpuid", "pop rbx", inout("eax") 0 => _, out("ecx") _, out("edx") _) }
}

#[inline(never)]
fn probe_syscall() {
    // SAFETY: getpid has no effect, and the registers that it changes are declared.
    unsafe { asm!("syscall", inout("rax") 39 => _, out("rcx") _, out("r11") _) }
}

#[inline(never)]
fn probe_rdtsc() {
    // SAFETY: it changes only the registers that are declared.
    unsafe { asm!("rdtsc", out("eax") _, out("edx") _) }
}

#[inline(never)]
fn probe_crash() {
    // SAFETY: the first page is never mapped, so the store faults and changes nothing.
    unsafe { asm!("mov qword ptr [8], 1") }
}

#[inline(never)]
fn probe_recursion(depth: u64) -> Box<u64> {
    let frame = black_box([depth; 64]);
    if depth == u64::MAX {
        return Box::new(0);
    }
    let below = probe_recursion(depth + 1);
    black_box(frame);
    below
}

fn probe_heap() {
    loop {
        core::mem::forget(black_box(Vec::<u8>::with_capacity(1 << 16)));
    }
}

/// The evidence is the status of an OCALL just past the suite's own.
fn foreign_ocall(_: [u64; 4], _: &'static dyn Outside) -> Result<Box<dyn Workload>> {
    repeat(
        (),
        |_, _| Ok(()),
        |_| {
            // SAFETY: the host refuses the index before it looks at the argument.
            let status = unsafe { sgx_ocall(OCALL_NAMES.len() as u32, core::ptr::null_mut()) };
            Ok(alloc::vec![u64::from(status).to_le_bytes().to_vec()])
        },
    )
}

/// The evidence is an address each on the stack, on the heap and in the code.
fn addresses(_: [u64; 4], _: &'static dyn Outside) -> Result<Box<dyn Workload>> {
    repeat(
        Box::new(0u8),
        |_, _| Ok(()),
        |heap| {
            let local = black_box(Ecall::Empty);
            let places = [
                &local as *const Ecall as usize,
                &**heap as *const u8 as usize,
                probe_cpuid as fn() as usize,
            ];
            Ok(places
                .iter()
                .map(|place| place.to_le_bytes().to_vec())
                .collect())
        },
    )
}

/// Changes the rounding mode and a vector register, makes an OCALL, and leaves without putting them
/// back. It fails unless the OCALL kept both.
fn registers(_: [u64; 4], _: &'static dyn Outside) -> Result<Box<dyn Workload>> {
    const ROUND_TO_ZERO: u32 = 0x7F80;
    const MARK: u64 = 0x1122_3344_5566_7788;
    let step = |_: &mut (), _| {
        let (mut control, mark): (u32, u64);
        control = ROUND_TO_ZERO;
        // SAFETY: the OCALL takes no argument and its clobbers are declared. The changed rounding mode is
        // the point; no floating-point arithmetic follows it inside.
        unsafe {
            asm!(
                "ldmxcsr [r12]", "movq xmm15, rax", "call {ocall}", "stmxcsr [r12]", "movq rax, xmm15",
                ocall = sym sgx_ocall, in("r12") &mut control, inout("rax") MARK => mark,
                in("edi") 0, in("rsi") 0, clobber_abi("C"),
            );
        }
        (control == ROUND_TO_ZERO && mark == MARK)
            .then_some(())
            .ok_or_else(|| "the OCALL lost state".into())
    };
    repeat((), step, no_evidence)
}
