//! Counts clock reads, which the vDSO answers without entering the kernel.
//!
//! A stop for each would slow a server far below its speed in an enclave. So when a program starts,
//! the symbols of its vDSO are pointed at stubs that add to a counter and jump on to the function.

use nix::sys::ptrace;
use nix::unistd::Pid;
use object::elf::{FileHeader64, SHT_DYNSYM};
use object::read::elf::{FileHeader, SectionHeader};
use object::{LittleEndian as LE, read::elf::Sym};
use syscalls::Sysno;

use crate::system::{read, read_word, write};

const CALLS: [Sysno; 3] = [Sysno::clock_gettime, Sysno::gettimeofday, Sysno::time];
/// A word for each call, padded so that the stack stays aligned.
const COUNTERS_BYTES: u64 = 32;
const STUB_BYTES: usize = 24;
const VDSO_LIMIT_BYTES: usize = 16 << 10;

#[derive(Clone, Copy)]
pub struct Clocks {
    counters: u64,
    seen: [u64; 3],
}

impl Clocks {
    /// For a process that has stopped before its first instruction. `None` if it has no vDSO, so that
    /// its clock reads are system calls.
    pub fn install(process: Pid) -> Option<Self> {
        let mut registers = ptrace::getregs(process).ok()?;
        let (end, vdso) = start_up_vectors(process, registers.rsp)?;
        // The vectors move down the stack to make room for the counters.
        let mut block = read(process, registers.rsp, (end - registers.rsp) as usize);
        block.extend([0; COUNTERS_BYTES as usize]);
        registers.rsp -= COUNTERS_BYTES;
        write(process, registers.rsp, &block)?;
        ptrace::setregs(process, registers).ok()?;
        let counters = end - COUNTERS_BYTES;
        redirect(process, vdso, counters)?;
        Some(Self {
            counters,
            seen: [0; 3],
        })
    }

    /// The reads since the last time that this was asked.
    pub fn take(&mut self, thread: Pid) -> Vec<(Sysno, u64)> {
        let bytes = read(thread, self.counters, 8 * CALLS.len());
        let totals = bytes
            .as_chunks()
            .0
            .iter()
            .map(|word| u64::from_le_bytes(*word));
        let news = totals.zip(&mut self.seen).map(|(total, seen)| {
            let new = total.saturating_sub(*seen);
            *seen += new;
            new
        });
        CALLS
            .into_iter()
            .zip(news)
            .filter(|(_, new)| *new > 0)
            .collect()
    }

    /// The vDSO has passed a read on to the kernel, where it is counted as a system call.
    pub fn discount(&mut self, call: Sysno) {
        if let Some(index) = CALLS.iter().position(|known| *known == call) {
            self.seen[index] += 1;
        }
    }
}

/// Where the arguments, the environment and the auxiliary vector end, and where the vDSO is.
fn start_up_vectors(process: Pid, stack: u64) -> Option<(u64, u64)> {
    let mut next = stack + 8 * (read_word(process, stack)? + 2);
    while read_word(process, next)? != 0 {
        next += 8;
    }
    let mut vdso = None;
    for entry in (next + 8..).step_by(16) {
        match read_word(process, entry)? {
            libc::AT_NULL => return Some((entry + 16, vdso?)),
            libc::AT_SYSINFO_EHDR => vdso = read_word(process, entry + 8),
            _ => {}
        }
    }
    None
}

fn redirect(process: Pid, vdso: u64, counters: u64) -> Option<()> {
    let image = &read(process, vdso, VDSO_LIMIT_BYTES)[..];
    let header = FileHeader64::<LE>::parse(image).ok()?;
    let sections = header.sections(LE, image).ok()?;
    let symbols = sections.symbols(LE, image, SHT_DYNSYM).ok()?;
    let table = sections.section(symbols.section()).ok()?.sh_offset(LE);
    // The stubs replace the section headers, which no loader reads.
    let mut stub = header.e_shoff(LE);
    for (index, symbol) in symbols.enumerate() {
        let name = symbol.name(LE, symbols.strings()).ok()?;
        let name = name.strip_prefix(b"__vdso_").unwrap_or(name);
        let Some(call) = CALLS.iter().position(|call| call.name().as_bytes() == name) else {
            continue;
        };
        let mut code = vec![0x49, 0xbb]; // mov r11, counter
        code.extend((counters + 8 * call as u64).to_le_bytes());
        code.extend([0xf0, 0x49, 0xff, 0x03, 0xe9]); // lock inc qword [r11]; jmp function
        let after = stub + code.len() as u64 + 4;
        code.extend((symbol.st_value(LE).wrapping_sub(after) as u32).to_le_bytes());
        code.resize(STUB_BYTES, 0xcc);
        write(process, vdso + stub, &code)?;
        let value = table + (index.0 * size_of_val(symbol)) as u64 + 8;
        write(process, vdso + value, &stub.to_le_bytes())?;
        stub += STUB_BYTES as u64;
    }
    Some(())
}
