//! Cutting an archive down to one small object that can be embedded and linked later.

use std::path::Path;
use std::process::Command;

use anyhow::Result;

use crate::symbols::Symbols;
use crate::tool::run;

/// What a user's code takes from the enclave's C library. Intel's and `sim-builtin`'s both have these.
pub const TRUSTED_FUNCTIONS: &str = "calloc free malloc memalign posix_memalign realloc qsort bcmp \
    memchr memcmp memcpy memmove memset strchr strcmp strcspn strlen strncmp strncpy strrchr strspn \
    strstr __errno_location";

/// Keeps the symbols for which `exported` gives a name, under that name, and whatever they reach.
/// Every other symbol becomes local, so that the object's copy of `core` clashes with no other.
pub fn extract(
    archive: &Path,
    exported: impl Fn(&str) -> Option<&str>,
    object: &Path,
) -> Result<()> {
    let (mut link, mut hide) = (Command::new("ld.bfd"), Command::new("objcopy"));
    for symbol in &Symbols::of(archive)?.defined {
        if let Some(name) = exported(symbol) {
            link.args(["-u", symbol]);
            hide.arg(format!("--keep-global-symbol={name}"));
            if name != symbol {
                hide.arg(format!("--redefine-sym={symbol}={name}"));
            }
        }
    }
    link.args([
        "-r",
        "--gc-sections",
        "--force-group-allocation",
        "--strip-debug",
        "-o",
    ]);
    run(link.args([object, archive]))?;
    hide.args(["--remove-section=.llvmbc", "--remove-section=.llvmcmd"]);
    run(hide.arg(object)).map(drop)
}
