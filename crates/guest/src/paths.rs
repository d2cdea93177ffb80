//! Which files a guest can see. The rule is the same on both sides, so that both do the same work.

use alloc::vec::Vec;

use syscalls::Sysno;

use crate::call::Call;
use crate::driver::Driver;

const WRITING: i32 = libc::O_WRONLY | libc::O_RDWR | libc::O_TRUNC;

/// The calls that only open a file or ask about one: with the path first, and after a folder's descriptor.
pub const CALLS: [&[Sysno]; 2] = {
    use Sysno::*;
    [
        &[open, stat, lstat, access, readlink],
        &[openat, newfstatat, statx, faccessat, faccessat2, readlinkat],
    ]
};

/// What a call's path leads to.
#[derive(PartialEq, Debug)]
pub enum Lookup {
    Absent,
    /// `/dev/random` or `/dev/urandom`.
    Random,
    /// `/dev/null`.
    Null,
    /// A file that may be read, with its whole path as a C string.
    Readable(Vec<u8>),
    /// The call would create a file, or write to one.
    Writing,
}

pub struct Paths {
    working_folder: Vec<u8>,
    readable: Vec<Vec<u8>>,
}

impl Call {
    /// Which argument is the path, if it is one of [`CALLS`].
    pub(crate) fn path_argument(&self) -> Option<usize> {
        let name = self.name()?;
        CALLS.iter().position(|calls| calls.contains(&name))
    }

    /// The guest can have opened no folder that it may not read.
    pub(crate) fn is_from_descriptor(&self) -> bool {
        self.path_argument() == Some(1) && self.arguments[0] as i32 != libc::AT_FDCWD
    }

    fn open_flags(&self) -> Option<i32> {
        let opens = matches!(self.name()?, Sysno::open | Sysno::openat);
        opens.then_some(self.arguments[self.path_argument()? + 1] as i32)
    }

    /// That path, unless the call is about a descriptor.
    pub fn path(&self) -> Option<&[u8]> {
        Some(self.text(self.path_argument()?)).filter(|path| !path.is_empty())
    }
}

/// The folders and the name in a path, without `.` and `..`.
fn components(path: &[u8]) -> Vec<&[u8]> {
    let mut kept = Vec::new();
    for component in path.split(|&byte| byte == b'/') {
        match component {
            b"" | b"." => {}
            b".." => _ = kept.pop(),
            name => kept.push(name),
        }
    }
    kept
}

impl Paths {
    pub fn of(driver: &Driver) -> Self {
        let [folders, ..] = driver.lists();
        let mut folders = folders.iter().map(|folder| folder.to_bytes().into());
        Self {
            working_folder: folders.next().unwrap_or_default(),
            readable: folders.collect(),
        }
    }

    pub fn working_folder(&self) -> &[u8] {
        &self.working_folder
    }

    /// `None` for a call without a path.
    pub fn look_up(&self, call: &Call) -> Option<Lookup> {
        Some(self.judge(call.path()?, call.is_from_descriptor(), call.open_flags()))
    }

    /// Whether a call is sure to be [`Lookup::Readable`]. It allocates nothing, which would slow the
    /// native side.
    #[cfg(feature = "native")]
    pub fn is_plain_read(&self, call: &Call) -> bool {
        let changes = WRITING | libc::O_CREAT;
        let is_below = |path: &[u8], folder: &Vec<u8>| {
            let rest = path.strip_prefix(&folder[..]);
            folder.len() > 1
                && rest.is_some_and(|rest| rest.first().is_none_or(|&byte| byte == b'/'))
        };
        call.path().is_some_and(|path| {
            let start = if path[0] == b'/' {
                path
            } else {
                &self.working_folder
            };
            call.open_flags().unwrap_or(0) & changes == 0
                && !path.windows(2).any(|pair| pair == b"..")
                && self.readable.iter().any(|folder| is_below(start, folder))
        })
    }

    fn judge(&self, path: &[u8], from_descriptor: bool, flags: Option<i32>) -> Lookup {
        let relative = !path.starts_with(b"/");
        let whole = match relative && !from_descriptor {
            true => [&self.working_folder, &b"/"[..], path].concat(),
            false => path.into(),
        };
        let names = components(&whole);
        // `realpath` asks about each folder on the way.
        let mut folders = self.readable.iter().map(|folder| components(folder));
        let visible = (relative && from_descriptor)
            || folders.any(|folder| {
                names.starts_with(&folder) || (flags.is_none() && folder.starts_with(&names))
            });
        match (&names[..], flags.unwrap_or(0)) {
            ([b"dev", b"random" | b"urandom"], _) => Lookup::Random,
            ([b"dev", b"null"], _) => Lookup::Null,
            (_, flags)
                if flags & libc::O_CREAT != 0 || flags & libc::O_TMPFILE == libc::O_TMPFILE =>
            {
                Lookup::Writing
            }
            _ if !visible => Lookup::Absent,
            (_, flags) if flags & WRITING != 0 => Lookup::Writing,
            _ => Lookup::Readable([&whole[..], &[0]].concat()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_workspace_is_visible_and_nothing_may_be_written() {
        let paths = Paths {
            working_folder: b"/shop/cart".into(),
            readable: [b"/shop".into()].into(),
        };
        let readable = |path: &str| Lookup::Readable([path.as_bytes(), &[0]].concat());
        for (path, flags, expected) in [
            ("items.json", Some(0), readable("/shop/cart/items.json")),
            ("../data/./a", Some(0), readable("/shop/cart/../data/./a")),
            ("../../etc/passwd", Some(0), Lookup::Absent),
            ("/shopping/list", Some(0), Lookup::Absent),
            ("/", None, readable("/")),
            ("/", Some(0), Lookup::Absent),
            ("/dev/tty", Some(libc::O_RDWR), Lookup::Absent),
            (
                "/dev/null",
                Some(libc::O_WRONLY | libc::O_CREAT),
                Lookup::Null,
            ),
            ("items.json", Some(libc::O_RDWR), Lookup::Writing),
            ("/tmp/new", Some(libc::O_CREAT), Lookup::Writing),
        ] {
            assert_eq!(
                paths.judge(path.as_bytes(), false, flags),
                expected,
                "{path}"
            );
        }
    }
}
