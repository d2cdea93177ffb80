//! The options of cyclictest that cannot work here. Each is refused by name, with the reason.

use std::ffi::OsString;

use anyhow::{Result, bail};

#[derive(clap::Args)]
pub struct Unsupported {
    #[arg(short = 'F', long, hide = true)]
    fifo: Option<OsString>,
    #[arg(short, long, hide = true)]
    system: bool,
    #[arg(short = 'x', long = "posix_timers", hide = true)]
    posix_timers: bool,
    #[arg(long, hide = true)]
    smi: bool,
    #[arg(long, hide = true)]
    tracemark: bool,
    #[arg(long = "dbg_cyclictest", hide = true)]
    dbg_cyclictest: bool,
}

impl Unsupported {
    pub fn check(&self) -> Result<()> {
        let options = [
            (
                self.fifo.is_some(),
                "-F (--fifo)",
                "the statistics are kept inside the runtime, and polling them would disturb the \
                 threads. Send SIGUSR1 to print the last saved figures",
            ),
            (
                self.system,
                "-s (--system)",
                "every runtime sleeps with clock_nanosleep. Use -r for relative sleeps like nanosleep's",
            ),
            (
                self.posix_timers,
                "-x (--posix_timers)",
                "a POSIX timer wakes a thread with a signal, which an enclave cannot wait for",
            ),
            (
                self.smi,
                "--smi",
                "an enclave cannot read the CPU's SMI counter. Run `turbostat --show SMI` alongside",
            ),
            (
                self.tracemark,
                "--tracemark",
                "an enclave cannot write to the kernel's trace at the moment of a wake-up. \
                 -b alone stops the run, and --spike gives the time of each late wake-up",
            ),
            (
                self.dbg_cyclictest,
                "--dbg_cyclictest",
                "it prints the internals of cyclictest itself",
            ),
        ];
        match options.into_iter().find(|option| option.0) {
            Some((_, name, reason)) => bail!("cyclictest's {name} is not supported: {reason}"),
            None => Ok(()),
        }
    }
}
