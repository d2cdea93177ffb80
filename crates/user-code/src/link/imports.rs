//! What each side gives the user's code for each function that it imports.

use std::collections::BTreeMap;
use std::fmt::Write;

use anyhow::Result;
use object::read::elf::ElfFile64;
use object::{LittleEndian as LE, Object, ObjectSymbol, SymbolKind};
use sgx_bench_link::TRUSTED_FUNCTIONS;

/// Why an enclave lacks a function, and the starts of the names of which that is true.
const REASONS: [(&str, &str); 4] = [
    (
        "an enclave has no files",
        "access chdir chmod chown closedir creat dup faccessat fchmod fchown fclose fcntl fdatasync fdopen \
         fgetc fgets flock fread freopen fscanf fseek fstat fsync ftell ftruncate getchar getcwd getline \
         ioctl link lseek lstat mkdir mkstemp open pipe pread pwrite readdir readlink readv realpath remove \
         rename rmdir scanf stat stdin symlink tmpfile truncate unlink utime __fxstat __lxstat __xstat \
         __realpath __fgets __fread",
    ),
    (
        "an enclave has no sockets",
        "accept bind connect epoll_ eventfd getaddrinfo gethostbyname getpeername getsock listen poll recv \
         select send setsockopt shutdown socket",
    ),
    (
        "an enclave cannot start threads",
        "clone pthread_create pthread_detach pthread_join thrd_create",
    ),
    (
        "an enclave cannot start processes",
        "exec fork pidfd_spawn popen posix_spawn system vfork wait",
    ),
];

/// Functions that libraries import weakly although glibc has them. Natively they are not null.
const WEAK_IN_GLIBC: [&str; 3] = ["pidfd_spawnp", "pthread_create", "statx"];

fn reason(name: &str) -> Option<&'static str> {
    let applies = |starts: &str| {
        starts
            .split_whitespace()
            .any(|start| name.starts_with(start))
    };
    REASONS
        .iter()
        .find(|(_, starts)| applies(starts))
        .map(|(reason, _)| *reason)
}

/// The linker itself defines these, or drops the reference.
fn is_the_linkers(name: &str) -> bool {
    ["_GLOBAL_OFFSET_TABLE_", "__ehdr_start", "sgx_bench_fail"].contains(&name)
        || name.starts_with("__start_")
        || name.starts_with("__stop_")
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Side {
    Enclave,
    Native,
    /// The native side, with a counter on each function of which the enclave has another version.
    Probe,
}

/// The symbols of `crates/libc`, and whether each is a function.
pub struct Provided(BTreeMap<String, bool>);

/// How the imports of one side are resolved.
#[derive(Default)]
pub struct Resolution {
    /// The imports that get another name.
    pub renamed: BTreeMap<String, String>,
    /// Assembly that defines those that `crates/libc` does not.
    pub assembly: String,
    /// The functions whose calls are counted, in the order of their counters.
    pub counted: Vec<String>,
}

impl Provided {
    pub fn read(libc: &[u8]) -> Result<Self> {
        let file = ElfFile64::<LE>::parse(libc)?;
        let defined = file
            .symbols()
            .filter(|symbol| symbol.is_global() && !symbol.is_undefined());
        let named =
            defined.map(|symbol| Ok((symbol.name()?.into(), symbol.kind() == SymbolKind::Text)));
        named.collect::<Result<_>>().map(Self)
    }

    fn find(&self, prefix: &str, name: &str) -> Option<String> {
        Some(format!("{prefix}_{name}")).filter(|symbol| self.0.contains_key(symbol))
    }

    /// `imports` says of each whether it is weak.
    pub fn resolve(&self, imports: &BTreeMap<String, bool>, side: Side) -> Resolution {
        let mut resolution = Resolution::default();
        let prefix = if side == Side::Enclave {
            "enclave"
        } else {
            "native"
        };
        for (name, &weak) in imports.iter().filter(|(name, _)| !is_the_linkers(name)) {
            let trusted = TRUSTED_FUNCTIONS
                .split_whitespace()
                .any(|function| function == name);
            let differs = trusted || self.0.get(&format!("enclave_{name}")) == Some(&true);
            let symbol = match self.find("both", name).or_else(|| self.find(prefix, name)) {
                Some(symbol) => symbol,
                None if side == Side::Enclave && !trusted => resolution.stand_in(name, weak),
                None if side == Side::Probe && differs && !weak && !is_plumbing(name) => {
                    resolution.count(name)
                }
                None => continue,
            };
            resolution.renamed.insert(name.clone(), symbol);
        }
        if side != Side::Enclave && imports.contains_key("dlsym") {
            let function = match resolution.renamed.get("getrandom") {
                Some(counted) => counted.clone(),
                None if side == Side::Probe => resolution.count("getrandom"),
                None => "getrandom".into(),
            };
            let _ = writeln!(
                resolution.assembly,
                ".text\n.globl sgx_bench_getrandom\nsgx_bench_getrandom: jmp {function}@PLT"
            );
        }
        resolution
    }
}

/// Functions that the user never wrote a call to, and those that are counted as OCALLs instead.
fn is_plumbing(name: &str) -> bool {
    [
        "__tls_get_addr",
        "__errno_location",
        "clock_gettime",
        "gettimeofday",
        "time",
        "clock",
    ]
    .contains(&name)
}

impl Resolution {
    /// A function that fails the benchmark when it is called. An unknown weak import stays null, because
    /// it may be an optional hook.
    fn stand_in(&mut self, name: &str, weak: bool) -> String {
        let symbol = format!("sgx_bench_absent_{}", self.renamed.len());
        let _ = match reason(name).filter(|_| !weak || WEAK_IN_GLIBC.contains(&name)) {
            // Hidden, so that the linker settles it. The assembler keeps a symbol only if it is used.
            None if weak => writeln!(
                self.assembly,
                ".weak {symbol}\n.hidden {symbol}\n.data\n.quad {symbol}"
            ),
            reason => writeln!(
                self.assembly,
                ".section .rodata\n1: .asciz {name:?}\n2: .asciz {:?}\n.text\n.globl {symbol}\n{symbol}:\n\
                 lea rdi, [rip + 1b]\nlea rsi, [rip + 2b]\njmp sgx_bench_refuse@PLT",
                reason.unwrap_or("the enclave's C library lacks that function")
            ),
        };
        symbol
    }

    fn count(&mut self, name: &str) -> String {
        let (symbol, offset) = (format!("sgx_bench_counted_{name}"), 8 * self.counted.len());
        let _ = writeln!(
            self.assembly,
            ".text\n.globl {symbol}\n{symbol}:\ninc qword ptr [rip + .Lcounters + {offset}]\njmp {name}@PLT"
        );
        self.counted.push(name.into());
        symbol
    }
}
