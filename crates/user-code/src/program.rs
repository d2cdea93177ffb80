//! What one guest is linked from: a user's objects and static libraries, and the benchmarks in them.

use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use object::elf::SHF_ALLOC;
use object::read::archive::ArchiveFile;
use object::read::elf::{ElfFile64, SectionHeader};
use object::{Architecture, FileKind, LittleEndian as LE, Object, ObjectSection, ObjectSymbol};
use sgx_bench_process::interrupt;
use sgx_bench_text::plain;

use crate::entry::{Entry, PREFIX};

const MOST_BYTES: u64 = 2 << 30;
const MAKE_ARCHIVE: &str = "Compile with -fPIC -c, and put the objects into a static library with \
                            `ar rcs libmine.a *.o`";

#[derive(Clone, Default)]
pub struct Program {
    pub name: String,
    /// Whether it has a `main` that declares benchmarks to Criterion, in place of entries.
    pub is_criterion: bool,
    /// In the order of their names.
    pub entries: Vec<Entry>,
    /// As the object of a benchmark names it.
    pub compiler: Option<String>,
    pub(crate) files: Vec<PathBuf>,
    /// The linker's `-L` and `-l` options.
    pub(crate) libraries: Vec<String>,
    /// Rust objects that register something, such as a constructor. A link by rustc always has them,
    /// although no symbol may lead to them.
    pub(crate) registering: Vec<Vec<u8>>,
    /// The member that defines each entry.
    origins: Vec<String>,
    has_only_bitcode: bool,
}

impl Program {
    /// `files` and `libraries` are what rustc would give its linker.
    pub fn of_cargo(
        name: &str,
        is_criterion: bool,
        files: &[PathBuf],
        libraries: &[String],
    ) -> Result<Self> {
        let mut program = Self {
            name: name.into(),
            is_criterion,
            files: files.into(),
            libraries: libraries.into(),
            ..Self::default()
        };
        for path in files.iter().take(if is_criterion { 1 } else { usize::MAX }) {
            let data = fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
            match ArchiveFile::parse(&*data) {
                Ok(_) => program.add_members(path, &data, false)?,
                Err(_) => program.add_member(name, &data, false)?,
            }
        }
        Ok(program)
    }

    /// Adds static libraries that the user has named.
    pub fn with_libraries(mut self, archives: &[PathBuf]) -> Result<Self> {
        for path in archives {
            self.add_archive(path)
                .with_context(|| format!("cannot use {}", plain(&path.to_string_lossy())))?;
        }
        self.entries.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(self)
    }

    /// Fails unless it can have benchmarks.
    pub fn require_benchmarks(&self) -> Result<()> {
        let remedy = match self.has_only_bitcode {
            true => {
                "It holds code for link-time optimisation and no machine code: compile without -flto"
            }
            false => {
                "Mark a Rust function with #[sgx_bench_api::bench], or add SGX_BENCH(name, setup, step); from \
                 `sgx-bench header` to a C file"
            }
        };
        ensure!(
            self.is_criterion || !self.entries.is_empty(),
            "no benchmark was found in {}. {remedy}.",
            plain(&self.name)
        );
        Ok(())
    }

    fn add_archive(&mut self, path: &Path) -> Result<()> {
        let path = std::path::absolute(path)?;
        let facts = fs::metadata(&path)?;
        ensure!(
            facts.is_file(),
            "it is not a regular file, which the linker needs"
        );
        ensure!(facts.len() <= MOST_BYTES, "it is larger than 2 GiB");
        let (mut file, mut data) = (File::open(&path)?, Vec::new());
        file.by_ref().take(8).read_to_end(&mut data)?;
        match &data[..] {
            b"!<arch>\n" | b"!<thin>\n" => file.read_to_end(&mut data)?,
            [0x7F, b'E', b'L', b'F', ..] => {
                bail!(
                    "it is an object, a program or a shared library, not a static library. {MAKE_ARCHIVE}"
                )
            }
            _ => bail!("it is not a static library. {MAKE_ARCHIVE}"),
        };
        self.add_members(&path, &data, true)?;
        self.files.push(path);
        Ok(())
    }

