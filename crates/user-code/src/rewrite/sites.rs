//! Replacing each site and its neighbours by a jump to a trampoline.
//!
//! A site has two or three bytes and a jump five, so neighbouring instructions move too.

use std::collections::BTreeSet;
use std::ops::Range;

use anyhow::Result;
use iced_x86::{FlowControl, Instruction, Mnemonic};
use object::LittleEndian as LE;
use object::read::elf::ElfFile64;
use sgx_bench_image::Finding;

use super::targets::{branch_targets, bytes_from, decode, labels};
use super::trampolines::{Assembler, JUMP_BYTES, Landmarks};

const SYSCALL: [u8; 2] = [0x0F, 0x05];
const ZERO_EAX: [u8; 2] = [0x31, 0xC0];

pub struct Rewritten {
    /// The file for an enclave, in which no trampoline holds a SYSCALL.
    pub enclave: Vec<u8>,
    pub native: Vec<u8>,
    /// The instructions that an enclave with SGX2 still forbids.
    pub left: Vec<Finding>,
    /// Each trampoline, with a name that says where its instructions come from.
    pub moved: Vec<(Range<u64>, String)>,
}

/// `data` is more to be written into the file, at an address.
pub fn rewrite(original: &[u8], landmarks: &Landmarks, data: (u64, &[u8])) -> Result<Rewritten> {
    let file = ElfFile64::<LE>::parse(original)?;
    let write = |copy: &mut [u8], address: u64, bytes: &[u8]| {
        let offset = bytes_from(&file, address).as_ptr().addr() - original.as_ptr().addr();
        copy[offset..][..bytes.len()].copy_from_slice(bytes);
    };
    let (mut enclave, mut left, mut moved) = (original.to_vec(), Vec::new(), Vec::new());
    let labels = labels(&file);
    let targets = branch_targets(&file, &labels);
    let mut trampolines = Assembler::at(landmarks.trampolines);
    // The end of what has been replaced so far.
    let mut done = 0;
    for site in sgx_bench_image::audit(original)? {
        if site.address < done {
            continue;
        }
        // It only varies how long glibc spins for a mutex, and would be a finding in every image.
        if site.sgx1_only
            && site
                .function
                .as_ref()
                .is_some_and(|name| name.ends_with("pthread_mutex_lock"))
        {
            write(&mut enclave, site.address, &ZERO_EAX);
            continue;
        }
        let function_start = labels
            .range(..=site.address)
            .last()
            .map_or(0, |&label| label);
        let start = function_start.max(done);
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
        let wanted = site.sgx1_only || matches!(&*site.instruction, "cpuid" | "syscall");
        let Some(window) =
            window(&function, site.address, &targets).filter(|_| wanted && trampolines.has_room())
        else {
            left.extend(Some(site).filter(|site| !site.sgx1_only));
            continue;
        };
        let (first, trampoline) = (window[0].ip(), trampolines.here());
        done = window[window.len() - 1].next_ip();
        write(
            &mut enclave,
            first,
            &Assembler::detour(first..done, trampoline),
        );
        for instruction in window {
            let bytes = &bytes_from(&file, instruction.ip())[..instruction.len()];
            trampolines.copy(instruction, bytes, landmarks);
        }
        trampolines.jump(done);
        let function = site.function.as_deref().unwrap_or("unnamed code");
        let name = format!("{function} (moved from +{:#x})", first - function_start);
        moved.push((trampoline..trampolines.here(), name));
    }
    write(&mut enclave, landmarks.trampolines, &trampolines.bytes);
    write(&mut enclave, data.0, data.1);
    let mut native = enclave.clone();
    for address in trampolines.system_calls {
        write(&mut native, address, &SYSCALL);
    }
    Ok(Rewritten {
        enclave,
        native,
        left,
        moved,
    })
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
    let falls_through = |instruction: &Instruction| {
        instruction.flow_control() == FlowControl::Next
            || instruction.mnemonic() == Mnemonic::Syscall
    };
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
