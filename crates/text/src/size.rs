//! Sizes as users type them.

use anyhow::{Context, Result};

/// Reads `4096`, `64K`, `8MiB` or `1.5G`. Every unit is a power of 1024.
pub fn parse_size(text: &str) -> Result<u64> {
    parse_size::Config::new()
        .with_binary()
        .parse_size(text)
        .ok()
        .context("a size is a number with KiB, MiB or GiB, such as 8MiB")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_are_read() {
        for (text, bytes) in [
            ("4096", 4096),
            ("64k", 65_536),
            ("8MiB", 8 << 20),
            ("2 GB", 2 << 30),
            ("1.5G", 3 << 29),
        ] {
            assert_eq!(parse_size(text).unwrap(), bytes);
        }
        for text in ["", "M", "-1", "8X", "1,5G", "99999999999T"] {
            assert!(parse_size(text).is_err(), "{text}");
        }
    }
}
