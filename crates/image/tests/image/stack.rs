use std::fs;
use std::process::Command;

use sgx_bench_image::{AddressSpace, Module, Registers, Symbols};

use crate::fixture::{address_of, assembly, run};

/// Prints where it is loaded, its registers and its stack, from inside a callback of the C library.
const PROGRAM: &str = r#"
#include <stdio.h>
#include <stdlib.h>
extern char __ehdr_start, **environ;
static int compare(const void *a, const void *b) {
    unsigned long rip, rbp, *rsp;
    __asm__ volatile("lea 0(%%rip), %0; mov %%rsp, %1; mov %%rbp, %2" : "=a"(rip), "=d"(rsp), "=c"(rbp));
    printf("%lu %lu %lu %lu", (unsigned long)&__ehdr_start, rip, (unsigned long)rsp, rbp);
    while (rsp < (unsigned long *)environ) printf(" %lu", *rsp++);
    exit(0);
}
__attribute__((noinline)) int sort_orders(void) {
    int orders[2] = {2, 1};
    qsort(orders, 2, sizeof(int), compare);
    return orders[0];
}
int main(void) { return sort_orders() + 1; }
"#;

#[test]
fn the_callers_in_a_static_program_leave_out_the_c_library() {
    for linking in ["-static-pie", "-static"] {
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join("main.c"), PROGRAM).unwrap();
        run(Command::new("cc")
            .current_dir(&folder)
            .args(["-O2", "-fPIE", linking, "main.c"]));
        let program = folder.path().join("a.out");
        let output = String::from_utf8(Command::new(&program).output().unwrap().stdout).unwrap();
        let words: Vec<u64> = output
            .split(' ')
            .map(|word| word.parse().unwrap())
            .collect();
        let (&[start, rip, rsp, rbp], memory) = words.split_first_chunk().unwrap();

        let module = Module::read(&fs::read(program).unwrap()).unwrap();
        let mut space = AddressSpace::default();
        space.add(module.clone(), module.bias_if_mapped_at(start));
        let stack = space.unwind(Registers { rip, rsp, rbp }, |address| {
            memory.get(address.checked_sub(rsp)? as usize / 8).copied()
        });
        assert!(space.function_at(stack[1]).unwrap().contains("sort"));
        assert_eq!(
            space.callers(&stack, 9),
            ["compare", "sort_orders", "main"],
            "{linking}"
        );
    }
}

#[test]
fn cpp_names_are_demangled_and_c_names_are_not() {
    let elf = assembly("_ZN4shop4Cart3addEi: ret\nf: ret", &[]);
    let symbols = Symbols::read(&elf).unwrap();
    let name = |symbol| symbols.function_at(address_of(&elf, symbol));
    assert_eq!(name("_ZN4shop4Cart3addEi"), Some("shop::Cart::add"));
    assert_eq!(name("f"), Some("f"));
}
