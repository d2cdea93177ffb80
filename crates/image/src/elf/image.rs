//! An x86-64 ELF file as a loader sees it: bytes at addresses. Section headers are optional.

use std::ops::Range;

use anyhow::{Result, anyhow, bail, ensure};
use object::LittleEndian as LE;
use object::elf::{self, FileHeader64, ProgramHeader64, SectionHeader64};
use object::read::elf::{FileHeader, ProgramHeader, SectionHeader, SectionTable};

pub(super) type Header = FileHeader64<LE>;

/// Bytes of the file that are loaded at an address.
#[derive(Clone, Copy)]
pub(crate) struct Region<'a> {
    pub address: u64,
    pub bytes: &'a [u8],
}

impl<'a> Region<'a> {
    fn new(address: u64, bytes: &'a [u8]) -> Result<Self> {
        // Keeping to the lower half leaves room to add lengths without overflow.
        ensure!(
            address < 1 << 63,
            "not a program or enclave: it loads at the kernel address {address:#x}"
        );
        Ok(Self { address, bytes })
    }

    pub fn end(&self) -> u64 {
        self.address + self.bytes.len() as u64
    }
}

/// The index of the region that holds `address`, among regions in address order.
pub(crate) fn region_at(regions: &[Region], address: u64) -> Option<usize> {
    let index = regions
        .partition_point(|region| region.address <= address)
        .checked_sub(1)?;
    (address < regions[index].end()).then_some(index)
}

pub(crate) struct Image<'a> {
    pub(super) file: &'a [u8],
    segments: &'a [ProgramHeader64<LE>],
    pub(super) sections: SectionTable<'a, Header>,
    loaded: Vec<Region<'a>>,
    /// What may be executed, in address order. Not all of it is instructions.
    pub executable: Vec<Region<'a>>,
    pub entry: u64,
}

impl<'a> Image<'a> {
    pub fn parse(file: &'a [u8]) -> Result<Self> {
        let header = header(file)?;
        let mut image = Self {
            file,
            segments: header.program_headers(LE, file).map_err(damaged)?,
            sections: header.sections(LE, file).map_err(damaged)?,
            loaded: Vec::new(),
            executable: Vec::new(),
            entry: header.e_entry(LE),
        };
        for section in image.sections.iter() {
            if let Some((offset, size)) = section.file_range(LE) {
                within(file, offset, size, "a section")?;
            }
        }
        image.loaded = image.segment_regions(0)?;
        // Sections are the finer guide: a segment may hold constants beside the code.
        image.executable = image.executable_sections()?;
        if image.executable.is_empty() {
            image.executable = image.segment_regions(elf::PF_X)?;
        }
        Ok(image)
    }

