//! The SDK's statuses in plain words. They stay `u32`: `sgx_status_t` lacks some that the SDK returns.

use sgx_types::sgx_status_t;

pub const SUCCESS: u32 = sgx_status_t::SGX_SUCCESS as u32;
pub const CRASHED: u32 = sgx_status_t::SGX_ERROR_ENCLAVE_CRASHED as u32;

pub fn describe(status: u32) -> String {
    let known = sgx_status_t::from_repr(status);
    let text = match status {
        0x0001 => "the SDK met an unexpected error",
        0x0002 => "a pointer or length was refused at the boundary",
        0x0003 => "there is not enough memory, or the enclave's heap is exhausted",
        0x0004 => "the enclave was lost, as happens when the machine sleeps: run again",
        0x000A => {
            "the enclave's addresses could not be mapped: check `ulimit -v`, and that /dev is not mounted noexec"
        }
        0x1001 => "the enclave or the host has no function with that index",
        0x1003 => "all of the enclave's threads are in use: sign it with a larger TCSNum",
        0x1006 => "the enclave crashed",
        0x1009 => "the enclave's stack overflowed",
        0x2001 | 0x2009 => "the image is damaged or not signed",
        0x2003 => "the image's signature is wrong",
        0x2004 => "the image forbids a debug launch: set SGX_DEBUG=0",
        0x2005 => {
            "there is not enough EPC for the enclave: close other enclaves, or enlarge the EPC in the firmware"
        }
        0x2006 => "there is no SGX device: `sgx-bench doctor` says why",
        0x200D => {
            "the image was signed by an SDK that this runtime does not support: update the PSW, or sign again"
        }
        0x200E => "the image is linked for the other of simulation and hardware",
        0x200F => "the image's file cannot be opened",
        0x2011 | 0x3002 | 0x4004 => {
            "the machine refuses to launch the enclave: without flexible launch control, set SGX_DEBUG=1"
        }
        0x3006 => "the SDK or the CPU does not support the function",
        0x4001 | 0x4002 => "the AESM service does not answer: start aesmd",
        0x5002 => "this user may not create enclaves: `sgx-bench doctor` gives the remedy",
        0xF001 => "creating the enclave was interrupted: run again",
        _ => known.as_ref().map_or(
            "the SDK returned a status that this version does not know",
            |known| known.__description(),
        ),
    };
    format!("{} (status {status:#x})", text.trim_end_matches('.'))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_status_has_words_and_its_number() {
        assert!(describe(0x2006).starts_with("there is no SGX device"));
        assert!(describe(0xDEAD).contains("does not know"));
        for status in (1..0xFFFF).chain([u32::MAX]) {
            let text = describe(status);
            assert!(
                text.len() > 20 && text.ends_with(&format!("(status {status:#x})")),
                "{text}"
            );
        }
    }
}
