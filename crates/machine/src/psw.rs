//! Finding the platform software's `libsgx_urts`, which loads enclaves on hardware.
//!
//! The SDK has a library of the same name and soname that only serves the linker: every call of it
//! fails. So the choice cannot be left to the dynamic loader.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, anyhow};

use crate::environment::variable;
use crate::sdk::{Sdk, stamped_version};

pub(crate) const INSTALL: &str = "Install the package libsgx-urts from Intel's SGX repository, or add its folder to \
     LD_LIBRARY_PATH.";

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
pub(crate) enum Psw {
    Found { path: PathBuf, version: String },
    OnlyStub(PathBuf),
    Absent,
}

/// The path of the PSW's `libsgx_urts`, never that of the SDK's link stub.
pub fn psw_urts(sdk: Option<&Sdk>) -> Result<PathBuf> {
    match Psw::find(sdk) {
        Psw::Found { path, .. } => Ok(path),
        missing => Err(anyhow!(
            "Intel's SGX platform software: {}. {INSTALL}",
            missing.describe()
        )),
    }
}

/// The version of the PSW that [`psw_urts`] finds, such as `2.26.100.0`.
pub fn psw_version(sdk: Option<&Sdk>) -> Option<String> {
    match Psw::find(sdk) {
        Psw::Found { version, .. } => Some(version),
        Psw::OnlyStub(_) | Psw::Absent => None,
    }
}

impl Psw {
    /// Whether it is installed and works with the out-of-tree driver, which release 2.28 dropped.
    pub(crate) fn accepts_legacy_driver(&self) -> bool {
        let Psw::Found { version, .. } = self else {
            return false;
        };
        let parts = version
            .split('.')
            .map_while(|part| part.parse::<u32>().ok());
        parts.lt([2, 28])
    }

    pub(crate) fn find(sdk: Option<&Sdk>) -> Psw {
        let mut folders = Vec::new();
        if let Some(list) = variable("LD_LIBRARY_PATH") {
            folders.extend(std::env::split_paths(&list).filter(|dir| !dir.as_os_str().is_empty()));
        }
        folders.extend(folders_in_cache(&loader_cache()));
        folders.extend(STANDARD_FOLDERS.map(PathBuf::from));
        Psw::search(&folders, sdk)
    }

    fn search(folders: &[PathBuf], sdk: Option<&Sdk>) -> Psw {
        let mut outcome = Psw::Absent;
        for path in folders
            .iter()
            .flat_map(|folder| NAMES.map(|name| folder.join(name)))
        {
            let Ok(path) = path.canonicalize() else {
                continue;
            };
            let Ok(library) = fs::read(&path) else {
                continue;
            };
            let of_sdk = sdk.is_some_and(|sdk| path.starts_with(sdk.lib_dir()));
            match stamped_version(&library, VERSION_STAMP) {
                Some(version) if !of_sdk => return Psw::Found { path, version },
                _ => outcome = Psw::OnlyStub(path),
            }
        }
        outcome
    }

    pub(crate) fn describe(&self) -> String {
        match self {
            Psw::Found { path, version } => format!("{version} in {}", path.display()),
            Psw::OnlyStub(path) => format!(
                "libsgx_urts is not installed; {} is only a stub for the linker",
                path.display()
            ),
            Psw::Absent => "libsgx_urts is not installed".to_owned(),
        }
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
        let found = Psw::Found {
            path: root.join("b/libsgx_urts.so.2"),
            version: "2.26.100.0".into(),
        };
        assert_eq!(Psw::search(&folders, None), found);
        assert_eq!(
            Psw::search(&folders[..2], None),
            Psw::OnlyStub(root.join("a/libsgx_urts.so.2"))
        );
        assert_eq!(Psw::search(&folders[..1], None), Psw::Absent);
    }

    #[test]
    fn a_link_into_the_sdk_is_never_the_psw() {
        let (root, links) = (sdk_tree(), tree(&[]));
        write(root.path(), "lib64/libsgx_urts.so", REAL);
        let sdk = Sdk::at(root.path()).unwrap();
        let stub = sdk.lib_dir().join("libsgx_urts.so");
        std::os::unix::fs::symlink(&stub, links.path().join("libsgx_urts.so.2")).unwrap();
        assert_eq!(
            Psw::search(&[links.path().to_owned()], Some(&sdk)),
            Psw::OnlyStub(stub)
        );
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
