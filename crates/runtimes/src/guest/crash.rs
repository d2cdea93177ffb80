//! Surviving the crash of a guest in this process, and naming the functions on a guest's stack.

use std::cell::RefCell;
use std::fs::{self, File};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use anyhow::Result;
use sgx_bench_guest::Stop;
use sgx_bench_guest::native::{self, Launch, Loaded};
use sgx_bench_image::{AddressSpace, Module, Registers};

use crate::fault_handler::{self, Fault};

const MOST_CALLERS: usize = 3;

/// It reads the guest's file when it is first needed.
pub struct Stacks {
    file: PathBuf,
    read: RefCell<Option<(AddressSpace, File)>>,
}

impl Stacks {
    pub fn of(folder: &Path, program: u32) -> Self {
        Self {
            file: native::file(folder, program),
            read: RefCell::new(None),
        }
    }

    /// The nearest callers in the user's code, for the guest that is loaded at `base`.
    pub fn callers(&self, base: usize, registers: Registers) -> Vec<String> {
        self.unwind(base, registers)
            .map_or(Vec::new(), |(_, callers)| callers)
    }

    /// The innermost function unless it is ours, and the callers.
    fn unwind(&self, base: usize, registers: Registers) -> Result<(Option<String>, Vec<String>)> {
        let mut read = self.read.borrow_mut();
        let (space, memory) = match &mut *read {
            Some(read) => read,
            None => {
                let mut space = AddressSpace::default();
                space.add(Module::read(&fs::read(&self.file)?)?, base as u64);
                // Through this file, a damaged stack cannot crash the reader.
                read.insert((space, File::open("/proc/self/mem")?))
            }
        };
        let stack = space.unwind(registers, |address| {
            let mut word = [0; 8];
            memory.read_exact_at(&mut word, address).ok()?;
            Some(u64::from_le_bytes(word))
        });
        let innermost = space
            .function_at(registers.rip)
            .filter(|_| !space.runs_benchmark_at(registers.rip));
        Ok((
            innermost.map(String::from),
            space.callers(&stack, MOST_CALLERS),
        ))
    }
}

/// A loaded guest whose crash is an error.
pub struct Guarded {
    pub loaded: Loaded,
    stacks: Stacks,
}

impl Guarded {
    pub fn new(loaded: Loaded, folder: &Path, launch: Launch) -> Result<Self> {
        fault_handler::expect_guests()?;
        Ok(Self {
            loaded,
            stacks: Stacks::of(folder, launch.program),
        })
    }

    /// After a crash, what `work` owns is never dropped.
    pub fn run<T>(&self, work: impl FnOnce() -> Result<T, Stop>) -> Result<T, Stop> {
        fault_handler::guarded(work).unwrap_or_else(|fault| Err(Stop::Failed(self.explain(fault))))
    }

    fn explain(&self, fault: Fault) -> String {
        let base = self.loaded.guest.driver().base();
        let (function, mut callers) = self
            .stacks
            .unwind(base, fault.registers)
            .unwrap_or_default();
        let is_new = |function: &String| {
            callers
                .first()
                .is_none_or(|first| !function.starts_with(first))
        };
        let function = function.filter(is_new);
        callers.splice(..0, function);
        let place = match callers.is_empty() {
            true => "the benchmark".into(),
            false => format!("`{}`", callers.join("` in `")),
        };
        match self.loaded.stack_guard.contains(&fault.address) {
            true => format!("the stack overflowed in {place}. Raise --stack"),
            false => format!(
                "it crashed with {} at address {:#x} in {place}",
                fault.signal, fault.address
            ),
        }
    }
}

impl Drop for Guarded {
    fn drop(&mut self) {
        // A state may hold more than memory, such as a temporary file.
        let _ = self.run(|| self.loaded.guest.tear_down());
    }
}
