//! Internal to sgx-bench: the measuring harness. It knows no workload: a [`Catalog`] supplies them.

mod benchmark;
mod case;
pub mod criterion;
mod filter;
mod pair;
mod preemption;
mod profile;
mod progress;
mod results;
pub mod rounds;
mod sample;
mod selection;
pub mod stats;
#[allow(unsafe_code)]
pub mod store_bypass;
mod subject;
mod suite;
mod sweeps;
pub mod tails;
mod timings;
mod versus;

pub use benchmark::Benchmark;
pub use case::{Case, Only, Phases, Shape};
pub use filter::{Filter, NoMatch};
pub use pair::Pair;
pub use sample::{Figures, Pace, Sample};
pub use selection::{Catalog, Scope, Selection, Stage};
pub use suite::{Family, Group, Suite};
pub use sweeps::{KIB, MIB, Sweeps, powers_of_four};
