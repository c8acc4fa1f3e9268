//! Which branches make a provider refuse, and whether the consumer has a rule on the same thing.

use std::collections::BTreeSet;
use std::rc::Rc;

use fnv::FnvHashSet;
use selftest_source::term::{Domain, Op, Sort, Term, mix};

use crate::contract::Step;
use crate::talk::{ANY, Branch, CONSTANT, Played, Reply, SENT, Session, Turn, names, prefixes};

pub type Run = Played<Session>;

/// The ways, at places in the source, that were seen to turn a success into a refusal.
#[derive(Clone, Default)]
pub struct Deciders(FnvHashSet<u64>);

impl Deciders {
    /// Learns from runs that are all of one conversation.
    pub fn learn(&mut self, runs: &[Rc<Run>]) {
        let prefixes = Vec::from_iter(runs.iter().map(|run| prefixes(&run.log)));
        let turns = |reply: Reply| {
            let all = runs.iter().zip(&prefixes).flat_map(|(run, prefixes)| {
                run.outcome
                    .turns
                    .iter()
                    .map(move |turn| (run, turn, prefixes))
            });
            all.filter(move |(_, turn, _)| turn.reply == reply)
        };
        let hopeful: FnvHashSet<u64> = turns(Reply::Success)
            .flat_map(|(_, turn, prefixes)| turn.branches.clone().map(|at| prefixes[at + 1]))
            .collect();
        for (run, turn, prefixes) in turns(Reply::Refusal) {
            let branches = &run.log.branches;
            let decides = |&at: &usize| {
                !branches[at].is_check
                    && hopeful.contains(&mix(prefixes[at], branches[at].term.not().id))
            };
            let deciding: Vec<&Branch> = turn
                .branches
                .clone()
                .filter(decides)
                .map(|at| &branches[at])
                .collect();
            let last = deciding.last().map(|last| last.condition);
            // The parts of one `&&` decide together.
            let together = deciding
                .iter()
                .rev()
                .enumerate()
                .take_while(|(back, branch)| {
                    *back == 0 || (Some(branch.condition) == last && branch.is_in_condition)
                });
            self.0.extend(together.map(|(_, branch)| branch.taken));
        }
    }

    /// For a run that differs only in a length from one that succeeded, so that its last branches decided.
    pub fn with_ends_of(&self, run: &Run) -> Deciders {
        let turns = run.outcome.turns.iter();
        let ends = turns.filter_map(|turn| turn.branches_in(run).last());
        Deciders(
            ends.map(|last| last.taken)
                .chain(self.0.iter().copied())
                .collect(),
        )
    }

    pub fn extend(&mut self, other: &Deciders) {
        self.0.extend(&other.0);
    }

    /// The branches that made this turn a refusal. The last of them settled it.
    pub fn rule<'r>(&self, run: &'r Run, turn: &Turn) -> Vec<&'r Branch> {
        let mut rule: Vec<&Branch> = turn
            .branches_in(run)
            .iter()
            .filter(|branch| self.0.contains(&branch.taken))
            .collect();
        if let Some(&last) = rule.last() {
            rule.retain(|branch| {
                std::ptr::eq(*branch, last)
                    || (branch.condition == last.condition && branch.is_in_condition)
            });
        }
        rule
    }

    /// The branch that settled the turn, or else its last.
    pub fn decisive<'r>(&self, run: &'r Run, turn: &Turn) -> Option<&'r Branch> {
        self.rule(run, turn).pop().or(turn.branches_in(run).last())
    }
}

/// The name without its indices, since the items of a list are one thing.
pub fn without_indices(name: &str) -> String {
    let mut pieces = name.split('[');
    let first = pieces.next().unwrap_or_default().to_owned();
    pieces.fold(first, |whole, piece| {
        whole + "[" + piece.trim_start_matches(|c: char| c.is_ascii_digit())
    })
}

/// What its variables and marks are about. A text's length and bytes are one thing.
pub fn subjects(term: &Term) -> BTreeSet<String> {
    names(term).map(|name| without_indices(&name)).collect()
}

fn is_argument(subject: &str) -> bool {
    [SENT, CONSTANT, ANY]
        .iter()
        .any(|space| subject.starts_with(space))
}

