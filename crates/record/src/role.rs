//! What a benchmark shows, so that the analysis needs no workload's name.

use serde::{Deserialize, Deserializer, Serialize};

/// What a benchmark shows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub enum Role {
    /// Any other work. An unknown role is read as this one.
    #[default]
    Work,
    /// One function, paired with itself.
    Control,
    /// The work takes a random time, so its fastest round is only its luckiest.
    RandomTime,
    /// Several threads work at once, so their calls overlap in time.
    Parallel,
    /// The size is the number of operations in an ECALL. It repeats another benchmark's work.
    BatchSweep,
    /// An operation creates an enclave or a worker, and does no work in it.
    Creation,
    /// An operation creates an enclave, works in it and destroys it.
    Lifecycle,
    /// An operation verifies one local report, and does nothing else.
    VerifyReport,
    #[serde(untagged)]
    Boundary(Boundary),
    #[serde(untagged)]
    Access(Access),
}

/// An operation crosses the enclave's boundary once, and does no work.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub enum Boundary {
    EmptyEcall,
    EmptyOcall,
    SwitchlessEcall,
    SwitchlessOcall,
    /// An ECALL that only copies a buffer in.
    CopyIn,
    /// An ECALL that only copies an aligned buffer out.
    CopyOut,
}

/// An operation touches one page of the working set.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub enum Access {
    #[serde(rename = "sequential-access")]
    Sequential,
    #[serde(rename = "random-access")]
    Random,
    /// Nothing has touched the page before.
    #[serde(rename = "first-touch")]
    FirstTouch,
}

/// Reads a role of a later version as [`Role::Work`].
pub(crate) fn known<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Role, D::Error> {
    let name = serde_json::Value::deserialize(deserializer)?;
    Ok(Role::deserialize(name).unwrap_or_default())
}
