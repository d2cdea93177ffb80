//! Wake-up latency: periodic threads in one runtime and under one load, as cyclictest measures it.

mod console;
mod destination;
mod events;
pub mod flags;
pub mod guard;
pub mod load;
pub mod matrix;
mod measure;
mod output;
mod plan;
mod reading;
mod settings;
mod shared_cpu;
pub mod single;
mod stressor;
mod subject;
mod summary;
mod threads;
mod timer;
pub mod unsupported;
