//! Chooses which case to run next, and tells where the fault is likeliest to be.
//!
//! A runner describes its services and cases in a [`Plan`], and [`drive`]s a [`Scheduler`] of it.
//!
//! It goes into deployed binaries, where each kind of map adds about 10 kB. So it
//! makes do with vectors.

pub mod bayes;
mod choice;
mod drive;
mod plan;
mod priors;
mod reading;
mod suspects;

use std::time::Duration;

use self::bayes::{Action, Likelihood, Network};
pub use self::drive::{Limits, Runner, drive, seconds};
pub use self::plan::{Case, Plan, Service, prior};
use self::priors::Hierarchy;
pub use self::reading::{Outcome, Seen};

/// The most gates while cases are being chosen, which keeps a choice under a millisecond.
pub const QUICK_LIMIT: usize = 40_000;
/// The most gates for the suspects, which are worked out once.
pub const FINAL_LIMIT: usize = 1_000_000;

/// How much of a fault's strength a case feels in the service that it is about, and in any other.
const TARGET_EXPOSURE: f64 = 1.0;
const OTHER_EXPOSURE: f64 = 0.5;

pub struct Scheduler {
    network: Network,
    hierarchy: Hierarchy,
    cases: Vec<Case>,
    /// What each case is expected to do.
    forecasts: Vec<Vec<Action>>,
    /// The cases that have not started, in the plan's order.
    pending: Vec<usize>,
    /// Each outcome has the position of its case.
    outcomes: Vec<(usize, Outcome)>,
    /// How many of those there were when the circuit was last compiled.
    compiled_at: usize,
}

impl Scheduler {
    pub fn new(plan: Plan) -> Scheduler {
        let mut network = Network::default();
        let mut hierarchy = Hierarchy::new(plan.priors);
        for service in plan.services {
            hierarchy.add(&mut network, service);
        }
        let forecast = |case: &Case| {
            let action = |&service: &usize| hierarchy.expect(service, case.exposure(service));
            case.services.iter().map(action).collect()
        };
        let forecasts = plan.cases.iter().map(forecast).collect();
        hierarchy.set_priors(&mut network);
        Scheduler {
            forecasts,
            pending: (0..plan.cases.len()).collect(),
            cases: plan.cases,
            network,
            hierarchy,
            outcomes: Vec::new(),
            compiled_at: 0,
        }
    }

    pub fn services(&self) -> &[Service] {
        &self.hierarchy.services
    }

    /// For one that a case ran although the plan did not have it. Returns its position.
    pub fn add_service(&mut self, service: Service) -> usize {
        self.hierarchy.add(&mut self.network, service);
        self.hierarchy.set_priors(&mut self.network);
        self.services().len() - 1
    }

    pub fn case(&self, case: usize) -> &Case {
        &self.cases[case]
    }

    pub fn pending(&self) -> &[usize] {
        &self.pending
    }

    /// The gates that failures have added to the circuit, or `None` if it has become approximate.
    pub fn gates(&self) -> Option<usize> {
        self.network.gates()
    }

    /// Brings the circuit up to date with the failures so far. [`Scheduler::choose`] does so itself.
    pub fn compile(&mut self) {
        self.network.compile(QUICK_LIMIT);
        self.compiled_at = self.outcomes.len();
    }

    /// The pending case that is worth most for its cost, of those not known to take over `time_left`.
    pub fn choose(&mut self, time_left: Option<Duration>) -> Option<usize> {
        let (compiled, waiting) = self.network.backlog();
        // One failure among many changes little, and an approximation drifts as passes come in.
        let has_drifted = self.gates().is_none() && self.outcomes.len() > 2 * self.compiled_at;
        if waiting > compiled / 32 || has_drifted {
            self.compile();
        }
        let worth = choice::Worth::new(&mut self.network);
        let mut best: Option<(f64, usize)> = None;
        for &at in &self.pending {
            let case = &self.cases[at];
            if time_left.is_some_and(|left| case.duration > left) {
                continue;
            }
            let score = worth.of(case, &self.forecasts[at]);
            // The plan's order settles ties, and rounding must not.
            if best.is_none_or(|(best, _)| score > best * (1.0 + 1e-9)) {
                best = Some((score, at));
            }
        }
        best.map(|(_, case)| case)
    }

    /// Until it ends, it counts as a pass, so that no case just like it is chosen to run beside it.
    pub fn start(&mut self, case: usize) {
        if let Ok(at) = self.pending.binary_search(&case) {
            self.pending.remove(at);
        }
        self.network.enter(&self.forecasts[case], Likelihood::PASS);
    }

    pub fn finish(&mut self, case: usize, mut outcome: Outcome) {
        self.network.take_back(&self.forecasts[case]);
        outcome.complete(&self.cases[case], &self.hierarchy.services);
        self.outcomes.push((case, outcome));
        self.enter(self.outcomes.len() - 1);
    }

    fn enter(&mut self, outcome: usize) {
        let (case, outcome) = &self.outcomes[outcome];
        let case = &self.cases[*case];
        for (actions, likelihood) in outcome.observations(case, &self.hierarchy) {
            self.network
                .enter(&actions, likelihood.doubted(case.flakiness));
        }
    }
}
