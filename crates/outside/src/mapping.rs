//! Anonymous memory in 4 KiB pages, as the EPC has.

use std::io;
use std::ops::Range;
use std::ptr::{NonNull, null_mut};

use sgx_bench_workloads::{PAGE_BYTES, Pages};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(i32)]
pub enum Access {
    None = libc::PROT_NONE,
    Read = libc::PROT_READ,
    ReadWrite = libc::PROT_READ | libc::PROT_WRITE,
    ReadExecute = libc::PROT_READ | libc::PROT_EXEC,
}

/// Unmapped on drop. It lends no references, so its methods cannot invalidate one. Ranges are offsets.
#[derive(Debug)]
pub struct Mapping {
    start: NonNull<u8>,
    bytes: usize,
}

// SAFETY: it owns its memory and gives out only raw pointers.
unsafe impl Send for Mapping {}
// SAFETY: as above.
unsafe impl Sync for Mapping {}

fn checked(status: libc::c_int) -> io::Result<()> {
    if status == 0 {
        Ok(())
    } else {
        Err(io::Error::last_os_error())
    }
}

impl Mapping {
    pub fn new(bytes: usize, access: Access) -> io::Result<Self> {
        Self::with_flags(bytes, access, 0)
    }

    /// Address space of which only a part will be used, and which may be larger than all memory.
    pub fn sparse(bytes: usize, access: Access) -> io::Result<Self> {
        Self::with_flags(bytes, access, libc::MAP_NORESERVE)
    }

    fn with_flags(bytes: usize, access: Access, flags: libc::c_int) -> io::Result<Self> {
        let flags = flags | libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;
        // SAFETY: a new anonymous mapping at an address of the kernel's choice disturbs nothing.
        let start = unsafe { libc::mmap(null_mut(), bytes, access as i32, flags, -1, 0) };
        let start = NonNull::new(start.cast()).filter(|_| start != libc::MAP_FAILED);
        let mapping = Self {
            start: start.ok_or_else(io::Error::last_os_error)?,
            bytes,
        };
        // It fails only where there are no huge pages to refuse.
        let _ = mapping.advise(0..bytes, libc::MADV_NOHUGEPAGE);
        Ok(mapping)
    }

    pub fn start(&self) -> *mut u8 {
        self.start.as_ptr()
    }

    pub fn addresses(&self) -> Range<usize> {
        self.start() as usize..self.start() as usize + self.bytes
    }

    pub fn protect(&self, range: Range<usize>, access: Access) -> io::Result<()> {
        // SAFETY: the range is inside the mapping.
        checked(unsafe { libc::mprotect(self.inside(&range), range.len(), access as i32) })
    }

    /// Makes the range writable, and gives each of its pages memory now.
    pub fn commit(&self, range: Range<usize>) -> io::Result<()> {
        self.protect(range.clone(), Access::ReadWrite)?;
        match self.advise(range.clone(), libc::MADV_POPULATE_WRITE) {
            // Linux before 5.14.
            Err(error) if error.raw_os_error() == Some(libc::EINVAL) => {
                for page in range
                    .step_by(PAGE_BYTES)
                    .map(|offset| self.start().wrapping_add(offset))
                {
                    // SAFETY: the page is inside the mapping and writable, and keeps its content.
                    unsafe { page.write_volatile(page.read_volatile()) };
                }
                Ok(())
            }
            other => other,
        }
    }

    /// Gives the range's memory back to the kernel, and makes any access to it fault.
    pub fn decommit(&self, range: Range<usize>) -> io::Result<()> {
        self.protect(range.clone(), Access::None)?;
        self.discard(range)
    }

    /// Gives the range's memory back to the kernel.
    pub fn discard(&self, range: Range<usize>) -> io::Result<()> {
        self.advise(range, libc::MADV_DONTNEED)
    }

    pub(crate) fn pages(bytes: usize) -> io::Result<Pages> {
        // Otherwise Gramine with EDMM adds every page inside `mmap`, not when it is touched.
        let mapping = Self::sparse(bytes, Access::ReadWrite)?;
        let mapping = std::mem::ManuallyDrop::new(mapping);
        // SAFETY: the mapping is aligned and writable, and passes to `Pages` until that releases it.
        Ok(unsafe {
            Pages::new(mapping.start, bytes, |start, bytes| {
                drop(Self { start, bytes })
            })
        })
    }

    fn advise(&self, range: Range<usize>, advice: libc::c_int) -> io::Result<()> {
        // SAFETY: the range is inside the mapping.
        checked(unsafe { libc::madvise(self.inside(&range), range.len(), advice) })
    }

    fn inside(&self, range: &Range<usize>) -> *mut libc::c_void {
        assert!(range.start <= range.end && range.end <= self.bytes);
        self.start().wrapping_add(range.start).cast()
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: it is this value's own mapping.
        unsafe { libc::munmap(self.start().cast(), self.bytes) };
    }
}
