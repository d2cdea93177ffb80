//! What CPUID says about SGX and about the features that sim-builtin needs. Intel's manual, volume 3D, defines the bits.

use std::arch::x86_64::{__cpuid_count, _xgetbv};

pub(crate) const FEATURES_LEAF: u32 = 7;
const XSAVE_LEAF: u32 = 0xD;
pub(crate) const SGX_LEAF: u32 = 0x12;
pub(crate) const FIRST_EPC_SUBLEAF: u32 = 2;

/// Far more than any machine has; it ends the walk where a hypervisor never reports the last one.
const MAX_EPC_SECTIONS: u32 = 64;

/// EAX, EBX, ECX and EDX.
pub(crate) type Registers = [u32; 4];

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Cpu {
    /// The CPU has SGX, though the firmware may keep it off.
    pub sgx: bool,
    pub sgx1: bool,
    pub sgx2: bool,
    pub launch_control: bool,
    /// Unknown where a dump leaves out leaf 1.
    pub hypervisor: Option<bool>,
    pub epc_section_bytes: Vec<u64>,
    pub vendor: Option<String>,
    /// The CPU has XSAVE, and the kernel has enabled it. `is_x86_feature_detected!` cannot tell:
    /// it reports XSAVE and its variants only together with AVX.
    pub xsave: bool,
    pub xsavec: bool,
    pub rdrand: bool,
}

impl Cpu {
    pub fn this_one() -> Cpu {
        Cpu::decode(execute)
    }

    pub fn decode(cpuid: impl Fn(u32, u32) -> Registers) -> Cpu {
        // Asked for a leaf above its highest, a CPU answers with another leaf's data.
        let [highest, vendor @ ..] = cpuid(0, 0);
        let leaf = |leaf, subleaf| match leaf <= highest {
            true => cpuid(leaf, subleaf),
            false => [0; 4],
        };
        let basic @ [_, _, basic_ecx, _] = leaf(1, 0);
        let [_, features_ebx, features_ecx, _] = leaf(FEATURES_LEAF, 0);
        let sgx = bit(features_ebx, 2);
        let sgx_leaf = |subleaf| if sgx { leaf(SGX_LEAF, subleaf) } else { [0; 4] };
        let epc_section_bytes = (0..MAX_EPC_SECTIONS)
            .map(|index| sgx_leaf(FIRST_EPC_SUBLEAF + index))
            .take_while(|[eax, ..]| eax & 0xF == 1)
            // The low bits of ECX say how a section is protected. Each kind is EPC.
            .map(|[.., ecx, edx]| u64::from(edx & 0xF_FFFF) << 32 | u64::from(ecx & 0xFFFF_F000))
            .collect();
        let vendor = [0, 2, 1].map(|index| vendor[index].to_le_bytes()).concat();
        let vendor = String::from_utf8(vendor).ok();
        let xsave = bit(basic_ecx, 26) && bit(basic_ecx, 27);
        Cpu {
            vendor: vendor.filter(|name| !name.contains('\0')),
            xsave,
            xsavec: xsave && bit(leaf(XSAVE_LEAF, 1)[0], 1),
            rdrand: bit(basic_ecx, 30),
            sgx,
            sgx1: bit(sgx_leaf(0)[0], 0),
            sgx2: bit(sgx_leaf(0)[0], 1),
            launch_control: bit(features_ecx, 30),
            hypervisor: (basic != [0; 4]).then_some(bit(basic_ecx, 31)),
            epc_section_bytes,
        }
    }

    pub fn epc_bytes(&self) -> Option<u64> {
        Some(self.epc_section_bytes.iter().sum()).filter(|&bytes| bytes > 0)
    }
}

/// The register XCR0, which lists the state that XSAVE saves, or `None` without XSAVE.
#[allow(unsafe_code)]
pub fn xcr0() -> Option<u64> {
    // SAFETY: XGETBV only reads a register, and the OSXSAVE bit says that it may be executed.
    Cpu::this_one().xsave.then(|| unsafe { _xgetbv(0) })
}

/// Whether the XSAVEC instruction may be executed.
pub fn has_xsavec() -> bool {
    Cpu::this_one().xsavec
}

fn bit(register: u32, index: u32) -> bool {
    register >> index & 1 == 1
}

// Newer compilers declare the intrinsic safe.
#[allow(unsafe_code, unused_unsafe)]
fn execute(leaf: u32, subleaf: u32) -> Registers {
    // SAFETY: every x86-64 CPU has the instruction, and it touches no memory.
    let answer = unsafe { __cpuid_count(leaf, subleaf) };
    [answer.eax, answer.ebx, answer.ecx, answer.edx]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn leaves_above_the_highest_are_not_believed() {
        let cpu = Cpu::decode(|leaf, _| match leaf {
            0 => [0xD, 0, 0, 0],
            _ => [1, !0, !0, !0],
        });
        assert!(cpu.sgx && !cpu.sgx1);
        assert_eq!(cpu.epc_bytes(), None);
    }

    #[test]
    fn xsave_needs_the_kernels_support_but_not_avx() {
        let with = |ecx| {
            Cpu::decode(|leaf, _| match leaf {
                1 => [0, 0, ecx, 0],
                _ => [0xF, 0, 0, 0],
            })
        };
        let able = with(3 << 26);
        assert!(able.xsave && able.xsavec && !able.rdrand);
        assert!(!with(1 << 26).xsave && !with(1 << 26).xsavec);
    }

    #[test]
    fn this_cpu_agrees_with_the_kernel() {
        let cpuinfo = std::fs::read_to_string("/proc/cpuinfo").unwrap();
        let field = |name| crate::sysfs::field(&cpuinfo, name);
        assert_eq!(Cpu::this_one().vendor.as_deref(), field("vendor_id"));
        let has_xsave = field("flags")
            .unwrap()
            .split(' ')
            .any(|flag| flag == "xsave");
        // Bit 0, the x87 state, is always set.
        assert_eq!(xcr0().map(|xcr0| xcr0 & 1), has_xsave.then_some(1));
    }

    #[test]
    fn an_endless_list_of_sections_ends() {
        let cpu = Cpu::decode(|_, _| [0x21, !0, !0, !0]);
        assert_eq!(cpu.epc_bytes(), Some(64 * 0xF_FFFF_FFFF_F000));
    }
}
