//! Takes a profile's prices from a record that was measured on SGX hardware.

use std::collections::BTreeSet;

use anyhow::{Context, Result};
use sgx_bench_estimate::{BySize, Price, Prices, Profile, Range, Step};
use sgx_bench_record::{Access, Boundary, Host, Measurement, Record, Role, RuntimeId, SizeUnit};

use crate::rows::usage::{committed_bytes, paired_native_ns, threads};

const MIB: f64 = (1 << 20) as f64;

/// From an empty call in another process to a call that does work, which costs up to half as much again.
pub(crate) const CALL_SPREAD: Range = Range::new(0.9, 1.5);

/// How much other prices vary between processes, and with the work around them.
pub(crate) const SPREAD: Range = Range::new(0.8, 1.3);

/// The copy of a smaller buffer is lost in the noise of its ECALL.
const SMALLEST_COPY_BYTES: u64 = 4096;

/// Up to this share of the EPC a working set does not fault, and from this one on every touch does.
const RESIDENT_SHARE: f64 = 0.8;
const THRASHING_SHARE: f64 = 1.45;

/// The least `store_bypass_ratio` from which the enclave's share of the slowdown can be read.
const CLEAR_SLOWDOWN: f64 = 1.5;

/// The hardware to estimate for.
#[derive(Debug)]
pub struct Target {
    pub profile: Profile,
    pub(super) origin: Option<Origin>,
}

/// The hardware record that a profile was made from.
#[derive(Debug)]
pub(super) struct Origin {
    pub record: Record,
    /// The ids of the results that supplied a price.
    suppliers: BTreeSet<String>,
}

impl Origin {
    /// Its results from hardware, without those that supplied a price: they would prove nothing.
    pub fn witnesses(&self) -> impl Iterator<Item = &Measurement> {
        let results = self.record.measured();
        results
            .filter(|result| result.runtime.is_hardware() && !self.suppliers.contains(&result.id))
    }
}

impl From<Profile> for Target {
    fn from(profile: Profile) -> Self {
        Self {
            profile,
            origin: None,
        }
    }
}

impl Target {
    /// The machine that measured `record`. What it did not measure is unknown.
    pub fn from_record(name: &str, record: Record) -> Result<Self> {
        let (profile, suppliers) = Self::prices_in(name, &record).context(
            "it is not a hardware record: it has no result of the runtime hw or gramine-sgx, which `make bench-hw` measures",
        )?;
        Ok(Self {
            profile,
            origin: Some(Origin { record, suppliers }),
        })
    }

    /// The profile of a hardware record, and the ids of the results that supplied it.
    pub(crate) fn prices_in(name: &str, record: &Record) -> Option<(Profile, BTreeSet<String>)> {
        let mut reader = Reader {
            record,
            runtime: enclave_of(record)?,
            name,
            suppliers: BTreeSet::new(),
        };
        let mut profile = Profile {
            name: name.to_owned(),
            machines: record.machine.cpu.clone(),
            epc_bytes: record.machine.epc_bytes.filter(|bytes| *bytes > 0),
            allows_rdtsc: None,
            speed: None,
            gramine_ocall_ns: None,
            prices: reader.prices(),
        };
        reader
            .suppliers
            .extend(crate::program::add_measured_prices(&mut profile, record));
        Some((profile, reader.suppliers))
    }
}

fn enclave_of(record: &Record) -> Option<&RuntimeId> {
    [Host::Enclave, Host::Gramine].into_iter().find_map(|host| {
        let mut runtimes = record.measured().map(|result| &result.runtime);
        runtimes.find(|runtime| runtime.is_hardware() && runtime.host == host)
    })
}

struct Reader<'a> {
    record: &'a Record,
    runtime: &'a RuntimeId,
    name: &'a str,
    suppliers: BTreeSet<String>,
}

