//! What the isolated object imports and holds, and whether an enclave can load it.

use std::collections::BTreeMap;
use std::fmt::Write;

use anyhow::{Context, Result, bail};
use object::elf;
use object::read::elf::{ElfFile64, ElfSymbol64, SectionHeader};
use object::{
    LittleEndian as LE, Object, ObjectSection, ObjectSymbol, RelocationFlags, RelocationTarget,
    SectionIndex, SymbolKind,
};
use sgx_bench_text::plain;

use super::isolate::CODE_SECTION;

/// The starts of the names of functions that are not the user's own.
const NOT_THE_USERS: [&str; 8] = [
    "std::",
    "core::",
    "alloc::",
    "sgx_bench_api::",
    "__rust",
    "rust_",
    "_Unwind_",
    "&",
];

const NOT_POSITION_INDEPENDENT: &str = "is not position-independent, as an enclave must be. \
    Compile C with -fPIC, and Rust without -C relocation-model";

pub struct UserObject {
    /// Each import, and whether it is weak.
    pub imports: BTreeMap<String, bool>,
    /// The table `sgx_bench_functions` of `crates/libc`.
    pub functions: String,
    pub trampoline_bytes: usize,
}

pub fn demangled(name: &str) -> String {
    plain(&format!("{:#}", rustc_demangle::demangle(name))).to_string()
}

fn name_of(symbol: &ElfSymbol64<LE>) -> String {
    demangled(symbol.name().unwrap_or_default())
}

impl UserObject {
    pub fn read(bytes: &[u8]) -> Result<Self> {
        let file = ElfFile64::<LE>::parse(bytes)?;
        let code = file
            .section_by_name(CODE_SECTION)
            .context("the benchmarks have no code")?;
        let imports = imports(&file)?;
        let mut functions = String::new();
        for symbol in file
            .symbols()
            .filter(|symbol| symbol.section_index() == Some(code.index()))
        {
            let name = name_of(&symbol);
            if symbol.elf_symbol().st_type() == elf::STT_GNU_IFUNC {
                bail!(
                    "`{name}` is an IFUNC, which an enclave's loader cannot resolve. Build without the \
                     ifunc and target_clones attributes, and choose the version with a function pointer"
                );
            }
            let path = name.trim_start_matches('<');
            let ours = NOT_THE_USERS.iter().any(|start| path.starts_with(start));
            if symbol.kind() == SymbolKind::Text && !ours {
                let name = name.replace("::{{closure}}", "");
                let _ = writeln!(functions, "{} {} {name}", symbol.address(), symbol.size());
            }
        }
        Ok(Self {
            imports,
            functions,
            trampoline_bytes: crate::cpuid::trampoline_bytes(code.data()?),
        })
    }
}

/// Checks each relocation, and collects the undefined symbols that they use. The symbol table also has
/// those of code that was dropped.
fn imports(file: &ElfFile64<LE>) -> Result<BTreeMap<String, bool>> {
    let mut imports = BTreeMap::new();
    for section in file.sections() {
        let flags = section.elf_section_header().sh_flags(LE) as u32;
        if flags & elf::SHF_ALLOC == 0 {
            continue;
        }
        for (offset, relocation) in section.relocations() {
            let (RelocationTarget::Symbol(index), RelocationFlags::Elf { r_type }) =
                (relocation.target(), relocation.flags())
            else {
                continue;
            };
            let symbol = file.symbol_by_index(index)?;
            if let Some(fault) = fault(r_type, flags & elf::SHF_WRITE != 0, &symbol) {
                bail!("{} {fault}", place(file, section.index(), offset));
            }
            if symbol.is_undefined() && r_type != elf::R_X86_64_NONE {
                imports.insert(symbol.name()?.into(), symbol.is_weak());
            }
        }
    }
    Ok(imports)
}

/// Why a relocation cannot work in an enclave, and the remedy.
fn fault(kind: u32, writable: bool, symbol: &ElfSymbol64<LE>) -> Option<String> {
    let is_library_variable = || {
        let variables = ["stdin", "stdout", "stderr", "environ", "__environ"];
        symbol.is_undefined() && variables.contains(&symbol.name().unwrap_or_default())
    };
    let absolute = match kind {
        elf::R_X86_64_32 | elf::R_X86_64_32S => true,
        elf::R_X86_64_64 => !writable,
        elf::R_X86_64_PC32 => is_library_variable(),
        elf::R_X86_64_GOTTPOFF | elf::R_X86_64_TPOFF32 | elf::R_X86_64_TPOFF64 => {
            return Some(format!(
                "uses the thread-local `{}` in the initial-exec or local-exec model, which would write to \
                 the host's memory. Compile with -fPIC, and without -ftls-model or a tls_model attribute",
                name_of(symbol)
            ));
        }
        elf::R_X86_64_GOTPC32_TLSDESC => {
            return Some(format!(
                "uses the thread-local `{}` through a TLS descriptor, which an enclave's loader cannot \
                 resolve. Compile with -mtls-dialect=gnu",
                name_of(symbol)
            ));
        }
        _ => false,
    };
    absolute.then(|| NOT_POSITION_INDEPENDENT.into())
}

/// The function or variable at an offset in a section.
fn place(file: &ElfFile64<LE>, section: SectionIndex, offset: u64) -> String {
    let holder = file.symbols().find(|symbol| {
        let extent = symbol.address()..symbol.address() + symbol.size();
        symbol.section_index() == Some(section) && extent.contains(&offset)
    });
    holder.map_or("the library".into(), |symbol| {
        format!("`{}`", name_of(&symbol))
    })
}
