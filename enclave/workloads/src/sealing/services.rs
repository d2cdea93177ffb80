//! What the workloads need of an implementation, and the SDK's layout of a sealed blob and a report.

use core::mem::size_of;
use core::ops::Range;

use crate::error::Result;

/// Of `sgx_sealed_data_t`. The ciphertext follows.
pub const HEADER_BYTES: usize = 560;
/// In the header: the random value from which the blob's key is derived.
pub const KEY_ID: Range<usize> = 40..72;
pub const TAG: Range<usize> = 544..560;

pub trait Sealer: Send + 'static {
    /// `blob` is 8-byte aligned, and longer than `text` by the header.
    fn seal(&mut self, text: &[u8], blob: &mut [u8]) -> Result<()>;

    /// False if the blob is not authentic.
    fn unseal(&mut self, blob: &[u8], text: &mut [u8]) -> Result<bool>;
}

/// `sgx_report_t`.
#[derive(Clone)]
#[repr(C, align(8))]
pub struct Report {
    /// What the processor says of the enclave.
    pub identity: [u8; 320],
    pub data: [u8; 64],
    pub key_id: [u8; 32],
    pub mac: [u8; 16],
}

const _: () = assert!(size_of::<Report>() == 432);

impl Report {
    pub const EMPTY: Self = Self {
        identity: [0; 320],
        data: [0; 64],
        key_id: [0; 32],
        mac: [0; 16],
    };
}

/// Local attestation of an enclave to itself.
pub trait Reporter: Send + 'static {
    fn create(&mut self, data: &[u8; 64], report: &mut Report) -> Result<()>;

    /// False if the report is not authentic.
    fn verify(&mut self, report: &Report) -> Result<bool>;
}
