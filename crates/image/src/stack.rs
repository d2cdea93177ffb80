//! Unwinds a stack, and names the callers that a user would recognise.

use std::ops::Range;
use std::sync::Arc;

use anyhow::Result;
use framehop::x86_64::{CacheX86_64, UnwindRegsX86_64, UnwinderX86_64};
use framehop::{ExplicitModuleSectionInfo, Unwinder};

use crate::elf::{Image, Region};
use crate::symbols::Symbols;

const MAX_FRAMES: usize = 64;

/// How the functions of the C, C++, Rust and Go runtimes begin.
const RUNTIME_PREFIXES: [&str; 14] = [
    "_",
    "std::",
    "core::",
    "alloc::",
    "operator new",
    "operator delete",
    "runtime.",
    "runtime/",
    "syscall.",
    "internal/",
    "os.",
    "net.",
    "bufio.",
    "fmt.",
];

/// What unwinding starts from.
#[derive(Clone, Copy, Debug)]
pub struct Registers {
    pub rip: u64,
    pub rsp: u64,
    pub rbp: u64,
}

/// A program or shared library, read once for any number of loaded copies.
pub struct Module {
    symbols: Symbols,
    sections: ExplicitModuleSectionInfo<Arc<[u8]>>,
    code: Range<u64>,
    first_address: u64,
    /// Where the C library's code begins, if the file holds any.
    c_library_from: Option<u64>,
}

impl Module {
    pub fn read(elf: &[u8]) -> Result<Arc<Self>> {
        let image = Image::parse(elf)?;
        let (frames, header) = (image.frames(), image.frames_header());
        let range = |region: Region| region.address..region.end();
        let start = image.executable.first().map_or(0, |first| first.address);
        Ok(Arc::new(Self {
            symbols: Symbols::of(&image),
            sections: ExplicitModuleSectionInfo {
                eh_frame_svma: frames.map(range),
                eh_frame: frames.map(|region| region.bytes.into()),
                eh_frame_hdr_svma: header.map(range),
                eh_frame_hdr: header.map(|region| region.bytes.into()),
                ..Default::default()
            },
            code: start..image.executable.last().map_or(0, Region::end),
            first_address: image.first_address(),
            c_library_from: c_library_from(&image),
        }))
    }

    /// The bias of a copy whose file is mapped, from its first byte on, at `start`.
    pub fn bias_if_mapped_at(&self, start: u64) -> u64 {
        start.wrapping_sub(self.first_address)
    }
}

fn c_library_from(image: &Image) -> Option<u64> {
    // The shared C library, or its loader.
    if image.exports("__libc_start_main") || image.exports("__tls_get_addr") {
        return Some(0);
    }
    // A static link puts the C library last, and its start-up code first within it.
    let symbols = image.symbols().into_iter();
    let start_up = symbols.filter(|symbol| symbol.name.starts_with(b"__libc_start_"));
    start_up.map(|symbol| symbol.address).min()
}

/// The modules that are loaded in one process or enclave.
#[derive(Default)]
pub struct AddressSpace {
    modules: Vec<(Arc<Module>, u64)>,
    unwinder: UnwinderX86_64<Arc<[u8]>>,
    cache: CacheX86_64,
}

impl AddressSpace {
    /// `bias` is what loading added to the file's addresses.
    pub fn add(&mut self, module: Arc<Module>, bias: u64) {
        let code = module.code.start.wrapping_add(bias)..module.code.end.wrapping_add(bias);
        let sections = module.sections.clone();
        self.unwinder
            .add_module(framehop::Module::new(String::new(), code, bias, sections));
        self.modules.push((module, bias));
    }

    /// An address in each function on the stack, the innermost first. Code without `.eh_frame`, such
    /// as Go's, is unwound by its frame pointers. `read_word` returns `None` for unreadable memory.
    pub fn unwind(
        &mut self,
        Registers { rip, rsp, rbp }: Registers,
        mut read_word: impl FnMut(u64) -> Option<u64>,
    ) -> Vec<u64> {
        let mut read = |address| read_word(address).ok_or(());
        let registers = UnwindRegsX86_64::new(rip, rsp, rbp);
        let mut frames = self
            .unwinder
            .iter_frames(rip, registers, &mut self.cache, &mut read);
        std::iter::from_fn(|| frames.next().ok()?)
            .map(|frame| frame.address_for_lookup())
            .take(MAX_FRAMES)
            .collect()
    }

