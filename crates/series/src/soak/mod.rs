//! The soak log: a header with the set-up, then a line for each round.
//!
//! ```
//! use sgx_bench_series::soak::{Round, Setup, Writer};
//!
//! # let folder = tempfile::tempdir()?;
//! # let path = folder.path().join("soak.log");
//! let facts = [("runtime".into(), "sim-builtin".into())].into();
//! let mut log = Writer::open(&path, &Setup { simulated: true, facts })?;
//! let round = Round { time_ns: 2.1e6, twin_ns: Some(1.4e6), ..Round::default() };
//! log.append("workload/sim-builtin", &round)?;
//! assert_eq!(log.rounds(), 1);
//! # anyhow::Ok(())
//! ```

mod format;
mod reader;
mod writer;

pub(crate) use format::{MAX_BENCHMARKS, MAX_ROUNDS, is_time, resembles};
pub use format::{Round, Setup};
pub(crate) use reader::Log;
pub use writer::Writer;
