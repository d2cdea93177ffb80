//! Writes an output wherever its path leads, and never replaces a symbolic link or a device.
//!
//! | The path leads to | [`write()`] |
//! |---|---|
//! | A regular file, or nothing yet | Replaces it atomically: a reader sees the old content or the new |
//! | A file that cannot be replaced, such as a bind mount | Overwrites it in place |
//! | A pipe, a character device or an open descriptor (`/dev/stdout`) | Appends to it |

use std::fs::{self, File, Metadata, Permissions};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::{FileTypeExt, MetadataExt, PermissionsExt};
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, ensure};
use rustix::fs::{Access, PROC_SUPER_MAGIC, access, statfs};
use tempfile::NamedTempFile;

/// The kernel's limit on the symbolic links in one path.
const MAX_LINKS: usize = 40;

enum Target {
    /// A regular file at a path that is not a link, with its metadata if it exists.
    File(PathBuf, Option<Metadata>),
    Stream(PathBuf),
    Stdout,
    Stderr,
}

/// The folder that holds `path`; `.` for a bare name.
pub fn folder_of(path: &Path) -> &Path {
    path.parent()
        .filter(|parent| !parent.as_os_str().is_empty())
        .unwrap_or(Path::new("."))
}

pub fn create_folder_of(path: &Path) -> Result<()> {
    let folder = folder_of(path);
    fs::create_dir_all(folder)
        .with_context(|| format!("cannot create the folder {}", folder.display()))
}

/// Writes `content` to `path`, and creates its folder if necessary.
pub fn write(path: &Path, content: impl AsRef<[u8]>) -> Result<()> {
    let content = content.as_ref();
    with_target(path, |target| {
        match target {
            Target::File(file, old) => write_file(&file, old, content)?,
            Target::Stream(stream) => File::options()
                .append(true)
                .open(stream)?
                .write_all(content)?,
            // Opening these again would fail for a socket, and would not share a file's offset.
            Target::Stdout => io::stdout()
                .write_all(content)
                .and_then(|()| io::stdout().flush())?,
            Target::Stderr => io::stderr().write_all(content)?,
        }
        Ok(())
    })
}

/// Fails where [`write()`] would, except for a lack of space. Call it before a long measurement.
///
/// It creates the folder, but does not create, open or change the output itself.
pub fn check(path: &Path) -> Result<()> {
    with_target(path, |target| {
        match target {
            Target::File(file, None) => drop(draft_beside(&file)?),
            Target::Stream(stream) => access(&stream, Access::WRITE_OK)?,
            Target::File(_, Some(_)) | Target::Stdout | Target::Stderr => {}
        }
        Ok(())
    })
}

/// Whether [`write()`] appends to `path`. An output that is saved repeatedly must then be written
/// only once, at the end.
pub fn is_stream(path: &Path) -> bool {
    resolve(path).is_ok_and(|target| !matches!(target, Target::File(..)))
}

/// Whether writing to one path would destroy what was written to the other. Neither has to exist.
///
/// Two streams never do, so `/dev/null` may be named twice.
pub fn same_output(one: &Path, other: &Path) -> bool {
    let identity = |path| fs::metadata(path).map(|found| (found.dev(), found.ino()));
    match (resolve(one), resolve(other)) {
        (Ok(Target::File(one, None)), Ok(Target::File(other, None))) => {
            normalise(&one) == normalise(&other)
        }
        (Ok(Target::File(..)), _) | (_, Ok(Target::File(..))) => {
            let (one, other) = (identity(normalise(one)), identity(normalise(other)));
            one.is_ok() && one.ok() == other.ok()
        }
        _ => false,
    }
}

fn with_target(path: &Path, act: impl FnOnce(Target) -> Result<()>) -> Result<()> {
    let outcome = resolve(path).and_then(|target| {
        match &target {
            Target::File(file, None) => create_folder_of(file)?,
            // A rename would ignore that the file is read-only.
            Target::File(file, Some(_)) => access(file, Access::WRITE_OK)?,
            _ => {}
        }
        act(target)
    });
    outcome.with_context(|| format!("cannot write {}", path.display()))
}

fn resolve(path: &Path) -> Result<Target> {
    // The kernel follows the links first, so that its checks for loops and for other users' links apply.
    let found = match fs::metadata(path) {
        Ok(found) => Some(found),
        // The folder's own error names the cause better.
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            None
        }
        Err(error) => return Err(error.into()),
    };
    let kind = found.as_ref().map(Metadata::file_type);
    ensure!(
        !kind.is_some_and(|kind| kind.is_dir() || kind.is_block_device())
            && path.file_name().is_some()
            && !path.as_os_str().as_encoded_bytes().ends_with(b"/"),
        "it is a folder or a disk, not a regular file"
    );
    let mut path = path.to_owned();
    for _ in 0..MAX_LINKS {
        let Ok(next) = fs::read_link(&path) else {
            break;
        };
        let folder = folder_of(&path);
        if statfs(folder)?.f_type == PROC_SUPER_MAGIC {
            return descriptor(path);
        }
        path = folder.join(next);
    }
    ensure!(!kind.is_some_and(|kind| kind.is_socket()), "it is a socket");
    Ok(match kind {
        Some(kind) if !kind.is_file() => Target::Stream(path),
        _ => Target::File(path, found),
    })
}

/// A link in `/proc` stands for an open file. Its text is not a path that may be replaced.
fn descriptor(link: PathBuf) -> Result<Target> {
    // The link's own mode is the mode in which the file was opened.
    let writable = fs::symlink_metadata(&link)?.mode() & 0o200 != 0;
    ensure!(writable, "the descriptor is not open for writing");
    let ours = fs::canonicalize(folder_of(&link))?.starts_with(fs::canonicalize("/proc/self")?);
    Ok(if ours && link.ends_with("1") {
        Target::Stdout
    } else if ours && link.ends_with("2") {
        Target::Stderr
    } else {
        Target::Stream(link)
    })
}

/// The absolute path without links or `..`, even if its last components do not exist yet.
fn normalise(path: &Path) -> PathBuf {
    let mut normal = fs::canonicalize(".").unwrap_or_default();
    for component in path.components() {
        if component == Component::ParentDir {
            normal.pop();
        } else {
            normal.push(component);
            normal = fs::canonicalize(&normal).unwrap_or(normal);
        }
    }
    normal
}

fn draft_beside(file: &Path) -> io::Result<NamedTempFile> {
    tempfile::Builder::new()
        .prefix(".sgx-bench-")
        // The umask narrows this, as it does for any new file.
        .permissions(Permissions::from_mode(0o666))
        .tempfile_in(folder_of(file))
}

fn write_file(file: &Path, old: Option<Metadata>, content: &[u8]) -> io::Result<()> {
    use ErrorKind::{PermissionDenied, ReadOnlyFilesystem, ResourceBusy};
    let replaced = draft_beside(file).and_then(|mut draft| {
        if let Some(old) = &old {
            draft.as_file().set_permissions(old.permissions())?;
        }
        draft.write_all(content)?;
        draft.as_file().sync_data()?;
        draft.persist(file)?;
        Ok(())
    });
    match replaced {
        // The file is a mount point, or its folder is not writable. After any other error, such as
        // a full disk, the old content must survive.
        Err(error)
            if old.is_some()
                && matches!(
                    error.kind(),
                    ResourceBusy | PermissionDenied | ReadOnlyFilesystem
                ) =>
        {
            let mut file = File::options().write(true).open(file)?;
            file.write_all(content)?;
            file.set_len(content.len() as u64)?;
            file.sync_data()
        }
        other => other,
    }
}
