//! Reading the output of `cpuid -r`, whose lines have this form:
//!
//! ```text
//! 0x00000007 0x00: eax=0x00000000 ebx=0x029c6fbf ecx=0x40000000 edx=0x9c002e00
//! ```

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail};
use sgx_bench_text::read_text;

use crate::cpuid::{Cpu, FEATURES_LEAF, FIRST_EPC_SUBLEAF, Registers, SGX_LEAF};

/// Room for a thousand CPUs in UTF-16.
const MAX_BYTES: u64 = 32 << 20;

/// One CPU's answers, by leaf and subleaf.
type Leaves = BTreeMap<(u32, u32), Registers>;

pub fn read(path: &Path) -> Result<Cpu> {
    let parsed = read_text(path, MAX_BYTES).and_then(|text| parse(&text));
    parsed.map_err(|cause| {
        let shown = path.display();
        anyhow!(
            "{shown} is not a usable CPUID dump: {cause:#}. Save one with `cpuid -r -1 > FILE`."
        )
    })
}

/// Where CPUs differ the one with the fewest features counts, because a thread may run on any.
fn parse(text: &str) -> Result<Cpu> {
    let cpus = split_cpus(&text.to_ascii_lowercase())?;
    let decoded = cpus.iter().enumerate().map(|(index, leaves)| {
        decode(leaves).map_err(|(leaf, subleaf)| {
            let which = if cpus.len() > 1 {
                format!(" of CPU {index}")
            } else {
                String::new()
            };
            anyhow!("leaf {leaf:#x}, subleaf {subleaf}{which} is missing")
        })
    });
    decoded
        .collect::<Result<Vec<Cpu>>>()?
        .into_iter()
        .min_by_key(|cpu| {
            (
                cpu.sgx,
                cpu.sgx1,
                cpu.epc_bytes(),
                cpu.launch_control,
                cpu.sgx2,
            )
        })
        .context("it has no lines of register values")
}

fn split_cpus(text: &str) -> Result<Vec<Leaves>> {
    let mut cpus = Vec::new();
    let mut current = Leaves::new();
    for (number, line) in (1..).zip(text.lines().map(str::trim)) {
        if !is_register_line(line) {
            continue;
        }
        let Some((key, registers)) = parse_line(line) else {
            bail!("line {number} is cut short or damaged");
        };
        // Leaf 0 starts a CPU, also where the `CPU n:` headings were stripped.
        if key == (0, 0) && current.contains_key(&key) && current.len() > 1 {
            cpus.push(std::mem::take(&mut current));
        }
        if [0, 1, FEATURES_LEAF, SGX_LEAF].contains(&key.0)
            && current
                .insert(key, registers)
                .is_some_and(|earlier| earlier != registers)
        {
            bail!(
                "line {number} contradicts an earlier line for leaf {:#x}",
                key.0
            );
        }
    }
    cpus.extend((!current.is_empty()).then_some(current));
    Ok(cpus)
}

/// Anything else is a heading, a prompt or a note.
fn is_register_line(line: &str) -> bool {
    !line.starts_with('#') && (line.starts_with("0x0000") || line.contains("eax=0x"))
}

fn parse_line(line: &str) -> Option<((u32, u32), Registers)> {
    let hex = |word: &str| u32::from_str_radix(word.strip_prefix("0x")?, 16).ok();
    // A quoting mark or a log's time stamp may come first.
    let (address, values) = line[line.find("0x")?..].split_once(':')?;
    let mut address = address.split_whitespace();
    let key = (hex(address.next()?)?, address.next().map_or(Some(0), hex)?);
    let mut values = values.split_whitespace();
    // Demanding all eight digits catches a file that ends inside a number.
    let mut register = |name: &str| {
        hex(values
            .next()?
            .strip_prefix(name)
            .filter(|word| word.len() == "0x00000000".len())?)
    };
    let registers = Registers {
        eax: register("eax=")?,
        ebx: register("ebx=")?,
        ecx: register("ecx=")?,
        edx: register("edx=")?,
    };
    // Two lines run together would lose the second.
    (!values.any(|word| word.starts_with("eax="))).then_some((key, registers))
}

