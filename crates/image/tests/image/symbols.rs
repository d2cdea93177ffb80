use sgx_bench_image::{Symbols, audit, audit_json, audit_text};

use crate::fixture::{self, COMPILED, address_of, assembly, objcopy, strippings};

#[test]
fn a_function_owns_exactly_its_bytes() {
    let source = ".type sized, @function\nsized: nop\ninner: ret\n.size sized, 2\nint3
                  bare: nop\nret\n.type table, @object\ntable: .byte 1";
    let elf = assembly(source, &[]);
    let (symbols, start) = (Symbols::read(&elf).unwrap(), address_of(&elf, "sized"));
    let names: Vec<_> = (start - 1..start + 6)
        .map(|address| symbols.function_at(address))
        .collect();
    assert_eq!(
        names,
        [
            None,
            Some("sized"),
            Some("sized"),
            None,
            Some("bare"),
            Some("bare"),
            None
        ]
    );
    assert_eq!(symbols.function_at(u64::MAX), None);
}

#[test]
fn rust_names_are_demangled_without_their_hash() {
    let name = "_ZN4ring3cpu8features17h0123456789abcdefE";
    let elf = assembly(&format!("{name}: ret"), &[]);
    let symbols = Symbols::read(&elf).unwrap();
    let address = address_of(&elf, name);
    let found = std::thread::scope(|scope| scope.spawn(|| symbols.function_at(address)).join());
    assert_eq!(found.unwrap(), Some("ring::cpu::features"));
}

#[test]
fn a_stripped_image_names_only_its_exports() {
    for style in ["-Wl,--hash-style=gnu", "-Wl,--hash-style=sysv"] {
        let elf = fixture::c(COMPILED, &["-O2", style]);
        for (how, image) in &strippings(&elf)[1..] {
            let symbols = Symbols::read(image).unwrap();
            assert_eq!(
                symbols.function_at(address_of(&elf, "by_table")),
                Some("by_table"),
                "{how}"
            );
            assert_eq!(
                symbols.function_at(address_of(&elf, "by_pointer")),
                None,
                "{how}"
            );
        }
    }
}

#[test]
fn names_carry_no_terminal_escapes() {
    let elf = objcopy(
        &assembly("f: cpuid\nret", &[]),
        &["--redefine-sym", "f=a\x1b[2J\n\u{9b}\u{202e}"],
    );
    let findings = audit(&elf).unwrap();
    assert_eq!(
        findings[0].function.as_deref(),
        Some(r"a\u{1b}[2J \u{9b}\u{202e}")
    );
    for output in [audit_text(&findings), audit_json(&findings, &[])] {
        assert!(
            output
                .chars()
                .all(|character| matches!(character, ' '..='~' | '\n')),
            "{output:?}"
        );
    }
}
