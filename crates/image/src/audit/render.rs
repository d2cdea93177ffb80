//! Prints findings for people and for programs.

use std::collections::BTreeMap;

use serde_json::json;

use super::Finding;
use crate::symbols::printable;

/// The findings under the functions that hold them, and a count. Ends with a newline.
pub fn audit_text(findings: &[Finding]) -> String {
    if findings.is_empty() {
        return "No instruction that is illegal in an enclave was found.\n".to_owned();
    }
    let mut text = String::new();
    for group in findings.chunk_by(|one, next| one.function == next.function) {
        text += &printable(group[0].function.as_deref().unwrap_or("(no symbol)"));
        text.push('\n');
        for finding in group {
            let note = if finding.sgx1_only {
                " (illegal on SGX1 only)"
            } else {
                ""
            };
            text += &format!(
                "  {:#010x}  {}{note}\n",
                finding.address, finding.instruction
            );
        }
    }
    text + "\n" + &summary(findings)
}

/// The object `{"findings": [...]}`. Ends with a newline.
pub fn audit_json(findings: &[Finding]) -> String {
    format!("{:#}\n", json!({ "findings": findings }))
}

fn summary(findings: &[Finding]) -> String {
    let mut counts = BTreeMap::<&str, usize>::new();
    for finding in findings {
        *counts.entry(&finding.instruction).or_default() += 1;
    }
    let counts: Vec<_> = counts
        .iter()
        .map(|(name, count)| format!("{count} {name}"))
        .collect();
    let subject = match findings.len() {
        1 => "1 instruction is".to_owned(),
        count => format!("{count} instructions are"),
    };
    format!(
        "{subject} illegal in an enclave: {}.\nAn illegal instruction faults only if it is executed.\n",
        counts.join(", ")
    )
}
