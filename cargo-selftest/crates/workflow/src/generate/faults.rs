//! How a package's suite does against the seeded faults.

use std::collections::BTreeSet;

use selftest_base::text::plural;
use selftest_events::{Event, Reporter, Survivor};

use super::generator::{Faults, Findings};
use crate::project::Audit;

#[derive(Default)]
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

impl Score {
    pub fn of(audit: &Audit, findings: &[Findings]) -> Score {
        let mut score = Score::default();
        for Faults {
            withdrawn,
            seeded,
            catches,
        } in findings.iter().map(|found| &found.faults)
        {
            let of_tests = || audit.tests.iter().filter_map(|test| catches.get(&test.id));
            let caught = BTreeSet::from_iter(of_tests().flat_map(|it| it.failing.keys()));
            let reached = BTreeSet::from_iter(of_tests().flat_map(|it| &it.reached));
            let (mut all, mut run) = (BTreeSet::new(), BTreeSet::new());
            for (id, fault) in seeded {
                all.insert(&fault.function);
                run.extend(reached.contains(id).then_some(&fault.function));
                score.unreached += usize::from(!reached.contains(id));
                score
                    .survivors
                    .extend((!caught.contains(id)).then(|| Survivor {
                        reached: fault.reached || reached.contains(id),
                        ..fault.clone()
                    }));
            }
            score.seeded += seeded.len();
            score.withdrawn += withdrawn;
            score.functions += all.len();
            score.unreached_functions += all.len() - run.len();
        }
        score.survivors.sort();
        score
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
