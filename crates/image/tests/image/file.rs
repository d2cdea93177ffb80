use std::fs::{self, File};
use std::process::Command;

use sgx_bench_image::read;

use crate::fixture::{assert_fails, run};

#[test]
fn a_regular_file_is_read_whole() {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, b"bytes").unwrap();
    assert_eq!(read(file.path()).unwrap(), b"bytes");
}

#[test]
fn errors_name_the_file_and_the_cause() {
    let directory = tempfile::tempdir().unwrap();
    let path = |name| directory.path().join(name);
    fs::create_dir(path("folder")).unwrap();
    run(Command::new("mkfifo").arg(path("fifo")));
    File::create(path("huge"))
        .unwrap()
        .set_len((1 << 30) + 1)
        .unwrap();

    assert_fails(read(&path("missing")), "missing: No such file");
    assert_fails(read(&path("folder")), "folder: it is a directory");
    assert_fails(read(&path("fifo")), "fifo: it is a pipe");
    assert_fails(
        read(&path("huge")),
        "huge: the file is larger than the limit of 1 GiB",
    );
}
