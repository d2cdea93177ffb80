//! What a system call costs under `gramine-sgx`. `docs/programs.md` describes the method.
//!
//! The rules in `rules.json` turn calls into a [`Demand`], and [`Gramine`] prices that with the model.

mod pricing;
mod rules;

pub use pricing::{Cost, Demand, Gramine};
pub use rules::{Amounts, Limit, Support, Target, Use};
