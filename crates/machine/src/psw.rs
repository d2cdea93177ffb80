//! Finding the platform software's `libsgx_urts`, which loads enclaves on hardware.
//!
//! The SDK has a library of the same name and soname that only serves the linker: every call of it
//! fails. So the choice cannot be left to the dynamic loader.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use crate::check::{Problem, fail};
use crate::environment::variable;
use crate::sdk::{Sdk, stamped_version};

/// Newest first. The bare name is all that old releases have.
const NAMES: [&str; 3] = ["libsgx_urts.so.2", "libsgx_urts.so.1", "libsgx_urts.so"];

const STANDARD_FOLDERS: [&str; 7] = [
    "/usr/lib/x86_64-linux-gnu",
    "/lib/x86_64-linux-gnu",
    "/usr/lib64",
    "/lib64",
    "/usr/lib",
    "/usr/local/lib64",
    "/usr/local/lib",
];

/// Intel stamps this into the real library and not into the stub, wherever either is copied.
const VERSION_STAMP: &str = "SGX_URTS_VERSION_";

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Psw {
    pub path: PathBuf,
    pub version: String,
}

/// The path of the PSW's `libsgx_urts`, never that of the SDK's link stub.
pub fn psw_urts(sdk: Option<&Sdk>) -> Result<PathBuf> {
    Ok(Psw::find(sdk)
        .context("Intel's SGX platform software")?
        .path)
}

/// The version of the PSW that [`psw_urts`] finds, such as `2.26.100.0`.
pub fn psw_version(sdk: Option<&Sdk>) -> Option<String> {
    Some(Psw::find(sdk).ok()?.version)
}

impl Psw {
    /// Whether it works with the out-of-tree driver, which release 2.28 dropped.
    pub fn accepts_legacy_driver(&self) -> bool {
        let parts = self.version.split('.');
        parts.map_while(|part| part.parse::<u32>().ok()).lt([2, 28])
    }

    pub fn find(sdk: Option<&Sdk>) -> Result<Psw, Problem> {
        let list = variable("LD_LIBRARY_PATH").unwrap_or_default();
        let folders = std::env::split_paths(&list)
            .filter(|folder| !folder.as_os_str().is_empty())
            .chain(folders_in_cache(&loader_cache()))
            .chain(STANDARD_FOLDERS.map(PathBuf::from));
        Psw::search(&Vec::from_iter(folders), sdk)
    }

    fn search(folders: &[PathBuf], sdk: Option<&Sdk>) -> Result<Psw, Problem> {
        let mut stub = String::new();
        let candidates = |folder: &PathBuf| NAMES.map(|name| folder.join(name).canonicalize());
        for path in folders.iter().flat_map(candidates).flatten() {
            let library = fs::read(&path).unwrap_or_default();
            let of_sdk = sdk.is_some_and(|sdk| path.starts_with(sdk.lib_dir()));
            match stamped_version(&library, VERSION_STAMP) {
                Some(version) if !of_sdk => return Ok(Psw { path, version }),
                _ => stub = format!("; {} is only a stub for the linker", path.display()),
            }
        }
        fail(
            format!("libsgx_urts is not installed{stub}"),
            "Install the package libsgx-urts from Intel's SGX repository, or add its folder to \
             LD_LIBRARY_PATH.",
        )
    }
}

/// The output of `ldconfig -p`. The program is not on an ordinary user's PATH on Debian.
fn loader_cache() -> String {
    ["/sbin/ldconfig", "ldconfig"]
        .iter()
        .find_map(|program| Command::new(program).arg("-p").output().ok())
        .map(|output| String::from_utf8_lossy(&output.stdout).into_owned())
        .unwrap_or_default()
}

fn folders_in_cache(listing: &str) -> Vec<PathBuf> {
    listing
        .lines()
        .filter_map(|line| line.trim().split_once(" => "))
        .filter(|(entry, _)| entry.starts_with("libsgx_urts.so") && entry.contains("x86-64"))
        .filter_map(|(_, path)| Path::new(path).parent().map(Path::to_owned))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{sdk_tree, tree, write};

    const REAL: &str = "\0SGX_URTS_VERSION_2.26.100.0\0";

    #[test]
    fn a_stub_earlier_on_the_path_is_passed_over() {
        let root = tree(&[("a/libsgx_urts.so.2", "stub"), ("b/libsgx_urts.so.2", REAL)]);
        let root = root.path().canonicalize().unwrap();
        let folders = ["none", "a", "b"].map(|name| root.join(name));
        let found = Psw {
            path: root.join("b/libsgx_urts.so.2"),
            version: "2.26.100.0".into(),
        };
        assert_eq!(Psw::search(&folders, None), Ok(found));
        let cause = |count| Psw::search(&folders[..count], None).unwrap_err().cause;
        assert!(cause(2).ends_with("a/libsgx_urts.so.2 is only a stub for the linker"));
        assert_eq!(cause(1), "libsgx_urts is not installed");
    }

    #[test]
    fn a_link_into_the_sdk_is_never_the_psw() {
        let (root, links) = (sdk_tree(), tree(&[]));
        write(root.path(), "lib64/libsgx_urts.so", REAL);
        let sdk = Sdk::at(root.path()).unwrap();
        let stub = sdk.lib_dir().join("libsgx_urts.so");
        std::os::unix::fs::symlink(&stub, links.path().join("libsgx_urts.so.2")).unwrap();
        let problem = Psw::search(&[links.path().to_owned()], Some(&sdk)).unwrap_err();
        assert!(problem.cause.contains("only a stub"), "{problem}");
    }

    #[test]
    fn the_loader_cache_gives_folders_of_the_right_library() {
        let listing = "3 libs found in cache\n\
            \tlibsgx_urts_sim.so (libc6,x86-64) => /a/libsgx_urts_sim.so\n\
            \tlibsgx_urts.so.2 (libc6) => /b/libsgx_urts.so.2\n\
            \tlibsgx_urts.so.2 (libc6,x86-64) => /c d/libsgx_urts.so.2\n";
        assert_eq!(folders_in_cache(listing), [Path::new("/c d")]);
    }
}
