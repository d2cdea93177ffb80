//! Building the chosen targets.

use std::collections::BTreeMap;
use std::fs::{self, File, TryLockError};
use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;
use sgx_bench_process::interrupt;
use sgx_bench_process::streams::{tell, warn};

use crate::cargo::{self, Config};
use crate::choice::{Choice, NO_BENCHMARK, NO_MAIN};
use crate::dependencies::{Dependencies, TREE_ARGUMENTS};
use crate::linker::Inputs;
use crate::lock_file::LockFile;
use crate::workspace::{self, Bench, Package, Workspace, folder_of, mentions};
use crate::{Args, Built, Kind, LINKER, Target, WRAPPER, substitutes};

impl Args {
    /// Builds the benchmarks. From here on the process must poll for interruptions: they are caught, so
    /// that the user's Cargo.lock is put back.
    pub fn build(&self) -> Result<Built> {
        interrupt::catch()?;
        let folder = folder_of(self.folder.as_deref().context("no crate was given")?)?;
        let workspace = Workspace::of(&folder)?;
        let choice = Choice::new(self, &workspace, &folder)?;
        let tools = workspace.target_directory.join("sgx-bench");
        let _turn = install_tools(&tools)
            .with_context(|| format!("cannot build in {}", tools.display()))?;
        let config = Config::of(&folder);
        let mut builder = Builder {
            args: self,
            package: choice.package,
            lock_file: LockFile::protect(&workspace.workspace_root, &tools, self.is_locked())?,
            variables: config.variables().into_iter().collect(),
            user_wrapper: config.wrapper(),
            folder,
            tools,
        };

        let mut targets = Vec::new();
        if let Some(example) = choice.example {
            builder.resolve(&example.required_features)?;
            let inputs = builder.compile(example, Kind::Marked)??;
            let has_fallback = choice.benches.iter().any(|(bench, _)| bench.has_main);
            if inputs.has_marked_function || !(choice.is_default && has_fallback) {
                targets.push(target(example, Kind::Marked, inputs));
            }
        }
        if !choice.benches.is_empty() && (targets.is_empty() || !choice.is_default) {
            let dependencies = builder.resolve(&[])?;
            for (bench, is_named) in &choice.benches {
                let name = &bench.target.name;
                match builder.bench(bench, &dependencies)? {
                    Ok(inputs) => targets.push(target(bench.target, Kind::Criterion, inputs)),
                    Err(reason) if *is_named => {
                        bail!("cannot measure the bench target `{name}`: {reason}")
                    }
                    Err(reason) => warn(format_args!(
                        "the bench target `{name}` is left out: {reason}"
                    )),
                }
            }
        }
        ensure!(!targets.is_empty(), NO_BENCHMARK);
        Ok(Built {
            workspace_root: workspace.workspace_root.clone(),
            target_folder: workspace.target_directory.clone(),
            package_folder: choice.package.folder().into(),
            variables: builder.variables.into_iter().collect(),
            targets,
        })
    }
}

fn target(built: &workspace::Target, kind: Kind, inputs: Inputs) -> Target {
    Target {
        name: built.name.clone(),
        kind,
        files: inputs.files,
        libraries: inputs.libraries,
    }
}

/// Gives this program its two other names. They are this build's for as long as the file is kept open.
fn install_tools(tools: &Path) -> Result<File> {
    fs::create_dir_all(tools)?;
    let (turn, mut told) = (File::create(tools.join("in-use"))?, false);
    while let Err(TryLockError::WouldBlock) = turn.try_lock() {
        if !std::mem::replace(&mut told, true) {
            tell("Waiting for another sgx-bench to finish its build");
        }
        interrupt::check()?;
        std::thread::sleep(Duration::from_millis(50));
    }
    for name in [WRAPPER, LINKER] {
        let _ = fs::remove_file(tools.join(name));
        std::os::unix::fs::symlink(std::env::current_exe()?, tools.join(name))?;
    }
    Ok(turn)
}

/// The lines of Cargo's JSON output that matter here.
#[derive(Deserialize)]
#[serde(tag = "reason", rename_all = "kebab-case")]
enum Event {
    CompilerArtifact {
        target: workspace::Target,
        filenames: Vec<PathBuf>,
    },
    CompilerMessage {
        target: workspace::Target,
        message: Diagnostic,
    },
    BuildScriptExecuted {
        package_id: String,
        env: Vec<(String, String)>,
    },
}

#[derive(Deserialize)]
struct Diagnostic {
    level: String,
    message: String,
    rendered: Option<String>,
}

struct Builder<'a> {
    args: &'a Args,
    package: &'a Package,
    folder: PathBuf,
    tools: PathBuf,
    user_wrapper: PathBuf,
    lock_file: LockFile,
    variables: BTreeMap<String, String>,
}

