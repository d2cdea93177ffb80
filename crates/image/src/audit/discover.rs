//! Decides where to disassemble, from the surest evidence to the weakest.
//!
//! A sweep from the top would read the tables that assembly keeps among its code as instructions.
//! Following branches alone would miss whatever is reached through a pointer or a jump table.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashMap};

use anyhow::{Result, ensure};
use iced_x86::{Decoder, DecoderOptions, Mnemonic};

use super::illegal::Site;
use super::map::{Byte, Map, merged};
use super::plausible::{Trust, text_length};
use super::trace::follow;
use crate::elf::{Image, Kind, Region, span};

/// Rejected traces can repeat work. Real images decode less than one instruction a byte.
const WORK_PER_BYTE: usize = 32;
const FUNCTION_ALIGNMENT: u64 = 16;
const ENDBR64: [u8; 4] = [0xf3, 0x0f, 0x1e, 0xfa];

/// The illegal instructions of `image`, in address order.
pub(super) fn illegal_sites(image: &Image) -> Result<Vec<Site>> {
    let mut search = Search::new(image);
    search.follow_leads()?;
    for region in &image.executable {
        search.fill_gaps(region)?;
    }
    search.sites.sort_by_key(|site| site.address);
    Ok(search.sites)
}

struct Search<'a> {
    map: Map<'a>,
    /// The most trusted comes first, so that a guess never takes bytes from surer code.
    leads: BinaryHeap<(Trust, Reverse<u64>)>,
    /// Starts that did not hold as code. Other code may still run through them.
    rejected: HashMap<u64, Trust>,
    sites: Vec<Site>,
    work: usize,
    work_limit: usize,
}

impl<'a> Search<'a> {
    fn new(image: &'a Image<'a>) -> Self {
        let mut functions = image.unwind_ranges();
        let mut data: Vec<_> = image.loader_tables().collect();
        let mut leads: Vec<_> = functions
            .iter()
            .map(|range| (Trust::Certain, range.start))
            .collect();
        for symbol in image.symbols() {
            match symbol.kind {
                Kind::Function => {
                    leads.push((Trust::Certain, symbol.address));
                    functions.push(span(symbol.address, symbol.size_bytes));
                }
                Kind::Label => leads.push((Trust::Likely, symbol.address)),
                Kind::Data => data.push(span(symbol.address, symbol.size_bytes.max(1))),
            }
        }
        functions.retain(|range| !range.is_empty());
        let entries = image
            .init_and_fini()
            .chain([image.entry])
            .filter(|&address| address != 0);
        leads.extend(entries.map(|address| (Trust::Certain, address)));
        leads.extend(
            image
                .pointers()
                .into_values()
                .map(|target| (Trust::Guess, target)),
        );

        let mut map = Map::new(&image.executable, functions);
        for range in merged(data) {
            map.mark_data(range);
        }
        let code_bytes: usize = image
            .executable
            .iter()
            .map(|region| region.bytes.len())
            .sum();
        let mut search = Self {
            map,
            leads: BinaryHeap::new(),
            rejected: HashMap::new(),
            sites: Vec::new(),
            work: 0,
            work_limit: code_bytes * WORK_PER_BYTE,
        };
        search.add_leads(leads);
        search
    }

    fn add_leads(&mut self, leads: Vec<(Trust, u64)>) {
        let open = leads.into_iter().filter(|&(_, address)| {
            self.map
                .get(address)
                .is_some_and(|byte| byte != Byte::Start)
        });
        self.leads
            .extend(open.map(|(trust, address)| (trust, Reverse(address))));
    }

    fn follow_leads(&mut self) -> Result<()> {
        while let Some((trust, Reverse(start))) = self.leads.pop() {
            if trust == Trust::Certain || self.map.get(start) == Some(Byte::Unknown) {
                self.follow_lead(start, trust);
            }
            ensure!(
                self.work <= self.work_limit,
                "cannot tell code from data near {start:#x}: the image is damaged or obfuscated"
            );
        }
        Ok(())
    }

    fn follow_lead(&mut self, start: u64, trust: Trust) {
        if self
            .rejected
            .get(&start)
            .is_some_and(|&tried| tried >= trust)
        {
            return;
        }
        let text = (trust != Trust::Certain)
            .then(|| text_length(self.map.bytes_from(start)))
            .flatten();
        self.work += text.unwrap_or(0);
        let trace = text
            .is_none()
            .then(|| follow(&mut self.map, start, trust, &mut self.work))
            .flatten();
        let Some(trace) = trace else {
            self.rejected.insert(start, trust);
            return;
        };
        self.sites.extend(trace.sites);
        self.add_leads(trace.leads);
        for range in trace.operands {
            self.map.mark_data(range);
        }
    }

    /// Tries what nothing leads to: the cases of a jump table, landing pads, unused functions.
    fn fill_gaps(&mut self, region: &Region) -> Result<()> {
        let mut address = region.address;
        let (mut after_data, mut after_padding) = (false, false);
        while address < region.end() {
            let known = self.map.get(address);
            if known != Some(Byte::Unknown) {
                after_data = known == Some(Byte::Data);
                after_padding = false;
                address += 1;
            } else if let Some(length) = self.padding_length(address) {
                after_padding = true;
                address += length;
            } else if self.rejected.contains_key(&address) {
                let text = text_length(self.map.bytes_from(address));
                // The NUL that ends a string may be all the padding that the next function needs.
                (after_data, after_padding) = (true, text.is_some());
                address += text.unwrap_or(1) as u64;
            } else if let Some(trust) = self.gap_trust(address, after_data, after_padding) {
                // The byte is code or rejected afterwards, so the loop moves on.
                self.add_leads(vec![(trust, address)]);
                self.follow_leads()?;
            } else {
                after_padding = false;
                address += 1;
            }
        }
        Ok(())
    }

    /// Within data, only a place that looks like the start of a function is worth a try.
    fn gap_trust(&self, address: u64, after_data: bool, after_padding: bool) -> Option<Trust> {
        if self.map.bytes_from(address).starts_with(&ENDBR64) {
            Some(Trust::Likely)
        } else if after_data {
            (after_padding && address.is_multiple_of(FUNCTION_ALIGNMENT)).then_some(Trust::Remote)
        } else if self.map.function_end(address).is_some() {
            Some(Trust::Likely)
        } else {
            Some(Trust::Guess)
        }
    }

    fn padding_length(&self, address: u64) -> Option<u64> {
        let bytes = self.map.bytes_from(address);
        match bytes.first()? {
            0x00 | 0x90 | 0xcc => Some(1),
            0x0f | 0x2e | 0x66 => {
                let instruction = Decoder::new(64, bytes, DecoderOptions::NONE).decode();
                (instruction.mnemonic() == Mnemonic::Nop).then_some(instruction.len() as u64)
            }
            _ => None,
        }
    }
}
