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
    let (shown, remedy) = (path.display(), "Save one with `cpuid -r -1 > FILE`.");
    read_text(path, MAX_BYTES)
        .and_then(|text| parse(&text))
        .map_err(|cause| anyhow!("{shown} is not a usable CPUID dump: {cause:#}. {remedy}"))
}

/// Where CPUs differ the one with the fewest features counts, because a thread may run on any.
fn parse(text: &str) -> Result<Cpu> {
    let cpus = split_cpus(&text.to_ascii_lowercase())?;
    let decoded = cpus.iter().enumerate().map(|(index, leaves)| {
        decode(leaves).map_err(|(leaf, subleaf)| {
            anyhow!("leaf {leaf:#x}, subleaf {subleaf} of CPU {index} is missing")
        })
    });
    let decoded = decoded.collect::<Result<Vec<Cpu>>>()?;
    let features = |it: &Cpu| (it.sgx, it.sgx1, it.epc_bytes(), it.launch_control, it.sgx2);
    let least = decoded.into_iter().min_by_key(features);
    least.context("it has no lines of register values")
}

fn split_cpus(text: &str) -> Result<Vec<Leaves>> {
    let (mut cpus, mut current, mut previous) = (Vec::new(), Leaves::new(), None);
    for (number, line) in (1..).zip(text.lines().map(str::trim)) {
        let words = line.split(|c: char| !c.is_ascii_alphanumeric());
        let words: Vec<_> = words.filter(|word| !word.is_empty()).collect();
        // A quoting mark or a log's time stamp may come first.
        let parsed = if line.starts_with('#') {
            continue;
        } else if let Some(start) = aida_start(&words) {
            parse_aida_line(&words[start + 1..], previous)
        } else if line.starts_with("0x0000") || line.contains("eax=0x") {
            let start = words.iter().position(|word| word.starts_with("0x"));
            start.and_then(|start| parse_line(&words[start..]))
        } else {
            // A heading, a prompt or a note.
            continue;
        };
        let (key @ (leaf, _), registers) =
            parsed.with_context(|| format!("line {number} is cut short or damaged"))?;
        previous = Some(key);
        // Leaf 0 starts a CPU, also where the `CPU n:` headings were stripped.
        if key == (0, 0) && current.contains_key(&key) && current.len() > 1 {
            cpus.push(std::mem::take(&mut current));
        }
        let is_used = [0, 1, FEATURES_LEAF, SGX_LEAF].contains(&leaf);
        if is_used && *current.entry(key).or_insert(registers) != registers {
            bail!("line {number} contradicts an earlier line for leaf {leaf:#x}");
        }
    }
    cpus.extend((!current.is_empty()).then_some(current));
    Ok(cpus)
}

fn hex(word: &str) -> Option<u32> {
    u32::from_str_radix(word.trim_start_matches("0x"), 16).ok()
}

/// Requiring all eight digits catches a file that ends inside a number.
fn register(word: &str) -> Option<u32> {
    hex(word).filter(|_| word.trim_start_matches("0x").len() == 8)
}

/// Where `CPUID` and a leaf stand. AIDA64's headings also begin with `CPUID`.
fn aida_start(words: &[&str]) -> Option<usize> {
    let is_start =
        |pair: &[&str]| pair[0] == "cpuid" && pair[1].len() == 8 && hex(pair[1]).is_some();
    words.windows(2).position(is_start)
}

fn parse_aida_line(words: &[&str], previous: Option<Key>) -> Option<(Key, Registers)> {
    let (&[leaf, a, b, c, d], rest) = words.split_first_chunk()?;
    let leaf = hex(leaf)?;
    let subleaf = match (rest, previous) {
        // Two lines run together would lose the second.
        _ if aida_start(rest).is_some() => return None,
        (["sl", tag @ ..], _) => hex(tag.first().filter(|digits| digits.len() > 1)?)?,
        // Older versions list the subleaves in order, without their numbers.
        (_, Some((same, subleaf))) if same == leaf => subleaf.checked_add(1)?,
        _ => 0,
    };
    let registers = [register(a)?, register(b)?, register(c)?, register(d)?];
    Some(((leaf, subleaf), registers))
}

fn parse_line(words: &[&str]) -> Option<(Key, Registers)> {
    let (key, values) = match words {
        [leaf, "eax", values @ ..] => ((hex(leaf)?, 0), values),
        [leaf, subleaf, "eax", values @ ..] => ((hex(leaf)?, hex(subleaf)?), values),
        _ => return None,
    };
    let [a, "ebx", b, "ecx", c, "edx", d, rest @ ..] = values else {
        return None;
    };
    let registers = [register(a)?, register(b)?, register(c)?, register(d)?];
    // Two lines run together would lose the second.
    (!rest.contains(&"eax")).then_some((key, registers))
}

/// Fails with the leaf and subleaf whose absence would otherwise read as an absent feature.
fn decode(leaves: &Leaves) -> Result<Cpu, Key> {
    let cpu =
        Cpu::decode(|leaf, subleaf| leaves.get(&(leaf, subleaf)).copied().unwrap_or_default());
    let highest = leaves.get(&(0, 0)).ok_or((0, 0))?[0];
    // Versions of the tool differ in whether they print the entry that ends the list of sections.
    let sections = cpu.epc_section_bytes.len() as u32;
    let list_end = (SGX_LEAF, FIRST_EPC_SUBLEAF + sections);
    let list_goes_on = leaves.range(list_end..).next().is_some();
    let needed = [
        ((FEATURES_LEAF, 0), highest >= FEATURES_LEAF),
        ((SGX_LEAF, 0), cpu.sgx && highest >= SGX_LEAF),
        ((SGX_LEAF, FIRST_EPC_SUBLEAF), cpu.sgx1),
        (list_end, cpu.sgx1 && list_goes_on),
    ];
    let is_missing = |(key, needed): &(Key, bool)| *needed && !leaves.contains_key(key);
    let missing = needed.into_iter().find(is_missing);
    missing.map_or(Ok(cpu), |(key, _)| Err(key))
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
        assert!(
            error(&AIDA.replace("[SL 02]", "[SL 03]")).contains("subleaf 2 of CPU 0 is missing")
        );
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
