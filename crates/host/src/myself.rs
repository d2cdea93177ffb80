//! Starting this program again.

use std::os::unix::process::CommandExt;
use std::process::Command;

/// A hidden subcommand of the very file that is running, even if a build has replaced it since. The
/// process does not bear the program's name, so it outlives a `killall` of that and can tidy up.
pub fn subcommand(name: &str) -> Command {
    let mut command = Command::new(FILE);
    command.arg0(name).arg(name);
    command
}

/// The same file with the same arguments.
pub fn again() -> Command {
    let (mut command, mut arguments) = (Command::new(FILE), std::env::args_os());
    command
        .arg0(arguments.next().unwrap_or_default())
        .args(arguments);
    command
}

pub const FILE: &str = "/proc/self/exe";
