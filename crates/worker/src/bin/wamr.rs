//! WAMR's interpreter with WASI: `sgx-bench-wamr MODULE`, or `sgx-bench-wamr --version`.

use std::error::Error;

use wamrx::{Engine, InstanceConfig, Linker, Module};

fn main() -> Result<(), Box<dyn Error>> {
    let argument = std::env::args_os()
        .nth(1)
        .ok_or("sgx-bench starts this program")?;
    if argument == "--version" {
        println!("{}", version());
        return Ok(());
    }
    let engine = Engine::new()?;
    let module = Module::new(&engine, &std::fs::read(argument)?)?;
    // The module uses all of its memory itself.
    let mut config = InstanceConfig::default();
    config.heap_size(0);
    let instance = Linker::new(&engine).instantiate_with(module, &config)?;
    Ok(instance.get_func("_start")?.call(&[], &mut [])?)
}

#[allow(unsafe_code)]
fn version() -> String {
    let (mut major, mut minor, mut patch) = (0, 0, 0);
    // SAFETY: it writes one number through each reference.
    unsafe { wamrx_sys::wasm_runtime_get_version(&mut major, &mut minor, &mut patch) };
    format!("{major}.{minor}.{patch}")
}
