//! Sealing, reports, locks and the histogram inside the enclave.

use sgx_bench_workloads::histogram::Loop;
use sgx_bench_workloads::locks::{Contend, Waiting};
use sgx_bench_workloads::sealing::Operation;

use super::*;
use crate::benches::{sealing, store_bypass};

type Check = fn(&Answer) -> Result<()>;

/// An answer comes only after the enclave has rejected tampered blobs or reports.
#[test]
fn each_operation_is_checked_and_its_instructions_are_counted() {
    let runtime = standard();
    let instance = EnclaveInstance::new(handle(&runtime, &Needs::default()));
    let cases: [(Work, [u64; 2], Check); 6] = [
        (Operation::Seal(4099).into(), [6, 0], |answer| {
            sealing::sealed(4099, answer)
        }),
        (Operation::Unseal(64).into(), [6, 0], |answer| {
            sealing::unsealed(64, answer)
        }),
        (Operation::CreateReport.into(), [0, 6], |answer| {
            sealing::carries(5, answer)
        }),
        (Operation::VerifyReport.into(), [6, 0], |answer| {
            sealing::carries(0, answer)
        }),
        (Loop::Plain.into(), [0, 0], store_bypass::counts),
        (Loop::Unrolled.into(), [0, 0], store_bypass::counts),
    ];
    for (work, instructions, check) in cases {
        let name = work.task_name().unwrap();
        let mut job = instance.prepare(&work).unwrap();
        let counts = job.run(2, 3).unwrap().counts;
        assert_eq!([counts.egetkey, counts.ereport], instructions, "{name}");
        assert_eq!((counts.ecalls, counts.ocalls), (2, 0), "{name}");
        let mut answer = job.answer().unwrap();
        assert_eq!(answer.operations, 6);
        check(&answer).unwrap();
        answer.evidence[0][1] ^= 1;
        assert!(check(&answer).is_err(), "{name}");
    }
}

fn locking(waiting: Waiting, threads: u64) -> Work {
    Contend { waiting, threads }.into()
}

#[test]
fn only_a_contended_mutex_makes_ocalls() {
    const LOCKS: u64 = 20_000;
    let runtime = standard();
    let instance = EnclaveInstance::new(handle(&runtime, &Needs::default()));
    let ocalls = |waiting: Waiting, threads| -> u64 {
        let jobs = (0..threads).map(|_| instance.prepare(&locking(waiting, threads)).unwrap());
        let jobs = Vec::from_iter(jobs);
        let contend = |mut job: Box<dyn Job>| {
            let ocalls = job.run(1, LOCKS).unwrap().counts.ocalls;
            assert_eq!(job.answer().unwrap().operations, LOCKS);
            ocalls
        };
        std::thread::scope(|scope| {
            let threads = Vec::from_iter(jobs.into_iter().map(|job| scope.spawn(|| contend(job))));
            threads.into_iter().map(|one| one.join().unwrap()).sum()
        })
    };
    assert_eq!(ocalls(Waiting::Sleeping, 1), 0);
    assert_eq!(ocalls(Waiting::Spinning, 2), 0);
    // On one CPU the threads run one after another, and meet only when one is preempted.
    assert!((0..5000).any(|_| ocalls(Waiting::Sleeping, 2) >= 2));
}

#[test]
fn an_image_without_the_sdk_feature_skips_its_workloads() {
    let runtime = probes();
    runtime.start().unwrap();
    let refusal = |work: Work| runtime.refusal(&work, &Needs::default());
    for work in [Operation::Seal(64).into(), locking(Waiting::Sleeping, 1)] {
        assert!(refusal(work).unwrap().contains("without this workload"));
    }
    assert_eq!(refusal(locking(Waiting::Spinning, 1)), None);
}
