//! Asking a runtime for a cryptographic workload.

use alloc::format;

use super::Algorithm;
use crate::message::Task;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Library {
    OpenSsl,
    Ring,
}

#[derive(Clone, Copy, Debug)]
pub enum Operation {
    Keygen(Algorithm),
    Sign,
    Verify,
    Sha256 { bytes: u64 },
    Aes256Gcm { bytes: u64 },
}

impl Operation {
    pub fn with(self, library: Library) -> Task {
        let (name, bytes) = match self {
            Self::Keygen(Algorithm::P256) => ("p256_keygen", 0),
            Self::Keygen(Algorithm::Ed25519) => ("ed25519_keygen", 0),
            Self::Keygen(Algorithm::X25519) => ("x25519_keygen", 0),
            Self::Keygen(Algorithm::Rsa2048) => ("rsa2048_keygen", 0),
            Self::Sign => ("p256_sign", 0),
            Self::Verify => ("p256_verify", 0),
            Self::Sha256 { bytes } => ("sha256", bytes),
            Self::Aes256Gcm { bytes } => ("aes256gcm", bytes),
        };
        let library = match library {
            Library::OpenSsl => "openssl",
            Library::Ring => "ring",
        };
        Task::new(&format!("{name}/{library}"), &[bytes])
    }
}
