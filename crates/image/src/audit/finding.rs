//! A finding, and its text and JSON forms.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::json;
use sgx_bench_text::{plain, terminal};

/// One instruction that faults when an enclave executes it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Finding {
    /// The mnemonic in lower case, such as `cpuid`.
    pub instruction: String,
    /// The function that holds it, if the image names one.
    pub function: Option<String>,
    /// Its address in the file's own terms, as `objdump` prints it.
    pub address: u64,
    /// Its length in bytes, prefixes included.
    #[serde(skip)]
    pub length: u8,
    /// Whether processors with SGX2 allow it.
    pub sgx1_only: bool,
}

/// The findings under the functions that hold them, and a count. Ends with a newline.
pub fn audit_text(findings: &[Finding]) -> String {
    if findings.is_empty() {
        return "No instruction that is illegal in an enclave was found.\n".to_owned();
    }
    let mut text = String::new();
    for group in findings.chunk_by(|one, next| one.function == next.function) {
        text += &plain(group[0].function.as_deref().unwrap_or("(no symbol)"));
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

/// What follows [`audit_text`] for a file that needs these shared libraries. Empty without any.
pub fn libraries_text(libraries: &[String]) -> String {
    if libraries.is_empty() {
        return String::new();
    }
    terminal::paragraph(&format!(
        "This result covers only the file itself. It is dynamically linked, and its libraries were \
         not examined: {}. Audit each of them too; `ldd` lists their paths.",
        libraries.join(", ")
    ))
}

/// The object `{"findings": [...], "unexamined_libraries": [...]}`. Ends with a newline.
pub fn audit_json(findings: &[Finding], libraries: &[String]) -> String {
    format!(
        "{:#}\n",
        json!({ "findings": findings, "unexamined_libraries": libraries })
    )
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
