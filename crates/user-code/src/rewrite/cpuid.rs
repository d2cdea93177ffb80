//! This CPU's answers, and the routine that gives them in place of the instruction.

use std::arch::x86_64::__cpuid_count;
use std::fmt::Write;

/// The leaves whose answer depends on ECX.
const WITH_SUBLEAVES: [u32; 20] = [
    0x4,
    0x7,
    0xB,
    0xD,
    0xF,
    0x10,
    0x12,
    0x14,
    0x17,
    0x18,
    0x1B,
    0x1D,
    0x1E,
    0x1F,
    0x20,
    0x23,
    0x24,
    0x8000_001D,
    0x8000_0020,
    0x8000_0026,
];
const SUBLEAVES: u32 = 32;
const MOST_LEAVES_IN_A_RANGE: u32 = 0x40;

/// It changes only what CPUID changes. A row is the leaf, the mask for the subleaf, the subleaf and the
/// four registers, and the last row has zeros for every other question.
const ROUTINE: &str = "
.text
.globl sgx_bench_cpuid
.type sgx_bench_cpuid, @function
sgx_bench_cpuid:
    pushfq
    push rsi
    lea rsi, [rip + sgx_bench_cpuid_table - 28]
1:  add rsi, 28
    cmp dword ptr [rsi], -1
    je 2f
    cmp eax, [rsi]
    jne 1b
    mov edx, ecx
    and edx, [rsi + 4]
    cmp edx, [rsi + 8]
    jne 1b
2:  mov eax, [rsi + 12]
    mov ebx, [rsi + 16]
    mov ecx, [rsi + 20]
    mov edx, [rsi + 24]
    pop rsi
    popfq
    ret
.size sgx_bench_cpuid, . - sgx_bench_cpuid
.section .rodata
.balign 4
sgx_bench_cpuid_table:
";

/// Defines `sgx_bench_cpuid` and its table.
pub fn assembly() -> String {
    let mut source = ROUTINE.to_owned();
    // The basic, the hypervisor's and the extended leaves.
    for first in [0, 0x4000_0000, 0x8000_0000] {
        let last = __cpuid_count(first, 0).eax;
        for leaf in first..=last.clamp(first, first + MOST_LEAVES_IN_A_RANGE) {
            let (mask, subleaves) = match WITH_SUBLEAVES.contains(&leaf) {
                true => (u32::MAX, SUBLEAVES),
                false => (0, 1),
            };
            for subleaf in 0..subleaves {
                let answer = __cpuid_count(leaf, subleaf);
                let [mut a, mut b, c, mut d] = [answer.eax, answer.ebx, answer.ecx, answer.edx];
                // Without the id of the CPU that happens to run this, the same code gives the same image.
                match leaf {
                    1 => b &= 0x00FF_FFFF,
                    0xB | 0x1F | 0x8000_0026 => d = 0,
                    0x8000_001E => (a, b) = (0, b & !0xFF),
                    _ => {}
                }
                if a | b | c | d != 0 {
                    let _ = writeln!(
                        source,
                        ".long {leaf}, {mask}, {subleaf}, {a}, {b}, {c}, {d}"
                    );
                }
            }
        }
    }
    source + ".long -1, 0, 0, 0, 0, 0, 0\n"
}
