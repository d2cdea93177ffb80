//! The list of worker runtimes, and choosing from it.

mod bare;
mod gramine;
mod guest;
mod iwasm;
mod library_os;
mod occlum;
mod options;
#[cfg(test)]
mod tests;
mod tool;
mod wamr;
mod wrapper;

use std::process::Command;

use anyhow::{Result, anyhow, bail, ensure};
use serde_json::Value;
use sgx_bench_machine::Check;
use sgx_bench_record::{RuntimeInfo, RuntimeKind};
use sgx_bench_workloads::Task;

use crate::host::scratch::Scratch;
use crate::host::streams::warn;
use crate::runtime::{NATIVE, NATIVE_WORKER, Needs, enclave};
use library_os::Mode::{Hardware, Simulated};
pub use options::Options;

/// How one runtime starts its worker.
pub trait Launcher {
    fn name(&self) -> &str;

    /// Of the installed runtime. It may run the runtime's tool.
    fn version(&self) -> Result<Option<String>> {
        Ok(None)
    }

    /// Writes, packages and signs whatever [`Launcher::command`] needs. It is called once.
    fn package(&self, scratch: &Scratch) -> Result<RuntimeInfo>;

    /// Workers that run at the same time have different seats, from 0. For seat 0 this is timed.
    fn command(&self, scratch: &Scratch, seat: usize) -> Result<Command>;

    /// Why the runtime cannot run a task that its worker has.
    fn refusal(&self, _task: &Task, _needs: &Needs) -> Option<String> {
        None
    }

    /// The failure with which the worker may turn this task down, and which is then a skip.
    fn no_room(&self, _task: &Task) -> Option<&'static str> {
        None
    }

    /// What a reader of this task's figure must know.
    fn note(&self, _task: &Task) -> Option<String> {
        None
    }
}

/// Why a runtime cannot run here.
#[derive(Debug)]
struct Missing {
    cause: String,
    remedy: String,
}

type Found = Result<Box<dyn Launcher>, Missing>;
/// Looks for a runtime, and starts nothing.
type Find = fn(&Options) -> Found;

const BUILT_IN: [(&str, Find); 7] = [
    (NATIVE_WORKER, |_| Ok(Box::new(bare::Bare))),
    (gramine::DIRECT, |options| gramine::find(Simulated, options)),
    (gramine::SGX, |options| gramine::find(Hardware, options)),
    (occlum::SIM, |options| occlum::find(Simulated, options)),
    (occlum::HW, |options| occlum::find(Hardware, options)),
    (wamr::NAME, |_| wamr::find()),
    (iwasm::NAME, |_| iwasm::find()),
];

fn built_in_names() -> impl Iterator<Item = &'static str> {
    let workers = BUILT_IN.map(|(name, _)| name);
    [NATIVE].into_iter().chain(enclave::NAMES).chain(workers)
}

/// The names of the worker runtimes that can run on this machine.
pub fn available() -> Vec<String> {
    BUILT_IN
        .into_iter()
        .filter(|(_, find)| find(&Options::default()).is_ok())
        .map(|(name, _)| name.into())
        .collect()
}

/// The doctor's line on each runtime that may be absent.
pub fn checks() -> Vec<Check> {
    let check = |&(name, find): &(&str, Find)| {
        let version = find(&Options::default()).and_then(|launcher| {
            launcher.version().map_err(|error| Missing {
                cause: format!("{error:#}"),
                remedy: "Mend its installation.".into(),
            })
        });
        let (detail, remedy) = match version {
            Ok(Some(version)) => (format!("version {version} is installed"), None),
            Ok(None) => ("it is installed; its version is not known".into(), None),
            Err(Missing { cause, remedy }) => (cause, Some(remedy)),
        };
        Check {
            name: name.into(),
            ok: remedy.is_none(),
            detail,
            remedy,
        }
    };
    BUILT_IN[1..].iter().map(check).collect()
}

/// The twin first, if there is any other.
pub fn choose(options: &Options) -> Result<Vec<Box<dyn Launcher>>> {
    let mut wrappers: Vec<Box<dyn Launcher>> = Vec::new();
    for text in &options.wrappers {
        let wrapper = wrapper::Wrapper::new(text)?;
        let name = wrapper.name();
        ensure!(
            wrappers.iter().all(|other| other.name() != name),
            "--wrap {name} is given twice: give each wrapper a name of its own"
        );
        wrappers.push(Box::new(wrapper));
    }
    let mut launchers = Vec::new();
    for (index, name) in options.runtimes.iter().enumerate() {
        ensure!(
            !options.runtimes[..index].contains(name),
            "--runtime {name} is given twice"
        );
        if wrappers.iter().all(|wrapper| wrapper.name() != name) {
            launchers.extend(find(name, options)?);
        }
    }
    launchers.extend(wrappers);
    options.unused().into_iter().for_each(warn);
    if !launchers.is_empty() {
        launchers.retain(|launcher| launcher.name() != NATIVE_WORKER);
        launchers.insert(0, Box::new(bare::Bare));
    }
    Ok(launchers)
}

/// None for a runtime that every run has.
fn find(name: &str, options: &Options) -> Result<Option<Box<dyn Launcher>>> {
    if let Some((_, find)) = BUILT_IN.iter().find(|entry| entry.0 == name) {
        return find(options)
            .map(Some)
            .map_err(|Missing { cause, remedy }| anyhow!("cannot run {name}: {cause}. {remedy}"));
    }
    if name == NATIVE || name == enclave::BUILT {
        return Ok(None);
    }
    let build_with = match name {
        "hw" => "SGX_MODE=HW, as `make bench-hw` does",
        "sim-intel" => "SGX_MODE=SIM SGX_SIMULATOR=intel and Intel's SDK in SGX_SDK",
        "sim-builtin" => "SGX_MODE=SIM SGX_SIMULATOR=builtin",
        _ => bail!(
            "there is no runtime named {name:?}: choose from {}, or use --wrap",
            built_in_names().collect::<Vec<_>>().join(", ")
        ),
    };
    bail!(
        "this build holds {}, not {name}: build sgx-bench with {build_with}",
        enclave::BUILT
    )
}

/// `settings` is a JSON object.
fn describe(launcher: &dyn Launcher, kind: RuntimeKind, settings: Value) -> Result<RuntimeInfo> {
    Ok(RuntimeInfo {
        name: launcher.name().into(),
        kind,
        version: launcher.version()?,
        settings: serde_json::from_value(settings)?,
    })
}

/// One note from those that apply.
fn sentences<const N: usize>(notes: [Option<&str>; N]) -> Option<String> {
    let notes: Vec<_> = notes.into_iter().flatten().collect();
    (!notes.is_empty()).then(|| notes.join(" "))
}
