//! Which image an instance gets, and signing it for the limits that the instance needs.

use std::borrow::Cow;
use std::cell::RefCell;
use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use object::{Object, ObjectSegment};
use serde_json::{Value, json};
use sgx_bench_boundary::{
    ECALL_NAMES, OCALL_NAMES, STACK_BYTES, STANDARD_HEAP_BYTES, STATIC_BUFFER_BYTES,
    STATIC_BUFFER_FILL, threads_for,
};
use sgx_bench_guest::native;
use sgx_bench_link::{Limits, Signature, given_key, sign};
use sgx_bench_machine::environment::variable;
use sgx_bench_machine::{debug_launch, online_cpus};
use sgx_bench_simulator::{Blueprint, Image};
use sgx_bench_text::atomic;
use sgx_bench_workloads::PAGE_BYTES;

use super::urts;
use crate::assets::Backend;
use crate::scratch::Scratch;
use crate::work::{Heap, Needs};

/// What the libraries and the allocator need beside a workload's own bytes.
const HEAP_MARGIN_BYTES: u64 = 512 << 10;

pub enum Source {
    Standard,
    Foreign { path: PathBuf, signature: Signature },
}

impl Source {
    /// Every round uses the run's copy, so that a new build of the file cannot mix into the figures.
    pub fn foreign(file: &Path, scratch: &Scratch) -> Result<Self> {
        let (backend, folder) = (scratch.assets.backend, scratch.path().join("foreign"));
        let path = folder.join(file.file_name().unwrap_or("image".as_ref()));
        let copied = path.exists();
        let image = sgx_bench_image::read(if copied { &path } else { file })?;
        let signature = Signature::read(&image)?;
        sgx_bench_image::check_indexes(&image, &ECALL_NAMES, &OCALL_NAMES)?;
        let (wanted, linked_for, remedy) = match signature.hardware {
            true => (Backend::Hardware, "hardware", "SGX_MODE=HW"),
            false => (
                Backend::IntelSimulator,
                "Intel's simulator",
                "Intel's SDK installed and SGX_MODE=SIM",
            ),
        };
        ensure!(
            backend == wanted,
            "it is linked for {linked_for}, and this sgx-bench for {}: build sgx-bench with {remedy}",
            backend.name()
        );
        if !copied {
            std::fs::create_dir(folder)?;
            std::fs::write(&path, image).context("cannot copy the image")?;
        }
        Ok(Self::Foreign { path, signature })
    }
}

/// An image that is ready for `sgx_create_enclave`.
#[derive(Clone)]
pub struct Signed {
    pub path: PathBuf,
    /// The pages of its segments, heap and stacks. They are not known of a foreign image.
    pub pages: u64,
}

pub struct Images {
    scratch: Rc<Scratch>,
    source: Source,
    signed: RefCell<HashMap<Needs, Signed>>,
    /// For `sim-builtin`, by name.
    loaded: RefCell<HashMap<String, Arc<Image>>>,
}

fn heap_to_hold(bytes: u64) -> u64 {
    (bytes + bytes / 256 + HEAP_MARGIN_BYTES).next_multiple_of(64 << 10)
}

fn name(needs: &Needs) -> String {
    match needs.linked {
        Some(linked) => format!("linked-{}", linked.program),
        None if needs.static_buffer => "static-buffer".into(),
        None => "standard".into(),
    }
}

fn limits(needs: &Needs) -> Limits {
    if let Some(linked) = needs.linked {
        return Limits {
            heap_bytes: linked.heap_bytes,
            stack_bytes: linked.stack_bytes,
            threads: 1,
        };
    }
    let heap_bytes = match needs.heap {
        Heap::Holding(bytes) => heap_to_hold(bytes).max(STANDARD_HEAP_BYTES),
        Heap::Exactly(bytes) => bytes,
    };
    Limits {
        heap_bytes,
        stack_bytes: STACK_BYTES,
        threads: threads_for(online_cpus()).max(needs.threads),
    }
}

impl Images {
    pub fn new(scratch: Rc<Scratch>, source: Source) -> Self {
        Self {
            scratch,
            source,
            signed: RefCell::default(),
            loaded: Default::default(),
        }
    }

    /// The signature of a foreign image, which is used as it was signed.
    fn foreign(&self) -> Option<&Signature> {
        match &self.source {
            Source::Foreign { signature, .. } => Some(signature),
            Source::Standard => None,
        }
    }

    /// Whether enclaves are launched for debugging.
    pub fn debug(&self) -> Result<bool> {
        let allowed = self.foreign().is_none_or(|image| image.debug_allowed);
        Ok(debug_launch()? && (allowed || variable("SGX_DEBUG").is_some()))
    }

    pub fn heap_bytes(&self, needs: &Needs) -> Option<u64> {
        let own = Some(limits(needs).heap_bytes);
        self.foreign().map_or(own, |image| image.heap_bytes)
    }

    /// What a foreign image cannot offer.
    pub fn refusal(&self, needs: &Needs) -> Option<String> {
        let signature = self.foreign()?;
        let heap_bytes = signature.heap_bytes.unwrap_or(u64::MAX);
        let threads = signature.threads.unwrap_or(u32::MAX);
        let signed_for = format!("the image is signed for {threads} threads");
        Some(match needs.heap {
            _ if needs.static_buffer => "it needs an image of its own".into(),
            _ if needs.threads > threads => signed_for,
            _ if needs.threads > 1 && needs.threads == threads && signature.threads_bound => {
                signed_for + ", and with TCSPolicy 0 the main thread keeps one"
            }
            Heap::Exactly(_) => "the image's heap was fixed when it was signed".into(),
            Heap::Holding(bytes) if bytes > 0 && heap_to_hold(bytes) > heap_bytes => {
                format!("the image's heap of {heap_bytes} bytes is too small")
            }
            Heap::Holding(_) => return None,
        })
    }

