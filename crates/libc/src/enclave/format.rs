//! The formatting of the `printf` family.

use alloc::format;
use alloc::string::String;
use core::ffi::{CStr, c_char, c_int};
use core::fmt::Write;
use core::slice;

use sgx_bench_workloads::user_code::Text;

use super::refusal::refuse;
use super::strings::enclave_strnlen;

/// The `va_list` of the System V ABI.
#[repr(C)]
pub struct VaList {
    next_integer: u32,
    next_float: u32,
    stack: *const u64,
    registers: *const u64,
}

impl VaList {
    unsafe fn on_stack(&mut self) -> u64 {
        self.stack = self.stack.add(1);
        *self.stack.sub(1)
    }

    /// The next integer or pointer. `T` is 8 bytes or fewer.
    pub unsafe fn next<T>(&mut self) -> T {
        let word = if self.next_integer < 48 {
            self.next_integer += 8;
            *self.registers.byte_add(self.next_integer as usize - 8)
        } else {
            self.on_stack()
        };
        core::mem::transmute_copy(&word)
    }

    unsafe fn next_float(&mut self) -> f64 {
        f64::from_bits(if self.next_float < 176 {
            self.next_float += 16;
            *self.registers.byte_add(self.next_float as usize - 16)
        } else {
            self.on_stack()
        })
    }
}

/// What stands between a `%` and its conversion.
struct Directive<'a> {
    flags: &'a [u8],
    /// Negative to align left.
    width: isize,
    precision: Option<usize>,
    length: &'a [u8],
}

fn take<'a>(text: &mut &'a [u8], wanted: &[u8]) -> &'a [u8] {
    let count = text.iter().take_while(|byte| wanted.contains(byte)).count();
    text.split_off(..count).unwrap_or_default()
}

unsafe fn number(text: &mut &[u8], list: &mut VaList) -> isize {
    if !take(text, b"*").is_empty() {
        return list.next::<c_int>() as isize;
    }
    let digits = take(text, b"0123456789").iter();
    digits.fold(0, |value, digit| value * 10 + isize::from(digit - b'0'))
}

/// Hands the text to `output` in pieces, and returns its length.
pub unsafe fn format(
    template: *const c_char,
    list: &mut VaList,
    output: &mut dyn FnMut(&[u8]),
) -> c_int {
    let (mut rest, mut total) = (CStr::from_ptr(template).to_bytes(), 0);
    let mut output = |bytes: &[u8]| {
        total += bytes.len();
        output(bytes);
    };
    while let Some(place) = rest.iter().position(|&byte| byte == b'%') {
        output(&rest[..place]);
        rest = &rest[place + 1..];
        let directive = Directive {
            flags: take(&mut rest, b"-+ #0'"),
            width: number(&mut rest, list),
            precision: match take(&mut rest, b".") {
                [] => None,
                _ => number(&mut rest, list).try_into().ok(),
            },
            length: take(&mut rest, b"hlLqjzt"),
        };
        let conversion = rest.split_off_first().copied().unwrap_or(b'?');
        directive.convert(conversion, list, &mut output);
    }
    output(rest);
    total as c_int
}

