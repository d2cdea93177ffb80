//! Criterion's start leaves about 175 holes with 32 KiB in the heap. Small blocks come from those first,
//! which takes glibc up to 60% longer than a fresh heap does. So `cargo bench` times a used heap, as here.

use std::sync::Once;

use crate::black_box;

const HOLES: usize = 175;

pub(crate) fn leave_holes() {
    static ONCE: Once = Once::new();
    ONCE.call_once(|| {
        let mut freed = Vec::with_capacity(HOLES);
        for hole in 0..HOLES {
            freed.push(black_box(Vec::<u8>::with_capacity(24 + hole * 37 % 320)));
            std::mem::forget(black_box(Box::new(hole)));
        }
    });
}
