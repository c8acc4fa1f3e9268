//! What a provider found of one contract, as it goes back to the store.

use selftest_cases::suite::finding::Finding;
use serde::{Deserialize, Serialize};

use super::Key;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Assessment {
    pub version: u32,
    pub provider: String,
    pub provider_version: String,
    pub consumer: String,
    pub consumer_version: String,
    /// The digest of the contract that was checked.
    pub contract: String,
    /// In seconds since 1970. It orders versions that are not SemVer.
    pub checked: u64,
    pub findings: Vec<Finding>,
    /// Why there may be more.
    pub doubts: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Compatible,
    Unverified,
    Incompatible,
}

impl Assessment {
    pub fn key(&self) -> Key {
        Key {
            provider: self.provider.clone(),
            consumer: self.consumer.clone(),
            version: self.consumer_version.clone(),
        }
    }

    pub fn verdict(&self, is_accepted: impl Fn(&Finding) -> bool) -> Verdict {
        match (
            self.findings.iter().all(is_accepted),
            self.doubts.is_empty(),
        ) {
            (false, _) => Verdict::Incompatible,
            (_, false) => Verdict::Unverified,
            _ => Verdict::Compatible,
        }
    }
}

/// Oldest first: by SemVer if every version is one, and else by when they were checked.
pub fn sort_by_age(all: &mut [Assessment]) {
    let parsed = |found: &Assessment| {
        found
            .provider_version
            .parse::<cargo_metadata::semver::Version>()
            .ok()
    };
    let is_semver = all.iter().all(|found| parsed(found).is_some());
    all.sort_by_key(|found| (parsed(found).filter(|_| is_semver), found.checked));
}
