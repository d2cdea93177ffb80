//! How a workload fails.

use alloc::string::String;

/// Why a workload could not do its work.
#[derive(Debug, PartialEq, Eq)]
pub struct Error(pub String);

impl From<&str> for Error {
    fn from(cause: &str) -> Self {
        Self(cause.into())
    }
}

pub type Result<T> = core::result::Result<T, Error>;
