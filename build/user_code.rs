//! The objects that the program links with a guest at run time.

use std::fs;
use std::path::Path;

use anyhow::Result;
use sgx_bench_link::{Trusted, extract};

use crate::cargo::Cargo;
use crate::fresh::unless_fresh;

/// How the names of what `sim-builtin`'s trusted runtime must offer begin. An optimiser may call any of
/// the C library's functions for memory and strings.
const TRUSTED: &str =
    "enclave_entry sgx_ abort malloc calloc realloc posix_memalign free mem bcmp str";

pub fn build(cargo: &Cargo, trusted: &Trusted, out_dir: &Path) -> Result<()> {
    let enclave = cargo.static_library("sgx-bench-guest", "embedded", "image")?;
    let mut inputs = trusted.archives();
    inputs.push(enclave.clone());
    let keep = |archive: &Path, starts: &str, object: &str| {
        let exported = |name: &str| starts.split(' ').any(|start| name.starts_with(start));
        extract(archive, exported, &out_dir.join(object))
    };
    unless_fresh(&out_dir.join("guest.stamp"), &inputs, || {
        keep(
            &enclave,
            "g_ecall_table g_dyn_entry_table sgx_",
            "guest-enclave.o",
        )?;
        match trusted {
            Trusted::Builtin(builtin) => keep(builtin, TRUSTED, "guest-builtin.o"),
            Trusted::Intel { .. } => Ok(fs::write(out_dir.join("guest-builtin.o"), [])?),
        }
    })
}
