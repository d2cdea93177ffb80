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

/// Whether a function only runs a benchmark.
fn is_ours(name: &str) -> bool {
    name.contains("sgx_bench_") || name.trim_start_matches('<').starts_with("criterion::")
}

/// The first few of these functions that would mean something to their author.
fn telling(mut names: Vec<String>) -> Vec<String> {
    // The linker puts it among the user's code, as it does with all that seldom runs.
    names.retain(|name| !is_ours(name) && name != "abort");
    for name in &mut names {
        *name = name.replace("::{{closure}}", "").replace(".cold", "");
    }
    names.dedup();
    names.truncate(MOST_CALLERS);
    names
}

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

    /// The innermost function, whoever's it is, and the callers.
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
        let function_at = |&address: &u64| space.function_at(address).map(String::from);
        let mut callers = telling(space.callers(&stack, usize::MAX));
        if callers.is_empty() {
            // The user's closure was inlined into ours, so what it called is the nearest.
            let called = stack
                .iter()
                .map_while(function_at)
                .take_while(|name| !is_ours(name));
            callers.extend(called.last());
        }
        Ok((function_at(&registers.rip), callers))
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
        callers.splice(..0, function);
        let callers = telling(callers);
        let place = match callers.is_empty() {
            true => "an unknown function".into(),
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
