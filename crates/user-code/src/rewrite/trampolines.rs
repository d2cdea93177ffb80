//! The machine code that stands in for a site and its neighbours.

use std::mem::offset_of;
use std::ops::Range;

use iced_x86::{Decoder, DecoderOptions, Instruction, Mnemonic};
use sgx_bench_guest::driver::Driver;

/// The room for all trampolines. All of glibc needs a fifth of it.
pub const TRAMPOLINE_BYTES: usize = 128 << 10;
/// The most that one needs.
const BYTES_FOR_A_SITE: usize = 128;
pub const JUMP_BYTES: u64 = 5;

const JUMP: u8 = 0xE9;
const CALL: u8 = 0xE8;
const BREAKPOINT: u8 = 0xCC;
/// `lea rsp, [rsp - 128]` and `lea rsp, [rsp + 128]`, which step over the red zone and keep the flags.
const BELOW_RED_ZONE: [u8; 5] = [0x48, 0x8D, 0x64, 0x24, 0x80];
const BACK_FROM_RED_ZONE: [u8; 8] = [0x48, 0x8D, 0xA4, 0x24, 0x80, 0, 0, 0];
/// These four end in an offset from the next instruction.
const LEA_R11: [u8; 3] = [0x4C, 0x8D, 0x1D];
const LEA_RCX: [u8; 3] = [0x48, 0x8D, 0x0D];
const LOAD_RAX: [u8; 3] = [0x48, 0x8B, 0x05];
const STORE_RAX: [u8; 3] = [0x48, 0x89, 0x05];
/// `lea rax, [rax + 1]`.
const ADD_ONE: [u8; 4] = [0x48, 0x8D, 0x40, 0x01];
/// `jmp [r11]`.
const JUMP_TO_HANDLER: [u8; 3] = [0x41, 0xFF, 0x23];
/// A no-op that ends in any 32 bits, and one of two bytes.
const NOTE: [u8; 3] = [0x0F, 0x1F, 0x80];
const NOTHING: [u8; 2] = [0x66, 0x90];

/// Addresses in a linked guest.
pub struct Landmarks {
    pub trampolines: u64,
    pub driver: u64,
    /// The routine that answers CPUID.
    pub cpuid: u64,
}

pub struct Assembler {
    start: u64,
    pub bytes: Vec<u8>,
    /// Where the native side has a SYSCALL, for the calls that the handler leaves to Linux.
    pub system_calls: Vec<u64>,
}

impl Assembler {
    pub fn at(start: u64) -> Self {
        Self {
            start,
            bytes: Vec::new(),
            system_calls: Vec::new(),
        }
    }

    /// What replaces the instructions in `place`.
    pub fn detour(place: Range<u64>, target: u64) -> Vec<u8> {
        let mut detour = Self::at(place.start);
        detour.jump(target);
        detour
            .bytes
            .resize((place.end - place.start) as usize, BREAKPOINT);
        detour.bytes
    }

    pub fn here(&self) -> u64 {
        self.start + self.bytes.len() as u64
    }

    pub fn has_room(&self) -> bool {
        self.bytes.len() + BYTES_FOR_A_SITE <= TRAMPOLINE_BYTES
    }

    pub fn jump(&mut self, target: u64) {
        self.relative(&[JUMP], target);
    }

    /// An instruction that ends in a 32-bit offset to `target`.
    fn relative(&mut self, opcode: &[u8], target: u64) {
        self.bytes.extend(opcode);
        let offset = target.wrapping_sub(self.here() + 4) as u32;
        self.bytes.extend(offset.to_le_bytes());
    }

    /// SYSCALL changes RCX and R11 too, so this needs no stack.
    fn system_call(&mut self, site: u64, driver: u64) {
        let rest = [
            &JUMP_TO_HANDLER[..],
            &NOTE,
            &(site as u32).to_le_bytes(),
            &NOTHING,
        ]
        .concat();
        self.relative(&LEA_R11, driver);
        self.relative(
            &LEA_RCX,
            self.here() + (LEA_RCX.len() + 4 + rest.len()) as u64,
        );
        self.bytes.extend(rest);
        self.system_calls.push(self.here() - NOTHING.len() as u64);
    }

    /// Adds what does here what `instruction` did in its old place.
    pub fn copy(&mut self, instruction: &Instruction, bytes: &[u8], landmarks: &Landmarks) {
        if instruction.mnemonic() == Mnemonic::Syscall {
            self.system_call(instruction.ip(), landmarks.driver);
        } else if instruction.mnemonic() == Mnemonic::Cpuid {
            self.bytes.extend(BELOW_RED_ZONE);
            self.relative(&[CALL], landmarks.cpuid);
            self.bytes.extend(BACK_FROM_RED_ZONE);
        } else if matches!(instruction.mnemonic(), Mnemonic::Rdtsc | Mnemonic::Rdtscp) {
            let counter = landmarks.driver + offset_of!(Driver, rdtsc) as u64;
            self.relative(&LOAD_RAX, counter);
            self.bytes.extend(ADD_ONE);
            self.relative(&STORE_RAX, counter);
            self.bytes.extend(bytes);
        } else if instruction.is_jmp_short_or_near() {
            self.jump(instruction.near_branch_target());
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
