//! The benchmarks of a run's guests. Entries are read from the objects, and Criterion code is asked.

use std::collections::{HashMap, HashSet};

use anyhow::{Result, ensure};
use sgx_bench_guest::Choice;
use sgx_bench_record::SizeUnit;
use sgx_bench_text::plain;

use crate::probe::{Outcome, Prober};
use crate::program::Program;

/// What the id of a Criterion benchmark's second answer has added.
pub const PER_ECALL: &str = "per-ecall";

#[derive(Clone, Copy, PartialEq)]
pub enum Interface {
    Marked { batch: u64 },
    Criterion,
}

#[derive(Clone)]
pub struct Benchmark {
    pub name: String,
    pub size: Option<(u64, SizeUnit)>,
    pub interface: Interface,
    /// The bytes that an operation processes, takes in and gives back, where they were declared.
    pub bytes: Option<u64>,
    pub input: Option<u64>,
    pub output: Option<u64>,
    pub program: u32,
    pub choice: Choice,
    /// Only a chosen benchmark is tried.
    pub outcome: Option<Outcome>,
}

/// A Criterion program must have been linked. `taken` has the names of what runs beside them.
pub fn declared(programs: &[Program], prober: &Prober, taken: &[&str]) -> Result<Vec<Benchmark>> {
    let mut all = Vec::new();
    for (number, program) in (0..).zip(programs) {
        match program.is_criterion {
            true => all.extend(of_criterion(number, &program.name, prober)?),
            false => all.extend(of_entries(number, program)),
        }
    }
    ensure!(
        !all.is_empty(),
        "no benchmark was found: the targets give Criterion none"
    );
    // Numbers would depend on which targets are chosen, and `compare` would then pair the wrong ones.
    let mut owners = HashMap::<_, HashSet<_>>::new();
    for benchmark in &all {
        owners
            .entry(benchmark.name.clone())
            .or_default()
            .insert(benchmark.program);
    }
    let mut taken: HashSet<_> = taken.iter().map(|name| name.to_string()).collect();
    taken.extend(owners.keys().map(|name| format!("{name}/{PER_ECALL}")));
    // Criterion lets an id be used again, and numbers the repeats in this way.
    let mut uses = HashMap::new();
    for benchmark in &mut all {
        let is_shared = owners[&benchmark.name].len() > 1 || taken.contains(&benchmark.name);
        if is_shared && benchmark.interface == Interface::Criterion {
            benchmark.name += &format!(" ({})", programs[benchmark.program as usize].name);
        }
        let count = uses
            .entry((benchmark.name.clone(), benchmark.size.map(|size| size.0)))
            .or_insert(0);
        *count += 1;
        if *count > 1 {
            benchmark.name += &format!(" #{count}");
        }
    }
    Ok(all)
}

fn of_entries(number: u32, program: &Program) -> Vec<Benchmark> {
    let mut found = Vec::new();
    for (index, entry) in (0..).zip(&program.entries) {
        let unit = if entry.sizes_are_bytes() {
            SizeUnit::Bytes
        } else {
            SizeUnit::Items
        };
        let sizes = entry.sizes.iter().copied().map(Some);
        for size in sizes.chain(entry.sizes.is_empty().then_some(None)) {
            let [bytes, input, output] = entry.amounts(size);
            found.push(Benchmark {
                name: entry.name.clone(),
                size: size.map(|size| (size, unit)),
                interface: Interface::Marked { batch: entry.batch },
                bytes,
                input,
                output,
                program: number,
                choice: Choice {
                    function: 0,
                    index,
                    key: size.unwrap_or(0),
                },
                outcome: None,
            });
        }
    }
    found
}

/// Runs each function of the target's groups alone, so that one that fails spares the others.
fn of_criterion(program: u32, target: &str, prober: &Prober) -> Result<Vec<Benchmark>> {
    let benchmark = |name: &str, bytes: u64, choice, outcome| Benchmark {
        name: name.into(),
        size: None,
        interface: Interface::Criterion,
        bytes: Some(bytes).filter(|&bytes| bytes > 0),
        input: Some(bytes),
        output: None,
        program,
        choice,
        outcome,
    };
    // A hand-written `main` may declare benchmarks outside all groups, and does so in each listing.
    let outside = prober.list(program, 0)?;
    let mut found = Vec::new();
    for (function, name) in (0..).zip(
        [target]
            .into_iter()
            .chain(outside.functions.iter().map(String::as_str)),
    ) {
        let listing = if function == 0 {
            outside.clone()
        } else {
            prober.list(program, function)?
        };
        let mut namesakes = HashMap::new();
        for (id, bytes) in &listing.benchmarks {
            let index = *namesakes
                .entry(id)
                .and_modify(|count| *count += 1)
                .or_insert(0);
            if function == 0 || !outside.benchmarks.iter().any(|(other, _)| other == id) {
                let key = Choice::key_of(id.as_bytes());
                found.push(benchmark(
                    id,
                    *bytes,
                    Choice {
                        function,
                        index,
                        key,
                    },
                    None,
                ));
            }
        }
        if let Some(cause) = listing
            .failure
            .filter(|cause| function == 0 || Some(cause) != outside.failure.as_ref())
        {
            let cause = format!("while `{}` declared its benchmarks, {cause}", plain(name));
            found.push(benchmark(
                name,
                0,
                Choice::default(),
                Some(Outcome::Failed(cause)),
            ));
        }
    }
    Ok(found)
}
