//! The addresses at which control may arrive other than from the instruction before.

use std::collections::BTreeSet;
use std::ops::Range;

use iced_x86::{Decoder, DecoderOptions, Instruction, Mnemonic};
use object::elf::PF_X;
use object::read::elf::{ElfFile64, ElfSegment64};
use object::{LittleEndian as LE, Object, ObjectSegment, ObjectSymbol, SymbolKind};

/// The bytes of a linked file from an address to the end of its segment.
pub fn bytes_from<'a>(file: &ElfFile64<'a, LE>, address: u64) -> &'a [u8] {
    let holding = file.segments().find_map(|segment| {
        let offset = address.checked_sub(segment.address())?;
        segment
            .data()
            .ok()?
            .get(offset as usize..)
            .filter(|rest| !rest.is_empty())
    });
    holding.unwrap_or_default()
}

pub fn decode(file: &ElfFile64<LE>, range: Range<u64>) -> Vec<Instruction> {
    let bytes = bytes_from(file, range.start);
    let bytes = &bytes[..bytes.len().min((range.end - range.start) as usize)];
    Decoder::with_ip(64, bytes, range.start, DecoderOptions::NONE)
        .into_iter()
        .collect()
}

/// The symbols in the code, its two ends included.
pub fn labels(file: &ElfFile64<LE>) -> BTreeSet<u64> {
    let is_code =
        |segment: &ElfSegment64<LE>| segment.elf_program_header().p_flags.get(LE) & PF_X != 0;
    let code = file.segments().find(is_code);
    let code = code.map_or(0..0, |code| code.address()..code.address() + code.size());
    // The value of a thread-local's symbol is no address.
    let symbols = file
        .symbols()
        .filter(|symbol| symbol.kind() != SymbolKind::Tls);
    let addresses = symbols
        .map(|symbol| symbol.address())
        .filter(|address| code.contains(address));
    addresses.chain([code.start, code.end]).collect()
}

/// Errs towards too many, which only makes a site harder to rewrite.
pub fn branch_targets(file: &ElfFile64<LE>, labels: &BTreeSet<u64>) -> BTreeSet<u64> {
    let mut targets = labels.clone();
    let pointers = file.dynamic_relocations().into_iter().flatten();
    targets.extend(pointers.map(|(_, relocation)| relocation.addend() as u64));
    for (&start, &end) in labels.iter().zip(labels.iter().skip(1)) {
        for instruction in decode(file, start..end) {
            // It is 0 for an instruction that does not branch.
            targets.insert(instruction.near_branch_target());
            if instruction.mnemonic() == Mnemonic::Lea && instruction.is_ip_rel_memory_operand() {
                // A label whose address is taken, or a jump table of offsets from its own start.
                let table = instruction.ip_rel_memory_address();
                let offsets = bytes_from(file, table).as_chunks().0.iter();
                let cases = offsets
                    .map(|offset| table.wrapping_add_signed(i32::from_le_bytes(*offset).into()));
                targets.extend(cases.take_while(|case| (start..end).contains(case)));
                targets.insert(table);
            }
        }
    }
    targets
}
