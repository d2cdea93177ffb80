//! The suite under Gramine: what SGX adds to a result of `gramine-direct`, and what a result of
//! `gramine-sgx` says of the price of an OCALL.

use sgx_bench_estimate::gramine::{Amounts, Cost, Demand, Gramine, Target, Use};
use sgx_bench_estimate::{Estimate, Part, Pattern, Price, Profile, Range, StoreBypass, Usage};
use sgx_bench_record::{Access, Host, Measurement, Record, Role};

use super::forecast::store_bypass;
use crate::estimates::{CALL_SPREAD, SPREAD};
use crate::rows::usage::paired_native_ns;

/// The default of `--libos-size`.
const ENCLAVE_BYTES: u64 = 512 << 20;
/// The writable memory of a worker, which `fork` copies.
const WORKER_BYTES: f64 = (1 << 20) as f64;
const LARGEST_SGX1_EPC_BYTES: u64 = 256 << 20;
const CHUNK_BYTES: f64 = 16384.0;
/// The benchmark whose OCALLs are all on one CPU, one after the other, and move next to nothing.
const ROUND_TRIP: &str = "pipe_round_trip/steady";

/// A system call's name, its detail and what it acts on.
type Call = (&'static str, &'static str, Target);

/// How the names of the suite's benchmarks begin, and the calls of one operation that leave the enclave.
const CALLS: [(&str, &[Call]); 4] = [
    ("pipe_write/steady", &[WRITE, READ]),
    // The reader has a CPU of its own, and is the slower of the two.
    ("pipe_write", &[READ]),
    ("pipe_round_trip", &[WRITE, READ, WRITE, READ]),
    ("spawn_", &[FORK]),
];
const WRITE: Call = ("write", "", Target::Pipe);
const READ: Call = ("read", "", Target::Pipe);
const FORK: Call = ("clone", "process", Target::Process);

/// The measured time already holds what the library OS does, so only SGX's costs come on top.
pub fn under_gramine_direct(
    record: &Record,
    result: &Measurement,
    profile: &Profile,
) -> Option<Estimate> {
    let time_ns = result.time_ns()?;
    let mut demand = calls(record, result);
    let mut usage = Usage {
        store_bypass: StoreBypass::Unaffected,
        working_set_bytes: result.memory.working_set_bytes,
        pattern: match result.role() {
            Role::Access(Access::Random) => Pattern::Random,
            Role::Access(_) | Role::Lifecycle => Pattern::Sequential,
            _ => Pattern::Unknown,
        },
        ..Usage::default()
    };
    let creates = matches!(result.role(), Role::Creation | Role::Lifecycle);
    if creates {
        demand.add(Cost::Enclaves, Range::ONE);
        demand.add(Cost::Ocalls, Gramine::START_UP_OCALLS.into());
    }
    if result.role() == Role::Access(Access::FirstTouch) {
        // Without EDMM a page is there before its first touch, which then takes no fault.
        usage.outside_ns = Range::new(0.0, time_ns);
    } else if creates || !result.is_user_code() && demand.of(Cost::Ocalls).high > 0.0 {
        usage.outside_ns = time_ns.into();
    } else {
        let ratio = namesakes(record, result).find_map(|other| other.times.store_bypass_ratio);
        (usage.work_ns, usage.store_bypass) =
            (time_ns.into(), store_bypass(ratio, &record.machine));
    }
    let gramine = Gramine::new(profile, ENCLAVE_BYTES, false);
    let mut estimate = gramine.beyond_direct(&demand, usage);
    if result.is_user_code() && namesakes(record, result).all(|other| other.counts.calls.is_none())
    {
        estimate.lacks(Part::Transitions, "its system calls were not counted");
    }
    let enclave = if demand.of(Cost::Enclaves).high > 0.0 {
        ", with an enclave of 512 MiB"
    } else {
        ""
    };
    estimate
        .notes
        .insert(0, format!("This is an estimate for gramine-sgx{enclave}."));
    Some(estimate)
}

