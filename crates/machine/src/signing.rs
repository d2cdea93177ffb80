//! Signing an enclave image with the SDK's `sgx_sign`, and the key for it.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use anyhow::{Context, Result, anyhow, bail, ensure};
use tempfile::NamedTempFile;

use crate::environment::variable;
use crate::sdk::Sdk;

const PAGE_BYTES: u64 = 4096;
const KEY_FILE: &str = "signing-key.pem";
const KEY_REMEDY: &str = "Set SGX_SIGNING_KEY to a PEM file from `openssl genrsa -3 3072`";

/// What an enclave is given when it is signed. Sizes are rounded up to whole pages.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    pub heap_bytes: u64,
    /// For each thread.
    pub stack_bytes: u64,
    pub threads: u32,
}

/// The count from which an enclave's threads follow. It ignores affinity and quotas, so that a build and
/// a run on one machine agree.
pub fn online_cpus() -> usize {
    let listed = fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
    let listed = listed.lines().filter(|line| line.starts_with("processor"));
    let usable = std::thread::available_parallelism().map_or(1, usize::from);
    listed.count().max(usable)
}

impl Limits {
    /// The configuration of an enclave whose pages all exist from its creation, so that hardware
    /// adds and trims none inside timed code. Reserved memory and the user region, the other
    /// parts that can grow, are empty by default, and older SDKs reject a tag for the latter.
    fn config_xml(self) -> Result<String> {
        let whole_pages = |bytes: u64| {
            bytes
                .checked_next_multiple_of(PAGE_BYTES)
                .with_context(|| format!("{bytes} bytes are more than an enclave can hold"))
        };
        let (heap, stack) = (
            whole_pages(self.heap_bytes)?,
            whole_pages(self.stack_bytes)?,
        );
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
        let tags = settings
            .map(|(tag, value)| format!("  <{tag}>{value}</{tag}>\n"))
            .concat();
        Ok(format!(
            "<EnclaveConfiguration>\n{tags}</EnclaveConfiguration>\n"
        ))
    }
}

impl Sdk {
    /// Signs the image `unsigned`, which may carry an earlier signature, into another file.
    /// After a failure there is no file at `signed`.
    pub fn sign(&self, unsigned: &Path, signed: &Path, key: &Path, limits: Limits) -> Result<()> {
        let output = signed.canonicalize().ok();
        ensure!(
            output.is_none() || output != unsigned.canonicalize().ok(),
            "cannot sign {} onto itself; name another output file",
            unsigned.display()
        );
        let cannot_write = || format!("cannot write {}", signed.display());
        match fs::remove_file(signed) {
            Err(error) if error.kind() != ErrorKind::NotFound => {
                return Err(error).with_context(cannot_write);
            }
            _ => {}
        }

        // sgx_sign copies its input to the output first, so an interrupted run would leave an
        // image with the old limits. The output gets its name only when it is complete.
        let folder = signed
            .parent()
            .filter(|folder| !folder.as_os_str().is_empty());
        let scratch =
            tempfile::tempdir_in(folder.unwrap_or(Path::new("."))).with_context(cannot_write)?;
        let (config, image) = (
            scratch.path().join("config.xml"),
            scratch.path().join("image.so"),
        );
        fs::write(&config, limits.config_xml()?).with_context(cannot_write)?;

        let mut command = Command::new(self.signer());
        // A library may bring an .init section, which an enclave never runs.
        command.args(["sign", "-resign", "-ignore-init-sec-error"]);
        command.arg("-enclave").arg(unsigned).arg("-key").arg(key);
        command.arg("-config").arg(&config).arg("-out").arg(&image);
        let outcome = command.output().map_err(|error| {
            anyhow!(
                "cannot run {}: {error}. Reinstall the SDK.",
                self.signer().display()
            )
        })?;
        ensure!(
            outcome.status.success(),
            "sgx_sign could not sign {} with the key {} ({}):\n{}",
            unsigned.display(),
            key.display(),
            outcome.status,
            printed(&outcome)
        );
        fs::rename(&image, signed).with_context(cannot_write)
    }
}

/// Without the configuration that `sgx_sign` echoes, which would bury the cause.
fn printed(output: &Output) -> String {
    let both = [&output.stdout[..], &output.stderr].concat();
    let both = String::from_utf8_lossy(&both);
    let lines = both.lines().filter(|line| !line.trim().starts_with('<'));
    lines.collect::<Vec<_>>().join("\n").trim().to_owned()
}

/// The key that `SGX_SIGNING_KEY` names, or else one that is generated once into `scratch_dir`.
pub fn signing_key(scratch_dir: &Path) -> Result<PathBuf> {
    named_key()?.map_or_else(|| generated_key(scratch_dir), Ok)
}

/// Fails where [`signing_key`] would, without generating anything.
pub(crate) fn require_key() -> Result<()> {
    if named_key()?.is_none() {
        Command::new("openssl")
            .arg("version")
            .output()
            .map_err(no_openssl)?;
    }
    Ok(())
}

