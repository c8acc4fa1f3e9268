//! What the engines ask of the compiled program.

use std::collections::BTreeMap;
use std::time::Duration;

use selftest_runner::pattern::{Comparison, Variables};
use selftest_runner::{Outcome, Problem};
use selftest_source::mutants::{MutantId, SwitchId};

use super::{Check, Scenario};

/// Each run starts the program anew, on a fresh state.
pub trait Player: Sync {
    fn play(&self, scenario: &Scenario, how: How) -> Played;
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum How {
    /// As a test does. Each other `environment` than 0 has another date and time.
    Plain { environment: usize },
    /// In the build with the seeded faults, with none on.
    Seeded,
    /// With this fault on, and up to the first check that fails. `usual` is how long it takes without.
    Mutated { mutant: MutantId, usual: Duration },
}

/// The switches that were passed, each with how its comparison came out.
pub type Passed = BTreeMap<SwitchId, u8>;

#[derive(Clone, Debug, Default)]
pub struct Played {
    /// One for each turn that had one.
    pub outcomes: Vec<Outcome>,
    /// Why the next turn had none.
    pub problem: Option<Problem>,
    pub variables: Variables,
    /// What the program was refused. Each completes "it …".
    pub refused: Vec<String>,
    pub log: String,
    /// With [`How::Seeded`], what each turn passed. The first has the program's start too.
    pub passed: Vec<Passed>,
    pub took: Duration,
}

impl Check {
    /// The outcome's part as a pattern, which is the expected one if the check holds.
    pub fn seen(&self, outcome: &Outcome, variables: &Variables) -> String {
        let comparison = Comparison {
            variables,
            is_unordered: self.is_unordered,
        };
        outcome.seen_through(&self.look, &self.expected, comparison)
    }
}

impl Played {
    pub fn status(&self, turn: usize) -> Option<&str> {
        self.outcomes.get(turn)?.get(&selftest_runner::Look::Status)
    }

    /// Whether the scenario's test would have passed.
    pub fn meets(&self, scenario: &Scenario) -> bool {
        let holds = |check: &Check, outcome| check.seen(outcome, &self.variables) == check.expected;
        let mut turns = scenario.turns.iter().zip(&self.outcomes);
        self.problem.is_none()
            && turns.all(|(turn, outcome)| turn.checks.iter().all(|it| holds(it, outcome)))
    }

    /// Why it did not get to its end, with what may tell the cause. It completes "it …".
    pub fn complaint(&self) -> Option<String> {
        let refused = self
            .refused
            .iter()
            .map(|what| format!("\nit {what}, which is refused"));
        let log = self
            .log
            .lines()
            .rev()
            .take(6)
            .collect::<Vec<_>>()
            .into_iter()
            .rev();
        let details = String::from_iter(refused.chain(log.map(|line| format!("\n  | {line}"))));
        Some(match self.problem.as_ref()? {
            Problem::Misbehaves(what) => format!("{what}{details}"),
            Problem::HeldBack(why) | Problem::Unready(why) => format!("cannot run: {why}"),
        })
    }
}
