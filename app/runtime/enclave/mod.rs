//! The enclave runtimes: `sim-builtin`, `sim-intel` and `hw`. A build holds one of them.

#[allow(unsafe_code)]
mod features;
#[allow(unsafe_code)]
mod handle;
mod images;
mod job;
#[allow(unsafe_code)]
mod ocalls;
#[allow(unsafe_code)]
mod shield;
mod status;
#[cfg(test)]
#[allow(unsafe_code)]
mod tests;
#[allow(unsafe_code)]
mod urts;

use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;

use anyhow::{Context, Result};
use serde_json::json;
use sgx_bench_machine::Sdk;
use sgx_bench_record::{RuntimeInfo, RuntimeKind};

use super::{Instance, Needs, Place, Runtime, Work, forks};
use crate::host::scratch::Scratch;
use crate::host::streams::warn;
use handle::Handle;
use images::{Images, Source};

/// The name of the runtime that this build holds.
pub const BUILT: &str = env!("SGX_BENCH_RUNTIME");
pub const NAMES: [&str; 3] = ["sim-builtin", "sim-intel", "hw"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Backend {
    Builtin,
    IntelSimulator,
    Hardware,
}

pub const BACKEND: Backend = match BUILT.as_bytes() {
    b"sim-builtin" => Backend::Builtin,
    b"sim-intel" => Backend::IntelSimulator,
    _ => Backend::Hardware,
};

pub fn sdk_version() -> Option<String> {
    Some(env!("SGX_BENCH_SDK_VERSION").to_owned()).filter(|version| !version.is_empty())
}

/// The SDK that this build was linked with.
fn sdk() -> Result<Sdk> {
    Sdk::at(Path::new(env!("SGX_BENCH_SDK")))
        .context("this sgx-bench needs the SDK that it was built with: put it back, or build again")
}

pub struct Enclaves {
    name: String,
    scratch: Rc<Scratch>,
    images: Images,
    /// What the image said that it can run.
    workloads: OnceCell<Vec<String>>,
}

impl Enclaves {
    pub fn own(scratch: Rc<Scratch>) -> Self {
        Self::new(BUILT.into(), scratch, Source::Standard)
    }

    /// Checks someone else's image, without running it.
    pub fn foreign(scratch: Rc<Scratch>, file: &Path) -> Result<Self> {
        Ok(Self::new(
            format!("{BUILT}+{}", stem(file)),
            scratch,
            Source::foreign(file)?,
        ))
    }

    /// The image of workloads that misbehave.
    #[cfg(test)]
    pub fn probes(scratch: Rc<Scratch>) -> Self {
        Self::new(BUILT.into(), scratch, Source::Probes)
    }

    fn new(name: String, scratch: Rc<Scratch>, source: Source) -> Self {
        Self {
            name,
            images: Images::new(scratch.clone(), source),
            scratch,
            workloads: OnceCell::new(),
        }
    }

    fn create(&self, needs: &Needs) -> Result<Arc<Handle>> {
        Handle::create(
            &self.images.signed(needs)?,
            self.images.debug()?,
            self.scratch.system(),
        )
        .map(Arc::new)
    }
}

/// A file's name without `.signed.so`, in the characters that an id may have.
fn stem(file: &Path) -> String {
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    let name = name.strip_suffix(".so").unwrap_or(&name);
    let name = name.strip_suffix(".signed").unwrap_or(name);
    name.replace(
        |c: char| !c.is_ascii_alphanumeric() && !"._-".contains(c),
        "-",
    )
}

impl Runtime for Enclaves {
    fn name(&self) -> &str {
        &self.name
    }

    fn place(&self) -> Place {
        Place::InProcess
    }

    fn start(&self) -> Result<RuntimeInfo> {
        urts::load(&self.scratch)?;
        let handle = self.create(&Needs::default())?;
        let xfrm = handle.greet()?;
        let names = handle.workloads()?;
        self.workloads.get_or_init(|| names);
        let same_features = features::of_this_cpu().masked_by(xfrm)
            == features::of_this_cpu().masked_by(features::xcr0());
        if !same_features {
            warn(format_args!(
                "the enclave's XFRM of {xfrm:#x} denies it vector instructions that native code uses"
            ));
        }
        if let Some(warning) = self.images.warning() {
            warn(format_args!("{warning}"));
        }
        let mut settings: BTreeMap<_, _> = self.images.settings()?;
        settings.insert("xfrm".into(), json!(format!("{xfrm:#x}")));
        settings.insert("same_cpu_features".into(), json!(same_features));
        let kind = if BACKEND == Backend::Hardware {
            RuntimeKind::Hardware
        } else {
            RuntimeKind::Simulated
        };
        Ok(RuntimeInfo {
            name: self.name.clone(),
            kind,
            version: sdk_version(),
            settings,
        })
    }

    fn refusal(&self, work: &Work, needs: &Needs) -> Option<String> {
        if let Work::Task(task) = work {
            if forks(task) {
                return Some("an enclave cannot fork".into());
            }
            if self
                .workloads
                .get()
                .is_some_and(|names| !names.contains(&task.name))
            {
                return Some("the image was built without this workload".into());
            }
        }
        if needs.emulated_epc_bytes.is_some() && BACKEND != Backend::Builtin {
            return Some("only sim-builtin emulates an EPC".into());
        }
        self.images.refusal(needs)
    }

    fn note(&self, work: &Work) -> Option<String> {
        matches!(work, Work::Task(task) if task.name == "first_touch").then(|| {
            "An SDK enclave's pages were added when it was created, so it takes no fault here. Native code does.".into()
        })
    }

    fn unprofilable(&self, _: &Work) -> Option<&'static str> {
        match BACKEND {
            Backend::Builtin => None,
            Backend::IntelSimulator => Some("a profiler's signal would crash Intel's simulator"),
            Backend::Hardware => Some("a profiler sees nothing inside a hardware enclave"),
        }
    }

    fn stage(&self, needs: &Needs) -> Result<()> {
        urts::load(&self.scratch)?;
        self.images.signed(needs).map(drop)
    }

    fn open(&self, needs: &Needs) -> Result<Box<dyn Instance>> {
        Ok(Box::new(job::EnclaveInstance::new(self.create(needs)?)))
    }
}
