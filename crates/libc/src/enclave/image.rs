//! What a dynamic loader would provide: thread-local storage, and the unwind tables for a panic.

use alloc::alloc::{Layout, alloc_zeroed, handle_alloc_error};
use core::ffi::{c_char, c_int, c_void};
use core::ptr::null_mut;
use core::slice;

use super::refusal::__errno_location;
use crate::status::{ERRNO, IN_ENCLAVE};

const PT_LOAD: u32 = 1;
const PT_TLS: u32 = 7;
const PT_GNU_EH_FRAME: u32 = 0x6474_E550;

#[repr(C)]
struct ProgramHeader {
    kind: u32,
    _flags: u32,
    _offset: usize,
    address: usize,
    _physical_address: usize,
    file_bytes: usize,
    memory_bytes: usize,
    alignment: usize,
}

#[repr(C)]
struct FileHeader {
    _before: [u64; 4],
    program_headers: usize,
    _between: [u64; 2],
    program_header_count: u16,
}

unsafe extern "C" {
    safe static __ehdr_start: FileHeader;
}

fn base() -> usize {
    (&raw const __ehdr_start).expose_provenance()
}

fn headers() -> &'static [ProgramHeader] {
    let start = (base() + __ehdr_start.program_headers) as *const ProgramHeader;
    // SAFETY: the linker puts the program headers into the first segment, after the file header.
    unsafe { slice::from_raw_parts(start, __ehdr_start.program_header_count.into()) }
}

fn header(kind: u32) -> Option<&'static ProgramHeader> {
    headers().iter().rfind(|header| header.kind == kind)
}

/// The thread-locals of the enclave's one thread. Intel's runtime would reset its own copy on each
/// ECALL, and `sim-builtin` has none.
static mut THREAD_LOCALS: *mut u8 = null_mut();

#[unsafe(no_mangle)]
unsafe extern "C" fn enclave_start() {
    (IN_ENCLAVE, ERRNO) = (true, __errno_location());
    let Some(template) = header(PT_TLS) else {
        return;
    };
    let layout =
        Layout::from_size_align_unchecked(template.memory_bytes.max(1), template.alignment.max(1));
    THREAD_LOCALS = alloc_zeroed(layout);
    if THREAD_LOCALS.is_null() {
        handle_alloc_error(layout);
    }
    THREAD_LOCALS.copy_from(
        (base() + template.address) as *const u8,
        template.file_bytes,
    );
}

#[unsafe(no_mangle)]
unsafe extern "C" fn enclave___tls_get_addr(&[_module, offset]: &[usize; 2]) -> *mut u8 {
    THREAD_LOCALS.wrapping_add(offset)
}

/// The result starts with its flags, the mapping's start and end, the link map and the unwind table.
#[unsafe(no_mangle)]
extern "C" fn enclave__dl_find_object(address: usize, result: &mut [usize; 5]) -> c_int {
    let (Some(last), Some(table)) = (header(PT_LOAD), header(PT_GNU_EH_FRAME)) else {
        return -1;
    };
    let image = base()..base() + last.address + last.memory_bytes;
    *result = [0, image.start, image.end, 0, base() + table.address];
    if image.contains(&address) { 0 } else { -1 }
}

/// The first version of `struct dl_phdr_info`. A callback is told its size.
#[repr(C)]
struct Object {
    base: usize,
    name: *const c_char,
    headers: *const ProgramHeader,
    count: u16,
}

#[unsafe(no_mangle)]
unsafe extern "C" fn enclave_dl_iterate_phdr(
    callback: unsafe extern "C" fn(&Object, usize, *mut c_void) -> c_int,
    data: *mut c_void,
) -> c_int {
    let object = Object {
        base: base(),
        name: c"".as_ptr(),
        headers: headers().as_ptr(),
        count: __ehdr_start.program_header_count,
    };
    callback(&object, size_of::<Object>(), data)
}
