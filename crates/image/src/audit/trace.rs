//! Follows the branches from one address, and keeps the result only if it is plausible as code.

use std::ops::Range;

use iced_x86::{Decoder, DecoderOptions, FlowControl, Instruction, Mnemonic, Register};

use super::illegal::{Judge, Site};
use super::map::{Byte, Map};
use super::plausible::{Evidence, Trust, comes_from_numbers, is_absurd, text_length};
use crate::elf::span;

/// What following one start turned up.
#[derive(Default)]
pub(super) struct Trace {
    pub sites: Vec<Site>,
    /// Further starts that this code suggests.
    pub leads: Vec<(Trust, u64)>,
    /// What this code reads or writes directly, which therefore is data.
    pub operands: Vec<Range<u64>>,
}

/// The bytes cannot be a program.
struct NotCode;

/// Marks the code reached from `start` in `map`, or leaves `map` as it was and returns `None`.
/// Adds the number of instructions decoded to `work`.
pub(super) fn follow(map: &mut Map, start: u64, trust: Trust, work: &mut usize) -> Option<Trace> {
    let mut tracer = Tracer {
        map,
        trust,
        branches: vec![start],
        marked: Vec::new(),
        evidence: Evidence::default(),
        trace: Trace::default(),
    };
    let bytes = tracer.map.bytes_from(start);
    let is_number = |site| trust != Trust::Certain && comes_from_numbers(site, start, bytes);
    let holds = tracer.all_runs().is_ok()
        && tracer.evidence.supports(&tracer.trace.sites, trust)
        && !tracer.trace.sites.iter().any(is_number);
    *work += tracer.marked.len();
    if !holds {
        for (address, length) in tracer.marked {
            tracer.map.forget_instruction(address, length);
        }
        return None;
    }
    Some(tracer.trace)
}

struct Tracer<'m, 'a> {
    map: &'m mut Map<'a>,
    trust: Trust,
    branches: Vec<u64>,
    /// What to undo if the trace does not hold.
    marked: Vec<(u64, usize)>,
    evidence: Evidence,
    trace: Trace,
}

impl Tracer<'_, '_> {
    fn certain(&self) -> bool {
        self.trust == Trust::Certain
    }

    fn all_runs(&mut self) -> Result<(), NotCode> {
        while let Some(start) = self.branches.pop() {
            let outcome = self.run(start);
            // In certain code, bytes that do not decode end only their own path.
            if !self.certain() {
                outcome?;
            }
        }
        Ok(())
    }

    /// Decodes from `start` until control leaves for good, or joins known code.
    fn run(&mut self, start: u64) -> Result<(), NotCode> {
        let mut decoder =
            Decoder::with_ip(64, self.map.bytes_from(start), start, DecoderOptions::NONE);
        let mut judge = Judge::default();
        let mut instruction = Instruction::default();
        let mut pointer = None;
        while self.map.get(decoder.ip()).ok_or(NotCode)? != Byte::Start {
            decoder.decode_out(&mut instruction);
            self.claim(&instruction)?;
            self.trace.sites.extend(judge.next(&instruction));
            self.note_operand(&instruction);
            pointer = self.note_table(&instruction, pointer);
            if !self.falls_through(&instruction)? {
                break;
            }
        }
        Ok(())
    }

    fn claim(&mut self, instruction: &Instruction) -> Result<(), NotCode> {
        let (address, length) = (instruction.ip(), instruction.len());
        if instruction.is_invalid() {
            return Err(NotCode);
        }

        if !self.certain() {
            let free = self
                .map
                .known_from(address)
                .iter()
                .take(length)
                .all(|&byte| byte == Byte::Unknown);
            if !(free || self.shares_lock(instruction)) || is_absurd(instruction) {
                return Err(NotCode);
            }
            self.evidence.add(instruction);
            self.marked.push((address, length));
        }
        self.map.mark_instruction(address, length);
        Ok(())
    }

