//! Making one object of what the benchmarks reach in the user's archives.
//!
//! Both sides are linked from this object, and all its code is one page-aligned section. So they run
//! the same machine code at the same offsets within a page.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use sgx_bench_link::{compiler, run};

use crate::archive::Library;

pub const CODE_SECTION: &str = ".text.sgx_bench_user";

/// The symbols of the object that the rest of a link uses.
pub const MARKS: [&str; 4] = [
    "sgx_bench_user_start",
    "sgx_bench_user_end",
    "sgx_bench_constructors",
    "sgx_bench_constructors_end",
];

/// The unwinder's functions that `crates/libc` calls, with the names that it has for them.
pub const UNWINDER: [(&str, &str); 2] = [
    ("_Unwind_Backtrace", "sgx_bench_unwind"),
    ("_Unwind_GetIP", "sgx_bench_unwind_address"),
];

/// The constructors leave the sections that a loader knows, because only some loaders would run them.
/// Destructors never run on either side.
fn script(library: &Library) -> String {
    let [start, end, constructors, constructors_end] = MARKS;
    let named = library
        .named_sections
        .iter()
        .map(|name| format!("  \"{name}\" 0 : {{ KEEP(*(\"{name}\")) }}\n"));
    format!(
        "SECTIONS {{
  /DISCARD/ : {{ *(.llvmbc .llvmcmd .llvm_addrsig .gnu.lto_* .comment .note.gnu.property .note.stapsdt)
                *(.debug_* .zdebug_* .init .fini .fini_array .fini_array.* .dtors .dtors.*) }}
  {CODE_SECTION} 0 : ALIGN(4096) {{
    {start} = .;
    *(.text .text.*) INPUT_SECTION_FLAGS(SHF_EXECINSTR) *(*)
    {end} = .;
  }}
  .eh_frame 0 : {{ KEEP(*(.eh_frame)) }}
  .data.rel.ro.sgx_bench_constructors 0 : ALIGN(8) {{
    {constructors} = .;
    KEEP(*(.preinit_array))
    KEEP(*(SORT_BY_INIT_PRIORITY(.init_array.*) SORT_BY_INIT_PRIORITY(.ctors.*)))
    KEEP(*(.init_array .ctors))
    {constructors_end} = .;
    QUAD(0)
  }}
{}}}
",
        named.collect::<String>()
    )
}

/// One of the compiler's own archives.
fn compiler_archive(name: &str) -> Result<PathBuf> {
    let path = PathBuf::from(run(compiler().arg(format!("-print-file-name={name}")))?.trim_end());
    ensure!(
        path.is_file(),
        "the C compiler has no {name}: install GCC (on Debian, build-essential)"
    );
    Ok(path)
}

/// `math` is the maths library, whose weak functions give way to any of the user's.
pub fn isolate(library: &Library, math: &Path, folder: &Path) -> Result<PathBuf> {
    let (object, layout) = (folder.join("user.o"), folder.join("user.ld"));
    fs::write(&layout, script(library))?;
    let mut command = Command::new("ld.bfd");
    command.args([
        "-r",
        "-d",
        "--gc-sections",
        "--force-group-allocation",
        "-z",
        "noexecstack",
    ]);
    command.arg("-T").arg(layout).arg("-o").arg(&object);
    let entries = library.entries.iter().map(|entry| entry.symbol.as_str());
    for root in entries.chain(UNWINDER.map(|(name, _)| name)) {
        command.args(["-u", root]);
    }
    for (index, content) in library.registering.iter().enumerate() {
        let path = folder.join(format!("registering-{index}.o"));
        fs::write(&path, content)?;
        command.arg(path);
    }
    command.arg("--start-group").args(&library.archives);
    command.args([
        compiler_archive("libgcc.a")?,
        compiler_archive("libgcc_eh.a")?,
    ]);
    run(command.arg("--end-group").arg(math)).context("cannot link the library")?;
    Ok(object)
}
