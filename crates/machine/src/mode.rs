//! Which enclave runtime the environment asks for.

use anyhow::{Result, bail};

use crate::check::Problem;
use crate::environment::{variable, word};
use crate::sdk::Sdk;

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
        let sdk = match Sdk::from_env() {
            Err(wrong) if variable("SGX_SDK").is_some() => bail!(wrong),
            found_or_absent => found_or_absent,
        };
        let (mode, simulator) = (word("SGX_MODE"), word("SGX_SIMULATOR"));
        Mode::choose(mode.as_deref(), simulator.as_deref(), sdk)
    }

    fn choose(
        mode: Option<&str>,
        simulator: Option<&str>,
        sdk: Result<Sdk, Problem>,
    ) -> Result<Mode> {
        let hardware = match mode.map(str::to_ascii_uppercase).as_deref() {
            None | Some("SIM" | "SW") => false,
            Some("HW") => true,
            _ => bail!(
                "SGX_MODE is {:?}. Set it to SIM (or SW) for simulation, or to HW for SGX hardware.",
                mode.unwrap_or_default()
            ),
        };
        let intel = match simulator.map(str::to_ascii_lowercase).as_deref() {
            None => sdk.is_ok(),
            Some("builtin") => false,
            Some("intel") => true,
            _ => bail!(
                "SGX_SIMULATOR is {:?}. Set it to builtin or intel, or unset it to use Intel's \
                 simulator whenever an SDK is installed.",
                simulator.unwrap_or_default()
            ),
        };
        match sdk {
            Ok(sdk) if hardware => Ok(Mode::Hardware(sdk)),
            Ok(sdk) if intel => Ok(Mode::IntelSim(sdk)),
            Err(absent) if hardware => bail!(
                "SGX_MODE=HW needs Intel's SGX SDK, and {absent} `make bench-sim` needs no SDK."
            ),
            Err(absent) if intel => bail!(
                "SGX_SIMULATOR=intel needs Intel's SGX SDK, and {absent} Or set \
                 SGX_SIMULATOR=builtin, which needs no SDK."
            ),
            _ => Ok(Mode::Builtin),
        }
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
        let sdk = match installed {
            true => Ok(Sdk::at(root.path()).unwrap()),
            false => crate::check::fail("there is none", crate::sdk::INSTALL),
        };
        match Mode::choose(mode, simulator, sdk) {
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
