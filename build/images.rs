//! The enclave images: the standard one, one with a large static buffer, and one for the tests.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use sgx_bench_boundary::{
    STACK_BYTES, STANDARD_HEAP_BYTES, STATIC_BUFFER_BYTES, STATIC_BUFFER_FILL,
};
use sgx_bench_link::{self as link, Limits, Trusted};
use sgx_bench_machine::{Mode, online_cpus};

use crate::cargo::Cargo;
use crate::fresh::unless_fresh;
use crate::user_code;

pub fn build(cargo: &Cargo, mode: &Mode, libcrypto: &Path, out_dir: &Path) -> Result<()> {
    let builtin = || cargo.static_library("sgx-bench-builtin", "embedded-whole", "runtime");
    let trusted = Trusted::of(mode, builtin)?.beside(libcrypto, out_dir)?;
    // docs/sgx.md names this file, for someone else's enclave.
    let crypto = cargo.target_dir().join("libcrypto-enclave.a");
    println!("cargo::rustc-env=SGX_BENCH_LIBCRYPTO={}", crypto.display());

    let standard = match mode {
        Mode::Builtin => "image,openssl,ring,software-sdk",
        Mode::IntelSim(_) | Mode::Hardware(_) => "image,openssl,ring,sdk",
    };
    for (name, features) in [
        ("plain", standard),
        ("lifecycle", "lifecycle"),
        ("probes", "probes"),
    ] {
        // Each archive takes the place of the one before.
        let archive = cargo.static_library("sgx-bench-enclave", "embedded", features)?;
        let image = out_dir.join(format!("{name}.so"));
        let mut inputs = trusted.archives();
        inputs.extend([archive.clone(), libcrypto.into()]);
        unless_fresh(&image.with_extension("stamp"), &inputs, || match name {
            "plain" => {
                link::libcrypto(libcrypto, &archive, &crypto)?;
                link::enclave(&[&archive, &crypto], &trusted, &image)
            }
            "lifecycle" => {
                link::enclave(&[&archive], &trusted, &image)?;
                cut_out_static_buffer(out_dir)
            }
            _ => link::enclave(&[&archive], &trusted, &image),
        })?;
    }

    user_code::build(cargo, &trusted, out_dir)?;

    let loader = out_dir.join("loader.so");
    match mode {
        Mode::IntelSim(sdk) => link::simulator_loader(&sdk.lib_dir(), &loader)?,
        Mode::Builtin | Mode::Hardware(_) => fs::write(loader, [])?,
    }
    // The linked file stays unsigned, so that no signature outlives the setting of its key.
    let (linked, embedded) = (out_dir.join("plain.so"), out_dir.join("standard.so"));
    if let Mode::IntelSim(sdk) | Mode::Hardware(sdk) = mode {
        // A run signs again for each other size, and on a machine with another number of CPUs.
        let limits = Limits {
            heap_bytes: STANDARD_HEAP_BYTES,
            stack_bytes: STACK_BYTES,
            threads: sgx_bench_boundary::threads_for(online_cpus()),
        };
        link::sign(sdk, &fs::read(linked)?, limits, &embedded)?;
    } else {
        fs::copy(linked, embedded)?;
    }
    Ok(())
}

/// Leaves what stands before and after the buffer, for the host to put together again.
fn cut_out_static_buffer(out_dir: &Path) -> Result<()> {
    let path = out_dir.join("lifecycle.so");
    let image = fs::read(&path)?;
    let buffer = vec![STATIC_BUFFER_FILL; STATIC_BUFFER_BYTES];
    let start = (0..image.len())
        .step_by(4096)
        .find(|&start| image[start..].starts_with(&buffer));
    let start = start.context("the lifecycle image lacks its static buffer")?;
    let (head, tail) = (&image[..start], &image[start + buffer.len()..]);
    fs::write(out_dir.join("lifecycle.head"), head)?;
    fs::write(out_dir.join("lifecycle.tail"), tail)?;
    Ok(fs::remove_file(path)?)
}
