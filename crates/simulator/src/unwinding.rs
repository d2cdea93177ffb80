//! Lets a profiler walk and name the frames of an enclave or a guest, which the dynamic loader knows nothing of.

use std::sync::{Arc, Mutex, PoisonError};

use nix::sys::signal::{SigSet, SigmaskHow, Signal};
use sgx_bench_image::Symbols;

type Loaded = Vec<(usize, Arc<Symbols>)>;

/// Where images have been loaded since [`enable`]. Samples are named later, so none is forgotten.
static LOADED: Mutex<Option<Loaded>> = Mutex::new(None);

unsafe extern "C" {
    fn __register_frame(tables: usize);
    fn __deregister_frame(tables: usize);
}

fn loaded() -> std::sync::MutexGuard<'static, Option<Loaded>> {
    LOADED.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Applies to the enclaves that are created from now on.
pub fn enable() {
    *loaded() = Some(Vec::new());
}

pub fn is_enabled() -> bool {
    loaded().is_some()
}

/// The function of an enclave or a guest that holds this address.
pub fn function_at(address: usize) -> Option<String> {
    let loaded = loaded();
    let mut images = loaded.as_ref()?.iter().rev();
    images.find_map(|(base, symbols)| {
        Some(
            symbols
                .function_at(address.checked_sub(*base)? as u64)?
                .into(),
        )
    })
}

/// The unwinder takes a lock, so a sample must not arrive while its tables change.
fn between_samples(change: impl FnOnce()) {
    let before = SigSet::from(Signal::SIGPROF).thread_swap_mask(SigmaskHow::SIG_BLOCK);
    change();
    let _ = before.and_then(|before| before.thread_set_mask());
}

pub struct Registration(Vec<usize>);

impl Registration {
    /// # Safety
    /// An image with unwind tables at these offsets is loaded at `base` until the value is dropped.
    pub unsafe fn if_wanted(base: usize, tables: &[usize], symbols: &Arc<Symbols>) -> Option<Self> {
        loaded().as_mut()?.push((base, symbols.clone()));
        let tables: Vec<_> = tables.iter().map(|table| base + table).collect();
        for &table in &tables {
            // SAFETY: the caller's promise. The link step ends each table with its mark.
            between_samples(|| unsafe { __register_frame(table) });
        }
        Some(Self(tables))
    }
}

impl Drop for Registration {
    fn drop(&mut self) {
        for &table in &self.0 {
            // SAFETY: it was registered, and is still mapped.
            between_samples(|| unsafe { __deregister_frame(table) });
        }
    }
}
