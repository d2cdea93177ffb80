//! What `sgx_sign` wrote into an image.
//!
//! The note `.note.sgxmeta` holds one or more blocks of metadata, one for each generation of loader.
//! Each has a header, the processor's SIGSTRUCT, and a table that lays out heap and threads.

use anyhow::{Context, Result, anyhow, ensure};
use object::read::elf::{ElfFile64, ProgramHeader};
use object::{LittleEndian, Object, ObjectSection, ObjectSymbol};

use super::{Limits, PAGE_BYTES};

const NOTE_SECTION: &str = ".note.sgxmeta";
const NOTE_HEADER_BYTES: usize = 12;
const NOTE_NAME: &[u8] = b"sgx_metadata\0";
const MAGIC: u64 = 0x86a8_0294_635d_0e4c;

// Offsets in a block. They are the same in every version from 1.4 to 3.3.
const MAJOR_VERSION: usize = 12;
const SIZE: usize = 16;
const TCS_POLICY: usize = 20;
const DESIRED_MISC_SELECT: usize = 32;
const SIGSTRUCT: usize = 64;
const ATTRIBUTES: usize = SIGSTRUCT + 928;
const ATTRIBUTE_MASK: usize = SIGSTRUCT + 944;
const MRENCLAVE: usize = SIGSTRUCT + 960;
const DIRECTORIES: usize = SIGSTRUCT + 1808;
const LAYOUT_DIRECTORY: usize = DIRECTORIES + 8;

const DEBUG_ATTRIBUTE: u64 = 1 << 1;

// An entry of the layout table, and the kinds that matter here.
const ENTRY_BYTES: usize = 32;
const HEAP_MIN: u16 = 1;
const HEAP_INIT: u16 = 2;
const TCS: u16 = 4;
const STACK_MAX: u16 = 7;
const STACK_MIN: u16 = 8;
const THREAD_GROUP: u16 = 0x1009;

/// The identity and limits with which an enclave was signed.
///
/// The sizes are those that hold without EDMM, and so in simulation. They are `None` if the
/// layout does not state them, or is of a version newer than this code.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Signature {
    /// The measurement, as 64 hexadecimal digits.
    pub mrenclave: String,
    /// Whether it is linked with the trusted runtime for hardware, and not that for simulation.
    pub hardware: bool,
    /// Whether it may be launched for debugging.
    pub debug_allowed: bool,
    /// `HeapInitSize`, which defaults to `HeapMaxSize`.
    pub heap_bytes: Option<u64>,
    /// `StackMaxSize`, for each thread.
    pub stack_bytes: Option<u64>,
    /// `TCSNum`.
    pub threads: Option<u32>,
    /// Whether `TCSPolicy` is 0, so that a host thread keeps its enclave thread until it ends.
    pub threads_bound: bool,
    /// `MiscSelect`.
    pub misc_select: u32,
    /// Whether the image has thread-local storage, which the SDK sets up again at each ECALL of an
    /// unbound thread.
    pub thread_locals: bool,
}

impl Signature {
    /// Reads the metadata of a signed enclave. It does not verify the signature: the processor does.
    pub fn read(elf: &[u8]) -> Result<Signature> {
        let image = ElfFile64::<LittleEndian>::parse(elf)
            .context("the file is truncated, or is not an x86-64 ELF file")?;
        let note = image.section_by_name(NOTE_SECTION).with_context(|| {
            format!("not an SGX enclave of Intel's SDK: the ELF file has no {NOTE_SECTION} section")
        })?;
        let block = first_block(note.data().context("the file is truncated")?)?;
        let mut exports = image.dynamic_symbols().filter(|one| !one.is_undefined());
        let must_be_off = u64::from_le_bytes(field(block, ATTRIBUTE_MASK)?)
            & !u64::from_le_bytes(field(block, ATTRIBUTES)?);
        let layout = layout(block)?;
        Ok(Signature {
            mrenclave: field::<32>(block, MRENCLAVE)?
                .map(|byte| format!("{byte:02x}"))
                .concat(),
            // Intel's loaders tell the two modes apart by this export.
            hardware: !exports.any(|symbol| symbol.name() == Ok("g_global_data_sim")),
            debug_allowed: must_be_off & DEBUG_ATTRIBUTE == 0,
            heap_bytes: size_bytes(&layout, [HEAP_MIN, HEAP_INIT]),
            stack_bytes: size_bytes(&layout, [STACK_MIN, STACK_MAX]),
            threads: threads(&layout),
            threads_bound: u32::from_le_bytes(field(block, TCS_POLICY)?) == 0,
            thread_locals: has_thread_locals(&image),
            misc_select: u32::from_le_bytes(field(block, DESIRED_MISC_SELECT)?),
        })
    }

