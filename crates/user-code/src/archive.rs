//! A user's static libraries: the benchmarks in them, and what the link must not lose.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use object::elf::SHF_ALLOC;
use object::read::archive::ArchiveFile;
use object::read::elf::{ElfFile64, SectionHeader};
use object::{Architecture, FileKind, LittleEndian as LE, Object, ObjectSection, ObjectSymbol};
use sgx_bench_text::plain;

use crate::entry::{Entry, PREFIX};

const MOST_BYTES: u64 = 2 << 30;
const MAKE_ARCHIVE: &str = "Compile with -fPIC -c, and put the objects into a static library with \
                            `ar rcs libmine.a *.o`";

#[derive(Default)]
pub struct Library {
    /// In the order of their names.
    pub entries: Vec<Entry>,
    /// As the object of a benchmark names it.
    pub compiler: Option<String>,
    pub(crate) archives: Vec<PathBuf>,
    /// Rust objects that register something, such as a constructor. A link by rustc always has them,
    /// although no symbol may lead to them.
    pub(crate) registering: Vec<Vec<u8>>,
    /// The sections that code may reach through `__start_` and `__stop_` symbols.
    pub(crate) named_sections: BTreeSet<String>,
    /// The member that defines each entry.
    origins: Vec<String>,
    has_only_bitcode: bool,
}

impl Library {
    pub fn read(archives: &[PathBuf]) -> Result<Self> {
        let mut library = Self::default();
        for path in archives {
            library
                .add_archive(path)
                .with_context(|| format!("cannot use {}", plain(&path.to_string_lossy())))?;
        }
        if library.entries.is_empty() {
            let names: Vec<_> = archives.iter().map(|path| path.to_string_lossy()).collect();
            let remedy = match library.has_only_bitcode {
                true => {
                    "It holds code for link-time optimisation and no machine code: compile without -flto"
                }
                false => {
                    "Mark a Rust function with #[sgx_bench_api::bench], or add SGX_BENCH(name, setup, \
                          step); from `sgx-bench header` to a C file"
                }
            };
            bail!(
                "no benchmark was found in {}. {remedy}.",
                plain(&names.join(" or "))
            );
        }
        library.entries.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(library)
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

        let damaged = "it is damaged or cut short: build it again";
        for member in ArchiveFile::parse(&*data).context(damaged)?.members() {
            let member = member.context(damaged)?;
            let name = String::from_utf8_lossy(member.name());
            ensure!(
                name != "lib.rmeta",
                "it is a Rust rlib. Build it with crate-type = [\"staticlib\"], or use --crate"
            );
            let elsewhere;
            let content = if member.is_thin() {
                elsewhere = fs::read(path.with_file_name(&*name))
                    .with_context(|| format!("cannot read its member {}", plain(&name)))?;
                &elsewhere
            } else {
                member.data(&*data).context(damaged)?
            };
            self.add_member(&plain(&name), content)?;
        }
        self.archives.push(path);
        Ok(())
    }

    fn add_member(&mut self, name: &str, content: &[u8]) -> Result<()> {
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

        let mut registers = false;
        for section in object.sections() {
            let title = section.name().unwrap_or_default();
            let loaded = section.elf_section_header().sh_flags(LE) & u64::from(SHF_ALLOC) != 0;
            let named = loaded
                && !title.is_empty()
                && title.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
            if named {
                self.named_sections.insert(title.into());
            }
            registers |= named || title.starts_with(".init_array") || title.starts_with(".ctors");
        }
        if registers && name.ends_with(".rcgu.o") {
            self.registering.push(content.into());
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
            let comment = object
                .section_by_name(".comment")
                .and_then(|section| section.data().ok());
            self.compiler =
                comment.map(|text| plain(String::from_utf8_lossy(text).replace('\0', " ").trim()));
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
