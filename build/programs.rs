//! The worker, the helper, the minimal program, the WebAssembly module and, if asked for, WAMR.

use std::path::Path;

use anyhow::{Context, Result};

use crate::cargo::Cargo;

pub fn build(cargo: &Cargo, libcrypto: &Path, out_dir: &Path) -> Result<()> {
    let libcrypto = format!("-Clink-arg={}", libcrypto.display());
    let worker = [
        "--features",
        "programs,openssl,ring",
        "--",
        &libcrypto,
        "-Clink-arg=-lc",
    ];
    // Link-time optimisation keeps these small.
    let small = ["--features", "programs"];
    for (name, profile, arguments) in [
        ("sgx-bench-worker", "embedded", &worker[..]),
        ("sgx-bench-helper", "embedded-whole", &small),
        ("sgx-bench-minimal", "embedded-whole", &small),
    ] {
        let folder = cargo.rustc(
            "sgx-bench-worker",
            profile,
            &[&["--bin", name], arguments].concat(),
        )?;
        std::fs::copy(folder.join(name), out_dir.join(name))?;
    }
    if std::env::var_os("CARGO_FEATURE_WAMR").is_some() {
        let name = "sgx-bench-wamr";
        let arguments = ["--bin", name, "--features", "interpreter"];
        let folder = cargo
            .rustc("sgx-bench-worker", "embedded", &arguments)
            .context("cannot build WAMR, which needs cmake and libclang")?;
        std::fs::copy(folder.join(name), out_dir.join(name))?;
    }
    assemble_module(out_dir)
}

fn assemble_module(out_dir: &Path) -> Result<()> {
    let mut fields = String::new();
    // The first holds the imports, which must lead.
    for part in ["protocol", "workloads", "touch", "periodic"] {
        fields += &std::fs::read_to_string(format!("crates/worker/module/{part}.wat"))?;
    }
    let module = wat::parse_str(format!("(module\n{fields})"))?;
    Ok(std::fs::write(
        out_dir.join("sgx-bench-module.wasm"),
        module,
    )?)
}
