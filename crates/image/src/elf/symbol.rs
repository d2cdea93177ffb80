//! The symbols that an image defines, from its full and its dynamic table.

use object::LittleEndian as LE;
use object::elf::{self, Sym64};
use object::read::elf::SectionHeader;

use super::image::{Image, table};

/// Longer names are cut, so that a string table without terminators costs no quadratic time.
const NAME_LIMIT_BYTES: usize = 2048;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    Function,
    Data,
    /// Assembly that does not say which of the two it is.
    Label,
}

pub(crate) struct Symbol<'a> {
    pub name: &'a [u8],
    pub address: u64,
    pub size_bytes: u64,
    pub kind: Kind,
    pub global: bool,
}

impl<'a> Image<'a> {
    /// Every defined symbol. One that is in both tables comes twice.
    pub fn symbols(&self) -> Vec<Symbol<'a>> {
        [self.full_symbols(), self.dynamic_symbols()]
            .into_iter()
            .flatten()
            .flat_map(|(entries, names)| {
                entries
                    .iter()
                    .filter_map(move |entry| defined(entry, names))
            })
            .collect()
    }

    /// Whether the dynamic table, which is all that Intel's loader reads, defines `name`.
    pub fn exports(&self, name: &str) -> bool {
        self.dynamic_symbols().is_some_and(|(entries, names)| {
            entries
                .iter()
                .filter_map(|entry| defined(entry, names))
                .any(|symbol| symbol.name == name.as_bytes())
        })
    }

    pub fn is_stripped(&self) -> bool {
        self.full_symbols().is_none()
    }

    fn full_symbols(&self) -> Option<(&'a [Sym64<LE>], &'a [u8])> {
        let entries = self
            .sections
            .iter()
            .find(|section| section.sh_type(LE) == elf::SHT_SYMTAB)?;
        let names = self.sections.section(entries.link(LE)).ok()?;
        Some((
            table(entries.data(LE, self.file).ok()?),
            names.data(LE, self.file).ok()?,
        ))
    }
}

fn defined<'a>(entry: &Sym64<LE>, names: &'a [u8]) -> Option<Symbol<'a>> {
    if matches!(entry.st_shndx.get(LE), elf::SHN_UNDEF | elf::SHN_ABS) {
        return None;
    }
    let kind = match entry.st_type() {
        elf::STT_FUNC | elf::STT_GNU_IFUNC => Kind::Function,
        elf::STT_OBJECT => Kind::Data,
        elf::STT_NOTYPE => Kind::Label,
        _ => return None,
    };
    let tail = names.get(entry.st_name.get(LE) as usize..)?;
    let length = tail
        .iter()
        .take(NAME_LIMIT_BYTES)
        .take_while(|&&byte| byte != 0)
        .count();
    (length > 0).then(|| Symbol {
        name: &tail[..length],
        address: entry.st_value.get(LE),
        size_bytes: entry.st_size.get(LE),
        kind,
        global: entry.st_bind() != elf::STB_LOCAL,
    })
}
