//! Which recorded calls are worth rebuilding whatever the budget: the few simplest that meet a
//! goal, and the few simplest with each kind of outcome.

use std::collections::BTreeSet;

use fnv::FnvHashMap;
use selftest::model::Fingerprint;
use selftest::recording::{Call, Outcome};
use selftest::value::Value;
use selftest_base::hash::hash;
use selftest_models::learn::{Service, Traced};

/// Several calls are kept for each goal, since some cannot be rebuilt and others behave differently
/// once they are.
const PLACES: usize = 16;

const MOST_KINDS: u64 = 251;

/// The calls that lead up to it, the size of its arguments and of its trace, and a hash that settles ties.
type Rank = (usize, usize, u64);

/// A recorded call that may get a place, once it is known how many calls lead up to it.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Contender {
    function: usize,
    goals: Vec<u32>,
    outcome: u64,
    size: usize,
    hash: u64,
}

impl Contender {
    /// The same for calls that are after the same places.
    pub fn aim(&self) -> u64 {
        hash((&self.goals, self.outcome))
    }

    fn rank(&self, depth: usize) -> Rank {
        (depth, self.size, self.hash)
    }
}

#[derive(Default)]
struct Places {
    ranks: BTreeSet<Rank>,
    /// The worst of the ranks, once all places are taken.
    worst: Option<Rank>,
}

#[derive(Default)]
struct Lists {
    by_goal: Vec<Places>,
    by_outcome: FnvHashMap<u64, Places>,
}

/// The places of each function, by its position in the index.
#[derive(Default)]
pub struct Shortlist(FnvHashMap<usize, Lists>);

/// About how long the value is when written.
fn size(value: &Value) -> usize {
    match value.content() {
        Value::Int(number) => {
            1 + (number.unsigned_abs() as u64).checked_ilog10().unwrap_or(0) as usize
        }
        Value::Str(text) => 2 + text.len(),
        Value::Bytes(bytes) => 2 + bytes.len(),
        Value::Bool(_) | Value::Float(_) | Value::Char(_) => 2,
        other => 2 + other.children().map(size).sum::<usize>(),
    }
}

/// Its variants, and of each number the sign and about the size.
fn kind(value: &Value, depth: usize) -> u64 {
    match value.content() {
        Value::Bool(flag) => u64::from(*flag),
        Value::Int(number) if depth == 0 => hash((
            number.signum() as i8,
            number.unsigned_abs().leading_zeros() / 2,
        )),
        Value::Int(number) => u64::from(*number == 0),
        Value::Float(bits) => u64::from(f64::from_bits(*bits) == 0.0),
        Value::Str(text) => u64::from(text.is_empty()),
        Value::Seq(items) => u64::from(items.is_empty()),
        Value::Record { name, fields } if depth < 3 => {
            fields.iter().fold(hash(name), |sum, (_, field)| {
                hash((sum, kind(field, depth + 1)))
            })
        }
        _ => 0,
    }
}

impl Places {
    fn is_open_to(&self, rank: Rank) -> bool {
        self.worst.is_none_or(|worst| rank < worst)
    }

    /// Returns whether it got a place that no equal rank had.
    fn admit(&mut self, rank: Rank) -> bool {
        let is_admitted = self.is_open_to(rank) && self.ranks.insert(rank);
        if self.ranks.len() > PLACES {
            self.ranks.pop_last();
        }
        self.worst = self
            .ranks
            .last()
            .copied()
            .filter(|_| self.ranks.len() == PLACES);
        is_admitted
    }
}

impl Shortlist {
    /// `None` if it has no chance. Most calls have none for most goals, which then need not be checked.
    pub fn enter(
        &mut self,
        service: &mut Service,
        call: &Call,
        traced: &Traced,
    ) -> Option<Contender> {
        let lists = self.0.entry(traced.function).or_default();
        lists
            .by_goal
            .resize_with(service.goals.all.len(), Places::default);
        let (size, hash) = (
            traced.trace.len() + call.args.iter().map(size).sum::<usize>(),
            Fingerprint::of(call).input,
        );
        let outcome = match &call.outcome {
            Outcome::Returned(result) => kind(result, 0) % MOST_KINDS,
            Outcome::Panicked(_) | Outcome::Unseen => u64::MAX,
        };
        let goals = service.goals_met(call, traced, &|goal| {
            lists.by_goal[goal as usize].is_open_to((1, size, hash))
        });
        let has_chance = !goals.is_empty()
            || lists
                .by_outcome
                .entry(outcome)
                .or_default()
                .is_open_to((1, size, hash));
        has_chance.then_some(Contender {
            function: traced.function,
            goals,
            outcome,
            size,
            hash,
        })
    }

    /// Whether it is among the simplest so far. `depth` calls lead up to it, itself included.
    pub fn admits(&mut self, contender: &Contender, depth: usize) -> bool {
        let (lists, rank) = (
            self.0.entry(contender.function).or_default(),
            contender.rank(depth),
        );
        let mut is_admitted = lists
            .by_outcome
            .entry(contender.outcome)
            .or_default()
            .admit(rank);
        for &goal in &contender.goals {
            is_admitted |= lists.by_goal[goal as usize].admit(rank);
        }
        is_admitted
    }

    /// Whether it has or shares a place now. At the end, that does not depend on the order of the calls.
    pub fn holds(&self, contender: &Contender, depth: usize) -> bool {
        let (lists, rank) = (&self.0[&contender.function], contender.rank(depth));
        let by_goal = contender
            .goals
            .iter()
            .map(|&goal| &lists.by_goal[goal as usize]);
        by_goal
            .chain(lists.by_outcome.get(&contender.outcome))
            .any(|places| places.ranks.contains(&rank))
    }
}

#[test]
fn the_same_calls_hold_a_place_in_whatever_order_they_came() {
    let contender = |size| Contender {
        function: 0,
        goals: Vec::new(),
        outcome: 0,
        size,
        hash: 0,
    };
    let mut sizes = Vec::from_iter((0..50).chain(0..50));
    for seed in 0..10 {
        fastrand::Rng::with_seed(seed).shuffle(&mut sizes);
        let mut shortlist = Shortlist::default();
        sizes
            .iter()
            .for_each(|&size| _ = shortlist.admits(&contender(size), 1));
        let held = (0..50).filter(|&size| shortlist.holds(&contender(size), 1));
        assert_eq!(Vec::from_iter(held), Vec::from_iter(0..PLACES));
    }
}
