//! The four workloads. Each answer first shows that tampering is rejected.

use alloc::boxed::Box;
use alloc::vec;

use super::services::{Report, Reporter, Sealer, HEADER_BYTES, KEY_ID, TAG};
use crate::buffers::{digest, Placed};
use crate::error::Result;
use crate::message::{Evidence, Task};
use crate::pages::PAGE_BYTES;
use crate::repeat::repeat;
use crate::workload::Workload;

pub const SEAL: &str = "seal";
pub const UNSEAL: &str = "unseal";
pub const REPORT_CREATE: &str = "report_create";
pub const REPORT_VERIFY: &str = "report_verify";

#[derive(Clone, Copy, Debug)]
pub enum Operation {
    /// Of a text of this many bytes.
    Seal(u64),
    Unseal(u64),
    CreateReport,
    VerifyReport,
}

impl From<Operation> for Task {
    fn from(operation: Operation) -> Self {
        match operation {
            Operation::Seal(bytes) => Self::new(SEAL, &[bytes]),
            Operation::Unseal(bytes) => Self::new(UNSEAL, &[bytes]),
            Operation::CreateReport => Self::new(REPORT_CREATE, &[]),
            Operation::VerifyReport => Self::new(REPORT_VERIFY, &[]),
        }
    }
}

/// The text that operation `number` seals: the number, and then a fixed pattern.
pub fn plaintext(bytes: u64, number: u64) -> Result<Placed> {
    if !(16..=1 << 30).contains(&bytes) {
        return Err("the text to seal must have from 16 bytes to 1 GiB".into());
    }
    let mut text = Placed::new(bytes as usize, 0);
    text[..8].copy_from_slice(&number.to_le_bytes());
    Ok(text)
}

/// What the report of operation `number` carries.
pub fn report_data(number: u64) -> [u8; 64] {
    let mut data = [0xC3; 64];
    data[..8].copy_from_slice(&number.to_le_bytes());
    data
}

struct Sealed<S> {
    sealer: S,
    text: Placed,
    blob: Placed,
}

impl<S: Sealer> Sealed<S> {
    fn new(mut sealer: S, bytes: u64) -> Result<Self> {
        let text = plaintext(bytes, 0)?;
        // The ciphertext starts a page, as the text does. At other distances a copy can be much slower.
        let mut blob = Placed::new(HEADER_BYTES + text.len(), PAGE_BYTES - HEADER_BYTES);
        sealer.seal(&text, &mut blob)?;
        Ok(Self { sealer, text, blob })
    }

    fn unseal(&mut self) -> Result<()> {
        match self.sealer.unseal(&self.blob, &mut self.text)? {
            true => Ok(()),
            false => Err("an authentic blob was rejected".into()),
        }
    }

    /// The digest of the last text, and that of what the last blob unseals to.
    fn evidence(&mut self) -> Result<Evidence> {
        let last = digest(&self.text);
        if self.blob[HEADER_BYTES..] == *self.text {
            return Err("the blob holds its text in the clear".into());
        }
        for at in [KEY_ID.start, TAG.start, HEADER_BYTES, self.blob.len() - 1] {
            self.blob[at] ^= 1;
            let accepted = self.sealer.unseal(&self.blob, &mut self.text);
            self.blob[at] ^= 1;
            if accepted? {
                return Err("a tampered blob was accepted".into());
            }
        }
        self.text.fill(0);
        self.unseal()?;
        Ok([last, digest(&self.text)]
            .map(|word| word.to_le_bytes().into())
            .into())
    }
}

pub fn seal(sealer: impl Sealer, bytes: u64) -> Result<Box<dyn Workload>> {
    repeat(
        Sealed::new(sealer, bytes)?,
        |state, number| {
            state.text[..8].copy_from_slice(&number.to_le_bytes());
            state.sealer.seal(&state.text, &mut state.blob)
        },
        Sealed::evidence,
    )
}

/// Every operation unseals the blob of text 0.
pub fn unseal(sealer: impl Sealer, bytes: u64) -> Result<Box<dyn Workload>> {
    repeat(
        Sealed::new(sealer, bytes)?,
        |state, _| {
            // The evidence shows this mark if the operation leaves it in place.
            state.text[0] = u8::MAX;
            state.unseal()
        },
        Sealed::evidence,
    )
}

struct Reported<R> {
    reporter: R,
    report: Report,
}

impl<R: Reporter> Reported<R> {
    fn new(mut reporter: R) -> Result<Self> {
        let mut report = Report::EMPTY;
        reporter.create(&report_data(0), &mut report)?;
        Ok(Self { reporter, report })
    }

    fn verify(&mut self) -> Result<()> {
        match self.reporter.verify(&self.report)? {
            true => Ok(()),
            false => Err("an authentic report was rejected".into()),
        }
    }

    /// The data of the last report.
    fn evidence(&mut self) -> Result<Evidence> {
        const MRENCLAVE: usize = 64;
        self.verify()?;
        let changes: [fn(&mut Report); 3] = [
            |report| report.identity[MRENCLAVE] ^= 1,
            |report| report.data[0] ^= 1,
            |report| report.mac[0] ^= 1,
        ];
        for change in changes {
            let mut tampered = self.report.clone();
            change(&mut tampered);
            if self.reporter.verify(&tampered)? {
                return Err("a tampered report was accepted".into());
            }
        }
        Ok(vec![self.report.data.into()])
    }
}

pub fn report_create(reporter: impl Reporter) -> Result<Box<dyn Workload>> {
    repeat(
        Reported::new(reporter)?,
        |state, number| (state.reporter).create(&report_data(number), &mut state.report),
        Reported::evidence,
    )
}

/// Every operation verifies the report of data 0.
pub fn report_verify(reporter: impl Reporter) -> Result<Box<dyn Workload>> {
    repeat(
        Reported::new(reporter)?,
        |state, _| state.verify(),
        Reported::evidence,
    )
}
