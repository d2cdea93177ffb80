//! A report reads every kind of input from a pipe, which can be read only once.

use std::io::Write;
use std::os::fd::AsRawFd;
use std::path::PathBuf;

use sgx_bench_report::report::{self, Options};

const HYPERFINE: &str = r#"{"results": [
  {"command": "./convert", "mean": 2.0, "times": [1.0, 3.0], "parameters": {"format": "png"}}
]}"#;

#[test]
fn every_kind_of_input_is_read_from_a_pipe() {
    for (content, expected) in [
        (include_str!("../data/format-1.json"), "AMD EPYC"),
        (
            include_str!("../../../series/tests/data/format-1.soak"),
            "epc_lifecycle/sim-builtin",
        ),
        (
            "# sgx-bench load: piped-load\n# Histogram\n000004 000007\n",
            "piped-load",
        ),
        ("piped-column\n2.08\n2.09\n", "piped-column"),
        (HYPERFINE, "./convert"),
    ] {
        let (reader, mut writer) = std::io::pipe().unwrap();
        let feeder = std::thread::spawn(move || writer.write_all(content.as_bytes()));
        let input = PathBuf::from(format!("/proc/self/fd/{}", reader.as_raw_fd()));
        let out = tempfile::tempdir().unwrap();
        let written = report::write(
            &[input],
            out.path(),
            Options {
                nanoseconds: true,
                ..Options::default()
            },
        )
        .unwrap();
        feeder.join().unwrap().unwrap();
        let page = std::fs::read_to_string(written.page).unwrap();
        assert!(page.contains(expected), "{expected}");
    }
}
