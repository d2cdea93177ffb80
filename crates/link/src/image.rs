//! The last link step, which is all that differs between the enclave runtimes.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};
use object::read::elf::ElfFile64;
use sgx_bench_machine::Mode;

use crate::archives::sdk_crypto;
use crate::signing::has_thread_locals;
use crate::stand_ins::{NEVER_CALLED, stand_ins};
use crate::symbols::Symbols;
use crate::tool::run;

/// The trusted runtime and C library.
pub enum Trusted {
    Builtin(PathBuf),
    Intel {
        libraries: PathBuf,
        crypto: PathBuf,
        suffix: &'static str,
    },
}

impl Trusted {
    /// The libraries of this mode. `builtin` supplies the archive of `sim-builtin` when that is needed.
    pub fn of(mode: &Mode, builtin: impl FnOnce() -> Result<PathBuf>) -> Result<Self> {
        let (sdk, suffix) = match mode {
            Mode::Builtin => return builtin().map(Self::Builtin),
            Mode::IntelSim(sdk) => (sdk, "_sim"),
            Mode::Hardware(sdk) => (sdk, ""),
        };
        Ok(Self::Intel {
            libraries: sdk.lib_dir(),
            crypto: sdk.lib_dir().join("libsgx_tcrypto.a"),
            suffix,
        })
    }

    /// Prepares the libraries to share an image with `libcrypto`. Any copy goes into `folder`.
    pub fn beside(mut self, libcrypto: &Path, folder: &Path) -> Result<Self> {
        if let Self::Intel { crypto, .. } = &mut self {
            *crypto = sdk_crypto(crypto.clone(), libcrypto, folder)?;
        }
        Ok(self)
    }

    /// The archives whose change calls for another link.
    pub fn archives(&self) -> Vec<PathBuf> {
        match self {
            Self::Builtin(archive) => vec![archive.clone()],
            Self::Intel {
                libraries,
                crypto,
                suffix,
            } => vec![
                libraries.join(format!("libsgx_trts{suffix}.a")),
                libraries.join("libsgx_tstdc.a"),
                crypto.clone(),
                libraries.join(format!("libsgx_tservice{suffix}.a")),
            ],
        }
    }

    /// What an SDK that is built on OpenSSL imports for the parts of it that an enclave never uses.
    fn unused_imports(&self) -> Result<Vec<String>> {
        let Self::Intel { crypto, .. } = self else {
            return Ok(Vec::new());
        };
        let required = Symbols::of(crypto)?.required.into_iter();
        Ok(required
            .filter(|name| !name.starts_with("sgx_") && name != "_GLOBAL_OFFSET_TABLE_")
            .collect())
    }
}

/// What Intel's loader looks up in an image.
const EXPORTS: &str = "{ global: enclave_entry; g_global_data; g_global_data_sim; g_peak_heap_used; \
                       g_peak_rsrv_mem_committed; local: *; };";

/// The C compiler as a linker, with GNU ld whatever the default is: Intel's SDK is made for no other.
pub fn compiler() -> Command {
    let mut command = Command::new("cc");
    command.arg("-fuse-ld=bfd");
    command
}

/// Links archives and objects into an unsigned image. A missing symbol is an error, except for the few
/// that libraries import and never call.
pub fn enclave(inputs: &[&Path], trusted: &Trusted, image: &Path) -> Result<()> {
    let (exports, assembly) = (image.with_extension("exports"), image.with_extension("s"));
    fs::write(&exports, EXPORTS)?;
    let mut absent = trusted.unused_imports()?;
    absent.extend(NEVER_CALLED.map(String::from));
    absent.sort();
    absent.dedup();
    let mut source = stand_ins(absent.iter().map(|name| (name.clone(), name.as_str())));
    // The end mark of the unwind tables, which a profiler needs and the C start-up files would add.
    source += ".section .eh_frame, \"a\"\n.long 0\n";
    fs::write(&assembly, source)?;

    let mut command = compiler();
    command.arg("-o").arg(image);
    command.args(["-nostdlib", "-nostartfiles", "-pie"]);
    command.arg("-Wl,--no-dynamic-linker,-Bstatic,-Bsymbolic,--export-dynamic,--no-undefined");
    command.arg("-Wl,--gc-sections,--strip-debug");
    command.arg("-Wl,-z,relro,-z,now,-z,noexecstack,-eenclave_entry,--defsym,__ImageBase=0");
    // Some distributions' defaults would give a layout that Intel's loader cannot read. A linker
    // that is too old to pack relocations ignores that option.
    command.arg("-Wl,-z,nopack-relative-relocs,-z,max-page-size=4096,--hash-style=both");
    command.arg("-Wl,-u,enclave_entry,-u,g_ecall_table,-u,sgx_bench_start,-u,sgx_bench_absent");
    command.args(["-Xlinker", "--version-script", "-Xlinker"]);
    command.arg(exports);
    let mut libraries = trusted.archives();
    if let Trusted::Intel { .. } = trusted {
        command.arg("-Wl,--whole-archive").arg(libraries.remove(0));
        command.arg("-Wl,--no-whole-archive");
    }
    command.arg("-Wl,--start-group").args(inputs);
    command.args(libraries).arg("-Wl,--end-group");
    // The stand-ins are weak and come last, so each is used only if no library has the function.
    run(command.arg(assembly))?;
    // The SDK clears and refills them at every ECALL of an unbound thread, so all calls would pay.
    ensure!(
        !has_thread_locals(&ElfFile64::parse(&*fs::read(image)?)?),
        "the enclave's own code must have no thread-local variable"
    );
    Ok(())
}

/// An empty library that makes the dynamic loader find Intel's simulator and what that needs, which
/// otherwise takes `LD_LIBRARY_PATH`.
pub fn simulator_loader(libraries: &Path, loader: &Path) -> Result<()> {
    let mut command = compiler();
    command.arg("-o").arg(loader);
    command.args(["-shared", "-nostdlib", "-Wl,--no-as-needed", "-L"]);
    command.arg(libraries);
    command.args(["-lsgx_urts_sim", "-lsgx_uae_service_sim"]);
    command.args(["-Xlinker", "-rpath", "-Xlinker"]);
    run(command.arg(libraries)).map(drop)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Links a tiny image whose entry point runs `statements`.
    fn link_running(statements: &str) -> Result<()> {
        let folder = tempfile::tempdir()?;
        let [source, object, image] =
            ["entry.c", "entry.o", "image.so"].map(|name| folder.path().join(name));
        let code = format!(
            "int g_ecall_table, sgx_bench_start;\n\
             void sgx_bench_absent(void) {{}}\nvoid enclave_entry(void) {{ {statements} }}\n"
        );
        fs::write(&source, code)?;
        run(compiler()
            .args(["-w", "-fPIC", "-c", "-o"])
            .args([&object, &source]))?;
        enclave(&[], &Trusted::Builtin(object), &image)
    }

    #[test]
    fn a_missing_function_is_a_link_error_unless_it_is_never_called() {
        let link_calling = |name| link_running(&format!("void {name}(void); {name}();"));
        link_calling("_Unwind_Resume").unwrap();
        for function in ["sgx_seal_data", "fopen"] {
            let error = link_calling(function).unwrap_err().to_string();
            assert!(error.contains(function), "{error}");
        }
    }

    #[test]
    fn thread_locals_that_every_ecall_would_clear_are_refused() {
        let error = link_running("static __thread int calls; calls++;").unwrap_err();
        assert!(error.to_string().contains("thread-local"), "{error}");
    }
}
