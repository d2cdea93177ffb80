//! The outcome of checking one thing about the machine.

use std::fmt;

use serde::Serialize;

/// What is wrong, and what to do about it. As an error it displays both.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Problem {
    pub cause: String,
    pub remedy: String,
}

impl fmt::Display for Problem {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}. {}", self.cause, self.remedy)
    }
}

impl std::error::Error for Problem {}

/// A description of what is in order, or the problem.
pub(crate) type Verdict = Result<String, Problem>;

pub(crate) fn fail<T>(cause: impl Into<String>, remedy: impl Into<String>) -> Result<T, Problem> {
    Err(Problem {
        cause: cause.into(),
        remedy: remedy.into(),
    })
}

/// One line of `doctor`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Check {
    pub name: String,
    pub ok: bool,
    pub detail: String,
    /// What to do about a check that is not ok.
    pub remedy: Option<String>,
}

impl Check {
    pub fn new(name: &str, verdict: Verdict) -> Self {
        let (detail, remedy) = match verdict {
            Ok(detail) => (detail, None),
            Err(Problem { cause, remedy }) => (cause, Some(remedy)),
        };
        Self {
            name: name.to_owned(),
            ok: remedy.is_none(),
            detail,
            remedy,
        }
    }
}
