//! A program's estimate on one screen: how much slower, why, what would help and what will not work.

use sgx_bench_estimate::gramine::{Cost, Support};
use sgx_bench_estimate::{Estimate, Part, Profile, Range};
use sgx_bench_record::Machine;
use sgx_bench_record::program::Program;
use sgx_bench_text::group::grouped;

use super::advice::{Advice, advice};
use super::forecast::Forecast;
use crate::document::{Block, Table, terminal};
use crate::units;

/// With the two lines that come before the runs, a screen has 40.
const MOST_LINES: usize = 38;
/// How many parts, calls and changes are shown, as the screen gets fuller.
const ROOMS: [[usize; 3]; 5] = [
    [5, MOST_CALLS, 3],
    [5, 3, 2],
    [4, 2, 2],
    [3, 1, 1],
    [2, 0, 1],
];
const MOST_CALLS: usize = 4;
/// A part or a call with less than this share of the time is not worth a line.
const LEAST_SHARE: f64 = 0.01;
/// A handshake takes about as long as encrypting this much.
const HANDSHAKE_BYTES: f64 = 64e3;

pub fn blocks(program: &Program, machine: &Machine, profile: &Profile) -> Vec<Block> {
    let forecast = Forecast::of(program, machine, profile);
    let advice = advice(&forecast, machine, profile);
    let mut blocks = Vec::new();
    for room in ROOMS {
        blocks = within(room, &forecast, &advice, profile);
        if terminal(&blocks).lines().count() <= MOST_LINES {
            break;
        }
    }
    blocks
}

fn within(
    [parts, calls, changes]: [usize; 3],
    forecast: &Forecast,
    advice: &[Advice],
    profile: &Profile,
) -> Vec<Block> {
    let program = forecast.program;
    let words = program
        .command
        .iter()
        .map(|word| match word.is_empty() || word.contains(' ') {
            true => format!("'{word}'"),
            false => word.clone(),
        });
    let command = words.collect::<Vec<_>>().join(" ");
    let mut blocks = vec![Block::Text(format!("Program: {}", cut(&command, 90)))];
    blocks.extend(
        program
            .load
            .iter()
            .map(|load| Block::Text(format!("Load: {}", cut(load, 90)))),
    );
    blocks.push(Block::Text(format!(
        "Estimated for gramine-sgx on {} ({}). This is not a measurement.",
        profile.name, profile.machines
    )));
    let mut help = table(&["What would help", "estimate after it"]);
    for advice in advice.iter().take(changes) {
        let of = if advice.is_of_start_up {
            "start-up "
        } else {
            ""
        };
        help.rows.push(vec![
            advice.change.clone(),
            format!("{of}{}", units::time_range(advice.time_ns)),
        ]);
    }
    let tables = [
        forecast.times(),
        forecast.parts(parts),
        forecast.calls(calls),
        help,
    ];
    blocks.extend(
        tables
            .into_iter()
            .filter(|table| !table.rows.is_empty())
            .map(Block::Table),
    );
    blocks.extend(forecast.limits());
    let missing = forecast
        .run
        .missing
        .iter()
        .chain(&forecast.start_up.missing);
    let missing = missing.map(|(part, reason)| {
        format!("≥ marks a lower bound. It lacks {}: {reason}.", part.name())
    });
    blocks.extend(missing.map(Block::Warning));
    blocks.extend(forecast.notes().into_iter().map(Block::Note));
    blocks
}

