//! Linking the isolated object for one side.

use std::fmt::Write;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail};
use object::read::elf::ElfFile64;
use object::{LittleEndian as LE, Object, ObjectSymbol};
use sgx_bench_image::Finding;
use sgx_bench_link::{Trusted, compiler, run};
use sgx_bench_workloads::user_code::SYMBOL;

use super::imports::{Provided, Resolution, Side};
use super::isolate::{MARKS, UNWINDER};
use super::object::{UserObject, demangled};
use crate::cpuid;
use crate::entry::Entry;

/// The probe's counters: their number, then a word for each.
pub const COUNTERS: &str = "sgx_bench_counters";

/// What all sides are linked from.
pub struct Inputs<'a> {
    pub folder: &'a Path,
    pub entries: &'a [Entry],
    pub user: PathBuf,
    pub object: UserObject,
    pub libc: PathBuf,
    pub provided: Provided,
    pub enclave: PathBuf,
    pub trusted: Trusted,
    pub cpuid: String,
}

pub struct Linked {
    /// The instructions of the user's that an enclave forbids.
    pub illegal: Vec<Finding>,
    pub counted: Vec<String>,
}

fn entry_symbol(index: usize) -> String {
    format!("sgx_bench_benchmark_{index}")
}

impl Inputs<'_> {
    pub fn link(&self, side: Side, output: &Path) -> Result<Linked> {
        let stem = self.folder.join(output.file_name().unwrap_or_default());
        let resolution = self.provided.resolve(&self.object.imports, side);
        let (user, tables) = (
            stem.with_extension("user.o"),
            stem.with_extension("tables.o"),
        );
        self.rename(&resolution, &user)?;
        let source = tables.with_extension("s");
        fs::write(&source, self.assembly(side, &resolution))?;
        run(compiler().args(["-c", "-o"]).args([&tables, &source]))?;

        let inputs = [&*user, &self.libc, &tables];
        if side == Side::Enclave {
            let inputs = [&inputs[..], &[&self.enclave]].concat();
            sgx_bench_link::shared_enclave(&inputs, &self.trusted, &stem)
                .context("cannot link the enclave image")?;
        } else {
            self.shared_object(&inputs, &stem)?;
        }

        let linked = fs::read(&stem)?;
        let (patched, illegal) = cpuid::patch(&linked, &addresses(&linked)?)?;
        fs::write(output, patched)?;
        Ok(Linked {
            illegal,
            counted: resolution.counted,
        })
    }

    /// Hides all the user's symbols, so that their `std` and allocator clash with nothing.
    fn rename(&self, resolution: &Resolution, output: &Path) -> Result<()> {
        let entries = self.entries.iter().enumerate();
        let exported = entries.map(|(index, entry)| (entry.symbol.as_str(), entry_symbol(index)));
        let mut command = Command::new("objcopy");
        for (old, new) in exported.chain(UNWINDER.map(|(old, new)| (old, new.into()))) {
            command.args([
                format!("--redefine-sym={old}={new}"),
                format!("--keep-global-symbol={new}"),
            ]);
        }
        command.args(MARKS.map(|mark| format!("--keep-global-symbol={mark}")));
        command.args(
            resolution
                .renamed
                .iter()
                .map(|(old, new)| format!("--redefine-sym={old}={new}")),
        );
        run(command.arg(&self.user).arg(output)).map(drop)
    }

    /// The symbols that `crates/libc` expects of the link.
    fn assembly(&self, side: Side, resolution: &Resolution) -> String {
        let (start, fail) = match side {
            Side::Enclave => ("enclave_start", "sgx_bench_host_fail"),
            Side::Native | Side::Probe => ("native_start", "native_fail"),
        };
        let mut rows = String::new();
        for (index, entry) in self.entries.iter().enumerate() {
            let (symbol, name) = (entry_symbol(index), &entry.name);
            let _ = writeln!(
                rows,
                ".quad {symbol}, 1f\n.pushsection .rodata\n1: .asciz \"{name}\"\n.popsection"
            );
        }
        let mut functions = String::new();
        for line in self
            .object
            .functions
            .lines()
            .filter(|_| side == Side::Enclave)
        {
            let escaped = line
                .as_bytes()
                .escape_ascii()
                .to_string()
                .replace("\\x", "?");
            let _ = writeln!(functions, ".ascii \"{escaped}\\n\"");
        }
        format!(
            ".intel_syntax noprefix
.globl sgx_bench_side_start, sgx_bench_fail, sgx_bench_count, sgx_bench_rows, sgx_bench_functions, {COUNTERS}
.text
sgx_bench_side_start: jmp {start}@PLT
sgx_bench_fail: jmp {fail}@PLT
.type sgx_bench_trampolines, @function
sgx_bench_trampolines: .fill {trampoline_bytes}, 1, 0xCC
.size sgx_bench_trampolines, . - sgx_bench_trampolines
.data
.balign 8
sgx_bench_count: .quad {count}
sgx_bench_rows:
{rows}
{COUNTERS}: .quad {counters}
.Lcounters: .fill {counters}, 8, 0
.section .rodata
sgx_bench_functions:
{functions}.byte 0
{cpuid}{imports}
.section .note.GNU-stack, \"\", @progbits
",
            trampoline_bytes = self.object.trampoline_bytes,
            count = self.entries.len(),
            counters = resolution.counted.len(),
            cpuid = self.cpuid,
            imports = resolution.assembly,
        )
    }

    fn shared_object(&self, inputs: &[&Path], output: &Path) -> Result<()> {
        let exports = output.with_extension("exports");
        fs::write(
            &exports,
            format!("{{ global: {SYMBOL}; {COUNTERS}; local: *; }};"),
        )?;
        let mut command = compiler();
        command.args([
            "-shared",
            "-Wl,--no-undefined,--no-demangle,--gc-sections,-z,now,-z,noexecstack",
        ]);
        command
            .args(["-Xlinker", "--version-script", "-Xlinker"])
            .arg(exports);
        command.arg("-o").arg(output).args(inputs).args([
            "-pthread",
            "-Wl,--as-needed",
            "-ldl",
            "-lm",
        ]);
        let Err(error) = run(command.env("LC_ALL", "C")) else {
            return Ok(());
        };
        let complaint = error.to_string();
        let names = self.object.imports.keys();
        let missing =
            names.filter(|name| complaint.contains(&format!("undefined reference to `{name}'")));
        let missing: Vec<_> = missing
            .take(8)
            .map(|name| format!("`{}`", demangled(name)))
            .collect();
        if missing.is_empty() {
            return Err(error.context("cannot link the library"));
        }
        bail!(
            "the benchmarks use {}, which neither their library nor the C library defines. An enclave \
             cannot load shared libraries: add each static library that they need with another --library, \
             or in Rust turn on the dependency's `vendored`, `bundled` or `static` feature",
            missing.join(", ")
        )
    }
}

fn addresses(linked: &[u8]) -> Result<cpuid::Code> {
    let file = ElfFile64::<LE>::parse(linked)?;
    let address = |name| {
        let symbol = file.symbol_by_name(name);
        symbol
            .map(|symbol| symbol.address())
            .with_context(|| format!("the link dropped {name}"))
    };
    Ok(cpuid::Code {
        user: address(MARKS[0])?..address(MARKS[1])?,
        trampolines: address("sgx_bench_trampolines")?,
        answer: address("sgx_bench_cpuid")?,
    })
}
