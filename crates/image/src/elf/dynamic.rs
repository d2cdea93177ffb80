//! The dynamic segment, which survives every kind of stripping: exports and relocations.

use std::collections::BTreeMap;
use std::ops::Range;

use object::LittleEndian as LE;
use object::U64;
use object::elf::{self, Dyn64, Rela64, Sym64};
use object::read::elf::{GnuHashTable, HashTable};

use super::image::{Header, Image, span, table};

const DT_RELRSZ: u32 = 35;
const DT_RELR: u32 = 36;

/// These bound the work on a damaged file.
const MAX_LIBRARIES: usize = 1000;
const MAX_PATH_BYTES: usize = 4096;

impl<'a> Image<'a> {
    /// The pointers into the image that the loader fills in: where each is, and its target.
    pub fn pointers(&self) -> BTreeMap<u64, u64> {
        let symbols: &[Sym64<LE>] = table(self.tag_bytes(elf::DT_SYMTAB).unwrap_or_default());
        let explicit = [
            (elf::DT_RELA, elf::DT_RELASZ),
            (elf::DT_JMPREL, elf::DT_PLTRELSZ),
        ]
        .into_iter()
        .filter_map(|(start, size)| self.tag_range(start, size))
        .flat_map(table::<Rela64<LE>>)
        .filter_map(|entry| Some((entry.r_offset.get(LE), target(entry, symbols)?)));
        let packed = unpack(table(
            self.tag_range(DT_RELR, DT_RELRSZ).unwrap_or_default(),
        ))
        .filter_map(|place| Some((place, self.word_at(place)?)))
        .take(self.file.len() / 8);
        explicit.chain(packed).collect()
    }

    /// Where the loader's largest tables lie. Some linkers put them in the segment of the code.
    pub fn loader_tables(&self) -> impl Iterator<Item = Range<u64>> {
        let symbols = self
            .dynamic_symbols()
            .map(|(entries, _)| size_of_val(entries) as u64);
        [
            (elf::DT_RELA, self.tag(elf::DT_RELASZ)),
            (elf::DT_JMPREL, self.tag(elf::DT_PLTRELSZ)),
            (elf::DT_STRTAB, self.tag(elf::DT_STRSZ)),
            (elf::DT_SYMTAB, symbols),
        ]
        .into_iter()
        .filter_map(|(start, size)| Some(span(self.tag(start)?, size?)))
    }

    /// The functions that run when the image is loaded and unloaded.
    pub fn init_and_fini(&self) -> impl Iterator<Item = u64> {
        [self.tag(elf::DT_INIT), self.tag(elf::DT_FINI)]
            .into_iter()
            .flatten()
    }

    /// The dynamic symbols and their names. Only a hash table tells how many there are.
    pub(super) fn dynamic_symbols(&self) -> Option<(&'a [Sym64<LE>], &'a [u8])> {
        let classic = || {
            let hash = HashTable::<Header>::parse(LE, self.tag_bytes(elf::DT_HASH)?).ok()?;
            Some(hash.symbol_table_length())
        };
        let gnu = || {
            let hash = GnuHashTable::<Header>::parse(LE, self.tag_bytes(elf::DT_GNU_HASH)?).ok()?;
            hash.symbol_table_length(LE)
        };
        let count = classic().or_else(gnu)?;
        let symbols = table(self.tag_bytes(elf::DT_SYMTAB)?).get(..count as usize)?;
        Some((symbols, self.tag_range(elf::DT_STRTAB, elf::DT_STRSZ)?))
    }

    /// The names of the shared libraries that the image needs.
    pub fn needed_libraries(&self) -> impl Iterator<Item = &'a [u8]> {
        let names = self
            .tag_range(elf::DT_STRTAB, elf::DT_STRSZ)
            .unwrap_or_default();
        self.tags(elf::DT_NEEDED)
            .take(MAX_LIBRARIES)
            .map(move |offset| {
                let tail = names.get(offset as usize..).unwrap_or_default();
                let name = tail[..tail.len().min(MAX_PATH_BYTES)]
                    .split(|&byte| byte == 0)
                    .next();
                name.unwrap_or_default()
            })
    }

    fn tag(&self, tag: u32) -> Option<u64> {
        self.tags(tag).next()
    }

    fn tags(&self, tag: u32) -> impl Iterator<Item = u64> {
        let entries = self
            .segment(elf::PT_DYNAMIC)
            .map_or(&[][..], |segment| segment.bytes);
        table::<Dyn64<LE>>(entries)
            .iter()
            .take_while(|entry| entry.d_tag.get(LE) != u64::from(elf::DT_NULL))
            .filter(move |entry| entry.d_tag.get(LE) == u64::from(tag))
            .map(|entry| entry.d_val.get(LE))
    }

    fn tag_bytes(&self, tag: u32) -> Option<&'a [u8]> {
        self.bytes_from(self.tag(tag)?)
    }

    fn tag_range(&self, start: u32, size: u32) -> Option<&'a [u8]> {
        self.tag_bytes(start)?.get(..self.tag(size)? as usize)
    }
}

fn target(entry: &Rela64<LE>, symbols: &[Sym64<LE>]) -> Option<u64> {
    let base = match entry.r_type(LE, false) {
        elf::R_X86_64_RELATIVE | elf::R_X86_64_IRELATIVE => 0,
        elf::R_X86_64_64 | elf::R_X86_64_GLOB_DAT | elf::R_X86_64_JUMP_SLOT => {
            let symbol = symbols.get(entry.r_sym(LE, false) as usize)?;
            (symbol.st_shndx.get(LE) != elf::SHN_UNDEF).then(|| symbol.st_value.get(LE))?
        }
        _ => return None,
    };
    Some(base.wrapping_add_signed(entry.r_addend.get(LE)))
}

/// Expands packed relocations: an even word is a place, an odd one a bitmap of the next 63.
fn unpack(words: &[U64<LE>]) -> impl Iterator<Item = u64> {
    let mut next = 0u64;
    words.iter().flat_map(move |word| {
        let word = word.get(LE);
        let (start, bitmap, count) = if word & 1 == 0 {
            (word, 1, 1)
        } else {
            (next, word >> 1, 63)
        };
        next = start.wrapping_add(8 * count);
        (0..count)
            .filter(move |bit| bitmap >> bit & 1 == 1)
            .map(move |bit| start.wrapping_add(8 * bit))
    })
}
