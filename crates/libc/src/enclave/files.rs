//! The only descriptors in an enclave: standard output, standard error, and `/dev/urandom`.

use core::ffi::{CStr, c_char, c_int};
use core::slice;

use super::refusal::{EAGAIN, ENOENT, error, refuse};
use crate::status::{self, TASK};

const NO_FILES: &str = "an enclave has no files";
const RANDOM: c_int = 3;
/// What one OCALL carries, since its copy lies on the host's stack. `write` may write less than all.
const MOST_WRITTEN_BYTES: usize = 64 << 10;

unsafe extern "C" {
    fn sgx_bench_host_write(descriptor: u64, data: *const u8, length: usize) -> isize;
    fn sgx_read_rand(bytes: *mut u8, length: usize) -> u32;
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn enclave_write(descriptor: c_int, data: *const u8, length: usize) -> isize {
    if !matches!(descriptor, 1 | 2) {
        refuse(format_args!("`write` on descriptor {descriptor}"), NO_FILES);
    }
    if length == 0 {
        return 0;
    }
    let length = length.min(MOST_WRITTEN_BYTES);
    if descriptor == 2 {
        status::keep_error_output(slice::from_raw_parts(data, length));
    }
    sgx_bench_host_write(TASK.output, data, length)
}

/// Writes the first part that is not empty, as a short write may. A part is an address and a length.
#[unsafe(no_mangle)]
unsafe extern "C" fn enclave_writev(
    descriptor: c_int,
    parts: *const [usize; 2],
    count: c_int,
) -> isize {
    let mut parts = (0..count as usize).map(|index| *parts.add(index));
    parts
        .find(|&[_, length]| length > 0)
        .map_or(0, |[data, length]| {
            enclave_write(descriptor, data as *const u8, length)
        })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn enclave_getrandom(bytes: *mut u8, length: usize) -> isize {
    if length > 0 && sgx_read_rand(bytes, length) != 0 {
        return error(EAGAIN) as isize;
    }
    length as isize
}

#[unsafe(no_mangle)]
unsafe extern "C" fn enclave_getentropy(bytes: *mut u8, length: usize) -> c_int {
    enclave_getrandom(bytes, length).min(0) as c_int
}

/// Libraries look into `/proc` and `/sys` to learn about the machine, and do without if they cannot.
unsafe fn open_named(call: &str, path: *const c_char) -> c_int {
    let path = CStr::from_ptr(path);
    match path.to_bytes() {
        b"/dev/urandom" | b"/dev/random" if call != "fopen" => RANDOM,
        name if name.starts_with(b"/proc/") || name.starts_with(b"/sys/") => error(ENOENT),
        _ => refuse(format_args!("`{call}` on {path:?}"), NO_FILES),
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn enclave_open(path: *const c_char) -> c_int {
    open_named("open", path)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn enclave_open64(path: *const c_char) -> c_int {
    open_named("open64", path)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn enclave_fopen(path: *const c_char) -> usize {
    open_named("fopen", path);
    0
}

aliases!(enclave_open: enclave___open_2 enclave___open64_2);
aliases!(enclave_fopen: enclave_fopen64);

#[unsafe(no_mangle)]
unsafe extern "C" fn enclave_read(descriptor: c_int, bytes: *mut u8, length: usize) -> isize {
    if descriptor != RANDOM {
        refuse(format_args!("`read` on descriptor {descriptor}"), NO_FILES);
    }
    enclave_getrandom(bytes, length)
}

aliases!(enclave_read: enclave___read_chk);

#[unsafe(no_mangle)]
extern "C" fn enclave_close() -> c_int {
    0
}

aliases!(enclave_close: enclave_isatty);
