//! A loaded guest: starting it, calling into it, and the system calls that both sides answer alike.

use alloc::rc::Rc;
use alloc::string::String;
use alloc::vec::Vec;
use core::arch::asm;
use core::cell::{Cell, RefCell};
use core::convert::Infallible;
use core::ffi::{CStr, c_void};
use core::ptr::null_mut;

use libc::Elf64_Ehdr;
use sgx_bench_workloads::PAGE_BYTES;
use syscalls::Sysno;

use crate::call::{Call, Kernel, Stop};
use crate::choice::{Choice, Declared, Search};
use crate::driver::{Driver, SYSCALL_BYTES, calls};
use crate::entry::{Entry, Routine};
use crate::switch::{self, Switch};

const ARCH_SET_FS: usize = 0x1002;

/// What a started guest has offered.
#[derive(Clone, Copy)]
pub(crate) enum Offer {
    Entries(*const &'static Entry),
    Routine(Routine),
}

pub struct Guest {
    driver: *mut Driver,
    switch: Switch,
    search: RefCell<Search>,
    pub(crate) offer: Cell<Option<Offer>>,
    /// The state of the last set-up, until it is torn down.
    pub(crate) state: Cell<Option<(&'static Entry, *mut c_void)>>,
    /// It stays set after a crash.
    running: Cell<bool>,
    stop: RefCell<Option<Stop>>,
    kernel: Rc<dyn Kernel>,
}

impl Guest {
    /// # Safety
    /// `driver` is that of a guest that has not run. It and the stack below `stack_top` are this value's
    /// alone, and last as long as `kernel`.
    pub unsafe fn new(driver: *mut Driver, stack_top: usize, kernel: Rc<dyn Kernel>) -> Rc<Self> {
        let guest = Rc::new(Self {
            driver,
            switch: Switch::default(),
            search: RefCell::default(),
            offer: Cell::new(None),
            state: Cell::new(None),
            running: Cell::new(false),
            stop: RefCell::new(None),
            kernel,
        });
        guest.switch.guest_stack.set(stack_top & !15);
        // SAFETY: the caller's promise.
        unsafe {
            (*driver).handler = switch::handler as *const () as usize;
            (*driver).guest = Rc::as_ptr(&guest) as usize;
        }
        guest
    }

    pub fn driver(&self) -> &Driver {
        // SAFETY: it lasts as long as the kernel, and the guest changes it only while we call it.
        unsafe { &*self.driver }
    }

    pub fn declared(&self) -> Declared {
        self.search.borrow().declared.clone()
    }

    /// Starts the program as Linux would, and lets it run until it offers the chosen benchmark.
    pub(crate) fn start(&self, choice: Choice) -> Result<Offer, Stop> {
        self.search.borrow_mut().choice = choice;
        // The C library's start-up reads its canary there, until it has thread-locals of its own.
        self.switch.guest_fs.set(switch::fs());
        let words = self.first_stack();
        let stack = (self.switch.guest_stack.get() - size_of_val(&*words)) & !15;
        self.switch.guest_stack.set(stack);
        let start = self.driver().base() + self.driver().addresses.start;
        // SAFETY: the stack is the guest's, and a program starts with those words on it.
        let Err(stop) = unsafe {
            words.as_ptr().copy_to(stack as *mut usize, words.len());
            self.call::<Infallible>(|| asm!("mov rsp, {}", "jmp {}", in(reg) stack, in(reg) start, in("rdx") 0, options(noreturn)))
        };
        self.running.set(self.offer.get().is_none());
        self.offer
            .get()
            .ok_or_else(|| match (stop, self.search.borrow().found) {
                (Stop::Exited(0), true) => Stop::Skipped("it never calls `iter`".into()),
                (stop, _) => stop,
            })
    }

    /// The count of arguments, the arguments, the environment and the auxiliary vector.
    fn first_stack(&self) -> Vec<usize> {
        let (driver, base) = (self.driver(), self.driver().base());
        let [_, arguments, environment] = driver.lists();
        let pointers = |list: Vec<&CStr>| -> Vec<usize> {
            list.iter()
                .map(|text| text.as_ptr().addr())
                .chain([0])
                .collect()
        };
        // SAFETY: the first segment of a static PIE starts with its header.
        let header = unsafe { &*(base as *const Elf64_Ehdr) };
        let auxiliary = [
            (libc::AT_PHDR, base + header.e_phoff as usize),
            (libc::AT_PHENT, header.e_phentsize.into()),
            (libc::AT_PHNUM, header.e_phnum.into()),
            (libc::AT_PAGESZ, PAGE_BYTES),
            (libc::AT_CLKTCK, 100),
            (libc::AT_SECURE, 0),
            (libc::AT_RANDOM, driver.strings.as_ptr().addr()),
            (libc::AT_SYSINFO_EHDR, self.kernel.vdso()),
            (libc::AT_NULL, 0),
        ];
        let auxiliary = auxiliary.map(|(key, value)| [key as usize, value]).concat();
        [
            [arguments.len()].into(),
            pointers(arguments),
            pointers(environment),
            auxiliary,
        ]
        .concat()
    }

