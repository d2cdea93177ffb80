//! A user's own benchmark as a workload. `crates/libc` is linked with the user's code and exports a
//! [`Library`]. This side of it is the same natively, in an enclave and in a worker.

use alloc::boxed::Box;
use alloc::string::String;
use alloc::vec::Vec;
use core::ffi::c_void;
use core::ptr::null_mut;

use crate::error::{Error, Result};
use crate::message::Answer;
use crate::workload::Workload;

/// The workload's name in a task.
pub const NAME: &str = "own";

/// The symbol of the [`Library`].
pub const SYMBOL: &str = "sgx_bench_own";

/// The words of a task.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Arguments {
    /// The benchmark's place in the table that was linked with the user's code.
    pub index: u64,
    pub size: u64,
    /// The host's descriptor to which an enclave writes what the benchmark prints.
    pub output: u64,
    /// The real-time clock less the monotonic clock, which is the one that an enclave can read.
    pub epoch_ns: u64,
}

impl Arguments {
    pub fn words(self) -> [u64; 4] {
        [self.index, self.size, self.output, self.epoch_ns]
    }
}

/// A result or the cause of a failure. It has a fixed size, because the heap may be what failed.
#[repr(C)]
pub struct Text {
    length: usize,
    bytes: [u8; 1024],
}

impl Text {
    pub const EMPTY: Self = Self {
        length: 0,
        bytes: [0; 1024],
    };

    /// Appends what fits.
    pub fn push(&mut self, bytes: &[u8]) {
        let taken = bytes.len().min(self.bytes.len() - self.length);
        self.bytes[self.length..][..taken].copy_from_slice(&bytes[..taken]);
        self.length += taken;
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes[..self.length]
    }

    fn error(&self) -> Error {
        Error(String::from_utf8_lossy(self.bytes()).into())
    }
}

impl core::fmt::Write for Text {
    fn write_str(&mut self, text: &str) -> core::fmt::Result {
        self.push(text.as_bytes());
        Ok(())
    }
}

/// The functions return whether they succeeded, and otherwise write the cause to their [`Text`].
#[repr(C)]
pub struct Library {
    /// Runs the set-up. The text becomes the first operation's result, if that is to be checked.
    pub prepare: unsafe extern "C" fn(&Arguments, &mut *mut c_void, &mut Text) -> bool,
    pub run: unsafe extern "C" fn(*mut c_void, u64, &mut Text) -> bool,
    pub release: unsafe extern "C" fn(*mut c_void),
}

struct Own {
    library: &'static Library,
    state: *mut c_void,
    done: u64,
    result: Vec<u8>,
    cause: Text,
}

// SAFETY: the harness prepares, runs and drops a user's benchmark on one thread. Only cases with several
// threads move a workload, and a user's benchmark is never such a case.
unsafe impl Send for Own {}

/// # Safety
/// `library` is the one that `crates/libc` exports, and no other thread uses it.
pub unsafe fn prepare(library: &'static Library, words: [u64; 4]) -> Result<Box<dyn Workload>> {
    let [index, size, output, epoch_ns] = words;
    let arguments = Arguments {
        index,
        size,
        output,
        epoch_ns,
    };
    let (mut state, mut text) = (null_mut(), Text::EMPTY);
    // SAFETY: the caller's promise. The library checks the index.
    if !unsafe { (library.prepare)(&arguments, &mut state, &mut text) } {
        return Err(text.error());
    }
    Ok(Box::new(Own {
        library,
        state,
        done: 0,
        result: text.bytes().into(),
        cause: Text::EMPTY,
    }))
}

impl Workload for Own {
    fn run(&mut self, operations: u64) -> Result<()> {
        // SAFETY: the state came from this library's `prepare`, and has not been released.
        if !unsafe { (self.library.run)(self.state, operations, &mut self.cause) } {
            return Err(self.cause.error());
        }
        self.done += operations;
        Ok(())
    }

    fn answer(&mut self) -> Result<Answer> {
        let result = Some(self.result.clone()).filter(|result| !result.is_empty());
        Ok(Answer {
            operations: self.done,
            evidence: result.into_iter().collect(),
        })
    }
}

impl Drop for Own {
    fn drop(&mut self) {
        // SAFETY: the state came from this library's `prepare`, and is not used again.
        unsafe { (self.library.release)(self.state) }
    }
}
