//! Which kind of file each path would be under Gramine.

use std::path::{Path, PathBuf};

use sgx_bench_estimate::gramine::Target;
use sgx_bench_record::program::{FileKind, Program, Resource, ResourceKind};

const SYSTEM_FOLDERS: [&str; 9] = [
    "/bin", "/etc", "/lib", "/lib64", "/nix", "/opt", "/sbin", "/snap", "/usr",
];

pub struct Files<'a> {
    program: &'a Program,
    /// What is only read from these folders is trusted.
    trusted_folders: Vec<PathBuf>,
}

impl<'a> Files<'a> {
    pub fn of(program: &'a Program) -> Self {
        let mut trusted_folders: Vec<PathBuf> = SYSTEM_FOLDERS.map(PathBuf::from).into();
        let programs = program
            .activity
            .resources
            .iter()
            .filter(|file| file.is_program);
        for folder in programs.filter_map(|file| Path::new(&file.name).parent()) {
            trusted_folders.push(folder.to_owned());
            if folder.ends_with("bin") {
                trusted_folders
                    .extend(["lib", "lib64", "share"].map(|name| folder.with_file_name(name)));
            }
        }
        Self {
            program,
            trusted_folders,
        }
    }

    pub fn target(&self, resource: &Resource) -> Target {
        match resource.kind {
            ResourceKind::Process => Target::Process,
            ResourceKind::File => match self.kind(resource) {
                FileKind::Allowed => Target::Allowed,
                FileKind::Trusted => Target::Trusted,
                FileKind::Encrypted => Target::Encrypted,
                FileKind::Tmpfs => Target::Tmpfs,
            },
            ResourceKind::Pseudo => Target::Pseudo,
            ResourceKind::Stream => Target::Stream,
            ResourceKind::Pipe | ResourceKind::UnixSocket => Target::Pipe,
            ResourceKind::Network => Target::Network,
            ResourceKind::Eventfd => Target::Eventfd,
        }
    }

    /// The most that the files on tmpfs held at a time.
    pub fn tmpfs_bytes(&self) -> f64 {
        let resources = self.program.activity.resources.iter();
        let on_tmpfs = resources.filter(|file| self.target(file) == Target::Tmpfs);
        let bytes = |file: &Resource| {
            let folder = Path::new(&file.name).parent();
            match folder.and_then(|folder| self.program.manifest.kind_of(folder)) {
                Some(FileKind::Tmpfs) => file.held_bytes,
                _ => file.held_bytes.max(file.size_bytes),
            }
        };
        on_tmpfs.map(|file| bytes(file) as f64).sum()
    }

    pub fn kind(&self, file: &Resource) -> FileKind {
        let path = Path::new(&file.name);
        let is_program_file = file.is_code
            || self
                .trusted_folders
                .iter()
                .any(|folder| path.starts_with(folder));
        match self.program.manifest.kind_of(path) {
            // A tmpfs starts empty, so it cannot hold the program.
            Some(FileKind::Tmpfs) if file.is_code && !file.is_written => FileKind::Trusted,
            Some(kind) => kind,
            None if is_program_file && !file.is_written => FileKind::Trusted,
            None => FileKind::Allowed,
        }
    }
}
