//! An enclave image made ready to load: laid out, checked, and with traps for illegal instructions.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use object::elf::{PF_W, PF_X, PT_LOAD, R_X86_64_NONE, R_X86_64_RELATIVE};
use object::read::elf::{ElfFile64, ProgramHeader};
use object::{LittleEndian as LE, Object, ObjectSection, ObjectSymbol, RelocationFlags};
use sgx_bench_image::Symbols;
use sgx_bench_outside::Access;
use sgx_bench_workloads::PAGE_BYTES;

/// The one-byte instruction `HLT`, which faults outside the kernel.
const TRAP: u8 = 0xF4;

/// The instructions that SGX2 forbids, by their addresses.
pub type Traps = BTreeMap<usize, String>;

pub struct Image {
    /// The content of memory from the image's address 0. Zeros follow it.
    pub(crate) bytes: Vec<u8>,
    pub(crate) segments: Vec<(Range<usize>, Access)>,
    /// Where an address must be written, and the address less the image's own.
    pub(crate) relocations: Vec<(usize, usize)>,
    pub(crate) entry: usize,
    /// Its own, and those of its guest.
    pub(crate) unwind_tables: Vec<usize>,
    traps: Traps,
    pub(crate) symbols: Arc<Symbols>,
}

impl Image {
    /// It takes far longer than reading the image.
    pub fn find_traps(file: &[u8]) -> Result<Traps> {
        let findings = sgx_bench_image::audit(file)?
            .into_iter()
            .filter(|finding| !finding.sgx1_only);
        Ok(findings
            .map(|finding| (finding.address as usize, finding.instruction))
            .collect())
    }

    pub fn read(file: &[u8], traps: Traps) -> Result<Self> {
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
            bytes.resize(bytes.len().max(start + content.len()), 0);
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
            if is(R_X86_64_NONE) {
                continue;
            }
            ensure!(
                is(R_X86_64_RELATIVE) && place as usize + 8 <= bytes.len(),
                "the image imports something at {place:#x}"
            );
            relocations.push((place as usize, relocation.addend() as usize));
        }

        for &address in traps.keys() {
            bytes[address] = TRAP;
        }
        let tables = [
            elf.section_by_name(".eh_frame")
                .map(|section| section.address()),
            elf.symbol_by_name("sgx_bench_guest_frames")
                .map(|symbol| symbol.address()),
        ];
        Ok(Self {
            bytes,
            segments,
            relocations,
            entry: elf.entry() as usize,
            unwind_tables: tables
                .into_iter()
                .flatten()
                .map(|table| table as usize)
                .collect(),
            traps,
            symbols: Symbols::read(file)?.into(),
        })
    }

    /// How much address space it takes.
    pub(crate) fn size_bytes(&self) -> usize {
        self.segments
            .iter()
            .map(|(range, _)| range.end)
            .max()
            .unwrap_or(0)
    }

    pub(crate) fn function_at(&self, offset: usize) -> Option<&str> {
        self.symbols.function_at(offset as u64)
    }

    /// The illegal instruction that a trap at this offset stands for.
    pub(crate) fn trap_at(&self, offset: usize) -> Option<&str> {
        self.traps.get(&offset).map(String::as_str)
    }
}
