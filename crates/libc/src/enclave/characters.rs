//! `<ctype.h>` in the C locale. glibc's macros index these tables with values from -128 to 255.

use core::ffi::c_int;

const NEGATIVES: usize = 128;
const ENTRIES: usize = NEGATIVES + 256;

/// Defines each test as a function, and the table in which each has its bit.
macro_rules! classes {
    ($($name:ident $bit:literal |$byte:ident| $test:expr;)*) => {
        static CLASSES: [u16; ENTRIES] = {
            let (mut table, mut code) = ([0; ENTRIES], 0);
            while code < 128 {
                $(let $byte = code as u8;
                if $test {
                    table[NEGATIVES + code] |= $bit;
                })*
                code += 1;
            }
            table
        };
        $(#[unsafe(no_mangle)]
        extern "C" fn $name(code: c_int) -> c_int {
            let classes = CLASSES.get(NEGATIVES.wrapping_add_signed(code as isize));
            classes.map_or(0, |classes| c_int::from(classes & $bit))
        })*
    };
}

classes! {
    enclave_isblank 0x1 |byte| matches!(byte, b' ' | b'\t');
    enclave_iscntrl 0x2 |byte| byte.is_ascii_control();
    enclave_ispunct 0x4 |byte| byte.is_ascii_punctuation();
    enclave_isalnum 0x8 |byte| byte.is_ascii_alphanumeric();
    enclave_isupper 0x100 |byte| byte.is_ascii_uppercase();
    enclave_islower 0x200 |byte| byte.is_ascii_lowercase();
    enclave_isalpha 0x400 |byte| byte.is_ascii_alphabetic();
    enclave_isdigit 0x800 |byte| byte.is_ascii_digit();
    enclave_isxdigit 0x1000 |byte| byte.is_ascii_hexdigit();
    enclave_isspace 0x2000 |byte| matches!(byte, b' ' | b'\t'..=b'\r');
    enclave_isprint 0x4000 |byte| byte.is_ascii_graphic() || byte == b' ';
    enclave_isgraph 0x8000 |byte| byte.is_ascii_graphic();
}

const fn converted(code: c_int, upper: bool) -> c_int {
    match code {
        _ if -128 <= code && code < -1 => code + 256,
        0..128 if upper => (code as u8).to_ascii_uppercase() as c_int,
        0..128 => (code as u8).to_ascii_lowercase() as c_int,
        _ => code,
    }
}

const fn conversions(upper: bool) -> [c_int; ENTRIES] {
    let (mut table, mut place) = ([0; ENTRIES], 0);
    while place < ENTRIES {
        table[place] = converted(place as c_int - NEGATIVES as c_int, upper);
        place += 1;
    }
    table
}

#[unsafe(no_mangle)]
extern "C" fn enclave_tolower(code: c_int) -> c_int {
    converted(code, false)
}

#[unsafe(no_mangle)]
extern "C" fn enclave_toupper(code: c_int) -> c_int {
    converted(code, true)
}

#[unsafe(no_mangle)]
extern "C" fn enclave___ctype_b_loc() -> &'static &'static u16 {
    static ZERO: &u16 = &CLASSES[NEGATIVES];
    &ZERO
}

#[unsafe(no_mangle)]
extern "C" fn enclave___ctype_tolower_loc() -> &'static &'static c_int {
    static TABLE: [c_int; ENTRIES] = conversions(false);
    static ZERO: &c_int = &TABLE[NEGATIVES];
    &ZERO
}

#[unsafe(no_mangle)]
extern "C" fn enclave___ctype_toupper_loc() -> &'static &'static c_int {
    static TABLE: [c_int; ENTRIES] = conversions(true);
    static ZERO: &c_int = &TABLE[NEGATIVES];
    &ZERO
}
