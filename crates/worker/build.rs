//! Links the programs with GNU ld, whoever builds them.
//!
//! LLD, the default linker of current Rust, gives the `GNU_STACK` header an alignment of 0. Occlum's
//! loader calls such a header invalid, and refuses a program if it meets one.

fn main() {
    println!("cargo::rustc-link-arg-bins=-fuse-ld=bfd");
    println!("cargo::rerun-if-changed=build.rs");
}
