//! Numbers from text, and `rand`.

use core::ffi::{c_int, c_long, c_uint};
use core::ptr::null_mut;
use core::slice;
use core::str::FromStr;

use super::refusal::{ERANGE, error, refuse};

unsafe fn skip(mut text: *const u8, wanted: impl Fn(u8) -> bool) -> *const u8 {
    while wanted(*text) {
        text = text.add(1);
    }
    text
}

unsafe fn after_spaces(text: *const u8) -> *const u8 {
    skip(text, |byte| matches!(byte, b' ' | b'\t'..=b'\r'))
}

unsafe fn after_sign(text: *const u8) -> *const u8 {
    text.add(matches!(*text, b'+' | b'-').into())
}

unsafe fn starts_with(text: *const u8, word: &str) -> bool {
    (word.bytes().enumerate()).all(|(place, byte)| byte.eq_ignore_ascii_case(&*text.add(place)))
}

/// The value, which stops growing once it is beyond every C type.
unsafe fn integer(text: *const u8, end: *mut *const u8, base: u32) -> i128 {
    let sign = after_spaces(text);
    let mut next = after_sign(sign);
    let prefixed = starts_with(next, "0x") && (*next.add(2)).is_ascii_hexdigit();
    let base = match base {
        0 | 16 if prefixed => {
            next = next.add(2);
            16
        }
        0 if *next == b'0' => 8,
        0 => 10,
        other => other.clamp(2, 36),
    };
    let (first, mut value) = (next, 0);
    while let Some(digit) = char::from(*next).to_digit(base) {
        value = (value * i128::from(base) + i128::from(digit)).min(1 << 64);
        next = next.add(1);
    }
    if !end.is_null() {
        *end = if next == first { text } else { next };
    }
    if *sign == b'-' { -value } else { value }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn enclave_strtol(text: *const u8, end: *mut *const u8, base: u32) -> i64 {
    let value = integer(text, end, base);
    value.try_into().unwrap_or_else(|_| {
        error(ERANGE);
        if value < 0 { i64::MIN } else { i64::MAX }
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn enclave_strtoul(text: *const u8, end: *mut *const u8, base: u32) -> u64 {
    let value = integer(text, end, base);
    if value.abs() > u64::MAX.into() {
        error(ERANGE);
        return u64::MAX;
    }
    value as u64
}

#[unsafe(no_mangle)]
unsafe extern "C" fn enclave_atol(text: *const u8) -> i64 {
    enclave_strtol(text, null_mut(), 10)
}

aliases!(enclave_strtol: enclave_strtoll enclave_strtoimax enclave___isoc23_strtol
    enclave___isoc23_strtoll);
aliases!(enclave_strtoul: enclave_strtoull enclave_strtoumax enclave___isoc23_strtoul
    enclave___isoc23_strtoull);
aliases!(enclave_atol: enclave_atoi enclave_atoll);

unsafe fn float<T: FromStr + Default>(text: *const u8, end: *mut *const u8) -> T {
    let digits = |from| skip(from, |byte| byte.is_ascii_digit());
    let start = after_spaces(text);
    let mut next = after_sign(start);
    if starts_with(next, "0x") {
        refuse(
            format_args!("`strtod`"),
            "the enclave's version cannot read hexadecimal numbers",
        );
    }
    let mut words = ["infinity", "inf", "nan"].into_iter();
    if let Some(word) = words.find(|word| starts_with(next, word)) {
        next = next.add(word.len());
    } else {
        next = digits(next);
        if *next == b'.' {
            next = digits(next.add(1));
        }
        if starts_with(next, "e") && (*after_sign(next.add(1))).is_ascii_digit() {
            next = digits(after_sign(next.add(1)));
        }
    }
    let number = slice::from_raw_parts(start, next.offset_from_unsigned(start));
    let value = str::from_utf8_unchecked(number).parse().ok();
    if !end.is_null() {
        *end = if value.is_some() { next } else { text };
    }
    value.unwrap_or_default()
}

#[unsafe(no_mangle)]
unsafe extern "C" fn enclave_strtod(text: *const u8, end: *mut *const u8) -> f64 {
    float(text, end)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn enclave_strtof(text: *const u8, end: *mut *const u8) -> f32 {
    float(text, end)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn enclave_atof(text: *const u8) -> f64 {
    float(text, null_mut())
}

#[unsafe(no_mangle)]
extern "C" fn enclave_abs(value: c_int) -> c_int {
    value.wrapping_abs()
}

#[unsafe(no_mangle)]
extern "C" fn enclave_labs(value: c_long) -> c_long {
    value.wrapping_abs()
}

aliases!(enclave_labs: enclave_llabs);

/// The last 31 words of the sequence r(i) = r(i - 31) + r(i - 3), and the place of r(i - 3). It is
/// glibc's sequence, so that a set-up that calls `rand` makes the same input on both sides.
static mut SEQUENCE: Option<([u32; 31], usize)> = None;

#[unsafe(no_mangle)]
unsafe extern "C" fn enclave_srand(seed: c_uint) {
    let mut words = [seed.max(1); 31];
    for place in 1..words.len() {
        words[place] = (16807 * i64::from(words[place - 1] as i32)).rem_euclid(0x7FFF_FFFF) as u32;
    }
    SEQUENCE = Some((words, 0));
    for _ in 0..310 {
        enclave_rand();
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn enclave_rand() -> c_long {
    let Some((words, place)) = &mut SEQUENCE else {
        enclave_srand(1);
        return enclave_rand();
    };
    let oldest = (*place + 3) % words.len();
    words[oldest] = words[oldest].wrapping_add(words[*place]);
    *place = (*place + 1) % words.len();
    (words[oldest] >> 1).into()
}

aliases!(enclave_srand: enclave_srandom);
aliases!(enclave_rand: enclave_random);
