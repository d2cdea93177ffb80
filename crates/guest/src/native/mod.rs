//! A guest in an ordinary process: the host, or a worker.

mod console;
mod gateway;
mod kernel;
mod regions;
mod rehearsal;

use std::io;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

use sgx_bench_workloads::{Answer, Error, Result, Workload};

use crate::benchmark::Benchmark;
use crate::call::Kernel;
use crate::choice::Choice;
use crate::driver::Driver;
use crate::guest::Guest;
use regions::Regions;

pub use console::Console;
pub use gateway::Gateway;
pub use rehearsal::{Rehearsal, Tally};

/// How the files of a run's guests begin.
pub const FILE_PREFIX: &str = "guest-";
/// It lists the folders that they may read, for a library OS to mount.
pub const FOLDERS_FILE: &str = "guest-folders";

/// The bit of `AT_HWCAP2` that allows a program to set the base of FS.
const FSGSBASE: u64 = 2;

/// Whether this process can give a guest thread-locals of its own.
pub fn is_supported() -> bool {
    // SAFETY: it only looks a number up.
    unsafe { libc::getauxval(libc::AT_HWCAP2) & FSGSBASE != 0 }
}

/// One benchmark of one of a run's guests, and how it is run outside an enclave.
#[derive(Clone, Copy, Debug)]
pub struct Launch {
    pub program: u32,
    pub choice: Choice,
    /// How far `brk` may grow.
    pub heap_bytes: u64,
    pub stack_bytes: u64,
    /// Whether it sees only what it would see in the enclave. One that cannot run there sees all.
    pub confined: bool,
}

impl Launch {
    /// The arguments of a worker's task.
    pub fn to_words(self) -> [u64; 4] {
        let [place, key] = self.choice.to_words();
        // A stack is a whole number of pages.
        let last = u64::from(self.program) << 32 | self.stack_bytes | u64::from(self.confined);
        [place, key, self.heap_bytes, last]
    }

    pub fn from_words([place, key, heap_bytes, last]: [u64; 4]) -> Self {
        Self {
            program: (last >> 32) as u32,
            choice: Choice::from_words([place, key]),
            heap_bytes,
            stack_bytes: last & 0xFFFF_FFFE,
            confined: last & 1 == 1,
        }
    }
}

/// The file of a guest in the run's folder.
pub fn file(folder: &Path, program: u32) -> PathBuf {
    folder.join(format!("{FILE_PREFIX}{program}"))
}

/// Its enclave image, which is not signed.
pub fn image(folder: &Path, program: u32) -> PathBuf {
    folder.join(format!("image-{program}.so"))
}

/// A guest in this process, with fresh statics. It is unloaded on drop, unless it has started threads.
pub struct Loaded {
    pub guest: Rc<Guest>,
    pub console: Arc<Console>,
    /// What a stack overflow touches.
    pub stack_guard: Range<usize>,
}

impl Loaded {
    /// With `relayed`, system calls go through this process's C library. That is how a library OS wants
    /// them, where a SYSCALL instruction traps.
    pub fn new(folder: &Path, launch: Launch, relayed: bool) -> io::Result<Self> {
        let kernel = |driver: &mut Driver, regions, console| {
            kernel::Native::new(driver, regions, console, launch, relayed)
        };
        Self::with_kernel(folder, launch, Regions::default(), kernel).map(|(loaded, _)| loaded)
    }

    pub fn workload(&self, choice: Choice) -> Result<Box<dyn Workload>> {
        let benchmark = Benchmark::prepare(self.guest.clone(), choice);
        let benchmark = benchmark.map_err(|stop| Error(self.console.explain(stop)))?;
        Ok(Box::new(Explained(benchmark, self.console.clone())))
    }

    /// The kernel must keep the regions.
    fn with_kernel<K: Kernel + 'static>(
        folder: &Path,
        launch: Launch,
        regions: Regions,
        kernel: impl FnOnce(&mut Driver, Regions, Arc<Console>) -> io::Result<K>,
    ) -> io::Result<(Self, Rc<K>)> {
        let console = Arc::new(Console::new()?);
        let driver = regions.load(&file(folder, launch.program))?;
        let (stack_guard, stack_top) = regions.stack(launch.stack_bytes as usize)?;
        // SAFETY: the guest has just been loaded, and the kernel keeps its memory and its stack.
        unsafe {
            let kernel = Rc::new(kernel(&mut *driver, regions, console.clone())?);
            let guest = Guest::new(driver, stack_top, kernel.clone());
            Ok((
                Self {
                    guest,
                    console,
                    stack_guard,
                },
                kernel,
            ))
        }
    }
}

/// A benchmark whose failures end with what the guest last wrote.
struct Explained(Benchmark, Arc<Console>);

impl Workload for Explained {
    fn run(&mut self, operations: u64) -> Result<()> {
        self.0
            .perform(operations)
            .map_err(|stop| Error(self.1.explain(stop)))
    }

    fn answer(&mut self) -> Result<Answer> {
        self.0.answer()
    }
}
