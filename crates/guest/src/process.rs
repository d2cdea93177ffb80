//! The system calls that would let a guest change its host's process, or end it. Both sides answer
//! them in the same way.

use core::mem::offset_of;

use syscalls::Sysno;

use crate::call::{Call, Stop, error};
use crate::paths::Paths;

/// The calls that [`answer`] takes whatever their arguments.
#[cfg(feature = "native")]
pub const CALLS: [Sysno; 8] = {
    use Sysno::*;
    [
        rt_sigaction,
        sigaltstack,
        set_robust_list,
        rseq,
        exit,
        exit_group,
        kill,
        tgkill,
    ]
};

pub fn answer(call: &Call) -> Result<Option<isize>, Stop> {
    use Sysno::*;
    let [first, second, third, ..] = call.arguments;
    let signalled = |signal: usize| match signal as i32 {
        0 => Ok(Some(0)),
        libc::SIGABRT => Err(Stop::Failed("it aborted".into())),
        signal => Err(Stop::Failed(alloc::format!("it raised signal {signal}"))),
    };
    match call.name() {
        // The guest is told that there was no handler, and its own is never called.
        Some(rt_sigaction) => call.buffer(2, 32).fill(0),
        Some(sigaltstack) => call.buffer(1, size_of::<libc::stack_t>()).fill(0),
        Some(set_robust_list | rseq) => return Ok(Some(error(libc::ENOSYS))),
        Some(exit | exit_group) => return Err(Stop::Exited(first as i32)),
        Some(kill) => return signalled(second),
        Some(tgkill) => return signalled(third),
        _ => return Ok((first as u32 <= 2).then(|| as_device(call)).flatten()),
    }
    Ok(Some(0))
}

/// The calls that [`as_device`] takes.
#[cfg(feature = "native")]
pub const DEVICE_CALLS: [Sysno; 8] = {
    use Sysno::*;
    [read, close, ioctl, lseek, fcntl, fstat, newfstatat, statx]
};

/// Answers for a descriptor as `/dev/null` would, except for writing.
pub fn as_device(call: &Call) -> Option<isize> {
    use Sysno::*;
    let describe = |argument| {
        let status = call.buffer(argument, size_of::<libc::stat>());
        status.fill(0);
        status[offset_of!(libc::stat, st_mode)..][..4]
            .copy_from_slice(&libc::S_IFCHR.to_le_bytes());
        0
    };
    Some(match call.name()? {
        read | close | lseek => 0,
        ioctl => error(libc::ENOTTY),
        fcntl => libc::O_RDWR as isize,
        fstat => describe(1),
        newfstatat if call.path().is_none() => describe(2),
        statx if call.path().is_none() => error(libc::ENOSYS),
        _ => return None,
    })
}

/// Answers `getcwd` with the guest's working folder, and `sched_getaffinity` with one CPU.
pub fn describe(call: &Call, paths: &Paths) -> isize {
    let (room, bytes) = match call.name() {
        Some(Sysno::getcwd) => (0, [paths.working_folder(), &[0]].concat()),
        _ => (2, 1_u64.to_le_bytes().into()),
    };
    let Some(room) = call.buffer(room, call.arguments[1]).get_mut(..bytes.len()) else {
        return error(libc::ERANGE);
    };
    room.copy_from_slice(&bytes);
    bytes.len() as isize
}
