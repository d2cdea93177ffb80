//! Survives a crash inside an enclave. Each simulator, and hardware under an older kernel, turns one
//! into a signal. The handler abandons the ECALL and makes it return as crashed.

use std::arch::{asm, naked_asm};
use std::cell::{Cell, OnceCell};
use std::ffi::{c_int, c_void};
use std::ptr::null_mut;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicI32, AtomicPtr, AtomicUsize, compiler_fence};

use anyhow::Result;
use nix::sys::signal::{SaFlags, SigAction, SigHandler, Signal, sigaction};
use sgx_bench_simulator::Enclave;
use sgx_types::sgx_enclave_id_t;

use super::status;

/// `sgx_ecall`.
pub type Ecall = unsafe extern "C" fn(sgx_enclave_id_t, c_int, *const c_void, *mut c_void) -> u32;

const SIGNALS: [Signal; 5] = [
    Signal::SIGSEGV,
    Signal::SIGILL,
    Signal::SIGBUS,
    Signal::SIGFPE,
    Signal::SIGTRAP,
];
const SIGNAL_STACK_BYTES: usize = 64 << 10;
const ARCH_SET_FS: usize = 0x1002;

#[derive(Clone, Copy, Debug)]
pub struct Fault {
    pub signal: Signal,
    pub instruction: usize,
    pub address: usize,
}

/// What the handler knows of a thread. It is found by the thread's id, because Intel's simulator swaps
/// thread-locals out. Watches form a list that only grows, and pass from ended threads to new ones.
#[derive(Default)]
struct Watch {
    /// 0 when it is free.
    thread: AtomicI32,
    segment_base: AtomicUsize,
    /// Under Intel's simulator, [`module_table`]'s first word before the ECALL.
    generation: AtomicUsize,
    /// The stack pointer to return to, or 0 while host code runs.
    resume_at: AtomicUsize,
    /// Under `sim-builtin`, the enclave of the ECALL.
    builtin: AtomicPtr<Enclave>,
    signal_stack: AtomicPtr<u8>,
    next: AtomicPtr<Watch>,
}

static WATCHES: AtomicPtr<Watch> = AtomicPtr::new(null_mut());
static EARLIER: OnceLock<nix::Result<Vec<SigAction>>> = OnceLock::new();
static INTEL_SIMULATOR: AtomicBool = AtomicBool::new(false);
static DEFAULT_CONTROL: u32 = 0x1F80;

thread_local! {
    static OWN: OnceCell<Claim> = const { OnceCell::new() };
    static FAULT: Cell<Option<Fault>> = const { Cell::new(None) };
}

fn watches() -> impl Iterator<Item = &'static Watch> {
    // SAFETY: a link is null or a leaked box, which is changed only through atomics.
    let follow = |link: &AtomicPtr<Watch>| unsafe { link.load(Acquire).as_ref() };
    std::iter::successors(follow(&WATCHES), move |watch| follow(&watch.next))
}

