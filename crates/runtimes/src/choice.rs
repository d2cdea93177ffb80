//! The one list of runtimes: those that every run has, and those that options add.

use std::ffi::OsString;
use std::path::Path;
use std::rc::Rc;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use crate::enclave::Enclaves;
use crate::native::Native;
use crate::runtime::{Place, Runtime};
use crate::scratch::Scratch;
use crate::work::Needs;
use crate::worker;

/// The options that choose runtimes.
#[derive(Clone, Debug, Default, clap::Args, Serialize, Deserialize)]
#[command(next_help_heading = "Runtimes", mut_arg("runtimes", |arg| arg.help(worker::runtime_help())))]
pub struct Choice {
    /// Measure in this signed enclave of your own, in place of the suite's
    #[arg(long, value_name = "FILE", value_hint = clap::ValueHint::FilePath)]
    pub enclave: Option<OsString>,

    #[command(flatten)]
    pub workers: worker::Options,
}

/// The runtimes of a run, each after its baseline.
#[derive(Clone)]
pub struct Runtimes {
    pub all: Vec<Rc<dyn Runtime>>,
    pub scratch: Rc<Scratch>,
    /// With this, another process of the run gets the same runtimes.
    pub choice: Choice,
}

impl Runtimes {
    /// Checks the options, and starts nothing.
    pub fn choose(choice: &Choice, scratch: Scratch) -> Result<Self> {
        if scratch.is_owned() {
            choice.workers.warn_of_unused();
        }
        let scratch = Rc::new(scratch);
        let enclaves = match choice.enclave.as_ref().map(Path::new) {
            Some(file) => Enclaves::foreign(scratch.clone(), file)
                .with_context(|| format!("cannot use {}", file.display()))?,
            None => Enclaves::own(scratch.clone()),
        };
        let mut all: Vec<Rc<dyn Runtime>> =
            vec![Rc::new(Native::new(scratch.clone())), Rc::new(enclaves)];
        all.extend(worker::choose(&choice.workers, &scratch)?);
        Ok(Self {
            all,
            scratch,
            choice: choice.clone(),
        })
    }

    /// The same runtimes, with each library OS packaged for the largest heap and stack of a user's code.
    pub fn with_room_for<'a>(&self, needs: impl Iterator<Item = &'a Needs>) -> Result<Self> {
        let mut fitted = self.clone();
        let room = &mut fitted.choice.workers.room;
        for linked in needs.filter_map(|needs| needs.linked) {
            room.heap_bytes = room.heap_bytes.max(linked.heap_bytes);
            room.stack_bytes = room.stack_bytes.max(linked.stack_bytes);
        }
        fitted
            .all
            .retain(|runtime| runtime.place() != Place::Worker);
        fitted
            .all
            .extend(worker::choose(&fitted.choice.workers, &self.scratch)?);
        Ok(fitted)
    }

    pub fn named(&self, name: &str) -> Option<&Rc<dyn Runtime>> {
        self.all.iter().find(|runtime| runtime.name() == name)
    }

    /// The baseline of a runtime, unless it is one.
    pub fn baseline_of(&self, runtime: &dyn Runtime) -> Option<&Rc<dyn Runtime>> {
        let in_worker = |runtime: &dyn Runtime| runtime.place() == Place::Worker;
        let mut baselines = self.all.iter().filter(|other| other.is_baseline());
        let baseline = baselines.find(|other| in_worker(&***other) == in_worker(runtime));
        baseline.filter(|_| !runtime.is_baseline())
    }
}
