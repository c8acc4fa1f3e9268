//! What each version of each implementation did with each operation.

use std::collections::BTreeMap;

use cargo_metadata::semver::Version;
use serde::{Deserialize, Serialize};

use crate::check::reading::{Check, distance};
use crate::suite::{Test, is_default, is_same_name};

pub const VERSION: u32 = 1;
/// How many versions of each implementation are kept. The oldest are dropped first.
const MOST_VERSIONS: usize = 50;
const LONGEST_OUTPUT: usize = 2_000;
pub const PASS: &str = "pass";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Results {
    /// Sorted by implementation, and then from the oldest version to the newest.
    pub runs: Vec<Run>,
    /// The services that were suspected in the last run.
    #[serde(skip_serializing_if = "is_default")]
    pub suspects: Vec<Suspicion>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Run {
    pub implementation: String,
    pub version: String,
    /// The latest result of each operation, by the id of its test, or by its name if it is written
    /// in Rust.
    pub operations: BTreeMap<String, Entry>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Entry {
    pub name: String,
    pub set: String,
    #[serde(skip_serializing_if = "is_default")]
    pub group: Option<String>,
    pub verdict: String,
    pub date: String,
    /// The values that it gave, by the name of the result.
    #[serde(skip_serializing_if = "is_default")]
    pub actual: BTreeMap<String, String>,
    /// Why it failed, unless more failed than are stored.
    #[serde(skip_serializing_if = "is_default")]
    pub output: Option<String>,
    /// The largest difference between a number and the expected one, unless that is 0.
    #[serde(skip_serializing_if = "is_default")]
    pub error: Option<f64>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Suspicion {
    pub component: String,
    pub service: String,
    pub probability: f64,
    pub evidence: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Totals {
    pub implementation: String,
    /// An event has the version of its format as `version`.
    #[serde(rename = "implementation_version")]
    pub version: String,
    pub date: String,
    pub passed: usize,
    pub failed: usize,
    pub largest_error: Option<f64>,
}

/// An operation that did not do the same in two runs.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Change {
    pub test: String,
    /// The verdicts. `None` is an operation that did not run.
    pub before: Option<String>,
    pub after: Option<String>,
    pub results: Vec<ChangedResult>,
    pub output: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct ChangedResult {
    pub result: String,
    pub before: String,
    pub after: String,
    pub distance: Option<f64>,
}

impl Entry {
    pub fn new(test: &Test, verdict: &str, date: &str, checks: &[Check]) -> Entry {
        let actual = checks
            .iter()
            .filter_map(|check| Some((check.name.clone(), check.actual.clone()?)));
        Entry {
            name: test.short_title().to_owned(),
            set: test.set().to_owned(),
            group: test.filing.group.clone(),
            verdict: verdict.to_owned(),
            date: date.to_owned(),
            actual: actual.collect(),
            output: None,
            error: checks
                .iter()
                .filter_map(|check| check.error)
                .reduce(f64::max)
                .filter(|error| *error > 0.0),
        }
    }
}

impl Run {
    pub fn totals(&self) -> Totals {
        let entries = || self.operations.values();
        let passed = entries().filter(|entry| entry.verdict == PASS).count();
        Totals {
            implementation: self.implementation.clone(),
            version: self.version.clone(),
            date: entries()
                .map(|entry| entry.date.clone())
                .max()
                .unwrap_or_default(),
            passed,
            failed: self.operations.len() - passed,
            largest_error: entries().filter_map(|entry| entry.error).reduce(f64::max),
        }
    }

    pub fn changes_since(&self, older: &Run) -> Vec<Change> {
        let is_gone = |key: &&String| !self.operations.contains_key(*key);
        let keys = self
            .operations
            .keys()
            .chain(older.operations.keys().filter(is_gone));
        let change = |key: &String| {
            let (before, after) = (older.operations.get(key), self.operations.get(key));
            let mut results = Vec::new();
            for (name, now) in after.iter().flat_map(|entry| &entry.actual) {
                if let Some(then) = before
                    .and_then(|entry| entry.actual.get(name))
                    .filter(|then| *then != now)
                {
                    let [one, other] =
                        [then, now].map(|text| selftest::value::Value::from_debug(text));
                    results.push(ChangedResult {
                        result: name.clone(),
                        before: then.clone(),
                        after: now.clone(),
                        distance: distance(&one, &other),
                    });
                }
            }
            let named = after.or(before)?;
            let output = after
                .and_then(|entry| entry.output.clone())
                .filter(|_| results.is_empty());
            let [before, after] = [before, after].map(|entry| Some(entry?.verdict.clone()));
            (before != after || !results.is_empty()).then(|| Change {
                test: format!("{} / {}", named.set, named.name),
                before,
                after,
                results,
                output,
            })
        };
        let mut changes: Vec<Change> = keys.filter_map(change).collect();
        let ran_in_one = |change: &Change| change.before.is_none() || change.after.is_none();
        changes.sort_by_key(|change| (ran_in_one(change), change.test.clone()));
        changes
    }
}

impl Results {
    /// Of the operations that did not pass, only `most_failures` keep their values and their output.
    pub fn add(
        &mut self,
        newer: Run,
        most_failures: usize,
        is_gone: &dyn Fn(&str, &Entry) -> bool,
    ) {
        let is_it =
            |run: &Run| run.implementation == newer.implementation && run.version == newer.version;
        let at = self.runs.iter().position(is_it).unwrap_or_else(|| {
            self.runs.push(Run {
                operations: BTreeMap::new(),
                ..newer.clone()
            });
            self.runs.len() - 1
        });
        let operations = &mut self.runs[at].operations;
        operations.retain(|key, entry| !is_gone(key, entry));
        for (key, mut entry) in newer.operations {
            if let Some(output) = &mut entry.output {
                *output = output.chars().take(LONGEST_OUTPUT).collect();
            }
            if operations
                .get(&key)
                .is_none_or(|known| known.date <= entry.date)
            {
                operations.insert(key, entry);
            }
        }
        let detailed = |entry: &&mut Entry| {
            entry.verdict != PASS && (entry.output.is_some() || !entry.actual.is_empty())
        };
        for entry in operations.values_mut().filter(detailed).skip(most_failures) {
            (entry.output, entry.actual) = Default::default();
        }
        self.runs.sort_by_cached_key(|run| {
            let version = Version::parse(&run.version).ok();
            (
                run.implementation.clone(),
                version.is_none(),
                version,
                run.totals().date,
                run.version.clone(),
            )
        });
        let own = |run: &Run| run.implementation == newer.implementation;
        if self.runs.iter().filter(|run| own(run)).count() > MOST_VERSIONS {
            let oldest = self
                .runs
                .iter()
                .position(|run| own(run) && run.version != newer.version);
            oldest.map(|at| self.runs.remove(at));
        }
    }

    /// `1.2` is the latest `1.2.x`, unless there is a version of that very name.
    pub fn find(&self, implementation: &str, version: &str) -> Option<&Run> {
        let own = || {
            self.runs
                .iter()
                .filter(|run| is_same_name(&run.implementation, implementation))
        };
        let start = format!("{version}.");
        own()
            .find(|run| run.version == version)
            .or_else(|| own().rfind(|run| run.version.starts_with(&start)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn run(version: &str, entries: &[(&str, &str, &str)]) -> Run {
        let entry = |&(name, verdict, total): &(&str, &str, &str)| {
            let actual = [("total".to_owned(), total.to_owned())].into();
            (
                name.to_owned(),
                Entry {
                    name: name.to_owned(),
                    set: "s".to_owned(),
                    verdict: verdict.to_owned(),
                    actual,
                    ..Entry::default()
                },
            )
        };
        Run {
            implementation: "Rust".to_owned(),
            version: version.to_owned(),
            operations: entries.iter().map(entry).collect(),
        }
    }

    #[test]
    fn a_change_is_another_verdict_or_another_value_or_an_operation_more_or_less() {
        let older = run(
            "1",
            &[
                ("same", PASS, "1"),
                ("drifts", PASS, "1.5"),
                ("breaks", PASS, "2"),
                ("gone", PASS, "0"),
            ],
        );
        let newer = run(
            "2",
            &[
                ("same", PASS, "1"),
                ("drifts", PASS, "1.75"),
                ("breaks", "fail", "9"),
                ("new", PASS, "0"),
            ],
        );
        let changes = newer.changes_since(&older);
        assert_eq!(
            Vec::from_iter(changes.iter().map(|change| &*change.test)),
            ["s / breaks", "s / drifts", "s / gone", "s / new"]
        );
        assert_eq!(changes[1].results[0].distance, Some(0.25));
    }

    #[test]
    fn failures_beyond_the_cap_keep_only_their_verdict() {
        let mut results = Results::default();
        results.add(
            run(
                "1",
                &[("a", "fail", "1"), ("b", "fail", "2"), ("c", PASS, "3")],
            ),
            1,
            &|_, _| false,
        );
        let kept = results.runs[0]
            .operations
            .values()
            .map(|entry| entry.actual.len());
        assert_eq!(Vec::from_iter(kept), [1, 0, 1]);
        assert_eq!(results.runs[0].totals().failed, 2);
    }

    #[test]
    fn a_short_version_is_its_latest_release() {
        let mut results = Results::default();
        for version in ["1.2.10", "1.20.0", "1.2.9"] {
            results.add(run(version, &[]), 1, &|_, _| false);
        }
        assert_eq!(results.find("rust", "1.2").unwrap().version, "1.2.10");
        assert_eq!(results.find("rust", "1.3"), None);
    }
}
