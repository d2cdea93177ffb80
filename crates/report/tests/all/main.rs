//! The tests from a record to what is shown, as one program, which is linked once.

mod browser;
mod common;
mod compare;
mod estimate;
mod export;
mod gate;
mod long_runs;
mod pipes;
mod record;
mod report;
mod screen;
mod table;
mod user_code_gate;
