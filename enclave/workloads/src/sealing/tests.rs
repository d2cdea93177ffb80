//! The workloads must notice an implementation that does not authenticate.

use super::*;
use crate::buffers::digest;
use crate::error::Result;

/// Encrypts properly, and accepts everything.
struct Credulous(PlainGcm);

impl Sealer for Credulous {
    fn seal(&mut self, text: &[u8], blob: &mut [u8]) -> Result<()> {
        self.0.seal(text, blob)
    }

    fn unseal(&mut self, blob: &[u8], text: &mut [u8]) -> Result<bool> {
        self.0.unseal(blob, text).map(|_| true)
    }
}

impl Reporter for Credulous {
    fn create(&mut self, _: &[u8; 64], _: &mut Report) -> Result<()> {
        Ok(())
    }

    fn verify(&mut self, _: &Report) -> Result<bool> {
        Ok(true)
    }
}

#[test]
fn accepting_a_tampered_blob_or_report_fails_the_answer() {
    let credulous = || Credulous(PlainGcm::new().unwrap());
    for (workload, cause) in [
        (seal(credulous(), 64), "a tampered blob was accepted"),
        (unseal(credulous(), 64), "a tampered blob was accepted"),
        (report_create(credulous()), "a tampered report was accepted"),
        (report_verify(credulous()), "a tampered report was accepted"),
    ] {
        let mut workload = workload.unwrap();
        workload.run(2).unwrap();
        assert_eq!(workload.answer().unwrap_err().0, cause);
    }
}

#[test]
fn the_last_blob_unseals_to_the_last_text_however_often_it_is_asked() {
    let mut workload = seal(PlainGcm::new().unwrap(), 100).unwrap();
    workload.run(3).unwrap();
    let expected = digest(&plaintext(100, 2).unwrap()).to_le_bytes();
    for _ in 0..2 {
        assert_eq!(workload.answer().unwrap().evidence, [expected; 2]);
    }
    assert!(seal(PlainGcm::new().unwrap(), 0).is_err());
}
