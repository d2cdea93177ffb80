//! Reads the output of `cpuid -r`, or a CPUID dump from AIDA64. Their lines have these forms:
//!
//! ```text
//! 0x00000007 0x00: eax=0x00000000 ebx=0x029c6fbf ecx=0x40000000 edx=0x9c002e00
//! CPUID 00000007: 00000000-029C6FBF-40000000-9C002E00 [SL 00]
//! ```

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail};
use sgx_bench_text::read_text;

use crate::cpuid::{Cpu, FEATURES_LEAF, FIRST_EPC_SUBLEAF, Registers, SGX_LEAF};

/// Room for a thousand CPUs in UTF-16.
const MAX_BYTES: u64 = 32 << 20;

/// One CPU's answers, by leaf and subleaf.
type Leaves = BTreeMap<Key, Registers>;
type Key = (u32, u32);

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
    let mut previous = None;
    for (number, line) in (1..).zip(text.lines().map(str::trim)) {
        let parsed = if line.starts_with('#') {
            continue;
        } else if let Some((leaf, values)) = aida_leaf(line) {
            parse_aida_line(leaf, values, previous)
        } else if line.starts_with("0x0000") || line.contains("eax=0x") {
            parse_line(line)
        } else {
            // A heading, a prompt or a note.
            continue;
        };
        let Some((key, registers)) = parsed else {
            bail!("line {number} is cut short or damaged");
        };
        previous = Some(key);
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

/// Requiring all eight digits catches a file that ends inside a number.
fn eight_hex_digits(word: &str) -> Option<u32> {
    u32::from_str_radix(word, 16)
        .ok()
        .filter(|_| word.len() == 8)
}

/// The leaf and the rest of the line. AIDA64's headings also begin with `CPUID`.
fn aida_leaf(line: &str) -> Option<(u32, &str)> {
    let rest = line.split_once("cpuid")?.1.trim_start();
    let (leaf, values) = rest.split_once(|c: char| c == ':' || c.is_whitespace())?;
    Some((eight_hex_digits(leaf)?, values))
}

fn parse_aida_line(leaf: u32, values: &str, previous: Option<Key>) -> Option<(Key, Registers)> {
    let words = values.split(|c: char| ":-".contains(c) || c.is_whitespace());
    let mut words = words.filter(|word| !word.is_empty());
    let mut register = || eight_hex_digits(words.next()?);
    let registers = Registers {
        eax: register()?,
        ebx: register()?,
        ecx: register()?,
        edx: register()?,
    };
    let subleaf = match (values.split_once("[sl"), previous) {
        (Some((_, tag)), _) => u32::from_str_radix(tag.split_once(']')?.0.trim(), 16).ok()?,
        // Older versions list the subleaves in order, without their numbers.
        (None, Some((same, subleaf))) if same == leaf => subleaf.checked_add(1)?,
        (None, _) => 0,
    };
    // Two lines run together would lose the second.
    aida_leaf(values)
        .is_none()
        .then_some(((leaf, subleaf), registers))
}

fn parse_line(line: &str) -> Option<(Key, Registers)> {
    let hex = |word: &str| u32::from_str_radix(word.strip_prefix("0x")?, 16).ok();
    // A quoting mark or a log's time stamp may come first.
    let (address, values) = line[line.find("0x")?..].split_once(':')?;
    let mut address = address.split_whitespace();
    let key = (hex(address.next()?)?, address.next().map_or(Some(0), hex)?);
    let mut values = values.split_whitespace();
    let mut register = |name| eight_hex_digits(values.next()?.strip_prefix(name)?);
    let registers = Registers {
        eax: register("eax=0x")?,
        ebx: register("ebx=0x")?,
        ecx: register("ecx=0x")?,
        edx: register("edx=0x")?,
    };
    // Two lines run together would lose the second.
    (!values.any(|word| word.starts_with("eax="))).then_some((key, registers))
}

/// Fails with the leaf and subleaf whose absence would otherwise read as an absent feature.
fn decode(leaves: &Leaves) -> Result<Cpu, Key> {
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
            vendor: Some("GenuineIntel".into()),
            ..Cpu::default()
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
    fn aida64_dumps_are_read_with_or_without_subleaf_numbers() {
        const AIDA: &str = include_str!("../../tests/cpuid/aida64.txt");
        let unnumbered: Vec<_> = AIDA
            .lines()
            .filter_map(|line| line.split(" [SL").next())
            .collect();
        for dump in [
            AIDA.to_owned(),
            AIDA.repeat(2),
            AIDA.replace(": ", "  \t"),
            unnumbered.join("\n"),
        ] {
            let cpu = parse(&dump).unwrap();
            assert!(cpu.sgx1 && !cpu.sgx2 && cpu.launch_control, "{dump}");
            assert_eq!(cpu.epc_section_bytes, [0x5d8_0000]);
        }
        assert!(error(&AIDA.replace("05D80001-00000000", "05D8")).contains("line 12 "));
        assert!(error(&AIDA.replace("[SL 02]", "[SL 03]")).contains("subleaf 2 is missing"));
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
