//! What becomes of a service's committed model. It changes only for a reason that will still be
//! there in the next run, so that tests with random data cause no diff.

use selftest::model::{Term, Variables};
use selftest_cases::suite::{Model, notation};

use super::{Claim, Service, Violation};

pub struct Update<'u> {
    /// The violations that are known to be no fluke.
    pub confirmed: &'u [Violation],
    /// The service has no model yet, has a new test, or was called by a recorded command.
    pub has_news: bool,
}

impl Service<'_> {
    /// Brings `model`, which is the committed one or an empty one, up to date.
    pub fn update(&self, model: &mut Model, update: &Update) {
        let is_own = |found: &&Violation| found.service == self.function.id;
        let confirmed: Vec<&Violation> = update.confirmed.iter().filter(is_own).collect();
        let is_broken = |caller: Option<&str>, invariant: Option<&str>| {
            confirmed.iter().any(|found| {
                (found.caller.as_deref(), found.invariant.as_deref()) == (caller, invariant)
            })
        };
        let has_news = update.has_news || !confirmed.is_empty();
        if is_broken(None, None) || (has_news && model.calls.is_none()) {
            let learned = self.calls.learned.as_ref();
            model.calls = learned.and_then(|language| language.pattern.clone());
        }
        let stays = |claim: &Claim| {
            claim.is_committed && !is_broken(claim.caller.as_deref(), Some(&claim.text))
        };
        let claims = &self.values.claims;
        // A committed `x >= 0` may come from a recording that is gone, and keeps `x >= 1` out.
        let is_new = |claim: &Claim| {
            let is_rival = |other: &Claim| match other.caller == claim.caller {
                true => is_same_kind(&other.term, &claim.term),
                false => other.caller.is_none() && other.term == claim.term,
            };
            // One that is too long to be read back would make the descriptor invalid.
            let is_readable = || notation::parse(&claim.text, &mut Variables::default()).is_ok();
            claim.is_learned()
                && is_readable()
                && !claims.iter().any(|other| stays(other) && is_rival(other))
        };
        if has_news || self.values.has_withdrawn {
            let stated = claims
                .iter()
                .filter(|claim| stays(claim) || has_news && is_new(claim));
            model.set_invariants(stated.map(|claim| (claim.caller.as_deref(), &*claim.text)));
        }
    }
}

fn is_same_kind(one: &Term, other: &Term) -> bool {
    matches!((one, other), (Term::Apply(first, _), Term::Apply(second, _)) if first == second)
        && one.variables() == other.variables()
}
