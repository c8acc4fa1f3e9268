//! Cuts each of a consumer's runs down to what bears on its calls to one provider.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use selftest::recording::secret_names::{Verdict, verdict};
use selftest_cases::emit::instance::Instance;
use selftest_source::effects::Analysis;
use selftest_source::term::{Assignment, Domain, Op, Term};
use selftest_symbolic::machine::listener::BlindSpot;
use selftest_symbolic::machine::{Doubt, Machine, Stop};
use selftest_symbolic::run::Played;
use selftest_symbolic::setup::Plan;

use super::exhaust::{Explorer, is_beyond_bound};
use super::guards::{Guards, Used, names};
use super::longer::loop_rounds;
use super::open_ended::{open_ended, stops_early};
use super::sent::{CallLog, Sent, SentCall};
use crate::contract::interface::Outgoing;
use crate::contract::stored::{MOST_STEPS, is_storable};
use crate::contract::{Conversation, Ending, Step, holder, is_of_item, is_within};
use selftest_symbolic::setup;

/// The most calls that change a consumer before the service is called.
const MOST_CHANGES: usize = 2;

const MOST_CALLS_BEYOND: usize = 4;

pub type Run = Played<Sent>;

/// What a crate says to its providers. A call's operation is a position among the outgoing functions.
#[derive(Default)]
pub struct Spoken {
    pub conversations: BTreeMap<String, Vec<Conversation>>,
    /// Why paths may be missing, each with the position of the service that was explored.
    pub gaps: Vec<(usize, Doubt)>,
    /// For each service that may call one, the outgoing functions that it may call.
    pub callers: BTreeMap<usize, BTreeSet<usize>>,
}

fn listen(machine: &mut Machine, instance: &Rc<Instance>, outgoing: &Rc<Vec<Outgoing>>) -> Sent {
    let log = CallLog::attach(machine, outgoing);
    machine.most_changes = MOST_CHANGES;
    let scope = &machine
        .world
        .subject
        .scope_of(machine.world.function(instance.function));
    let arguments = setup::arguments(machine, instance, None, Plan::new(scope));
    let is_called = arguments.is_ok();
    machine.target = Some(instance.function);
    let end = match arguments.and_then(|(args, mut call)| setup::invoke(machine, &mut call, args)) {
        Err(Stop::Bound(reason)) => Err(Doubt::new(machine.log.at, &reason)),
        result => Ok(is_called && matches!(result, Err(Stop::Panic(_)))),
    };
    log.detach(machine, end)
}

