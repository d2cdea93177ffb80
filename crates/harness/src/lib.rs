//! Internal to sgx-bench: the measuring harness. It knows no workload: a [`Catalog`] supplies them.

mod benchmark;
mod case;
mod filter;
mod pair;
mod preemption;
mod selection;
pub mod stats;
mod subject;
mod suite;
mod sweeps;
pub mod tails;
mod timings;

pub use benchmark::Benchmark;
pub use case::{Case, Only, Phases, Shape};
pub use filter::Filter;
pub use pair::{Figures, Measured, Pair};
pub use selection::{Catalog, Scope, Selection};
pub use suite::{Family, Group, Suite};
pub use sweeps::{KIB, MIB, Sweeps, powers_of_four};
