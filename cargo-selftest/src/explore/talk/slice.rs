//! Cuts each of a consumer's runs down to what bears on its calls to one provider.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use fnv::{FnvHashMap, FnvHashSet};
use selftest::recording::secret_names::{Verdict, verdict};
use selftest::value::Value;

use super::Ear;
use super::ear::{Overheard, variables_in};
use super::exhaust::{Explorer, is_beyond_bound};
use crate::contract::interface::Outgoing;
use crate::contract::stored::{MOST_STEPS, is_storable};
use crate::contract::{Call, Conversation, Ending, Step, holder, is_within};
use crate::explore::machine::{Doubt, Machine, Stop};
use crate::explore::run::Played;
use crate::explore::setup::Plan;
use crate::explore::term::{Assignment, Domain, Op, Term, mix};

use crate::explore::world::World;
use crate::rebuild::instance::Instance;

/// The most calls that change a consumer before the service is called.
const MOST_CHANGES: usize = 2;

const MOST_CALLS_BEYOND: usize = 4;

/// What one run said, and how it ended.
struct Listened {
    ear: Ear,
    /// A panic, or the bound that it met.
    end: Result<bool, Doubt>,
}

type Run = Played<Listened>;

/// What a crate says to its providers. A call's operation is a position among the outgoing functions.
#[derive(Default)]
pub struct Spoken {
    pub conversations: BTreeMap<String, Vec<Conversation>>,
    /// With the service that was explored.
    pub gaps: Vec<(usize, Doubt)>,
    /// For each service that may call one, the outgoing functions that it may call.
    pub callers: BTreeMap<usize, BTreeSet<usize>>,
}

/// The outgoing functions whose names the service has, or a function that it may call has.
fn callees(world: &World, service: usize, outgoing: &[Outgoing]) -> BTreeSet<usize> {
    let (mut reached, mut pending) = (BTreeSet::from([service]), vec![service]);
    let functions = &world.subject.index.functions;
    while let Some(function) = pending.pop() {
        let Some(names) = world.program.names.get(&function) else {
            continue;
        };
        let named = (0..functions.len()).filter(|&at| names.contains(&functions[at].name));
        pending.extend(named.filter(|&at| reached.insert(at)));
    }
    (0..outgoing.len())
        .filter(|&at| reached.contains(&outgoing[at].function))
        .collect()
}

fn listen(
    machine: &mut Machine,
    instance: &Rc<Instance>,
    outgoing: &Rc<Vec<Outgoing>>,
) -> Listened {
    (machine.ear, machine.most_changes) = (Some(Ear::for_calls(outgoing)), MOST_CHANGES);
    let scope = &machine
        .world
        .subject
        .scope_of(machine.world.function(instance.function));
    let arguments = machine.arguments(
        instance,
        None,
        Plan {
            scope,
            prefix: "",
            seeds: &[],
            fixed: &[],
            depth: 0,
        },
    );
    let is_called = arguments.is_ok();
    machine.target = Some(instance.function);
    let end = match arguments.and_then(|(args, mut call)| machine.invoke(&mut call, args)) {
        Err(Stop::Bound(reason)) => Err(Doubt {
            place: machine.at,
            reason,
        }),
        result => Ok(is_called && matches!(result, Err(Stop::Panic(_)))),
    };
    Listened {
        ear: machine.ear.take().unwrap_or_default(),
        end,
    }
}

