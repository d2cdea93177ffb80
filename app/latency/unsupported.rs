//! The options of cyclictest that cannot work here. Each is refused by name, with the reason.

use anyhow::{Result, bail};

#[derive(clap::Args)]
pub struct Unsupported {
    #[arg(short = 'F', long, hide = true)]
    fifo: Option<String>,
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
        bail!(if self.fifo.is_some() {
            "cyclictest's -F (--fifo) is not supported: the statistics are kept inside the runtime, \
             and polling them would disturb the threads. Send SIGUSR1 to print the last saved figures"
        } else if self.system {
            "cyclictest's -s (--system) is not supported: every runtime sleeps with clock_nanosleep. \
             Use -r for relative sleeps like nanosleep's"
        } else if self.posix_timers {
            "cyclictest's -x (--posix_timers) is not supported: a POSIX timer wakes a thread with a \
             signal, which an enclave cannot wait for"
        } else if self.smi {
            "cyclictest's --smi is not supported: an enclave cannot read the CPU's SMI counter. Run \
             `turbostat --show SMI` alongside"
        } else if self.tracemark {
            "cyclictest's --tracemark is not supported: an enclave cannot write to the kernel's trace \
             at the moment of a wake-up. -b alone stops the run, and --spike gives the time of each \
             late wake-up"
        } else if self.dbg_cyclictest {
            "cyclictest's --dbg_cyclictest is not supported: it prints the internals of cyclictest itself"
        } else {
            return Ok(());
        })
    }
}
