//! A small service that signs JSON Web Tokens. Nothing in it knows about SGX.

use base64::prelude::{Engine, BASE64_URL_SAFE_NO_PAD as BASE64};
use hmac::{Hmac, Mac};
use regex::Regex;
use serde_json::json;
use sha2::Sha256;

pub struct Signer {
    mac: Hmac<Sha256>,
    valid_name: Regex,
}

impl Signer {
    pub fn new(key: &[u8]) -> Self {
        Self {
            mac: Hmac::new_from_slice(key).expect("HMAC takes a key of any length"),
            valid_name: Regex::new("^[a-z][a-z0-9_]{2,31}$").expect("the pattern is valid"),
        }
    }

    /// An HS256 token for the user, unless the name is not valid.
    pub fn sign(&self, user: &str, expires: u64) -> Option<String> {
        if !self.valid_name.is_match(user) {
            return None;
        }
        let header = json!({ "alg": "HS256", "typ": "JWT" });
        let claims = json!({ "sub": user, "exp": expires, "scope": ["read", "write"] });
        let body = [header, claims].map(|part| BASE64.encode(part.to_string()));
        let body = body.join(".");
        let signature = self.mac.clone().chain_update(&body).finalize();
        Some(format!("{body}.{}", BASE64.encode(signature.into_bytes())))
    }
}
