//! The key that signs: the user's, or one that is generated.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail};
use sgx_bench_machine::environment::variable;
use tempfile::NamedTempFile;

use crate::tool::run;

const REMEDY: &str = "Set SGX_SIGNING_KEY to a PEM file from `openssl genrsa -3 3072`";

/// The key that `SGX_SIGNING_KEY` names, or else one that is generated once into `folder`.
pub fn signing_key(folder: &Path) -> Result<PathBuf> {
    given_key()?.map_or_else(|| generated_key(folder), Ok)
}

/// The absolute path of the key that `SGX_SIGNING_KEY` names. An unusable key is an error.
pub fn given_key() -> Result<Option<PathBuf>> {
    let given = variable("SGX_SIGNING_KEY");
    given.map(|path| checked_key(Path::new(&path))).transpose()
}

fn checked_key(path: &Path) -> Result<PathBuf> {
    let mut start = Vec::new();
    let read = File::open(path).and_then(|file| file.take(64 << 10).read_to_end(&mut start));
    let (text, shown) = (String::from_utf8_lossy(&start), path.display());
    let cause = match read {
        Err(error) => format!("cannot read the signing key {shown}: {error}"),
        _ if !text.contains("PRIVATE KEY-----") => format!("{shown} holds no private key"),
        // sgx_sign would ask for the passphrase on a terminal that Cargo hides.
        _ if text.contains("ENCRYPTED") => format!("the signing key {shown} needs a passphrase"),
        _ => return Ok(std::path::absolute(path)?),
    };
    bail!("{cause}. {REMEDY}, or unset it.")
}

fn generated_key(folder: &Path) -> Result<PathBuf> {
    let path = folder.join("signing-key.pem");
    if !path.is_file() {
        // Created with mode 0600, and named only when it is complete.
        let (draft, mut command) = (NamedTempFile::new_in(folder)?, Command::new("openssl"));
        command.args(["genrsa", "-3", "-out"]).arg(draft.path());
        run(command.arg("3072")).context(format!("cannot generate a signing key ({REMEDY})"))?;
        draft.persist(&path)?;
    }
    Ok(path)
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::os::unix::fs::PermissionsExt;

    use super::*;

    #[test]
    fn an_unusable_key_is_refused_with_its_cause() {
        let keys = tempfile::tempdir().unwrap();
        fs::write(keys.path().join("public.pem"), "-----BEGIN PUBLIC KEY-----").unwrap();
        fs::write(keys.path().join("locked.pem"), "ENCRYPTED PRIVATE KEY-----").unwrap();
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
        let scratch = tempfile::tempdir().unwrap();
        let key = generated_key(scratch.path()).unwrap();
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
        let arguments = ["rsa", "-noout", "-text", "-in"];
        let dump = run(Command::new("openssl").args(arguments).arg(key)).unwrap();
        assert!(dump.contains("3072 bit") && dump.contains("publicExponent: 3 "));
    }
}
