//! What a result's id says, so that a record with only the required fields works everywhere.

use super::{Measurement, SizeUnit};

impl Measurement {
    /// The id without runtime and size, and the size.
    fn id_parts(&self) -> (&str, Option<u64>) {
        fn before<'a>(id: &'a str, runtime: &str) -> Option<&'a str> {
            id.strip_suffix(runtime)?.strip_suffix('/')
        }
        let sized = self.id.rsplit_once('/').and_then(|(rest, size)| {
            Some((before(rest, &self.runtime)?, Some(size.parse().ok()?)))
        });
        sized.unwrap_or_else(|| (before(&self.id, &self.runtime).unwrap_or(&self.id), None))
    }

    /// `workload[/variant]`: what stays the same across runtimes and sizes.
    pub fn stem(&self) -> &str {
        self.id_parts().0
    }

    pub fn workload(&self) -> &str {
        self.id.split('/').next().unwrap_or_default()
    }

    pub fn variant(&self) -> Option<&str> {
        self.stem().split_once('/').map(|(_, variant)| variant)
    }

    pub fn sized(&self) -> Option<(u64, SizeUnit)> {
        let unit = self.size_unit.unwrap_or(match self.workload() {
            "ecall_threads" => SizeUnit::Threads,
            "p256_sign_batch" => SizeUnit::Operations,
            _ => SizeUnit::Bytes,
        });
        Some((self.size.or(self.id_parts().1)?, unit))
    }

    pub fn family_name(&self) -> &str {
        let from_id = || match self.workload().split('_').next().unwrap_or_default() {
            "control" => "control",
            "ecall" | "ocall" | "random" | "syscall" | "host" => "ecall",
            "p256" | "ed25519" | "x25519" | "rsa2048" | "aes256gcm" | "sha256" => "crypto",
            "pipe" => "pipe",
            "spawn" | "runtime" | "enclave" => "spawn",
            "epc" => "epc",
            _ => "other",
        };
        self.family.as_deref().unwrap_or_else(from_id)
    }

    /// Whether its figure depends on where its pages happen to lie.
    pub fn is_page_touch(&self) -> bool {
        matches!(
            self.workload(),
            "epc_touch" | "epc_first_touch" | "epc_paging"
        )
    }
}