pub fn contracts(explorer: &mut Explorer, outgoing: &Rc<Vec<Outgoing>>) -> Spoken {
    let (world, mut spoken) = (explorer.world(), Spoken::default());
    let providers = BTreeSet::from_iter(outgoing.iter().map(|call| &call.provider));
    let calls = Analysis::of(&world.subject.index);
    let mut first_doubts = BTreeMap::new();
    for function in world.subject.services() {
        let service = world.subject.by_id[&function.id];
        let reached = calls.reached_from(service);
        let is_reached = |&at: &usize| reached.contains(&outgoing[at].function);
        let callees = BTreeSet::from_iter((0..outgoing.len()).filter(is_reached));
        if callees.is_empty() {
            continue;
        }
        let instance = Rc::new(Instance::invent(world.subject, service, None));
        let script = |machine: &mut Machine| listen(machine, &instance, outgoing);
        let found = explorer.exhaust(service, Assignment::new(), &script, &|_| false);
        let calling = found
            .runs
            .iter()
            .filter(|run| !run.outcome.calls.is_empty());
        let longer = explorer.lengthen(service, &Vec::from_iter(calling), &script);
        let cut = found
            .runs
            .iter()
            .find_map(|run| run.cut.clone().or(run.outcome.end.clone().err()));
        spoken
            .gaps
            .extend(found.gap.or(cut).map(|doubt| (service, doubt)));
        first_doubts.extend(
            found
                .runs
                .iter()
                .find_map(|run| Some((service, run.log.doubts.last()?.clone()))),
        );
        let guards = Guards::new(&found.runs);
        for provider in &providers {
            let wanted = |call: &SentCall| outgoing[call.step.operation].provider == **provider;
            let paths = telling(&found.runs).into_iter();
            let cut_short = longer
                .iter()
                .filter(|run| stops_early(run) && run.outcome.calls.iter().any(wanted));
            let cut_short = Vec::from_iter(cut_short.map(|run| slice(run, &guards, &wanted)));
            if cut_short.iter().any(Option::is_none) {
                let reason =
                    "the part of a long input that is sent takes too many conditions to store"
                        .to_owned();
                let place = world.place_of(service);
                spoken.gaps.push((service, Doubt { place, reason }));
            }
            let slices = paths
                .filter_map(|run| slice(run, &guards, &wanted))
                .chain(cut_short.into_iter().flatten())
                .chain(open_ended(&found.runs, &longer, &guards, &wanted));
            let slices = slices.map(|(steps, ending)| Conversation {
                service: function.id.clone(),
                steps,
                ending,
            });
            spoken
                .conversations
                .entry((*provider).clone())
                .or_default()
                .extend(slices);
        }
        spoken.callers.insert(service, callees);
    }
    // A call that no run reached may lie behind what the interpreter does not model.
    let all = spoken.conversations.values().flatten();
    let made: BTreeSet<usize> = all
        .flat_map(Conversation::calls)
        .map(|(_, call)| call.operation)
        .collect();
    spoken.gaps.extend(
        first_doubts
            .into_iter()
            .filter(|(service, _)| !spoken.callers[service].is_subset(&made)),
    );
    spoken
}

/// Whether the term says what a secret, or a byte of one, is equal to.
fn tells_secret(term: &Term, roots: &[String]) -> bool {
    let is_secret = |leaf: &Term| {
        let name = leaf.name.as_deref().unwrap_or_default();
        let is_named = name
            .split(['.', '[', '('])
            .any(|word| verdict(word) != Verdict::Plain);
        matches!(leaf.domain, Domain::Any | Domain::Byte { .. })
            && (is_named || roots.iter().any(|root| is_within(name, root)))
    };
    match term.op {
        Op::Eq => term.args.iter().any(Term::is_constant) && term.leaves().iter().any(is_secret),
        _ => term.args.iter().any(|arg| tells_secret(arg, roots)),
    }
}

/// Of the runs that go round a loop more often than all are taken, the longest that takes each set of ways.
fn telling(runs: &[Rc<Run>]) -> Vec<&Rc<Run>> {
    let (beyond, mut kept): (Vec<_>, Vec<_>) =
        runs.iter().partition(|run| is_beyond_bound(&run.log));
    let mut longest: BTreeMap<BTreeSet<u64>, &Rc<Run>> = BTreeMap::new();
    // Each further round of a loop of calls multiplies the provider's paths.
    for run in beyond
        .into_iter()
        .filter(|run| run.outcome.calls.len() <= MOST_CALLS_BEYOND)
    {
        let known = longest
            .entry(run.log.branches.iter().map(|branch| branch.taken).collect())
            .or_insert(run);
        *known = std::cmp::max_by_key(*known, run, |run| run.log.branches.len());
    }
    kept.extend(longest.into_values());
    kept
}

