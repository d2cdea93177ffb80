//! The memory of a guest in an ordinary process. It is mapped as Linux would map a program's.

use std::cell::RefCell;
use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::fd::AsRawFd;
use std::os::unix::fs::FileExt;
use std::path::Path;

use libc::{Elf64_Ehdr, Elf64_Phdr, PROT_EXEC, PROT_NONE, PROT_READ, PROT_WRITE, c_int};
use rangemap::RangeSet;
use sgx_bench_workloads::PAGE_BYTES;

use crate::driver::Driver;

/// As below the stack of a program's first thread.
const GUARD_BYTES: usize = 1 << 20;

/// They are unmapped on drop.
#[derive(Default)]
pub struct Regions {
    pages: RefCell<RangeSet<usize>>,
    /// Whether a file's pages are mapped at once. Otherwise Linux maps their neighbours with them.
    populates: bool,
}

impl Regions {
    /// Each page of a file that is touched can then be told from those that are not.
    pub fn populated() -> Self {
        Self {
            pages: RefCell::default(),
            populates: true,
        }
    }

    /// Notes what the guest has mapped or unmapped itself.
    pub fn note(&self, start: usize, length: usize, mapped: bool) {
        let pages = start..start + length.next_multiple_of(PAGE_BYTES);
        match mapped {
            _ if pages.is_empty() => {}
            true => self.pages.borrow_mut().insert(pages),
            false => self.pages.borrow_mut().remove(pages),
        }
    }

    /// Maps zeros or a part of a file: anywhere if `pages` starts at 0, and otherwise in place of pages
    /// that nothing uses yet.
    fn map(
        &self,
        pages: Range<usize>,
        access: c_int,
        file: Option<(&File, u64)>,
    ) -> io::Result<Range<usize>> {
        let (descriptor, offset) =
            file.map_or((-1, 0), |(file, offset)| (file.as_raw_fd(), offset));
        let source = match file {
            Some(_) if self.populates => libc::MAP_POPULATE,
            Some(_) => 0,
            None => libc::MAP_ANONYMOUS | libc::MAP_NORESERVE,
        };
        let flags = libc::MAP_PRIVATE | source | if pages.start == 0 { 0 } else { libc::MAP_FIXED };
        // SAFETY: the callers in this file replace only parts of a region that they have just reserved.
        let start = unsafe {
            libc::mmap(
                pages.start as _,
                pages.len(),
                access,
                flags,
                descriptor,
                offset as i64,
            )
        };
        if start == libc::MAP_FAILED {
            return Err(io::Error::last_os_error());
        }
        self.note(start.addr(), pages.len(), true);
        Ok(start.addr()..start.addr() + pages.len())
    }

    /// Zeros that take memory only when they are used.
    pub fn zeros(&self, bytes: usize) -> io::Result<Range<usize>> {
        self.map(0..bytes, PROT_READ | PROT_WRITE, None)
    }

    /// Returns the guard below the stack, and the stack's top.
    pub fn stack(&self, bytes: usize) -> io::Result<(Range<usize>, usize)> {
        let whole = self.zeros(GUARD_BYTES + bytes)?;
        Ok((
            self.map(whole.start..whole.start + GUARD_BYTES, PROT_NONE, None)?,
            whole.end,
        ))
    }

    /// Loads a guest that this run has linked.
    pub fn load(&self, path: &Path) -> io::Result<*mut Driver> {
        let (file, mut page) = (File::open(path)?, [0; PAGE_BYTES]);
        file.read_exact_at(&mut page, 0)?;
        // SAFETY: each is read from as many bytes as it has, and any bytes are such a structure.
        let (header, segments) = unsafe {
            let header = page.as_ptr().cast::<Elf64_Ehdr>().read_unaligned();
            let table = page[header.e_phoff as usize..].chunks_exact(size_of::<Elf64_Phdr>());
            let segments = table.map(|bytes| bytes.as_ptr().cast::<Elf64_Phdr>().read_unaligned());
            (header, segments.take(header.e_phnum.into()))
        };
        let segments: Vec<_> = segments
            .filter(|segment| segment.p_type == libc::PT_LOAD)
            .collect();
        let end = segments
            .iter()
            .map(|segment| segment.p_vaddr + segment.p_memsz)
            .max();
        // They serve as the statics that start as zeros.
        let base = self.zeros(end.unwrap_or(0) as usize)?.start;
        for segment in segments {
            let access = match segment.p_flags & (libc::PF_W | libc::PF_X) {
                0 => PROT_READ,
                libc::PF_X => PROT_READ | PROT_EXEC,
                _ => PROT_READ | PROT_WRITE,
            };
            let (start, skew) = (
                base + segment.p_vaddr as usize,
                segment.p_vaddr % PAGE_BYTES as u64,
            );
            let end = start + segment.p_filesz as usize;
            self.map(
                start - skew as usize..end,
                access,
                Some((&file, segment.p_offset - skew)),
            )?;
            if segment.p_memsz > segment.p_filesz {
                // SAFETY: the rest of the segment's last page from the file is mapped, and writable.
                unsafe { (end as *mut u8).write_bytes(0, end.next_multiple_of(PAGE_BYTES) - end) };
            }
        }
        Ok((base + header.e_entry as usize) as *mut Driver)
    }
}

impl Drop for Regions {
    fn drop(&mut self) {
        for pages in self.pages.get_mut().iter() {
            // SAFETY: they are the guest's, which will not run again.
            unsafe { libc::munmap(pages.start as _, pages.len()) };
        }
    }
}
