//! Gives OpenSSL and ring the CPU's features without CPUID, which faults on hardware.
//!
//! Each library finds them in one function. Defining that function here keeps the linker from taking
//! the library's own.

use sgx_bench_boundary::CpuFeatures;
use spin::mutex::SpinMutex;

use crate::ecall_support::{bytes, reporting};

static FEATURES: SpinMutex<Option<CpuFeatures>> = SpinMutex::new(None);

/// It stands in this module, and so in one object file with the functions below, so that the linker has
/// those before it comes to either library.
#[no_mangle]
pub unsafe extern "C" fn sgx_bench_start(_: u64, features: *mut u8, length: usize) -> u64 {
    // SAFETY: it is the bridge's copy.
    let features = CpuFeatures::from_bytes(unsafe { bytes(features, length) });
    reporting(|| {
        Ok(adopt(
            features.ok_or("the CPU's features have the wrong length")?,
        ))
    })
}

/// Takes the host's features, less those that this enclave may not use, and returns its XFRM.
fn adopt(features: CpuFeatures) -> u64 {
    let (low, high): (u32, u32);
    // SAFETY: XGETBV only reads a register. It is legal in an enclave, where XCR0 holds the XFRM.
    unsafe {
        core::arch::asm!("xgetbv", in("ecx") 0, out("eax") low, out("edx") high, options(nomem, nostack));
    }
    let xfrm = u64::from(high) << 32 | u64::from(low);
    FEATURES.lock().get_or_insert(features.masked_by(xfrm));
    xfrm
}

pub fn known() -> bool {
    FEATURES.lock().is_some()
}

#[cfg(feature = "ring")]
#[export_name = "ring_core_0_17_14__OPENSSL_cpuid_setup"]
extern "C" fn ring_cpuid_setup(words: &mut [u32; 4]) {
    if let Some(features) = *FEATURES.lock() {
        *words = features.ring;
    }
}

/// OpenSSL calls it once, before it uses any feature.
#[cfg(feature = "openssl")]
#[export_name = "OPENSSL_cpuid_setup"]
extern "C" fn openssl_cpuid_setup() {
    extern "C" {
        static mut OPENSSL_ia32cap_P: [u32; 10];
    }
    if let Some(features) = *FEATURES.lock() {
        // SAFETY: OpenSSL 3.5 and later define ten words, and read them only after this call.
        unsafe { OPENSSL_ia32cap_P = features.openssl };
    }
}
