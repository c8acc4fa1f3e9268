//! Tries the scenarios on the seeded faults, and adds those that catch more.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use selftest_base::text::plural;
use selftest_cases::suite::scenario::How;
use selftest_source::mutants::MutantId;
use std::cmp::Reverse;

use super::vary;
use super::{Candidate, Inputs, in_parallel, shrink};

/// So many survivors are worked on at once. What those add to the suite is then tried on the next.
const AT_ONCE: usize = 12;

/// How many scenarios a fault is tried on: of the suite, of the others, and made up for it.
/// A server takes far longer to start than a command does to run.
const TRIES_FOR_SERVERS: [usize; 3] = [6, 4, 0];
const TRIES_FOR_COMMANDS: [usize; 3] = [30, 30, 24];

fn catches(inputs: Inputs, candidate: &Candidate, mutant: MutantId) -> bool {
    let how = How::Mutated {
        mutant,
        usual: candidate.played.took,
    };
    // Most trials change nothing, and then the scenario needs no expected results yet.
    if candidate.draft.scenario.is_command() && !candidate.has_expected() {
        let played = inputs.player.play(&candidate.draft.scenario, how);
        if played.problem.is_none() && played.outcomes == candidate.played.outcomes {
            return false;
        }
    }
    let expected = candidate.expected(inputs.player).as_ref();
    expected.is_ok_and(|it| !inputs.player.play(&it.scenario, how).meets(&it.scenario))
}

/// The likeliest of these to show the mutant. Those that get to it in their target come first, and
/// scenarios that run alike only once.
fn likeliest(
    inputs: Inputs,
    pool: &[Candidate],
    among: impl Iterator<Item = usize>,
    mutant: MutantId,
) -> Vec<usize> {
    let meeting =
        among.filter_map(|at| Some((pool[at].meets(&inputs.mutants[mutant as usize])?, at)));
    // A route is passed as the server starts, and shows only in the requests that it names.
    let naming = |at: usize| {
        let words = pool[at]
            .draft
            .service
            .split('/')
            .skip(1)
            .filter(|it| !it.starts_with('{'));
        let named = words.map(|word| {
            inputs.mutants[mutant as usize]
                .change
                .contains(&format!("/{word}"))
                .then_some(1)
        });
        named.sum::<Option<usize>>().unwrap_or(0)
    };
    let breadth = |at: usize| {
        pool[at]
            .played
            .passed
            .get(pool[at].draft.scenario.target)
            .map(|it| it.len())
    };
    let is_server = |at: usize| !pool[at].draft.scenario.is_command();
    let meeting = meeting.sorted_by_key(|(_, at)| Reverse(breadth(*at).filter(|_| is_server(*at))));
    // Several flags may share a parser, and only one of them show what it gave. The last is the one that was varied.
    let last_flag = |at: usize| {
        let args = pool[at].draft.scenario.launch.args.iter();
        let mut flags = args.filter(|arg| !is_server(at) && arg.starts_with('-'));
        flags.next_back()?.split('=').next()
    };
    let mut seen = BTreeMap::<_, usize>::new();
    let ranked = meeting.map(|(distance, at)| {
        let count = seen
            .entry((
                &pool[at].draft.service,
                pool[at].status(),
                distance,
                last_flag(at),
            ))
            .or_default();
        *count += 1;
        (
            (
                Reverse(naming(at)),
                distance > 0,
                *count / 2,
                !pool[at].succeeds() && is_server(at),
            ),
            at,
        )
    });
    let ranked = ranked.sorted_by_key(|(rank, _)| *rank).map(|(_, at)| at);
    ranked
        .unique_by(|at| {
            selftest_base::hash::hash((&pool[*at].played.passed, pool[*at].shape(), last_flag(*at)))
        })
        .take(64)
        .collect()
}

enum Catcher {
    Known(usize),
    New(Box<Candidate>),
}