fn no_openssl(error: io::Error) -> anyhow::Error {
    anyhow!(
        "cannot run `openssl` to generate a signing key: {error}. Install the openssl package, \
         or set SGX_SIGNING_KEY to an RSA-3072 key with exponent 3."
    )
}

fn named_key() -> Result<Option<PathBuf>> {
    variable("SGX_SIGNING_KEY")
        .map(|path| checked_key(Path::new(&path)))
        .transpose()
}

fn checked_key(path: &Path) -> Result<PathBuf> {
    let shown = path.display();
    let mut start = Vec::new();
    let absolute = File::open(path)
        .and_then(|file| file.take(64 << 10).read_to_end(&mut start))
        .and_then(|_| std::path::absolute(path))
        .map_err(|error| {
            anyhow!("cannot read the signing key {shown}: {error}. {KEY_REMEDY}, or unset it.")
        })?;
    let text = String::from_utf8_lossy(&start);
    if !text.contains("PRIVATE KEY-----") {
        bail!("{shown} holds no private key. {KEY_REMEDY}, or unset it.");
    }
    // sgx_sign would ask for the passphrase on a terminal that Cargo hides.
    if text.contains("ENCRYPTED") {
        bail!("the signing key {shown} needs a passphrase. {KEY_REMEDY}, or unset it.");
    }
    Ok(absolute)
}

fn generated_key(scratch_dir: &Path) -> Result<PathBuf> {
    let path = scratch_dir.join(KEY_FILE);
    if path.is_file() {
        return Ok(path);
    }
    let cannot_write = || format!("cannot write the signing key {}", path.display());
    fs::create_dir_all(scratch_dir).with_context(cannot_write)?;
    // Created with mode 0600, and named only when it is complete.
    let draft = NamedTempFile::new_in(scratch_dir).with_context(cannot_write)?;
    let outcome = Command::new("openssl")
        .args(["genrsa", "-3", "3072"])
        .stdout(draft.reopen().with_context(cannot_write)?)
        .output()
        .map_err(no_openssl)?;
    ensure!(
        outcome.status.success(),
        "`openssl` could not generate a signing key:\n{}\n{KEY_REMEDY}.",
        printed(&outcome)
    );
    match draft.persist_noclobber(&path) {
        // Where another process was faster, both use its key.
        Err(failure) if failure.error.kind() != ErrorKind::AlreadyExists => {
            Err(failure.error).with_context(cannot_write)
        }
        _ => Ok(path),
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::PermissionsExt;

    use super::*;
    use crate::testing::{sdk_tree, tree};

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

    #[test]
    fn a_failure_keeps_the_input_and_removes_the_old_output() {
        let (root, work) = (sdk_tree(), tree(&[("in.so", "image"), ("out.so", "stale")]));
        let sdk = Sdk::at(root.path()).unwrap();
        let (input, output) = (work.path().join("in.so"), work.path().join("out.so"));
        let error = sdk
            .sign(&input, &input, Path::new("key"), LIMITS)
            .unwrap_err();
        assert!(error.to_string().contains("onto itself"));
        let error = sdk
            .sign(&input, &output, Path::new("key"), LIMITS)
            .unwrap_err();
        assert!(error.to_string().contains("cannot run"));
        assert_eq!(crate::sysfs::names(work.path()), ["in.so"]);
    }

    #[test]
    fn an_unusable_key_is_refused_with_its_cause() {
        let keys = tree(&[
            ("public.pem", "-----BEGIN PUBLIC KEY-----"),
            ("locked.pem", "ENCRYPTED PRIVATE KEY-----"),
        ]);
        for (name, cause) in [
            ("absent.pem", "cannot read"),
            (".", "cannot read"),
            ("public.pem", "no private key"),
            ("locked.pem", "passphrase"),
        ] {
            let error = checked_key(&keys.path().join(name))
                .unwrap_err()
                .to_string();
            assert!(
                error.contains(cause) && error.contains("SGX_SIGNING_KEY"),
                "{error}"
            );
        }
    }

    #[test]
    fn the_key_is_generated_once_and_private() {
        if Command::new("openssl").arg("version").output().is_err() {
            eprintln!("skipped: the openssl program is not installed");
            return;
        }
        let scratch = tree(&[]);
        let key = generated_key(&scratch.path().join("new")).unwrap();
        let first = fs::read(&key).unwrap();
        assert_eq!(
            fs::metadata(&key).unwrap().permissions().mode() & 0o777,
            0o600
        );
        assert_eq!(checked_key(&key).unwrap(), key);
        assert_eq!(
            fs::read(generated_key(key.parent().unwrap()).unwrap()).unwrap(),
            first
        );
        let dump = Command::new("openssl")
            .args(["rsa", "-noout", "-text", "-in"])
            .arg(key)
            .output();
        let dump = printed(&dump.unwrap());
        assert!(dump.contains("3072 bit") && dump.contains("publicExponent: 3 "));
    }
}
