//! Function bounds from `.eh_frame`, which stripping leaves in place.

use std::ops::Range;

use gimli::{BaseAddresses, CieOrFde, EhFrame, EhFrameHdr, LittleEndian, UnwindSection};
use object::elf::PT_GNU_EH_FRAME;

use super::image::{Image, Region, span};

impl<'a> Image<'a> {
    /// The functions that have call frame information, up to the first damaged entry.
    pub fn unwind_ranges(&self) -> Vec<Range<u64>> {
        let Some(region) = self.frames() else {
            return Vec::new();
        };
        let bases = BaseAddresses::default().set_eh_frame(region.address);
        let frames = EhFrame::new(region.bytes, LittleEndian);
        let mut entries = frames.entries(&bases);
        let mut ranges = Vec::new();
        while let Ok(Some(entry)) = entries.next() {
            let CieOrFde::Fde(partial) = entry else {
                continue;
            };
            let Ok(function) = partial.parse(EhFrame::cie_from_offset) else {
                break;
            };
            // The entry of a signal trampoline starts a byte early, inside the padding.
            if !function.is_signal_trampoline() && function.len() > 0 {
                ranges.push(span(function.initial_address(), function.len()));
            }
        }
        ranges
    }

    /// The call frame information.
    pub fn frames(&self) -> Option<Region<'a>> {
        self.section(".eh_frame")
            .or_else(|| self.frames_by_header())
    }

    /// The index of the call frame information.
    pub fn frames_header(&self) -> Option<Region<'a>> {
        self.segment(PT_GNU_EH_FRAME)
    }

    fn frames_by_header(&self) -> Option<Region<'a>> {
        let header = self.frames_header()?;
        let bases = BaseAddresses::default().set_eh_frame_hdr(header.address);
        let parsed = EhFrameHdr::new(header.bytes, LittleEndian)
            .parse(&bases, 8)
            .ok()?;
        let address = parsed.eh_frame_ptr().direct().ok()?;
        Some(Region {
            address,
            bytes: self.bytes_from(address)?,
        })
    }
}
