//! The list of worker runtimes, and choosing from it.

mod bare;
pub mod gramine;
mod iwasm;
mod launcher;
pub mod library_os;
pub(super) mod module;
pub mod occlum;
mod options;
mod tool;
mod wamr;
mod wrapper;

use anyhow::{Result, anyhow, bail, ensure};
use sgx_bench_machine::Check;
use sgx_bench_process::streams::warn;

use crate::assets::{Assets, Backend};
use crate::runtime::{NATIVE, NATIVE_WORKER};
pub use launcher::Launcher;
use launcher::{Found, Missing};
use library_os::Mode::{Hardware, Simulated};
pub use options::Options;

/// Looks for a runtime, and starts nothing.
type Find = fn(&Options, &'static Assets) -> Found;

const BUILT_IN: &[(&str, Find)] = &[
    (NATIVE_WORKER, |_, _| Ok(Box::new(bare::Bare))),
    (gramine::DIRECT, |options, _| {
        gramine::find(Simulated, options)
    }),
    (gramine::SGX, |options, _| gramine::find(Hardware, options)),
    (occlum::SIM, |options, _| occlum::find(Simulated, options)),
    (occlum::HW, |options, _| occlum::find(Hardware, options)),
    (wamr::NAME, |_, assets| wamr::find(assets)),
    (iwasm::NAME, |_, _| iwasm::find()),
];

fn built_in_names() -> impl Iterator<Item = &'static str> {
    let workers = BUILT_IN.iter().map(|entry| entry.0);
    [NATIVE]
        .into_iter()
        .chain(Backend::ALL.map(Backend::name))
        .chain(workers)
}

/// The help text of `--runtime`.
pub fn runtime_help() -> String {
    let names: Vec<_> = BUILT_IN.iter().map(|entry| entry.0).collect();
    format!("Also measure under this runtime: {}", names.join(", "))
}

/// The names of the worker runtimes that can run on this machine.
pub fn available(assets: &'static Assets) -> Vec<String> {
    BUILT_IN
        .iter()
        .filter(|(_, find)| find(&Options::default(), assets).is_ok())
        .map(|&(name, _)| name.into())
        .collect()
}

/// The doctor's line on each runtime that may be absent.
pub fn checks(assets: &'static Assets) -> Vec<Check> {
    let check = |&(name, find): &(&str, Find)| {
        let version = find(&Options::default(), assets).and_then(|launcher| {
            launcher.version().map_err(|error| Missing {
                cause: format!("{error:#}"),
                remedy: "Repair its installation.".into(),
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

/// The baseline first, if there is any other.
pub fn choose(options: &Options, assets: &'static Assets) -> Result<Vec<Box<dyn Launcher>>> {
    let mut wrappers: Vec<Box<dyn Launcher>> = Vec::new();
    for text in &options.wrappers {
        let wrapper = wrapper::Wrapper::new(text, &built_in_names().collect::<Vec<_>>())?;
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
            launchers.extend(find(name, options, assets)?);
        }
    }
    launchers.extend(wrappers);
    if !launchers.is_empty() {
        launchers.retain(|launcher| !launcher.is_baseline());
        launchers.insert(0, Box::new(bare::Bare));
    }
    Ok(launchers)
}

/// None for a runtime that every run has.
fn find(
    name: &str,
    options: &Options,
    assets: &'static Assets,
) -> Result<Option<Box<dyn Launcher>>> {
    if let Some((_, find)) = BUILT_IN.iter().find(|entry| entry.0 == name) {
        return find(options, assets)
            .map(Some)
            .map_err(|Missing { cause, remedy }| anyhow!("cannot run {name}: {cause}. {remedy}"));
    }
    if name == NATIVE || name == assets.backend.name() {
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
        assets.backend.name()
    )
}

impl Options {
    /// Warns of each option that none of the chosen runtimes takes.
    pub(crate) fn warn_of_unused(&self) {
        let sized = &[gramine::SGX, occlum::SIM, occlum::HW][..];
        let (hardware, occlum) = ([gramine::SGX, occlum::HW], [occlum::SIM, occlum::HW]);
        let is_chosen = |name: &&str| self.runtimes.iter().any(|chosen| chosen == name);
        for (option, given, takers) in [
            ("--libos-size", self.libos_size.is_some(), sized),
            ("--libos-threads", self.libos_threads.is_some(), sized),
            ("--libos-edmm", self.libos_edmm, &hardware),
            ("--occlum-worker", self.occlum_worker.is_some(), &occlum),
        ] {
            if given && !takers.iter().any(is_chosen) {
                warn(format_args!(
                    "{option} has no effect: it is for {}",
                    takers.join(", ")
                ));
            }
        }
    }
}
