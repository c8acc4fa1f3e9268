//! Whether an invariant that holds could have held by luck.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use selftest::model::{Datum, Family, Hop, Op, Proposal, Root, Row, Term, Variables};
use selftest::value::Value;

use super::sample::Evidence;
use crate::select::feature::hash;

/// How likely luck may be, for an invariant over one variable.
const LUCK: f64 = 0.01;
/// The same for all the relations at one point together.
const LUCK_OF_RELATIONS: f64 = 0.005;
/// Further calls pass a bound that this many are on about one time in 2⁵.
const HITS_ON_BOUND: f64 = 5.0;
/// Each choice of a `matches!` must have come this often.
const HITS_ON_CHOICE: usize = 3;
/// How many distinct values it takes to show a sign, or the least of some lists.
const VALUES_FOR_SIGN: usize = 24;
/// The same values count this often at most, however the other arguments vary.
const MOST_ECHOES: usize = 4;
const MOST_SHUFFLES: usize = 4_000;

pub struct Judge<'j> {
    evidence: &'j Evidence<'j>,
    variables: &'j Variables,
    /// How many variables were tried, since more of them give luck more chances.
    tried: usize,
    /// For each argument that is an object, a hash of it in each training row.
    objects: BTreeMap<Root, Vec<u64>>,
}

/// The values that something took, each with the number of draws that gave it.
struct Draws(BTreeMap<Value, usize>);

impl<'j> Judge<'j> {
    pub fn new(evidence: &'j Evidence<'j>, variables: &'j Variables, tried: usize) -> Judge<'j> {
        let mut parts: BTreeMap<Root, Vec<usize>> = BTreeMap::new();
        for (position, variable) in variables.all.iter().enumerate() {
            if let Some(root @ Root::Argument(_)) = variable.root {
                parts.entry(root).or_default().push(position);
            }
        }
        // A newtype is only its value.
        parts.retain(|_, parts| {
            let fields = parts.iter().filter(|&&part| {
                matches!(
                    variables.all[part].path.last(),
                    Some(Hop::Field(_) | Hop::Each(_))
                )
            });
            fields.count() > 1 || variables.all[parts[0]].name == "self"
        });
        let states = |parts: Vec<usize>| {
            evidence
                .training
                .iter()
                .map(|row| hash(cells(row, &parts)))
                .collect()
        };
        let objects = parts.into_iter().map(|(root, parts)| (root, states(parts)));
        Judge {
            evidence,
            variables,
            tried,
            objects: objects.collect(),
        }
    }

    pub fn believes(&self, Proposal { family, term }: &Proposal) -> bool {
        let (Term::Apply(op, operands), involved) = (term, term.variables()) else {
            return false;
        };
        let rows = self.rows_for(term, &involved);
        let is_of_one = matches!(
            family,
            Family::OneOf
                | Family::Bound
                | Family::Sign
                | Family::NonZero
                | Family::Residue
                | Family::MissingResidue
        );
        let is_telling = match (op, &operands[..]) {
            (Op::All, [list, fact]) => Draws::of_items(list, &rows).bear_out(*family, fact, 1.0, 0),
            (_, [list]) if *family == Family::Order => is_order_telling(*op, list, &rows),
            (_, [subject, rest @ ..]) if is_of_one => {
                let subject = match subject {
                    Term::Apply(Op::Remainder | Op::Modulo, operands) => &operands[0],
                    other => other,
                };
                let draws = Draws::of(subject, &rows);
                let hits = match (subject, rest) {
                    (Term::Variable(variable), [Term::Constant(bound)]) => {
                        let is_input =
                            matches!(self.variables.all[*variable].root, Some(Root::Argument(_)));
                        let is_dense = (1.0..=2.0 * draws.0.len() as f64).contains(&draws.width());
                        Datum::of(bound).map_or(0, |bound| {
                            self.evidence.hits(*variable, bound, is_input && is_dense)
                        })
                    }
                    _ => 0,
                };
                draws.bear_out(*family, term, self.evidence.scale, hits)
            }
            _ => true,
        };
        is_telling
            && (involved.len() == 1 || self.survives_shuffling(*family, term, &involved, &rows))
    }

    /// The training rows that the term applies to. Many calls on an object that stays as it is
    /// show that object once.
    fn rows_for(&self, term: &Term, involved: &[usize]) -> Vec<&'j Row> {
        let states = involved
            .iter()
            .map(|&variable| self.objects.get(&self.variables.all[variable].root?));
        let (states, mut seen) = (states.collect::<Option<Vec<_>>>(), BTreeSet::new());
        let mut is_new = |row: usize| {
            states.as_ref().is_none_or(|states| {
                seen.insert(states.iter().map(|state| state[row]).collect::<Vec<_>>())
            })
        };
        let rows = self.evidence.training.iter().enumerate();
        rows.filter(|(position, row)| term.holds(row).is_ok() && is_new(*position))
            .map(|(_, row)| *row)
            .collect()
    }

