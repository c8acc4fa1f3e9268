//! Chooses the earlier requests that a recorded one needs.

use std::collections::BTreeSet;

use selftest_cases::suite::scenario::{Scenario, Turn};

use crate::Routes;
use crate::sites::{self, Place, Site};
use crate::trace::{Exchange, Trace};

/// A longer set-up is not read any more.
const MOST_EARLIER: usize = 12;

fn is_change(exchange: &Exchange) -> bool {
    sites::is_write(&exchange.request) && exchange.status.starts_with(['2', '3'])
}

/// The exchanges, with those whose answers they use.
pub fn with_needs(trace: &Trace, mut chosen: BTreeSet<usize>) -> BTreeSet<usize> {
    let mut pending = Vec::from_iter(chosen.clone());
    while let Some(at) = pending.pop() {
        for name in sites::variables(&trace.exchanges[at].request) {
            let giver = trace
                .exchanges
                .iter()
                .position(|it| it.keeps.iter().any(|(own, _)| *own == name));
            pending.extend(giver.filter(|giver| chosen.insert(*giver)));
        }
    }
    chosen
}

/// For each exchange, the values by which it is about the same thing as another.
pub struct Topics<'t> {
    trace: &'t Trace,
    /// Those of its request, and those that it gives to later ones.
    things: Vec<BTreeSet<String>>,
    credentials: Vec<BTreeSet<String>>,
}

impl<'t> Topics<'t> {
    pub fn of(trace: &'t Trace, routes: &Routes) -> Topics<'t> {
        let is_thing = |site: &Site| match site.place {
            Place::Segment => !routes.is_fixed(&site.value),
            Place::Atom => site.value.starts_with("{{"),
            Place::Header => !site.is_credential() && !site.is_protocol(),
            _ => !site.value.is_empty(),
        };
        let values = |exchange: &Exchange, is_wanted: &dyn Fn(&Site) -> bool| {
            BTreeSet::from_iter(
                sites::of(&exchange.request)
                    .into_iter()
                    .filter(is_wanted)
                    .map(|site| site.value),
            )
        };
        let things = trace.exchanges.iter().map(|exchange| {
            let mut things = values(exchange, &is_thing);
            things.extend(
                exchange
                    .keeps
                    .iter()
                    .map(|(name, _)| format!("{{{{{name}}}}}")),
            );
            things
        });
        let credentials = trace
            .exchanges
            .iter()
            .map(|it| values(it, &Site::is_credential));
        Topics {
            trace,
            things: things.collect(),
            credentials: credentials.collect(),
        }
    }

    pub fn are_related(&self, one: usize, other: usize) -> bool {
        !self.things[one].is_disjoint(&self.things[other])
    }

    fn changes_before(&self, target: usize) -> impl DoubleEndedIterator<Item = usize> {
        (0..target).filter(|at| is_change(&self.trace.exchanges[*at]))
    }

    /// Adds the request that first named each thing, as a sign-up does the address of a sign-in.
    fn closed(&self, mut chosen: BTreeSet<usize>) -> BTreeSet<usize> {
        loop {
            let mut more = with_needs(self.trace, chosen.clone());
            for at in &chosen {
                let first = |thing| {
                    self.changes_before(*at)
                        .find(|other| self.things[*other].contains(thing))
                };
                more.extend(self.things[*at].iter().filter_map(first));
            }
            if more == chosen {
                return chosen;
            }
            chosen = more;
        }
    }

    /// Sets of exchanges that end in the target, the likeliest to be just enough first.
    pub fn slices(&self, target: usize) -> Vec<BTreeSet<usize>> {
        let mentions = &self.trace.exchanges[target].mentions;
        let related =
            |at: &usize| self.are_related(*at, target) || !self.things[*at].is_disjoint(mentions);
        let same_client = |at: &usize| {
            related(at) || !self.credentials[*at].is_disjoint(&self.credentials[target])
        };
        let tests: [&dyn Fn(&usize) -> bool; 4] = [&|_| false, &related, &same_client, &|_| true];
        let mut slices = Vec::from_iter(tests.map(|is_wanted| {
            let mut slice = self.closed([target].into());
            for at in self
                .changes_before(target)
                .rev()
                .filter(is_wanted)
                .take(MOST_EARLIER)
            {
                let longer = self.closed(&slice | &[at].into());
                if longer.len() <= MOST_EARLIER + 1 {
                    slice = longer;
                }
            }
            slice
        }));
        slices.dedup();
        slices
    }
}

impl Exchange {
    pub fn turn(&self) -> Turn {
        Turn {
            keeps: self.keeps.clone(),
            ..Turn::of(self.request.clone())
        }
    }
}

impl Trace {
    /// With no exchange, it is the run of a command.
    pub fn scenario(&self, slice: &BTreeSet<usize>) -> Scenario {
        let mut turns = Vec::from_iter(slice.iter().map(|at| self.exchanges[*at].turn()));
        turns.extend(slice.is_empty().then(Turn::default));
        Scenario {
            program: self.program.clone(),
            launch: self.launch.clone(),
            target: turns.len() - 1,
            turns,
        }
    }
}
