//! The cost model. A [`Usage`] says what some work did, a [`Profile`] says what that costs on some
//! hardware, and [`estimate`] multiplies the two. `docs/estimate.md` describes the model.

#![forbid(unsafe_code)]

pub mod gramine;
mod model;
mod outcome;
mod profile;
mod range;
mod usage;

pub use model::{WORST_BYPASS_SLOWDOWN, estimate};
pub use outcome::{Estimate, Part};
pub use profile::{BySize, Price, Prices, Profile, Step};
pub use range::Range;
pub use usage::{Faults, Pattern, StoreBypass, Usage, Whole};
