//! Replacing each CPUID and its neighbours by a jump to a trampoline.
//!
//! CPUID has two bytes and a jump five, so neighbouring instructions move into the trampoline too.

use std::collections::BTreeSet;
use std::ops::Range;

use anyhow::{Context, Result};
use iced_x86::{Decoder, DecoderOptions, FlowControl, Instruction, Mnemonic};
use object::LittleEndian as LE;
use object::read::elf::ElfFile64;
use sgx_bench_image::Finding;

use super::targets::{branch_targets, bytes_from, decode, labels};

const CPUID: [u8; 2] = [0x0F, 0xA2];
const JUMP: u8 = 0xE9;
const JUMP_BYTES: u64 = 5;
const CALL: u8 = 0xE8;
const BREAKPOINT: u8 = 0xCC;
/// `lea rsp, [rsp - 128]` and `lea rsp, [rsp + 128]`, which step over the red zone and keep the flags.
const BELOW_RED_ZONE: [u8; 5] = [0x48, 0x8D, 0x64, 0x24, 0x80];
const BACK_FROM_RED_ZONE: [u8; 8] = [0x48, 0x8D, 0xA4, 0x24, 0x80, 0, 0, 0];
/// The most that a site needs: its neighbours, the call and the jump back.
const BYTES_FOR_A_SITE: usize = 64;

/// The room to reserve for the trampolines of this code.
pub fn trampoline_bytes(code: &[u8]) -> usize {
    let sites = code.windows(2).filter(|pair| *pair == CPUID);
    (sites.count() + 1) * BYTES_FOR_A_SITE
}

/// Addresses in a linked file.
pub struct Code {
    /// The user's code.
    pub user: Range<u64>,
    pub trampolines: u64,
    /// The routine that answers.
    pub answer: u64,
}

/// Returns the rewritten file, and the instructions in the user's code that an enclave still forbids.
pub fn patch(original: &[u8], code: &Code) -> Result<(Vec<u8>, Vec<Finding>)> {
    let mut findings = sgx_bench_image::audit(original)?;
    findings.retain(|finding| code.user.contains(&finding.address));
    let (sites, mut left): (Vec<_>, Vec<_>) = findings
        .into_iter()
        .partition(|finding| finding.instruction == "cpuid");
    let mut patched = original.to_vec();
    if sites.is_empty() {
        return Ok((patched, left));
    }

    let file = ElfFile64::<LE>::parse(original)?;
    let labels = labels(&file, &code.user);
    let targets = branch_targets(&file, &labels);
    let mut write = |address: u64, bytes: &[u8]| {
        let offset = bytes_from(&file, address)
            .as_ptr()
            .addr()
            .checked_sub(original.as_ptr().addr());
        let place = offset.and_then(|offset| patched.get_mut(offset..offset + bytes.len()));
        place
            .map(|place| place.copy_from_slice(bytes))
            .context("the linked file lacks a part of its code")
    };
    let mut trampolines = Assembler::at(code.trampolines);
    // The end of what has been replaced so far.
    let mut done = 0;
    for site in sites {
        if site.address < done {
            continue;
        }
        let start = labels
            .range(..=site.address)
            .last()
            .map_or(0, |&label| label.max(done));
        let end = labels
            .range(site.address + 1..)
            .next()
            .map_or(0, |&label| label);
        let mut function = decode(&file, start..end);
        if !function
            .iter()
            .any(|instruction| instruction.ip() == site.address)
        {
            // Data lies between the label and the site.
            function = decode(&file, site.address..end);
        }
        let Some(window) = window(&function, site.address, &targets) else {
            left.push(site);
            continue;
        };
        let first = window[0].ip();
        done = window[window.len() - 1].next_ip();
        let mut jump = Assembler::at(first);
        jump.relative(&[JUMP], trampolines.here());
        jump.bytes.resize((done - first) as usize, BREAKPOINT);
        write(first, &jump.bytes)?;
        for instruction in window {
            let bytes = &bytes_from(&file, instruction.ip())[..instruction.len()];
            trampolines.copy(instruction, bytes, code.answer);
        }
        trampolines.relative(&[JUMP], done);
    }
    write(code.trampolines, &trampolines.bytes)?;
    Ok((patched, left))
}

/// The fewest instructions around the site that have room for a jump, and that control enters only at
/// the first.
fn window<'a>(
    function: &'a [Instruction],
    site: u64,
    targets: &BTreeSet<u64>,
) -> Option<&'a [Instruction]> {
    let index = function
        .iter()
        .position(|instruction| instruction.ip() == site)?;
    let falls_through = |instruction: &Instruction| instruction.flow_control() == FlowControl::Next;
    let fits = |window: &&[Instruction]| {
        let (last, before) = window.split_last().expect("a window holds its site");
        let branches = last.flow_control() == FlowControl::Return
            || last.is_jmp_short_or_near()
            || last.is_jcc_short_or_near();
        last.next_ip() - window[0].ip() >= JUMP_BYTES
            && before.iter().all(falls_through)
            && (falls_through(last) || branches)
            && window[1..]
                .iter()
                .all(|instruction| !targets.contains(&instruction.ip()))
    };
    let shapes = (1..=3)
        .flat_map(|neighbours| (0..=neighbours).map(move |before| (before, neighbours - before)));
    shapes
        .filter_map(|(before, after)| function.get(index.checked_sub(before)?..=index + after))
        .find(fits)
}

struct Assembler {
    start: u64,
    bytes: Vec<u8>,
}

impl Assembler {
    fn at(start: u64) -> Self {
        Self {
            start,
            bytes: Vec::new(),
        }
    }

    fn here(&self) -> u64 {
        self.start + self.bytes.len() as u64
    }

    /// An instruction that ends in a 32-bit offset to `target`.
    fn relative(&mut self, opcode: &[u8], target: u64) {
        self.bytes.extend(opcode);
        let offset = target.wrapping_sub(self.here() + 4) as u32;
        self.bytes.extend(offset.to_le_bytes());
    }

    /// Adds what does here what `instruction` did in its old place.
    fn copy(&mut self, instruction: &Instruction, bytes: &[u8], answer: u64) {
        if instruction.mnemonic() == Mnemonic::Cpuid {
            self.bytes.extend(BELOW_RED_ZONE);
            self.relative(&[CALL], answer);
            self.bytes.extend(BACK_FROM_RED_ZONE);
        } else if instruction.is_jmp_short_or_near() {
            self.relative(&[JUMP], instruction.near_branch_target());
        } else if instruction.is_jcc_short_or_near() {
            // iced numbers the conditions from 1, in the order of their opcodes.
            let opcode = 0x7F + instruction.condition_code() as u8;
            self.relative(&[0x0F, opcode], instruction.near_branch_target());
        } else {
            let start = self.bytes.len();
            self.bytes.extend(bytes);
            if instruction.is_ip_rel_memory_operand() {
                let mut decoder = Decoder::new(64, bytes, DecoderOptions::NONE);
                let decoded = decoder.decode();
                let place = start + decoder.get_constant_offsets(&decoded).displacement_offset();
                let offset = instruction
                    .ip_rel_memory_address()
                    .wrapping_sub(self.here()) as u32;
                self.bytes[place..place + 4].copy_from_slice(&offset.to_le_bytes());
            }
        }
    }
}
