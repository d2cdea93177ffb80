//! Tells code from data by its appearance. Nearly any bytes decode, so decoding alone proves little.

use iced_x86::{Code, Instruction, Mnemonic, OpKind, Register};

use super::illegal::Site;

/// How strong the reason is to think that code starts at an address.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Trust {
    /// It lies among data, where a function could start.
    Remote,
    /// Something points there, or it follows other code.
    Guess,
    /// It has a label, follows a call, or lies within a declared function.
    Likely,
    /// It is declared as a function, or such code branches there.
    Certain,
}

/// A count of the signs for and against a stretch being code.
#[derive(Default)]
pub(super) struct Evidence {
    instructions: usize,
    typical: usize,
    odd: usize,
}

impl Evidence {
    pub fn add(&mut self, instruction: &Instruction) {
        self.instructions += 1;
        self.typical += usize::from(is_typical(instruction));
        self.odd += usize::from(is_odd(instruction));
    }

    /// Whether the stretch looks enough like code to report the `sites` in it.
    pub fn supports(&self, sites: &[Site], trust: Trust) -> bool {
        let doubt: usize = sites.iter().map(Site::doubt).sum();
        let odd_is_rare = self.odd * 4 <= self.typical;
        match trust {
            _ if sites.is_empty() => true,
            Trust::Certain => true,
            Trust::Likely => odd_is_rare || (doubt == 0 && self.odd <= self.typical),
            Trust::Guess | Trust::Remote if doubt == 0 => odd_is_rare,
            Trust::Remote => false,
            Trust::Guess => {
                odd_is_rare && self.typical >= doubt && self.typical * 4 >= self.instructions
            }
        }
    }
}

/// Whether `site` comes from decoding small 32-bit or 64-bit numbers at `start`, such as a table of
/// offsets. Their bytes may spell an illegal instruction, or a jump to one.
pub(super) fn comes_from_numbers(site: &Site, start: u64, bytes: &[u8]) -> bool {
    const SHORT_JUMP: u8 = 0xeb;
    // Random bytes rarely decode for longer than this.
    const MAX_WORDS: usize = 16;
    let words = bytes.as_chunks::<4>().0.iter().take(MAX_WORDS);
    let small = words.take_while(|word| matches!(word[3], 0 | 0xff)).count() as u64;
    site.doubt() > 0
        && small > 0
        && ((start..start + 4 * small).contains(&site.address) || bytes[..2].contains(&SHORT_JUMP))
}

/// Whether no program would hold this instruction.
pub(super) fn is_absurd(instruction: &Instruction) -> bool {
    let zeros = instruction.code() == Code::Add_rm8_r8
        && instruction.memory_base() == Register::RAX
        && instruction.op1_register() == Register::AL;
    zeros || instruction.mnemonic() == Mnemonic::Int1
}

/// Common in programs, and unlikely in random bytes or text.
fn is_typical(instruction: &Instruction) -> bool {
    use Mnemonic as M;
    let (first, second) = (instruction.op0_register(), instruction.op1_register());
    let wide = first.is_gpr64() || second.is_gpr64();
    let small = || {
        instruction
            .try_immediate(1)
            .is_ok_and(|value| value <= 0xffff)
    };
    match instruction.mnemonic() {
        M::Endbr64 => true,
        M::Call => instruction.is_call_near(),
        M::Xor | M::Test => first == second && first.size() >= 4,
        M::Mov if first.is_gpr() && first.size() >= 2 && (second.is_gpr() || small()) => true,
        M::Mov | M::Lea | M::Add | M::Sub | M::Cmp | M::Shl | M::Or => wide && !is_odd(instruction),
        _ => false,
    }
}

/// Rare in programs, and common in random bytes or text.
fn is_odd(instruction: &Instruction) -> bool {
    use Mnemonic as M;
    match instruction.mnemonic() {
        M::Nop => false,
        M::Cli
        | M::Sti
        | M::Clc
        | M::Stc
        | M::Cmc
        | M::Std
        | M::Lahf
        | M::Sahf
        | M::Wait
        | M::Xlatb
        | M::Enter
        | M::Loope
        | M::Loopne
        | M::Jno
        | M::Rcl
        | M::Rcr
        | M::Scasb
        | M::Scasd
        | M::Cmpsb
        | M::Cmpsd
        | M::Lodsb
        | M::Lodsd => true,
        M::Ret => instruction.op_count() > 0,
        _ => has_odd_address(instruction) || has_odd_operands(instruction),
    }
}

fn has_odd_address(instruction: &Instruction) -> bool {
    let far = !instruction.is_ip_rel_memory_operand()
        && (instruction.memory_displacement64() as i64).unsigned_abs() >= 1 << 24;
    let addresses = instruction.op_kinds().any(|kind| kind == OpKind::Memory);
    // Address arithmetic is also used for plain sums, with any constant.
    addresses
        && instruction.mnemonic() != Mnemonic::Lea
        && (far || instruction.memory_base().is_gpr32())
}

fn has_odd_operands(instruction: &Instruction) -> bool {
    let high_byte = |register| {
        matches!(
            register,
            Register::AH | Register::BH | Register::CH | Register::DH
        )
    };
    let (first, second) = (instruction.op0_register(), instruction.op1_register());
    high_byte(first)
        || high_byte(second)
        || matches!(
            instruction.code(),
            Code::Xchg_r32_EAX | Code::Movsxd_r32_rm32
        )
        || matches!(instruction.segment_prefix(), Register::ES | Register::SS)
}

/// The length of the text that `bytes` starts with, if it does.
pub(super) fn text_length(bytes: &[u8]) -> Option<usize> {
    // A run of pushes reads as text too ("AWAVAUATUSH"), but is short and ends in no NUL.
    const TERMINATED: usize = 6;
    const UNTERMINATED: usize = 32;
    let length = bytes
        .iter()
        .take_while(|byte| matches!(byte, b' '..=b'~' | b'\n' | b'\t'))
        .count();
    match bytes.get(length) {
        Some(0) if length >= TERMINATED => Some(length + 1),
        _ => (length >= UNTERMINATED).then_some(length),
    }
}
