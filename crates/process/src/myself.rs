//! Starting this program again.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::process::Command;

/// A hidden subcommand of the very file that is running, even if a build has replaced it since. The
/// process does not bear the program's name, so it outlives a `killall` of that and can tidy up.
pub fn subcommand(name: &str) -> Command {
    let mut command = Command::new(FILE);
    command.arg0(name).arg(name);
    command
}

/// Repeats the command line that the kernel ran. Under an emulator such as QEMU that is the emulator's,
/// which `/proc/self` hides and `/proc/thread-self` does not.
pub fn again() -> std::io::Result<Command> {
    let line = std::fs::read("/proc/thread-self/cmdline")?;
    let line = line.strip_suffix(&[0]).unwrap_or(&line);
    let mut arguments = line.split(|&byte| byte == 0).map(OsStr::from_bytes);
    let mut command = Command::new("/proc/thread-self/exe");
    command
        .arg0(arguments.next().unwrap_or_default())
        .args(arguments);
    Ok(command)
}

pub const FILE: &str = "/proc/self/exe";
