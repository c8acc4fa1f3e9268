//! What stands in for a circuit that would be too large: only the largest terms of its sum.
//!
//! A term is one explanation: which of the action types in the clauses are faulty, and how much.
//! Each has its exact weight. Faults are few, so a few terms have nearly all of the total.

use std::collections::{BTreeMap, BinaryHeap};

use super::network::{Clause, DEGREES, LEAK, lineage};
use super::tree::{Posteriors, Tree};
use super::wide::Wide;

/// An explanation is dropped if the best is over 2 to this power times as likely.
const NEGLIGIBLE: f64 = 24.0;
const FEWEST_EXPANSIONS: usize = 16;

/// An action type and its degree.
type Fault = (usize, usize);

/// The position of a clause, and for each degree the chance that one type's actions in it all escape.
type Use = (usize, [f64; DEGREES]);

struct Explanation {
    faults: Vec<Fault>,
    /// The parts above them, each once.
    above: Vec<usize>,
    /// The likelihood of the clauses, given these faults.
    likelihood: Wide,
}

pub struct Shortlist {
    explanations: Vec<Explanation>,
    /// Tells of each part whether it is an action type that a clause has.
    is_involved: Vec<bool>,
}

/// What each part multiplies the weight of an explanation by, if it is in it.
struct Odds<'a> {
    tree: &'a Tree,
    faulty: Vec<Wide>,
}

impl Odds<'_> {
    fn new<'a>(tree: &'a Tree, is_involved: &[bool]) -> Odds<'a> {
        let faulty = tree.up(|part, sound, faulty| match is_involved.get(part) {
            Some(true) => sound,
            _ => sound + faulty,
        });
        Odds { tree, faulty }
    }

    fn of_fault(&self, (part, degree): Fault) -> Wide {
        self.tree.degrees(part)[degree] / self.tree.sound(part)
    }

    fn of_part(&self, part: usize) -> Wide {
        self.faulty[part] / (self.tree.sound(part) + self.faulty[part])
    }

    fn weight(&self, explanation: &Explanation) -> Wide {
        let faults = explanation.faults.iter().map(|&fault| self.of_fault(fault));
        let above = explanation.above.iter().map(|&part| self.of_part(part));
        faults
            .chain(above)
            .fold(explanation.likelihood, |product, next| product * next)
    }
}

impl Explanation {
    fn new(tree: &Tree, faults: Vec<Fault>, likelihood: Wide) -> Explanation {
        let mut above = Vec::new();
        for part in faults
            .iter()
            .flat_map(|fault| lineage(&tree.parts, fault.0).skip(1))
        {
            if !above.contains(&part) {
                above.push(part);
            }
        }
        Explanation {
            faults,
            above,
            likelihood,
        }
    }
}

impl Shortlist {
    /// Weighing it takes about as long as a pass through a circuit of `limit` gates.
    pub fn search(tree: &Tree, clauses: &[Clause], limit: usize) -> Shortlist {
        let mut uses: Vec<Vec<Use>> = vec![Vec::new(); tree.parts.len()];
        for (at, clause) in clauses.iter().enumerate() {
            for &action in &clause.actions {
                let own = &mut uses[action.action_type];
                let before = own
                    .pop_if(|last| last.0 == at)
                    .map_or([1.0; DEGREES], |last| last.1);
                own.push((
                    at,
                    std::array::from_fn(|degree| before[degree] * action.escapes(degree)),
                ));
            }
        }
        let is_involved: Vec<bool> = uses.iter().map(|own| !own.is_empty()).collect();
        let effort = clauses.len() + DEGREES * uses.iter().map(Vec::len).sum::<usize>();
        let mut search = Search {
            odds: Odds::new(tree, &is_involved),
            clauses,
            uses,
            found: BTreeMap::new(),
            queue: BinaryHeap::new(),
            expanded: Vec::new(),
            best: f64::NEG_INFINITY,
        };
        search.run(FEWEST_EXPANSIONS.max(4 * limit / effort.max(1)));
        let mut ranked: BinaryHeap<_> = search
            .found
            .iter()
            .map(|(faults, found)| (rank(found.0), faults.clone()))
            .collect();
        let (mut explanations, mut size) = (Vec::new(), 0);
        while let Some((_, faults)) = ranked.pop() {
            let (weight, likelihood) = search.found[&faults];
            if !explanations.is_empty() && (size > limit / 4 || weight < search.best - NEGLIGIBLE) {
                break;
            }
            let explanation = Explanation::new(tree, faults, likelihood);
            size += 1 + explanation.faults.len() + explanation.above.len();
            explanations.push(explanation);
        }
        Shortlist {
            explanations,
            is_involved,
        }
    }