/// Fails with the leaf and subleaf whose absence would otherwise read as an absent feature.
fn decode(leaves: &Leaves) -> Result<Cpu, (u32, u32)> {
    let cpu =
        Cpu::decode(|leaf, subleaf| leaves.get(&(leaf, subleaf)).copied().unwrap_or_default());
    let highest = leaves.get(&(0, 0)).ok_or((0, 0))?.eax;
    // Versions of the tool differ in whether they print the entry that ends the list of sections.
    let list_end = (
        SGX_LEAF,
        FIRST_EPC_SUBLEAF + cpu.epc_section_bytes.len() as u32,
    );
    let list_goes_on = leaves.range(list_end..).next().is_some();
    let needed = [
        ((FEATURES_LEAF, 0), highest >= FEATURES_LEAF),
        ((SGX_LEAF, 0), cpu.sgx && highest >= SGX_LEAF),
        ((SGX_LEAF, FIRST_EPC_SUBLEAF), cpu.sgx1),
        (list_end, cpu.sgx1 && list_goes_on),
    ];
    match needed
        .into_iter()
        .find(|(key, needed)| *needed && !leaves.contains_key(key))
    {
        Some((key, _)) => Err(key),
        None => Ok(cpu),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const DUMP: &str = include_str!("../../tests/cpuid/two-sections.txt");

    fn expected() -> Cpu {
        Cpu {
            sgx: true,
            sgx1: true,
            sgx2: true,
            launch_control: true,
            hypervisor: Some(false),
            epc_section_bytes: vec![8 << 30, (4 << 30) + (1 << 20)],
        }
    }

    fn without(fragment: &str) -> String {
        DUMP.split_inclusive('\n')
            .filter(|line| !line.contains(fragment))
            .collect()
    }

    fn error(dump: &str) -> String {
        parse(dump).unwrap_err().to_string()
    }

    #[test]
    fn the_way_a_dump_was_saved_does_not_matter() {
        let marked = format!("\u{feff}{}", DUMP.replace('\n', "\r\n"));
        for bytes in [
            DUMP.into(),
            marked.clone().into_bytes(),
            marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
            marked.encode_utf16().flat_map(u16::to_be_bytes).collect(),
            DUMP.replace('\n', "\r").into(),
            DUMP.replace(' ', "\u{a0}").into(),
            DUMP.replace("   ", "> ").into(),
            DUMP.to_uppercase().into(),
            format!("$ cpuid -r\n# eax=0x1 is SGX1\n{}", DUMP.trim_end()).into(),
            without("0x04:").into(),
        ] {
            let file = tempfile::NamedTempFile::new().unwrap();
            std::fs::write(&file, bytes).unwrap();
            assert_eq!(read(file.path()).unwrap(), expected());
        }
    }

    #[test]
    fn many_cpus_share_one_epc_and_the_least_able_counts() {
        assert_eq!(parse(&DUMP.repeat(3)).unwrap(), expected());
        let sgx1_only = DUMP.replace("eax=0x00000003", "eax=0x00000001");
        let mixed = parse(&format!("{DUMP}{sgx1_only}{DUMP}")).unwrap();
        assert_eq!(
            mixed,
            Cpu {
                sgx2: false,
                ..expected()
            }
        );
    }

    #[test]
    fn a_missing_leaf_is_not_taken_for_a_missing_feature() {
        assert!(error(&without("0x00000000 0x00:")).contains("leaf 0x0,"));
        assert!(error(&without("0x00000007 ")).contains("leaf 0x7,"));
        assert!(error(&without("0x00000012 ")).contains("leaf 0x12, subleaf 0"));
        assert!(error(&without("0x02:")).contains("leaf 0x12, subleaf 2"));
        assert!(error(&without("0x03:")).contains("leaf 0x12, subleaf 3"));
        assert!(error(&format!("{DUMP}{}", without("0x02:"))).contains("of CPU 1"));
    }

    #[test]
    fn damage_is_named() {
        assert!(error("").contains("no lines"));
        assert!(error(&DUMP[..DUMP.len() - 3]).contains("line 9 "));
        assert!(error(&DUMP.replace('\n', " ")).contains("line 1 "));
        assert!(error(&DUMP.replace("0x03:", "0x02:")).contains("line 8 contradicts"));
        assert!(
            read(Path::new("/dev/zero"))
                .unwrap_err()
                .to_string()
                .contains("32 MiB")
        );
    }

    #[test]
    fn no_cut_gives_a_size_that_is_not_whole_sections() {
        for length in 0..DUMP.len() {
            if let Ok(cpu) = parse(&DUMP[..length]) {
                assert!(cpu.epc_bytes().is_some(), "cut at {length}");
                assert!(
                    expected()
                        .epc_section_bytes
                        .starts_with(&cpu.epc_section_bytes)
                );
            }
        }
    }
}
