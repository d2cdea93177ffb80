//! Stand-ins: functions that a library imports, an enclave lacks, and no benchmark should call.

/// What OpenSSL takes from the enclave's own C library or from the compiler's, whichever they are.
pub const C_LIBRARY: &str = "abort calloc free malloc posix_memalign realloc qsort snprintf vsnprintf \
    bcmp memchr memcmp memcpy memmove memset strchr strcmp strcspn strlen strncmp strncpy strnlen \
    strpbrk strrchr strspn strstr strtol strtoul __errno_location __stack_chk_fail \
    __divti3 __modti3 __udivti3 __umodti3 __udivmodti4 __popcountdi2 _GLOBAL_OFFSET_TABLE_";

/// What compiled code refers to for unwinding and for failed checks. The last four are libcrypto's,
/// and `sim-builtin`'s C library lacks them.
pub const NEVER_CALLED: [&str; 7] = [
    "_Unwind_Resume",
    "rust_eh_personality",
    "__assert_fail",
    "__stack_chk_fail",
    "vsnprintf",
    "strnlen",
    "strpbrk",
];

/// Assembly that defines each symbol as a weak function that fails the benchmark with the name beside it.
pub fn stand_ins<'a>(absent: impl Iterator<Item = (String, &'a str)>) -> String {
    format!(
        ".intel_syntax noprefix\n{}{}.section .note.GNU-stack, \"\", @progbits\n",
        include_str!("../../../enclave/src/glue/absent.s"),
        absent
            .map(|(symbol, name)| format!("absent {symbol}, {name}\n"))
            .collect::<String>()
    )
}
