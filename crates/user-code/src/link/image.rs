//! Putting a guest into an enclave image. To the SDK's signer and loader it is only more sections.

use std::collections::HashSet;
use std::fmt::Write;
use std::fs;
use std::ops::Range;
use std::path::Path;

use anyhow::{Context, Result};
use object::elf::{PF_W, PF_X, STT_FUNC, STT_GNU_IFUNC, STT_NOTYPE, STT_OBJECT};
use object::read::elf::ElfFile64;
use object::{LittleEndian as LE, Object, ObjectSection, ObjectSegment, ObjectSymbol, SectionKind};
use sgx_bench_link::Trusted;
use sgx_bench_workloads::PAGE_BYTES;

use super::TRAMPOLINES;
use crate::rewrite::Rewritten;

const PAGE: u64 = PAGE_BYTES as u64;

/// `enclave` is the object of the trusted side. `work` is a folder for what it needs on the way.
pub fn link(
    guest: &Rewritten,
    enclave: &Path,
    trusted: &Trusted,
    work: &Path,
    image: &Path,
) -> Result<()> {
    let [content, source, script] = ["guest", "guest.s", "guest.ld"].map(|name| work.join(name));
    let file = ElfFile64::<LE>::parse(&*guest.enclave)?;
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
        add(
            flags,
            start,
            stored + &symbols(&file, &guest.moved, start..stored_end),
        );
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
    fs::write(content, &guest.enclave)?;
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
fn symbols(file: &ElfFile64<LE>, moved: &[(Range<u64>, String)], pages: Range<u64>) -> String {
    let own = file.symbols().filter_map(|symbol| {
        let kind = match symbol.elf_symbol().st_type() {
            STT_FUNC | STT_GNU_IFUNC => "function",
            STT_OBJECT => "object",
            STT_NOTYPE => "notype",
            _ => return None,
        };
        let section = file.section_by_index(symbol.section_index()?).ok()?;
        let (name, address) = (symbol.name().ok()?, symbol.address());
        // The one symbol of all trampolines would hide the name of each.
        let is_wanted = section.kind() == SectionKind::Text && !["", TRAMPOLINES].contains(&name);
        is_wanted.then(|| (address..address + symbol.size(), name, kind))
    });
    let moved = moved
        .iter()
        .map(|(place, name)| (place.clone(), name.as_str(), "function"));
    let (mut source, mut taken) = (String::new(), HashSet::new());
    for (index, (place, name, kind)) in own.chain(moved).enumerate() {
        if !pages.contains(&place.start) {
            continue;
        }
        let mut name = name.replace(|c| !matches!(c, ' '..='~') || "\"\\@".contains(c), "?");
        if !taken.insert(name.clone()) {
            name += &format!(".{index}");
        }
        let (start, offset, size) = (
            pages.start,
            place.start - pages.start,
            place.end - place.start,
        );
        let _ = writeln!(
            source,
            ".set \"{name}\", .L{start} + {offset}; .type \"{name}\", @{kind}; .size \"{name}\", {size}"
        );
    }
    source
}
