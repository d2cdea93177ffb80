//! Reads x86-64 ELF files.

mod dynamic;
mod image;
mod symbol;
mod unwind;

pub(crate) use image::{Image, Region, region_at, span};
pub(crate) use symbol::{Kind, Symbol};
