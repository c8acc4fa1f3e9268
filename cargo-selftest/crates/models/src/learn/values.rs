//! What is known of the values that one service takes and gives, in each context that it is called in.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use selftest::model::{Family, Fingerprint, Gap, Proposal, Row, Term, Variables};
use selftest::recording::Call;
use selftest_cases::interaction::Symbol;
use selftest_cases::suite::{Model, OUTSIDE};

use super::monitor::{Breach, Describe, Offence};
use crate::invariant::{self, Doubt, Sample, Typing};

/// An invariant that is suggested, committed or both.
#[derive(Clone)]
pub struct Claim {
    /// The caller that it holds for, or `None` for all.
    pub caller: Option<Symbol>,
    pub term: Term,
    pub text: String,
    /// `None` if the recordings do not suggest it.
    family: Option<Family>,
    pub is_committed: bool,
    pub fate: Fate,
    /// The calls that it applied to and held in.
    pub calls: usize,
    pub(super) breach: Breach,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Fate {
    Holds,
    Dropped(Doubt),
}

#[derive(Clone, Default)]
pub struct Values {
    by_caller: BTreeMap<Symbol, Sample>,
    /// The sample of all callers. It is `None` until there is a second, since the first one's
    /// serves.
    of_all: Option<Sample>,
    pub claims: Vec<Claim>,
    /// The committed model has an invariant that must not be written down.
    pub(super) has_withdrawn: bool,
}

impl Claim {
    fn new(caller: Option<Symbol>, term: Term, variables: &Variables) -> Claim {
        Claim {
            caller,
            text: term.text(variables),
            term,
            family: None,
            is_committed: false,
            fate: Fate::Holds,
            calls: 0,
            breach: Breach::default(),
        }
    }

    pub fn is_learned(&self) -> bool {
        self.family.is_some() && self.fate == Fate::Holds
    }

    /// It is learned now, or was committed and still holds.
    pub fn is_stated(&self) -> bool {
        self.is_learned() || (self.is_committed && self.breach.calls == 0)
    }
}

impl Values {
    pub fn sample(&self, caller: Option<&Symbol>) -> Option<&Sample> {
        match caller {
            Some(caller) => self.by_caller.get(caller),
            None => self.of_all.as_ref().or(self.by_caller.values().next()),
        }
    }

    /// The sampled calls of all callers.
    pub(super) fn rows(&self) -> impl Iterator<Item = &Row> {
        self.sample(None).into_iter().flat_map(Sample::rows)
    }

    pub(super) fn claim_committed(
        &mut self,
        model: &Model,
        variables: &mut Variables,
        typing: &Typing,
    ) {
        for (caller, text) in model.each_invariant() {
            // The descriptor was checked when it was read.
            if let Ok(term) = selftest_cases::suite::notation::parse(text, variables) {
                if typing.discloses(&term, variables) {
                    self.has_withdrawn = true;
                    continue;
                }
                let claim = Claim::new(caller.map(Symbol::from), term, variables);
                self.claims.push(Claim {
                    is_committed: true,
                    text: text.clone(),
                    ..claim
                });
            }
        }
    }

    pub(super) fn gather(&mut self, call: &Call, row: &Row, caller: Option<&Symbol>) {
        let fingerprint = Fingerprint::of(call);
        let caller = caller.map_or(OUTSIDE, |caller| caller);
        if !self.by_caller.contains_key(caller) {
            self.of_all = self.of_all.take().or_else(|| self.sample(None).cloned());
            self.by_caller.insert(caller.into(), Sample::default());
        }
        for sample in itertools::chain(self.by_caller.get_mut(caller), &mut self.of_all) {
            sample.add(row, fingerprint);
        }
    }

    /// Takes in what another shard has gathered.
    pub(super) fn merge_samples(&mut self, other: Values, places: &[usize]) {
        let callers = BTreeSet::from_iter(self.by_caller.keys().chain(other.by_caller.keys()));
        if callers.len() > 1 {
            let mut all = self.sample(None).cloned().unwrap_or_default();
            all.merge(other.sample(None).cloned().unwrap_or_default(), places);
            self.of_all = Some(all);
        }
        for (caller, sample) in other.by_caller {
            self.by_caller
                .entry(caller)
                .or_default()
                .merge(sample, places);
        }
    }

    /// Takes in how the same claims fared in another shard.
    pub(super) fn merge_fates(&mut self, other: Values) {
        for (own, theirs) in self.claims.iter_mut().zip(other.claims) {
            own.calls += theirs.calls;
            own.breach.merge(theirs.breach);
            if theirs.fate != Fate::Holds {
                own.fate = theirs.fate;
            }
        }
    }

