//! `completions` and `man`.

use anyhow::Result;
use clap_complete::Shell;

use super::outcome::Outcome;
use sgx_bench_process::streams::print;

/// Print completions for a shell
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  sgx-bench completions bash > ~/.local/share/bash-completion/completions/sgx-bench"
)]
pub struct Completions {
    shell: Shell,
}

impl Completions {
    pub fn execute(self, mut program: clap::Command) -> Result<Outcome> {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut program, "sgx-bench", &mut script);
        print(String::from_utf8(script)?).map(|()| Outcome::Fine)
    }
}

/// Print the manual page
#[derive(clap::Args)]
#[command(after_help = "Example:\n  sgx-bench man | man -l -")]
pub struct Man {}

impl Man {
    /// One page, with a section for each command.
    pub fn execute(self, program: clap::Command) -> Result<Outcome> {
        let mut command = program.disable_help_subcommand(true);
        command.build();
        let version = command.get_version().unwrap_or_default();
        let about = command.get_about().unwrap_or_default();
        let mut page = format!(
            ".TH sgx-bench 1 \"\" \"sgx-bench {version}\"\n.SH NAME\nsgx\\-bench \\- {about}\n"
        );
        page += &section("DESCRIPTION", &mut command);
        for subcommand in command.get_subcommands_mut() {
            if !subcommand.is_hide_set() {
                let title = format!("SGX-BENCH {}", subcommand.get_name().to_uppercase());
                page += &section(&title, subcommand);
            }
        }
        print(page).map(|()| Outcome::Fine)
    }
}

/// A command's help, with its lines as they are.
fn section(title: &str, command: &mut clap::Command) -> String {
    let help = command.render_long_help().to_string();
    let help = help.replace('\\', "\\e").replace('-', "\\-");
    let lines = help.lines().map(|line| format!("\\&{}\n", line.trim_end()));
    format!(".SH \"{title}\"\n.nf\n{}.fi\n", lines.collect::<String>())
}
