//! What a workload is.

use alloc::boxed::Box;

use crate::error::Result;
use crate::message::Answer;
use crate::outside::Outside;

/// A prepared piece of work.
pub trait Workload: Send {
    /// The timed part.
    fn run(&mut self, operations: u64) -> Result<()>;

    /// What all the operations so far came to.
    fn answer(&mut self) -> Result<Answer>;
}

/// Sets a workload up from the arguments of its task.
pub type Prepare = fn([u64; 4], &'static dyn Outside) -> Result<Box<dyn Workload>>;

/// Workloads by name.
pub type List = [(&'static str, Prepare)];
