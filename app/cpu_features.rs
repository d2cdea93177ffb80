//! The CPU's features as the host's own OpenSSL and ring see them, so that both sides take the same paths.

use std::sync::OnceLock;

use sgx_bench_boundary::CpuFeatures;

unsafe extern "C" {
    static mut OPENSSL_ia32cap_P: [u32; 10];
    fn OPENSSL_cpuid_setup();
    #[link_name = "ring_core_0_17_14__OPENSSL_cpuid_setup"]
    fn ring_cpuid_setup(words: &mut [u32; 4]);
}

pub fn of_this_cpu() -> CpuFeatures {
    static FEATURES: OnceLock<CpuFeatures> = OnceLock::new();
    *FEATURES.get_or_init(|| {
        let mut ring = [0; 4];
        // SAFETY: both functions only execute CPUID and fill in their words. OpenSSL's has run before
        // `main` and does nothing more, so its words no longer change.
        unsafe {
            OPENSSL_cpuid_setup();
            ring_cpuid_setup(&mut ring);
            CpuFeatures {
                openssl: OPENSSL_ia32cap_P,
                ring,
            }
        }
    })
}
