//! Which of a consumer's branches keep a call from being made.

use std::collections::BTreeSet;
use std::rc::Rc;

use fnv::FnvHashMap;
use selftest_source::term::{Domain, Term, mix};

use super::exhaust::prefixes;
use super::sent::SentCall;
use super::slice::Run;
use crate::contract::{Call, holder, is_within};

pub fn names(term: &Term) -> impl Iterator<Item = String> + use<> {
    let leaves = term
        .leaves()
        .into_iter()
        .filter(|leaf| leaf.domain != Domain::Guess);
    leaves.filter_map(|leaf| Some(holder(leaf.name.as_ref()?).to_owned()))
}

/// The variables in a call's arguments: exact names, and the roots of what is passed whole.
pub struct Used(pub BTreeSet<String>, pub Vec<String>);

impl Used {
    pub fn by(call: &Call) -> Used {
        Used(
            call.terms().flat_map(names).collect(),
            call.wholes().map(str::to_owned).collect(),
        )
    }

    pub fn has(&self, name: &str) -> bool {
        self.0.contains(name) || self.1.iter().any(|root| is_within(name, root))
    }
}

/// Which branches keep a call from being made.
#[derive(Default)]
pub struct Guards {
    /// Those whose other way was seen, each with whether that was seen to make the call as well.
    is_harmless: FnvHashMap<Way, bool>,
}

/// A way at a place in the source, an outgoing function, and whether its call is the next after the branch.
type Way = (u64, usize, bool);

fn way(run: &Run, at: usize, call: &SentCall) -> Way {
    let next = run
        .outcome
        .calls
        .iter()
        .find(|other| other.after > at && other.step.operation == call.step.operation);
    (
        run.log.branches[at].taken,
        call.step.operation,
        next.is_some_and(|next| std::ptr::eq(next, call)),
    )
}

impl Guards {
    pub fn new(runs: &[Rc<Run>]) -> Guards {
        let mut below: FnvHashMap<u64, Vec<&Run>> = FnvHashMap::default();
        for run in runs {
            for (prefix, branch) in prefixes(&run.log).into_iter().zip(&run.log.branches) {
                below
                    .entry(mix(prefix, branch.term.id))
                    .or_default()
                    .push(run);
            }
        }
        let mut guards = Guards::default();
        for run in runs {
            for (at, (prefix, branch)) in prefixes(&run.log)
                .into_iter()
                .zip(&run.log.branches)
                .enumerate()
            {
                let Some(others) = below
                    .get(&mix(prefix, branch.term.not().id))
                    .filter(|_| !branch.is_check)
                else {
                    continue;
                };
                for call in run.outcome.calls.iter().filter(|call| call.after > at) {
                    let is_harmless = guards.is_harmless.entry(way(run, at, call)).or_default();
                    let own = &call.used;
                    if *is_harmless {
                        continue;
                    }
                    // In a loop the other way may call the function too, but about something else.
                    let mut about: Vec<String> =
                        names(&branch.term).filter(|name| own.has(name)).collect();
                    if about.is_empty() {
                        about.extend(own.0.iter().chain(&own.1).cloned());
                    }
                    let is_same = |other: &SentCall| {
                        other.after > at
                            && other.step.operation == call.step.operation
                            && about.iter().all(|name| other.used.has(name))
                    };
                    let calls_too = |run: &&Run| run.outcome.calls.iter().any(is_same);
                    *is_harmless = others.iter().any(calls_too);
                }
            }
        }
        guards
    }

    pub fn bars(&self, run: &Run, at: usize, call: &SentCall) -> bool {
        self.is_harmless.get(&way(run, at, call)) == Some(&false)
    }
}
