//! Cutting an archive down to one small object that can be embedded and linked later.

use std::path::Path;
use std::process::Command;

use anyhow::Result;

use crate::symbols::Symbols;
use crate::tool::run;

/// Keeps the symbols that are `exported`, and whatever they reach. Every other symbol becomes local, so
/// that the object's copy of `core` clashes with no other.
pub fn extract(archive: &Path, exported: impl Fn(&str) -> bool, object: &Path) -> Result<()> {
    let (mut link, mut hide) = (Command::new("ld.bfd"), Command::new("objcopy"));
    for symbol in Symbols::of(archive)?
        .defined
        .iter()
        .filter(|symbol| exported(symbol))
    {
        link.args(["-u", symbol]);
        hide.arg(format!("--keep-global-symbol={symbol}"));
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
