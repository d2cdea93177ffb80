//! The syntax of an id: `workload[/variant]/runtime[/size]`.

use crate::schema::Measurement;

/// The id without runtime and size, and the size.
fn split<'a>(id: &'a str, runtime: &str) -> (&'a str, Option<u64>) {
    let before_runtime = |id: &'a str| id.strip_suffix(runtime)?.strip_suffix('/');
    let sized = id
        .rsplit_once('/')
        .and_then(|(rest, size)| Some((before_runtime(rest)?, Some(size.parse().ok()?))));
    sized.unwrap_or_else(|| (before_runtime(id).unwrap_or(id), None))
}

fn variant(stem: &str) -> Option<&str> {
    stem.split_once('/').map(|(_, variant)| variant)
}

impl Measurement {
    /// `workload[/variant]`: what stays the same across runtimes and sizes.
    pub fn stem(&self) -> &str {
        split(&self.id, &self.runtime).0
    }

    pub fn workload(&self) -> &str {
        self.id.split('/').next().unwrap_or_default()
    }

    pub fn variant(&self) -> Option<&str> {
        variant(self.stem())
    }

    /// The variant of the result that `versus` names.
    pub fn versus_variant(&self) -> Option<&str> {
        variant(split(&self.versus.as_ref()?.id, &self.runtime).0)
    }

    /// The size that the id ends with.
    pub fn id_size(&self) -> Option<u64> {
        split(&self.id, &self.runtime).1
    }
}
