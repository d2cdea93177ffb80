//! The guest of an enclave image, as that image's workload.

extern crate sgx_bench_enclave;

use alloc::alloc::{Layout, alloc};
use alloc::boxed::Box;
use alloc::format;
use alloc::rc::Rc;
use core::ffi::{c_int, c_void};

use sgx_bench_boundary::GUEST_OCALL;
use sgx_bench_workloads::{Answer, List, Outside, PAGE_BYTES, Result, Workload};

use super::{Enclave, Exchange, Frame, Host, Memory, Request, with_copies};
use crate::driver::Driver;
use crate::{Benchmark, Choice, Guest, STAGE, Stop};

/// The guest's frames stay on the stack between ECALLs, so they start below those of any ECALL. Intel's
/// runtime makes no OCALL from another stack.
const ECALL_STACK_BYTES: usize = 32 << 10;
/// No earlier allocation has written further into the heap.
const USED_HEAP_BYTES: usize = 64 << 10;

unsafe extern "C" {
    /// The link step defines it.
    static mut sgx_bench_driver: Driver;
    safe fn sgx_is_outside_enclave(start: usize, length: usize) -> c_int;
    fn sgx_ocalloc(size: usize) -> *mut c_void;
    fn sgx_ocall(index: usize, frame: *mut Frame) -> u32;
    fn sgx_ocfree();
}

/// The image is signed for one thread, and its guest can start only once.
static mut STARTED: Option<(Rc<Guest>, Rc<Enclave<Ocalls>>)> = None;

struct Ocalls(&'static dyn Outside);

impl Host for Ocalls {
    fn random(&self, bytes: &mut [u8]) -> core::result::Result<(), Stop> {
        self.0.random(bytes).map_err(|error| Stop::Failed(error.0))
    }

    fn ocall(&self, request: Request) -> core::result::Result<isize, Stop> {
        let sent_bytes = request.sent.len().next_multiple_of(8);
        // SAFETY: `sgx_ocalloc` gives null or that many aligned bytes outside, until `sgx_ocfree`. Of the
        // host's answer only the result is read, and it cannot make the copy longer than the room.
        unsafe {
            let outside =
                sgx_ocalloc(size_of::<Frame>() + sent_bytes + request.room.len()).cast::<Frame>();
            if outside.is_null() {
                return Err(Stop::Failed(
                    "the host's stack has no room for an OCALL".into(),
                ));
            }
            let (sent, room) = (
                outside.add(1).cast::<u8>(),
                outside.add(1).cast::<u8>().add(sent_bytes),
            );
            let mut frame = request.frame([sent.addr(), room.addr()]);
            sent.copy_from_nonoverlapping(request.sent.as_ptr(), request.sent.len());
            outside.write(frame);
            let status = sgx_ocall(GUEST_OCALL, outside);
            frame.result = (&raw const (*outside).result).read_volatile();
            room.copy_to_nonoverlapping(request.room.as_mut_ptr(), frame.received_bytes());
            sgx_ocfree();
            match status {
                0 => Ok(frame.result),
                _ => Err(Stop::Failed(format!(
                    "an OCALL failed with status {status:#x}"
                ))),
            }
        }
    }
}

/// The host's bytes at an address.
fn outside([start, length]: [usize; 2]) -> Result<&'static mut [u8]> {
    if start == 0 || sgx_is_outside_enclave(start, length) != 1 {
        return Err("a buffer of the host's is not outside the enclave".into());
    }
    // SAFETY: they are no part of the enclave. An unmapped address crashes it, as a host always can.
    Ok(unsafe { core::slice::from_raw_parts_mut(start as *mut u8, length) })
}

fn start(exchange: &Exchange, host: Ocalls) -> Result<(Rc<Guest>, Rc<Enclave<Ocalls>>)> {
    let heap_bytes = exchange.heap_bytes / PAGE_BYTES * PAGE_BYTES;
    let bytes = heap_bytes.saturating_add(exchange.reserved_bytes / PAGE_BYTES * PAGE_BYTES);
    let layout =
        Layout::from_size_align(bytes.max(1), PAGE_BYTES).map_err(|_| "the heap is too large")?;
    // SAFETY: the layout's size is not 0. The allocation is never freed, and a new enclave's heap holds
    // zeros where nothing has been written. The link step has put the driver and its guest in the image.
    unsafe {
        let heap = alloc(layout);
        if heap.is_null() {
            return Err("the enclave's heap is exhausted".into());
        }
        heap.write_bytes(0, bytes.min(USED_HEAP_BYTES));
        let memory = Memory::new(heap.addr()..heap.addr() + bytes, heap_bytes);
        let driver = &raw mut sgx_bench_driver;
        let kernel = Rc::new(Enclave::new(&*driver, memory, host));
        let stack_top = (&raw const layout).addr() - ECALL_STACK_BYTES;
        Ok((Guest::new(driver, stack_top, kernel.clone()), kernel))
    }
}

#[unsafe(no_mangle)]
static SGX_BENCH_GUEST_WORKLOADS: &List = &[(crate::WORKLOAD, prepare)];

/// The words are a [`Choice`] and the address of an [`Exchange`].
fn prepare(words: [u64; 4], host: &'static dyn Outside) -> Result<Box<dyn Workload>> {
    let exchange = outside([words[2] as usize, size_of::<Exchange>()])?;
    // SAFETY: every bit pattern is an `Exchange`.
    let exchange = unsafe { exchange.as_ptr().cast::<Exchange>().read_unaligned() };
    let started = &raw mut STARTED;
    // SAFETY: only this function uses the static, on the image's one thread.
    let started = unsafe { &mut *started };
    let (guest, kernel) = match started {
        Some(started) => started.clone(),
        None => started.insert(start(&exchange, Ocalls(host))?).clone(),
    };
    Ok(Box::new(Inside {
        benchmark: Benchmark::prepare(guest, Choice::from_words([words[0], words[1]]))?,
        input: outside(exchange.input)?,
        output: outside(exchange.output)?,
        kernel,
    }))
}

struct Inside {
    benchmark: Benchmark,
    input: &'static [u8],
    output: &'static mut [u8],
    kernel: Rc<Enclave<Ocalls>>,
}

// SAFETY: the image is signed for one thread.
unsafe impl Send for Inside {}

impl Workload for Inside {
    fn run(&mut self, operations: u64) -> Result<()> {
        match operations {
            STAGE.. => self.benchmark.run(operations),
            _ => with_copies(self.input, self.output, || self.benchmark.run(operations)),
        }
    }

    /// The last evidence is how much memory the guest has mapped.
    fn answer(&mut self) -> Result<Answer> {
        let mut answer = self.benchmark.answer()?;
        let mapped_bytes = self.kernel.memory.borrow().mapped_bytes;
        answer.evidence.push(mapped_bytes.to_le_bytes().into());
        Ok(answer)
    }
}
