//! Loading the native side of a user's own code, in the host or in a worker.

use std::ffi::{CStr, CString, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::thread::{self, ThreadId};

use sgx_bench_workloads::user_code::{self, Library};
use sgx_bench_workloads::{Error, List, Result, Workload};

use crate::programs::OWN_LIBRARY;

/// The library's path, and the one thread that may use it.
static SOURCE: OnceLock<(PathBuf, ThreadId)> = OnceLock::new();

/// The workload of a user's benchmarks, once [`find_in`] has said where their library is.
pub const WORKLOADS: &List = &[(user_code::NAME, |words, _| match SOURCE.get() {
    Some((path, thread)) if *thread == thread::current().id() => Loaded::open(path)?.prepare(words),
    _ => Err("this thread has no library of a user's benchmarks".into()),
})];

/// `programs` is the folder of the run's programs. Nothing is loaded until a benchmark is prepared.
pub fn find_in(programs: &Path) {
    SOURCE.get_or_init(|| (programs.join(OWN_LIBRARY), thread::current().id()));
}

/// A shared object that `crates/user-code` linked. It is never unloaded, and it stays on one thread.
pub struct Loaded(*mut c_void);

impl Loaded {
    /// Runs none of the user's code: the link step has taken the constructors from the loader.
    pub fn open(path: &Path) -> Result<Self> {
        let path = CString::new(path.as_os_str().as_bytes()).unwrap_or_default();
        // SAFETY: the path is a C string, and `dlerror` gives one after a failure.
        unsafe {
            let handle = libc::dlopen(path.as_ptr(), libc::RTLD_NOW);
            if handle.is_null() {
                let cause = CStr::from_ptr(libc::dlerror()).to_string_lossy();
                return Err(Error(format!("cannot load the benchmarks: {cause}")));
            }
            Ok(Self(handle))
        }
    }

    fn symbol(&self, name: &str) -> *mut c_void {
        let name = CString::new(name).unwrap_or_default();
        // SAFETY: the handle is open, and the name is a C string.
        unsafe { libc::dlsym(self.0, name.as_ptr()) }
    }

    pub fn prepare(&self, words: [u64; 4]) -> Result<Box<dyn Workload>> {
        // SAFETY: the link step exports a `Library` under this name, and the object stays loaded.
        unsafe {
            let library = self.symbol(user_code::SYMBOL).cast::<Library>().as_ref();
            user_code::prepare(library.ok_or("the library holds no benchmarks")?, words)
        }
    }

    /// An exported array of words that starts with its length.
    pub fn words(&self, name: &str) -> Vec<u64> {
        let start = self.symbol(name).cast::<u64>();
        if start.is_null() {
            return Vec::new();
        }
        // SAFETY: the link step exports only the `Library` and such an array.
        unsafe { std::slice::from_raw_parts(start.add(1), *start as usize).into() }
    }
}

/// Gives the pages of freed blocks back to the kernel.
pub fn return_free_memory() {
    #[cfg(target_env = "gnu")]
    // SAFETY: it takes only the number of bytes to keep.
    unsafe {
        libc::malloc_trim(0);
    }
}