    /// Runs `work` as a part of the guest, below the frames that the guest has left.
    ///
    /// # Safety
    /// `work` calls only the guest's functions, as they may be called.
    #[inline]
    pub(crate) unsafe fn call<T>(&self, work: impl FnMut() -> T) -> Result<T, Stop> {
        if !self.running.replace(true)
            // SAFETY: the caller's promise, and nothing else uses the stack while `running` is set.
            && let Some(result) = unsafe { self.switch.run(work) }
        {
            self.running.set(false);
            return Ok(result);
        }
        let stop = self.stop.borrow().clone();
        Err(stop.unwrap_or_else(|| Stop::Failed("it has crashed".into())))
    }

    /// Calls a function of the guest's so many times.
    ///
    /// # Safety
    /// It takes this argument, or none.
    #[inline]
    pub(crate) unsafe fn repeat(
        &self,
        function: usize,
        argument: *mut c_void,
        count: u64,
    ) -> Result<(), Stop> {
        let repeat = self.driver().base() + self.driver().addresses.repeat;
        // SAFETY: the caller's promise, and `driver.c` has this signature.
        unsafe {
            let repeat: extern "C" fn(usize, *mut c_void, u64) = core::mem::transmute(repeat);
            self.call(|| repeat(function, argument, count))
        }
    }

    /// Makes system calls that do nothing, to show what handling one costs us.
    pub fn call_nothing(&self, count: u64) -> Result<(), Stop> {
        // SAFETY: it takes nothing.
        unsafe {
            self.repeat(
                self.driver().base() + self.driver().addresses.nothing,
                null_mut(),
                count,
            )
        }
    }

    /// Asks glibc's allocator to give its free pages back.
    pub fn trim(&self) -> Result<(), Stop> {
        let trim = self.driver().addresses.trim;
        // SAFETY: it takes the number of bytes to keep, and is not called if it is absent.
        unsafe { self.repeat(self.driver().base() + trim, null_mut(), (trim != 0).into()) }
    }

    /// The result of a call, or `None` for Linux to make it. It is an error to leave the guest: with
    /// why it cannot go on, or with `None` when it has made its offer.
    #[inline(never)]
    fn answer(&self, call: &Call) -> Result<Option<isize>, Option<Stop>> {
        let [first, second, third, ..] = call.arguments;
        let offer = match call.number {
            calls::NOTHING => return Ok(Some(0)),
            calls::ENTER => {
                return Ok(Some(
                    self.search
                        .borrow_mut()
                        .enter(call.buffer(0, second))
                        .into(),
                ));
            }
            calls::DECLARE => {
                let wanted = self
                    .search
                    .borrow_mut()
                    .declare(call.buffer(0, second), third as u64);
                return Ok(Some(wanted.into()));
            }
            calls::SKIP => Err(Stop::Skipped(
                String::from_utf8_lossy(call.buffer(0, second)).into(),
            ))?,
            calls::ENTRIES => Offer::Entries(first as _),
            // SAFETY: the stand-in passes a routine.
            calls::MEASURE => Offer::Routine(unsafe { *(first as *const Routine) }),
            _ if call.name() == Some(Sysno::arch_prctl) && first == ARCH_SET_FS => {
                self.switch.guest_fs.set(second);
                return Ok(Some(0));
            }
            _ => {
                let result = self.kernel.answer(call)?;
                if result.is_none() && matches!(call.name(), Some(Sysno::clone | Sysno::clone3)) {
                    // SAFETY: every guest is in an `Rc`. Its threads may run until the process ends.
                    unsafe { Rc::increment_strong_count(self) };
                }
                return Ok(result);
            }
        };
        self.offer.set(Some(offer));
        self.switch
            .guest_stack
            .set(core::ptr::from_ref(call).addr() & !15);
        Err(None)
    }
}

/// What the handler calls, with the guest's thread-locals.
pub(crate) extern "C" fn dispatch(guest: &Guest, call: &mut Call) {
    let switch = &guest.switch;
    let result = if switch::fs() == switch.guest_fs.get() {
        // SAFETY: `answer` is not inlined, so it finds its thread-locals only after the first swap. The
        // guest's first thread runs only within `Switch::run`, and this frame has nothing left to drop.
        unsafe {
            switch::set_fs(switch.host_fs.get());
            let result = guest.answer(call).unwrap_or_else(|stop| {
                guest.stop.replace(stop);
                switch::escape(switch)
            });
            switch::set_fs(switch.guest_fs.get());
            result
        }
    } else {
        guest.kernel.answer_other_thread(call)
    };
    match result {
        Some(result) => call.number = result as usize,
        None => call.resume -= SYSCALL_BYTES,
    }
}
