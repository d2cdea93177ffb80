//! `gramine-direct` and `gramine-sgx`, packaged with the installed Gramine's tools.

use std::cell::Cell;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use serde_json::json;
use sgx_bench_guest::native::FOLDERS_FILE;
use sgx_bench_link::signing_key;
use sgx_bench_machine::debug_launch;
use sgx_bench_outside::programs::WORKER;
use sgx_bench_record::RuntimeInfo;

use super::launcher::{Found, Launcher, describe, sentences};
use super::library_os::{self, Mode};
use super::options::Options;
use super::{bare, tool};
use crate::scratch::Scratch;
use crate::work::{Capabilities, Needs};

pub const DIRECT: &str = "gramine-direct";
pub const SGX: &str = "gramine-sgx";

const REMEDY: &str =
    "Install Gramine 1.8 or later: https://gramine.readthedocs.io/en/stable/installation.html";
const DEFAULT_THREADS: u32 = 8;
/// Gramine's own.
const DEFAULT_STACK_BYTES: u64 = 256 << 10;
/// Gramine's own default, as with EDMM the size is only a limit.
const EDMM_SIZE_BYTES: u64 = 1 << 40;
/// Rust programs need it, and Gramine does not bring it.
const UNWINDER: &str = "libgcc_s.so.1";
/// `jmp *%gs:24`, which stands for a system call in a C library that is patched for Gramine.
const CALL_INTO_GRAMINE: &[u8] = &[0x65, 0xFF, 0x24, 0x25, 0x18, 0, 0, 0];

pub struct Gramine {
    loader: PathBuf,
    manifest_tool: PathBuf,
    /// Only `gramine-sgx` has one.
    signer: Option<PathBuf>,
    size_bytes: u64,
    stack_bytes: u64,
    threads: u32,
    edmm: bool,
    /// Whether its C library is patched, once that is known.
    patched: Cell<Option<bool>>,
}

pub fn find(mode: Mode, options: &Options) -> Found {
    let sgx = mode == Mode::Hardware;
    let loader = tool::require(if sgx { SGX } else { DIRECT }, REMEDY)?;
    let manifest_tool = tool::require("gramine-manifest", REMEDY)?;
    let signer = sgx.then(|| tool::require("gramine-sgx-sign", REMEDY));
    let gramine = Gramine::new(loader, manifest_tool, signer.transpose()?, options);
    if sgx {
        library_os::require_hardware(&["launch-control"], options)?;
    }
    Ok(Box::new(gramine))
}

impl Gramine {
    pub fn new(
        loader: PathBuf,
        manifest_tool: PathBuf,
        signer: Option<PathBuf>,
        options: &Options,
    ) -> Self {
        let edmm = options.libos_edmm;
        let size_bytes = match options.libos_size {
            None if edmm => EDMM_SIZE_BYTES,
            _ => library_os::size_bytes(options),
        };
        Self {
            loader,
            manifest_tool,
            signer,
            size_bytes,
            stack_bytes: options.room.stack_bytes.max(DEFAULT_STACK_BYTES),
            threads: options.libos_threads.unwrap_or(DEFAULT_THREADS),
            edmm,
            patched: Cell::new(None),
        }
    }

    /// Its paths are relative, so that the scratch folder's name needs no quoting. Every file is
    /// trusted, and so hashed when it is opened, as a deployment's code must be. `readable` has the folders
    /// of a user's input files, one a line, which are only allowed.
    fn template(&self, readable: &str) -> Result<String> {
        // The minimal program has no environment, and so looks only where its C library does by
        // default. That depends on how the library was built.
        let libraries = "{{ gramine.runtimedir() }}";
        let mounts = ["/lib", "/lib64", libraries].map(|folder| {
            format!(
                "  {{ path = \"{folder}\", uri = \"file:{libraries}\" }},\n  \
                 {{ path = \"{folder}/{UNWINDER}\", uri = \"file:app/{UNWINDER}\" }},\n"
            )
        });
        // A brace would start a command of the template's language.
        let quoted = |text: String| json!(text).to_string().replace('{', "\\u007B");
        let (mut inputs, mut allowed) = (String::new(), Vec::new());
        for folder in readable.lines().filter(|folder| *folder != "/") {
            let uri = quoted(format!("file:{folder}/"));
            inputs += &format!("  {{ path = {}, uri = {uri} }},\n", quoted(folder.into()));
            allowed.push(uri);
        }
        let mut template = format!(
            "libos.entrypoint = \"/sgx-bench/{WORKER}\"\n\
             loader.argv = [\"/sgx-bench/{WORKER}\", \"/sgx-bench\"]\n\
             loader.log_level = \"error\"\n\
             loader.env.LD_LIBRARY_PATH = \"/lib\"\n\
             sys.stack.size = \"{}K\"\n\
             fs.mounts = [\n{inputs}  {{ path = \"/sgx-bench\", uri = \"file:app\" }},\n{}]\n\
             sgx.trusted_files = [\"file:app/\", \"file:{libraries}/\"]\n",
            self.stack_bytes >> 10,
            mounts.concat()
        );
        if !allowed.is_empty() {
            template += &format!("sgx.allowed_files = [{}]\n", allowed.join(", "));
        }
        if self.signer.is_some() {
            template += &format!(
                "sgx.enclave_size = \"{}M\"\n\
                 sgx.max_threads = {}\n\
                 sgx.edmm_enable = {edmm}\n\
                 sgx.use_exinfo = {edmm}\n\
                 sgx.debug = {}\n",
                self.size_bytes >> 20,
                self.threads,
                debug_launch()?,
                edmm = self.edmm,
            );
        }
        Ok(template)
    }
}

