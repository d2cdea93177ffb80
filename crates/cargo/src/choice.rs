//! Which package and targets the options stand for.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};

use crate::workspace::{Bench, Package, Target, Workspace};
use crate::{Args, DEFAULT_EXAMPLE};

pub const NO_BENCHMARK: &str = "no benchmark was found: the crate has no marked function and no \
                                Criterion target that can be built. `sgx-bench init` adds a benchmark";

pub const NO_MAIN: &str = "it uses Rust's own harness, not Criterion";

pub struct Choice<'a> {
    pub package: &'a Package,
    pub example: Option<&'a Target>,
    /// Each with whether the user named it. One that was named must work.
    pub benches: Vec<(Bench<'a>, bool)>,
    /// The user chose no target, so the benches are only for a crate without marked functions.
    pub is_default: bool,
}

impl<'a> Choice<'a> {
    pub fn new(args: &Args, workspace: &'a Workspace, folder: &Path) -> Result<Self> {
        if let Some(name) = &args.package {
            return Self::within(args, workspace.package_named(name)?);
        }
        let here = workspace.package_in(folder);
        let here = here.map(|package| Self::within(args, package));
        if matches!(here, Some(Ok(_))) || folder != workspace.workspace_root {
            return here.context("the crate is not a member of its workspace")?;
        }
        let members = workspace.members();
        let mut others: Vec<_> = members
            .filter_map(|member| Self::within(args, member).ok())
            .collect();
        let names: Vec<_> = others.iter().map(|other| &*other.package.name).collect();
        match (here, others.len()) {
            (None, 1) => Ok(others.remove(0)),
            (Some(refusal), 0) => refusal,
            (None, 0) => match args.bench.first().or(args.example.as_ref()) {
                Some(name) => {
                    bail!("no member of the workspace has benchmarks in a target named `{name}`")
                }
                None => bail!("no benchmark was found in any member of the workspace"),
            },
            _ => bail!(
                "the benchmarks are in members of the workspace: choose one with -p ({})",
                names.join(", ")
            ),
        }
    }

    fn within(args: &Args, package: &'a Package) -> Result<Self> {
        let is_default = args.example.is_none() && args.bench.is_empty() && !args.benches;
        let example = match &args.example {
            Some(name) => Some(named_example(package, name)?),
            None => named_example(package, DEFAULT_EXAMPLE)
                .ok()
                .filter(|_| is_default),
        };

        let all = package.benches()?;
        for name in &args.bench {
            let Some(bench) = all.iter().find(|bench| bench.target.name == *name) else {
                let names: Vec<_> = all.iter().map(|bench| &*bench.target.name).collect();
                match names.is_empty() {
                    true => bail!("the crate has no bench target named `{name}`, nor any other"),
                    false => bail!(
                        "the crate has no bench target named `{name}`: it has {}",
                        names.join(", ")
                    ),
                }
            };
            ensure!(
                bench.has_main,
                "cannot measure the bench target `{name}`: {NO_MAIN}"
            );
        }
        let benches = all.into_iter().filter_map(|bench| {
            let is_named = args.bench.contains(&bench.target.name);
            let is_implied = bench.is_default && (args.benches || is_default);
            (is_named || is_implied).then_some((bench, is_named))
        });
        let benches: Vec<_> = benches.collect();

        if example.is_none() && !benches.iter().any(|(bench, _)| bench.has_main) {
            if is_default && package.example(DEFAULT_EXAMPLE).is_some() {
                named_example(package, DEFAULT_EXAMPLE)?;
            }
            ensure!(
                is_default,
                "no benchmark was found: the crate has no Criterion target"
            );
            bail!(NO_BENCHMARK);
        }
        Ok(Self {
            package,
            example,
            benches,
            is_default,
        })
    }
}

fn named_example<'a>(package: &'a Package, name: &str) -> Result<&'a Target> {
    let example = package.example(name).with_context(|| {
        format!(
            "no benchmark was found: the crate has no example named `{name}`. `sgx-bench init \
             --example {name}` adds one"
        )
    })?;
    ensure!(
        example.is_static_library(),
        "the example `{name}` is not a static library: give its [[example]] in Cargo.toml the line \
         crate-type = [\"staticlib\"]"
    );
    Ok(example)
}
