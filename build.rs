//! Builds the enclave images for `SGX_MODE` and the helper programs, for the host to embed.

#[path = "build/cargo.rs"]
mod cargo;
#[path = "build/fresh.rs"]
mod fresh;
#[path = "build/images.rs"]
mod images;
#[path = "build/programs.rs"]
mod programs;
#[path = "build/user_code.rs"]
mod user_code;

use std::path::PathBuf;
use std::process::{Command, ExitCode};

use anyhow::{Context, Result, ensure};
use sgx_bench_machine::{Mode, Sdk};

use cargo::variable;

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
    // openssl-sys sets this variable only when it builds OpenSSL itself.
    let libcrypto = std::env::var_os("DEP_OPENSSL_ROOT")
        .map(|root| PathBuf::from(root).join("lib/libcrypto.a"))
        .filter(|archive| archive.is_file())
        .context(
            "the enclave needs the libcrypto.a that the openssl crate builds from source, and this \
             build uses the system's OpenSSL. Unset OPENSSL_NO_VENDOR, or set it to 0.",
        )?;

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
    let compiler = sgx_bench_link::run(Command::new(variable("RUSTC")?).arg("--version"))?;
    println!("cargo::rustc-env=SGX_BENCH_RUNTIME={}", mode.runtime_name());
    println!("cargo::rustc-env=SGX_BENCH_COMPILER={}", compiler.trim());
    let flags = variable("CARGO_ENCODED_RUSTFLAGS")?.replace('\x1f', " ");
    println!("cargo::rustc-env=SGX_BENCH_RUSTFLAGS={flags}");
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
    let sources = [
        "Cargo.lock",
        "Cargo.toml",
        "enclave",
        "crates/guest",
        "crates/worker",
        "crates/outside",
    ];
    let sources = sources
        .map(PathBuf::from)
        .into_iter()
        .filter(|path| path.exists());
    let key = std::env::var_os("SGX_SIGNING_KEY")
        .map(PathBuf::from)
        .filter(|key| sdk.is_some() && key.exists());
    // Neither the key nor its path goes into the program.
    println!("cargo::rustc-env=SGX_BENCH_KEY_GIVEN={}", key.is_some());
    for path in sources.chain(sdk_libraries).chain(key) {
        println!("cargo::rerun-if-changed={}", path.display());
    }
    Ok(())
}
