//! Lets a profiler walk and name the frames inside an enclave, which the dynamic loader knows nothing of.

use std::sync::{Arc, Mutex, PoisonError};

use nix::sys::signal::{SigSet, SigmaskHow, Signal};

use crate::image::Image;

type Loaded = Vec<(usize, Arc<Image>)>;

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

/// The function inside an enclave that holds this address.
pub fn function_at(address: usize) -> Option<String> {
    let holds =
        |(base, image): &&(usize, Arc<Image>)| (*base..base + image.bytes.len()).contains(&address);
    let loaded = loaded();
    let (base, image) = loaded.as_ref()?.iter().rev().find(holds)?;
    Some(
        image
            .function_at(address - base)
            .unwrap_or("[enclave]")
            .into(),
    )
}

/// The unwinder takes a lock, so a sample must not arrive while its tables change.
fn between_samples(change: impl FnOnce()) {
    let before = SigSet::from(Signal::SIGPROF).thread_swap_mask(SigmaskHow::SIG_BLOCK);
    change();
    let _ = before.and_then(|before| before.thread_set_mask());
}

pub(crate) struct Registration(usize);

impl Registration {
    /// # Safety
    /// The image is loaded at `base` until the value is dropped.
    pub(crate) unsafe fn if_wanted(base: usize, image: &Arc<Image>) -> Option<Self> {
        loaded().as_mut()?.push((base, image.clone()));
        let tables = base + image.unwind_tables?;
        // SAFETY: the tables are in the loaded image, and the link step ends them with their mark.
        between_samples(|| unsafe { __register_frame(tables) });
        Some(Self(tables))
    }
}

impl Drop for Registration {
    fn drop(&mut self) {
        // SAFETY: they were registered, and are still mapped.
        between_samples(|| unsafe { __deregister_frame(self.0) });
    }
}