/// Gives the profile of a hardware record what its results of `gramine-sgx` show: the price of an OCALL
/// and that of creation. No worker times a copy, so that price is a published one unless `hw` ran too.
/// Returns the ids of the results that supplied a price.
pub fn add_measured_prices(profile: &mut Profile, record: &Record) -> Vec<String> {
    let is_gramine = |result: &&Measurement| {
        result.runtime.host == Host::Gramine && result.runtime.is_hardware()
    };
    let results = || {
        record
            .measured()
            .filter(is_gramine)
            .filter(|result| !result.is_user_code())
    };
    let (mut suppliers, source) = (Vec::new(), profile.name.clone());
    let mut price = |result: &Measurement, spread: Range, each: f64| {
        let added_ns = result.time_ns()? - paired_native_ns(record, result)?;
        suppliers.push(result.id.clone());
        Some(Price {
            range: spread * (added_ns.max(0.0) / each),
            cpu: record.machine.cpu.clone(),
            source: source.clone(),
        })
    };
    let round_trip = results().find(|result| result.name() == ROUND_TRIP);
    let ocall = round_trip.and_then(|result| {
        price(
            result,
            CALL_SPREAD,
            calls(record, result).of(Cost::Ocalls).high,
        )
    });
    profile.gramine_ocall_ns = Price::range_of(&ocall);
    let per_mib = results()
        .find(|result| result.role() == Role::Creation)
        .and_then(|result| {
            let runtime = record
                .runtimes
                .iter()
                .find(|runtime| runtime.name == result.runtime.name)?;
            let is_whole = runtime.settings.get("edmm")?.as_bool() == Some(false);
            let mib = runtime.settings.get("enclave_bytes")?.as_f64()? / f64::from(1 << 20);
            (is_whole && mib > 0.0).then(|| price(result, SPREAD, mib))?
        });
    if results().next().is_some() {
        let is_sgx1 = profile
            .epc_bytes
            .is_some_and(|bytes| bytes <= LARGEST_SGX1_EPC_BYTES);
        let published = if is_sgx1 {
            Profile::client()
        } else {
            Profile::server()
        };
        profile.allows_rdtsc = profile.allows_rdtsc.or(published.allows_rdtsc);
        let (prices, published) = (&mut profile.prices, published.prices);
        if prices.ocall_ns.is_none() {
            prices.copy_in_ns_per_byte = published.copy_in_ns_per_byte;
            prices.copy_out_ns_per_byte = published.copy_out_ns_per_byte;
            prices.store_bypass_share = published.store_bypass_share;
            prices.store_bypass_share_other_vendor = published.store_bypass_share_other_vendor;
            if prices.random_access_factor.0.is_empty() {
                prices.random_access_factor = published.random_access_factor;
            }
            prices.creation_ns = published.creation_ns;
            prices.creation_ns_per_mib = per_mib.clone();
            prices.creation_beyond_epc_ns_per_mib = per_mib.filter(|_| is_sgx1);
        }
    }
    suppliers
}

/// The same benchmark in every runtime.
fn namesakes<'a>(
    record: &'a Record,
    result: &'a Measurement,
) -> impl Iterator<Item = &'a Measurement> {
    let key = |result: &'a Measurement| {
        (
            &result.benchmark.family,
            result.name(),
            result.benchmark.size,
        )
    };
    record
        .measured()
        .filter(move |other| key(other) == key(result))
}

fn calls(record: &Record, result: &Measurement) -> Demand {
    let mut demand = Demand::default();
    let mut add = |(name, detail, target), calls: f64, bytes: f64| {
        let amounts = Amounts {
            calls,
            bytes,
            chunks: (bytes / CHUNK_BYTES).ceil(),
            ..Amounts::default()
        };
        demand.add_all(
            &Use {
                name,
                detail,
                target,
                in_child: false,
            }
            .demand(&amounts),
            Range::ONE,
        );
    };
    if result.is_user_code() {
        // The enclave has counted the calls of the same code.
        let counted = namesakes(record, result).find_map(|other| other.counts.calls.as_ref());
        for call in counted.into_iter().flatten() {
            add((&*call.name, "", Target::Allowed), call.count, call.bytes);
        }
    } else if let Some((_, uses)) = CALLS
        .iter()
        .find(|(start, _)| result.name().starts_with(start))
    {
        for &call in *uses {
            let message_bytes = result.benchmark.bytes_per_operation.unwrap_or(1) as f64;
            add(
                call,
                1.0,
                if call == FORK {
                    WORKER_BYTES
                } else {
                    message_bytes
                },
            );
        }
    }
    demand
}
