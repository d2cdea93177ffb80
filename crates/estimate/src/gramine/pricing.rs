//! Prices what Gramine has to do, with the model and the prices in `prices.json`.

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::{Estimate, Part, Pattern, Price, Profile, Range, Usage, estimate};

const PAGE_BYTES: f64 = 4096.0;

/// Something that Gramine does, and that has a price.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Cost {
    /// System calls that the library OS handles.
    Calls,
    Ocalls,
    /// They are OCALLs where RDTSC is forbidden.
    ClockReads,
    /// Exits of the enclave for a signal or a forbidden instruction.
    Traps,
    PolledDescriptors,
    BytesIn,
    BytesOut,
    /// Bytes that are copied within the enclave.
    MovedBytes,
    HashedBytes,
    EncryptedBytes,
    RandomBytes,
    ClearedBytes,
    /// Memory that is cleared, or with EDMM added to the enclave.
    MappedBytes,
    /// Memory that is cleared, or with EDMM added only where it is touched.
    ReservedBytes,
    Handshakes,
    Enclaves,
}

/// How much of each [`Cost`] some calls need.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Demand(BTreeMap<Cost, Range>);

impl Demand {
    pub fn of(&self, cost: Cost) -> Range {
        self.0.get(&cost).copied().unwrap_or_default()
    }

    pub fn add(&mut self, cost: Cost, amount: Range) {
        self.0.insert(cost, self.of(cost) + amount);
    }

    pub fn remove(&mut self, cost: Cost) -> Range {
        self.0.remove(&cost).unwrap_or_default()
    }

