//! Which enclave runtime the environment asks for.

use anyhow::{Result, anyhow, bail};

use crate::environment::word;
use crate::sdk::{self, Sdk};

/// The enclave runtime that a build holds.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Mode {
    Builtin,
    IntelSim(Sdk),
    Hardware(Sdk),
}

impl Mode {
    /// The environment variables on which the choice and the signing depend.
    pub const VARIABLES: &[&str] = &[
        "SGX_MODE",
        "SGX_SIMULATOR",
        "SGX_SDK",
        "SGX_SIGNING_KEY",
        "SGX_DEBUG",
    ];

    /// Chooses by `SGX_MODE`, `SGX_SIMULATOR` and the installed SDK. Hardware never falls back.
    pub fn from_env() -> Result<Mode> {
        let request = Request::from_env()?;
        request.resolve(Sdk::from_env().map_err(|cause| anyhow!("{cause}. {}", sdk::RENAME))?)
    }

    /// The runtime's name in benchmark ids.
    pub fn runtime_name(&self) -> &'static str {
        match self {
            Mode::Builtin => "sim-builtin",
            Mode::IntelSim(_) => "sim-intel",
            Mode::Hardware(_) => "hw",
        }
    }
}

/// What the variables ask for, before looking at what is installed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Request {
    AnySimulator,
    Builtin,
    IntelSim,
    Hardware,
}

impl Request {
    pub(crate) fn from_env() -> Result<Request> {
        Request::parse(
            word("SGX_MODE").as_deref(),
            word("SGX_SIMULATOR").as_deref(),
        )
    }

    fn parse(mode: Option<&str>, simulator: Option<&str>) -> Result<Request> {
        let simulation = match simulator {
            None => Request::AnySimulator,
            Some(name) if name.eq_ignore_ascii_case("builtin") => Request::Builtin,
            Some(name) if name.eq_ignore_ascii_case("intel") => Request::IntelSim,
            Some(name) => bail!(
                "SGX_SIMULATOR is {name:?}. Set it to builtin or intel, or unset it to use \
                 Intel's simulator whenever an SDK is installed."
            ),
        };
        let mode = mode.unwrap_or("SIM");
        match mode.to_ascii_uppercase().as_str() {
            "SIM" | "SW" => Ok(simulation),
            "HW" => Ok(Request::Hardware),
            _ => bail!(
                "SGX_MODE is {mode:?}. Set it to SIM (or SW) for simulation, or to HW for SGX \
                 hardware."
            ),
        }
    }

    fn resolve(self, sdk: Option<Sdk>) -> Result<Mode> {
        match (self, sdk) {
            (Request::Builtin, _) | (Request::AnySimulator, None) => Ok(Mode::Builtin),
            (Request::AnySimulator | Request::IntelSim, Some(sdk)) => Ok(Mode::IntelSim(sdk)),
            (Request::Hardware, Some(sdk)) => Ok(Mode::Hardware(sdk)),
            (Request::IntelSim, None) => bail!(
                "SGX_SIMULATOR=intel needs Intel's SGX SDK, and there is {}. {} Or set \
                 SGX_SIMULATOR=builtin, which needs no SDK.",
                sdk::absence(),
                sdk::INSTALL
            ),
            (Request::Hardware, None) => bail!(
                "SGX_MODE=HW needs Intel's SGX SDK, and there is {}. {} `make bench-sim` needs \
                 no SDK.",
                sdk::absence(),
                sdk::INSTALL
            ),
        }
    }
}

/// Whether to launch enclaves in debug mode: `SGX_DEBUG`, 1 by default.
pub fn debug_launch() -> Result<bool> {
    parse_debug(word("SGX_DEBUG").as_deref())
}

fn parse_debug(value: Option<&str>) -> Result<bool> {
    match value {
        None | Some("1") => Ok(true),
        Some("0") => Ok(false),
        Some(other) => bail!(
            "SGX_DEBUG is {other:?}. Set it to 1 for a debug launch (the default), or to 0 for \
             a production launch."
        ),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::sdk_tree;

    fn choose(mode: Option<&str>, simulator: Option<&str>, installed: bool) -> String {
        let root = sdk_tree();
        let sdk = installed.then(|| Sdk::at(root.path()).unwrap());
        match Request::parse(mode, simulator).and_then(|request| request.resolve(sdk)) {
            Ok(mode) => mode.runtime_name().to_owned(),
            Err(error) => error.to_string(),
        }
    }

    #[test]
    fn simulation_uses_the_sdk_when_there_is_one() {
        for mode in [None, Some("SIM"), Some("sim"), Some("Sw")] {
            assert_eq!(choose(mode, None, false), "sim-builtin");
            assert_eq!(choose(mode, None, true), "sim-intel");
        }
    }

    #[test]
    fn the_simulator_can_be_named() {
        assert_eq!(choose(None, Some("Builtin"), true), "sim-builtin");
        assert_eq!(choose(None, Some("intel"), true), "sim-intel");
        assert!(choose(None, Some("intel"), false).contains("set SGX_SDK"));
    }

    #[test]
    fn hardware_never_falls_back() {
        assert_eq!(choose(Some("hw"), Some("builtin"), true), "hw");
        assert!(choose(Some("HW"), Some("builtin"), false).starts_with("SGX_MODE=HW needs"));
    }

    #[test]
    fn unknown_words_name_the_choices() {
        assert!(choose(Some("hardware"), None, true).contains("SIM (or SW)"));
        assert!(choose(Some("HW"), Some("qemu"), true).contains("builtin or intel"));
    }

    #[test]
    fn the_launch_is_debug_unless_told_otherwise() {
        assert!(parse_debug(None).unwrap());
        assert!(parse_debug(Some("1")).unwrap());
        assert!(!parse_debug(Some("0")).unwrap());
        assert!(
            parse_debug(Some("yes"))
                .unwrap_err()
                .to_string()
                .contains("\"yes\"")
        );
    }
}
