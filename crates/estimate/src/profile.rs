//! The prices of one kind of SGX machine. A price that is `None` is unknown, never zero.

use std::collections::BTreeSet;

use serde::Deserialize;

use crate::range::Range;

const CLIENT: &str = include_str!("profiles/client.json");
const SERVER: &str = include_str!("profiles/server.json");

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Profile {
    /// `client`, `server` or the path of a hardware record.
    pub name: String,
    /// The machines that it stands for.
    pub machines: String,
    pub epc_bytes: Option<u64>,
    /// SGX2 allows RDTSC in an enclave, and SGX1 does not.
    pub allows_rdtsc: Option<bool>,
    /// The time of native work on these machines over its time on the one that timed the work.
    #[serde(skip)]
    pub speed: Option<Range>,
    /// What an OCALL costs under `gramine-sgx`, where a hardware record measured that.
    #[serde(skip)]
    pub gramine_ocall_ns: Option<Range>,
    pub prices: Prices,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Prices {
    /// The time of computation in an enclave over its time in a simulator.
    pub work_factor: Price,
    /// The share of a slowdown that `prctl` showed on an Intel CPU that an enclave also has.
    pub store_bypass_share: Option<Price>,
    /// The same where the slowdown was measured on another vendor's CPU.
    pub store_bypass_share_other_vendor: Option<Price>,
    pub ecall_ns: Option<Price>,
    pub ocall_ns: Option<Price>,
    pub switchless_ecall_ns: Option<Price>,
    pub switchless_ocall_ns: Option<Price>,
    /// By the size of the buffer.
    pub copy_in_ns_per_byte: BySize,
    pub copy_out_ns_per_byte: BySize,
    pub fault_ns: Option<Price>,
    /// The time of accesses to enclave memory over their native time, by the size of the working set.
    pub random_access_factor: BySize,
    pub sequential_access_factor: BySize,
    /// Creating and destroying an enclave, whatever its size.
    pub creation_ns: Option<Price>,
    pub creation_ns_per_mib: Option<Price>,
    /// For every MiB of an enclave that is larger than the EPC.
    pub creation_beyond_epc_ns_per_mib: Option<Price>,
    pub ereport_ns: Option<Price>,
    pub egetkey_ns: Option<Price>,
    /// All of `sgx_verify_report`, with its EGETKEY.
    pub verify_report_ns: Option<Price>,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Price {
    #[serde(flatten)]
    pub range: Range,
    pub cpu: String,
    pub source: String,
}

/// Prices for rising sizes. A size beyond the last step has no price.
#[derive(Clone, Debug, Default, Deserialize)]
pub struct BySize(pub Vec<Step>);

#[derive(Clone, Debug, Deserialize)]
pub struct Step {
    /// `None` stands for any size.
    pub up_to_bytes: Option<u64>,
    #[serde(flatten)]
    pub price: Price,
}

impl Price {
    pub fn range_of(price: &Option<Self>) -> Option<Range> {
        price.as_ref().map(|price| price.range)
    }
}

impl BySize {
    /// A step's price is reached gradually, at twice the size at which the step before it ends.
    pub fn at(&self, size_bytes: u64) -> Option<Range> {
        let covers = |step: &Step| step.up_to_bytes.is_none_or(|most| size_bytes <= most);
        let index = self.0.iter().position(covers)?;
        let (before, step) = (&self.0[index.saturating_sub(1)], &self.0[index]);
        let Some(start) = before.up_to_bytes.filter(|_| index > 0) else {
            return Some(step.price.range);
        };
        let width = start.min(step.up_to_bytes.unwrap_or(u64::MAX) - start);
        let reached = ((size_bytes - start) as f64 / width as f64).min(1.0);
        Some(before.price.range * (1.0 - reached) + step.price.range * reached)
    }
}

impl Profile {
    /// The built-in profile `client` or `server`.
    pub fn built_in(name: &str) -> Option<Self> {
        match name {
            "client" => Some(Self::client()),
            "server" => Some(Self::server()),
            _ => None,
        }
    }

    pub fn client() -> Self {
        serde_json::from_str(CLIENT).expect("the built-in profile is valid")
    }

    /// The default profile.
    pub fn server() -> Self {
        serde_json::from_str(SERVER).expect("the built-in profile is valid")
    }

    /// Each source of a price, with the CPUs that it measured.
    pub fn sources(&self) -> Vec<String> {
        let prices = &self.prices;
        let single = [
            &prices.ecall_ns,
            &prices.ocall_ns,
            &prices.switchless_ecall_ns,
            &prices.switchless_ocall_ns,
            &prices.store_bypass_share,
            &prices.fault_ns,
            &prices.creation_ns_per_mib,
            &prices.creation_beyond_epc_ns_per_mib,
            &prices.ereport_ns,
            &prices.egetkey_ns,
            &prices.verify_report_ns,
        ];
        let by_size = [
            &prices.copy_in_ns_per_byte,
            &prices.copy_out_ns_per_byte,
            &prices.random_access_factor,
            &prices.sequential_access_factor,
        ];
        let steps = by_size.into_iter().flat_map(|prices| &prices.0);
        let all = single.into_iter().flatten();
        let all = all
            .chain(steps.map(|step| &step.price))
            .chain([&prices.work_factor]);
        let sources = all.map(|price| format!("{} ({})", price.source, price.cpu));
        BTreeSet::from_iter(sources).into_iter().collect()
    }

    /// Whether this much memory is more than the EPC holds.
    pub fn exceeds_epc(&self, size_bytes: u64) -> bool {
        self.epc_bytes.is_some_and(|epc| size_bytes > epc)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::Value;

    use super::*;

    #[test]
    fn every_built_in_price_is_credited_and_at_most_three_and_a_half_times_wide() {
        for text in [CLIENT, SERVER] {
            let profile: Value = serde_json::from_str(text).unwrap();
            let prices = profile["prices"].as_object().unwrap().values();
            for price in prices.flat_map(|price| match price {
                Value::Null => Vec::new(),
                Value::Array(steps) => steps.iter().collect(),
                single => vec![single],
            }) {
                let [low, high] = ["low", "high"].map(|end| price[end].as_f64().unwrap());
                assert!(0.0 < low && low <= high && high <= 3.5 * low, "{price}");
                for field in ["cpu", "source", "basis"] {
                    assert!(!price[field].as_str().unwrap().is_empty(), "{price}");
                }
            }
        }
    }
}
