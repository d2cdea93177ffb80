use serde_json::{Value, json};
use sgx_bench_image::{Finding, audit, audit_json, audit_text, libraries_text, needed_libraries};

use crate::fixture::{self, COMPILED, HANDWRITTEN, address_of, assembly, strippings};

fn names(findings: &[Finding]) -> Vec<&str> {
    findings
        .iter()
        .map(|finding| finding.instruction.as_str())
        .collect()
}

fn function(body: &str) -> Vec<u8> {
    assembly(
        &format!(".globl f\n.type f, @function\nf:\n{body}\nret\n.size f, . - f"),
        &[],
    )
}

#[test]
fn every_illegal_instruction_is_named_and_measured() {
    let cases = [
        ("cpuid", "cpuid", 2),
        ("getsec", "getsec", 2),
        ("rdpmc", "rdpmc", 2),
        ("rdtsc", "rdtsc", 2),
        ("rdtscp", "rdtscp", 3),
        ("sgdt [rax]", "sgdt", 3),
        ("sidt [rax]", "sidt", 3),
        ("sldt eax", "sldt", 3),
        ("str eax", "str", 3),
        ("smsw eax", "smsw", 3),
        ("vmcall", "vmcall", 3),
        ("vmfunc", "vmfunc", 3),
        ("in al, dx", "in", 1),
        ("insb", "insb", 1),
        ("insw", "insw", 2),
        ("rep insd", "insd", 2),
        ("out 0x80, al", "out", 2),
        ("outsb", "outsb", 1),
        ("outsw", "outsw", 2),
        ("outsd", "outsd", 1),
        ("call fword ptr [rax]", "call far", 2),
        ("jmp fword ptr [rax]", "jmp far", 2),
        ("retfq", "retf", 2),
        ("int 0x80", "int", 2),
        ("iretq", "iret", 2),
        ("lfs eax, [rax]", "lfs", 3),
        ("lgs eax, [rax]", "lgs", 3),
        ("lss eax, [rax]", "lss", 3),
        ("mov ds, eax", "mov ds", 2),
        ("mov es, eax", "mov es", 2),
        ("mov ss, eax", "mov ss", 2),
        ("mov fs, eax", "mov fs", 2),
        ("mov gs, eax", "mov gs", 2),
        ("pop fs", "pop fs", 2),
        ("pop gs", "pop gs", 2),
        ("syscall", "syscall", 2),
        ("sysenter", "sysenter", 2),
        ("mov eax, 2; mov rbx, rdi; enclu", "enclu", 3),
        ("mov eax, 3; enclu", "enclu", 3),
    ];
    let body = cases
        .map(|(source, ..)| format!("jz 1f\n{source}\n1:\n"))
        .concat();
    let findings = audit(&function(&body)).unwrap();
    let found: Vec<_> = findings
        .iter()
        .map(|finding| (finding.instruction.as_str(), finding.length))
        .collect();
    assert_eq!(found, cases.map(|(_, name, length)| (name, length)));

    let sgx1_only: Vec<_> = findings
        .into_iter()
        .filter(|finding| finding.sgx1_only)
        .collect();
    assert_eq!(names(&sgx1_only), ["rdtsc", "rdtscp"]);
}

#[test]
fn legal_relatives_are_no_finding() {
    let body =
        "rdrand rax; xgetbv; mov eax, fs; push fs; mov rax, fs:[0]; wrfsbase rax; verw [rsp]; int3
                call [rax]; mov eax, 2; mov eax, 4; enclu; mov eax, 2; mov eax, edi; enclu
                movabs rax, 0x80cd310f050fa20f";
    assert_eq!(audit(&function(body)).unwrap(), []);
}

#[test]
fn a_jump_into_an_instruction_makes_its_bytes_count() {
    let elf = function("jz 1f + 1\n1: mov eax, 0x9090a20f");
    let findings = audit(&elf).unwrap();
    assert_eq!(names(&findings), ["cpuid"]);
    assert_eq!(findings[0].address, address_of(&elf, "f") + 3);
}

#[test]
fn handwritten_code_is_found_and_its_data_is_not() {
    let elf = assembly(HANDWRITTEN, &[]);
    let sites = |elf: &[u8]| -> Vec<_> {
        audit(elf)
            .unwrap()
            .iter()
            .map(|finding| finding.address)
            .collect()
    };
    for (how, image) in strippings(&elf) {
        assert_eq!(
            names(&audit(&image).unwrap()),
            ["cpuid", "rdtsc", "syscall", "rdpmc", "in"],
            "{how}"
        );
        assert_eq!(sites(&image), sites(&elf), "{how}");
    }
}

#[test]
fn a_skipped_lock_prefix_does_not_discredit_code() {
    for jump in ["jz 1f", "jz 2f\njmp 1f\n2:"] {
        let elf = assembly(
            &format!("f: {jump}\nlock\n1: inc dword ptr [rdi]\nsyscall\nret"),
            &[],
        );
        assert_eq!(names(&audit(&elf).unwrap()), ["syscall"], "{jump}");
    }
}

#[test]
fn packed_relocations_lead_to_code() {
    let source = ".globl f\nf: ret\n.byte 6, 6, 6\n.La: syscall\nret\n.byte 6\n.Lb: cpuid\nret
                  .data\n.p2align 3\n.quad .La, 0, .Lb";
    // A linker that lacks the option ignores it with a warning.
    let elf = assembly(source, &["-Wl,-z,pack-relative-relocs"]);
    assert_eq!(names(&audit(&elf).unwrap()), ["syscall", "cpuid"]);
}

