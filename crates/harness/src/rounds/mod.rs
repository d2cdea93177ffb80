//! Measuring in rounds. Each round is a fresh process, which measures every chosen benchmark briefly.
//!
//! The run starts its own program again, and sends it one request at a time, with all that it must know.
//! So a benchmark that hangs or crashes costs one process, and the run goes on.

mod process;
mod protocol;
mod schedule;
mod server;

pub use process::{Executor, RoundProcess};
pub use protocol::{Action, Memory, Reply, Report};
pub use schedule::Rounds;
pub use server::{is_this_process, serve};
