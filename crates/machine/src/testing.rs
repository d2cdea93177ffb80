//! Made-up file trees for tests.

use std::fs;
use std::path::Path;

use tempfile::TempDir;

pub fn write(root: &Path, name: &str, content: &str) {
    let path = root.join(name);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, content).unwrap();
}

pub fn tree(files: &[(&str, &str)]) -> TempDir {
    let root = TempDir::new().unwrap();
    for (name, content) in files {
        write(root.path(), name, content);
    }
    root
}

/// A folder with the file names of an installed SDK.
pub fn sdk_tree() -> TempDir {
    tree(&[
        ("bin/x64/sgx_sign", ""),
        ("lib64/libsgx_trts.a", ""),
        ("lib64/libsgx_trts_sim.a", ""),
        ("lib64/libsgx_tstdc.a", ""),
        ("lib64/libsgx_urts_sim.so", ""),
        ("pkgconfig/libsgx_urts.pc", "Name: x\nVersion: 2.26.100.0\n"),
    ])
}
