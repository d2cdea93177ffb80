//! Reads the kinds of files and the enclave's size from a Gramine manifest or its template.

use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};
use minijinja::{Environment, UndefinedBehavior, Value, context};
use serde::Deserialize;
use sgx_bench_process::streams::warn;
use sgx_bench_record::program::{FileKind, Manifest};
use sgx_bench_text::{parse_size, read_text};
use sgx_bench_tracer::resolve;

/// A manifest lists every trusted file with its hash.
const LIMIT_BYTES: u64 = 64 << 20;
/// Bounds the work of a template that loops.
const TEMPLATE_STEPS: u64 = 1_000_000;
/// Stands for what only `gramine-manifest` knows. As a number, it is valid in a string and outside one.
const UNKNOWN: u32 = 4_040_404_040;
/// Gramine's defaults without EDMM.
const DEFAULT_ENCLAVE_BYTES: u64 = 256 << 20;
const DEFAULT_THREADS: u32 = 4;

#[derive(Deserialize)]
struct Document {
    fs: Option<FileSystem>,
    sgx: Option<Sgx>,
    libos: Option<serde::de::IgnoredAny>,
}

#[derive(Deserialize)]
struct FileSystem {
    #[serde(default)]
    mounts: Vec<Mount>,
}

#[derive(Deserialize)]
struct Mount {
    r#type: Option<String>,
    path: String,
    uri: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Sgx {
    enclave_size: Option<String>,
    max_threads: Option<u32>,
    edmm_enable: Option<serde_json::Value>,
    trusted_files: Vec<File>,
    allowed_files: Vec<File>,
}

#[derive(Deserialize)]
#[serde(
    untagged,
    expecting = "a file must be a URI, or a table with the key uri"
)]
enum File {
    Uri(String),
    Table { uri: String },
}

pub fn read(path: &Path) -> Result<Manifest> {
    let folder = path.parent().unwrap_or(path);
    let manifest = read_text(path, LIMIT_BYTES).and_then(|text| parse(&render(&text)?, folder));
    manifest.with_context(|| path.display().to_string())
}

/// Runs a template with the environment, as `gramine-manifest` does, but without its variables.
fn render(template: &str) -> Result<String> {
    let mut jinja = Environment::new();
    jinja.set_undefined_behavior(UndefinedBehavior::Chainable);
    jinja.set_fuel(Some(TEMPLATE_STEPS));
    jinja.set_formatter(|output, _, value| {
        Ok(match value.is_undefined() {
            true => write!(output, "{UNKNOWN}"),
            false => write!(output, "{value}"),
        }?)
    });
    jinja.add_function("ldd", |_: &[Value]| Value::UNDEFINED);
    jinja.set_unknown_method_callback(|_, object, method, arguments| {
        Ok(match (method, arguments) {
            ("get", [key, default @ ..]) => {
                let value = object
                    .get_item(key)
                    .ok()
                    .filter(|value| !value.is_undefined());
                value.or(default.first().cloned()).unwrap_or_default()
            }
            _ => Value::UNDEFINED,
        })
    });
    let variables = std::env::vars_os()
        .map(|(name, value)| (name.display().to_string(), value.display().to_string()));
    let text = jinja.render_str(template, context!(env => Value::from_iter(variables)));
    text.map_err(|error| anyhow!("the template cannot be read ({error}): give the manifest that gramine-manifest makes of it"))
}

