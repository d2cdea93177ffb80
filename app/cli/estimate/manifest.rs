//! Reads the kinds of files and the enclave's size from a Gramine manifest or its template.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};
use minijinja::{Environment, UndefinedBehavior, Value, context};
use serde::Deserialize;
use serde::de::IgnoredAny;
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
/// The names that a template can use without being given them.
const BUILT_IN: [&str; 5] = ["env", "gramine", "ldd", "python", "range"];
/// Gramine's defaults without EDMM.
const DEFAULT_ENCLAVE_BYTES: u64 = 256 << 20;
const DEFAULT_THREADS: u32 = 4;

#[derive(Deserialize)]
struct Document {
    fs: Option<FileSystem>,
    sgx: Option<Sgx>,
    libos: Option<IgnoredAny>,
    #[serde(default)]
    sys: serde_json::Value,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct FileSystem {
    root: Option<Mount>,
    mounts: Vec<Mount>,
    mount: Option<IgnoredAny>,
}

#[derive(Deserialize)]
struct Mount {
    r#type: Option<String>,
    /// The root has none.
    path: Option<String>,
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
    protected_files: Option<IgnoredAny>,
    file_check_policy: Option<String>,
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
    let read = || {
        let (text, unknown) = render(&read_text(path, LIMIT_BYTES)?)?;
        let manifest = parse(&text, folder)?;
        if !unknown.is_empty() {
            warn(format_args!(
                "the template's variables are not known ({}).\nA condition on one is false, and a setting \
                 that holds one is left out.\nIf that matters, give the manifest that gramine-manifest makes",
                Vec::from_iter(unknown).join(", ")
            ));
        }
        anyhow::Ok(manifest)
    };
    read().with_context(|| path.display().to_string())
}

/// Runs a template with the environment, as `gramine-manifest` does, but without its variables.
/// It also returns the names of those that a user would give.
fn render(template: &str) -> Result<(String, BTreeSet<String>)> {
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
    let rendered = jinja.template_from_str(template).and_then(|template| {
        let text = template.render(context!(env => Value::from_iter(variables)))?;
        let names = template.undeclared_variables(false).into_iter();
        Ok((
            text,
            names
                .filter(|name| !BUILT_IN.contains(&name.as_str()))
                .collect(),
        ))
    });
    rendered.map_err(|error| anyhow!("the template cannot be read ({error}): give the manifest that gramine-manifest makes of it"))
}

/// Relative paths start at `folder`.
fn parse(text: &str, folder: &Path) -> Result<Manifest> {
    let Document {
        fs,
        sgx,
        libos,
        sys,
    } = toml_edit::de::from_str(text).context("not a valid Gramine manifest")?;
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
    let (fs, sgx) = (fs.unwrap_or_default(), sgx.unwrap_or_default());
    ensure!(
        fs.mount.is_none() && sgx.protected_files.is_none(),
        "fs.mount and sgx.protected_files belong to an older Gramine: write them as entries of fs.mounts"
    );
    let stack = sys["stack"]["size"].as_str().filter(|size| is_known(size));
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
        stack_bytes: stack
            .map(parse_size)
            .transpose()
            .context("sys.stack.size")?,
        denies_others: sgx
            .file_check_policy
            .is_none_or(|policy| policy == "strict"),
        edmm,
        ..Manifest::default()
    };
    let path_of = |uri: &str| {
        let path = resolve(&folder.join(uri.strip_prefix("file:").unwrap_or(uri)));
        is_known(uri).then(|| path.display().to_string())
    };
    for (files, kind) in [
        (sgx.trusted_files, FileKind::Trusted),
        (sgx.allowed_files, FileKind::Allowed),
    ] {
        for File::Uri(uri) | File::Table { uri } in files {
            manifest.files.extend(path_of(&uri).zip(Some(kind)));
        }
    }
    let (listed, mut of_host) = (manifest.clone(), Vec::new());
    for Mount { r#type, path, uri } in fs.root.into_iter().chain(fs.mounts) {
        // Natively the program may use the path that it sees under Gramine, or the host's.
        let (kind, option, paths) = match r#type.as_deref() {
            Some("encrypted") => (FileKind::Encrypted, "--encrypted", [path, uri]),
            Some("tmpfs") => (FileKind::Tmpfs, "--tmpfs", [path, None]),
            _ => {
                of_host.extend(path.zip(uri));
                continue;
            }
        };
        for path in paths.iter().flatten() {
            match path_of(path) {
                Some(path) => drop(manifest.files.insert(path, kind)),
                None => unknown("the path of a mount", option),
            }
        }
    }
    // A mount of the host's files has their kind, also below a mount of another type.
    for (path, uri) in of_host {
        let Some(path) = path_of(&path) else { continue };
        let kind = path_of(&uri).and_then(|uri| listed.kind_of(uri.as_ref()));
        let kind = match manifest.kind_of(path.as_ref()) {
            Some(FileKind::Encrypted | FileKind::Tmpfs) => kind.or(Some(FileKind::Allowed)),
            Some(_) => None,
            None => kind,
        };
        manifest.files.extend(kind.map(|kind| (path, kind)));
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
        parse(&render(template)?.0, Path::new("/no-such/app"))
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
                denies_others: true,
                ..Manifest::default()
            }
        );
    }

    #[test]
    fn the_variables_that_a_template_lacks_are_named() {
        let template =
            "{% if big %}{{ gramine.libos }}{% endif %}{% set a = env.HOME %}{{ a }}{{ edmm }}";
        assert_eq!(Vec::from_iter(render(template).unwrap().1), ["big", "edmm"]);
    }

    #[test]
    fn the_innermost_mount_decides_and_the_root_is_one() {
        let manifest = of(r#"
            fs.root = { type = "encrypted", uri = "file:." }
            fs.mounts = [{ path = "/no-such-tmp/in", uri = "file:/no-such-data" }, { type = "tmpfs", path = "/no-such-tmp" }]
            sgx.trusted_files = ["file:/no-such-data/"]
            sys.stack.size = "2M"
        "#)
        .unwrap();
        for (path, kind) in [
            ("/no-such/app/db", FileKind::Encrypted),
            ("/no-such-tmp/a", FileKind::Tmpfs),
            ("/no-such-tmp/in/a", FileKind::Trusted),
        ] {
            assert_eq!(manifest.kind_of(path.as_ref()), Some(kind), "{path}");
        }
        assert_eq!(manifest.stack_bytes, Some(2 << 20));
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
            "sgx.protected_files = ['file:db']",
            "fs.mount.db.type = 'encrypted'",
        ] {
            assert!(of(text).is_err(), "{text}");
        }
    }
}
