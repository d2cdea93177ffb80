//! Making the pages outside the emulated EPC fault.
//!
//! Page protection works everywhere, but each resident page may split a mapping in two, and the kernel
//! limits the mappings of a process. A larger EPC uses userfaultfd, which splits none.

use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::fd::{AsRawFd, FromRawFd};

use anyhow::{Context, Result, ensure};
use sgx_bench_outside::{Access, Mapping};
use sgx_bench_workloads::PAGE_BYTES;

/// One instruction may need several pages at once.
const LEAST_EPC_BYTES: u64 = 64 << 10;
const MOST_EPC_BYTES: u64 = 1 << 30;
/// The mappings that the rest of the process may need.
const SPARE_MAPPINGS: u64 = 2000;

// From linux/userfaultfd.h.
const UFFD_USER_MODE_ONLY: libc::c_int = 1;
const UFFD_API: u64 = 0xAA;
const UFFD_FEATURE_SIGBUS: u64 = 1 << 7;
const UFFDIO_REGISTER_MODE_MISSING: u64 = 1;
const UFFDIO_API: libc::c_ulong = 0xC018_AA3F;
const UFFDIO_REGISTER: libc::c_ulong = 0xC020_AA00;
const UFFDIO_COPY: libc::c_ulong = 0xC028_AA03;

/// Refuses a size that cannot be emulated here.
pub fn check_epc_size(bytes: u64) -> Result<()> {
    Residency::for_size(bytes).map(drop)
}

fn most_protected_bytes() -> u64 {
    let limit = std::fs::read_to_string("/proc/sys/vm/max_map_count").ok();
    let limit: u64 = limit
        .and_then(|text| text.trim().parse().ok())
        .unwrap_or(65_530);
    limit.saturating_sub(SPARE_MAPPINGS) / 2 * PAGE_BYTES as u64
}

pub fn needs_userfaultfd(epc_bytes: u64) -> bool {
    epc_bytes > most_protected_bytes()
}

pub enum Residency {
    Protection,
    Userfault(File),
}

/// # Safety
/// `words` is the structure that the request takes, and any memory that it names is valid for that.
unsafe fn control(file: &File, request: libc::c_ulong, words: &mut [u64]) -> io::Result<()> {
    // SAFETY: the caller's promise.
    match unsafe { libc::ioctl(file.as_raw_fd(), request, words.as_mut_ptr()) } {
        0 => Ok(()),
        _ => Err(io::Error::last_os_error()),
    }
}

impl Residency {
    pub fn for_size(epc_bytes: u64) -> Result<Self> {
        ensure!(
            (LEAST_EPC_BYTES..=MOST_EPC_BYTES).contains(&epc_bytes)
                && epc_bytes.is_multiple_of(4 * PAGE_BYTES as u64),
            "an emulated EPC must be a multiple of 16 KiB, from 64 KiB to 1 GiB"
        );
        if !needs_userfaultfd(epc_bytes) {
            return Ok(Self::Protection);
        }
        Self::userfault().with_context(|| {
            format!(
                "an emulated EPC above {} MiB needs a higher vm.max_map_count, or \
                 userfaultfd, which Linux has for every user since 5.11 and which a container \
                 may forbid",
                most_protected_bytes() >> 20
            )
        })
    }

    /// A touch of a missing page raises SIGBUS.
    pub fn userfault() -> io::Result<Self> {
        // SAFETY: the system call takes only flags and returns a new descriptor, and the request takes
        // three words: a version, features, and room for a result.
        unsafe {
            let descriptor =
                libc::syscall(libc::SYS_userfaultfd, libc::O_CLOEXEC | UFFD_USER_MODE_ONLY);
            if descriptor < 0 {
                return Err(io::Error::last_os_error());
            }
            let file = File::from_raw_fd(descriptor as i32);
            control(&file, UFFDIO_API, &mut [UFFD_API, UFFD_FEATURE_SIGBUS, 0])?;
            Ok(Self::Userfault(file))
        }
    }

    /// Makes every access to these pages, which nothing has touched, fault.
    pub fn cover(&self, memory: &Mapping, pages: Range<usize>, access: Access) -> io::Result<()> {
        memory.protect(pages.clone(), access)?;
        match self {
            Self::Protection => {
                // The kernel merges two mappings again only if they come from one that was written to.
                memory.protect(pages.clone(), Access::ReadWrite)?;
                memory.commit(pages.start..pages.start + PAGE_BYTES)?;
                memory.decommit(pages)
            }
            Self::Userfault(file) => {
                let start = (memory.addresses().start + pages.start) as u64;
                // SAFETY: the request takes a range, a mode and room for a result. The range is ours.
                unsafe {
                    control(
                        file,
                        UFFDIO_REGISTER,
                        &mut [start, pages.len() as u64, UFFDIO_REGISTER_MODE_MISSING, 0],
                    )
                }
            }
        }
    }

    pub fn evict(&self, memory: &Mapping, page: Range<usize>) -> io::Result<()> {
        match self {
            Self::Protection => memory.decommit(page),
            Self::Userfault(_) => memory.discard(page),
        }
    }

    /// Makes a page that is not resident accessible, with this content.
    pub fn load(
        &self,
        memory: &Mapping,
        page: Range<usize>,
        access: Access,
        content: &[u8; PAGE_BYTES],
    ) -> io::Result<()> {
        let target = memory.start().wrapping_add(page.start);
        match self {
            Self::Protection => {
                memory.commit(page.clone())?;
                // SAFETY: the page has just been made writable, and nothing refers to its old content.
                unsafe { target.cast::<[u8; PAGE_BYTES]>().write(*content) };
                match access {
                    Access::ReadWrite => Ok(()),
                    _ => memory.protect(page, access),
                }
            }
            // SAFETY: the request takes a target, a source, a length, a mode and room for a result. The
            // kernel writes only to a registered page that is missing.
            Self::Userfault(file) => unsafe {
                control(
                    file,
                    UFFDIO_COPY,
                    &mut [
                        target as u64,
                        content.as_ptr() as u64,
                        PAGE_BYTES as u64,
                        0,
                        0,
                    ],
                )
            },
        }
    }
}
