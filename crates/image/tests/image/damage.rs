//! No input may panic.

use anyhow::Result;
use sgx_bench_image::{Symbols, audit, check_indexes};

use crate::fixture::{self, BRIDGES, COMPILED, HANDWRITTEN, assert_fails, objcopy};

fn read_every_way(elf: &[u8]) -> [Result<()>; 3] {
    [
        audit(elf).map(drop),
        Symbols::read(elf).map(drop),
        check_indexes(elf, &["open", "run"], &["host_empty", "host_write"]),
    ]
}

#[track_caller]
fn assert_all_fail(elf: &[u8], expected: &str) {
    for result in read_every_way(elf) {
        assert_fails(result, expected);
    }
}

#[test]
fn other_files_are_refused() {
    assert_all_fail(b"", "not an ELF file");
    assert_all_fail(b"#!/bin/sh\n", "not an ELF file");
    assert_all_fail(&fixture::c(COMPILED, &["-c"]), "object file");
    let elf = fixture::c(COMPILED, &[]);
    // 32-bit, big-endian, AArch64.
    for (offset, value) in [(4, 1), (5, 2), (18, 183)] {
        let mut other = elf.clone();
        other[offset] = value;
        assert_all_fail(&other, "not an x86-64 ELF file");
    }
}

#[test]
fn a_file_of_debug_information_is_not_reported_clean() {
    let elf = objcopy(&fixture::c(COMPILED, &["-g"]), &["--only-keep-debug"]);
    assert_fails(audit(&elf), "holds no code");
}

#[test]
fn every_truncation_is_reported() {
    let elf = fixture::assembly("ret", &[]);
    for length in 4..elf.len() {
        assert_all_fail(&elf[..length], "truncated");
    }
}

#[test]
fn mutated_images_never_panic() {
    const EXTREMES: [u64; 6] = [
        0,
        1,
        u32::MAX as u64,
        i64::MAX as u64,
        u64::MAX - 7,
        u64::MAX,
    ];
    let images = [
        fixture::c(BRIDGES, &["-O2"]),
        fixture::strippings(&fixture::c(COMPILED, &["-O2"]))[3]
            .1
            .clone(),
        fixture::assembly(HANDWRITTEN, &["-Wl,-z,pack-relative-relocs"]),
    ];
    let mut random = fastrand::Rng::with_seed(3);
    let (mut accepted, mut refused) = (0, 0);
    for original in images {
        // Most of a small image is padding, where a change would test nothing.
        let used: Vec<_> = (0..original.len() - 8)
            .filter(|&offset| original[offset] != 0)
            .collect();
        for _ in 0..3000 {
            let mut elf = original.clone();
            for _ in 0..random.usize(1..8) {
                let offset = *random.choice(&used).unwrap();
                if random.bool() {
                    elf[offset] = random.u8(..);
                } else {
                    elf[offset & !7..][..8]
                        .copy_from_slice(&random.choice(EXTREMES).unwrap().to_le_bytes());
                }
            }
            for result in read_every_way(&elf) {
                *if result.is_ok() {
                    &mut accepted
                } else {
                    &mut refused
                } += 1;
            }
        }
    }
    assert!(
        accepted > 5000 && refused > 5000,
        "{accepted} accepted, {refused} refused"
    );
}
