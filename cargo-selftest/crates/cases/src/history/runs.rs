//! What `run` remembers. All of it is a guess at the next run, so losing it costs only time.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use selftest::verdict::Verdict;
use serde::{Deserialize, Serialize};

pub const VERSION: u32 = 1;

/// How much of an average is left after the next run, and of a past fault after the next fault.
const KEPT: f64 = 0.8;
const FORGOTTEN: f64 = 0.02;
/// A service must be this likely at fault to be remembered for it.
const LIKELY: f64 = 0.5;

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct History {
    pub version: u32,
    pub packages: BTreeMap<String, Package>,
}

#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Package {
    /// The fingerprints of its code when all its cases last passed.
    pub green: Option<BTreeSet<u64>>,
    /// The cases by name. The name starts with `live ` for a live run.
    pub cases: BTreeMap<String, Case>,
    /// The services that were suspected since then, with their probabilities.
    suspected: BTreeMap<String, f64>,
    /// The services that were suspected before a green run. If they counted sooner, a fault would
    /// be evidence for itself.
    pub faults: BTreeMap<String, f64>,
}

#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Case {
    milliseconds: u64,
    /// The services that it ran when it last passed.
    pub services: Vec<String>,
    /// The digests of its calls when it last passed.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[serde(rename = "course")]
    pub call_digests: Vec<u16>,
    pub failed: bool,
    /// Tells one build of its program from another.
    build: String,
    /// The share of its recent runs in which the same build gave another verdict.
    flips: f64,
}

impl Default for History {
    fn default() -> History {
        History {
            version: VERSION,
            packages: BTreeMap::new(),
        }
    }
}

impl Case {
    pub fn duration(&self) -> Duration {
        Duration::from_millis(self.milliseconds)
    }

    /// The share of runs that fail by chance: `flips / 2`, since the verdict flips there and back.
    pub fn flakiness(&self) -> f64 {
        self.flips.clamp(0.0, 1.0) / 2.0
    }

    /// With no `build`, a new verdict may have a cause outside, and is no flip.
    pub fn note(
        &mut self,
        verdict: Verdict,
        duration: Duration,
        build: Option<&str>,
        (services, call_digests): (Vec<String>, Vec<u16>),
    ) {
        self.milliseconds = duration.as_millis().try_into().unwrap_or(u64::MAX);
        if !matches!(verdict, Verdict::Pass | Verdict::Fail) {
            return;
        }
        let failed = verdict == Verdict::Fail;
        let flips = KEPT * self.flips
            + (1.0 - KEPT) * f64::from(build == Some(&self.build) && failed != self.failed);
        self.flips = if flips < FORGOTTEN { 0.0 } else { flips };
        (self.failed, self.build) = (failed, build.unwrap_or_default().to_owned());
        if !failed {
            (self.services, self.call_digests) = (services, call_digests);
        }
    }
}

impl Package {
    pub fn suspect(&mut self, service: &str, probability: f64) {
        if probability >= LIKELY {
            self.suspected.insert(service.to_owned(), probability);
        }
    }

    pub fn turn_green(&mut self, fingerprints: BTreeSet<u64>) {
        self.green = Some(fingerprints);
        if !self.suspected.is_empty() {
            self.faults.values_mut().for_each(|weight| *weight *= KEPT);
            self.faults.retain(|_, weight| *weight >= FORGOTTEN);
        }
        for (service, probability) in std::mem::take(&mut self.suspected) {
            *self.faults.entry(service).or_default() += probability;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn after(runs: &[(Verdict, Option<&str>)]) -> Case {
        let mut case = Case::default();
        for &(verdict, build) in runs {
            case.note(verdict, Duration::ZERO, build, Default::default());
        }
        case
    }

    #[test]
    fn only_a_verdict_that_flips_in_one_build_is_flaky() {
        use Verdict::{Error, Fail, Pass};
        let (one, other) = (Some("one"), Some("other"));
        assert!(after(&[(Pass, one), (Fail, one)]).flakiness() > 0.0);
        for steady in [
            [(Pass, one), (Fail, other), (Fail, other)],
            [(Pass, one), (Error, one), (Pass, one)],
            [(Pass, None), (Fail, None), (Pass, None)],
        ] {
            assert_eq!(after(&steady).flakiness(), 0.0);
        }
    }

    #[test]
    fn a_suspect_becomes_a_past_fault_once_it_is_mended() {
        let mut package = Package::default();
        package.suspect("Cart::add", 0.9);
        package.suspect("Cart::new", 0.1);
        assert!(package.faults.is_empty());
        package.turn_green(BTreeSet::new());
        package.turn_green(BTreeSet::new());
        assert_eq!(package.faults, [("Cart::add".to_owned(), 0.9)].into());
    }

    #[test]
    fn version_1_opens() {
        let text = r#"{"version":1,"packages":{"shop":{"green":[7],"cases":{"cart::adds":{"milliseconds":3,"services":["shop Cart::add"],"failed":true,"build":"1 2","flips":0.2}},"suspected":{"Cart::add":0.9},"faults":{"Cart::new":1.5}}}}"#;
        let history: History = serde_json::from_str(text).unwrap();
        assert_eq!(serde_json::to_string(&history).unwrap(), text);
    }
}
