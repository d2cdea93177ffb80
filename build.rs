//! Builds the enclave images for `SGX_MODE` and the helper programs, for the host to embed.

#[path = "build/archives.rs"]
mod archives;
#[path = "build/cargo.rs"]
mod cargo;
#[path = "build/images.rs"]
mod images;
#[path = "build/link.rs"]
mod link;
#[path = "build/programs.rs"]
mod programs;
#[path = "build/tool.rs"]
mod tool;

use std::path::PathBuf;
use std::process::{Command, ExitCode};

use anyhow::{Result, ensure};
use sgx_bench_machine::{Mode, Sdk};

use tool::variable;

fn main() -> ExitCode {
    match build() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("{error:#}");
            // Cargo shows this line as the build's error, without the rest of the script's output.
            println!(
                "cargo::error={}",
                format!("{error:#}").replace('\n', "\ncargo::error=")
            );
            ExitCode::SUCCESS
        }
    }
}

fn build() -> Result<()> {
    let target = variable("TARGET")?;
    ensure!(
        target == "x86_64-unknown-linux-gnu",
        "sgx-bench runs only on x86-64 Linux with glibc, not on {target}"
    );
    // SGX_DEBUG is read when the program runs.
    for name in Mode::VARIABLES.iter().filter(|name| **name != "SGX_DEBUG") {
        println!("cargo::rerun-if-env-changed={name}");
    }
    let mode = Mode::from_env()?;
    let out_dir = PathBuf::from(variable("OUT_DIR")?);
    let libcrypto = PathBuf::from(variable("DEP_OPENSSL_ROOT")?).join("lib/libcrypto.a");
    ensure!(
        libcrypto.is_file(),
        "{} is missing: unset OPENSSL_NO_VENDOR",
        libcrypto.display()
    );

    let cargo = cargo::Cargo::new(&out_dir)?;
    images::build(&cargo, &mode, &libcrypto, &out_dir)?;
    programs::build(&cargo, &libcrypto, &out_dir)?;

    // The workloads call libcrypto without depending on the crate that links it.
    println!("cargo::rustc-link-arg={}", libcrypto.display());
    println!("cargo::rustc-link-arg=-lc");

    let sdk = match &mode {
        Mode::Builtin => None,
        Mode::IntelSim(sdk) | Mode::Hardware(sdk) => Some(sdk),
    };
    let compiler = tool::run(Command::new(variable("RUSTC")?).arg("--version"))?;
    println!("cargo::rustc-env=SGX_BENCH_RUNTIME={}", mode.runtime_name());
    println!("cargo::rustc-env=SGX_BENCH_COMPILER={}", compiler.trim());
    println!(
        "cargo::rustc-env=SGX_BENCH_SDK={}",
        sdk.map(Sdk::root).unwrap_or("".as_ref()).display()
    );
    println!(
        "cargo::rustc-env=SGX_BENCH_SDK_VERSION={}",
        sdk.and_then(Sdk::version).unwrap_or_default()
    );

    // An SDK that appears later changes the choice too, but Cargo cannot watch a path that is absent.
    // The Makefile passes the SDK that it finds in SGX_SDK.
    let sdk_libraries = sdk.map(Sdk::lib_dir);
    let sources = ["Cargo.lock", "Cargo.toml", "enclave", "crates/worker"].map(PathBuf::from);
    let key = std::env::var_os("SGX_SIGNING_KEY")
        .map(PathBuf::from)
        .filter(|key| sdk.is_some() && key.exists());
    // Neither the key nor its path goes into the program.
    println!("cargo::rustc-env=SGX_BENCH_KEY_GIVEN={}", key.is_some());
    for path in sources.into_iter().chain(sdk_libraries).chain(key) {
        println!("cargo::rerun-if-changed={}", path.display());
    }
    Ok(())
}