#[test]
fn the_entry_point_leads_to_code() {
    let elf = assembly(
        ".byte 6\n.globl start\n.hidden start\nstart: int 0x80\nhlt",
        &["-Wl,-e,start"],
    );
    for (how, image) in strippings(&elf) {
        assert_eq!(names(&audit(&image).unwrap()), ["int"], "{how}");
    }
}

#[test]
fn jump_tables_and_pointers_hide_nothing() {
    for level in ["-O0", "-O2"] {
        for (how, image) in strippings(&fixture::c(COMPILED, &[level])) {
            let findings = audit(&image).unwrap();
            let mut found = names(&findings);
            found.sort_unstable();
            assert_eq!(found, ["cpuid", "out", "syscall"], "{level} {how}");
        }
    }
}

#[test]
fn random_tables_among_the_code_give_no_finding() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut source = String::new();
    for table in 0..1000 {
        let words: Vec<_> = (0..32).map(|_| random.u64(..).to_string()).collect();
        source += &format!(
            ".p2align 4\n.globl f{table}\nf{table}: lea rax, [rip + 1f]\nrdtsc\nret\n.p2align 4\n1: .quad {}\n",
            words.join(", ")
        );
    }
    for (how, image) in strippings(&assembly(&source, &[])) {
        let findings = audit(&image).unwrap();
        let false_ones: Vec<_> = findings
            .iter()
            .filter(|finding| finding.instruction != "rdtsc")
            .collect();
        assert!(false_ones.is_empty(), "{how}: {false_ones:?}");
        assert_eq!(findings.len(), 1000, "{how}");
    }
}

#[test]
fn findings_print_as_text_and_json() {
    let elf = function("cpuid\nrdtsc");
    let (findings, start) = (audit(&elf).unwrap(), address_of(&elf, "f"));
    let text = audit_text(&findings);
    let listing = format!(
        "f\n  {start:#010x}  cpuid\n  {:#010x}  rdtsc (illegal on SGX1 only)\n",
        start + 2
    );
    assert!(text.starts_with(&listing), "{text}");
    assert!(
        text.contains("2 instructions are illegal in an enclave: 1 cpuid, 1 rdtsc."),
        "{text}"
    );

    let parsed: Value = serde_json::from_str(&audit_json(&findings, &[])).unwrap();
    let first =
        json!({"instruction": "cpuid", "function": "f", "address": start, "sgx1_only": false});
    assert_eq!(parsed["findings"][0], first);
}

#[test]
fn a_clean_image_says_so() {
    assert!(audit_text(&[]).starts_with("No instruction"));
    assert_eq!(
        serde_json::from_str::<Value>(&audit_json(&[], &[])).unwrap(),
        json!({"findings": [], "unexamined_libraries": []})
    );
}

#[test]
fn labelled_tables_of_offsets_give_no_finding() {
    // Every low byte, with a range of high bytes, and every high byte after a prefix or a NOP.
    let high_bytes = [0x00, 0x34, 0x90, 0xc3, 0xcb, 0xcf];
    let offsets = (0..=0xff).flat_map(|byte: i64| {
        let low = high_bytes.map(|high| high << 8 | byte);
        low.into_iter().chain([byte << 8 | 0x64, byte << 8 | 0x90])
    });
    let offsets: Vec<i64> = offsets
        .flat_map(|offset| [offset, offset - 0x10000])
        .collect();
    for directive in [".quad", ".long"] {
        let mut source = String::new();
        for (index, offset) in offsets.iter().enumerate() {
            source += &format!(
                "code{index}: xor eax, eax\nret\n.p2align 3\ntable{index}: {directive} {offset}, {offset}\n"
            );
        }
        let findings = audit(&assembly(&source, &[])).unwrap();
        assert!(findings.is_empty(), "{directive}: {findings:?}");
    }
}

#[test]
fn a_table_that_code_indexes_is_data_and_the_same_bytes_are_code_when_called() {
    let source = |usage| {
        format!(
            "table: .byte 0x31, 0xc0, 0x31, 0xd2, 0xec, 0xc3, 0x12, 0x34
             .globl f\n.type f, @function\nf: lea rax, [rip + table]\n{usage}\nret"
        )
    };
    let read = assembly(&source("add rax, [rax + rdi * 8]"), &[]);
    assert_eq!(audit(&read).unwrap(), []);
    let called = assembly(&source("call rax"), &[]);
    assert_eq!(names(&audit(&called).unwrap()), ["in"]);
}

#[test]
fn the_libraries_that_were_not_examined_are_named() {
    assert_eq!(
        libraries_text(&needed_libraries(&function("nop")).unwrap()),
        ""
    );
    let linked = assembly("f: ret", &["-Wl,--no-as-needed", "-lm", "-lc"]);
    for (how, image) in strippings(&linked) {
        let libraries = needed_libraries(&image).unwrap();
        assert_eq!(libraries[0], "libm.so.6", "{how}");
        assert!(libraries_text(&libraries).contains("libc.so.6"), "{how}");
        let json: Value = serde_json::from_str(&audit_json(&[], &libraries)).unwrap();
        assert_eq!(json["unexamined_libraries"], json!(libraries));
    }
}
