//! Where Intel's SGX SDK is installed.

use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, bail};

use crate::check::{Problem, fail};
use crate::environment::variable;
use crate::sysfs;

pub(crate) const INSTALL: &str =
    "Install the SDK from Intel, and set SGX_SDK to its sgxsdk folder.";

/// Where to look, in this order, when `SGX_SDK` is not set.
const DEFAULT_ROOTS: &[&str] = &["/opt/intel/sgxsdk", "/opt/sgxsdk"];

const SIGNER: &str = "bin/x64/sgx_sign";

/// What tells an SDK from any other folder. The linker names whatever else is missing.
const REQUIRED_FILES: [&str; 4] = [
    SIGNER,
    "lib64/libsgx_trts.a",
    "lib64/libsgx_trts_sim.a",
    "lib64/libsgx_tstdc.a",
];

/// An installed Intel SGX SDK.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Sdk {
    root: PathBuf,
}

impl Sdk {
    /// The SDK in the folder `root`.
    pub fn at(root: &Path) -> Result<Sdk> {
        let shown = root.display();
        let root = root
            .canonicalize()
            .map_err(|error| anyhow!("{shown} holds no Intel SGX SDK: {error}"))?;
        let is_missing = |name: &&str| !root.join(name).is_file();
        match REQUIRED_FILES.into_iter().find(is_missing) {
            None => Ok(Sdk { root }),
            // Intel's installer asks for a folder and then creates sgxsdk below it.
            Some(_) if root.join("sgxsdk").join(SIGNER).is_file() => {
                bail!("{shown} holds no Intel SGX SDK, but its subfolder sgxsdk does")
            }
            Some(name) => bail!("{shown} holds no Intel SGX SDK: {name} is missing"),
        }
    }

    /// The SDK that `SGX_SDK` names, which must be one, or else the first in a default place.
    pub(crate) fn from_env() -> Result<Sdk, Problem> {
        Sdk::find(variable("SGX_SDK").map(PathBuf::from), DEFAULT_ROOTS)
    }

    fn find(named: Option<PathBuf>, default_roots: &[&str]) -> Result<Sdk, Problem> {
        if let Some(root) = named {
            let remedy = "Set SGX_SDK to the SDK's sgxsdk folder, or unset it.";
            return Sdk::at(&root)
                .or_else(|cause| fail(format!("SGX_SDK is wrong: {cause}"), remedy));
        }
        let mut found = default_roots
            .iter()
            .flat_map(|root| Sdk::at(Path::new(root)));
        let places = default_roots.join(" or ");
        let cause = format!("there is no SDK in {places}, and SGX_SDK is not set");
        found.next().map_or(fail(cause, INSTALL), Ok)
    }

    /// An absolute path.
    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn lib_dir(&self) -> PathBuf {
        self.root.join("lib64")
    }

    pub fn signer(&self) -> PathBuf {
        self.root.join(SIGNER)
    }

    /// Such as `2.26.100.0`.
    pub fn version(&self) -> Option<String> {
        let declared = sysfs::read(self.root.join("pkgconfig/libsgx_urts.pc"))
            .and_then(|text| sysfs::field(&text, "Version").map(str::to_owned));
        // Packaged SDKs move their pkg-config files out of the SDK's folder.
        declared.or_else(|| {
            let archive = std::fs::read(self.lib_dir().join("libsgx_trts.a")).ok()?;
            stamped_version(&archive, "SGX_TRTS_VERSION_")
        })
    }
}

/// The release that Intel stamps into a library, as a string that starts with `prefix`.
pub(crate) fn stamped_version(library: &[u8], prefix: &str) -> Option<String> {
    library.split(|&byte| byte == 0).find_map(|string| {
        let start = string
            .windows(prefix.len())
            .position(|at| at == prefix.as_bytes())?;
        let version = str::from_utf8(&string[start + prefix.len()..]).ok()?;
        let numeric = version.split('.').all(|part| part.parse::<u32>().is_ok());
        numeric.then(|| version.to_owned())
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{sdk_tree, tree, write};

    #[test]
    fn a_wrong_sgx_sdk_is_not_replaced_by_a_default() {
        let (installed, empty) = (sdk_tree(), tree(&[]));
        let defaults = [
            empty.path().to_str().unwrap(),
            installed.path().to_str().unwrap(),
        ];
        let found = Sdk::find(None, &defaults).unwrap();
        assert_eq!(found.root(), installed.path().canonicalize().unwrap());
        assert_eq!(Sdk::find(None, &defaults[..1]).unwrap_err().remedy, INSTALL);
        let error = Sdk::find(Some(empty.path().into()), &defaults)
            .unwrap_err()
            .to_string();
        assert!(
            error.contains("SGX_SDK") && error.contains("sgx_sign is missing"),
            "{error}"
        );
    }

    #[test]
    fn the_parent_folder_gets_a_hint() {
        let parent = tree(&[("sgxsdk/bin/x64/sgx_sign", "")]);
        assert!(
            Sdk::at(parent.path())
                .unwrap_err()
                .to_string()
                .contains("subfolder sgxsdk")
        );
    }

    #[test]
    fn the_version_comes_from_pkg_config_or_the_runtime_library() {
        let root = sdk_tree();
        let sdk = Sdk::at(root.path()).unwrap();
        assert_eq!(sdk.version().as_deref(), Some("2.26.100.0"));
        std::fs::remove_dir_all(root.path().join("pkgconfig")).unwrap();
        assert_eq!(sdk.version(), None);
        let archive = "SGX_TRTS_VERSION_STR\0xSGX_TRTS_VERSION_2.17.101.1\0";
        write(root.path(), "lib64/libsgx_trts.a", archive);
        assert_eq!(sdk.version().as_deref(), Some("2.17.101.1"));
    }
}