impl Launcher for Gramine {
    fn name(&self) -> &str {
        if self.signer.is_some() { SGX } else { DIRECT }
    }

    fn version(&self) -> Result<Option<String>> {
        tool::version(&self.loader)
    }

    fn package(&self, scratch: &Scratch) -> Result<RuntimeInfo> {
        let folder = scratch.path().join(self.name());
        // Each round's process comes here too, and finds the package that the run has made.
        let packaged = folder.exists();
        if !packaged {
            library_os::copy_programs(&bare::write_worker(scratch)?, &folder.join("app"))?;
            fs::copy(loaded_unwinder()?, folder.join("app").join(UNWINDER))?;
            let readable = fs::read_to_string(scratch.path().join(FOLDERS_FILE));
            let template = self.template(&readable.unwrap_or_default())?;
            fs::write(folder.join("worker.manifest.template"), template)?;
            let mut generate = Command::new(&self.manifest_tool);
            generate.args(["worker.manifest.template", "worker.manifest"]);
            tool::run(generate.current_dir(&folder), tool::BUILD_LIMIT)?;
        }
        self.patched
            .set(has_patched_library(&folder.join("worker.manifest")));
        let mut settings = json!({ "files": "trusted", "patched_c_library": self.patched.get() });
        settings["encrypted_pipes"] = json!(self.signer.is_some());
        settings["stack_bytes"] = json!(self.stack_bytes);
        let mut mode = Mode::Simulated;
        if let Some(signer) = &self.signer {
            if !packaged {
                let mut sign = Command::new(signer);
                sign.args(["--manifest", "worker.manifest"])
                    .args(["--output", "worker.manifest.sgx", "--key"])
                    .arg(std::path::absolute(signing_key(scratch.path())?)?);
                tool::run(sign.current_dir(&folder), tool::BUILD_LIMIT)?;
            }
            mode = Mode::Hardware;
            settings["enclave_bytes"] = json!(self.size_bytes);
            settings["threads"] = json!(self.threads);
            settings["edmm"] = json!(self.edmm);
            settings["debug"] = json!(debug_launch()?);
        }
        describe(self, mode.kind(), settings)
    }

    fn command(&self, scratch: &Scratch, _: usize) -> Result<Command> {
        let mut command = Command::new(&self.loader);
        command
            .arg("worker")
            .current_dir(scratch.path().join(self.name()))
            // With these, Gramine's script runs the loader under a debugger or a profiler.
            .env_remove("GDB")
            .env_remove("PERF");
        Ok(command)
    }

    fn refusal(&self, needs: &Needs) -> Option<String> {
        self.signer.as_ref()?;
        library_os::too_large(needs, self.size_bytes)
    }

    fn note(&self, needs: &Needs) -> Option<String> {
        let starts = library_os::times_start(needs) || needs.uses(Capabilities::CHILD_PROCESS);
        let calls = !needs.sleep.is_zero()
            || needs.uses(
                Capabilities::SYSTEM_CALL | Capabilities::RANDOM_NUMBERS | Capabilities::PIPE,
            );
        let sgx = self.signer.is_some();
        let pipe = if sgx {
            "gramine-sgx encrypts a pipe with TLS, and sends it through a UNIX socket of the host."
        } else {
            "Gramine's pipe is a UNIX socket of the host. Unlike gramine-sgx, gramine-direct \
             does not encrypt it."
        };
        let first_touch = if self.edmm {
            "With EDMM, each first touch faults and adds a page to the enclave."
        } else {
            library_os::NO_FAULT
        };
        sentences([
            bare::pairing_note(needs),
            needs.uses(Capabilities::PIPE).then_some(pipe),
            (sgx && needs.uses(Capabilities::UNTOUCHED_PAGES)).then_some(first_touch),
            starts.then_some(
                "Gramine hashes each program and library that it loads, as they are trusted \
                 files.",
            ),
            needs
                .uses(Capabilities::SYSTEM_CALL)
                .then_some("Gramine emulates this call, and does not pass it on to the host."),
            needs
                .uses(Capabilities::HOST_CALL)
                .then_some(library_os::PLAIN_CALL),
            ((starts || calls) && self.patched.get() == Some(false)).then_some(
                "This Gramine has an unpatched C library and traps each system call, so a \
                 packaged one is faster.",
            ),
        ])
    }
}

/// The copy that this process has loaded, which suits the programs that were built with it.
fn loaded_unwinder() -> Result<PathBuf> {
    fs::read_to_string("/proc/self/maps")?
        .lines()
        .filter(|line| line.contains("/libgcc_s"))
        .find_map(|line| Some(line[line.find('/')?..].into()))
        .with_context(|| format!("cannot find {UNWINDER}, which the worker needs"))
}

/// Looks into the C library that the manifest lists.
fn has_patched_library(manifest: &Path) -> Option<bool> {
    let manifest = fs::read_to_string(manifest).ok()?;
    let library = manifest
        .split('"')
        .filter_map(|text| text.strip_prefix("file:"))
        .find(|path| path.ends_with("/libc.so.6"))?;
    Some(tool::holds(&fs::read(library).ok()?, CALL_INTO_GRAMINE))
}
