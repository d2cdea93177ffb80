//! A live enclave, and its ECALLs as safe functions. Statuses become errors here.

use std::ffi::c_void;
use std::mem::ManuallyDrop;
use std::path::Path;
use std::ptr::null_mut;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Context, Result, anyhow, ensure};
use sgx_bench_boundary::{Buffer, CpuFeatures, Ecall, FAILED, PROTOCOL_VERSION, Query, Scalars};
use sgx_bench_outside::System;
use sgx_bench_workloads::switchless::Mailbox;
use sgx_types::sgx_misc_attribute_t;
use sgx_urts::SgxEnclave;

use super::{ocalls, status, urts};
use crate::callee::Callee;
use crate::fault_handler;
use crate::timing::{BYTES_IN, BYTES_OUT, ECALLS, count};
use sgx_bench_simulator as simulator;

/// More than the largest histogram, so that a wrong length is not taken for one.
const MOST_ANSWER_BYTES: u64 = 64 << 20;

/// It destroys its enclave on drop.
pub struct Handle {
    enclave: ManuallyDrop<SgxEnclave>,
    ecall: fault_handler::Ecall,
    features: CpuFeatures,
    system: &'static System,
    /// Whether an ECALL was cut short by a fault.
    abandoned: AtomicBool,
}

impl Handle {
    pub fn create(
        image: &Path,
        debug: bool,
        system: &'static System,
        features: CpuFeatures,
    ) -> Result<Self> {
        let enclave = SgxEnclave::create(
            image,
            debug.into(),
            &mut [0; 1024],
            &mut 0,
            &mut sgx_misc_attribute_t::default(),
        );
        let enclave = enclave
            .map_err(|_| urts::take_failure())
            .context("cannot create the enclave")?;
        Ok(Self {
            enclave: ManuallyDrop::new(enclave),
            ecall: urts::ecall(),
            features,
            system,
            abandoned: false.into(),
        })
    }

    /// Checks the protocol's version, hands the CPU's features in, and returns the XFRM.
    pub fn greet(&self) -> Result<u64> {
        let version = self.query(Ecall::Version)?;
        ensure!(
            version == PROTOCOL_VERSION,
            "the image speaks protocol {version}, and this sgx-bench {PROTOCOL_VERSION}: build it again from this version"
        );
        self.send(Ecall::Start, 0, &self.features.to_bytes())
    }

    pub fn workloads(&self) -> Result<Vec<String>> {
        Ok(String::from_utf8_lossy(&self.fetch(Ecall::Workloads, 0)?)
            .lines()
            .map(String::from)
            .collect())
    }

    fn query(&self, ecall: Ecall) -> Result<u64> {
        // SAFETY: the frame holds no pointer.
        unsafe { self.with_frame(ecall, Query::default()) }
    }

    #[inline]
    pub fn run(&self, slot: u64, operations: u64) -> Result<u64> {
        // SAFETY: the EDL gives this ECALL two numbers.
        unsafe { self.scalars(Ecall::Run, slot, operations) }
    }

    pub fn release(&self, slot: u64) -> Result<u64> {
        // SAFETY: the EDL gives this ECALL two numbers.
        unsafe { self.scalars(Ecall::Release, slot, 0) }
    }

    /// # Safety
    /// The ECALL takes two numbers, and no pointer.
    #[inline]
    unsafe fn scalars(&self, ecall: Ecall, first: u64, second: u64) -> Result<u64> {
        // SAFETY: the caller's promise.
        unsafe {
            self.with_frame(
                ecall,
                Scalars {
                    result: 0,
                    first,
                    second,
                },
            )
        }
    }

    /// For an ECALL with an `[in]` buffer.
    pub fn send(&self, ecall: Ecall, argument: u64, data: &[u8]) -> Result<u64> {
        assert!(matches!(
            ecall,
            Ecall::Start | Ecall::Prepare | Ecall::BufferIn
        ));
        count(&BYTES_IN, data.len() as u64);
        // SAFETY: the length goes with the buffer, which these ECALLs only read.
        unsafe {
            self.with_frame(
                ecall,
                Buffer {
                    result: 0,
                    argument,
                    data: data.as_ptr().cast_mut(),
                    length: data.len(),
                },
            )
        }
    }

    fn receive(&self, ecall: Ecall, argument: u64, data: &mut [u8]) -> Result<u64> {
        assert!(matches!(
            ecall,
            Ecall::Workloads | Ecall::Answer | Ecall::BufferOut
        ));
        count(&BYTES_OUT, data.len() as u64);
        // SAFETY: these ECALLs take a buffer and its length.
        unsafe {
            self.with_frame(
                ecall,
                Buffer {
                    result: 0,
                    argument,
                    data: data.as_mut_ptr(),
                    length: data.len(),
                },
            )
        }
    }