impl<'a> Reader<'a> {
    fn prices(&mut self) -> Prices {
        let published = Profile::server().prices;
        let bypass_share = self.store_bypass_share();
        let scaled = |spread: Option<Price>| {
            let share = bypass_share.clone()?;
            let range = share.range * spread?.range;
            Some(Price { range, ..share })
        };
        let [
            creation_ns,
            creation_ns_per_mib,
            creation_beyond_epc_ns_per_mib,
        ] = self.creation();
        Prices {
            work_factor: published.work_factor,
            store_bypass_share: scaled(published.store_bypass_share),
            store_bypass_share_other_vendor: scaled(published.store_bypass_share_other_vendor),
            ecall_ns: self.call(Boundary::EmptyEcall),
            ocall_ns: self.call(Boundary::EmptyOcall),
            switchless_ecall_ns: self.call(Boundary::SwitchlessEcall),
            switchless_ocall_ns: self.call(Boundary::SwitchlessOcall),
            copy_in_ns_per_byte: self.copies(Boundary::CopyIn),
            copy_out_ns_per_byte: self.copies(Boundary::CopyOut),
            fault_ns: self.fault(),
            random_access_factor: self.access(Access::Random),
            sequential_access_factor: self.access(Access::Sequential),
            creation_ns,
            creation_ns_per_mib,
            creation_beyond_epc_ns_per_mib,
            ereport_ns: self.instruction(|result| result.counts.ereport),
            egetkey_ns: self.instruction(|result| result.counts.egetkey),
            verify_report_ns: self
                .instruction(|result| (result.role() == Role::VerifyReport).then_some(1.0)),
        }
    }

