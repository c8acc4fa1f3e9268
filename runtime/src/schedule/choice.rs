//! What it is worth to run a case next.

use std::time::Duration;

use super::Case;
use super::bayes::{Action, Network};

/// Below this, durations are mostly noise, and would make the order differ from run to run.
const SHORTEST: Duration = Duration::from_millis(50);
/// The chance that a case fails again.
const RELAPSE: f64 = 0.7;
/// What telling suspects apart is worth, beside finding another fault.
const TELLING_APART: f64 = 0.06;

/// What the posteriors say of one action type.
#[derive(Clone, Copy)]
struct Stake {
    /// The chance that it strikes by a fault that has not shown yet.
    unseen: f64,
    /// The chance that it is behind a failure so far.
    suspicion: f64,
    /// The chance that it strikes by that fault.
    known: f64,
}

pub(super) struct Worth(Vec<Stake>);

impl Worth {
    pub fn new(network: &mut Network) -> Worth {
        let (all, by_passes) = (network.posteriors(), network.posteriors_by_passes());
        let stake = |part: usize| {
            let (now, before) = (all.faulty[part], by_passes.faulty[part]);
            let suspicion = ((now - before) / (1.0 - before)).clamp(0.0, 1.0);
            let unseen = by_passes.striking[part] * (1.0 - suspicion);
            Stake {
                unseen,
                suspicion,
                known: (all.striking[part] - unseen).max(0.0),
            }
        };
        Worth((0..all.faulty.len()).map(stake).collect())
    }

    /// For each second. Before any failure, that is the chance that it fails.
    ///
    /// It is estimated from each action type's own posterior, since the exact chance would take
    /// a pass through the circuit for each case.
    pub fn of(&self, case: &Case, actions: &[Action]) -> f64 {
        let relapse = if case.failed_last_time {
            RELAPSE * (1.0 - case.flakiness)
        } else {
            0.0
        };
        let (mut finds_nothing, mut suspicion, mut known) = (1.0 - relapse, 0.0, 0.0);
        for action in actions {
            let stake = self.0[action.action_type];
            finds_nothing *= 1.0 - action.exposure * stake.unseen;
            suspicion += stake.suspicion;
            known += action.exposure * stake.known;
        }
        // A case that a known fault makes fail would hide a new one.
        let finding = (1.0 - finds_nothing) * (1.0 - known.min(0.99));
        // Suspects exclude each other, so a case tells most if it has half of them.
        let telling = known * (1.0 - suspicion).max(0.0);
        (finding + TELLING_APART * telling) / case.duration.max(SHORTEST).as_secs_f64()
    }
}