    /// `shown` are relations that the calls of other services help to tell from chance.
    pub(super) fn suggest(
        &mut self,
        variables: &Variables,
        typing: &Typing,
        shown: &[(Family, String)],
    ) {
        let mut callers = vec![None];
        if self.of_all.is_some() {
            callers.extend(self.by_caller.keys().cloned().map(Some));
        }
        for caller in callers {
            let Some(sample) = self.sample(caller.as_ref()) else {
                continue;
            };
            for (doubt, Proposal { family, term }) in
                invariant::candidates(sample, variables, typing)
            {
                let is_shown = || shown.contains(&(family, term.text(variables)));
                let doubt = doubt.filter(|doubt| *doubt != Doubt::Chance || !is_shown());
                let is_it = |claim: &Claim| claim.caller == caller && claim.term == term;
                let committed = self
                    .claims
                    .iter()
                    .take_while(|claim| claim.is_committed)
                    .position(is_it);
                let position = committed.unwrap_or_else(|| {
                    self.claims
                        .push(Claim::new(caller.clone(), term, variables));
                    self.claims.len() - 1
                });
                let claim = &mut self.claims[position];
                (claim.family, claim.fate) =
                    (Some(family), doubt.map_or(Fate::Holds, Fate::Dropped));
            }
        }
        // Those that each call is held against come first.
        self.claims.sort_by_key(|claim| !claim.is_stated());
    }

    pub(super) fn check(
        &mut self,
        variables: &Variables,
        row: &Row,
        caller: Option<&Symbol>,
        describe: Describe,
    ) {
        let caller = caller.map_or(OUTSIDE, |caller| caller);
        let is_open = |claim: &&mut Claim| {
            claim.is_committed || matches!(claim.fate, Fate::Holds | Fate::Dropped(Doubt::Broken))
        };
        for claim in self.claims.iter_mut().take_while(is_open) {
            if !(claim.is_committed || claim.fate == Fate::Holds)
                || claim.caller.as_deref().is_some_and(|own| own != caller)
            {
                continue;
            }
            match claim.term.holds(row) {
                Ok(true) => claim.calls += 1,
                Err(Gap::Absent) => {}
                outcome => {
                    claim.fate = Fate::Dropped(Doubt::Broken);
                    // What cannot be told is no ground to learn an invariant, nor to raise an alarm.
                    if claim.is_committed && outcome.is_ok() {
                        let named = |variable: usize| {
                            let value = row.get(variable)?.clone()?;
                            Some((variables.all[variable].name.clone(), value))
                        };
                        claim.breach.note(|| {
                            let values = claim.term.variables().into_iter().filter_map(named);
                            describe(Offence::Values(values.collect()))
                        });
                    }
                }
            }
        }
    }

    pub(super) fn conclude(&mut self, variables: &Variables) {
        let mut by_caller: BTreeMap<_, Vec<(Proposal, &mut Claim)>> = BTreeMap::new();
        for claim in &mut self.claims {
            if let (Some(family), Fate::Holds) = (claim.family, claim.fate) {
                let term = claim.term.clone();
                let learned = by_caller.entry(claim.caller.clone()).or_default();
                learned.push((Proposal { family, term }, claim));
            }
        }
        let of_all = by_caller.get(&None).into_iter().flatten();
        let of_all: BTreeSet<Term> = of_all.map(|(_, claim)| claim.term.clone()).collect();
        for (caller, learned) in by_caller {
            let held = learned.iter().map(|(found, claim)| (found, claim.calls));
            let strongest = invariant::strongest(&Vec::from_iter(held), variables);
            for (position, (_, claim)) in learned.into_iter().enumerate() {
                if !strongest.contains(&position)
                    || (caller.is_some() && of_all.contains(&claim.term))
                {
                    claim.fate = Fate::Dropped(Doubt::Implied);
                }
            }
        }
        self.claims.sort_by_cached_key(|claim| {
            let involved = claim.term.variables().into_iter();
            let mut ranks: Vec<_> = involved.map(|variable| variables.rank(variable)).collect();
            ranks.sort_by(|one, other| other.cmp(one));
            (claim.caller.clone(), ranks, Reverse(claim.text.clone()))
        });
    }

    pub(super) fn drop_varying(&mut self, variables: &Variables, varies: impl Fn(&str) -> bool) {
        for claim in self.claims.iter_mut().filter(|claim| claim.is_learned()) {
            if matches!(claim.term.variables()[..], [only] if varies(&variables.all[only].name)) {
                claim.fate = Fate::Dropped(Doubt::Varies);
            }
        }
    }
}
