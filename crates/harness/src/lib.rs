//! Internal to sgx-bench: the measuring harness. It knows no workload: families declare them in a [`Suite`].

mod benchmark;
mod blocks;
mod case;
pub mod criterion;
mod filter;
mod pace;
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
mod trial;
mod versus;

pub use benchmark::Benchmark;
pub use case::{Case, Name, Only};
pub use filter::{Filter, NoMatch};
pub use pace::Pace;
pub use pair::Pair;
pub use sample::{Figures, Sample};
pub use selection::{Scope, Selection, Stage};
pub use suite::{Family, Group, Suite};
pub use sweeps::{KIB, MIB, Sweeps, powers_of_four};
pub use trial::{Footprint, Lengths, Phases, Shape, Trial};