struct Claim(&'static Watch);

impl Claim {
    #[cold]
    fn new() -> Self {
        let thread = nix::unistd::gettid().as_raw();
        let free = watches().find(|watch| {
            watch
                .thread
                .compare_exchange(0, thread, AcqRel, Relaxed)
                .is_ok()
        });
        let watch = free.unwrap_or_else(|| {
            let signal_stack = vec![0u8; SIGNAL_STACK_BYTES].leak().as_mut_ptr().into();
            let watch: &Watch = Box::leak(Box::new(Watch {
                thread: thread.into(),
                signal_stack,
                ..Watch::default()
            }));
            let _ = WATCHES.fetch_update(AcqRel, Acquire, |first| {
                watch.next.store(first, Relaxed);
                Some(std::ptr::from_ref(watch).cast_mut())
            });
            watch
        });
        let stack = libc::stack_t {
            ss_sp: watch.signal_stack.load(Relaxed).cast(),
            ss_flags: 0,
            ss_size: SIGNAL_STACK_BYTES,
        };
        let segment_base: usize;
        // SAFETY: the stack is never freed and is this thread's alone. By the x86-64 ABI, the segment's
        // first word is its own address.
        unsafe {
            libc::sigaltstack(&stack, null_mut());
            asm!("mov {}, fs:0", out(reg) segment_base, options(nostack, readonly));
        }
        watch.segment_base.store(segment_base, Relaxed);
        Self(watch)
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        let none = libc::stack_t {
            ss_sp: null_mut(),
            ss_flags: libc::SS_DISABLE,
            ss_size: 0,
        };
        // SAFETY: it only stops this thread from using the stack, before another gets it.
        unsafe { libc::sigaltstack(&none, null_mut()) };
        self.0.thread.store(0, Release);
    }
}

pub fn install(intel_simulator: bool) -> Result<()> {
    INTEL_SIMULATOR.store(intel_simulator, Relaxed);
    let earlier = EARLIER.get_or_init(take_signals);
    earlier.as_ref().map(drop).map_err(|error| (*error).into())
}

/// Puts the handler in place of any other, and returns those.
pub fn take_signals() -> nix::Result<Vec<SigAction>> {
    let action = SigAction::new(
        SigHandler::SigAction(on_fault),
        SaFlags::SA_ONSTACK,
        Signal::SIGPROF.into(),
    );
    // SAFETY: the handler allocates nothing, and takes no lock that the faulting code can hold.
    let take = |signal: &Signal| unsafe { sigaction(*signal, &action) };
    SIGNALS.iter().map(take).collect()
}

/// glibc's table of the calling thread's thread-local blocks. To give an enclave thread-locals of its
/// own, Intel's simulator overwrites this table's first word and the segment's.
#[inline]
fn module_table() -> *mut usize {
    let table;
    // SAFETY: glibc keeps the table's address in the segment's second word.
    unsafe { asm!("mov {}, fs:8", out(reg) table, options(nostack, readonly, preserves_flags)) };
    table
}

/// The fault that ended the calling thread's last crashed ECALL, if a signal told of it.
pub fn take_fault() -> Option<Fault> {
    FAULT.take()
}

/// `sgx_ecall`, which returns as crashed when it faults.
///
/// # Safety
/// The enclave is live, `table` is an OCALL table, and the frame's buffers are valid.
#[inline]
pub unsafe fn ecall(
    function: Ecall,
    builtin: Option<&Enclave>,
    enclave: sgx_enclave_id_t,
    index: c_int,
    table: *const c_void,
    frame: *mut c_void,
) -> u32 {
    let watch = OWN.with(|own| own.get_or_init(Claim::new).0);
    let builtin = builtin.map_or(null_mut(), |enclave| std::ptr::from_ref(enclave).cast_mut());
    watch.builtin.store(builtin, Relaxed);
    if INTEL_SIMULATOR.load(Relaxed) {
        // SAFETY: the table is this thread's, and is never empty.
        watch.generation.store(unsafe { *module_table() }, Relaxed);
    }
    // SAFETY: the caller's promise.
    let status = unsafe {
        resumable(
            enclave,
            index,
            table,
            frame,
            function,
            watch.resume_at.as_ptr(),
        )
    };
    watch.resume_at.store(0, Relaxed);
    status
}

/// Runs the body of an OCALL. A fault in it is the host's own, and abandoning the ECALL would skip the
/// destructors of the host's frames.
#[inline]
pub fn in_host<T>(body: impl FnOnce() -> T) -> T {
    let watch = OWN.with(|own| own.get_or_init(Claim::new).0);
    let resume_at = watch.resume_at.load(Relaxed);
    watch.resume_at.store(0, Relaxed);
    compiler_fence(SeqCst);
    let outcome = body();
    compiler_fence(SeqCst);
    watch.resume_at.store(resume_at, Relaxed);
    outcome
}

/// Calls `function` with the first four arguments, having written to `resume_at` the stack pointer
/// with which [`resume`] returns in its place.
#[unsafe(naked)]
unsafe extern "C" fn resumable(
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
unsafe extern "C" fn resume() {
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

/// A system call that touches no thread-local.
///
/// # Safety
/// As for that system call.
unsafe fn raw_syscall(number: libc::c_long, first: usize, second: usize) -> usize {
    let result;
    // SAFETY: the caller's promise, and the clobbers are those of SYSCALL.
    unsafe {
        asm!("syscall", inlateout("rax") number as usize => result, in("rdi") first, in("rsi") second, out("rcx") _, out("r11") _, options(nostack));
    }
    result
}

extern "C" fn on_fault(signal: c_int, info: *mut libc::siginfo_t, context: *mut c_void) {
    // SAFETY: gettid has no effect. What is put back is the thread's own, and the kernel passes valid
    // pointers.
    unsafe {
        let thread = raw_syscall(libc::SYS_gettid, 0, 0) as i32;
        let inside = |watch: &&Watch| {
            watch.thread.load(Relaxed) == thread && watch.resume_at.load(Relaxed) != 0
        };
        let Some(watch) = watches().find(inside) else {
            return pass_on(signal);
        };
        if INTEL_SIMULATOR.load(Relaxed) {
            // SDK 2.26 only overwrites the two words. The base is set too, in case another moves it.
            let base = watch.segment_base.load(Relaxed);
            raw_syscall(libc::SYS_arch_prctl, ARCH_SET_FS, base);
            asm!("mov fs:0, {}", in(reg) base, options(nostack));
            *module_table() = watch.generation.load(Relaxed);
        }
        recover(
            watch,
            signal,
            (*info).si_addr() as usize,
            &mut (*context.cast::<libc::ucontext_t>()).uc_mcontext.gregs,
        );
    }
}

/// Not inlined, so that no thread-local's address is worked out before the segment base is put back.
#[inline(never)]
fn recover(watch: &Watch, signal: c_int, address: usize, registers: &mut [libc::greg_t]) {
    // SAFETY: the thread is inside an ECALL of this enclave, so it is live.
    let builtin = unsafe { watch.builtin.load(Relaxed).as_ref() };
    if matches!(signal, libc::SIGSEGV | libc::SIGBUS)
        && builtin.is_some_and(|enclave| enclave.page_in(address))
    {
        return;
    }
    let instruction = registers[libc::REG_RIP as usize] as usize;
    FAULT.set(Signal::try_from(signal).ok().map(|signal| Fault {
        signal,
        instruction,
        address,
    }));
    registers[libc::REG_RSP as usize] = watch.resume_at.load(Relaxed) as libc::greg_t;
    registers[libc::REG_RIP as usize] = resume as unsafe extern "C" fn() as usize as libc::greg_t;
}

/// The fault is the host's own: it happens again on return, with the earlier handler in place.
fn pass_on(number: c_int) {
    let earlier = EARLIER.get().and_then(|earlier| earlier.as_ref().ok());
    for (signal, action) in SIGNALS.iter().zip(earlier.into_iter().flatten()) {
        if *signal as c_int == number {
            // SAFETY: it is the handler that was installed before ours.
            let _ = unsafe { sigaction(*signal, action) };
        }
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::process::ExitStatusExt;

    use super::*;

    /// Faults as an enclave for index 0, and in an OCALL for index 1.
    unsafe extern "C" fn fault(
        _: sgx_enclave_id_t,
        index: c_int,
        _: *const c_void,
        _: *mut c_void,
    ) -> u32 {
        // SAFETY: the first page is never mapped, so the store faults and changes nothing.
        let crash = || unsafe { asm!("mov qword ptr [8], 1") };
        if index == 0 {
            crash()
        } else {
            in_host(crash)
        }
        status::SUCCESS
    }

    #[test]
    fn a_fault_inside_fails_the_ecall_and_one_in_an_ocall_ends_the_process() {
        install(false).unwrap();
        // SAFETY: the function uses none of its pointers.
        let call = |index| unsafe { ecall(fault, None, 0, index, null_mut(), null_mut()) };
        assert_eq!(call(0), status::CRASHED);
        if std::env::var_os("CRASH_IN_OCALL").is_some() {
            call(1);
            return;
        }
        let child = std::process::Command::new(std::env::current_exe().unwrap())
            .arg("a_fault_inside")
            .env("CRASH_IN_OCALL", "1")
            .output();
        assert_eq!(child.unwrap().status.signal(), Some(libc::SIGSEGV));
    }
}