/// Whether the term limits its own value, as `min` and `%` do.
fn is_clamped(term: &Term) -> bool {
    matches!(term.op, Op::Choose | Op::Rem) || (term.op == Op::Cast && is_clamped(&term.args[0]))
}

/// What the consumer's guards have in common with a rule.
#[derive(Default)]
pub struct Sharing {
    /// The steps of the guards that test what the rule does.
    pub guards: Vec<usize>,
    /// It tests an argument that the consumer fixes or clamps.
    pub is_built_in: bool,
    /// It tests nothing but arguments.
    pub is_stateless: bool,
}

/// The state that a guard's answers tell of.
fn revealed(
    run: &Run,
    guarded: &Turn,
    step: usize,
    written: &Term,
    actual: &Term,
) -> BTreeSet<String> {
    let mut state: BTreeSet<String> = subjects(actual)
        .into_iter()
        .filter(|found| !is_argument(found))
        .collect();
    // A flag or a variant is often the outcome of a branch, and then has no state in it. That an order was taken says nothing of the next.
    let is_choice =
        |leaf: &Term| leaf.sort == Sort::Bool || matches!(leaf.domain, Domain::Variant(_));
    let looks = run.outcome.looks.iter().filter(|look| {
        look.variable.iter().any(|looked| {
            written
                .leaves()
                .iter()
                .any(|leaf| leaf.id == looked.id && is_choice(leaf))
        })
    });
    for turn in looks
        .filter(|_| actual.is_constant())
        .map(|look| &run.outcome.turns[look.turn])
        .filter(|turn| turn.step < step && turn.is_inquiry && turn.operation != guarded.operation)
    {
        for branch in turn
            .branches_in(run)
            .iter()
            .filter(|branch| !branch.is_check)
        {
            let (tested, bare) = (
                subjects(&branch.term),
                if branch.term.op == Op::Not {
                    &branch.term.args[0]
                } else {
                    &branch.term
                },
            );
            let is_lookup = !matches!(bare.op, Op::Lt | Op::Le)
                && tested.iter().any(|found| is_argument(found));
            state.extend(
                tested
                    .into_iter()
                    .filter(|found| !is_lookup && !is_argument(found)),
            );
        }
    }
    state
}

pub fn sharing(steps: &[Step], run: &Run, turn: &Turn, rule: &[&Branch]) -> Sharing {
    let tests: Vec<BTreeSet<String>> = rule.iter().map(|branch| subjects(&branch.term)).collect();
    let (stateless, stateful): (Vec<_>, Vec<_>) = tests
        .iter()
        .partition(|test| test.iter().all(|found| is_argument(found)));
    let with_state: BTreeSet<&String> = stateful.into_iter().flatten().collect();
    let with_constants: BTreeSet<&String> = stateless
        .into_iter()
        .flatten()
        .filter(|found| !with_state.contains(found))
        .collect();
    let spoken: BTreeSet<String> = run
        .outcome
        .turns
        .iter()
        .flat_map(|turn| &turn.spoken)
        .flat_map(subjects)
        .collect();
    let is_shared = |(step, actual): &&(usize, Term)| {
        let Step::Given { term, bars } = &steps[*step] else {
            return false;
        };
        let tested = subjects(actual);
        let on_arguments = tested.is_subset(&spoken)
            && tested.iter().all(|found| is_argument(found))
            && tested.iter().any(|found| with_constants.contains(found));
        bars.contains(&turn.step)
            && (on_arguments
                || revealed(run, turn, *step, term, actual)
                    .iter()
                    .any(|found| with_state.contains(found)))
    };
    let clamped: BTreeSet<String> = turn
        .spoken
        .iter()
        .filter(|term| is_clamped(term))
        .flat_map(subjects)
        .collect();
    Sharing {
        guards: run
            .outcome
            .conditions
            .iter()
            .filter(is_shared)
            .map(|(step, _)| *step)
            .collect(),
        is_built_in: with_constants
            .iter()
            .any(|found| found.starts_with(CONSTANT) || clamped.contains(*found)),
        is_stateless: with_state.is_empty() && !with_constants.is_empty(),
    }
}
