//! What a simulated result would cost on SGX hardware. `docs/estimate.md` describes the model.
//!
//! An estimate is derived from a record whenever it is shown, and is never stored in one.

mod check;
mod counts;
mod display;
mod hardware;
mod json;
mod legend;
mod model;
mod outcome;
mod profile;
mod range;
mod record;
mod work;

pub(crate) use counts::OWN_FAMILY;
pub use outcome::{Estimate, NoFigure, Part};
pub use profile::Profile;
pub use range::Range;
pub use record::Estimates;
