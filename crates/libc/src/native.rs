//! The native side keeps glibc. What the user's code prints is discarded, as it is in the enclave.

use core::arch::x86_64::__cpuid_count;
use core::ffi::{CStr, c_char, c_int, c_void};
use core::ptr::null_mut;
use core::slice;

use sgx_bench_workloads::user_code::Text;

use crate::status;

const O_WRONLY_CLOEXEC: c_int = 0o2_000_001;
const LINE_BUFFERED: c_int = 1;
const UNBUFFERED: c_int = 2;

/// `cookie_io_functions_t`.
#[repr(C)]
struct StreamFunctions {
    read: usize,
    write: unsafe extern "C" fn(usize, *const u8, usize) -> isize,
    seek: usize,
    close: usize,
}

/// A row of the table from which CPUID is answered. A row with leaf `u32::MAX` ends it.
#[repr(C)]
struct CpuidRow {
    leaf: u32,
    _subleaf_mask: u32,
    subleaf: u32,
    registers: [u32; 4],
}

unsafe extern "C" {
    static mut stdout: *mut c_void;
    static mut stderr: *mut c_void;
    static mut sgx_bench_cpuid_table: [CpuidRow; 0];
    fn open(path: *const c_char, flags: c_int, ...) -> c_int;
    fn write(descriptor: c_int, data: *const u8, length: usize) -> isize;
    fn writev(descriptor: c_int, parts: *const c_void, count: c_int) -> isize;
    fn fopencookie(cookie: usize, mode: *const c_char, functions: StreamFunctions) -> *mut c_void;
    fn setvbuf(stream: *mut c_void, buffer: *mut c_char, mode: c_int, size: usize) -> c_int;
    fn dlsym(handle: *mut c_void, name: *const c_char) -> *const ();
    /// It leads to `getrandom`.
    fn sgx_bench_getrandom();
    fn _exit(status: c_int) -> !;
}

static mut DISCARD: c_int = -1;

#[unsafe(no_mangle)]
unsafe extern "C" fn native_start() {
    unsafe extern "C" fn print(descriptor: usize, data: *const u8, length: usize) -> isize {
        native_write(descriptor as c_int, data, length)
    }
    DISCARD = open(c"/dev/null".as_ptr(), O_WRONLY_CLOEXEC);
    // The host is written in Rust, so only the user's code prints through these streams.
    for (stream, descriptor, mode) in [
        (&mut stdout, 1, LINE_BUFFERED),
        (&mut stderr, 2, UNBUFFERED),
    ] {
        let functions = StreamFunctions {
            read: 0,
            write: print,
            seek: 0,
            close: 0,
        };
        *stream = fopencookie(descriptor, c"w".as_ptr(), functions);
        assert!(!stream.is_null() && DISCARD >= 0, "cannot open /dev/null");
        setvbuf(*stream, null_mut(), mode, 0);
    }
    withdraw_missing_features();
}

/// Under an emulator such as QEMU, the CPU may lack features that the host's table promises.
unsafe fn withdraw_missing_features() {
    let mut row = (&raw mut sgx_bench_cpuid_table).cast::<CpuidRow>();
    while (*row).leaf != u32::MAX {
        let CpuidRow {
            leaf,
            subleaf,
            registers,
            ..
        } = &mut *row;
        let first_of_features = match (*leaf, *subleaf) {
            (1 | 0x8000_0001, _) => 2,
            (7, 0) => 1,
            (7, _) => 0,
            _ => 4,
        };
        if first_of_features < 4 {
            let exists = *leaf <= __cpuid_count(*leaf & 0x8000_0000, 0).eax;
            let real = __cpuid_count(*leaf, *subleaf);
            let pairs = registers
                .iter_mut()
                .zip([real.eax, real.ebx, real.ecx, real.edx]);
            for (promised, real) in pairs.skip(first_of_features) {
                *promised &= if exists { real } else { 0 };
            }
        }
        row = row.add(1);
    }
}

unsafe fn redirected(descriptor: c_int) -> c_int {
    if matches!(descriptor, 1 | 2) {
        DISCARD
    } else {
        descriptor
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn native_write(descriptor: c_int, data: *const u8, length: usize) -> isize {
    if descriptor == 2 && length > 0 {
        status::keep_error_output(slice::from_raw_parts(data, length));
    }
    write(redirected(descriptor), data, length)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn native_writev(descriptor: c_int, parts: *const c_void, count: c_int) -> isize {
    writev(redirected(descriptor), parts, count)
}

/// The getrandom crate looks its function up at run time, and the probe must count those calls too.
#[unsafe(no_mangle)]
unsafe extern "C" fn native_dlsym(handle: *mut c_void, name: *const c_char) -> *const () {
    match CStr::from_ptr(name).to_bytes() {
        b"getrandom" => sgx_bench_getrandom as *const (),
        _ => dlsym(handle, name),
    }
}

/// Ends the process. Its parent reports the line as the cause.
#[unsafe(no_mangle)]
unsafe extern "C" fn native_fail(cause: &Text) -> ! {
    for part in [cause.bytes(), b"\n"] {
        write(2, part.as_ptr(), part.len());
    }
    _exit(1)
}
