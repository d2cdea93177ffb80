//! The report in a real browser.

use std::env;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::common::*;
use serde::Deserialize;
use sgx_bench_report::report;

/// Holds the report in frames of both widths, since a headless window cannot be as narrow as a phone.
const HARNESS: &str = r#"<!DOCTYPE html><meta charset="utf-8"><pre></pre>
<iframe src="index.html" width="1280" height="900"></iframe>
<iframe src="index.html" width="400" height="900"></iframe>
<script>onload = () => {
  const seen = [...document.querySelectorAll("iframe")].map(frame => {
    const page = frame.contentDocument, all = query => [...page.querySelectorAll(query)];
    all("details").forEach(details => details.open = true);
    const width = page.documentElement.clientWidth;
    const labels = all("svg text").map(text => text.getBoundingClientRect());
    return {
      width: frame.contentWindow.innerWidth,
      overflow: page.documentElement.scrollWidth - width,
      charts: all("svg.plot").length,
      labels_outside: labels.filter(box => box.left < 0 || box.right > width).length,
      smallest_label: Math.min(...labels.map(box => Math.min(box.height, box.width * 2))),
      foreign_elements: all(".planted, script, [src], link, a[href*=':']").length,
      shows_markup_as_text: page.body.innerText.includes("<img class=planted src=x>"),
    };
  });
  document.querySelector("pre").textContent = JSON.stringify(seen);
}</script>"#;

#[derive(Debug, Deserialize)]
struct Seen {
    width: u32,
    overflow: i32,
    charts: u32,
    labels_outside: u32,
    smallest_label: f64,
    foreign_elements: u32,
    shows_markup_as_text: bool,
}

fn find_chromium() -> Option<PathBuf> {
    let path = env::var_os("PATH")?;
    ["chromium", "chromium-browser", "google-chrome"]
        .iter()
        .flat_map(|name| env::split_paths(&path).map(move |folder| folder.join(name)))
        .find(|program| program.is_file())
}

fn look(chromium: &Path, inputs: &[PathBuf]) -> [Seen; 2] {
    let folder = tempfile::tempdir().unwrap();
    report::write(inputs, folder.path(), Default::default()).unwrap();
    let harness = folder.path().join("harness.html");
    fs::write(&harness, HARNESS).unwrap();
    let is_root = fs::metadata(&harness).unwrap().uid() == 0;
    let output = Command::new(chromium)
        .args([
            "--headless",
            "--disable-gpu",
            "--disable-quic",
            "--no-first-run",
            "--disable-sync",
        ])
        .args([
            "--disable-background-networking",
            "--disable-component-update",
        ])
        .args(["--allow-file-access-from-files", "--dump-dom"])
        .args(is_root.then_some("--no-sandbox"))
        .arg(format!(
            "--user-data-dir={}",
            folder.path().join("profile").display()
        ))
        .arg(&harness)
        .output()
        .unwrap();
    let dom = String::from_utf8_lossy(&output.stdout);
    let seen = dom
        .split_once("<pre>")
        .and_then(|(_, rest)| rest.split_once("</pre>"));
    let seen = seen.and_then(|(json, _)| serde_json::from_str(json).ok());
    seen.unwrap_or_else(|| panic!("Chromium gave no measurements: {output:?}"))
}

#[test]
fn the_page_fits_both_widths_and_hostile_text_stays_text() {
    let Some(chromium) = find_chromium() else {
        assert!(env::var_os("CI").is_none(), "CI needs chromium on PATH");
        eprintln!("skipped: chromium is not on PATH");
        return;
    };
    let folder = tempfile::tempdir().unwrap();
    let mut records = vec![full("sim-builtin", 400.0); 3];
    records.extend([full("hw", 2000.0), hostile()]);
    let mut inputs = save(folder.path(), &records);
    inputs.push(save_histogram(
        &folder.path().join("sim-<b class=planted>_idle.ct"),
        HOSTILE,
    ));
    inputs.push(save_soak_log(
        &folder.path().join("soak.log"),
        "<b class=planted>/hw",
        0.05,
    ));

    for (seen, width) in look(&chromium, &inputs).iter().zip([1280, 400]) {
        assert_eq!(seen.width, width);
        assert!(seen.charts > 0 && seen.smallest_label >= 10.0, "{seen:?}");
        assert!(seen.overflow <= 0 && seen.labels_outside == 0, "{seen:?}");
        assert!(
            seen.foreign_elements == 0 && seen.shows_markup_as_text,
            "{seen:?}"
        );
    }
}