    /// A relation is luck if it also holds when each variable is taken from another call. That is
    /// how `x < y` goes when all `x` are small and all `y` large.
    fn survives_shuffling(
        &self,
        family: Family,
        term: &Term,
        involved: &[usize],
        rows: &[&Row],
    ) -> bool {
        let mut echoes: HashMap<u64, usize> = HashMap::new();
        for row in rows {
            *echoes.entry(hash(cells(row, involved))).or_default() += 1;
        }
        // Some points are spent on choosing the line or the plane.
        let spent = match family {
            Family::Line => 2,
            Family::Plane => 3,
            _ => 0,
        };
        if echoes.len() < (spent + 3).min(2 * spent + 2) {
            return false;
        }
        let draws = echoes
            .values()
            .map(|count| MOST_ECHOES.min(*count))
            .sum::<usize>()
            - spent;
        let shuffles = (8 * rows.len()).min(MOST_SHUFFLES);
        let (mut mixed, mut failures) = (vec![None; self.variables.all.len()], 0.0);
        let mut rng = fastrand::Rng::with_seed(0);
        for _ in 0..shuffles {
            for &variable in involved {
                mixed[variable].clone_from(&rows[rng.usize(..rows.len())][variable]);
            }
            failures += f64::from(u8::from(term.holds(&mixed) != Ok(true)));
        }
        // Two standard errors below what was counted.
        let failing = (failures
            - 2.0 * (failures * (1.0 - failures / shuffles as f64) + 1.0).sqrt())
            / shuffles as f64;
        let chances = (0..involved.len())
            .map(|chosen| self.tried.saturating_sub(chosen).max(1))
            .product::<usize>();
        (1.0 - failing.max(0.0)).powi(draws as i32) * chances as f64 <= LUCK_OF_RELATIONS
    }
}

fn cells<'r>(row: &'r Row, variables: &[usize]) -> Vec<Option<&'r Value>> {
    variables
        .iter()
        .map(|&variable| row.get(variable)?.as_ref())
        .collect()
}

