//! What goes wrong inside fails with its cause.

use super::*;

#[test]
fn an_illegal_instruction_faults_only_when_executed_and_is_named() {
    if skip_unless_builtin() {
        return;
    }
    let runtime = probes();
    assert_eq!(once(&runtime, "empty").unwrap().operations, 1);
    // It is legal on SGX2.
    assert_eq!(once(&runtime, "rdtsc").unwrap().operations, 1);
    for name in ["cpuid", "syscall"] {
        fails_with(
            once(&runtime, name),
            &[&name.to_uppercase(), &format!("probe_{name}"), "illegal"],
        );
    }
}

#[test]
fn a_panic_a_crash_and_exhaustion_each_fail_with_their_cause_and_the_next_enclave_works() {
    let (runtime, builtin) = (probes(), ASSETS.backend == Backend::Builtin);
    for (name, everywhere, in_builtin) in [
        ("panic", "the probe panics", "probes.rs"),
        ("crash", "crashed", "probe_crash, at address 0x8"),
        ("overflow_stack", "enclave", "the stack overflowed in"),
        (
            "exhaust_heap",
            "memory allocation of 65536 bytes failed",
            "exhausted",
        ),
    ] {
        fails_with(
            once(&runtime, name),
            &[everywhere, if builtin { in_builtin } else { "" }],
        );
        assert_eq!(once(&runtime, "call_out").unwrap().operations, 1);
    }
}

#[test]
fn a_crashed_enclave_takes_no_more_calls() {
    let runtime = probes();
    let handle = handle(&runtime, &Needs::default());
    assert!(job(&handle, "crash", &[]).unwrap().run(1, 1).is_err());
    fails_with(handle.empty(), &["crashed"]);
}

#[test]
fn the_heap_is_as_large_as_it_was_signed_and_no_larger() {
    let runtime = probes();
    let handle = handle(
        &runtime,
        &Needs {
            heap: Heap::Exactly(1 << 20),
            ..Needs::default()
        },
    );
    fails_with(job(&handle, "touch", &[1 << 20]), &["exhausted"]);
    fails_with(handle.buffer_in(1, &vec![0; 2 << 20]), &["exhausted"]);
    assert!(job(&handle, "touch", &[512 << 10]).is_ok());
}

#[test]
fn faults_of_the_emulated_epc_are_counted_exactly() {
    if skip_unless_builtin() {
        return;
    }
    let runtime = probes();
    for (bytes, faults_a_pass) in [(512 << 10, 0), (2 << 20, 512)] {
        let handle = handle(
            &runtime,
            &Needs {
                emulated_epc_bytes: Some(1 << 20),
                ..Needs::default()
            },
        );
        let (mut job, pages) = (job(&handle, "touch", &[bytes, 1]).unwrap(), bytes / 4096);
        job.run(1, pages).unwrap();
        // The page that holds the workload's own state may come back once more.
        let faults = job.run(1, 3 * pages).unwrap().counts.faults;
        assert!(
            (3 * faults_a_pass..=3 * faults_a_pass + 2).contains(&faults),
            "{faults}"
        );
        assert_eq!(job.answer().unwrap().operations, 4 * pages);
    }
}

#[test]
fn an_enclave_with_an_emulated_epc_admits_one_thread() {
    if skip_unless_builtin() {
        return;
    }
    let needs = Needs {
        emulated_epc_bytes: Some(1 << 20),
        ..Needs::default()
    };
    let runtime = probes();
    let handle = handle(&runtime, &needs);
    let mailbox = sgx_bench_workloads::switchless::Mailbox::new();
    std::thread::scope(|scope| {
        scope.spawn(|| handle.switchless(0, &mailbox).unwrap());
        // The reply shows that the other thread is inside.
        mailbox.call(1).unwrap();
        let second = handle.empty();
        mailbox.close();
        fails_with(second, &["threads are in use"]);
    });
    let refusal = runtime.refusal(
        &Task::new("empty", &[]).into(),
        &Needs {
            threads: 2,
            ..needs
        },
    );
    assert!(refusal.unwrap().contains("one thread"));
}

#[test]
fn a_panic_in_a_native_workload_is_the_failure_of_that_workload() {
    use sgx_bench_workloads::{List, no_evidence, repeat};
    const PANICS: &List = &[("panic", |_, _| {
        repeat((), |_, _| panic!("planted"), no_evidence)
    })];
    let assets = Box::leak(Box::new(Assets {
        workloads: &[PANICS],
        ..*ASSETS
    }));
    let runtimes =
        sgx_bench_runtimes::Runtimes::choose(&Default::default(), Scratch::new(assets).unwrap());
    let instance = runtimes.unwrap().all[0].open(&Needs::default()).unwrap();
    let mut job = instance.prepare(&Task::new("panic", &[]).into()).unwrap();
    fails_with(job.run(1, 1), &["the workload panicked: planted"]);
}

#[test]
fn a_leak_inside_shows_in_the_memory_in_use_and_other_work_does_not() {
    let runtime = probes();
    runtime.stage(&Needs::default()).unwrap();
    let instance = runtime.open(&Needs::default()).unwrap();
    let after = |name| {
        instance
            .prepare(&Task::new(name, &[]).into())
            .unwrap()
            .run(1, 1000)
            .unwrap();
        instance.memory_in_use().unwrap().unwrap()
    };
    let [start, idle, leaked] = ["empty", "empty", "leak"].map(after);
    assert!(idle.abs_diff(start) < 1000, "{start} {idle}");
    assert!(
        (990_000..1_100_000).contains(&(leaked - idle)),
        "{idle} {leaked}"
    );
}
