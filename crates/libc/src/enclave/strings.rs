//! The string functions that Intel's trusted C library or `sim-builtin`'s lacks.

use core::ffi::{CStr, c_char, c_int};
use core::fmt::Write;
use core::ptr::null_mut;
use core::slice;

use sgx_bench_workloads::user_code::Text;

use super::refusal::refuse;

unsafe extern "C" {
    fn malloc(size: usize) -> *mut u8;
    fn memcpy(to: *mut u8, from: *const u8, length: usize) -> *mut u8;
    fn memmove(to: *mut u8, from: *const u8, length: usize) -> *mut u8;
    fn memset(to: *mut u8, value: c_int, length: usize) -> *mut u8;
    fn strncpy(to: *mut u8, from: *const u8, length: usize) -> *mut u8;
    fn strspn(text: *const c_char, accepted: *const c_char) -> usize;
    fn strcspn(text: *const c_char, rejected: *const c_char) -> usize;
}

unsafe fn length(text: *const u8) -> usize {
    CStr::from_ptr(text.cast()).count_bytes()
}

/// Writes the bytes and a NUL, and returns where the NUL is.
unsafe fn terminated(to: *mut u8, from: *const u8, length: usize) -> *mut u8 {
    to.copy_from_nonoverlapping(from, length);
    *to.add(length) = 0;
    to.add(length)
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn enclave_strnlen(text: *const u8, most: usize) -> usize {
    (0..most)
        .find(|&place| *text.add(place) == 0)
        .unwrap_or(most)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn enclave_stpcpy(to: *mut u8, from: *const u8) -> *mut u8 {
    terminated(to, from, length(from))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn enclave_strcpy(to: *mut u8, from: *const u8) -> *mut u8 {
    enclave_stpcpy(to, from);
    to
}

#[unsafe(no_mangle)]
unsafe extern "C" fn enclave_strcat(to: *mut u8, from: *const u8) -> *mut u8 {
    enclave_stpcpy(to.add(length(to)), from);
    to
}

#[unsafe(no_mangle)]
unsafe extern "C" fn enclave_strncat(to: *mut u8, from: *const u8, most: usize) -> *mut u8 {
    terminated(to.add(length(to)), from, enclave_strnlen(from, most));
    to
}

#[unsafe(no_mangle)]
unsafe extern "C" fn enclave_strndup(text: *const u8, most: usize) -> *mut u8 {
    let length = enclave_strnlen(text, most);
    let copy = malloc(length + 1);
    if !copy.is_null() {
        terminated(copy, text, length);
    }
    copy
}

#[unsafe(no_mangle)]
unsafe extern "C" fn enclave_strdup(text: *const u8) -> *mut u8 {
    enclave_strndup(text, usize::MAX)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn enclave_strncasecmp(
    first: *const u8,
    second: *const u8,
    most: usize,
) -> c_int {
    let lower = |text: *const u8, place| c_int::from((*text.add(place)).to_ascii_lowercase());
    let mut pairs = (0..most).map(|place| (lower(first, place), lower(second, place)));
    pairs
        .find(|&(a, b)| a != b || a == 0)
        .map_or(0, |(a, b)| a - b)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn enclave_strcasecmp(first: *const u8, second: *const u8) -> c_int {
    enclave_strncasecmp(first, second, usize::MAX)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn enclave_strpbrk(text: *mut c_char, wanted: *const c_char) -> *mut c_char {
    let found = text.add(strcspn(text, wanted));
    if *found == 0 { null_mut() } else { found }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn enclave_strtok_r(
    text: *mut c_char,
    separators: *const c_char,
    rest: &mut *mut c_char,
) -> *mut c_char {
    let text = if text.is_null() { *rest } else { text };
    let token = text.add(strspn(text, separators));
    *rest = token.add(strcspn(token, separators));
    if rest.replace(0) != 0 {
        *rest = rest.add(1);
    }
    if *token == 0 { null_mut() } else { token }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn enclave_strtok(text: *mut c_char, separators: *const c_char) -> *mut c_char {
    static mut REST: *mut c_char = null_mut();
    enclave_strtok_r(text, separators, &mut REST)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn enclave_memrchr(bytes: *mut u8, wanted: c_int, length: usize) -> *mut u8 {
    let mut places = (0..length).map(|place| bytes.add(place));
    places
        .rfind(|&byte| *byte == wanted as u8)
        .unwrap_or(null_mut())
}

#[unsafe(no_mangle)]
unsafe extern "C" fn enclave_memmem(
    text: *mut u8,
    length: usize,
    part: *const u8,
    part_length: usize,
) -> *mut u8 {
    if part_length == 0 {
        return text;
    }
    let part = slice::from_raw_parts(part, part_length);
    let mut windows = slice::from_raw_parts(text, length).windows(part_length);
    windows
        .position(|window| window == part)
        .map_or(null_mut(), |place| text.add(place))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn enclave_explicit_bzero(bytes: *mut u8, length: usize) {
    memset(bytes, 0, length);
}

#[unsafe(no_mangle)]
unsafe extern "C" fn enclave_bsearch(
    key: *const u8,
    items: *mut u8,
    count: usize,
    size: usize,
    compare: unsafe extern "C" fn(*const u8, *const u8) -> c_int,
) -> *mut u8 {
    let mut range = 0..count;
    while !range.is_empty() {
        let middle = range.start.midpoint(range.end);
        match compare(key, items.add(middle * size)) {
            0 => return items.add(middle * size),
            ..0 => range.end = middle,
            _ => range.start = middle + 1,
        }
    }
    null_mut()
}

#[unsafe(no_mangle)]
unsafe extern "C" fn enclave___xpg_strerror_r(number: c_int, to: *mut u8, room: usize) -> c_int {
    let mut text = Text::EMPTY;
    let _ = write!(text, "error {number}");
    if room > 0 {
        terminated(to, text.bytes().as_ptr(), text.bytes().len().min(room - 1));
    }
    0
}

#[unsafe(no_mangle)]
unsafe extern "C" fn enclave_strerror(number: c_int) -> *mut u8 {
    static mut TEXT: [u8; 24] = [0; 24];
    enclave___xpg_strerror_r(number, TEXT.as_mut_ptr(), TEXT.len());
    TEXT.as_mut_ptr()
}

/// Compilers that fortify by default call these, with the size of the destination as a last argument.
macro_rules! fortified {
    ($($name:ident: $function:ident($source:ty);)*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name(to: *mut u8, from: $source, length: usize, room: usize) -> *mut u8 {
            if length > room {
                refuse(format_args!("`{}`", stringify!($function)), "the destination is too small");
            }
            $function(to, from, length)
        }
    )*};
}

fortified! {
    enclave___memcpy_chk: memcpy(*const u8);
    enclave___memmove_chk: memmove(*const u8);
    enclave___memset_chk: memset(c_int);
    enclave___strncpy_chk: strncpy(*const u8);
}

// The native side has checked these on the same input.
aliases!(enclave_stpcpy: enclave___stpcpy_chk);
aliases!(enclave_strcpy: enclave___strcpy_chk);
aliases!(enclave_strcat: enclave___strcat_chk);
aliases!(enclave_strncat: enclave___strncat_chk);
aliases!(enclave_explicit_bzero: enclave___explicit_bzero_chk enclave_bzero);
