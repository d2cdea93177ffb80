//! The instructions that Intel's manual (volume 3D, "Illegal Instructions") forbids in an enclave.
//!
//! INTO, LDS, LES and POP to DS, ES or SS are on that list too, but have no 64-bit encoding.

use iced_x86::{Code, Instruction, Mnemonic, OpKind, Register};

const EENTER: u64 = 2;
const ERESUME: u64 = 3;

/// An illegal instruction at an address.
#[derive(Clone, Copy)]
pub(super) struct Site {
    pub name: &'static str,
    pub address: u64,
    pub length: u8,
}

impl Site {
    pub fn sgx1_only(&self) -> bool {
        matches!(self.name, "rdtsc" | "rdtscp")
    }

    /// How many typical instructions must surround this one before guessed code is reported.
    pub fn doubt(&self) -> usize {
        match self.name {
            // Programs use these, and data seldom spells them.
            "cpuid" | "syscall" | "rdtsc" | "rdtscp" | "rdpmc" | "vmcall" | "vmfunc" | "enclu" => 0,
            // These end a run, so no later bytes can reveal that it is data.
            "retf" | "iret" | "jmp far" => 3,
            // Most of the others are a single byte, among them the letters `l` to `o`.
            _ => 1,
        }
    }
}

/// Judges the instructions of one straight run, in order.
#[derive(Default)]
pub(super) struct Judge {
    /// The constant in EAX, which selects what ENCLU does.
    leaf: Option<u64>,
}

impl Judge {
    pub fn next(&mut self, instruction: &Instruction) -> Option<Site> {
        let leaf = self.leaf;
        self.leaf = leaf_after(instruction, leaf);
        let name = match instruction.mnemonic() {
            Mnemonic::Enclu if matches!(leaf, Some(EENTER | ERESUME)) => "enclu",
            _ => name(instruction)?,
        };
        Some(Site {
            name,
            address: instruction.ip(),
            length: instruction.len() as u8,
        })
    }
}

fn leaf_after(instruction: &Instruction, leaf: Option<u64>) -> Option<u64> {
    if !matches!(
        instruction.mnemonic(),
        Mnemonic::Mov | Mnemonic::Lea | Mnemonic::Xor
    ) {
        return None;
    }
    if instruction.op0_register().full_register() != Register::RAX {
        return leaf;
    }
    let constant =
        instruction.mnemonic() == Mnemonic::Mov && instruction.op0_register().size() >= 4;
    instruction.try_immediate(1).ok().filter(|_| constant)
}

fn name(instruction: &Instruction) -> Option<&'static str> {
    use Mnemonic as M;
    Some(match instruction.mnemonic() {
        // These could exit to a hypervisor, which cannot emulate them for an enclave.
        M::Cpuid => "cpuid",
        M::Getsec | M::Getsecq => "getsec",
        M::Rdpmc => "rdpmc",
        M::Rdtsc => "rdtsc",
        M::Rdtscp => "rdtscp",
        M::Sgdt => "sgdt",
        M::Sidt => "sidt",
        M::Sldt => "sldt",
        M::Str => "str",
        M::Vmcall => "vmcall",
        M::Vmfunc => "vmfunc",
        // Port I/O.
        M::In => "in",
        M::Insb => "insb",
        M::Insw => "insw",
        M::Insd => "insd",
        M::Out => "out",
        M::Outsb => "outsb",
        M::Outsw => "outsw",
        M::Outsd => "outsd",
        // These load a segment register or change the privilege level.
        M::Call if instruction.is_call_far_indirect() => "call far",
        M::Jmp if instruction.is_jmp_far_indirect() => "jmp far",
        M::Retf => "retf",
        M::Int => "int",
        M::Iret | M::Iretd | M::Iretq => "iret",
        M::Lfs => "lfs",
        M::Lgs => "lgs",
        M::Lss => "lss",
        M::Mov if instruction.op0_kind() == OpKind::Register => match instruction.op0_register() {
            Register::DS => "mov ds",
            Register::ES => "mov es",
            Register::SS => "mov ss",
            Register::FS => "mov fs",
            Register::GS => "mov gs",
            _ => return None,
        },
        M::Pop => match instruction.code() {
            Code::Popw_FS | Code::Popq_FS => "pop fs",
            Code::Popw_GS | Code::Popq_GS => "pop gs",
            _ => return None,
        },
        M::Syscall => "syscall",
        M::Sysenter => "sysenter",
        // This would reveal the kernel's state.
        M::Smsw => "smsw",
        _ => return None,
    })
}