    /// `alone` says that no link by rustc stands behind the archive.
    fn add_members(&mut self, path: &Path, data: &[u8], alone: bool) -> Result<()> {
        let damaged = "it is damaged or cut short: build it again";
        for member in ArchiveFile::parse(data).context(damaged)?.members() {
            interrupt::check()?;
            let member = member.context(damaged)?;
            let name = String::from_utf8_lossy(member.name());
            ensure!(
                !alone || name != "lib.rmeta",
                "it is a Rust rlib. Build it with crate-type = [\"staticlib\"], or use --crate"
            );
            let elsewhere;
            let content = if member.is_thin() {
                elsewhere = fs::read(path.with_file_name(&*name))
                    .with_context(|| format!("cannot read its member {}", plain(&name)))?;
                &elsewhere
            } else {
                member.data(data).context(damaged)?
            };
            self.add_member(&plain(&name), content, alone)?;
        }
        Ok(())
    }

    fn add_member(&mut self, name: &str, content: &[u8], alone: bool) -> Result<()> {
        let foreign =
            || format!("its member {name} is not for x86-64 Linux: build it for that target");
        match FileKind::parse(content) {
            Ok(FileKind::Elf64) => {}
            Ok(FileKind::Elf32) => bail!(foreign()),
            _ => {
                // The starts of a 64-bit Mach-O object and of an x86-64 COFF object.
                let other_system =
                    content.starts_with(b"\xCF\xFA\xED\xFE") || content.starts_with(b"\x64\x86");
                ensure!(!other_system, foreign());
                self.has_only_bitcode |= content.starts_with(b"BC\xC0\xDE");
                return Ok(());
            }
        }
        ensure!(content.get(18..20) == Some(&[62, 0]), foreign());
        let object = ElfFile64::<LE>::parse(content)
            .with_context(|| format!("its member {name} is damaged: build it again"))?;
        ensure!(object.architecture() == Architecture::X86_64, foreign());

        let registers = object.sections().any(|section| {
            let title = section.name().unwrap_or_default();
            let loaded = section.elf_section_header().sh_flags(LE) & u64::from(SHF_ALLOC) != 0;
            // Code may reach a section with such a name through `__start_` and `__stop_` symbols.
            let named = loaded && title.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
            named || title.starts_with(".init_array") || title.starts_with(".ctors")
        });
        if alone && registers && name.ends_with(".rcgu.o") {
            self.registering.push(content.into());
        }
        if self.entries.is_empty() {
            let comment = object
                .section_by_name(".comment")
                .and_then(|section| section.data().ok());
            let comment =
                comment.map(|text| plain(String::from_utf8_lossy(text).replace('\0', " ").trim()));
            self.compiler = comment.or(self.compiler.take());
        }

        for symbol in object.symbols().filter(|symbol| symbol.is_global()) {
            let title = symbol.name().unwrap_or_default();
            self.has_only_bitcode |= title == "__gnu_lto_slim";
            let Some(index) = symbol.section_index().filter(|_| title.starts_with(PREFIX)) else {
                continue;
            };
            let (section, start) = (object.section_by_index(index)?, symbol.address());
            let data = section.data()?.get(start as usize..).unwrap_or_default();
            let is_set = |offset| {
                section
                    .relocations()
                    .any(|(place, _)| place == start + offset)
            };
            self.add_entry(Entry::read(title, data, is_set)?, name)?;
        }
        Ok(())
    }

    fn add_entry(&mut self, entry: Entry, member: &str) -> Result<()> {
        let origin = plain(entry.module().unwrap_or(member)).to_string();
        if let Some(first) = self
            .entries
            .iter()
            .position(|other| other.name == entry.name)
        {
            bail!(
                "the benchmark name `{}` is used twice, in {} and in {origin}: rename one of them",
                entry.name,
                self.origins[first]
            );
        }
        self.entries.push(entry);
        self.origins.push(origin);
        Ok(())
    }
}