/// Relative paths start at `folder`.
fn parse(text: &str, folder: &Path) -> Result<Manifest> {
    let Document { fs, sgx, libos } =
        toml_edit::de::from_str(text).context("not a valid Gramine manifest")?;
    ensure!(
        fs.is_some() || sgx.is_some() || libos.is_some(),
        "not a Gramine manifest: it has no libos, fs or sgx keys"
    );
    let is_known = |text: &str| !text.contains(&UNKNOWN.to_string());
    let unknown = |what: &str, option: &str| {
        warn(format_args!(
            "{what} depends on a variable of the template, and is left out: give it with {option}"
        ));
    };
    let sgx = sgx.unwrap_or_default();
    let edmm = sgx.edmm_enable == Some(true.into());
    let mut manifest = Manifest {
        enclave_bytes: match sgx.enclave_size.as_deref() {
            None => (!edmm).then_some(DEFAULT_ENCLAVE_BYTES),
            Some(size) if is_known(size) => Some(enclave_size(size).context("sgx.enclave_size")?),
            Some(_) => {
                unknown("sgx.enclave_size", "--enclave-size");
                None
            }
        },
        max_threads: Some(sgx.max_threads.unwrap_or(DEFAULT_THREADS))
            .filter(|threads| *threads != UNKNOWN),
        edmm,
        ..Manifest::default()
    };
    let mut add = |uri: &str, kind| {
        let path = resolve(&folder.join(uri.strip_prefix("file:").unwrap_or(uri)));
        if is_known(uri) {
            manifest.files.insert(path.display().to_string(), kind);
        }
    };
    for (files, kind) in [
        (sgx.trusted_files, FileKind::Trusted),
        (sgx.allowed_files, FileKind::Allowed),
    ] {
        for File::Uri(uri) | File::Table { uri } in files {
            add(&uri, kind);
        }
    }
    for mount in fs.into_iter().flat_map(|fs| fs.mounts) {
        let (kind, option) = match mount.r#type.as_deref() {
            Some("encrypted") => (FileKind::Encrypted, "--encrypted"),
            Some("tmpfs") => (FileKind::Tmpfs, "--tmpfs"),
            _ => continue,
        };
        // Natively the program may use the path that it sees under Gramine, or the host's.
        for path in [
            Some(&mount.path),
            mount.uri.as_ref().filter(|_| kind == FileKind::Encrypted),
        ]
        .into_iter()
        .flatten()
        {
            add(path, kind);
            if !is_known(path) {
                unknown("the path of a mount", option);
            }
        }
    }
    Ok(manifest)
}

pub fn enclave_size(text: &str) -> Result<u64> {
    let bytes = parse_size(text)?;
    ensure!(
        bytes.is_power_of_two() && bytes >= 1 << 20,
        "an enclave's size is a power of two, such as 256M or 4G"
    );
    Ok(bytes)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of(template: &str) -> Result<Manifest> {
        parse(&render(template)?, Path::new("/no-such/app"))
    }

    #[test]
    fn a_template_gives_what_does_not_depend_on_its_variables() {
        let manifest = of(r#"
            libos.entrypoint = "{{ entrypoint }}"
            fs.mounts = [
              { path = "/lib", uri = "file:{{ gramine.runtimedir() }}" },
            {% for path in python.get_sys_path(entrypoint) %}
              { path = "{{ path }}", uri = "file:{{ path }}" },
            {% endfor %}
              { type = "encrypted", path = "/no-such-db/", uri = "file:db/" },
              { type = "tmpfs", path = "/no-such-tmp" },
            ]
            sgx.edmm_enable = {{ 'true' if env.get('NO_SUCH_EDMM', '0') == '1' else 'false' }}
            sgx.max_threads = {{ threads }}
            {% if large %}sgx.enclave_size = "8G"{% else %}sgx.enclave_size = "2G"{% endif %}
            sgx.trusted_files = ["file:{{ gramine.runtimedir() }}/", { uri = "file:scripts/" }]
        "#)
        .unwrap();
        let files = [
            ("/no-such-db", FileKind::Encrypted),
            ("/no-such-tmp", FileKind::Tmpfs),
            ("/no-such/app/db", FileKind::Encrypted),
            ("/no-such/app/scripts", FileKind::Trusted),
        ];
        let files = files.map(|(path, kind)| (path.to_owned(), kind)).into();
        assert_eq!(
            manifest,
            Manifest {
                files,
                enclave_bytes: Some(2 << 30),
                max_threads: None,
                edmm: false
            }
        );
    }

    #[test]
    fn a_manifest_has_gramines_defaults_and_other_files_are_refused() {
        let manifest = of("[[fs.mounts]]\ntype = 'tmpfs'\npath = '/no-such'").unwrap();
        assert_eq!(
            (manifest.enclave_bytes, manifest.max_threads),
            (Some(256 << 20), Some(4))
        );
        assert_eq!(manifest.files["/no-such"], FileKind::Tmpfs);
        for text in [
            "",
            "[package]\nname = 'x'",
            "sgx.enclave_size = '300M'",
            "{% if %}",
        ] {
            assert!(of(text).is_err(), "{text}");
        }
    }
}
