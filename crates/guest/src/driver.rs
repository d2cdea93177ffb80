//! What the link step adds to a guest for us: one structure, and a few system calls of our own.

use alloc::vec::Vec;
use core::ffi::CStr;

/// The system calls of our own. Linux has none with such numbers.
pub mod calls {
    /// Does nothing, so that its time is ours alone.
    pub const NOTHING: usize = 0x5347_5800;
    /// Offers an array of pointers to entries. It does not return.
    pub const ENTRIES: usize = NOTHING + 1;
    /// The functions `sgx_bench_enter`, `sgx_bench_declare`, `sgx_bench_skip` and `sgx_bench_measure`,
    /// which the stand-in for Criterion calls.
    pub const ENTER: usize = NOTHING + 2;
    pub const DECLARE: usize = NOTHING + 3;
    pub const SKIP: usize = NOTHING + 4;
    pub const MEASURE: usize = NOTHING + 5;

    /// By their names in `driver.c`.
    pub const NAMED: [(&str, usize); 6] = [
        ("NOTHING", NOTHING),
        ("ENTRIES", ENTRIES),
        ("ENTER", ENTER),
        ("DECLARE", DECLARE),
        ("SKIP", SKIP),
        ("MEASURE", MEASURE),
    ];
}

pub const STRINGS_BYTES: usize = 16 << 10;
pub const SYSTEM_CALLS: usize = 512;

/// A trampoline ends in a no-op that holds its site's address in the file, then this many bytes that
/// natively are a SYSCALL.
pub const SYSCALL_BYTES: usize = 2;

/// Where a system call goes.
#[derive(Clone, Copy)]
#[repr(u8)]
pub enum Route {
    /// To the guest's [`Kernel`](crate::Kernel).
    Kernel,
    /// Straight to Linux.
    Linux,
    /// To Linux, unless its first argument is a standard stream.
    ByDescriptor,
}

/// It lies in the guest's data, where the ELF file's entry address points.
#[repr(C)]
pub struct Driver {
    /// Trampolines jump through this word, with the structure's address in R11 and their end in RCX.
    pub(crate) handler: usize,
    pub(crate) guest: usize,
    /// How often RDTSC has been executed.
    pub rdtsc: u64,
    pub(crate) routes: [Route; SYSTEM_CALLS],
    pub addresses: Addresses,
    /// C strings: the working folder, the readable folders, an empty one, then the program's arguments,
    /// an empty one, and its environment.
    pub strings: [u8; STRINGS_BYTES],
}

/// Addresses in the guest's file.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Addresses {
    pub driver: usize,
    pub start: usize,
    /// Calls a function with one argument so many times.
    pub repeat: usize,
    /// A function that makes the call [`calls::NOTHING`].
    pub nothing: usize,
    /// glibc's `malloc_trim`, or 0 if the guest has another allocator.
    pub trim: usize,
}

impl Addresses {
    /// The symbol of each field.
    pub const SYMBOLS: [&str; 5] = [
        "sgx_bench_driver",
        "_start",
        "sgx_bench_repeat",
        "sgx_bench_nothing",
        "malloc_trim",
    ];
}

const _: () = assert!(size_of::<Driver>() == 24 + SYSTEM_CALLS + 40 + STRINGS_BYTES);

impl Driver {
    /// Where the guest is loaded.
    pub fn base(&self) -> usize {
        core::ptr::from_ref(self).addr() - self.addresses.driver
    }

    /// The folders, the arguments and the environment.
    pub(crate) fn lists(&self) -> [Vec<&CStr>; 3] {
        let strings = self.strings.split_inclusive(|&byte| byte == 0);
        let mut strings = strings.map_while(|bytes| CStr::from_bytes_with_nul(bytes).ok());
        [(); 3].map(|()| {
            strings
                .by_ref()
                .take_while(|text| !text.is_empty())
                .collect()
        })
    }
}
