//! What each implementation made of the suite, and its place in the history.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use selftest_base::exit::Error;
use selftest_cases::history::results::{Entry, PASS, Run};
use selftest_cases::implementations::{Difference, differences};
use selftest_cases::suite::Test;
use selftest_events::Event;
use selftest_events::reviewed::{Reviewed, skipped};
use selftest_workflow::project::{self, Project};
use selftest_workflow::written_cases::IN_RUST;

use super::Contender;

pub struct Results<'t, 'c> {
    tests: &'t [Test],
    contenders: &'c [Contender],
    entries: Vec<BTreeMap<String, Entry>>,
    /// Each with its test and the position of its step.
    pub differences: Vec<(&'t Test, usize, Difference)>,
}

impl<'t, 'c> Results<'t, 'c> {
    pub fn of(tests: &'t [Test], contenders: &'c [Contender]) -> Self {
        let (date, mut found) = (project::now(), Vec::new());
        let mut entries = vec![BTreeMap::new(); contenders.len()];
        for (at, test) in tests.iter().enumerate() {
            let mut all = Vec::new();
            for (contender, entries) in contenders.iter().zip(&mut entries) {
                let Some(Ok(reading)) = &contender.attempts[at] else {
                    continue;
                };
                let checks = reading.checks(test);
                let verdict = if checks.iter().any(|check| check.differs) {
                    "fail"
                } else {
                    PASS
                };
                if test.asserts_something() {
                    entries.insert(test.id.clone(), Entry::new(test, verdict, &date, &checks));
                }
                all.push((&*contender.name, checks));
            }
            found.extend(
                differences(test, &all)
                    .into_iter()
                    .map(|it| (test, it.position, it)),
            );
        }
        Results {
            tests,
            contenders,
            entries,
            differences: found,
        }
    }

    /// Sums each implementation up, and returns whether one lacks a result that it should have.
    /// `ids` are those of the whole suite, and `faults` tells how often each is at fault.
    pub fn store(
        self,
        project: &Project,
        ids: &BTreeSet<String>,
        faults: &HashMap<String, usize>,
    ) -> bool {
        let reporter = project.cargo.reporter;
        let say = |event| reporter.emit(Event::Reviewed(event));
        let (mut is_undecided, mut runs, mut totals) = (false, Vec::new(), Vec::new());
        for (contender, operations) in self.contenders.iter().zip(self.entries) {
            let (name, history) = (&contender.name, contender.history.clone());
            let mut reasons: BTreeMap<&str, Vec<String>> = BTreeMap::new();
            for (test, attempt) in self.tests.iter().zip(&contender.attempts) {
                let Some(Err(reason)) = attempt else { continue };
                // A generated test may well be about more than the interface.
                is_undecided |= test.filing.title.is_some();
                reasons.entry(reason).or_default().push(test.title());
                say(Reviewed::Skipped {
                    implementation: name.clone(),
                    test: test.title(),
                    reason: reason.clone(),
                });
            }
            for (reason, tests) in &reasons {
                reporter.status("Skipped", skipped(name, tests, reason));
            }
            let passed = operations
                .values()
                .filter(|entry| entry.verdict == PASS)
                .count();
            is_undecided |= operations.is_empty();
            totals.push(Reviewed::Implementation {
                implementation: name.clone(),
                passed,
                failed: operations.len() - passed,
                skipped: reasons.values().map(Vec::len).sum(),
                at_fault: faults.get(name).copied().unwrap_or(0),
            });
            runs.extend(history.map(|(implementation, version)| Run {
                implementation,
                version,
                operations,
            }));
        }
        totals.into_iter().for_each(say);
        let is_gone = |key: &str, entry: &Entry| entry.set != IN_RUST && !ids.contains(key);
        if let Err(Error { cause, help, .. }) = project.add_results(runs, None, &is_gone) {
            reporter.warn(format!("these results are not stored: {cause}"), help);
        }
        reporter.count("implementations", self.contenders.len());
        is_undecided
    }
}