    /// The enclave's results, with their times.
    fn results(&self) -> impl Iterator<Item = (&'a Measurement, f64)> + use<'a> {
        let runtime = self.runtime;
        self.record
            .measured()
            .filter(move |result| result.runtime == *runtime && !result.is_emulated())
            .filter_map(|result| Some((result, result.time_ns()?)))
    }

    fn first(&self, call: Boundary) -> Option<(&'a Measurement, f64)> {
        self.results()
            .find(|(result, _)| result.role() == Role::Boundary(call))
    }

    /// The results of a role with their sizes and times, the smallest first.
    fn sweep(
        &self,
        role: Role,
        size: impl Fn(&Measurement) -> Option<u64>,
    ) -> Vec<(&'a Measurement, u64, f64)> {
        let of_role = self.results().filter(|(result, _)| result.role() == role);
        let mut sweep: Vec<_> = of_role
            .filter_map(|(result, ns)| Some((result, size(result).filter(|n| *n > 0)?, ns)))
            .collect();
        sweep.sort_by_key(|&(_, size, _)| size);
        sweep
    }

    fn price(&mut self, supplier: &Measurement, range: Range) -> Price {
        self.suppliers.insert(supplier.id.clone());
        Price {
            range,
            cpu: self.record.machine.cpu.clone(),
            source: self.name.to_owned(),
        }
    }

    /// A result's time without its calls.
    fn inside_ns(&self, result: &Measurement) -> Option<f64> {
        let counts = &result.counts;
        let cost = |calls: f64, call| match calls {
            0.0 => Some(0.0),
            _ => Some(calls * self.first(call)?.1),
        };
        let calls_ns = cost(counts.ecalls?, Boundary::EmptyEcall)?
            + cost(counts.ocalls?, Boundary::EmptyOcall)?;
        Some((result.time_ns()? - calls_ns / threads(self.record, result)).max(0.0))
    }

    fn call(&mut self, call: Boundary) -> Option<Price> {
        let (result, time_ns) = self.first(call)?;
        Some(self.price(result, CALL_SPREAD * time_ns))
    }

    fn copies(&mut self, copy: Boundary) -> BySize {
        let mut points = Vec::new();
        for (result, bytes, _) in self.sweep(Role::Boundary(copy), |result| {
            result.size_in(SizeUnit::Bytes)
        }) {
            let inside_ns = self.inside_ns(result);
            if let Some(inside_ns) = inside_ns.filter(|_| bytes >= SMALLEST_COPY_BYTES) {
                let added_ns = inside_ns - paired_native_ns(self.record, result).unwrap_or(0.0);
                let range = SPREAD * (added_ns.max(0.0) / bytes as f64);
                points.push((bytes, self.price(result, range)));
            }
        }
        nearest(points, None)
    }

    /// The share of the EPC that `bytes` take, if the record gives the EPC's size.
    fn epc_share(&self, bytes: u64) -> Option<f64> {
        let epc_bytes = self.record.machine.epc_bytes.filter(|bytes| *bytes > 0)?;
        Some(bytes as f64 / epc_bytes as f64)
    }

    fn access(&mut self, access: Access) -> BySize {
        let mut points = Vec::new();
        for (result, bytes, time_ns) in self.sweep(Role::Access(access), |result| {
            result.memory.working_set_bytes
        }) {
            let is_resident = self
                .epc_share(bytes)
                .is_none_or(|share| share <= RESIDENT_SHARE);
            if let Some(native_ns) = paired_native_ns(self.record, result).filter(|_| is_resident) {
                let ratio = time_ns / native_ns;
                // Store bypass is a part of its own.
                let bypass = result.times.store_bypass_ratio.unwrap_or(1.0).max(1.0);
                let added = SPREAD * (ratio - bypass).max(0.0);
                points.push((bytes, self.price(result, Range::exactly(1.0) + added)));
            }
        }
        // A sweep that came near the EPC's size has seen all that resident memory costs.
        let end = points.last().map(|(bytes, _)| bytes.saturating_mul(2));
        let end = end.filter(|&end| self.epc_share(end).is_none_or(|share| share < 1.0));
        nearest(points, end)
    }

    /// The touches go round all pages in a fixed order, so far beyond the EPC each of them faults.
    fn fault(&mut self) -> Option<Price> {
        let (result, bytes, time_ns) = self
            .sweep(Role::Access(Access::Random), |result| {
                result.memory.working_set_bytes
            })
            .pop()?;
        if self.epc_share(bytes)? < THRASHING_SHARE {
            return None;
        }
        let added_ns = time_ns - paired_native_ns(self.record, result).unwrap_or(0.0);
        Some(self.price(result, CALL_SPREAD * added_ns.max(0.0)))
    }

    /// The fixed price and that of a MiB, from a line through the smallest enclave and the largest that
    /// fits in the EPC, and the price of a MiB in the largest enclave that does not fit.
    fn creation(&mut self) -> [Option<Price>; 3] {
        let size =
            |result: &Measurement| committed_bytes(result).or(result.size_in(SizeUnit::Bytes));
        let (within, beyond): (Vec<_>, Vec<_>) = self
            .sweep(Role::Creation, size)
            .into_iter()
            .map(|(result, bytes, time_ns)| (result, bytes as f64 / MIB, time_ns))
            .partition(|&(_, mib, _)| {
                self.epc_share((mib * MIB) as u64)
                    .is_none_or(|share| share <= 1.0)
            });
        let mut prices = [None, None, None];
        let mut fixed_ns = 0.0;
        if let Some((&small, &large)) = within.first().zip(within.last()) {
            let ((smallest, small_mib, small_ns), (largest, large_mib, large_ns)) = (small, large);
            let slope = match large_mib > small_mib {
                true => ((large_ns - small_ns) / (large_mib - small_mib)).max(0.0),
                false => large_ns / large_mib,
            };
            fixed_ns = (small_ns - slope * small_mib).max(0.0);
            prices[0] = Some(self.price(smallest, SPREAD * fixed_ns));
            prices[1] = Some(self.price(largest, SPREAD * slope));
        }
        if let Some(&(result, mib, time_ns)) = beyond.last() {
            prices[2] = Some(self.price(result, SPREAD * ((time_ns - fixed_ns).max(0.0) / mib)));
        }
        prices
    }

    /// From the result that does least besides the instruction.
    fn instruction(&mut self, count: impl Fn(&Measurement) -> Option<f64>) -> Option<Price> {
        let (result, each_ns) = self
            .results()
            .filter_map(|(result, _)| {
                let count = count(result).filter(|count| *count > 0.0)?;
                Some((result, self.inside_ns(result)? / count))
            })
            .min_by(|one, other| one.1.total_cmp(&other.1))?;
        Some(self.price(result, SPREAD * each_ns))
    }

    /// From the computation that disabling the bypass slows most.
    fn store_bypass_share(&mut self) -> Option<Price> {
        let (result, ratio) = self
            .results()
            .filter(|(result, _)| result.role() == Role::Work)
            .filter_map(|(result, _)| Some((result, result.times.store_bypass_ratio?)))
            .filter(|(_, ratio)| *ratio >= CLEAR_SLOWDOWN)
            .max_by(|one, other| one.1.total_cmp(&other.1))?;
        let in_enclave = self.inside_ns(result)? / paired_native_ns(self.record, result)?;
        let share = (in_enclave - 1.0).max(0.0) / (ratio - 1.0);
        Some(self.price(result, Range::exactly(share)))
    }
}

/// Gives each size up to `end` the price of the measured size that is nearest on a logarithmic scale.
fn nearest(points: Vec<(u64, Price)>, end: Option<u64>) -> BySize {
    let sizes: Vec<f64> = points.iter().map(|(bytes, _)| *bytes as f64).collect();
    let borders = sizes
        .windows(2)
        .map(|pair| Some((pair[0] * pair[1]).sqrt() as u64));
    let steps = points.into_iter().zip(borders.chain([end]));
    BySize(
        steps
            .map(|((_, price), up_to_bytes)| Step { up_to_bytes, price })
            .collect(),
    )
}