    /// For an ECALL that fills an `[out]` buffer and returns the length needed.
    pub fn fetch(&self, ecall: Ecall, argument: u64) -> Result<Vec<u8>> {
        let mut data = vec![0; 2048];
        for _ in 0..2 {
            let needed = self.receive(ecall, argument, &mut data)?;
            ensure!(
                needed <= MOST_ANSWER_BYTES,
                "the enclave's reply of {needed} bytes is too long"
            );
            let fitted = needed as usize <= data.len();
            data.resize(needed as usize, 0);
            if fitted {
                return Ok(data);
            }
        }
        Err(anyhow!("the enclave's reply keeps growing"))
    }

    /// # Safety
    /// `F` is the ECALL's frame, which starts with its result, and its buffer is valid.
    #[inline]
    pub unsafe fn with_frame<F>(&self, ecall: Ecall, mut frame: F) -> Result<u64> {
        let frame = &raw mut frame;
        // SAFETY: the caller's promise.
        match unsafe {
            self.call(ecall as i32, frame.cast())
                .map(|()| frame.cast::<u64>().read())?
        } {
            FAILED => Err(self.failure(None)),
            result => Ok(result),
        }
    }

    /// # Safety
    /// Whatever the enclave may read or write through the frame is valid.
    #[inline]
    pub unsafe fn call(&self, index: i32, frame: *mut c_void) -> Result<()> {
        if self.abandoned.load(Ordering::Relaxed) {
            return Err(anyhow!(status::describe(status::CRASHED)));
        }
        count(&ECALLS, 1);
        ocalls::SYSTEM.set(Some(self.system));
        // SAFETY: the caller's promise, and the enclave lives as long as `self`.
        match unsafe {
            fault_handler::ecall(
                self.ecall,
                self.builtin(),
                self.enclave.geteid(),
                index,
                (&raw const ocalls::TABLE).cast(),
                frame,
            )
        } {
            status::SUCCESS => Ok(()),
            other => Err(self.failure(Some(other))),
        }
    }

    pub fn builtin(&self) -> Option<&simulator::Enclave> {
        // SAFETY: the enclave lives as long as `self`.
        unsafe { urts::builtin(self.enclave.geteid()) }
    }

    /// Gathers all that is known of why the calling thread's ECALL failed.
    #[cold]
    fn failure(&self, status: Option<u32>) -> anyhow::Error {
        let (mut causes, fault) = (ocalls::take_causes(), fault_handler::take_fault());
        self.abandoned.fetch_or(fault.is_some(), Ordering::Relaxed);
        // After a panic has told its cause, the fault is only the abort.
        if causes.is_empty() {
            causes.push(match (fault, self.builtin()) {
                (Some(fault), Some(builtin)) => {
                    format!(
                        "the enclave crashed with {}: {}",
                        fault.signal,
                        builtin.explain_fault(fault.registers.rip as usize, fault.address)
                    )
                }
                (Some(fault), None) => format!("the enclave crashed with {}", fault.signal),
                (None, _) => status.map_or("the enclave gave no cause".into(), status::describe),
            });
        }
        let heap = self
            .builtin()
            .and_then(|builtin| builtin.explain_heap(fault.is_some()));
        causes.extend(heap);
        anyhow!(causes.join(": "))
    }
}

impl Drop for Handle {
    fn drop(&mut self) {
        // Intel's runtime may still hold the locks of an abandoned ECALL, and would wait for ever.
        if self.builtin().is_some() || !*self.abandoned.get_mut() {
            // SAFETY: it is not used again.
            unsafe { ManuallyDrop::drop(&mut self.enclave) }
        }
    }
}

impl Callee for Handle {
    #[inline]
    fn empty(&self) -> Result<()> {
        // SAFETY: this ECALL has no frame.
        unsafe { self.call(Ecall::Empty as i32, null_mut()) }
    }

    fn empty_count(&self) -> Result<u64> {
        self.query(Ecall::EmptyCount)
    }

    fn buffer_in(&self, stamp: u64, data: &[u8]) -> Result<u64> {
        self.send(Ecall::BufferIn, stamp, data)
    }

    fn buffer_out(&self, stamp: u64, data: &mut [u8]) -> Result<()> {
        self.receive(Ecall::BufferOut, stamp, data).map(drop)
    }

    fn switchless(&self, calls: u64, mailbox: &Mailbox) -> Result<u64> {
        let data = std::ptr::from_ref(mailbox).cast_mut().cast();
        // SAFETY: the mailbox outlives the call, and the enclave uses it only as the atomic that it is.
        unsafe {
            self.with_frame(
                Ecall::Switchless,
                Buffer {
                    result: 0,
                    argument: calls,
                    data,
                    length: size_of::<Mailbox>(),
                },
            )
        }
    }
}
