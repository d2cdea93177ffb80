//! Tests on images that are built from `sources/` as the tests run.

mod audit;
mod damage;
mod file;
mod fixture;
mod indexes;
mod sdk;
mod stack;
mod symbols;
