//! Putting a guest into an enclave image. To the SDK's signer and loader it is only more sections.

use std::collections::HashSet;
use std::fmt::Write;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use object::elf::{PF_W, PF_X, STT_FUNC, STT_GNU_IFUNC, STT_NOTYPE, STT_OBJECT};
use object::read::elf::ElfFile64;
use object::{LittleEndian as LE, Object, ObjectSection, ObjectSegment, ObjectSymbol};
use sgx_bench_link::Trusted;
use sgx_bench_workloads::PAGE_BYTES;

const PAGE: u64 = PAGE_BYTES as u64;

/// `enclave` is the object of the trusted side. `work` is a folder for what it needs on the way.
pub fn link(
    guest: &[u8],
    enclave: &Path,
    trusted: &Trusted,
    work: &Path,
    image: &Path,
) -> Result<()> {
    let [content, source, script] = ["guest", "guest.s", "guest.ld"].map(|name| work.join(name));
    let file = ElfFile64::<LE>::parse(guest)?;
    let (mut assembly, mut layout) = (String::new(), String::new());
    let mut add = |flags: &str, start: u64, content: String| {
        let name = format!(".guest.{start:x}");
        let _ = writeln!(assembly, ".section {name}, {flags}\n.L{start}:\n{content}");
        let _ = writeln!(
            layout,
            "{name} sgx_bench_guest + {start} : {{ KEEP(*({name})) }}"
        );
    };
    let path = content
        .as_os_str()
        .as_encoded_bytes()
        .iter()
        .fold(String::new(), |path, byte| path + &format!("\\{byte:03o}"));
    for segment in file.segments() {
        let ((offset, bytes), address) = (segment.file_range(), segment.address());
        let (start, stored_end) = (
            address / PAGE * PAGE,
            (address + bytes).next_multiple_of(PAGE),
        );
        let flags = match segment.elf_program_header().p_flags.get(LE) & (PF_W | PF_X) {
            0 => "\"a\"",
            PF_X => "\"ax\"",
            _ => "\"aw\"",
        };
        let (before, after) = (address - start, stored_end - address - bytes);
        let stored =
            format!(".fill {before}\n.incbin \"{path}\", {offset}, {bytes}\n.fill {after}\n");
        add(flags, start, stored + &symbols(&file, start..stored_end));
        if let Some(zeros) = (address + segment.size())
            .checked_sub(stored_end)
            .filter(|&zeros| zeros > 0)
        {
            add("\"aw\", @nobits", stored_end, format!(".zero {zeros}"));
        }
    }
    let frames = file
        .section_by_name(".eh_frame")
        .map_or(0, |frames| frames.address());
    let driver = file.entry();
    fs::write(content, guest)?;
    fs::write(
        &source,
        assembly + ".section .note.GNU-stack, \"\", @progbits\n",
    )?;
    fs::write(
        &script,
        format!(
            "SECTIONS {{
. = ALIGN({PAGE});
sgx_bench_guest = .;
sgx_bench_driver = . + {driver};
sgx_bench_guest_frames = . + {frames};
{layout}}} INSERT AFTER .bss;"
        ),
    )?;
    sgx_bench_link::enclave(&[enclave, &source, "-T".as_ref(), &script], trusted, image)
        .context("cannot link the enclave image")
}

/// Gives the image the guest's symbols, by which `audit` tells code from data and a fault is named.
fn symbols(file: &ElfFile64<LE>, pages: std::ops::Range<u64>) -> String {
    let (mut source, mut taken) = (String::new(), HashSet::new());
    for symbol in file
        .symbols()
        .filter(|symbol| pages.contains(&symbol.address()))
    {
        let in_code = symbol
            .section_index()
            .and_then(|index| file.section_by_index(index).ok())
            .is_some_and(|section| section.kind() == object::SectionKind::Text);
        let kind = match symbol.elf_symbol().st_type() {
            STT_FUNC | STT_GNU_IFUNC => "function",
            STT_OBJECT => "object",
            STT_NOTYPE => "notype",
            _ => continue,
        };
        let Some(name) = symbol
            .name()
            .ok()
            .filter(|name| in_code && !name.is_empty())
        else {
            continue;
        };
        let mut name = name.replace(|c: char| !c.is_ascii_graphic() || "\"\\@".contains(c), "?");
        if !taken.insert(name.clone()) {
            name += &format!(".{}", symbol.index());
        }
        let (start, offset, size) = (pages.start, symbol.address() - pages.start, symbol.size());
        let _ = writeln!(
            source,
            ".set \"{name}\", .L{start} + {offset}; .type \"{name}\", @{kind}; .size \"{name}\", {size}"
        );
    }
    source
}
