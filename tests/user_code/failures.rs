//! What fails alone, and what runs only natively.

use crate::common::{assert_fails, inside, measure, with_library};
use crate::support::result;

pub const FAILING: &str = include_str!("sources/failing.c");

#[test]
fn misbehaving_c_code_fails_alone_and_says_why() {
    let dir = with_library(FAILING);
    let (ran, record) = measure(&dir, &["--library", "lib.a", "--family", "own", "^[^l]"], 1);
    assert!(!(ran.out + &ran.err).contains('\x1b'));
    for name in ["fine", "needs_heap", "needs_stack"] {
        assert_eq!(inside(&record, name)["status"], "ok", "{name}");
    }
    for (name, word) in [
        ("crashes", "SIGSEGV at address 0x0 in `crashes`"),
        ("crashes_late", "in `crashes_late`"),
        (
            "misses_file",
            "/etc/passwd from `load_settings` in `misses_file`",
        ),
        ("exits", "exit(0)"),
        ("aborts", "last words"),
    ] {
        assert_fails(result(&record, &format!("{name}/native")), &[word]);
        assert_fails(
            inside(&record, name),
            &[if name == "crashes_late" {
                "crashed"
            } else {
                word
            }],
        );
    }
    for (name, words) in [
        ("crashes_inside", &["crashed"][..]),
        ("differs", &["wrong answer", "111", "222"]),
    ] {
        assert_eq!(
            result(&record, &format!("{name}/native"))["status"],
            "ok",
            "{name}"
        );
        assert_fails(inside(&record, name), words);
    }
}

#[test]
fn code_that_needs_more_than_our_enclave_gets_its_native_time_and_an_estimate() {
    let dir = with_library(include_str!("sources/unconfined.c"));
    let (ran, record) = measure(&dir, &["--library", "lib.a", "--family", "own"], 0);
    for (name, limit, seen) in [
        ("opens_socket", "has no sockets", "socket"),
        ("starts_thread", "starts no threads", "clone"),
        ("starts_process", "or processes", "wait4"),
        ("writes_file", "writes no files", "unlink"),
    ] {
        assert_eq!(
            result(&record, &format!("{name}/native"))["status"],
            "ok",
            "{name}"
        );
        let (refused, caller) = (inside(&record, name), format!("`{name}`"));
        let reason = refused["reason"].as_str().unwrap();
        assert!(
            ["sgx-bench's enclave", limit, &caller]
                .iter()
                .all(|words| reason.contains(words)),
            "{reason}"
        );
        assert!(refused["observed"].to_string().contains(seen), "{refused}");
        assert!(!refused.to_string().contains("sgx_bench::"), "{refused}");
    }
    assert!(ran.out.contains("Gramine"), "{}", ran.out);
    assert_eq!(dir.processes(), [""; 0]);
}

#[test]
fn an_endless_loop_fails_at_the_timeout() {
    let dir = with_library(FAILING);
    let (_, record) = measure(
        &dir,
        &["--library", "lib.a", "--timeout", "3s", "^loops/"],
        1,
    );
    assert_fails(inside(&record, "loops"), &["--timeout"]);
    assert_eq!(dir.processes(), [""; 0]);
}
