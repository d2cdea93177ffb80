//! Outputs that are links, pipes, descriptors and mount points. All of them are in a temporary folder.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::fs::{FileTypeExt, PermissionsExt, symlink};
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use sgx_bench_text::atomic::{check, is_stream, same_output, write};
use tempfile::TempDir;

const CHILD_OUTPUT: &str = "ATOMIC_TEST_OUTPUT";

struct Folder(TempDir);

impl Folder {
    fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    fn at(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn link(&self, name: &str, target: impl AsRef<Path>) -> PathBuf {
        symlink(target, self.at(name)).unwrap();
        self.at(name)
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.at(name)).unwrap()
    }

    fn entries(&self) -> usize {
        fs::read_dir(&self.0).unwrap().count()
    }
}

/// Runs [`child`] on `output`, as the last arguments of `command`.
fn run_child(command: &mut Command, output: &Path) {
    command.arg(std::env::current_exe().unwrap());
    command.args(["--ignored", "--exact", "child", "--nocapture"]);
    assert!(
        command
            .env(CHILD_OUTPUT, output)
            .status()
            .unwrap()
            .success()
    );
}

#[test]
#[ignore = "other tests run it in a process of its own"]
fn child() {
    if let Some(output) = std::env::var_os(CHILD_OUTPUT) {
        check(output.as_ref()).unwrap();
        print!("before,");
        write(output.as_ref(), "content").unwrap();
        println!(",after");
    }
}

#[test]
fn links_are_written_through_even_if_they_dangle() {
    let folder = Folder::new();
    folder.link("inner", "new/file");
    let link = folder.link("outer", "inner");
    check(&link).unwrap();
    assert_eq!(fs::read_dir(folder.at("new")).unwrap().count(), 0);
    for content in ["the first", "second"] {
        write(&link, content).unwrap();
        assert_eq!(folder.read("new/file"), content);
        assert!(link.is_symlink() && folder.at("inner").is_symlink() && !is_stream(&link));
    }
}

#[test]
fn a_file_is_replaced_atomically_and_keeps_its_mode() {
    let folder = Folder::new();
    let path = folder.at("file");
    write(&path, "old").unwrap();
    fs::set_permissions(&path, fs::Permissions::from_mode(0o600)).unwrap();
    let reader = File::open(&path).unwrap();
    write(&path, "new").unwrap();
    assert_eq!(std::io::read_to_string(reader).unwrap(), "old");
    assert_eq!((folder.read("file"), folder.entries()), ("new".into(), 1));
    assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, 0o600);
}

#[test]
fn a_link_to_standard_output_writes_in_order_to_whatever_that_is() {
    let folder = Folder::new();
    let link = folder.link("link", "/proc/self/fd/1");
    let file = File::create(folder.at("file")).unwrap();
    let deleted = File::create(folder.at("deleted")).unwrap();
    let (pipe, socket) = (std::io::pipe().unwrap(), UnixStream::pair().unwrap());
    let cases: [(Box<dyn Read>, Stdio); 4] = [
        (
            Box::new(File::open(folder.at("file")).unwrap()),
            file.into(),
        ),
        (
            Box::new(File::open(folder.at("deleted")).unwrap()),
            deleted.into(),
        ),
        (Box::new(pipe.0), pipe.1.into()),
        (Box::new(socket.0), OwnedFd::from(socket.1).into()),
    ];
    fs::remove_file(folder.at("deleted")).unwrap();
    for (reader, stdout) in cases {
        run_child(Command::new("env").stdout(stdout), &link);
        let printed = std::io::read_to_string(reader).unwrap();
        assert!(printed.contains("before,content,after"), "{printed}");
        assert!(link.is_symlink() && folder.entries() == 2);
    }
}

