//! The CPUs of two real machines, from the sample inputs beside the project.

use std::io::Write;
use std::path::Path;

use sgx_bench_machine::doctor;

#[test]
fn real_cpus_are_judged_rightly() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared/data/cpuid");
    if !folder.is_dir() {
        // Written directly, since the test runner hides what a passing test prints.
        let notice = b"skipped real_cpus_are_judged_rightly: ../shared/data/cpuid is absent\n";
        return std::io::stderr().write_all(notice).unwrap();
    }
    for (file, sgx2, epc_bytes) in [
        ("xeon-e-2276g.txt", false, 98_041_856),
        ("xeon-gold-5315y.txt", true, 68_308_434_944),
    ] {
        let diagnosis = doctor::examine(Some(&folder.join(file))).unwrap();
        let ok = |name| {
            diagnosis
                .checks
                .iter()
                .find(|check| check.name == name)
                .unwrap()
                .ok
        };
        assert_eq!(diagnosis.epc_bytes, Some(epc_bytes), "{file}");
        assert_eq!(ok("sgx2"), sgx2, "{file}");
        assert!(ok("sgx1") && ok("launch-control") && ok("epc"), "{file}");
    }
}