impl Directive<'_> {
    fn has(&self, flag: u8) -> bool {
        self.flags.contains(&flag)
    }

    fn sign(&self, negative: bool) -> &'static str {
        match negative {
            true => "-",
            false if self.has(b'+') => "+",
            false if self.has(b' ') => " ",
            false => "",
        }
    }

    unsafe fn convert(&self, conversion: u8, list: &mut VaList, output: &mut dyn FnMut(&[u8])) {
        match (conversion, self.length) {
            (b'%', _) => output(b"%"),
            (b'c', []) => self.pad("", 0, &[list.next()], false, output),
            (b's', []) => {
                let text = list.next::<*const u8>();
                let text = if text.is_null() {
                    c"(null)".as_ptr().cast()
                } else {
                    text
                };
                let length = enclave_strnlen(text, self.precision.unwrap_or(usize::MAX));
                self.pad("", 0, slice::from_raw_parts(text, length), false, output);
            }
            (b'd' | b'i' | b'u' | b'o' | b'x' | b'X' | b'p', _) => {
                self.integer(conversion, list.next(), output)
            }
            (b'e' | b'E' | b'f' | b'F' | b'g' | b'G', [] | b"l") => {
                let value = list.next_float();
                let mut text = self.float(conversion.to_ascii_lowercase(), value.abs());
                if conversion.is_ascii_uppercase() {
                    text.make_ascii_uppercase();
                }
                let sign = self.sign(value.is_sign_negative());
                self.pad(sign, 0, text.as_bytes(), value.is_finite(), output);
            }
            _ => refuse(
                format_args!(
                    "`printf` with %{}{}",
                    self.length.escape_ascii(),
                    char::from(conversion)
                ),
                "the enclave's version lacks that conversion",
            ),
        }
    }

    fn integer(&self, conversion: u8, word: u64, output: &mut dyn FnMut(&[u8])) {
        let unused_bits = match self.length {
            b"hh" => 56,
            b"h" => 48,
            [] if conversion != b'p' => 32,
            _ => 0,
        };
        let signed = (word << unused_bits) as i64 >> unused_bits;
        let value = word << unused_bits >> unused_bits;
        let prefix = match conversion {
            b'd' | b'i' => self.sign(signed < 0),
            _ if value == 0 => "",
            b'p' => "0x",
            b'x' if self.has(b'#') => "0x",
            b'X' if self.has(b'#') => "0X",
            b'o' if self.has(b'#') => "0",
            _ => "",
        };
        let mut digits = Text::EMPTY;
        let _ = match conversion {
            b'p' if value == 0 => write!(digits, "(nil)"),
            _ if value == 0 && self.precision == Some(0) => Ok(()),
            b'd' | b'i' => write!(digits, "{}", signed.unsigned_abs()),
            b'u' => write!(digits, "{value}"),
            b'o' => write!(digits, "{value:o}"),
            b'X' => write!(digits, "{value:X}"),
            _ => write!(digits, "{value:x}"),
        };
        let zeros = self
            .precision
            .unwrap_or(0)
            .saturating_sub(digits.bytes().len());
        self.pad(
            prefix,
            zeros,
            digits.bytes(),
            self.precision.is_none(),
            output,
        );
    }

    fn float(&self, conversion: u8, value: f64) -> String {
        if !value.is_finite() {
            return if value.is_nan() { "nan" } else { "inf" }.into();
        }
        let precision = self.precision.unwrap_or(6);
        if conversion == b'f' {
            return format!("{value:.precision$}");
        }
        let general = conversion == b'g';
        let decimals = if general {
            precision.max(1) - 1
        } else {
            precision
        };
        let scientific = format!("{value:.decimals$e}");
        let (mantissa, exponent) = scientific.split_once('e').unwrap_or_default();
        let exponent: isize = exponent.parse().unwrap_or_default();
        let (digits, suffix) = match decimals.checked_add_signed(-exponent) {
            Some(decimals) if general && exponent >= -4 => {
                (format!("{value:.decimals$}"), String::new())
            }
            _ => (mantissa.into(), format!("e{exponent:+03}")),
        };
        if general && !self.has(b'#') && digits.contains('.') {
            return format!(
                "{}{suffix}",
                digits.trim_end_matches('0').trim_end_matches('.')
            );
        }
        digits + &suffix
    }

    fn pad(
        &self,
        prefix: &str,
        zeros: usize,
        body: &[u8],
        numeric: bool,
        output: &mut dyn FnMut(&[u8]),
    ) {
        let fill = (self.width.unsigned_abs()).saturating_sub(prefix.len() + zeros + body.len());
        let (before, zeros, after) = match self.width < 0 || self.has(b'-') {
            true => (0, zeros, fill),
            false if numeric && self.has(b'0') => (0, zeros + fill, 0),
            false => (fill, zeros, 0),
        };
        (0..before).for_each(|_| output(b" "));
        output(prefix.as_bytes());
        (0..zeros).for_each(|_| output(b"0"));
        output(body);
        (0..after).for_each(|_| output(b" "));
    }
}
