//! Failing a call: with an error number where the caller can go on, and otherwise the whole benchmark.

use core::ffi::{CStr, c_char, c_int, c_void};
use core::fmt::Arguments;

use crate::language::sgx_bench_fail;
use crate::status::cause;

pub const ENOENT: c_int = 2;
pub const EAGAIN: c_int = 11;
pub const EBUSY: c_int = 16;
pub const EINVAL: c_int = 22;
pub const ERANGE: c_int = 34;
pub const ETIMEDOUT: c_int = 110;

type Visit = unsafe extern "C" fn(*mut c_void, *mut c_void) -> c_int;
/// `None` until the walk reaches the user's code, and empty until it reaches a function with a name.
type Found = Option<&'static str>;

// The link step defines all but the first.
unsafe extern "C" {
    pub safe fn __errno_location() -> &'static mut c_int;
    static sgx_bench_user_start: u8;
    static sgx_bench_user_end: u8;
    /// A line for each function of the user's outside `std`: its offset, its length and its name.
    static sgx_bench_functions: c_char;
    fn sgx_bench_unwind(visit: Visit, found: *mut c_void) -> c_int;
    fn sgx_bench_unwind_address(context: *mut c_void) -> usize;
}

/// Sets `errno`, and returns -1.
pub fn error(number: c_int) -> c_int {
    *__errno_location() = number;
    -1
}

unsafe fn function_at(offset: usize) -> Option<&'static str> {
    let table = CStr::from_ptr(&raw const sgx_bench_functions)
        .to_str()
        .ok()?;
    table.lines().find_map(|line| {
        let mut fields = line.splitn(3, ' ');
        let start: usize = fields.next()?.parse().ok()?;
        let length: usize = fields.next()?.parse().ok()?;
        fields
            .next()
            .filter(|_| (start..start + length).contains(&offset))
    })
}

/// Stops at the innermost function of the user's, or where the stack leaves the user's code.
unsafe extern "C" fn visit(context: *mut c_void, found: *mut c_void) -> c_int {
    let found = &mut *found.cast::<Found>();
    let code = (&raw const sgx_bench_user_start).addr()..(&raw const sgx_bench_user_end).addr();
    let call = sgx_bench_unwind_address(context).wrapping_sub(1);
    if !code.contains(&call) {
        return found.is_some().into();
    }
    let name = function_at(call - code.start);
    *found = name.or(Some(""));
    name.is_some().into()
}

/// Fails the benchmark, naming the call and the user's function that made it.
pub fn refuse(call: Arguments, reason: &str) -> ! {
    let mut found: Found = None;
    // SAFETY: the unwinder passes `found` to `visit`, and only reads the stack.
    unsafe { sgx_bench_unwind(visit, (&raw mut found).cast()) };
    sgx_bench_fail(&match found {
        None | Some("") => cause(format_args!("called {call}, and {reason}")),
        Some(function) => cause(format_args!(
            "called {call} from `{function}`, and {reason}"
        )),
    })
}

/// Where the stand-in for each function that is not defined here ends.
#[unsafe(no_mangle)]
unsafe extern "C" fn sgx_bench_refuse(name: *const c_char, reason: *const c_char) -> ! {
    let [name, reason] =
        [name, reason].map(|text| CStr::from_ptr(text).to_str().unwrap_or_default());
    refuse(format_args!("`{name}`"), reason)
}
