//! What a signal handler can know of its thread before it may use a thread-local.

use std::arch::asm;
use std::cell::OnceCell;
use std::ptr::null_mut;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicI32, AtomicPtr, AtomicUsize};

use sgx_bench_guest::{fs, set_fs};
use sgx_bench_simulator::Enclave;

const SIGNAL_STACK_BYTES: usize = 64 << 10;
const ARCH_SET_FS: usize = 0x1002;

/// What the handler knows of a thread. It is found by the thread's id, because a guest and Intel's
/// simulator swap thread-locals out. Watches form a list that only grows, and pass from ended threads to new ones.
#[derive(Default)]
pub struct Watch {
    /// 0 when it is free.
    thread: AtomicI32,
    segment_base: AtomicUsize,
    /// Under Intel's simulator, [`module_table`]'s first word before the ECALL.
    generation: AtomicUsize,
    /// The stack pointer to return to, or 0 while host code runs.
    pub resume_at: AtomicUsize,
    /// Under `sim-builtin`, the enclave of the ECALL.
    pub builtin: AtomicPtr<Enclave>,
    signal_stack: AtomicPtr<u8>,
    next: AtomicPtr<Watch>,
}

static WATCHES: AtomicPtr<Watch> = AtomicPtr::new(null_mut());
pub static INTEL_SIMULATOR: AtomicBool = AtomicBool::new(false);
/// Whether this process runs guests.
pub static GUESTS: AtomicBool = AtomicBool::new(false);

thread_local! {
    static OWN: OnceCell<Claim> = const { OnceCell::new() };
}

impl Watch {
    /// The calling thread's.
    #[inline]
    pub fn own() -> &'static Self {
        OWN.with(|own| own.get_or_init(Claim::new).0)
    }

    /// For a signal handler.
    pub fn find() -> Option<&'static Self> {
        // SAFETY: gettid has no effect.
        let thread = unsafe { raw_syscall(libc::SYS_gettid, 0, 0) } as i32;
        watches().find(|watch| watch.thread.load(Relaxed) == thread)
    }

    #[inline]
    pub fn before_ecall(&self) {
        if INTEL_SIMULATOR.load(Relaxed) {
            // SAFETY: the table is this thread's, and is never empty.
            self.generation.store(unsafe { *module_table() }, Relaxed);
        }
    }

    /// Runs `handler` with the thread's own thread-locals. A guest gets its own back if `handler` says that
    /// the interrupted code goes on.
    pub fn as_host(&self, handler: &mut dyn FnMut() -> bool) {
        let (base, found) = (
            self.segment_base.load(Relaxed),
            GUESTS.load(Relaxed).then(fs),
        );
        // SAFETY: what is put back is the thread's own. The handler is called through a pointer, so it finds
        // its thread-locals only then.
        unsafe {
            found.inspect(|_| set_fs(base));
            if INTEL_SIMULATOR.load(Relaxed) && self.resume_at.load(Relaxed) != 0 {
                // SDK 2.26 only overwrites two words. The base is set too, in case another moves it.
                raw_syscall(libc::SYS_arch_prctl, ARCH_SET_FS, base);
                asm!("mov fs:0, {}", in(reg) base, options(nostack));
                *module_table() = self.generation.load(Relaxed);
            }
            if std::hint::black_box(handler)() {
                found.inspect(|&found| set_fs(found));
            }
        }
    }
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

/// glibc's table of the calling thread's thread-local blocks. To give an enclave thread-locals of its
/// own, Intel's simulator overwrites this table's first word and the segment's.
#[inline]
fn module_table() -> *mut usize {
    let table;
    // SAFETY: glibc keeps the table's address in the segment's second word.
    unsafe { asm!("mov {}, fs:8", out(reg) table, options(nostack, readonly, preserves_flags)) };
    table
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