    /// The demangled name of the function that holds `address`, if a symbol covers it.
    pub fn function_at(&self, address: u64) -> Option<&str> {
        let (module, address) = self.locate(address)?;
        module.symbols.function_at(address)
    }

    /// The nearest functions of the user's code and its dependencies on an unwound stack. It leaves
    /// out those of the C library, of the language's runtime and of ours, and those without a symbol.
    pub fn callers(&self, stack: &[u64], limit: usize) -> Vec<String> {
        // Below a guest's frames lie those of sgx-bench's own program.
        let is_host = |address: &u64| {
            self.function_at(*address)
                .is_some_and(|name| name.starts_with("sgx_bench::"))
        };
        let stack = stack.split(is_host).next().unwrap_or_default();
        let mut names: Vec<&str> = stack
            .iter()
            .filter_map(|&address| self.locate(address))
            .filter(|(module, address)| module.c_library_from.is_none_or(|from| *address < from))
            .filter_map(|(module, address)| module.symbols.function_at(address))
            // The linker puts `abort` before the rest of the C library, with all that seldom runs.
            .filter(|name| !is_runtime(name) && !runs_benchmarks(name) && *name != "abort")
            .collect();
        let all: Vec<_> = stack
            .iter()
            .map_while(|&address| self.function_at(address))
            .collect();
        if let Some(ours) = all
            .iter()
            .position(|name| runs_benchmarks(name))
            .filter(|_| names.is_empty())
        {
            // A benchmark's closure was inlined into our function, so what it called is the nearest.
            names.extend(all[..ours].last());
        }
        let tidy = |name: &&str| name.replace("::{{closure}}", "").replace(".cold", "");
        let mut names: Vec<_> = names.iter().map(tidy).collect();
        names.dedup();
        names.truncate(limit);
        names
    }

    /// Whether an address is in a function of ours, into which a benchmark's closure may have been inlined.
    pub fn runs_benchmark_at(&self, address: u64) -> bool {
        self.function_at(address).is_some_and(runs_benchmarks)
    }

    /// The module that holds a loaded address, and the address in its file.
    fn locate(&self, address: u64) -> Option<(&Module, u64)> {
        self.modules
            .iter()
            .map(|(module, bias)| (&**module, address.wrapping_sub(*bias)))
            .find(|(module, address)| module.code.contains(address))
    }
}

fn runs_benchmarks(name: &str) -> bool {
    let path = name.trim_start_matches('<');
    name.contains("sgx_bench_")
        || path.starts_with("criterion::")
        || path.starts_with("codspeed_criterion_compat::")
}

/// A Rust method such as `<std::fs::File as std::io::Read>::read` is the runtime's if its type and
/// its trait both are. Primitive and generic types have no path.
fn is_runtime(name: &str) -> bool {
    let has_prefix = |path: &str| RUNTIME_PREFIXES.iter().any(|start| path.starts_with(start));
    let Some(method) = name.strip_prefix('<') else {
        return has_prefix(name);
    };
    method.split(" as ").all(|side| {
        let path = side.split(['<', '>']).next().unwrap_or_default();
        let path = path.rsplit([' ', '&', '[', '(']).next().unwrap_or_default();
        !path.contains("::") || has_prefix(path)
    })
}

#[cfg(test)]
mod tests {
    use super::is_runtime;

    #[test]
    fn a_method_is_the_users_if_its_type_or_its_trait_is() {
        for name in [
            "std::time::Instant::now",
            "<&mut std::fs::File as std::io::Read>::read",
            "<alloc::vec::Vec<shop::Item> as core::clone::Clone>::clone",
            "<F as core::ops::FnOnce<A>>::call_once",
            "__rust_alloc",
        ] {
            assert!(is_runtime(name), "{name}");
        }
        for name in [
            "tokio::time::Instant::now",
            "<shop::Item as core::fmt::Display>::fmt",
            "<std::fs::File as shop::Store>::save",
            "stdio_flush",
        ] {
            assert!(!is_runtime(name), "{name}");
        }
    }
}
