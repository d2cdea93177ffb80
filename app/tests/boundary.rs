//! What crosses the boundary, and what must not.

use super::*;

#[test]
fn stack_heap_and_code_lie_in_a_range_of_their_own() {
    if skip_unless_builtin() {
        return;
    }
    let runtime = probes();
    let handle = handle(&runtime, &Needs::default());
    let (inside, range) = (
        words(&job(&handle, "addresses", &[]).unwrap().answer().unwrap()),
        handle.builtin().unwrap().addresses(),
    );
    assert!(inside.len() == 3 && inside.iter().all(|address| range.contains(address)));
    assert!(!range.contains(&(&raw const range as usize)));
}

#[test]
fn vector_state_survives_an_ocall_inside_and_an_ecall_outside() {
    if skip_unless_builtin() {
        return;
    }
    let tenth = || std::hint::black_box(1.0_f64) / std::hint::black_box(10.0);
    let before = tenth();
    once(&probes(), "registers").unwrap();
    // The probe left the enclave rounding towards zero, which gives another tenth.
    assert_eq!(tenth().to_bits(), before.to_bits());
}

#[test]
fn pointers_and_lengths_are_checked_at_the_boundary() {
    let runtime = probes();
    let handle = handle(&runtime, &Needs::default());
    let inside = words(&job(&handle, "addresses", &[]).unwrap().answer().unwrap())[1] as *mut u8;
    let mut outside = [1_u8; 64];
    let refused = ["refused at the boundary"];
    // SAFETY: each call is refused before anything is read or written, which is what is tested.
    unsafe {
        let buffer = |ecall, data, length| {
            handle.with_frame(
                ecall,
                Buffer {
                    result: 0,
                    argument: 1,
                    data,
                    length,
                },
            )
        };
        for ecall in [Ecall::BufferIn, Ecall::BufferOut] {
            fails_with(buffer(ecall, inside, 8), &refused);
            fails_with(buffer(ecall, 4096 as *mut u8, inside as usize), &refused);
            fails_with(buffer(ecall, outside.as_mut_ptr(), usize::MAX), &refused);
            assert_eq!(buffer(ecall, null_mut(), 64).unwrap(), 0);
        }
        fails_with(handle.call(Ecall::Run as i32, null_mut()), &refused);
        fails_with(handle.call(Ecall::Run as i32, inside.cast()), &refused);
        fails_with(
            handle.call(Ecall::Empty as i32, outside.as_mut_ptr().cast()),
            &refused,
        );
        fails_with(
            handle.call(ECALL_NAMES.len() as i32, null_mut()),
            &["no function with that index"],
        );
        for (mailbox, length) in [
            (inside.wrapping_sub(inside as usize % 64), 64),
            (null_mut(), 64),
            (4097 as *mut u8, 64),
            (4096 as *mut u8, 8),
        ] {
            fails_with(buffer(Ecall::Switchless, mailbox, length), &["mailbox"]);
        }
    }
    fails_with(handle.run(SLOTS as u64, 1), &["no such slot"]);
    fails_with(handle.run(5, 1), &["no workload is prepared"]);
    fails_with(handle.send(Ecall::Prepare, 0, &[0; 5]), &["malformed"]);
    fails_with(
        job(&handle, "nonsense", &[]),
        &["no workload named nonsense"],
    );
    assert_eq!(handle.buffer_in(1, &outside).unwrap(), 2);
}

#[test]
fn an_ocall_that_is_not_the_suites_and_one_that_fails_are_errors() {
    let runtime = probes();
    assert_eq!(words(&once(&runtime, "foreign_ocall").unwrap()), [0x1001]);
    let handle = handle(&runtime, &Needs::default());
    let closed = i32::MAX as u64;
    fails_with(
        job(&handle, "pipe_write", &[16, 0, closed])
            .unwrap()
            .run(1, 1),
        &["could not write", "Bad file descriptor"],
    );
}
