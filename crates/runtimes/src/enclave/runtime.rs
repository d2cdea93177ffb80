//! The runtime that creates enclaves from the images of this build.

use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;

use anyhow::Result;
use serde_json::{Value, json};
use sgx_bench_process::streams::warn;
use sgx_bench_record::{RuntimeInfo, RuntimeKind};

use super::handle::Handle;
use super::images::{Images, Source};
use super::{job, notes, urts};
use crate::assets::Backend;
use crate::guest::InEnclave;
use crate::runtime::{Instance, Place, Runtime};
use crate::scratch::Scratch;
use crate::timing::{COMMITTED_PAGES, count};
use crate::work::{Capabilities, Needs, Work};

pub struct Enclaves {
    name: String,
    scratch: Rc<Scratch>,
    images: Images,
    /// What the image said that it can run.
    workloads: OnceCell<Vec<String>>,
}

impl Enclaves {
    pub fn own(scratch: Rc<Scratch>) -> Self {
        Self::new(
            scratch.assets.backend.name().into(),
            scratch,
            Source::Standard,
        )
    }

    /// Checks someone else's image, without running it.
    pub fn foreign(scratch: Rc<Scratch>, file: &Path) -> Result<Self> {
        let backend = scratch.assets.backend;
        let name = format!("{}+{}", backend.name(), stem(file));
        let source = Source::foreign(file, &scratch)?;
        Ok(Self::new(name, scratch, source))
    }

    fn backend(&self) -> Backend {
        self.scratch.assets.backend
    }

    fn new(name: String, scratch: Rc<Scratch>, source: Source) -> Self {
        Self {
            name,
            images: Images::new(scratch.clone(), source),
            scratch,
            workloads: OnceCell::new(),
        }
    }

    pub fn create(&self, needs: &Needs) -> Result<Arc<Handle>> {
        let signed = self.images.signed(needs)?;
        count(&COMMITTED_PAGES, signed.pages);
        let features = (self.scratch.assets.cpu_features)();
        Handle::create(
            &signed.path,
            self.images.debug()?,
            self.scratch.system(),
            features,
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
        Place::Enclave
    }

    fn start(&self) -> Result<RuntimeInfo> {
        urts::load(&self.scratch)?;
        let handle = self.create(&Needs::default())?;
        let xfrm = handle.greet()?;
        let names = handle.workloads()?;
        self.workloads.get_or_init(|| names);
        let features = (self.scratch.assets.cpu_features)();
        let same_features =
            features.masked_by(xfrm) == features.masked_by(sgx_bench_machine::xcr0().unwrap_or(0));
        if !same_features {
            warn(format_args!(
                "the enclave's XFRM of {xfrm:#x} denies it vector instructions that native code uses"
            ));
        }
        if let Some(warning) = self.images.warning() {
            warn(format_args!("{warning}"));
        }
        let mut settings: BTreeMap<_, _> = self.settings(&Needs::default())?;
        settings.insert("xfrm".into(), json!(format!("{xfrm:#x}")));
        settings.insert("same_cpu_features".into(), json!(same_features));
        let kind = if self.backend() == Backend::Hardware {
            let psw = sgx_bench_machine::psw_version(Some(&self.scratch.assets.sdk()?));
            settings.insert("psw_version".into(), json!(psw));
            RuntimeKind::Hardware
        } else {
            RuntimeKind::Simulated
        };
        Ok(RuntimeInfo {
            name: self.name.clone(),
            kind,
            version: self.scratch.assets.sdk_version.map(String::from),
            settings,
        })
    }

    fn settings(&self, needs: &Needs) -> Result<BTreeMap<String, Value>> {
        self.images.settings(needs)
    }

    fn refusal(&self, work: &Work, needs: &Needs) -> Option<String> {
        if needs.uses(Capabilities::FORK) {
            return Some("an enclave cannot fork".into());
        }
        if let Some((names, name)) = self.workloads.get().zip(work.task_name())
            && needs.linked.is_none()
            && !names.contains(&name)
        {
            return Some("the image was built without this workload".into());
        }
        if needs.emulated_epc_bytes.is_some() && needs.threads > 1 {
            return Some("the emulated EPC serves only one thread".into());
        }
        if needs.emulated_epc_bytes.is_some() && self.backend() != Backend::Builtin {
            return Some("only sim-builtin emulates an EPC".into());
        }
        self.images.refusal(needs)
    }

    fn note(&self, needs: &Needs) -> Option<String> {
        notes::note(self.backend(), needs)
    }

    fn unprofilable(&self, _: &Needs) -> Option<&'static str> {
        match self.backend() {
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
        let mut instance = job::EnclaveInstance::new(self.create(needs)?);
        instance.heap_bytes = self.images.heap_bytes(needs);
        Ok(match needs.linked {
            Some(linked) => Box::new(InEnclave::new(Box::new(instance), linked)?),
            None => Box::new(instance),
        })
    }
}
