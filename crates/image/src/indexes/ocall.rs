//! The index that each OCALL proxy hands to `sgx_ocall`. No table holds it: it is in the code.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, bail};
use iced_x86::{
    Decoder, DecoderOptions, FlowControl, Instruction, InstructionInfoFactory, Mnemonic, OpAccess,
    OpKind, Register,
};

use super::{REORDER, functions};
use crate::elf::{Image, Symbol, span};

/// A proxy has a few hundred instructions.
const STEP_LIMIT: usize = 50_000;
/// The index is the first argument.
const INDEX: Register = Register::RDI;
/// Stands for the constant that the previous instruction pushed.
const JUST_PUSHED: Register = Register::RIP;
const CALL_CLOBBERS: [Register; 9] = {
    use Register::*;
    [RAX, RCX, RDX, RSI, RDI, R8, R9, R10, R11]
};

/// The registers whose value is known on one path.
type Constants = BTreeMap<Register, u64>;

pub(super) fn check(
    image: &Image,
    symbols: &[Symbol],
    pointers: &BTreeMap<u64, u64>,
    ocalls: &[&str],
) -> Result<()> {
    let exits = ["sgx_ocall", "sgx_ocall_switchless"].map(|name| functions(symbols, name));
    let end = |symbol: &Symbol| span(symbol.address, symbol.size_bytes).end;
    let code = Code {
        image,
        pointers,
        exits: exits.concat(),
        ends: symbols.iter().map(end).collect(),
    };
    for (expected, name) in (0..).zip(ocalls) {
        let Some(proxy) = functions(symbols, name).pop() else {
            continue;
        };
        let passed = code.indexes_passed(proxy).unwrap_or_default();
        if passed.is_empty() {
            bail!(
                "cannot tell the index of the OCALL {name}: that function passes no constant to \
                 sgx_ocall. It must be the proxy that sgx_edger8r generates from sgx_bench.edl"
            );
        }
        if let Some(index) = passed.iter().find(|&&index| index != expected) {
            bail!("the OCALL {name} has index {index}, not {expected}. {REORDER}");
        }
    }
    Ok(())
}

struct Code<'a> {
    image: &'a Image<'a>,
    pointers: &'a BTreeMap<u64, u64>,
    /// The functions that leave the enclave.
    exits: Vec<u64>,
    /// Where functions end.
    ends: BTreeSet<u64>,
}

impl Code<'_> {
    /// Walks every path from `start` to one of the exits. `None` if the index is unknown on one of them.
    fn indexes_passed(&self, start: u64) -> Option<BTreeSet<u32>> {
        let mut passed = BTreeSet::new();
        let mut seen = BTreeSet::new();
        let mut paths = vec![(start, Constants::new())];
        let mut factory = InstructionInfoFactory::new();
        while let Some((address, mut known)) = paths.pop() {
            if !seen.insert((address, known.clone())) {
                continue;
            }
            if seen.len() > STEP_LIMIT {
                return None;
            }
            let Some(instruction) = self.decode(address) else {
                continue;
            };
            if self.reaches_gate(&instruction, &known) {
                passed.insert(*known.get(&INDEX)? as u32);
                continue;
            }
            self.execute(&instruction, &mut known, &mut factory);
            for next in self.successors(&instruction) {
                paths.push((next, known.clone()));
            }
        }
        Some(passed)
    }

    fn decode(&self, address: u64) -> Option<Instruction> {
        let bytes = self.image.bytes_from(address)?;
        let instruction = Decoder::with_ip(64, bytes, address, DecoderOptions::NONE).decode();
        (!instruction.is_invalid()).then_some(instruction)
    }

    fn successors(&self, instruction: &Instruction) -> Vec<u64> {
        let (next, target) = (instruction.next_ip(), instruction.near_branch_target());
        match instruction.flow_control() {
            FlowControl::Next => vec![next],
            // After a call that never returns comes another function, perhaps another proxy.
            FlowControl::Call | FlowControl::IndirectCall if !self.ends.contains(&next) => {
                vec![next]
            }
            FlowControl::ConditionalBranch => vec![next, target],
            FlowControl::UnconditionalBranch => vec![target],
            _ => Vec::new(),
        }
    }

    fn reaches_gate(&self, instruction: &Instruction, known: &Constants) -> bool {
        let is_gate =
            |target: Option<u64>| target.is_some_and(|target| self.exits.contains(&target));
        let target = self.branch_target(instruction, known);
        is_gate(target) || is_gate(target.and_then(|stub| self.through_stub(stub)))
    }

    fn branch_target(&self, instruction: &Instruction, known: &Constants) -> Option<u64> {
        match instruction.flow_control() {
            FlowControl::IndirectCall | FlowControl::IndirectBranch => {
                self.value(instruction, 0, known)
            }
            _ => (instruction.op0_kind() == OpKind::NearBranch64)
                .then(|| instruction.near_branch_target()),
        }
    }

    /// Where the entry of the procedure linkage table at `stub` leads.
    fn through_stub(&self, stub: u64) -> Option<u64> {
        let mut jump = self.decode(stub)?;
        if jump.mnemonic() == Mnemonic::Endbr64 {
            jump = self.decode(jump.next_ip())?;
        }
        jump.is_jmp_near_indirect()
            .then(|| self.value(&jump, 0, &Constants::new()))?
    }

    fn execute(
        &self,
        instruction: &Instruction,
        known: &mut Constants,
        factory: &mut InstructionInfoFactory,
    ) {
        let destination = instruction.op0_register();
        let result = match instruction.mnemonic() {
            _ if !destination.is_gpr32() && !destination.is_gpr64() => None,
            Mnemonic::Mov => self.value(instruction, 1, known),
            Mnemonic::Xor if destination == instruction.op1_register() => Some(0),
            Mnemonic::Lea if instruction.is_ip_rel_memory_operand() => {
                Some(instruction.ip_rel_memory_address())
            }
            // Code optimised for size loads a small constant by way of the stack.
            Mnemonic::Pop => known.get(&JUST_PUSHED).copied(),
            _ => None,
        };
        known.remove(&JUST_PUSHED);
        if let (Mnemonic::Push, Ok(value)) = (instruction.mnemonic(), instruction.try_immediate(0))
        {
            known.insert(JUST_PUSHED, value);
        }
        for used in factory.info(instruction).used_registers() {
            if !matches!(used.access(), OpAccess::Read | OpAccess::CondRead) {
                known.remove(&used.register().full_register());
            }
        }
        if instruction.mnemonic() == Mnemonic::Call {
            known.retain(|register, _| !CALL_CLOBBERS.contains(register));
        }
        known.extend(result.map(|value| (destination.full_register(), value)));
    }

    fn value(&self, instruction: &Instruction, operand: u32, known: &Constants) -> Option<u64> {
        let known = match instruction.op_kind(operand) {
            OpKind::Register => known.get(&instruction.op_register(operand).full_register()),
            OpKind::Memory if instruction.is_ip_rel_memory_operand() => {
                self.pointers.get(&instruction.ip_rel_memory_address())
            }
            _ => return instruction.try_immediate(operand).ok(),
        };
        known.copied()
    }
}
