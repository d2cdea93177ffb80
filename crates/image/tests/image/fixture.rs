//! Builds ELF files with the system's C compiler, and takes them apart.

use std::fs;
use std::process::Command;

use anyhow::Result;
use object::{Object, ObjectSymbol};

pub const BRIDGES: &str = include_str!("sources/bridges.c");
pub const HANDWRITTEN: &str = include_str!("sources/handwritten.s");
pub const COMPILED: &str = include_str!("sources/compiled.c");

pub fn c(source: &str, flags: &[&str]) -> Vec<u8> {
    link("source.c", source, flags)
}

/// `source` is in Intel's syntax.
pub fn assembly(source: &str, flags: &[&str]) -> Vec<u8> {
    link(
        "source.s",
        &format!(".intel_syntax noprefix\n.text\n{source}\n"),
        flags,
    )
}

fn link(name: &str, source: &str, flags: &[&str]) -> Vec<u8> {
    let directory = tempfile::tempdir().unwrap();
    fs::write(directory.path().join(name), source).unwrap();
    run(Command::new("cc")
        .current_dir(&directory)
        .args([
            "-shared",
            "-fPIC",
            "-nostdlib",
            "-Wl,-z,noexecstack",
            "-o",
            "image",
            name,
        ])
        .args(flags));
    fs::read(directory.path().join("image")).unwrap()
}

pub fn run(command: &mut Command) {
    let output = command.output().unwrap();
    assert!(
        output.status.success(),
        "{command:?}: {}",
        String::from_utf8_lossy(&output.stderr)
    );
}

pub fn objcopy(elf: &[u8], flags: &[&str]) -> Vec<u8> {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, elf).unwrap();
    run(Command::new("objcopy").args(flags).arg(file.path()));
    fs::read(&file).unwrap()
}

/// The image as it is, and with ever less to go by. Its addresses stay the same.
pub fn strippings(elf: &[u8]) -> [(&'static str, Vec<u8>); 4] {
    let stripped = objcopy(elf, &["--strip-all"]);
    let no_unwind = objcopy(&stripped, &["-R", ".eh_frame", "-R", ".eh_frame_hdr"]);
    let mut no_sections = stripped.clone();
    no_sections[0x28..0x30].fill(0);
    no_sections[0x3c..0x40].fill(0);
    [
        ("whole", elf.to_vec()),
        ("stripped", stripped),
        ("without unwind entries", no_unwind),
        ("without section headers", no_sections),
    ]
}

pub fn address_of(elf: &[u8], name: &str) -> u64 {
    object::File::parse(elf)
        .unwrap()
        .symbol_by_name(name)
        .unwrap()
        .address()
}

#[track_caller]
pub fn assert_fails<T: std::fmt::Debug>(result: Result<T>, expected: &str) {
    let message = result.unwrap_err().to_string();
    assert!(message.contains(expected), "{message:?} lacks {expected:?}");
}
