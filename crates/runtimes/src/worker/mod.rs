//! Runtimes that are a worker process: bare, under a library OS, or under any command.

mod channel;
mod job;
pub mod launchers;
mod observed;
mod output;
mod reaper;
mod runtime;

pub use launchers::{Options, available, checks, runtime_help};
pub use reaper::{Reaper, Registration};
pub use runtime::{choose, in_helper};
