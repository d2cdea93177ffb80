//! A user's Rust benchmarks, which a test copies into a crate. They use the stock `std` alone.

#![forbid(unsafe_op_in_unsafe_fn)]

use std::cell::Cell;
use std::collections::{BTreeSet, HashMap};
use std::hint::black_box;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, OnceLock};
use std::time::Instant;

use sgx_bench_api::bench;

static CONSTRUCTED: AtomicU64 = AtomicU64::new(0);

extern "C" fn construct() {
    CONSTRUCTED.fetch_add(7, Ordering::Relaxed);
}

#[used]
#[unsafe(link_section = ".init_array")]
static CONSTRUCTOR: extern "C" fn() = construct;

thread_local!(static CALLS: Cell<u64> = const { Cell::new(3) });

#[bench(check)]
fn standard_library() -> impl FnMut() -> String {
    static TOTAL: Mutex<u64> = Mutex::new(3);
    static NAME: OnceLock<String> = OnceLock::new();
    let squares: HashMap<u32, f64> = (0..50)
        .map(|n| (n, f64::from(n).powf(black_box(2.5))))
        .collect();
    move || {
        let mut total = TOTAL.lock().unwrap();
        assert_eq!(
            CALLS.replace(*total + 1),
            *total,
            "a thread-local outlives an ECALL"
        );
        *total += 1;
        assert_eq!(CONSTRUCTED.load(Ordering::Relaxed), 7);
        assert!(is_x86_feature_detected!("sse2"));
        let keys: BTreeSet<_> = squares.keys().collect();
        format!(
            "{} {:?} {}",
            NAME.get_or_init(|| "name".into()),
            squares[&7].sin(),
            keys.len()
        )
    }
}

#[bench(batch = 4)]
fn talks() -> impl FnMut() -> Instant {
    || {
        println!("a line from the benchmark");
        Instant::now()
    }
}

#[bench(sizes = [16, 4 * 1024], bytes = size, input = size)]
fn copies(size: usize) -> impl FnMut() -> Vec<u8> {
    let bytes = vec![1; size];
    move || bytes.clone()
}

#[bench]
fn panics() -> impl FnMut() {
    || panic!("on both sides")
}

#[bench]
fn panics_inside() -> impl FnMut() {
    || assert!(std::process::id() != 1, "only in the enclave")
}

#[inline(never)]
fn load_settings() -> usize {
    std::fs::read("/etc/passwd").unwrap().len()
}

#[bench]
fn reads_file() -> impl FnMut() -> usize {
    load_settings
}

#[bench]
fn starts_thread() -> impl FnMut() {
    || std::thread::spawn(|| ()).join().unwrap()
}