    pub fn posteriors(&self, tree: &Tree) -> Posteriors {
        let odds = Odds::new(tree, &self.is_involved);
        let weights = Vec::from_iter(self.explanations.iter().map(|one| odds.weight(one)));
        let total = weights.iter().fold(Wide::ZERO, |sum, &next| sum + next);
        let mut known = Posteriors::none(tree);
        for (explanation, weight) in self.explanations.iter().zip(weights) {
            let share = weight.of(total);
            for &(part, degree) in &explanation.faults {
                known.add(part, Some(degree), share);
            }
            explanation
                .above
                .iter()
                .for_each(|&part| known.add(part, None, share));
        }
        tree.down(&odds.faulty, known, |part| {
            self.is_involved.get(part) == Some(&true)
        })
    }
}

/// Best first: adds a fault while that helps, then tries each fault's removal and replacements.
struct Search<'a> {
    odds: Odds<'a>,
    clauses: &'a [Clause],
    /// The uses of each part.
    uses: Vec<Vec<Use>>,
    /// Each set of faults so far, with log2(weight) and its likelihood.
    found: BTreeMap<Vec<Fault>, (f64, Wide)>,
    queue: BinaryHeap<(i64, Vec<Fault>)>,
    /// The sets of faults that were expanded, in that order.
    expanded: Vec<Vec<Fault>>,
    best: f64,
}

/// A float has no order that a heap could use.
fn rank(weight: f64) -> i64 {
    (weight * 1e6) as i64
}

impl Search<'_> {
    fn run(&mut self, mut expansions: usize) {
        self.expand(Vec::new());
        while let Some((_, faults)) = self.queue.pop() {
            let best = self.best;
            if self.found[&faults].0 < best - NEGLIGIBLE {
                break;
            }
            let before = self.expanded.len();
            self.expand(faults.clone());
            if self.best > best {
                continue;
            }
            for at in 0..faults.len() {
                self.expand([&faults[..at], &faults[at + 1..]].concat());
            }
            expansions = expansions.saturating_sub(self.expanded.len() - before);
            if expansions == 0 && self.best <= best {
                break;
            }
        }
    }

    /// Weighs these faults, and them with any one more.
    fn expand(&mut self, faults: Vec<Fault>) {
        let Err(at) = self.expanded.binary_search(&faults) else {
            return;
        };
        self.expanded.insert(at, faults.clone());
        let mut passing = vec![1.0 - LEAK; self.clauses.len()];
        for (part, degree) in &faults {
            for (clause, escapes) in &self.uses[*part] {
                passing[*clause] *= escapes[*degree];
            }
        }
        let clauses = self.clauses;
        let given = |clause: usize, passing: f64| clauses[clause].likelihood.given(passing);
        let likelihood = (passing.iter().enumerate())
            .fold(Wide::ONE, |product, (clause, &passing)| {
                product * given(clause, passing).into()
            });
        let own = Explanation::new(self.odds.tree, faults, likelihood);
        let weight = self.odds.weight(&own);
        let mut weighed = vec![(None, weight.log2(), likelihood)];
        for (part, uses) in self.uses.iter().enumerate() {
            if uses.is_empty() || own.faults.iter().any(|fault| fault.0 == part) {
                continue;
            }
            let new_above = lineage(&self.odds.tree.parts, part)
                .skip(1)
                .filter(|above| !own.above.contains(above));
            let weight =
                new_above.fold(weight, |product, above| product * self.odds.of_part(above));
            for degree in 0..DEGREES {
                let gain = uses.iter().fold(Wide::ONE, |product, &(clause, escapes)| {
                    let before = passing[clause];
                    product
                        * (given(clause, before * escapes[degree]) / given(clause, before)).into()
                });
                let weight = weight * gain * self.odds.of_fault((part, degree));
                weighed.push((Some((part, degree)), weight.log2(), likelihood * gain));
            }
        }
        self.best = weighed
            .iter()
            .fold(self.best, |best, next| best.max(next.1));
        weighed.retain(|(_, weight, _)| *weight >= self.best - NEGLIGIBLE);
        for (added, weight, likelihood) in weighed {
            let mut faults = own.faults.clone();
            if let Some(added) = added {
                faults.insert(faults.partition_point(|fault| *fault < added), added);
            }
            if self
                .found
                .insert(faults.clone(), (weight, likelihood))
                .is_none()
            {
                self.queue.push((rank(weight), faults));
            }
        }
    }
}
