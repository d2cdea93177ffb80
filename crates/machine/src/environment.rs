//! Environment variables as Make and users set them.

use std::ffi::OsString;

/// An empty value counts as unset, because Make exports its undefined variables that way.
pub fn variable(name: &str) -> Option<OsString> {
    std::env::var_os(name).filter(|value| !value.is_empty())
}

/// A variable that holds one word out of a few.
pub fn word(name: &str) -> Option<String> {
    let value = variable(name)?.to_string_lossy().trim().to_owned();
    (!value.is_empty()).then_some(value)
}