#[test]
fn another_descriptor_is_appended_to_unless_it_is_read_only() {
    let folder = Folder::new();
    let to = |name, file: &File| folder.link(name, format!("/proc/self/fd/{}", file.as_raw_fd()));
    let mut writable = File::create(folder.at("file")).unwrap();
    writable.write_all(b"old,").unwrap();
    let link = to("writable", &writable);
    write(&link, "new").unwrap();
    assert!(is_stream(&link) && same_output(&link, &folder.at("file")));

    let read_only = File::open(folder.at("file")).unwrap();
    let error = write(&to("read-only", &read_only), "lost").unwrap_err();
    assert!(format!("{error:#}").contains("not open for writing"));
    assert_eq!(folder.read("file"), "old,new");
}

#[test]
fn a_named_pipe_is_not_opened_by_the_check_and_stays_a_pipe() {
    let folder = Folder::new();
    let pipe = folder.at("pipe");
    assert!(
        Command::new("mkfifo")
            .arg(&pipe)
            .status()
            .unwrap()
            .success()
    );
    // Opening it would block, because it has no reader yet.
    check(&pipe).unwrap();
    std::thread::scope(|scope| {
        let reader = scope.spawn(|| folder.read("pipe"));
        write(&pipe, "content").unwrap();
        assert_eq!(reader.join().unwrap(), "content");
    });
    assert!(is_stream(&pipe) && pipe.metadata().unwrap().file_type().is_fifo());
    assert!(!same_output(&pipe, &pipe));
}

#[test]
fn a_bind_mounted_file_is_overwritten_in_place() {
    let unshare = || {
        let mut command = Command::new("unshare");
        command
            .args(["--map-root-user", "--mount"])
            .stdout(Stdio::null());
        command
    };
    if !unshare()
        .arg("true")
        .status()
        .is_ok_and(|status| status.success())
    {
        eprintln!("skipped: this user cannot create a mount namespace");
        return;
    }
    // A container's root folder may be read-only, so that no draft can be written beside the file.
    for mode in ["rw", "ro"] {
        let folder = Folder::new();
        write(&folder.at("source"), "longer, old content").unwrap();
        write(&folder.at("root/mounted"), "").unwrap();
        let script = format!(
            "mount --bind root root && mount --bind source root/mounted \
             && mount -o remount,bind,{mode} root && exec \"$@\""
        );
        run_child(
            unshare()
                .current_dir(&folder.0)
                .args(["sh", "-c", &script, "sh"]),
            &folder.at("root/mounted"),
        );
        assert_eq!(folder.read("source"), "content");
        assert_eq!(fs::read_dir(folder.at("root")).unwrap().count(), 1);
    }
}

#[test]
fn the_check_refuses_what_cannot_be_written() {
    let folder = Folder::new();
    write(&folder.at("file"), "kept").unwrap();
    for (path, cause) in [
        (folder.at(""), "not a regular file"),
        (folder.at("new/"), "not a regular file"),
        (folder.at("file/below"), "cannot create the folder"),
        (folder.link("loop", "loop"), "symbolic links"),
        (
            folder.link("closed", "/proc/self/fd/987654"),
            "No such file",
        ),
        (folder.at(&"x".repeat(300)), "too long"),
    ] {
        for outcome in [check(&path), write(&path, "content")] {
            let message = format!("{:#}", outcome.unwrap_err());
            assert!(message.contains(cause), "{message}");
        }
    }
    assert_eq!((folder.read("file"), folder.entries()), ("kept".into(), 3));
}

#[test]
fn two_names_of_one_output_are_recognised_before_and_after_it_exists() {
    let folder = Folder::new();
    let file = folder.at("file");
    let names = [
        folder.at("./file"),
        folder.at("absent/../file"),
        folder.link("link", "file"),
        folder.link("here", ".").join("file"),
    ];
    for _ in 0..2 {
        for name in &names {
            assert!(
                same_output(&file, name) && same_output(name, &file),
                "{name:?}"
            );
            assert!(!same_output(name, &folder.at("other")), "{name:?}");
        }
        write(&file, "content").unwrap();
    }
}
