//! Wake-up latency: periodic threads in one runtime and under one load, as cyclictest measures it.

mod console;
pub mod destination;
mod events;
mod flags;
mod load;
pub mod matrix;
mod measure;
mod plan;
mod reading;
mod schedule;
mod settings;
mod shared_cpu;
pub mod single;
mod stressor;
mod subject;
mod threads;
mod timer;
mod unsupported;

pub use {flags::Flags, load::Load, plan::Plan, unsupported::Unsupported};
