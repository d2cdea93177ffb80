//! The kernel's SGX device.

use std::fs::{self, File};
use std::io::ErrorKind;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use crate::sysfs;

/// Intel's out-of-tree driver, the only one that works without flexible launch control.
pub const LEGACY_NAME: &str = "/dev/isgx";

/// In the order in which Intel's loader tries them. It takes the first that opens.
pub const NAMES: [&str; 4] = [
    "/dev/sgx/enclave",
    "/dev/sgx_enclave",
    LEGACY_NAME,
    "/dev/sgx",
];

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Device {
    pub name: &'static str,
    pub access: Access,
    /// On such a mount the device opens, but an enclave's code cannot be mapped.
    pub noexec: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Access {
    Granted,
    /// `group` is one whose members may open it.
    Denied {
        group: Option<String>,
    },
    Failed(String),
}

impl Device {
    /// The device that the loader would use, or else the first that exists.
    pub fn find(root: &Path) -> Option<Device> {
        let present = NAMES.iter().filter_map(|name| Device::probe(root, name));
        present.min_by_key(|device| device.access != Access::Granted)
    }

    fn probe(root: &Path, name: &'static str) -> Option<Device> {
        let path = root.join(name.trim_start_matches('/'));
        let access = match File::options().read(true).write(true).open(&path) {
            Ok(_) => Access::Granted,
            Err(error) => match error.kind() {
                // /dev/sgx is a device under one driver and a folder under another.
                ErrorKind::NotFound | ErrorKind::NotADirectory | ErrorKind::IsADirectory => {
                    return None;
                }
                ErrorKind::PermissionDenied => Access::Denied {
                    group: group_with_access(root, &path),
                },
                _ => Access::Failed(error.to_string()),
            },
        };
        let noexec = sysfs::is_noexec(&path);
        Some(Device {
            name,
            access,
            noexec,
        })
    }
}

fn group_with_access(root: &Path, device: &Path) -> Option<String> {
    let metadata = fs::metadata(device).ok()?;
    // Never advise joining root's group.
    if metadata.mode() & 0o060 != 0o060 || metadata.gid() == 0 {
        return None;
    }
    group_name(&sysfs::read(root.join("etc/group"))?, metadata.gid())
}

fn group_name(groups: &str, gid: u32) -> Option<String> {
    groups.lines().find_map(|line| {
        let mut fields = line.split(':');
        let name = fields.next()?;
        (fields.nth(1)?.parse() == Ok(gid)).then(|| name.to_owned())
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::tree;

    #[test]
    fn each_name_is_found() {
        for name in NAMES {
            let device = Device::find(tree(&[(&name[1..], "")]).path()).unwrap();
            assert_eq!((device.name, device.access), (name, Access::Granted));
        }
    }

    #[test]
    fn a_folder_is_no_device() {
        assert_eq!(
            Device::find(tree(&[("dev/sgx/provision", "")]).path()),
            None
        );
    }

    #[test]
    fn a_device_that_opens_is_preferred() {
        let root = tree(&[("dev/isgx", "")]);
        let looping = root.path().join("dev/sgx_enclave");
        std::os::unix::fs::symlink(&looping, &looping).unwrap();
        assert_eq!(Device::find(root.path()).unwrap().name, LEGACY_NAME);
        fs::remove_file(root.path().join("dev/isgx")).unwrap();
        assert!(matches!(
            Device::find(root.path()).unwrap().access,
            Access::Failed(_)
        ));
    }

    #[test]
    fn a_group_is_named_by_its_number() {
        let groups = "root:x:0:\nbroken\nsgx:x:108:ann\n";
        assert_eq!(group_name(groups, 108).as_deref(), Some("sgx"));
        assert_eq!(group_name(groups, 10), None);
    }
}
