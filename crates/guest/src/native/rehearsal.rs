//! A guest with the enclave's kernel in an ordinary process, where each of its calls can be watched.

use std::cell::Cell;
use std::io;
use std::path::Path;
use std::rc::Rc;

use sgx_bench_workloads::PAGE_BYTES;

use super::regions::Regions;
use super::{Gateway, Launch, Loaded};
use crate::call::{Call, Kernel, Stop};
use crate::enclave::{Enclave, Host, Memory, Request};

/// What the SDK takes from one RDRAND instruction.
const RDRAND_BYTES: usize = 4;

/// What a system call costs in an enclave.
#[derive(Clone, Copy, Default)]
pub struct Tally {
    pub ocalls: u64,
    /// Those that were copied, either way.
    pub bytes: u64,
    pub rdrand: u64,
    pub cleared_bytes: u64,
}

struct Counting {
    gateway: Gateway,
    tally: Cell<Tally>,
}

impl Host for Counting {
    fn random(&self, bytes: &mut [u8]) -> Result<(), Stop> {
        let rdrand = bytes.len().div_ceil(RDRAND_BYTES) as u64;
        self.tally.update(|tally| Tally { rdrand, ..tally });
        // SAFETY: the length goes with the buffer.
        unsafe { libc::getrandom(bytes.as_mut_ptr().cast(), bytes.len(), 0) };
        Ok(())
    }

    fn ocall(&self, request: Request) -> Result<isize, Stop> {
        let places = [
            request.sent.as_ptr().addr(),
            request.room.as_mut_ptr().addr(),
        ];
        let mut frame = request.frame(places);
        // SAFETY: the frame points to the request's own buffers.
        unsafe { self.gateway.serve(&mut frame) };
        self.tally.update(|tally| Tally {
            ocalls: tally.ocalls + 1,
            bytes: tally.bytes + (frame.sent_bytes + frame.received_bytes()) as u64,
            ..tally
        });
        Ok(frame.result)
    }
}

/// It is given the guest's base, the call, its result unless it stops the guest, and its cost.
type Watch = Box<dyn Fn(usize, &Call, Option<isize>, Tally)>;

pub struct Rehearsal {
    enclave: Enclave<Counting>,
    base: usize,
    watch: Watch,
    _regions: Regions,
}

impl Rehearsal {
    /// The heap is as large as this process can reserve.
    pub fn load(folder: &Path, launch: Launch, watch: Watch) -> io::Result<(Loaded, Rc<Self>)> {
        Loaded::with_kernel(
            folder,
            launch,
            Regions::populated(),
            |driver, regions, console| {
                let mut sizes = (0..16).map(|halvings| Memory::MOST_BYTES >> halvings);
                let heap = sizes
                    .find_map(|bytes| regions.zeros(bytes).ok())
                    .ok_or_else(io::Error::last_os_error)?;
                // SAFETY: the pages are new, and stay mapped with the regions.
                let memory = unsafe { Memory::new(heap.clone(), heap.len()) };
                let host = Counting {
                    gateway: Gateway::new(console),
                    tally: Cell::default(),
                };
                Ok(Self {
                    enclave: Enclave::new(driver, memory, host),
                    base: driver.base(),
                    watch,
                    _regions: regions,
                })
            },
        )
    }

    /// The most address space that the guest has had mapped.
    pub fn peak_bytes(&self) -> u64 {
        self.enclave.memory.borrow().peak_bytes as u64
    }

    /// How much of what the guest has mapped now it has touched. Unlike its resident memory, that includes
    /// zeros that were only read, for which an enclave needs pages too.
    pub fn touched_heap_bytes(&self) -> u64 {
        let (mut states, mut pages) = ([0; 1 << 14], 0);
        let step = states.len() * PAGE_BYTES;
        for mapped in self.enclave.memory.borrow().mapped() {
            for start in mapped.clone().step_by(step) {
                let bytes = step.min(mapped.end - start);
                let states = &mut states[..bytes / PAGE_BYTES];
                // SAFETY: it writes one byte for each page.
                if unsafe { libc::mincore(start as _, bytes, states.as_mut_ptr()) } == 0 {
                    pages += states.iter().filter(|state| *state & 1 == 1).count();
                }
            }
        }
        (pages * PAGE_BYTES) as u64
    }
}

impl Kernel for Rehearsal {
    fn answer(&self, call: &Call) -> Result<Option<isize>, Stop> {
        let outcome = self.enclave.answer(call);
        let result = *outcome.as_ref().unwrap_or(&None);
        let tally = Tally {
            cleared_bytes: std::mem::take(&mut self.enclave.memory.borrow_mut().cleared_bytes)
                as u64,
            ..self.enclave.host.tally.take()
        };
        (self.watch)(self.base, call, result, tally);
        outcome
    }
}
