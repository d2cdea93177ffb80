//! The sealing and report functions of the SDK's `libsgx_tservice`.

use alloc::format;
use core::mem::size_of;
use core::ptr::{null, null_mut};

use sgx_bench_workloads::sealing::{Report, Reporter, Sealer};
use sgx_bench_workloads::{Error, Result};
use sgx_types::{sgx_report_t, sgx_sealed_data_t, sgx_status_t, sgx_target_info_t};

use crate::trts::SUCCESS;

const MAC_MISMATCH: u32 = sgx_status_t::SGX_ERROR_MAC_MISMATCH as u32;

const _: () = assert!(size_of::<Report>() == size_of::<sgx_report_t>());
const _: () = assert!(size_of::<sgx_target_info_t>() == 512);

extern "C" {
    fn sgx_seal_data(
        additional_bytes: u32,
        additional: *const u8,
        text_bytes: u32,
        text: *const u8,
        blob_bytes: u32,
        blob: *mut u8,
    ) -> u32;
    fn sgx_unseal_data(
        blob: *const u8,
        additional: *mut u8,
        additional_bytes: *mut u32,
        text: *mut u8,
        text_bytes: *mut u32,
    ) -> u32;
    fn sgx_self_target(target: *mut sgx_target_info_t) -> u32;
    fn sgx_create_report(
        target: *const sgx_target_info_t,
        data: *const [u8; 64],
        report: *mut Report,
    ) -> u32;
    fn sgx_verify_report(report: *const Report) -> u32;
}

fn check(function: &str, status: u32) -> Result<()> {
    match status {
        SUCCESS => Ok(()),
        _ => Err(Error(format!("{function} failed with status {status:#x}"))),
    }
}

fn is_authentic(function: &str, status: u32) -> Result<bool> {
    match status {
        MAC_MISMATCH => Ok(false),
        _ => check(function, status).map(|()| true),
    }
}

/// The lengths of a text and of its blob, which must fit each other.
fn lengths(text: &[u8], blob: &[u8]) -> Result<(u32, u32)> {
    let fits = blob.len() == size_of::<sgx_sealed_data_t>() + text.len();
    match u32::try_from(blob.len()) {
        Ok(blob_bytes) if fits => Ok((text.len() as u32, blob_bytes)),
        _ => Err("the blob does not have the size of its text and a header".into()),
    }
}

pub struct Services {
    /// This enclave, which verifies its own reports.
    target: sgx_target_info_t,
}

impl Services {
    /// The SDK makes and keeps a report of the enclave here, so no later call has that to do.
    pub fn new() -> Result<Self> {
        let mut target = sgx_target_info_t::default();
        // SAFETY: it writes one structure through the reference.
        check("sgx_self_target", unsafe { sgx_self_target(&mut target) })?;
        Ok(Self { target })
    }
}

impl Sealer for Services {
    fn seal(&mut self, text: &[u8], blob: &mut [u8]) -> Result<()> {
        let (text_bytes, blob_bytes) = lengths(text, blob)?;
        let (text, blob) = (text.as_ptr(), blob.as_mut_ptr());
        // SAFETY: each length goes with its buffer.
        let status = unsafe { sgx_seal_data(0, null(), text_bytes, text, blob_bytes, blob) };
        check("sgx_seal_data", status)
    }

    fn unseal(&mut self, blob: &[u8], text: &mut [u8]) -> Result<bool> {
        let (mut room, _) = lengths(text, blob)?;
        let (blob, text) = (blob.as_ptr(), text.as_mut_ptr());
        // SAFETY: the SDK refuses a blob that claims more text than there is room for, or any additional
        // text, so it stays within both buffers.
        let status = unsafe { sgx_unseal_data(blob, null_mut(), null_mut(), text, &mut room) };
        is_authentic("sgx_unseal_data", status)
    }
}

impl Reporter for Services {
    fn create(&mut self, data: &[u8; 64], report: &mut Report) -> Result<()> {
        // SAFETY: the three references have the layout of the SDK's structures.
        let status = unsafe { sgx_create_report(&self.target, data, report) };
        check("sgx_create_report", status)
    }

    fn verify(&mut self, report: &Report) -> Result<bool> {
        // SAFETY: the reference has the layout of the SDK's structure.
        is_authentic("sgx_verify_report", unsafe { sgx_verify_report(report) })
    }
}