    /// The one overlap that is common in real code: a jump past a LOCK prefix when it is not needed.
    fn shares_lock(&self, instruction: &Instruction) -> bool {
        const LOCK: u8 = 0xf0;
        let address = instruction.ip();
        if instruction.has_lock_prefix() {
            return self.map.get(address + 1) == Some(Byte::Start);
        }
        let before = address.wrapping_sub(1);
        self.map.get(before) == Some(Byte::Start)
            && self.map.bytes_from(before).starts_with(&[LOCK])
    }

    fn note_operand(&mut self, instruction: &Instruction) {
        if !instruction.is_ip_rel_memory_operand() {
            return;
        }
        let target = instruction.ip_rel_memory_address();
        if self.map.get(target) != Some(Byte::Unknown) {
            return;
        }
        if instruction.mnemonic() == Mnemonic::Lea {
            self.trace.leads.push((Trust::Guess, target));
        } else {
            self.trace
                .operands
                .push(span(target, instruction.memory_size().size() as u64));
        }
    }

    /// Marks a table as data when it is indexed through the register that LEA pointed at it.
    /// `pointer` is that register and its address before `instruction`, and the result is that after it.
    fn note_table(
        &mut self,
        instruction: &Instruction,
        pointer: Option<(Register, u64)>,
    ) -> Option<(Register, u64)> {
        let destination = instruction.op0_register().full_register();
        let is_lea = instruction.mnemonic() == Mnemonic::Lea;
        if is_lea && instruction.is_ip_rel_memory_operand() {
            return Some((destination, instruction.ip_rel_memory_address()));
        }
        let (register, table) = pointer?;
        let entry_bytes = instruction.memory_size().size() as u64;
        if !is_lea
            && instruction.mnemonic() != Mnemonic::Nop
            && instruction.memory_base() == register
            && instruction.memory_index_scale() > 1
            && instruction.memory_displacement64() == 0
        {
            self.trace.operands.push(span(table, entry_bytes));
        }
        pointer
            .filter(|_| destination != register && instruction.flow_control() == FlowControl::Next)
    }

    /// Notes where `instruction` branches, and says whether this run goes on after it.
    fn falls_through(&mut self, instruction: &Instruction) -> Result<bool, NotCode> {
        let target = instruction.near_branch_target();
        // The linker resolves a weak function that is absent to address 0.
        if target == 0 && (instruction.is_call_near() || instruction.is_jmp_near()) {
            return Ok(instruction.is_call_near());
        }
        Ok(match instruction.flow_control() {
            FlowControl::Next => instruction.mnemonic() != Mnemonic::Hlt,
            FlowControl::Return | FlowControl::IndirectBranch | FlowControl::Exception => false,
            FlowControl::UnconditionalBranch => {
                self.branches.push(target);
                false
            }
            FlowControl::ConditionalBranch | FlowControl::XbeginXabortXend => {
                if instruction.mnemonic() != Mnemonic::Xabort && instruction.op_count() > 0 {
                    self.branches.push(target);
                }
                true
            }
            FlowControl::Call if instruction.is_call_near() => {
                if !self.certain()
                    && !matches!(self.map.get(target), Some(Byte::Start | Byte::Unknown))
                {
                    return Err(NotCode);
                }
                self.trace
                    .leads
                    .push((self.trust.max(Trust::Likely), target));
                self.returns_surely(instruction)
            }
            // Padding, or a trap that nothing returns from.
            FlowControl::Interrupt if instruction.mnemonic() == Mnemonic::Int3 => {
                self.certain() && self.returns_surely(instruction)
            }
            // These are too short to confirm an uncertain trace, so the code after them must.
            FlowControl::Call | FlowControl::IndirectCall | FlowControl::Interrupt => {
                self.trust <= Trust::Guess || self.returns_surely(instruction)
            }
        })
    }

    /// A call may never return, and then data may follow it. Unless the function is declared to
    /// go on, what follows becomes a lead, to be judged by itself.
    fn returns_surely(&mut self, call: &Instruction) -> bool {
        let next = call.next_ip();
        let trust = match self.map.function_end(call.ip()) {
            Some(end) if next >= end => Trust::Guess,
            Some(_) if text_length(self.map.bytes_from(next)).is_none() => return true,
            _ => Trust::Likely,
        };
        self.trace.leads.push((trust, next));
        false
    }
}
