//! Metadata made up here, so that no SDK is needed. `signing.rs` reads what the real signer writes.

use std::fs;

use object::{Object, ObjectSection};
use sgx_bench_link::{Signature, compiler, run};

fn assembly(source: &str, flags: &[&str]) -> Vec<u8> {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("source.s"), format!("{source}\n")).unwrap();
    let arguments = ["-shared", "-nostdlib", "-o", "image", "source.s"];
    let mut command = compiler();
    run(command.args(arguments).args(flags).current_dir(&folder)).unwrap();
    fs::read(folder.path().join("image")).unwrap()
}

fn section_offset(elf: &[u8], name: &str) -> usize {
    let file = object::File::parse(elf).unwrap();
    file.section_by_name(name).unwrap().file_range().unwrap().0 as usize
}

#[track_caller]
fn assert_fails(result: anyhow::Result<Signature>, expected: &str) {
    let message = result.unwrap_err().to_string();
    assert!(message.contains(expected), "{message:?} lacks {expected:?}");
}

const NOTE: &str = r#"ret
.section .note.sgxmeta, "", @note
.long 13, 4096, 1
.asciz "sgx_metadata"
.fill 4096 + 3
.data
"#;
const SIMULATION: &str = ".globl g_global_data_sim\ng_global_data_sim: .quad 0";

fn patch(elf: &mut [u8], offset: usize, bytes: &[u8]) {
    let start = section_offset(elf, ".note.sgxmeta") + 25 + offset;
    elf[start..start + bytes.len()].copy_from_slice(bytes);
}

/// A heap of 16 + 48 pages that could grow by 100, and 1 + 1 + 3 threads with stacks of 6 + 2.
fn signed(extra: &str) -> Vec<u8> {
    let layout: [(u32, u32); 11] = [
        (1, 16),
        (2, 48),
        (3, 100),
        (7, 6),
        (8, 2),
        (4, 1),
        (7, 6),
        (8, 2),
        (4, 1),
        (0x1009, 3),
        (0x1013, 9),
    ];
    let mut elf = assembly(&format!("{NOTE}{extra}"), &["-s"]);
    patch(&mut elf, 0, &0x86a8_0294_635d_0e4c_u64.to_le_bytes());
    for (offset, value) in [
        (12, 3),
        (16, 4096),
        (32, 1),
        (1880, 2048),
        (1884, 32 * layout.len() as u32),
    ] {
        patch(&mut elf, offset, &value.to_le_bytes());
    }
    patch(&mut elf, 1024, &[0x0a; 32]);
    for (index, (kind, count)) in layout.into_iter().enumerate() {
        patch(
            &mut elf,
            2048 + 32 * index,
            &[kind.to_le_bytes(), count.to_le_bytes()].concat(),
        );
    }
    elf
}

#[test]
fn limits_are_summed_from_the_layout() {
    let expected = Signature {
        mrenclave: "0a".repeat(32),
        hardware: true,
        debug_allowed: true,
        heap_bytes: Some(64 * 4096),
        stack_bytes: Some(8 * 4096),
        threads: Some(5),
        threads_bound: true,
        misc_select: 1,
        thread_locals: false,
    };
    assert_eq!(Signature::read(&signed("")).unwrap(), expected);
}

#[test]
fn a_simulation_image_is_known_even_when_stripped() {
    let stripped = signed(SIMULATION);
    assert!(!Signature::read(&stripped).unwrap().hardware);
}

#[test]
fn an_enforced_debug_bit_forbids_debugging() {
    let mut elf = signed("");
    patch(&mut elf, 1008, &[2]);
    assert!(!Signature::read(&elf).unwrap().debug_allowed);
}

#[test]
fn an_unknown_version_yields_no_limits() {
    let mut elf = signed("");
    patch(&mut elf, 12, &[4]);
    let signature = Signature::read(&elf).unwrap();
    assert_eq!(
        (
            signature.heap_bytes,
            signature.stack_bytes,
            signature.threads
        ),
        (None, None, None)
    );
}

#[test]
fn each_failure_has_its_own_message() {
    assert_fails(Signature::read(&assembly("ret", &[])), "not an SGX enclave");
    assert_fails(Signature::read(&assembly(NOTE, &[])), "not signed");
    for (offset, cause) in [
        (0, "magic number"),
        (18, "larger than its section"),
        (1882, "layout table"),
    ] {
        let mut elf = signed("");
        patch(&mut elf, offset, &[0xff]);
        assert_fails(Signature::read(&elf), cause);
    }
}

#[test]
fn thread_locals_are_noticed() {
    let elf = signed(".section .tbss, \"awT\", @nobits\n.zero 8");
    assert!(Signature::read(&elf).unwrap().thread_locals);
}

#[test]
fn every_truncation_is_reported_and_no_damage_panics() {
    let original = signed("");
    for length in 0..original.len() {
        assert_fails(Signature::read(&original[..length]), "truncated");
    }
    let used: Vec<_> = (0..original.len())
        .filter(|&at| original[at] != 0)
        .collect();
    let mut random = fastrand::Rng::with_seed(3);
    let accepted = (0..3000).filter(|_| {
        let mut elf = original.clone();
        for _ in 0..random.usize(1..8) {
            elf[*random.choice(&used).unwrap() ^ random.usize(..4)] = random.u8(..);
        }
        Signature::read(&elf).is_ok()
    });
    assert!((300..2700).contains(&accepted.count()));
}
