//! The system calls that leave the enclave, each as one OCALL with at most one buffer each way.

use syscalls::Sysno;

use super::NO_WRITING;
use crate::call::{Call, Stop};

/// What one OCALL carries, since its copy lies on the host's stack.
pub const MOST_BYTES: usize = 256 << 10;

/// What an enclave's kernel needs of its surroundings.
pub trait Host {
    fn random(&self, bytes: &mut [u8]) -> Result<(), Stop>;

    fn ocall(&self, request: Request) -> Result<isize, Stop>;
}

/// The marshalling structure of the OCALL. Its pointers lead to copies outside the enclave.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Frame {
    pub result: isize,
    pub number: usize,
    pub arguments: [usize; 6],
    pub sent_bytes: usize,
    pub room_bytes: usize,
}

const _: () = assert!(size_of::<Frame>() == 80);

impl Frame {
    pub fn reads_clock(&self) -> bool {
        matches!(
            Sysno::new(self.number),
            Some(Sysno::clock_gettime | Sysno::gettimeofday | Sysno::time)
        )
    }

    /// How much of the room the host has filled.
    pub fn received_bytes(&self) -> usize {
        use Sysno::*;
        match (usize::try_from(self.result), Sysno::new(self.number)) {
            (Ok(bytes), Some(read | pread64 | getdents64 | readlink | readlinkat)) => {
                bytes.min(self.room_bytes)
            }
            (Ok(_), _) => self.room_bytes,
            (Err(_), _) => 0,
        }
    }
}

/// A system call, with its buffers and the arguments that point to them.
pub struct Request<'a> {
    name: Sysno,
    arguments: [usize; 6],
    pub sent: &'a [u8],
    pub room: &'a mut [u8],
    pointers: [Option<usize>; 2],
}

impl<'a> Request<'a> {
    pub(super) fn new(name: Sysno, given: &[usize]) -> Self {
        let mut arguments = [0; 6];
        arguments[..given.len()].copy_from_slice(given);
        Self {
            name,
            arguments,
            sent: &[],
            room: &mut [],
            pointers: [None; 2],
        }
    }

    pub(super) fn sending(mut self, argument: usize, bytes: &'a [u8]) -> Self {
        (self.pointers[0], self.sent) = (Some(argument), bytes);
        self
    }

    fn receiving(mut self, argument: usize, room: &'a mut [u8]) -> Self {
        (self.pointers[1], self.room) = (Some(argument).filter(|_| !room.is_empty()), room);
        self
    }

    /// `places` says where the host finds the two buffers.
    pub fn frame(&self, places: [usize; 2]) -> Frame {
        let mut arguments = self.arguments;
        for (argument, place) in self.pointers.into_iter().zip(places) {
            argument
                .into_iter()
                .for_each(|argument| arguments[argument] = place);
        }
        Frame {
            result: 0,
            number: self.name as usize,
            arguments,
            sent_bytes: self.sent.len(),
            room_bytes: self.room.len(),
        }
    }
}

/// Sends a call out, with `path` in place of its own. It refuses any that could change something there.
pub fn forward(host: &impl Host, call: &Call, path: Option<&[u8]>) -> Result<isize, Stop> {
    use Sysno::*;
    use libc::{rusage, timespec, tms, utsname};
    let (Some(name), arguments) = (call.name(), call.arguments) else {
        return Err(call.refused("Linux has no such call"));
    };
    // Arguments that are not passed are pointers for which null will do.
    let request = |passed: usize| Request::new(name, &arguments[..passed]);
    let filling = |passed, argument, bytes: usize| {
        request(passed).receiving(argument, call.buffer(argument, bytes.min(MOST_BYTES)))
    };
    let sleeping = |argument| {
        request(argument).sending(argument, call.buffer(argument, size_of::<timespec>()))
    };
    let request = match name {
        read | pread64 => return read_all(host, call, name),
        open | openat | access | faccessat | faccessat2 | close | lseek => request(4),
        getdents64 | readlink => filling(3, 1, arguments[2]),
        readlinkat => filling(4, 2, arguments[3]),
        stat | lstat | fstat => filling(2, 1, size_of::<libc::stat>()),
        newfstatat => filling(4, 2, size_of::<libc::stat>()),
        statx => filling(5, 4, size_of::<libc::statx>()),
        clock_gettime | clock_getres => filling(2, 1, size_of::<timespec>()),
        gettimeofday => filling(1, 0, size_of::<timespec>()),
        time => filling(1, 0, size_of::<libc::time_t>()),
        times => filling(1, 0, size_of::<tms>()),
        getrusage => filling(2, 1, size_of::<rusage>()),
        uname => filling(1, 0, size_of::<utsname>()),
        sysinfo => filling(1, 0, size_of::<libc::sysinfo>()),
        nanosleep => sleeping(0),
        clock_nanosleep => sleeping(2),
        socket | socketpair => return Err(call.refused("sgx-bench's enclave has no sockets")),
        write | writev | pwrite64 | creat | mkdir | mkdirat | unlink | unlinkat | rename
        | renameat | renameat2 => {
            return Err(call.refused(NO_WRITING));
        }
        _ => return Err(call.refused("sgx-bench's enclave does not offer that call")),
    };
    host.ocall(match call.path_argument() {
        Some(argument) => request.sending(argument, path.unwrap_or(b"\0")),
        None => request,
    })
}

/// Programs count on a file being read whole, so a long read takes several OCALLs.
fn read_all(host: &impl Host, call: &Call, name: Sysno) -> Result<isize, Stop> {
    let [descriptor, _, length, offset, ..] = call.arguments;
    let mut done = 0;
    for room in call.buffer(1, length).chunks_mut(MOST_BYTES) {
        let request = Request::new(
            name,
            &[descriptor, 0, room.len(), offset.wrapping_add(done)],
        );
        let read = host.ocall(request.receiving(1, room))?;
        if read < 0 && done == 0 {
            return Ok(read);
        }
        done += read.max(0) as usize;
        if read != MOST_BYTES as isize {
            break;
        }
    }
    Ok(done as isize)
}
