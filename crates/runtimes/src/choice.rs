//! The one list of runtimes: those that every run has, and those that options add.

use std::path::PathBuf;
use std::rc::Rc;

use anyhow::{Context, Result};

use crate::enclave::Enclaves;
use crate::native::Native;
use crate::runtime::{NATIVE, NATIVE_WORKER, Place, Runtime};
use crate::scratch::Scratch;
use crate::worker;

/// The options that choose runtimes.
#[derive(Clone, Debug, Default, clap::Args)]
#[command(next_help_heading = "Runtimes", mut_arg("runtimes", |arg| arg.help(worker::runtime_help())))]
pub struct Choice {
    /// Measure in this signed enclave of your own, in place of the suite's
    #[arg(long, value_name = "FILE")]
    pub enclave: Option<PathBuf>,

    #[command(flatten)]
    pub workers: worker::Options,
}

/// The runtimes of a run, each after its baseline.
#[derive(Clone)]
pub struct Runtimes {
    pub all: Vec<Rc<dyn Runtime>>,
    pub scratch: Rc<Scratch>,
}

impl Runtimes {
    /// Checks the options, and starts nothing.
    pub fn choose(choice: &Choice, scratch: Scratch) -> Result<Self> {
        let scratch = Rc::new(scratch);
        let enclaves = match &choice.enclave {
            Some(file) => Enclaves::foreign(scratch.clone(), file)
                .with_context(|| format!("cannot use {}", file.display()))?,
            None => Enclaves::own(scratch.clone()),
        };
        let mut all: Vec<Rc<dyn Runtime>> =
            vec![Rc::new(Native::new(scratch.clone())), Rc::new(enclaves)];
        all.extend(worker::choose(&choice.workers, &scratch)?);
        Ok(Self { all, scratch })
    }

    pub fn named(&self, name: &str) -> Option<&Rc<dyn Runtime>> {
        self.all.iter().find(|runtime| runtime.name() == name)
    }

    /// The baseline of a runtime, unless it is one.
    pub fn baseline_of(&self, runtime: &dyn Runtime) -> Option<&Rc<dyn Runtime>> {
        let baseline = match runtime.place() {
            Place::InProcess => NATIVE,
            Place::Worker => NATIVE_WORKER,
        };
        self.named(baseline).filter(|_| runtime.name() != baseline)
    }
}
