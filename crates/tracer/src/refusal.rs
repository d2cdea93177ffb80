//! The programs that cannot be estimated.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

const ENCLAVE_DEVICES: [&str; 3] = ["/dev/sgx_enclave", "/dev/sgx/enclave", "/dev/isgx"];

/// Why a program cannot be observed, or cannot run under Gramine at all.
pub fn refusal_of_program(program: &Path, is_32_bits: bool) -> Option<String> {
    let mode = fs::metadata(program).map_or(0, |file| file.permissions().mode());
    let program = program.display();
    if is_32_bits {
        Some(format!(
            "{program} is a 32-bit program, and Gramine runs only x86-64 programs"
        ))
    } else if mode & (libc::S_ISUID | libc::S_ISGID) != 0 {
        Some(format!(
            "{program} is a set-user-ID or set-group-ID program, which loses its privileges when it is traced and under Gramine"
        ))
    } else {
        None
    }
}

/// Whether opening this path shows that a program does.
pub fn creates_enclaves(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let is_sdk = name.starts_with("libsgx_urts") && name.contains(".so") && path.exists();
    is_sdk
        || ENCLAVE_DEVICES
            .iter()
            .any(|device| path == Path::new(device))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_enclave_device_marks_a_program_that_creates_enclaves() {
        assert!(creates_enclaves(Path::new("/dev/sgx_enclave")));
        assert!(!creates_enclaves(Path::new("/dev/null")));
    }
}
