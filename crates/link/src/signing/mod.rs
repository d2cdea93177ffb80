//! Signing an image with the SDK's `sgx_sign`, and reading back what it wrote.

mod key;
mod signature;

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};
use sgx_bench_machine::Sdk;

use crate::tool::run;
pub use key::{given_key, signing_key};
pub use signature::Signature;
pub(crate) use signature::has_thread_locals;

const PAGE_BYTES: u64 = 4096;

/// What an enclave is given when it is signed. Sizes are rounded up to whole pages.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    pub heap_bytes: u64,
    /// For each thread.
    pub stack_bytes: u64,
    pub threads: u32,
}

impl Limits {
    /// The configuration of an enclave whose pages all exist from its creation, so that hardware
    /// adds and trims none inside timed code. Reserved memory and the user region, the other
    /// parts that can grow, are empty by default, and older SDKs reject a tag for the latter.
    fn config_xml(self) -> Result<String> {
        let whole_pages = |bytes: u64| {
            let rounded = bytes.checked_next_multiple_of(PAGE_BYTES);
            rounded.with_context(|| format!("{bytes} bytes are more than an enclave can hold"))
        };
        let heap = whole_pages(self.heap_bytes)?;
        let stack = whole_pages(self.stack_bytes)?;
        let threads = u64::from(self.threads);
        let settings = [
            ("ProdID", 0),
            ("ISVSVN", 0),
            ("HeapMinSize", heap),
            ("HeapInitSize", heap),
            ("HeapMaxSize", heap),
            ("StackMinSize", stack),
            ("StackMaxSize", stack),
            ("TCSNum", threads),
            ("TCSMaxNum", threads),
            ("TCSMinPool", threads),
            // Unbound, the SDK's default: a thread holds a TCS only during an ECALL.
            ("TCSPolicy", 1),
            // Allows both launches; SGX_DEBUG picks one.
            ("DisableDebug", 0),
            // With the full mask, the loader may not turn on what dynamic memory needs.
            ("MiscSelect", 0),
            ("MiscMask", 0xFFFF_FFFF),
        ];
        let tags = settings.map(|(tag, value)| format!("  <{tag}>{value}</{tag}>\n"));
        let tags = tags.concat();
        Ok(format!(
            "<EnclaveConfiguration>\n{tags}</EnclaveConfiguration>\n"
        ))
    }
}

/// Writes `image` to the file `signed`, with a signature for these limits. A signature that it has for
/// them already stays, unless the user names a key. A generated key is kept beside the file.
pub fn sign(sdk: &Sdk, image: &[u8], limits: Limits, signed: &Path) -> Result<()> {
    let folder = signed.parent().context("the image has no folder")?;
    // The file gets its name only when it is complete, so an interruption leaves no wrong limits.
    let drafts = tempfile::tempdir_in(folder)?;
    let [input, output, config] = ["in.so", "out.so", "xml"].map(|name| drafts.path().join(name));
    fs::write(&input, image).context("cannot write the image")?;
    if given_key()?.is_none() && Signature::read(image).is_ok_and(|earlier| earlier.has(limits)) {
        return Ok(fs::rename(input, signed)?);
    }
    fs::write(&config, limits.config_xml()?)?;
    let mut command = Command::new(sdk.signer());
    // A library may bring an .init section, which an enclave never runs.
    command.args(["sign", "-resign", "-ignore-init-sec-error"]);
    command.arg("-key").arg(signing_key(folder)?);
    command.arg("-enclave").arg(input).arg("-out").arg(&output);
    run(command.arg("-config").arg(config))?;
    Ok(fs::rename(output, signed)?)
}

#[cfg(test)]
mod tests {
    use super::*;

    const LIMITS: Limits = Limits {
        heap_bytes: 4097,
        stack_bytes: 65536,
        threads: 5,
    };

    #[test]
    fn nothing_in_the_configuration_can_grow() {
        let xml = LIMITS.config_xml().unwrap();
        for setting in [
            "<HeapMinSize>8192<",
            "<HeapInitSize>8192<",
            "<HeapMaxSize>8192<",
            "<StackMinSize>65536<",
            "<StackMaxSize>65536<",
            "<TCSNum>5<",
            "<TCSMaxNum>5<",
            "<TCSMinPool>5<",
            "<MiscSelect>0<",
        ] {
            assert!(xml.contains(setting), "{setting} is not in {xml}");
        }
        assert!(
            Limits {
                heap_bytes: u64::MAX,
                ..LIMITS
            }
            .config_xml()
            .is_err()
        );
    }
}