pub fn contracts(explorer: &mut Explorer, outgoing: &Rc<Vec<Outgoing>>) -> Spoken {
    let (world, mut spoken) = (explorer.world(), Spoken::default());
    let providers = BTreeSet::from_iter(outgoing.iter().map(|call| &call.provider));
    let mut first_doubts = BTreeMap::new();
    for function in world.subject.services() {
        let service = world.subject.by_id[&function.id];
        let callees = callees(world, service, outgoing);
        if callees.is_empty() {
            continue;
        }
        let instance = Rc::new(Instance::invent(world.subject, service, None));
        let found = explorer.exhaust(
            service,
            Assignment::new(),
            &|machine| listen(machine, &instance, outgoing),
            &|_| false,
        );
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
            let slices = telling(&found.runs).into_iter().filter_map(|run| {
                slice(run, &guards, &|call| {
                    outgoing[call.outgoing].provider == **provider
                })
            });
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

fn names(term: &Term) -> impl Iterator<Item = String> + use<> {
    let leaves = term
        .leaves()
        .into_iter()
        .filter(|leaf| leaf.domain != Domain::Guess);
    leaves.filter_map(|leaf| Some(holder(leaf.name.as_ref()?).to_owned()))
}

fn call_of(heard: &Overheard) -> Call {
    Call {
        operation: heard.outgoing,
        answer: heard.answer.clone(),
        arguments: heard.arguments.clone(),
    }
}

/// The variables in a call's arguments: exact names, and the roots of what is passed whole.
struct Used(BTreeSet<String>, Vec<String>);

impl Used {
    fn by(heard: &Overheard) -> Used {
        let call = call_of(heard);
        Used(
            call.terms().flat_map(names).collect(),
            call.wholes().map(str::to_owned).collect(),
        )
    }

    fn has(&self, name: &str) -> bool {
        self.0.contains(name) || self.1.iter().any(|root| is_within(name, root))
    }
}

/// Which branches keep a call from being made.
struct Guards {
    /// Those whose other way was seen to make the call as well.
    harmless: FnvHashSet<Way>,
    /// Those whose other way was seen at all.
    seen: FnvHashSet<Way>,
}

/// A way at a place in the source, an outgoing function, and whether its call is the next after the branch.
type Way = (u64, usize, bool);

fn way(run: &Run, at: usize, call: &Overheard) -> Way {
    let next = run
        .outcome
        .ear
        .heard
        .iter()
        .find(|other| other.after > at && other.outgoing == call.outgoing);
    (
        run.log.branches[at].taken,
        call.outgoing,
        next.is_some_and(|next| std::ptr::eq(next, call)),
    )
}

impl Guards {
    fn new(runs: &[Rc<Run>]) -> Guards {
        let prefixes = |run: &Run| {
            let ends = run.log.branches.iter().scan(0, |prefix, branch| {
                Some(std::mem::replace(prefix, mix(*prefix, branch.term.id)))
            });
            Vec::from_iter(ends)
        };
        let used: Vec<Vec<Used>> = runs
            .iter()
            .map(|run| run.outcome.ear.heard.iter().map(Used::by).collect())
            .collect();
        let mut below: FnvHashMap<u64, Vec<usize>> = FnvHashMap::default();
        for (number, run) in runs.iter().enumerate() {
            for (prefix, branch) in prefixes(run).into_iter().zip(&run.log.branches) {
                below
                    .entry(mix(prefix, branch.term.id))
                    .or_default()
                    .push(number);
            }
        }
        let mut guards = Guards {
            harmless: FnvHashSet::default(),
            seen: FnvHashSet::default(),
        };
        for (run, own) in runs.iter().zip(&used) {
            for (at, (prefix, branch)) in
                prefixes(run).into_iter().zip(&run.log.branches).enumerate()
            {
                let Some(others) = below
                    .get(&mix(prefix, branch.term.not().id))
                    .filter(|_| !branch.is_check)
                else {
                    continue;
                };
                for (call, own) in run
                    .outcome
                    .ear
                    .heard
                    .iter()
                    .zip(own)
                    .filter(|(call, _)| call.after > at)
                {
                    let key = way(run, at, call);
                    if guards.harmless.contains(&key) {
                        continue;
                    }
                    // In a loop the other way may call the function too, but about something else.
                    let mut about: Vec<String> =
                        names(&branch.term).filter(|name| own.has(name)).collect();
                    if about.is_empty() {
                        about.extend(own.0.iter().chain(&own.1).cloned());
                    }
                    let is_same = |(other, used): (&Overheard, &Used)| {
                        other.after > at
                            && other.outgoing == call.outgoing
                            && about.iter().all(|name| used.has(name))
                    };
                    let calls_too = |&number: &usize| {
                        runs[number]
                            .outcome
                            .ear
                            .heard
                            .iter()
                            .zip(&used[number])
                            .any(is_same)
                    };
                    guards.seen.insert(key);
                    guards
                        .harmless
                        .extend(others.iter().any(calls_too).then_some(key));
                }
            }
        }
        guards
    }

    fn bars(&self, run: &Run, at: usize, call: &Overheard) -> bool {
        let key = way(run, at, call);
        self.seen.contains(&key) && !self.harmless.contains(&key)
    }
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
        .filter(|run| run.outcome.ear.heard.len() <= MOST_CALLS_BEYOND)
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
fn slice(
    run: &Run,
    guards: &Guards,
    wanted: &dyn Fn(&Overheard) -> bool,
) -> Option<(Vec<Step>, Ending)> {
    let (branches, ear) = (&run.log.branches, &run.outcome.ear);
    let calls: Vec<&Overheard> = ear.heard.iter().filter(|call| wanted(call)).collect();
    let last = calls.last()?.after;

    let is_answer = |name: &str| calls.iter().any(|call| is_within(name, &call.answer));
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
            matches!(leaf.domain, Domain::Any | Domain::Variant(_))
                && !leaf.name.iter().any(|name| name.contains('['))
        };
        on_answer(at) && !branches[at].is_check && branches[at].term.leaves().iter().all(is_plain)
    };
    let candidates: Vec<usize> = (0..branches.len())
        .filter(|&at| at < last || ending == Ending::Panics || is_kind(at))
        .collect();
    let mut related = Used(
        BTreeSet::new(),
        calls.iter().map(|call| call.answer.clone()).collect(),
    );
    for Used(exact, roots) in calls.iter().map(|call| Used::by(call)) {
        related.0.extend(exact);
        related.1.extend(roots);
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
        .map(|call| ((call.after, 0), Step::Call(call_of(call))))
        .collect();
    let spots = ear
        .blind_spots
        .iter()
        .filter(|spot| spot.variables.iter().any(|name| related.has(holder(name))));
    placed.extend(spots.take(1).map(|spot| {
        let is_after_call = spot.variables.iter().any(|name| is_answer(name));
        (
            (spot.after, u8::from(is_after_call)),
            Step::Unknown(spot.doubt.reason.clone()),
        )
    }));
    placed.extend(kept.into_iter().map(|at| {
        let bars = calls.iter().enumerate().filter(|(_, call)| call.after > at && guards.bars(run, at, call));
        ((at, 2), match is_storable(&branches[at].term) {
true if tells_secret(&branches[at].term, &ear.secrets) => Step::Unknown("a secret is compared with a constant".to_owned()),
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

/// One recorded call of an outgoing function.
pub struct RecordedCall {
    pub outgoing: usize,
    pub args: Vec<Value>,
    pub answer: Value,
}

/// The calls as a conversation, which goes on only while the answers are the recorded ones.
pub fn recorded(
    explorer: &mut Explorer,
    outgoing: &Rc<Vec<Outgoing>>,
    calls: &[RecordedCall],
) -> Vec<Step> {
    let script = |machine: &mut Machine| {
        machine.ear = Some(Ear::for_calls(outgoing));
        let mut steps = Vec::new();
        for call in calls {
            let found = &outgoing[call.outgoing];
            let types = &machine.world.signatures[found.function].params;
            let args = types
                .iter()
                .zip(&call.args)
                .map(|(ty, value)| machine.input("", ty, Some(value), true));
            let Ok(args) = args.collect::<Result<Vec<_>, _>>() else {
                break;
            };
            // The conditions that the client puts on its own answer are not needed.
            _ = machine.overhear(found.function, &args);
            let Some(heard) = machine.ear.as_mut().and_then(|ear| ear.heard.pop()) else {
                break;
            };
            steps.push(Step::Call(call_of(&heard)));
            let answer = machine.input(&heard.answer, &found.answer, Some(&call.answer), false);
            steps.extend(match answer.ok().filter(|_| !found.is_converted) {
                Some(answer) => {
                    let pinned = |variable: Term| Step::Given {
                        term: variable.eq(&Term::constant(variable.sort, variable.bits)),
                        bars: Vec::new(),
                    };
                    Vec::from_iter(variables_in(&answer, 3).into_iter().map(pinned))
                }
                None => vec![Step::Unknown(
                    "the recording does not show the response".to_owned(),
                )],
            });
        }
        let end = steps.iter().rposition(|step| matches!(step, Step::Call(_)));
        steps.truncate(end.map_or(0, |last| last + 1));
        steps
    };
    explorer
        .once(
            outgoing[calls[0].outgoing].function,
            Assignment::new(),
            &script,
        )
        .outcome
}
