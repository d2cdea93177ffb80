//! The compact tables of published experiments: two variants, and the runtimes, side by side.
//! The families say which benchmarks they show.

mod runtimes;
mod table;
mod variants;

use sgx_bench_record::Record;

use crate::findings::Topic;
pub use runtimes::runtimes;
pub use table::Table;

/// Every table for which the record has results.
pub fn all(record: &Record, topics: &[Topic]) -> Vec<Table> {
    let variants = topics
        .iter()
        .filter_map(|topic| variants::table(record, topic.variants?));
    variants.chain(runtimes(record, topics)).collect()
}
