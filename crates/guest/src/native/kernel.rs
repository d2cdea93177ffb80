//! What answers a guest's system calls natively. Nearly all go straight to Linux. The rest would change
//! the host's process, or show the guest what it cannot see in an enclave.

use std::ffi::OsStr;
use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStrExt;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use sgx_bench_workloads::PAGE_BYTES;
use syscalls::Sysno;

use super::gateway::system_call;
use super::regions::Regions;
use super::{Console, Launch};
use crate::call::{Call, Kernel, Stop, error};
use crate::driver::{Driver, Route};
use crate::paths::{self, Lookup, Paths};
use crate::process;

pub struct Native {
    regions: Regions,
    console: Arc<Console>,
    /// The host's allocator has the real break.
    heap: Range<usize>,
    program_break: AtomicUsize,
    /// For a confined guest.
    paths: Option<Paths>,
    /// Where its relative paths start, since the host has the real working folder.
    working_folder: Option<File>,
    relayed: bool,
    process: u32,
}

impl Native {
    pub fn new(
        driver: &mut Driver,
        regions: Regions,
        console: Arc<Console>,
        launch: Launch,
        relayed: bool,
    ) -> io::Result<Self> {
        use Sysno::*;
        let mut route = |calls: &[Sysno], route| {
            calls
                .iter()
                .for_each(|&call| driver.routes[call as usize] = route)
        };
        if !relayed {
            route(&Sysno::iter().collect::<Vec<_>>(), Route::Linux);
            route(
                &[&process::DEVICE_CALLS[..], &[write, writev]].concat(),
                Route::ByDescriptor,
            );
            route(&process::CALLS, Route::Kernel);
            route(
                &[
                    arch_prctl,
                    set_tid_address,
                    brk,
                    mmap,
                    munmap,
                    mremap,
                    clone,
                    clone3,
                ],
                Route::Kernel,
            );
        }
        if launch.confined {
            route(
                &[&paths::CALLS.concat()[..], &[getcwd, sched_getaffinity]].concat(),
                Route::Kernel,
            );
        }
        let paths = Paths::of(driver);
        let working_folder = OsStr::from_bytes(paths.working_folder());
        if !launch.confined {
            // A library OS may lack the folder, and a benchmark that needs it then fails by itself.
            let _ = std::env::set_current_dir(working_folder);
        }
        let heap = regions.zeros(launch.heap_bytes as usize)?;
        Ok(Self {
            regions,
            console,
            program_break: heap.start.into(),
            heap,
            working_folder: File::open(working_folder).ok(),
            paths: launch.confined.then_some(paths),
            relayed,
            process: std::process::id(),
        })
    }

    /// The C library calls it under a lock.
    fn set_break(&self, wanted: usize) -> usize {
        if self.heap.contains(&wanted) {
            let (kept, old) = (
                wanted.next_multiple_of(PAGE_BYTES),
                self.program_break.swap(wanted, Ordering::Relaxed),
            );
            // SAFETY: the guest has given these pages of its heap up.
            unsafe {
                if kept < old && libc::madvise(kept as _, old - kept, libc::MADV_DONTNEED) != 0 {
                    (kept as *mut u8).write_bytes(0, old - kept);
                }
            }
        }
        self.program_break.load(Ordering::Relaxed)
    }

    /// The arguments for a plain read of the workspace, with which Linux does what it would for the
    /// user's own program.
    fn plain_read(&self, call: &Call) -> Option<[usize; 6]> {
        let mut arguments = call.arguments;
        if call.path_argument()? != 1 || !self.paths.as_ref()?.is_plain_read(call) {
            return None;
        }
        if !call.is_from_descriptor() {
            arguments[0] = self.working_folder.as_ref()?.as_raw_fd() as usize;
        }
        Some(arguments)
    }

    /// Makes a call that maps or unmaps memory, and notes what is the guest's from now on.
    fn map(&self, call: &Call) -> isize {
        let [start, length, new_length, ..] = call.arguments;
        // SAFETY: it is the guest's own call.
        let result = unsafe { system_call(call.number, call.arguments) };
        match (call.name(), usize::try_from(result)) {
            (_, Err(_)) => {}
            (Some(Sysno::mmap), Ok(new)) => self.regions.note(new, length, true),
            (name, Ok(new)) => {
                self.regions.note(start, length, false);
                self.regions.note(
                    new,
                    if name == Some(Sysno::mremap) {
                        new_length
                    } else {
                        0
                    },
                    true,
                );
            }
        }
        result
    }
}

impl Kernel for Native {
    fn answer(&self, call: &Call) -> Result<Option<isize>, Stop> {
        use Sysno::*;
        let (name, mut arguments) = (call.name(), call.arguments);
        let is_others = match name {
            Some(kill | tgkill) => arguments[0] as u32 != self.process,
            // That of a child, which the guest has forked.
            Some(exit | exit_group) => std::process::id() != self.process,
            // These return elsewhere, or twice.
            name => matches!(name, Some(clone | clone3 | fork | vfork | rt_sigreturn)),
        };
        if is_others {
            return Ok(None);
        }
        if let Some(result) = self
            .answer_other_thread(call)
            .map_or_else(|| process::answer(call), |result| Ok(Some(result)))?
        {
            return Ok(Some(result));
        }
        // SAFETY: it is the guest's own call, at most with another start for a relative path.
        let relay = |arguments| unsafe { system_call(call.number, arguments) };
        if let Some(arguments) = self.plain_read(call) {
            return Ok(Some(relay(arguments)));
        }
        let lookup = self.paths.as_ref().and_then(|paths| paths.look_up(call));
        Ok(
            match (name, &self.paths, lookup.zip(call.path_argument())) {
                (_, _, Some((Lookup::Absent, _))) => Some(error(libc::ENOENT)),
                (_, _, Some((Lookup::Readable(path), argument))) => {
                    arguments[argument] = path.as_ptr().addr();
                    Some(relay(arguments))
                }
                (Some(getcwd | sched_getaffinity), Some(paths), _) => {
                    Some(process::describe(call, paths))
                }
                (Some(set_tid_address), ..) => {
                    // SAFETY: `gettid` has no effect.
                    Some(unsafe { system_call(gettid as usize, arguments) })
                }
                (Some(mmap | munmap | mremap), ..) => Some(self.map(call)),
                _ => self.relayed.then(|| relay(arguments)),
            },
        )
    }

    fn answer_other_thread(&self, call: &Call) -> Option<isize> {
        let first = call.arguments[0];
        match call.name()? {
            Sysno::brk => Some(self.set_break(first) as isize),
            Sysno::write | Sysno::writev if first <= 2 => Some(
                call.parts()
                    .map(|part| self.console.write(first, part))
                    .sum(),
            ),
            Sysno::rt_sigaction => process::answer(call).ok()?,
            _ => None,
        }
    }

    fn vdso(&self) -> usize {
        // SAFETY: it only looks a number up.
        unsafe { libc::getauxval(libc::AT_SYSINFO_EHDR) as usize }
    }
}
