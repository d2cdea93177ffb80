//! Runtimes that are a worker process: bare, under a library OS, or under any command.

mod job;
pub mod launchers;
mod observed;
mod runtime;

pub use crate::reaper::{Reaper, Registration};
pub use launchers::{Options, available, checks, runtime_help};
pub use runtime::{choose, in_helper};
