//! The code that is mapped in a tracee: where a system call comes from, and who called for it.

use std::collections::HashMap;
use std::fs;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use nix::unistd::Pid;
use sgx_bench_image::{AddressSpace, Module, Registers};

use crate::system::{read, read_word};

const CALLERS: usize = 3;
/// How the files of the shared C library are named. Gramine replaces them with its own.
const C_LIBRARY: [&str; 6] = [
    "libc.so",
    "libc-2",
    "ld-",
    "libpthread",
    "librt.so",
    "librt-2",
];

/// The files that have been read for their symbols, by path.
pub type Modules = HashMap<String, Option<Arc<Module>>>;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    CLibrary,
    Vdso,
    /// A `syscall` instruction in any other code.
    Raw,
}

#[derive(Clone)]
pub struct Mapping {
    pub addresses: Range<u64>,
    pub path: String,
    /// Where the first byte of its file is mapped.
    file_start: u64,
    is_executable: bool,
    origin: Origin,
}

#[derive(Default)]
pub struct Code {
    executable: Vec<Mapping>,
    space: AddressSpace,
    /// The files in `space`, by their start.
    loaded: Vec<u64>,
}

impl Code {
    pub fn origin(&mut self, thread: Pid, address: u64) -> Origin {
        if self.at(address).is_none() {
            let mut executable = mappings(thread);
            executable.retain(|mapping| mapping.is_executable);
            // A process that is not dumpable hides its mappings.
            if !executable.is_empty() {
                self.executable = executable;
            }
        }
        self.at(address)
            .map_or(Origin::CLibrary, |mapping| mapping.origin)
    }

    pub fn callers(
        &mut self,
        thread: Pid,
        registers: Registers,
        modules: &mut Modules,
    ) -> Vec<String> {
        let rip = self
            .first_place(thread, registers.rip)
            .unwrap_or(registers.rip);
        let registers = Registers { rip, ..registers };
        loop {
            let stack = self
                .space
                .unwind(registers, |address| read_word(thread, address));
            // A file is read only once a stack reaches it.
            let mut reached = stack.iter().filter_map(|address| self.at(*address));
            let new = reached.find(|mapping| !self.loaded.contains(&mapping.file_start));
            let Some(Mapping {
                path, file_start, ..
            }) = new.cloned()
            else {
                return self.space.callers(&stack, CALLERS);
            };
            self.loaded.push(file_start);
            if let Some(module) = module(modules, path) {
                self.space
                    .add(module.clone(), module.bias_if_mapped_at(file_start));
            }
        }
    }

    /// A benchmark's system calls have been moved into trampolines, which cannot be unwound. A no-op
    /// before each holds the address in the file that it came from.
    fn first_place(&self, thread: Pid, rip: u64) -> Option<u64> {
        let [0x0f, 0x1f, 0x80, a, b, c, d, 0x0f, 0x05] = read(thread, rip.checked_sub(9)?, 9)[..]
        else {
            return None;
        };
        let offset = u32::from_le_bytes([a, b, c, d]);
        (offset > 0).then_some(self.at(rip)?.file_start + u64::from(offset))
    }

    fn at(&self, address: u64) -> Option<&Mapping> {
        let mut mappings = self.executable.iter();
        mappings.find(|mapping| mapping.addresses.contains(&address))
    }
}

/// Reads a file, unless that has been done.
pub fn module(modules: &mut Modules, path: String) -> Option<&Arc<Module>> {
    let read = |path: &String| Module::read(&sgx_bench_image::read(Path::new(path)).ok()?).ok();
    modules.entry(path).or_insert_with_key(read).as_ref()
}

impl Mapping {
    /// Whether a file backs it. Linux names shared anonymous memory after a deleted one.
    pub fn is_file(&self) -> bool {
        self.path.starts_with('/') && !self.path.ends_with(" (deleted)")
    }

    pub fn bytes(&self) -> u64 {
        self.addresses.end - self.addresses.start
    }
}

pub fn mappings(thread: Pid) -> Vec<Mapping> {
    let text = fs::read(format!("/proc/{thread}/maps")).unwrap_or_default();
    let (mut last_file, mut file_start) = (String::new(), 0);
    let parse = |line: &str| {
        let fields: Vec<&str> = line.splitn(6, ' ').collect();
        let number = |text| u64::from_str_radix(text, 16).ok();
        let (start, end) = fields.first()?.split_once('-')?;
        let path = fields.get(5).map_or("", |path| path.trim_start());
        // A small file can have several segments whose offset is rounded down to 0.
        if number(fields.get(2)?)? == 0 && !path.is_empty() && path != last_file {
            (last_file, file_start) = (path.to_owned(), number(start)?);
        }
        let file = path.rsplit('/').next()?;
        Some(Mapping {
            addresses: number(start)?..number(end)?,
            path: path.to_owned(),
            file_start: if path.is_empty() { 0 } else { file_start },
            is_executable: fields.get(1)?.contains('x'),
            origin: match file {
                "[vdso]" => Origin::Vdso,
                _ if C_LIBRARY.iter().any(|start| file.starts_with(start)) => Origin::CLibrary,
                _ => Origin::Raw,
            },
        })
    };
    String::from_utf8_lossy(&text)
        .lines()
        .filter_map(parse)
        .collect()
}
