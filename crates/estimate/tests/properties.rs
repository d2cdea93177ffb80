//! What holds for any usage.

use fastrand::Rng;
use sgx_bench_estimate::{Faults, Part, Pattern, Profile, Range, StoreBypass, Usage, estimate};

/// Sets one quantity of a usage.
type Setter = fn(&mut Usage, f64);

const QUANTITIES: [(&str, Setter); 11] = [
    ("work", |usage, n| usage.work_ns = n.into()),
    ("outside", |usage, n| usage.outside_ns = n.into()),
    ("ECALLs", |usage, n| usage.ecalls = (n / 1e4).into()),
    ("OCALLs", |usage, n| usage.ocalls = (n / 1e4).into()),
    ("bytes in", |usage, n| usage.bytes_in = n.into()),
    ("bytes out", |usage, n| usage.bytes_out = n.into()),
    ("EREPORT", |usage, n| usage.ereport = n / 1e4),
    ("enclaves", |usage, n| usage.enclaves = n / 1e9),
    ("working set", |usage, n| {
        usage.working_set_bytes = Some(n as u64)
    }),
    ("faults", |usage, n| {
        usage.faults = Some(Faults {
            count: (n / 1e4).into(),
            epc_bytes: 93 << 20,
        })
    }),
    ("store bypass", |usage, n| {
        usage.store_bypass = StoreBypass::Slowdown {
            added: n / 1e8,
            on_intel: true,
        }
    }),
];

fn any_usage(random: &mut Rng) -> Usage {
    let pattern = random.choice([Pattern::Unknown, Pattern::Random]).unwrap();
    let mut usage = Usage {
        pattern,
        ..Usage::default()
    };
    for (_, set) in QUANTITIES {
        set(&mut usage, 10f64.powf(random.f64() * 9.0));
    }
    usage
}

#[test]
fn an_estimate_grows_smoothly_with_each_count() {
    const STEP: f64 = 1.05;
    let mut random = Rng::with_seed(1);
    for profile in [Profile::server(), Profile::client()] {
        for (name, set) in QUANTITIES.repeat(10) {
            let mut usage = any_usage(&mut random);
            let totals = (100..425).map(|step| {
                set(&mut usage, STEP.powi(step));
                estimate(&usage, &profile).total_ns()
            });
            for pair in totals.collect::<Vec<_>>().windows(2) {
                // Only the price of memory rises faster than its count, as a working set leaves a cache.
                let steepest = if name == "working set" {
                    STEP.powi(2)
                } else {
                    STEP
                };
                for growth in [pair[1].low / pair[0].low, pair[1].high / pair[0].high] {
                    assert!(
                        (1.0 - 1e-9..=steepest).contains(&growth),
                        "{name}: {pair:?}"
                    );
                }
            }
        }
    }
}

#[test]
fn time_outside_is_slowed_by_nothing() {
    let usage = Usage {
        outside_ns: 2e6.into(),
        working_set_bytes: Some(200 << 20),
        store_bypass: StoreBypass::Slowdown {
            added: 3.0,
            on_intel: true,
        },
        ..Usage::default()
    };
    assert_eq!(
        estimate(&usage, &Profile::server()).total_ns(),
        Range::exactly(2e6)
    );
}

#[test]
fn only_sgx1_objects_to_rdtsc() {
    let usage = Usage {
        rdtsc: 1.0,
        ..Usage::default()
    };
    assert!(!estimate(&usage, &Profile::server()).is_lower_bound());
    let (part, reason) = &estimate(&usage, &Profile::client()).missing[0];
    assert!(*part == Part::Instructions && reason.contains("RDTSC"));
}
