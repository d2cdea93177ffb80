//! The estimate for a whole program.

use maud::html;
use sgx_bench_estimate::Profile;

use super::estimates::bar;
use super::html::Section;
use super::run::Run;
use crate::{document, program};

pub(super) fn section(runs: &[&Run]) -> Option<Section> {
    Section::of_each("program", "A program under Gramine", runs, |run| {
        let (observed, machine) = (run.record.program.as_ref()?, &run.record.machine);
        let on = |profile: &Profile| {
            let mut blocks = program::blocks(observed, machine, profile);
            let rest = blocks.split_off(
                blocks
                    .iter()
                    .position(|block| matches!(block, document::Block::Table(_)))
                    .unwrap_or(0),
            );
            html! {
                (document::html(&blocks))
                div.rows { (bar("Busy time", &program::parts(observed, machine, profile))) }
                (document::html(&rest))
            }
        };
        Some(html! {
            (on(&Profile::server()))
            details { summary { "On a client with SGX1" } (on(&Profile::client())) }
        })
    })
}
