//! The runtimes, as a record knows them.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

/// One runtime of a run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct RuntimeInfo {
    pub name: String,
    pub kind: RuntimeKind,
    #[serde(default)]
    pub version: Option<String>,
    /// What shapes its figures: `heap_bytes`, `threads`, `debug`, `mrenclave`, `xfrm` and the like.
    /// The native runtime's `own_code` is the hash of a user's code.
    #[serde(default)]
    pub settings: BTreeMap<String, serde_json::Value>,
}

/// What a runtime's figures mean.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub enum RuntimeKind {
    /// The baseline.
    #[default]
    Native,
    /// Stands in for SGX without using it. Its figures are not hardware costs.
    Simulated,
    /// A real enclave.
    Hardware,
    /// A WebAssembly interpreter. Its figures hold the cost of interpreting.
    Interpreter,
    /// A command of the user's, of which the suite knows nothing more.
    #[serde(other)]
    Wrapper,
}

/// What the work runs in, whether that is simulated or not.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Host {
    /// An enclave of the SDK's kind, whose calls the harness counts.
    Enclave,
    Gramine,
    Occlum,
    #[default]
    Other,
}

/// The runtime of a result. A file stores only its name.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(from = "String", into = "String")]
pub struct RuntimeId {
    pub name: String,
    pub kind: RuntimeKind,
    pub host: Host,
}

impl RuntimeId {
    /// What a name stands for, up to any `+`.
    pub fn named(name: &str) -> Self {
        let (kind, host) = match name.split('+').next().unwrap_or_default() {
            "native" | "native-worker" => (RuntimeKind::Native, Host::Other),
            "hw" => (RuntimeKind::Hardware, Host::Enclave),
            "gramine-sgx" => (RuntimeKind::Hardware, Host::Gramine),
            "gramine-direct" => (RuntimeKind::Simulated, Host::Gramine),
            "occlum-hw" => (RuntimeKind::Hardware, Host::Occlum),
            "occlum-sim" => (RuntimeKind::Simulated, Host::Occlum),
            "wamr" | "iwasm" => (RuntimeKind::Interpreter, Host::Other),
            name if name.starts_with("sim-") => (RuntimeKind::Simulated, Host::Enclave),
            _ => (RuntimeKind::Wrapper, Host::Other),
        };
        Self {
            name: name.to_owned(),
            kind,
            host,
        }
    }

    pub fn is_native(&self) -> bool {
        self.kind == RuntimeKind::Native
    }

    pub fn is_simulated(&self) -> bool {
        self.kind == RuntimeKind::Simulated
    }

    pub fn is_hardware(&self) -> bool {
        self.kind == RuntimeKind::Hardware
    }
}

impl From<String> for RuntimeId {
    fn from(name: String) -> Self {
        Self::named(&name)
    }
}

impl From<RuntimeId> for String {
    fn from(runtime: RuntimeId) -> Self {
        runtime.name
    }
}

impl fmt::Display for RuntimeId {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.name)
    }
}

impl RuntimeKind {
    /// The kind that a runtime's name stands for.
    pub fn from_name(runtime: &str) -> Self {
        RuntimeId::named(runtime).kind
    }

    /// The name that a record gives it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Native => "native",
            Self::Simulated => "simulated",
            Self::Hardware => "hardware",
            Self::Interpreter => "interpreter",
            Self::Wrapper => "wrapper",
        }
    }
}