    pub fn add_all(&mut self, other: &Self, factor: Range) {
        for (cost, amount) in &other.0 {
            self.add(*cost, *amount * factor);
        }
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Prices {
    work_factor: Price,
    /// The price of Gramine's OCALL over that of the SDK's, for the low and the high end.
    ocall_factor: Price,
    /// The price of a trap, in OCALLs.
    trap_factor: Price,
    /// The share of a program's time that is as sensitive to encrypted memory as random reads are.
    memory_share: Price,
    /// What the kernel takes natively for a call or a page fault that Gramine spares it.
    spared_call_ns: Price,
    spared_fault_ns: Price,
    spared_tmpfs_share: Price,
    call_ns: Price,
    poll_ns_per_descriptor: Price,
    /// Starting a library OS, apart from its enclave.
    process_ns: Price,
    move_ns_per_byte: Price,
    clear_ns_per_byte: Price,
    hash_ns_per_byte: Price,
    encrypt_ns_per_byte: Price,
    random_ns_per_byte: Price,
    handshake_ns: Price,
}

/// Gramine on some hardware, with some manifest.
pub struct Gramine {
    /// The hardware's prices, with Gramine's in place of the SDK's.
    profile: Profile,
    prices: Prices,
    enclave_bytes: u64,
    edmm: bool,
}

impl Gramine {
    /// The memory that Gramine keeps for itself, which is all that creation commits with EDMM.
    pub const OWN_BYTES: u64 = 64 << 20;
    /// Its threads for messages, timers and TLS handshakes.
    pub const OWN_THREADS: u32 = 3;
    /// A thread's stack, unless the manifest has `sys.stack.size`.
    pub const STACK_BYTES: u64 = 256 << 10;
    /// The OCALLs that it makes before a program's first instruction.
    pub const START_UP_OCALLS: f64 = 200.0;

    pub fn new(profile: &Profile, enclave_bytes: u64, edmm: bool) -> Self {
        let prices: Prices = serde_json::from_str(include_str!("prices.json"))
            .expect("the built-in prices are valid");
        let mut profile = profile.clone();
        let derived = Price::range_of(&profile.prices.ocall_ns).map(|sdk| {
            // The low end takes the larger factor, since the SDK's range is wider than Gramine's.
            let factor = prices.ocall_factor.range;
            Range::new(
                sdk.low * factor.high,
                (sdk.high * factor.low).max(sdk.low * factor.high),
            )
        });
        let range = profile.gramine_ocall_ns.or(derived);
        profile.prices.ocall_ns = range.map(|range| Price {
            range,
            ..prices.ocall_factor.clone()
        });
        profile.prices.work_factor = prices.work_factor.clone();
        Self {
            profile,
            prices,
            enclave_bytes: if edmm {
                enclave_bytes.min(Self::OWN_BYTES)
            } else {
                enclave_bytes
            },
            edmm,
        }
    }

    /// The OCALLs that a demand makes on this hardware.
    pub fn ocalls(&self, demand: &Demand) -> Range {
        match self.profile.allows_rdtsc {
            Some(false) => demand.of(Cost::Ocalls) + demand.of(Cost::ClockReads),
            _ => demand.of(Cost::Ocalls),
        }
    }

    pub fn ocall_ns(&self) -> Option<Range> {
        Price::range_of(&self.profile.prices.ocall_ns)
    }

    /// The most that the kernel spends natively on so many page faults and calls that stay inside.
    pub fn spared_kernel_ns(&self, faults: f64, calls: f64) -> f64 {
        faults * self.prices.spared_fault_ns.range.high
            + calls * self.prices.spared_call_ns.range.high
    }

    /// The most of a program's time in the kernel that goes away when its files are on tmpfs.
    pub fn spared_by_tmpfs_ns(&self, kernel_ns: f64) -> f64 {
        kernel_ns * self.prices.spared_tmpfs_share.range.high
    }

    /// `usage` gives the work and its memory, and `demand` all that its calls add.
    pub fn estimate(&self, demand: &Demand, usage: Usage) -> Estimate {
        let usage = Usage {
            ocalls: self.ocalls(demand),
            bytes_in: demand.of(Cost::BytesIn),
            bytes_out: demand.of(Cost::BytesOut),
            ..usage
        };
        let (mut sum, prices) = (estimate(&usage, &self.profile), &self.prices);
        let memory_ns = sum.parts_ns.get_mut(&Part::EncryptedMemory);
        if let Some(memory_ns) = memory_ns.filter(|_| usage.pattern == Pattern::Unknown) {
            *memory_ns = *memory_ns * prices.memory_share.range;
        }
        let trap_ns = self
            .ocall_ns()
            .map(|ocall_ns| ocall_ns * prices.trap_factor.range);
        sum.charge(Part::Traps, demand.of(Cost::Traps), trap_ns, "a trap");
        let mut cleared_bytes = demand.of(Cost::ClearedBytes);
        if self.edmm {
            let pages = demand.of(Cost::MappedBytes) * (1.0 / PAGE_BYTES);
            sum.charge(Part::Traps, pages, trap_ns, "a trap");
        } else {
            cleared_bytes =
                cleared_bytes + demand.of(Cost::MappedBytes) + demand.of(Cost::ReservedBytes);
        }
        sum.add(
            Part::Clearing,
            cleared_bytes * prices.clear_ns_per_byte.range,
        );
        for (part, cost, price) in [
            (Part::LibraryOs, Cost::Calls, &prices.call_ns),
            (
                Part::LibraryOs,
                Cost::PolledDescriptors,
                &prices.poll_ns_per_descriptor,
            ),
            (Part::Processes, Cost::Enclaves, &prices.process_ns),
            (
                Part::LibraryOs,
                Cost::RandomBytes,
                &prices.random_ns_per_byte,
            ),
            (Part::Copies, Cost::MovedBytes, &prices.move_ns_per_byte),
            (Part::Hashing, Cost::HashedBytes, &prices.hash_ns_per_byte),
            (
                Part::Encryption,
                Cost::EncryptedBytes,
                &prices.encrypt_ns_per_byte,
            ),
            (Part::Encryption, Cost::Handshakes, &prices.handshake_ns),
        ] {
            sum.add(part, demand.of(cost) * price.range);
        }
        self.add_creation(&mut sum, Part::Processes, demand.of(Cost::Enclaves));
        sum
    }

    /// As [`Gramine::estimate`], for work that was timed under `gramine-direct`, which has no enclave
    /// and no encrypted pipes but does all the rest.
    pub fn beyond_direct(&self, demand: &Demand, usage: Usage) -> Estimate {
        let mut demand = demand.clone();
        let enclaves = demand.remove(Cost::Enclaves);
        let mut sum = self.estimate(&demand, usage);
        sum.parts_ns.remove(&Part::LibraryOs);
        self.add_creation(&mut sum, Part::Creation, enclaves);
        sum
    }

    /// Creating the first enclave, and meeting `demand` in it.
    pub fn start_up(&self, demand: &Demand) -> Estimate {
        let mut demand = demand.clone();
        demand.add(Cost::Ocalls, Self::START_UP_OCALLS.into());
        let mut sum = self.estimate(&demand, Usage::default());
        sum.add(Part::LibraryOs, self.prices.process_ns.range);
        self.add_creation(&mut sum, Part::Creation, Range::ONE);
        sum
    }

    fn add_creation(&self, sum: &mut Estimate, part: Part, enclaves: Range) {
        if enclaves.high > 0.0 {
            let usage = Usage {
                enclaves: 1.0,
                enclave_bytes: self.enclave_bytes,
                ..Usage::default()
            };
            let one = estimate(&usage, &self.profile);
            sum.add(part, one.total_ns() * enclaves);
            for (_, reason) in &one.missing {
                sum.lacks(part, reason);
            }
        }
    }
}
