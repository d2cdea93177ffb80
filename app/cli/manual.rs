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
        let (mut page, top) = (Vec::new(), clap_mangen::Man::new(command.clone()));
        top.render_title(&mut page)?;
        top.render_name_section(&mut page)?;
        top.render_synopsis_section(&mut page)?;
        let mut page = String::from_utf8(page)?;
        page += &verbatim("DESCRIPTION", &command.render_long_help().to_string());
        for subcommand in command
            .get_subcommands_mut()
            .filter(|subcommand| !subcommand.is_hide_set())
        {
            let title = format!("\"SGX-BENCH {}\"", subcommand.get_name().to_uppercase());
            page += &verbatim(&title, &subcommand.render_long_help().to_string());
        }
        print(page).map(|()| Outcome::Fine)
    }
}

/// A section that keeps the lines of `text` as they are.
fn verbatim(title: &str, text: &str) -> String {
    let lines = text.lines().map(|line| {
        format!(
            "\\&{}\n",
            line.trim_end().replace('\\', "\\e").replace('-', "\\-")
        )
    });
    format!(".SH {title}\n.nf\n{}.fi\n", lines.collect::<String>())
}
