//! Measuring in rounds. Each round is a fresh process, which measures every chosen benchmark briefly.
//!
//! The run starts its own program again with the same arguments, and sends it one request at a time. So
//! a benchmark that hangs or crashes costs one process, and the run goes on.

mod process;
mod protocol;
mod schedule;
mod server;

pub use crate::selection::is_round;
pub use process::{Executor, RoundProcess};
pub use protocol::{Action, Memory, Reply, Request};
pub use schedule::Rounds;
pub use server::serve;