/// Returns the position in the pool of a scenario that catches each fault, where there is one.
pub fn hunt(
    inputs: Inputs,
    pool: &mut Vec<Candidate>,
    kept: &mut Vec<usize>,
) -> BTreeMap<MutantId, usize> {
    let reached = BTreeSet::from_iter(pool.iter().flat_map(|it| it.reached(inputs.mutants)));
    let reached = Vec::from_iter(
        reached
            .into_iter()
            .filter(|id| !inputs.mutants[*id as usize].is_withdrawn),
    );
    let tries = |candidate: &Candidate| match candidate.draft.scenario.is_command() {
        true => TRIES_FOR_COMMANDS,
        false => TRIES_FOR_SERVERS,
    };
    let first = |pool: &[Candidate], among: Vec<usize>, mutant, stage: usize| {
        let likeliest = likeliest(inputs, pool, among.into_iter(), mutant)
            .into_iter()
            .enumerate();
        let mut tried = likeliest
            .filter(|(rank, at)| *rank < tries(&pool[*at])[stage])
            .map(|(_, at)| at);
        tried.find(|at| catches(inputs, &pool[*at], mutant))
    };
    inputs
        .progress
        .begin("Trying", plural(reached.len(), "seeded fault"));
    let found = in_parallel(&reached, Some(inputs.progress), |id| {
        first(pool, kept.clone(), *id, 0)
    });
    let mut catchers = BTreeMap::from_iter(
        reached
            .iter()
            .zip(found)
            .filter_map(|(id, at)| Some((*id, at?))),
    );

    let survivors = Vec::from_iter(reached.into_iter().filter(|id| !catchers.contains_key(id)));
    inputs
        .progress
        .begin("Hunting", plural(survivors.len(), "survivor"));
    let (settled, ingredients) = (kept.len(), vary::Ingredients::of(inputs, pool));
    for (round, some) in survivors.chunks(AT_ONCE).enumerate() {
        inputs
            .progress
            .advance((round * AT_ONCE) as f64 / survivors.len() as f64);
        let found = in_parallel(some, None, |&id| {
            let others = Vec::from_iter((0..pool.len()).filter(|at| !kept.contains(at)));
            let known =
                first(pool, kept[settled..].to_vec(), id, 0).or_else(|| first(pool, others, id, 1));
            known.map(Catcher::Known).or_else(|| {
                let parents = likeliest(
                    inputs,
                    pool,
                    (0..pool.len()).filter(|_| inputs.explores),
                    id,
                );
                let mut rng = fastrand::Rng::with_seed(inputs.seed ^ u64::from(id));
                let count = parents.first().map_or(0, |at| tries(&pool[*at])[2]);
                let drafts = (0..count).filter_map(|_| {
                    ingredients.changed(&pool[*rng.choice(&parents)?].draft, &mut rng)
                });
                let mut tried = drafts.map(|draft| Candidate::play(inputs.player, draft));
                let is_fit = |it: &Candidate| {
                    it.is_sound()
                        && it.is_readable()
                        && it.finding().is_none()
                        && it.meets(&inputs.mutants[id as usize]).is_some()
                };
                tried
                    .find(|it| is_fit(it) && catches(inputs, it, id))
                    .map(|it| Catcher::New(Box::new(it)))
            })
        });
        let before = kept.len();
        for (&id, catcher) in some.iter().zip(found) {
            let Some(catcher) = catcher else { continue };
            // Neighbouring faults often fall to one scenario.
            let at = first(pool, kept[before..].to_vec(), id, 0).unwrap_or_else(|| match catcher {
                Catcher::Known(at) if kept.contains(&at) || !pool[at].is_made_up_command() => at,
                catcher => {
                    let found = match catcher {
                        Catcher::Known(at) => {
                            Candidate::new(pool[at].draft.clone(), pool[at].played.clone())
                        }
                        Catcher::New(found) => *found,
                    };
                    let is_as_good = |old: &Candidate, new: &Candidate| {
                        old.status() == new.status() && catches(inputs, new, id)
                    };
                    pool.push(shrink::by(inputs.player, found, &is_as_good));
                    pool.len() - 1
                }
            });
            kept.extend((!kept.contains(&at)).then_some(at));
            catchers.insert(id, at);
        }
    }
    catchers
}