    pub fn has(&self, limits: Limits) -> bool {
        let sizes = self.heap_bytes.zip(self.stack_bytes);
        sizes == Some((limits.heap_bytes, limits.stack_bytes))
            && self.threads == Some(limits.threads)
    }
}

pub(crate) fn has_thread_locals(image: &ElfFile64<LittleEndian>) -> bool {
    let mut segments = image.elf_program_headers().iter();
    segments.any(|segment| segment.p_type(LittleEndian) == object::elf::PT_TLS)
}

/// Later blocks restate the first for older loaders, with the same SIGSTRUCT and limits.
fn first_block(note: &[u8]) -> Result<&[u8]> {
    let blocks = note
        .get(NOTE_HEADER_BYTES..)
        .and_then(|named| named.strip_prefix(NOTE_NAME))
        .ok_or_else(|| damaged("its note has the wrong name"))?;
    let magic = u64::from_le_bytes(field(blocks, 0)?);
    ensure!(
        magic != 0,
        "the enclave is not signed: sign it with `sgx_sign sign`, and use that command's output"
    );
    ensure!(magic == MAGIC, damaged("its magic number is wrong"));
    let size = u32::from_le_bytes(field(blocks, SIZE)?);
    blocks
        .get(..size as usize)
        .ok_or_else(|| damaged("it is larger than its section"))
}

/// Each entry's kind and count: pages or, for a group, how often the thread before it is repeated.
type Layout = Vec<(u16, u32)>;

fn layout(block: &[u8]) -> Result<Layout> {
    // Ten is added to the major version of an enclave that has a fixed address range.
    if !matches!(u32::from_le_bytes(field(block, MAJOR_VERSION)?), 1..=3 | 11..=13) {
        return Ok(Vec::new());
    }
    let offset = u32::from_le_bytes(field(block, LAYOUT_DIRECTORY)?) as usize;
    let size = u32::from_le_bytes(field(block, LAYOUT_DIRECTORY + 4)?) as usize;
    let table = block.get(offset..offset + size);
    let table = table.ok_or_else(|| damaged("its layout table lies outside it"))?;
    let entry = |bytes: &[u8]| {
        let kind = u16::from_le_bytes(field(bytes, 0)?);
        Ok((kind, u32::from_le_bytes(field(bytes, 4)?)))
    };
    table.chunks_exact(ENTRY_BYTES).map(entry).collect()
}

/// The layout gives each area as a minimum and an optional remainder. All stacks have the same size.
fn size_bytes(layout: &Layout, [minimum, remainder]: [u16; 2]) -> Option<u64> {
    let pages = |kind| Some(u64::from(layout.iter().find(|entry| entry.0 == kind)?.1));
    Some((pages(minimum)? + pages(remainder).unwrap_or(0)) * PAGE_BYTES)
}

fn threads(layout: &Layout) -> Option<u32> {
    let add = |total: u32, &(kind, count): &(u16, u32)| match kind {
        TCS => total.checked_add(1),
        THREAD_GROUP => total.checked_add(count),
        _ => Some(total),
    };
    layout.iter().try_fold(0, add).filter(|&total| total > 0)
}

fn field<const N: usize>(bytes: &[u8], offset: usize) -> Result<[u8; N]> {
    let field = bytes.get(offset..).and_then(<[u8]>::first_chunk);
    field.copied().ok_or_else(|| damaged("it is too short"))
}

fn damaged(cause: &str) -> anyhow::Error {
    anyhow!("the enclave's metadata is damaged: {cause}; sign the enclave again")
}
