//! Survives a crash in an enclave or in a guest. Each simulator, and hardware under an older kernel, turns
//! one in an enclave into a signal too. The handler abandons the call and makes it return as crashed.

mod resume;
mod watch;

use std::cell::Cell;
use std::ffi::{c_int, c_void};
use std::ptr::null_mut;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::compiler_fence;

use anyhow::Result;
use nix::sys::signal::{SaFlags, SigAction, SigHandler, SigSet, Signal, sigaction};
use sgx_bench_image::Registers;
use sgx_bench_simulator::Enclave;
use sgx_types::sgx_enclave_id_t;

use crate::enclave::status;
use resume::{resumable, resume};
use watch::{GUESTS, INTEL_SIMULATOR, Watch};

/// `sgx_ecall`.
pub type Ecall = unsafe extern "C" fn(sgx_enclave_id_t, c_int, *const c_void, *mut c_void) -> u32;

const SIGNALS: [Signal; 5] = [
    Signal::SIGSEGV,
    Signal::SIGILL,
    Signal::SIGBUS,
    Signal::SIGFPE,
    Signal::SIGTRAP,
];

#[derive(Clone, Copy, Debug)]
pub struct Fault {
    pub signal: Signal,
    pub registers: Registers,
    pub address: usize,
}

static EARLIER: OnceLock<nix::Result<Vec<SigAction>>> = OnceLock::new();

thread_local! {
    static FAULT: Cell<Option<Fault>> = const { Cell::new(None) };
}

pub fn install() -> Result<()> {
    let earlier = EARLIER.get_or_init(take_signals);
    earlier.as_ref().map(drop).map_err(|error| (*error).into())
}

pub fn expect_guests() -> Result<()> {
    GUESTS.store(true, Relaxed);
    install()
}

pub fn expect_intel_simulator() {
    INTEL_SIMULATOR.store(true, Relaxed);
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

/// Gives the profiler's handler, which has just been installed, its own thread-locals when it interrupts a
/// guest. The threads that a guest starts have none of the host's, and are not sampled.
pub fn shield_profiler() -> Result<()> {
    static PROFILER: OnceLock<SigHandler> = OnceLock::new();
    extern "C" fn on_sample(signal: c_int, info: *mut libc::siginfo_t, context: *mut c_void) {
        if let (Some(watch), Some(SigHandler::SigAction(profiler))) =
            (Watch::find(), PROFILER.get())
        {
            watch.as_host(&mut || {
                profiler(signal, info, context);
                true
            });
        }
    }
    if !GUESTS.load(Relaxed) {
        return Ok(());
    }
    let action = SigAction::new(
        SigHandler::SigAction(on_sample),
        SaFlags::SA_RESTART,
        SigSet::empty(),
    );
    // SAFETY: the handler does only what the profiler's does.
    let profiler = unsafe { sigaction(Signal::SIGPROF, &action) }?;
    PROFILER.get_or_init(|| profiler.handler());
    Ok(())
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
    let watch = Watch::own();
    let builtin = builtin.map_or(null_mut(), |enclave| std::ptr::from_ref(enclave).cast_mut());
    watch.builtin.store(builtin, Relaxed);
    watch.before_ecall();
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

/// Runs code that calls a guest. After a crash, what `work` owns is never dropped.
#[inline]
pub fn guarded<T, F: FnOnce() -> T>(work: F) -> Result<T, Fault> {
    unsafe extern "C" fn call<T, F: FnOnce() -> T>(
        _: sgx_enclave_id_t,
        _: c_int,
        _: *const c_void,
        job: *mut c_void,
    ) -> u32 {
        // SAFETY: it is the pair below.
        let (work, result) = unsafe { &mut *job.cast::<(Option<F>, Option<T>)>() };
        *result = work.take().map(|work| work());
        status::SUCCESS
    }
    let mut job = (Some(work), None);
    // SAFETY: the function uses only its last argument.
    unsafe { ecall(call::<T, F>, None, 0, 0, null_mut(), (&raw mut job).cast()) };
    job.1
        .ok_or_else(|| take_fault().expect("only a fault ends the call early"))
}

/// Runs the body of an OCALL. A fault in it is the host's own, and abandoning the ECALL would skip the
/// destructors of the host's frames.
#[inline]
pub fn in_host<T>(body: impl FnOnce() -> T) -> T {
    let watch = Watch::own();
    let resume_at = watch.resume_at.load(Relaxed);
    watch.resume_at.store(0, Relaxed);
    compiler_fence(SeqCst);
    let outcome = body();
    compiler_fence(SeqCst);
    watch.resume_at.store(resume_at, Relaxed);
    outcome
}

extern "C" fn on_fault(signal: c_int, info: *mut libc::siginfo_t, context: *mut c_void) {
    let Some(watch) = Watch::find().filter(|watch| watch.resume_at.load(Relaxed) != 0) else {
        return pass_on(signal);
    };
    // SAFETY: the kernel passes valid pointers. The thread is inside an ECALL of this enclave, so it is live.
    let (address, registers, builtin) = unsafe {
        let registers = &mut (*context.cast::<libc::ucontext_t>()).uc_mcontext.gregs;
        (
            (*info).si_addr() as usize,
            registers,
            watch.builtin.load(Relaxed).as_ref(),
        )
    };
    watch.as_host(&mut || {
        if matches!(signal, libc::SIGSEGV | libc::SIGBUS)
            && builtin.is_some_and(|enclave| enclave.page_in(address))
        {
            return true;
        }
        let [rip, rsp, rbp] = [libc::REG_RIP, libc::REG_RSP, libc::REG_RBP]
            .map(|name| registers[name as usize] as u64);
        FAULT.set(Signal::try_from(signal).ok().map(|signal| Fault {
            signal,
            registers: Registers { rip, rsp, rbp },
            address,
        }));
        registers[libc::REG_RSP as usize] = watch.resume_at.load(Relaxed) as libc::greg_t;
        registers[libc::REG_RIP as usize] =
            resume as unsafe extern "C" fn() as usize as libc::greg_t;
        false
    });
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
    use std::arch::asm;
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
        install().unwrap();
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
