//! How a package's suite does against the seeded faults.

use std::collections::BTreeSet;

use itertools::Itertools;
use selftest_base::text::plural;
use selftest_events::{Event, Reporter, Survivor};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

use super::generator::{Faults, Findings};
use crate::project::Audit;

#[derive(Default, Serialize, Deserialize)]
pub struct Score {
    pub seeded: usize,
    withdrawn: usize,
    pub survivors: Vec<Survivor>,
    /// How many faults are in code that no test runs.
    unreached: usize,
    /// How many functions have a fault, and how many of those no test runs.
    functions: usize,
    unreached_functions: usize,
}

/// What a suite does with one fault.
#[derive(Clone, Serialize, Deserialize)]
pub struct Fate {
    pub fault: Survivor,
    pub is_run: bool,
    pub is_caught: bool,
}

fn fates(
    audit: &Audit,
    Faults {
        seeded, catches, ..
    }: &Faults,
) -> Vec<Fate> {
    let of_tests = || audit.tests.iter().filter_map(|test| catches.get(&test.id));
    let caught = BTreeSet::from_iter(of_tests().flat_map(|it| it.failing.keys()));
    let run = BTreeSet::from_iter(of_tests().flat_map(|it| &it.reached));
    let fate = |(id, fault): (_, &Survivor)| Fate {
        fault: fault.clone(),
        is_run: run.contains(id),
        is_caught: caught.contains(id),
    };
    seeded.iter().map(fate).collect()
}

impl Score {
    pub fn of(audit: &Audit, findings: &[Findings]) -> Score {
        // A fault in a library is seeded for its own tests, and again for each binary that uses it.
        let mut all = BTreeMap::new();
        for list in findings
            .iter()
            .flat_map(|it| [fates(audit, &it.faults), it.scenarios.fates.clone()])
        {
            let mut counts = BTreeMap::new();
            for fate in list {
                let place = Survivor {
                    reached: false,
                    ..fate.fault.clone()
                };
                let number = *counts
                    .entry(place.clone())
                    .and_modify(|count| *count += 1)
                    .or_insert(0);
                let known = all.entry((place, number)).or_insert(fate.clone());
                known.fault.reached |= fate.fault.reached || fate.is_run;
                known.is_run |= fate.is_run;
                known.is_caught |= fate.is_caught;
            }
        }
        let functions = |is_counted: fn(&&Fate) -> bool| {
            BTreeSet::from_iter(all.values().filter(is_counted).map(|it| &it.fault.function)).len()
        };
        Score {
            seeded: all.len(),
            withdrawn: findings.iter().map(|it| it.faults.withdrawn).sum(),
            survivors: all
                .values()
                .filter(|it| !it.is_caught)
                .map(|it| it.fault.clone())
                .sorted()
                .collect(),
            unreached: all.values().filter(|it| !it.is_run).count(),
            functions: functions(|_| true),
            unreached_functions: functions(|_| true) - functions(|it| it.is_run),
        }
    }

    pub fn caught(&self) -> usize {
        self.seeded - self.survivors.len()
    }

    pub fn report(&self, reporter: &Reporter) {
        reporter.count("faults_seeded", self.seeded);
        reporter.count("faults_caught", self.caught());
        reporter.count("faults_withdrawn", self.withdrawn);
        reporter.count("faults_unreached", self.unreached);
        reporter.emit_all(self.survivors.iter().cloned().map(Event::Survivor));
        if self.unreached > 0 {
            let whole = match self.unreached_functions {
                0 => String::new(),
                count => format!(
                    "; no test runs {count} of its {}",
                    plural(self.functions, "function")
                ),
            };
            let share = (self.unreached * 100).div_ceil(self.seeded);
            let message = format!("{share}% of the code, counted by its seeded faults{whole}");
            reporter.status("Unreached", message);
        }
        if !self.survivors.is_empty() {
            let count = plural(self.survivors.len(), "seeded fault");
            reporter.status(
                "Survived",
                format!("{count}, which `cargo selftest show` lists"),
            );
        }
    }
}