impl Forecast<'_> {
    fn times(&self) -> Table {
        let (native_ns, mut table) = (
            self.program.times.elapsed_ns,
            table(&["How much slower", "native", "estimate", "× native"]),
        );
        let whole = if self.program.load.is_some() {
            "The whole load"
        } else {
            "The whole run"
        };
        let each = self
            .program
            .operations
            .map(|count| ("Each operation", count as f64));
        for (name, count) in [(whole, 1.0)].into_iter().chain(each) {
            table.rows.push(vec![
                name.into(),
                units::time(native_ns / count),
                marked(&self.run, units::time_range(self.total_ns * count.recip())),
                marked(
                    &self.run,
                    units::range(self.total_ns * native_ns.recip(), ""),
                ),
            ]);
        }
        let hashed_bytes = self.demand(true).of(Cost::HashedBytes).high as u64;
        table.rows.push(vec![
            format!(
                "Start-up adds (enclave of {}, {} hashed)",
                units::bytes(self.enclave_bytes),
                units::bytes(hashed_bytes)
            ),
            "-".into(),
            marked(&self.start_up, units::time_range(self.start_up.total_ns())),
            "-".into(),
        ]);
        table
    }

    fn parts(&self, most: usize) -> Table {
        let mut parts: Vec<_> = self.run.parts_ns.iter().collect();
        parts.sort_by(|one, other| other.1.high.total_cmp(&one.1.high));
        let least_ns = LEAST_SHARE * self.run.total_ns().high;
        let shown = parts
            .iter()
            .take(most)
            .filter(|part| part.1.high >= least_ns)
            .count();
        let mut table = table(&["Why", "time"]);
        for (part, time_ns) in &parts[..shown] {
            table
                .rows
                .push(vec![self.explained(**part), units::time_range(**time_ns)]);
        }
        let rest_ns: Range = parts[shown..].iter().map(|part| *part.1).sum();
        if rest_ns.high >= least_ns {
            table
                .rows
                .push(vec!["all other parts".into(), units::time_range(rest_ns)]);
        }
        table
    }

    fn explained(&self, part: Part) -> String {
        let demand = self.demand(false);
        let number = |amount: Range| units::thousands((amount.low + amount.high) / 2.0);
        let meaning = match part {
            Part::Work => "the program's own computing".into(),
            Part::Outside => "the host's kernel, and waiting".into(),
            Part::StoreBypass => "a CPU optimisation that an enclave turns off".into(),
            Part::Transitions => format!("{} OCALLs", number(self.gramine.ocalls(&demand))),
            Part::EncryptedMemory => {
                format!("a working set of {}", units::bytes(self.working_set_bytes))
            }
            Part::Paging => "memory that does not fit in the EPC".into(),
            Part::Hashing => "trusted files, at each read and in each child".into(),
            Part::Encryption
                if demand.of(Cost::Handshakes).high * HANDSHAKE_BYTES
                    > demand.of(Cost::EncryptedBytes).high =>
            {
                "a TLS handshake for each new thread, process and pipe".into()
            }
            Part::Encryption if demand.of(Cost::Enclaves).high > 0.0 => {
                "the memory that a fork copies, pipes, and encrypted files".into()
            }
            Part::Encryption => "encrypted files, pipes and Unix sockets".into(),
            Part::Clearing => "memory is cleared when it is mapped".into(),
            Part::Traps if self.program.manifest.edmm => {
                "raw system calls, signals, and pages that EDMM adds".into()
            }
            Part::Traps => format!(
                "{} raw system calls and signals",
                number(demand.of(Cost::Traps))
            ),
            Part::Processes => {
                units::counted(demand.of(Cost::Enclaves).high as usize, "new enclave")
            }
            _ => return part.name().into(),
        };
        format!("{}: {meaning}", part.name())
    }

    fn calls(&self, most: usize) -> Table {
        let mut table = table(&["Costliest system calls", "count", "OCALLs", "bytes", "time"]);
        let rows = self.call_rows(true).into_iter().take(most);
        for row in rows.filter(|row| row.time_ns.high >= LEAST_SHARE * self.run.total_ns().high) {
            let counted = |amount: u64, text: String| if amount > 0 { text } else { "-".into() };
            let place = match row.others {
                0 => row.main.place(),
                others => format!(
                    "{} and {} more",
                    row.main.place(),
                    units::thousands(others as f64)
                ),
            };
            let place = cut_start(&place, 48usize.saturating_sub(row.name.len()));
            table.rows.push(vec![
                format!("{} {place}", row.name),
                counted(row.count, units::thousands(row.count as f64)),
                units::thousands(row.ocalls),
                counted(row.bytes, units::bytes(row.bytes)),
                units::time_range(row.time_ns),
            ]);
            if !row.main.calls.callers.is_empty() {
                table.rows.push(vec![format!(
                    "    from {}",
                    cut(&row.main.calls.callers.join(" < "), 88)
                )]);
            }
        }
        table
    }

    fn limits(&self) -> Vec<Block> {
        let rows = self.limit_rows();
        let mut blocks = vec![Block::Heading("What will not work".into())];
        if rows.iter().all(|row| row.support == Support::Fallback) {
            blocks.push(Block::Text("No system call needs a look.".into()));
        }
        let by_effect = grouped(rows.iter().map(|row| ((row.support, row.effect), row)));
        for ((support, effect), rows) in by_effect {
            let calls = rows
                .iter()
                .map(|row| format!("{} × {}", units::thousands(row.count as f64), row.label));
            let calls = calls.collect::<Vec<_>>().join(", ");
            blocks.push(match support {
                Support::Fallback => Block::Text(format!("Harmless ({effect}): {calls}")),
                _ => Block::Warning(format!("Needs a look ({effect}): {calls}")),
            });
        }
        blocks.extend(self.obstacles().into_iter().map(Block::Warning));
        blocks.push(Block::Text(format!(
            "The program needs an enclave of {} and {} threads, Gramine's own included.",
            units::bytes(self.needed_bytes),
            self.needed_threads()
        )));
        blocks
    }

    /// What a reader must know to interpret the figures.
    pub fn notes(&self) -> Vec<String> {
        let (times, mut notes) = (self.program.times, self.program.notes.clone());
        if let Some(idle_ns) = times
            .idle_ns
            .filter(|idle_ns| *idle_ns >= LEAST_SHARE * times.elapsed_ns)
        {
            notes.push(format!("Natively the server was idle for {}. That is in no part, and added cost uses it up first.", units::time(idle_ns)));
        }
        if times.parallelism >= 1.1 {
            notes.push(format!(
                "The work is spread over {} CPUs, since that many threads had work to do at a time.",
                units::significant(times.parallelism, 2)
            ));
        }
        if self.total_ns.low < 0.95 * times.elapsed_ns {
            notes.push("The low end is below native because page faults and some calls do not reach the host's kernel.".into());
        }
        if self.program.command.is_empty() {
            let failing = self
                .limit_rows()
                .into_iter()
                .filter(|row| row.support == Support::Missing);
            notes.extend(
                units::list(failing.map(|row| row.label))
                    .map(|calls| format!("Gramine lacks {calls}.")),
            );
        }
        notes
    }

    /// Where a benchmark's estimate comes from, with the costliest calls of one operation.
    pub fn origin(&self) -> String {
        let operations = self.program.operations.unwrap_or(1) as f64;
        let rows = self
            .call_rows(false)
            .into_iter()
            .filter(|row| row.count > 0 && row.ocalls > 0.0);
        let calls = rows.take(MOST_CALLS).map(|row| {
            let caller = row
                .main
                .calls
                .callers
                .first()
                .map(|name| format!(" from {name}"));
            format!(
                "{} × {}{}",
                units::count(row.count as f64 / operations),
                row.name,
                caller.unwrap_or_default()
            )
        });
        let calls = units::list(calls).unwrap_or_else(|| "none is an OCALL".into());
        format!("This is an estimate for Gramine, from the system calls of a native run: {calls}.")
    }
}

fn table(header: &[&str]) -> Table {
    Table {
        header: header.iter().map(|title| title.to_string()).collect(),
        rows: Vec::new(),
    }
}

fn marked(estimate: &Estimate, figure: String) -> String {
    if estimate.is_lower_bound() {
        format!("≥{figure}")
    } else {
        figure
    }
}

fn cut(text: &str, most: usize) -> String {
    match text.char_indices().nth(most) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}

/// The end of a path says more than its start.
fn cut_start(text: &str, most: usize) -> String {
    let reversed = |text: &str| text.chars().rev().collect::<String>();
    reversed(&cut(&reversed(text), most))
}
