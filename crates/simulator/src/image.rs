//! An enclave image made ready to load: laid out, checked, and with traps for illegal instructions.

use std::ops::Range;

use anyhow::{Context, Result, bail, ensure};
use object::elf::{PF_W, PF_X, PT_LOAD, R_X86_64_DTPMOD64, R_X86_64_NONE, R_X86_64_RELATIVE};
use object::read::elf::{ElfFile64, ProgramHeader};
use object::{LittleEndian as LE, Object, ObjectSection, RelocationFlags};
use sgx_bench_image::{Finding, Symbols};
use sgx_bench_outside::Access;
use sgx_bench_workloads::PAGE_BYTES;

/// The one-byte instruction `HLT`, which faults outside the kernel.
const TRAP: u8 = 0xF4;

pub struct Image {
    /// The content of memory from the image's address 0.
    pub(crate) bytes: Vec<u8>,
    pub(crate) segments: Vec<(Range<usize>, Access)>,
    /// Where an address must be written, and the address less the image's own.
    pub(crate) relocations: Vec<(usize, usize)>,
    pub(crate) entry: usize,
    pub(crate) unwind_tables: Option<usize>,
    traps: Vec<Finding>,
    symbols: Symbols,
}

impl Image {
    pub fn read(file: &[u8]) -> Result<Self> {
        let elf = ElfFile64::<LE>::parse(file).context("the image is no 64-bit ELF file")?;
        let (mut bytes, mut segments) = (Vec::new(), Vec::new());
        for header in elf.elf_program_headers() {
            if header.p_type(LE) != PT_LOAD {
                continue;
            }
            let content = header
                .data(LE, file)
                .ok()
                .context("the image is cut short")?;
            let start = header.p_vaddr(LE) as usize;
            let end = (start + content.len().max(header.p_memsz(LE) as usize))
                .next_multiple_of(PAGE_BYTES);
            bytes.resize(bytes.len().max(end), 0);
            bytes[start..][..content.len()].copy_from_slice(content);
            let access = match header.p_flags(LE) & (PF_W | PF_X) {
                0 => Access::Read,
                PF_W => Access::ReadWrite,
                PF_X => Access::ReadExecute,
                _ => bail!("the image has writable code"),
            };
            segments.push((start / PAGE_BYTES * PAGE_BYTES..end, access));
        }

        let mut relocations = Vec::new();
        for (place, relocation) in elf.dynamic_relocations().into_iter().flatten() {
            let is = |r_type| relocation.flags() == RelocationFlags::Elf { r_type };
            // A user's code finds its thread-locals through a function that ignores the module.
            if is(R_X86_64_NONE) || is(R_X86_64_DTPMOD64) {
                continue;
            }
            ensure!(
                is(R_X86_64_RELATIVE) && place as usize + 8 <= bytes.len(),
                "the image imports something at {place:#x}"
            );
            relocations.push((place as usize, relocation.addend() as usize));
        }

        let traps = sgx_bench_image::audit(file)?;
        for trap in &traps {
            bytes[trap.address as usize] = TRAP;
        }
        Ok(Self {
            bytes,
            segments,
            relocations,
            entry: elf.entry() as usize,
            unwind_tables: elf
                .section_by_name(".eh_frame")
                .map(|section| section.address() as usize),
            traps,
            symbols: Symbols::read(file)?,
        })
    }

    pub(crate) fn function_at(&self, offset: usize) -> Option<&str> {
        self.symbols.function_at(offset as u64)
    }

    /// The illegal instruction that a trap at this offset stands for.
    pub(crate) fn trap_at(&self, offset: usize) -> Option<&str> {
        self.traps
            .iter()
            .find(|trap| trap.address == offset as u64)
            .map(|trap| trap.instruction.as_str())
    }
}
