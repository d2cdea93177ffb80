//! Printing from C. As on the native side, standard output is written a line at a time and standard
//! error a call at a time. Each write is one OCALL.

use alloc::vec::Vec;
use core::ffi::{CStr, c_char, c_int};
use core::slice;

use super::files::enclave_write;
use super::format::{VaList, format};

const BUFFER_BYTES: usize = 8192;

struct Stream {
    descriptor: c_int,
    pending: Vec<u8>,
}

static mut STREAMS: [Stream; 2] = [Stream::new(1), Stream::new(2)];

#[unsafe(export_name = "enclave_stdout")]
static mut OUTPUT: *mut Stream = (&raw mut STREAMS).cast();
#[unsafe(export_name = "enclave_stderr")]
static mut ERRORS: *mut Stream = (&raw mut STREAMS).cast::<Stream>().wrapping_add(1);

impl Stream {
    const fn new(descriptor: c_int) -> Self {
        Self {
            descriptor,
            pending: Vec::new(),
        }
    }

    unsafe fn flush(&mut self) {
        let mut rest = &self.pending[..];
        while let written @ 1.. = enclave_write(self.descriptor, rest.as_ptr(), rest.len()) {
            rest = &rest[written as usize..];
        }
        self.pending.clear();
    }

    unsafe fn print(&mut self, fill: impl FnOnce(&mut Vec<u8>)) {
        let before = self.pending.len();
        fill(&mut self.pending);
        let full = self.pending.len() >= BUFFER_BYTES;
        if self.descriptor == 2 || full || self.pending[before..].contains(&b'\n') {
            self.flush();
        }
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn enclave_fflush(stream: Option<&mut Stream>) -> c_int {
    stream.unwrap_or_else(|| &mut *OUTPUT).flush();
    0
}

#[unsafe(no_mangle)]
unsafe extern "C" fn enclave_fwrite(
    data: *const u8,
    size: usize,
    count: usize,
    stream: &mut Stream,
) -> usize {
    if size * count > 0 {
        stream.print(|text| text.extend_from_slice(slice::from_raw_parts(data, size * count)));
    }
    count
}

#[unsafe(no_mangle)]
unsafe extern "C" fn enclave_fputs(line: *const c_char, stream: &mut Stream) -> c_int {
    stream.print(|text| text.extend_from_slice(CStr::from_ptr(line).to_bytes()));
    1
}

#[unsafe(no_mangle)]
unsafe extern "C" fn enclave_puts(line: *const c_char) -> c_int {
    let line = CStr::from_ptr(line).to_bytes();
    (*OUTPUT).print(|text| text.extend(line.iter().chain(b"\n")));
    line.len() as c_int + 1
}

#[unsafe(no_mangle)]
unsafe extern "C" fn enclave_fputc(code: c_int, stream: &mut Stream) -> c_int {
    stream.print(|text| text.push(code as u8));
    code & 0xFF
}

#[unsafe(no_mangle)]
unsafe extern "C" fn enclave_putchar(code: c_int) -> c_int {
    enclave_fputc(code, &mut *OUTPUT)
}

aliases!(enclave_fputc: enclave_putc);

#[unsafe(no_mangle)]
unsafe extern "C" fn enclave_vfprintf(
    stream: &mut Stream,
    template: *const c_char,
    list: &mut VaList,
) -> c_int {
    let mut length = 0;
    stream
        .print(|text| length = format(template, list, &mut |piece| text.extend_from_slice(piece)));
    length
}

#[unsafe(no_mangle)]
unsafe extern "C" fn enclave_vsnprintf(
    to: *mut u8,
    room: usize,
    template: *const c_char,
    list: &mut VaList,
) -> c_int {
    let mut written = 0;
    let length = format(template, list, &mut |piece| {
        for &byte in piece.iter().take(room.saturating_sub(written + 1)) {
            *to.add(written) = byte;
            written += 1;
        }
    });
    if room > 0 {
        *to.add(written) = 0;
    }
    length
}

#[unsafe(no_mangle)]
unsafe extern "C" fn enclave_vprintf(template: *const c_char, list: &mut VaList) -> c_int {
    enclave_vfprintf(&mut *OUTPUT, template, list)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn enclave_vsprintf(
    to: *mut u8,
    template: *const c_char,
    list: &mut VaList,
) -> c_int {
    enclave_vsnprintf(to, usize::MAX, template, list)
}

variadic!(enclave_printf, |list| enclave_vprintf(list.next(), list));
variadic!(enclave_fprintf, |list| enclave_vfprintf(
    list.next(),
    list.next(),
    list
));
variadic!(enclave_sprintf, |list| enclave_vsprintf(
    list.next(),
    list.next(),
    list
));
variadic!(enclave_snprintf, |list| enclave_vsnprintf(
    list.next(),
    list.next(),
    list.next(),
    list
));

/// The fortified functions have a flag, and for a buffer its size, before the template.
unsafe fn template_after(skipped: usize, list: &mut VaList) -> *const c_char {
    for _ in 0..skipped {
        list.next::<usize>();
    }
    list.next()
}

variadic!(enclave___printf_chk, |list| enclave_vprintf(
    template_after(1, list),
    list
));
variadic!(enclave___fprintf_chk, |list| enclave_vfprintf(
    list.next(),
    template_after(1, list),
    list
));
variadic!(enclave___vfprintf_chk, |list| enclave_vfprintf(
    list.next(),
    template_after(1, list),
    list.next()
));
variadic!(enclave___sprintf_chk, |list| enclave_vsprintf(
    list.next(),
    template_after(2, list),
    list
));
variadic!(enclave___vsprintf_chk, |list| enclave_vsprintf(
    list.next(),
    template_after(2, list),
    list.next()
));
variadic!(enclave___snprintf_chk, |list| {
    enclave_vsnprintf(list.next(), list.next(), template_after(2, list), list)
});
variadic!(enclave___vsnprintf_chk, |list| {
    enclave_vsnprintf(
        list.next(),
        list.next(),
        template_after(2, list),
        list.next(),
    )
});