    /// The bytes from `address` to the end of its segment.
    pub fn bytes_from(&self, address: u64) -> Option<&'a [u8]> {
        let region = self.loaded[region_at(&self.loaded, address)?];
        region.bytes.get((address - region.address) as usize..)
    }

    /// The address that the file's first byte has, or would have if it were loaded.
    pub fn first_address(&self) -> u64 {
        let mut segments = self.segments.iter();
        let first = segments.find(|segment| segment.p_type(LE) == elf::PT_LOAD);
        first.map_or(0, |first| {
            first.p_vaddr(LE).wrapping_sub(first.p_offset(LE))
        })
    }

    pub fn word_at(&self, address: u64) -> Option<u64> {
        Some(u64::from_le_bytes(
            *self.bytes_from(address)?.first_chunk()?,
        ))
    }

    pub fn section(&self, name: &str) -> Option<Region<'a>> {
        let (_, section) = self.sections.section_by_name(LE, name.as_bytes())?;
        self.section_region(section).ok()
    }

    fn section_region(&self, section: &SectionHeader64<LE>) -> Result<Region<'a>> {
        Region::new(
            section.sh_addr(LE),
            section.data(LE, self.file).map_err(damaged)?,
        )
    }

    pub(super) fn segment(&self, kind: u32) -> Option<Region<'a>> {
        let segment = self
            .segments
            .iter()
            .find(|segment| segment.p_type(LE) == kind)?;
        self.segment_region(segment).ok()
    }

    fn segment_region(&self, segment: &ProgramHeader64<LE>) -> Result<Region<'a>> {
        let (offset, size) = segment.file_range(LE);
        Region::new(
            segment.p_vaddr(LE),
            within(self.file, offset, size, "a segment")?,
        )
    }

    fn segment_regions(&self, flags: u32) -> Result<Vec<Region<'a>>> {
        let segments = self.segments.iter().filter(|segment| {
            segment.p_type(LE) == elf::PT_LOAD && segment.p_flags(LE) & flags == flags
        });
        self.in_order(segments.map(|segment| self.segment_region(segment)))
    }

    fn executable_sections(&self) -> Result<Vec<Region<'a>>> {
        let flags = u64::from(elf::SHF_ALLOC | elf::SHF_EXECINSTR);
        let sections = self
            .sections
            .iter()
            .filter(|section| section.sh_flags(LE) & flags == flags);
        self.in_order(sections.map(|section| self.section_region(section)))
    }

    fn in_order(
        &self,
        regions: impl Iterator<Item = Result<Region<'a>>>,
    ) -> Result<Vec<Region<'a>>> {
        let mut regions = regions.collect::<Result<Vec<_>>>()?;
        regions.retain(|region| !region.bytes.is_empty());
        regions.sort_by_key(|region| region.address);
        let total_bytes: usize = regions.iter().map(|region| region.bytes.len()).sum();
        ensure!(
            total_bytes <= self.file.len()
                && regions
                    .windows(2)
                    .all(|pair| pair[0].end() <= pair[1].address),
            "damaged ELF file: its segments or sections overlap"
        );
        Ok(regions)
    }
}

/// The range of `size` bytes at `start`, cut off at the top of the address space.
pub(crate) fn span(start: u64, size: u64) -> Range<u64> {
    start..start.saturating_add(size)
}

fn header(file: &[u8]) -> Result<&Header> {
    ensure!(!file.is_empty(), "not an ELF file: it is empty");
    ensure!(file.starts_with(&elf::ELFMAG), "not an ELF file");
    within(file, 0, size_of::<Header>() as u64, "the header")?;
    let (header, _) = object::pod::from_bytes::<Header>(file)
        .map_err(|()| anyhow!("cannot read the ELF header: it is not aligned in memory"))?;
    ensure!(
        header.is_class_64() && header.is_little_endian() && header.e_machine(LE) == elf::EM_X86_64,
        "not an x86-64 ELF file: it is for another architecture"
    );
    match header.e_type(LE) {
        elf::ET_DYN | elf::ET_EXEC => {}
        elf::ET_REL => bail!("not a linked image but an object file: link it first"),
        _ => bail!("an ELF file, but neither a program nor a shared object"),
    }
    let segments = u64::from(header.e_phnum(LE)) * u64::from(header.e_phentsize(LE));
    within(file, header.e_phoff(LE), segments, "the table of segments")?;
    let sections = u64::from(header.e_shnum(LE)) * u64::from(header.e_shentsize(LE));
    within(file, header.e_shoff(LE), sections, "the table of sections")?;
    Ok(header)
}

fn within<'a>(file: &'a [u8], offset: u64, size: u64, what: &str) -> Result<&'a [u8]> {
    if size == 0 {
        return Ok(&[]);
    }
    let Range { start, end } = span(offset, size);
    file.get(start as usize..end as usize).ok_or_else(|| {
        anyhow!(
            "truncated ELF file: {what} ends at byte {end}, but the file has {}",
            file.len()
        )
    })
}

fn damaged(cause: object::Error) -> anyhow::Error {
    anyhow!("damaged ELF file: {cause}")
}

/// As many whole `T` as `bytes` holds.
pub(super) fn table<T: object::Pod>(bytes: &[u8]) -> &[T] {
    object::pod::slice_from_bytes(bytes, bytes.len() / size_of::<T>())
        .map_or(&[], |(items, _)| items)
}
