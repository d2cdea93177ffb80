//! SIGINT, SIGTERM, SIGHUP and SIGQUIT. The first sets a flag that long loops poll, and a third ends the process.

use std::fmt;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use anyhow::Result;
use nix::sys::signal::{SaFlags, SigAction, SigHandler, SigSet, Signal, sigaction};

pub const EXIT_STATUS: u8 = 130;

static INTERRUPTED: AtomicBool = AtomicBool::new(false);
static SIGNALS: AtomicU64 = AtomicU64::new(0);

/// The error that unwinds a command after an interruption.
#[derive(Debug)]
pub struct Interrupted;

impl fmt::Display for Interrupted {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("interrupted")
    }
}

impl std::error::Error for Interrupted {}

/// Touches no thread-local, not even errno: Intel's simulator swaps them out during an ECALL.
extern "C" fn on_signal(_: libc::c_int) {
    INTERRUPTED.store(true, Ordering::Relaxed);
    // `timeout`, and make under a terminal, each deliver one interruption twice.
    if SIGNALS.fetch_add(1, Ordering::Relaxed) >= 2 {
        // SAFETY: `_exit` is async-signal-safe.
        unsafe { libc::_exit(EXIT_STATUS.into()) }
    }
}

pub fn catch() -> Result<()> {
    let action = SigAction::new(
        SigHandler::Handler(on_signal),
        SaFlags::SA_RESTART,
        SigSet::empty(),
    );
    for signal in [
        Signal::SIGINT,
        Signal::SIGTERM,
        Signal::SIGHUP,
        Signal::SIGQUIT,
    ] {
        // SAFETY: the handler is async-signal-safe, and what is put back was there before.
        unsafe {
            let before = sigaction(signal, &action)?;
            // As under `nohup`.
            if signal == Signal::SIGHUP && matches!(before.handler(), SigHandler::SigIgn) {
                sigaction(signal, &before)?;
            }
        }
    }
    Ok(())
}

pub fn check() -> Result<(), Interrupted> {
    if INTERRUPTED.load(Ordering::Relaxed) {
        Err(Interrupted)
    } else {
        Ok(())
    }
}