    /// What a foreign image's signature does to its figures.
    pub fn warning(&self) -> Option<String> {
        let image = self.foreign()?;
        let grows = (image.hardware && image.misc_select & 1 == 1).then_some(
            "MiscSelect 1, so the processor may add and trim its pages inside timed code",
        );
        let clears = (image.thread_locals && !image.threads_bound).then_some(
            "TCSPolicy 1 and has thread-local storage, so the time of every ECALL includes clearing that storage",
        );
        let effects = Vec::from_iter(grows.into_iter().chain(clears)).join("; and with ");
        (!effects.is_empty()).then(|| format!("the image is signed with {effects}"))
    }

    /// Only the first call for some needs does any work. A file that another process of the run has
    /// signed is used as it is.
    pub fn signed(&self, needs: &Needs) -> Result<Signed> {
        if let Source::Foreign { path, .. } = &self.source {
            return Ok(Signed {
                path: path.clone(),
                pages: 0,
            });
        }
        if let Some(signed) = self.signed.borrow().get(needs) {
            return Ok(signed.clone());
        }
        let (name, mut limits, file) = (name(needs), limits(needs), self.file(needs)?);
        let reserved_bytes = needs.linked.map_or(0, |linked| linked.reserved_bytes);
        limits.heap_bytes += reserved_bytes;
        let epc_bytes = needs.emulated_epc_bytes.unwrap_or(0);
        let path = self.scratch.path().join(format!(
            "{name}-{}-{reserved_bytes}-{}-{}-{epc_bytes}.signed.so",
            limits.heap_bytes, limits.stack_bytes, limits.threads
        ));
        if self.scratch.assets.backend == Backend::Builtin {
            let image = self.load(name, &file)?;
            urts::offer(
                &path,
                Blueprint {
                    image,
                    limits,
                    reserved_bytes,
                    emulated_epc_bytes: needs.emulated_epc_bytes,
                },
            );
        } else if !path.exists() {
            sign(&self.scratch.assets.sdk()?, &file, limits, &path)?;
        }
        let segments = object::File::parse(&*file)?
            .segments()
            .map(|segment| segment.size())
            .sum::<u64>();
        let bytes = segments + limits.heap_bytes + u64::from(limits.threads) * limits.stack_bytes;
        let signed = Signed {
            path,
            pages: bytes.div_ceil(PAGE_BYTES as u64),
        };
        self.signed.borrow_mut().insert(*needs, signed.clone());
        Ok(signed)
    }

    fn file(&self, needs: &Needs) -> Result<Cow<'static, [u8]>> {
        let [head, tail] = self.scratch.assets.static_buffer_image;
        Ok(if let Some(linked) = needs.linked {
            let image = std::fs::read(native::image(self.scratch.path(), linked.program));
            image.context("cannot read the linked image")?.into()
        } else if needs.static_buffer {
            [head, &vec![STATIC_BUFFER_FILL; STATIC_BUFFER_BYTES], tail]
                .concat()
                .into()
        } else {
            self.scratch.assets.image.into()
        })
    }

    fn load(&self, name: String, file: &[u8]) -> Result<Arc<Image>> {
        Ok(match self.loaded.borrow_mut().entry(name) {
            Entry::Occupied(loaded) => loaded.get().clone(),
            Entry::Vacant(place) => {
                // The run's first process to load the image finds them for the others.
                let path = self.scratch.path().join(format!("{}.traps", place.key()));
                if !path.exists() {
                    atomic::write(&path, serde_json::to_vec(&Image::find_traps(file)?)?)?;
                }
                let traps = serde_json::from_slice(&std::fs::read(path)?)?;
                place.insert(Arc::new(Image::read(file, traps)?)).clone()
            }
        })
    }

    /// What the record says of the image for these needs.
    pub fn settings(&self, needs: &Needs) -> Result<BTreeMap<String, Value>> {
        let (path, limits) = (self.signed(needs)?.path, limits(needs));
        let assets = self.scratch.assets;
        let mut settings = if assets.backend == Backend::Builtin {
            json!({ "heap_bytes": limits.heap_bytes, "stack_bytes": limits.stack_bytes, "threads": limits.threads,
                    "misc_select": null, "mrenclave": null, "debug": null, "signing_key": null })
        } else {
            let signature = Signature::read(&sgx_bench_image::read(&path)?)?;
            let as_built = Signature::read(assets.image).is_ok_and(|built| built.has(limits));
            json!({ "heap_bytes": signature.heap_bytes, "stack_bytes": signature.stack_bytes, "threads": signature.threads,
                    "misc_select": signature.misc_select, "mrenclave": signature.mrenclave, "debug": self.debug()?,
                    "tcs_policy": if signature.threads_bound { "bound" } else { "unbound" },
                    "signing_key": key_origin(assets.key_given && as_built)?,
                    "signing_key_of_other_sizes": key_origin(false)? })
        };
        settings["lvi_mitigation"] = json!(false);
        if let Some(image) = self.foreign() {
            // The suite did not build it, and cannot know.
            settings["lvi_mitigation"] = Value::Null;
            settings["signing_key"] = Value::Null;
            settings["signing_key_of_other_sizes"] = Value::Null;
            settings["thread_locals"] = json!(image.thread_locals);
            settings["image"] = json!(path.file_name().unwrap_or_default().to_string_lossy());
        }
        Ok(serde_json::from_value(settings)?)
    }
}

fn key_origin(given_to_build: bool) -> Result<&'static str> {
    Ok(match given_key()? {
        Some(_) => "given at run time",
        None if given_to_build => "given at build time",
        None => "generated",
    })
}