impl Builder<'_> {
    fn cargo(&self, arguments: &[&str], more_features: &[String]) -> Command {
        let mut command = cargo::command(&self.folder);
        command
            .args(arguments)
            .args(["--package", &self.package.specification()])
            .args(self.args.flags(more_features))
            // The stand-in must never get into a folder that the user's own builds use.
            .env("CARGO_TARGET_DIR", &self.tools)
            .env("CARGO_BUILD_BUILD_DIR", &self.tools)
            .env("RUSTC_WRAPPER", self.tools.join(WRAPPER))
            .env(substitutes::USER_WRAPPER, &self.user_wrapper);
        // The wrapper and the linker must see only what this Cargo sets.
        for name in substitutes::PROGRAM_VARIABLES.iter().chain(&["OUT_DIR"]) {
            command.env_remove(name);
        }
        command
    }

    /// Lets Cargo choose the packages, and writes their substitutes.
    fn resolve(&mut self, more_features: &[String]) -> Result<Dependencies> {
        let (succeeded, tree) = cargo::run(&mut self.cargo(&TREE_ARGUMENTS, more_features))?;
        self.lock_file.settle();
        ensure!(
            succeeded,
            "Cargo cannot resolve the crate's dependencies: see its errors above"
        );
        let dependencies = Dependencies::parse(&tree);
        substitutes::write(&self.tools, &dependencies)?;
        Ok(dependencies)
    }

    /// The inner error says why the target is not one for us, and need not stop the others.
    fn bench(
        &mut self,
        bench: &Bench,
        dependencies: &Dependencies,
    ) -> Result<Result<Inputs, String>> {
        let required = bench.target.required_features.iter().map(String::as_str);
        let missing: Vec<_> = required
            .filter(|name| !dependencies.has_feature(name))
            .collect();
        if !bench.has_main {
            return Ok(Err(NO_MAIN.into()));
        } else if !missing.is_empty() {
            return Ok(Err(format!("it needs --features {}", missing.join(","))));
        } else if !dependencies.has_criterion() {
            return Ok(Err("the crate does not depend on Criterion".into()));
        }
        Ok(match self.compile(bench.target, Kind::Criterion)? {
            Ok(inputs) if inputs.uses_criterion => Ok(inputs),
            Ok(_) => Err("it does not use Criterion".into()),
            Err(error) if mentions(&bench.target.src_path, "riterion") => bail!(
                "{error}. If `cargo bench` compiles it, it uses a part of Criterion that sgx-bench lacks"
            ),
            Err(_) => Err("it does not compile: see Cargo's errors above".into()),
        })
    }

    /// The inner error is the first in the target's own source.
    fn compile(&mut self, target: &workspace::Target, kind: Kind) -> Result<Result<Inputs>> {
        // A static library has no link step. As a shared library, the example reaches our linker.
        let (selection, profile, features) = match kind {
            Kind::Criterion => (&["rustc", "--bench"][..], "bench", &[][..]),
            Kind::Marked => (
                &["rustc", "--crate-type=cdylib", "--example"][..],
                "release",
                &*target.required_features,
            ),
        };
        let mut command = self.cargo(&[selection, &[&target.name]].concat(), features);
        command.args(["--profile", self.args.profile.as_deref().unwrap_or(profile)]);
        command.arg(
            match io::stderr().is_terminal() && std::env::var_os("NO_COLOR").is_none() {
                true => "--message-format=json-diagnostic-rendered-ansi",
                false => "--message-format=json",
            },
        );
        let (succeeded, messages) = cargo::run(&mut command)?;

        let is_target =
            |other: &workspace::Target| other.name == target.name && other.kind == target.kind;
        let (mut output, mut first_error) = (None, None);
        for line in messages.lines() {
            match serde_json::from_str(line) {
                Ok(Event::CompilerArtifact { target, filenames }) if is_target(&target) => {
                    output = filenames.into_iter().next();
                }
                Ok(Event::CompilerMessage { target, message })
                    if message.level.starts_with("error") =>
                {
                    let _ = io::stderr().write_all(message.rendered.unwrap_or_default().as_bytes());
                    first_error = first_error.or(is_target(&target).then_some(message.message));
                }
                Ok(Event::BuildScriptExecuted { package_id, env })
                    if package_id == self.package.id =>
                {
                    self.variables.extend(env);
                }
                _ => {}
            }
        }
        if let Some(error) = first_error {
            let name = &target.name;
            return Ok(Err(anyhow::anyhow!(
                "the target `{name}` does not compile: {error}"
            )));
        }
        ensure!(
            succeeded,
            "the crate does not compile: see Cargo's errors above"
        );
        let mut inputs = Inputs::read(&output.unwrap_or_default())?;
        self.variables.extend(inputs.variables.drain(..));
        Ok(Ok(inputs))
    }
}