/// `None` if the run made no call that is `wanted`.
pub fn slice(
    run: &Run,
    guards: &Guards,
    wanted: &dyn Fn(&SentCall) -> bool,
) -> Option<(Vec<Step>, Ending)> {
    let (branches, sent) = (&run.log.branches, &run.outcome);
    let calls: Vec<&SentCall> = sent.calls.iter().filter(|call| wanted(call)).collect();
    let last = calls.last()?.after;

    let is_answer = |name: &str| calls.iter().any(|call| is_within(name, &call.step.answer));
    let variables: Vec<Vec<String>> = branches
        .iter()
        .map(|branch| names(&branch.term).collect())
        .collect();
    let on_answer = |at: usize| variables[at].iter().any(|name| is_answer(name));
    // A panic that no answer brought about is the consumer's own affair.
    let is_own_panic = branches.len() > last
        && match branches.last() {
            Some(end) if end.is_check => !on_answer(branches.len() - 1),
            _ => !(last..branches.len()).any(on_answer),
        };
    let ending = if run.outcome.end == Ok(true) && !is_own_panic {
        Ending::Panics
    } else {
        Ending::Handles
    };
    // After the last call, only the kinds of answer that it tells apart are of interest.
    let is_kind = |at: usize| {
        let is_plain = |leaf: &Term| {
            matches!(leaf.domain, Domain::Any | Domain::Variant(_)) && !is_of_item(leaf)
        };
        on_answer(at) && !branches[at].is_check && branches[at].term.leaves().iter().all(is_plain)
    };
    let candidates: Vec<usize> = (0..branches.len())
        .filter(|&at| at < last || ending == Ending::Panics || is_kind(at))
        .collect();
    let mut related = Used(
        BTreeSet::new(),
        calls.iter().map(|call| call.step.answer.clone()).collect(),
    );
    for call in &calls {
        related.0.extend(call.used.0.clone());
        related.1.extend(call.used.1.clone());
    }
    let mut kept = BTreeSet::new();
    while let Some(&at) = candidates
        .iter()
        .find(|&at| !kept.contains(at) && variables[*at].iter().any(|name| related.has(name)))
    {
        kept.insert(at);
        related.0.extend(variables[at].iter().cloned());
    }

    // In order: by the number of branches before each, and a call before the branch that follows it.
    let mut placed: Vec<((usize, u8), Step)> = calls
        .iter()
        .map(|call| ((call.after, 0), Step::Call(call.step.clone())))
        .collect();
    let last_call = sent.calls.iter().rposition(wanted)?;
    let matters = |spot: &&BlindSpot| {
        spot.variables
            .iter()
            .any(|name| is_answer(name) || (spot.calls <= last_call && related.has(holder(name))))
    };
    let spots = sent.blind_spots.iter().filter(matters);
    placed.extend(spots.take(1).map(|spot| {
        (
            (spot.after, u8::from(spot.calls > last_call)),
            Step::Unknown(spot.doubt.reason.clone()),
        )
    }));
    // Longer inputs are only sampled, so the end of a loop may look like a guard, and is none.
    let rounds = loop_rounds(&run.log);
    placed.extend(kept.into_iter().map(|at| {
        let bars = calls.iter().enumerate().filter(|(_, call)| call.after > at && rounds[at].is_none() && guards.bars(run, at, call));
        ((at, 2), match is_storable(&branches[at].term) {
true if tells_secret(&branches[at].term, &sent.secrets) => Step::Unknown("a secret is compared with a constant".to_owned()),
true => Step::Given { term: branches[at].term.clone(), bars: bars.map(|(number, _)| number).collect() },
            false => Step::Unknown("a condition is too large to store, or depends on a value that the solver cannot follow".to_owned()),
        })
    }));
    placed.sort_by_key(|(place, step)| (*place, matches!(step, Step::Call(_))));
    let mut steps: Vec<Step> = placed.into_iter().map(|(_, step)| step).collect();
    let positions: Vec<usize> = (0..steps.len())
        .filter(|&at| matches!(steps[at], Step::Call(_)))
        .collect();
    for step in &mut steps {
        if let Step::Given { bars, .. } = step {
            bars.iter_mut().for_each(|call| *call = positions[*call]);
        }
    }
    (steps.len() <= MOST_STEPS).then_some((steps, ending))
}
