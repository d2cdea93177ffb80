//! Shows how much of a ratio comes from the enclave's allocator. Run it with
//! `sgx-bench run --crate examples/rust --example allocation`.
//!
//! Both benchmarks parse and print the same JSON. The second takes its memory from an arena, so it never
//! calls `malloc`, and what is left of the gap comes from `memcpy` and `memcmp`.

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use serde_json::{json, Value};

const ARENA_BYTES: usize = 1 << 20;
/// The value of `USED` while the arena is not in use.
const CLOSED: usize = usize::MAX;

#[repr(align(4096))]
struct Arena([u8; ARENA_BYTES]);

static mut ARENA: Arena = Arena([0; ARENA_BYTES]);
static USED: AtomicUsize = AtomicUsize::new(CLOSED);

struct Switch;

// SAFETY: a benchmark has one thread. The arena hands out aligned parts that do not overlap, and
// `with_arena` neither frees an older block nor lets a block of the arena outlive it.
unsafe impl GlobalAlloc for Switch {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        let start = match USED.load(Relaxed) {
            CLOSED => return System.alloc(layout),
            used => used.next_multiple_of(layout.align()),
        };
        if start + layout.size() > ARENA_BYTES {
            return std::ptr::null_mut();
        }
        USED.store(start + layout.size(), Relaxed);
        (&raw mut ARENA.0).cast::<u8>().add(start)
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        if USED.load(Relaxed) == CLOSED {
            System.dealloc(block, layout)
        }
    }
}

#[global_allocator]
static ALLOCATOR: Switch = Switch;

fn with_arena(work: impl FnOnce() -> usize) -> usize {
    USED.store(0, Relaxed);
    let result = work();
    USED.store(CLOSED, Relaxed);
    result
}

fn document(users: usize) -> String {
    let user = |id| json!({ "id": id, "name": format!("user {id}"), "roles": ["read", "write"] });
    Value::Array((0..users).map(user).collect()).to_string()
}

fn round_trip(document: &str) -> usize {
    let value: Value = serde_json::from_str(document).expect("the document is JSON");
    value.to_string().len()
}

#[sgx_bench_api::bench(sizes = [1, 50], batch = 64, check)]
fn json_with_malloc(users: usize) -> impl FnMut() -> usize {
    let document = document(users);
    move || round_trip(&document)
}

#[sgx_bench_api::bench(sizes = [1, 50], batch = 64, check)]
fn json_with_arena(users: usize) -> impl FnMut() -> usize {
    let document = document(users);
    move || with_arena(|| round_trip(&document))
}