fn lists<'r>(list: &'r Term, rows: &[&'r Row]) -> BTreeSet<&'r [Value]> {
    let lists = rows.iter().filter_map(|row| match list.value(row) {
        Ok(Datum::List(items)) => Some(items),
        _ => None,
    });
    lists.collect()
}

/// A list that grows shows its earlier neighbours again, so each pair counts once.
fn is_order_telling(op: Op, list: &Term, rows: &[&Row]) -> bool {
    let lists = lists(list, rows);
    let neighbours: BTreeSet<(usize, &[Value])> = lists
        .iter()
        .flat_map(|items| items.windows(2).enumerate())
        .collect();
    let longer = lists.iter().filter(|items| items.len() > 1).count();
    let coin_tosses = match op {
        Op::Uniform => {
            let items: BTreeSet<&Value> = neighbours.iter().map(|(_, pair)| &pair[0]).collect();
            if items.len() > 1 { neighbours.len() } else { 0 }
        }
        _ => neighbours
            .iter()
            .filter(|(_, pair)| pair[0] != pair[1])
            .count(),
    };
    longer >= 2 * HITS_ON_CHOICE && 0.5_f64.powi(coin_tosses as i32) <= LUCK * LUCK
}

impl Draws {
    fn of(subject: &Term, rows: &[&Row]) -> Draws {
        let mut counts = BTreeMap::new();
        for row in rows {
            if let Ok(value) = subject.value(row) {
                *counts.entry(value.to_value()).or_default() += 1;
            }
        }
        Draws(counts)
    }

    /// A list that grows shows its earlier items again, so an item counts once for the list up to it.
    fn of_items(list: &Term, rows: &[&Row]) -> Draws {
        let lists = lists(list, rows);
        let (mut seen, mut counts) = (BTreeSet::new(), BTreeMap::new());
        for items in lists.iter().filter(|_| lists.len() >= 2 * HITS_ON_CHOICE) {
            let mut prefix = 0;
            for item in *items {
                prefix = hash((prefix, item));
                *counts.entry(item.clone()).or_default() += usize::from(seen.insert(prefix));
            }
        }
        Draws(counts)
    }

    fn integers(&self) -> impl Iterator<Item = (f64, usize)> {
        self.0
            .iter()
            .filter_map(|(value, count)| Some((Datum::of(value).ok()?.integer()? as f64, *count)))
    }

    /// From the least integer to the greatest. Zero if they are not integers.
    fn width(&self) -> f64 {
        let ends = self.integers().next().zip(self.integers().last());
        ends.map_or(0.0, |(least, greatest)| greatest.0 - least.0 + 1.0)
    }

    /// `hits` is how many draws are known to be on the bound, though the sample may lack them.
    fn bear_out(&self, family: Family, fact: &Term, scale: f64, hits: usize) -> bool {
        let Term::Apply(_, operands) = fact else {
            return false;
        };
        let (total, distinct) = (self.0.values().sum::<usize>(), self.0.len());
        let modulus = match &operands[0] {
            Term::Apply(Op::Remainder | Op::Modulo, operands) => {
                operands[1].value(&[]).ok().and_then(Datum::number)
            }
            _ => None,
        };
        match (family, modulus, operands.last()) {
            // As if the other values together were half as likely as one of these.
            (Family::OneOf, ..) => {
                let stays = 1.0 - 1.0 / (2 * distinct + 2) as f64;
                self.0.values().all(|count| *count >= HITS_ON_CHOICE)
                    && stays.powi(total as i32) <= LUCK
            }
            (Family::Bound, _, Some(Term::Constant(bound))) => {
                let hits = hits.max(self.0.get(bound).copied().unwrap_or(0)) as f64;
                // Where the values are spread evenly, the one beyond the bound was as likely as any.
                let even_share = if self.width() > 0.0 {
                    total as f64 * scale / self.width()
                } else {
                    0.0
                };
                let fewest = if matches!(bound, Value::Seq(_)) {
                    VALUES_FOR_SIGN
                } else {
                    4
                };
                distinct >= fewest && hits.max(even_share.min(2.5 * hits)) >= HITS_ON_BOUND
            }
            (Family::Sign, ..) => distinct >= VALUES_FOR_SIGN,
            (Family::NonZero, ..) => {
                let reach = (self.width() / 8.0).max(2.0).floor();
                let near = |side: f64| {
                    self.integers()
                        .filter(|(value, _)| (0.0..=reach).contains(&(value * side)))
                        .map(|(_, count)| count)
                        .sum::<usize>()
                };
                let expected_zeros = near(-1.0).min(near(1.0)) as f64 * scale / reach;
                let holes = (self.width() - distinct as f64) / self.width();
                (-expected_zeros).exp().min(holes) <= LUCK
            }
            (Family::Residue, Some(modulus), _) => {
                distinct > 4 && modulus.powi(2 - distinct as i32) <= LUCK * LUCK * 10.0
            }
            (Family::MissingResidue, Some(modulus), _) => {
                self.width() >= 3.0 * modulus
                    && modulus * (1.0 - 1.0 / modulus).powi(distinct as i32) <= LUCK / 10.0
            }
            _ => false,
        }
    }
}
