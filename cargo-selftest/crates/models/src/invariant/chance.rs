//! Whether an invariant that holds could have held by luck.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use selftest::model::{Datum, Family, Hop, Op, Proposal, Root, Row, Term, Variables};
use selftest::value::Value;
use selftest_base::hash::hash;

use super::sample::Evidence;

/// How likely luck may be, for an invariant over one variable.
const LUCK: f64 = 0.01;
/// How likely luck may be, for all the relations at one point together.
const LUCK_OF_RELATIONS: f64 = 0.01;
/// How likely luck may be, for a relation that the names suggest: `result.id == id`, or a field
/// before and after.
const LUCK_OF_NAMESAKES: f64 = 0.05;
/// How many distinct inputs it takes to show that a call always succeeds, or always says yes.
const DRAWS_FOR_OUTCOME: f64 = 1_000.0;
/// How many calls must be exactly on a bound. Further calls then pass it about one time in 2⁵.
const HITS_ON_BOUND: f64 = 5.0;
/// Lengths have long tails, so a bound on one takes this many times more.
const TAIL_OF_LENGTHS: f64 = 4.0;
/// Each choice of a `matches!` must have come this often.
const HITS_ON_CHOICE: usize = 3;
/// How many distinct values it takes to show a sign, or the least of some lists.
const VALUES_FOR_SIGN: usize = 24;
/// The same values count this often at most, however the other arguments vary.
const MOST_REPEATS: usize = 4;
const FEWEST_SHUFFLES: usize = 400;
const MOST_SHUFFLES: usize = 4_000;

pub struct Judge<'j> {
    evidence: &'j Evidence<'j>,
    variables: &'j Variables,
    /// The name of its function.
    service: &'j str,
    /// For each variable, how many of its kind could have been related to it, since each gives luck a chance.
    rivals: Vec<usize>,
    /// For each argument that is an object, a hash of it in each training row.
    objects: BTreeMap<Root, Vec<u64>>,
}

/// The values that something took, each with the number of draws that gave it.
struct Draws(BTreeMap<Value, usize>);

impl<'j> Judge<'j> {
    pub fn new(
        evidence: &'j Evidence<'j>,
        variables: &'j Variables,
        service: &'j str,
    ) -> Judge<'j> {
        let mut parts: BTreeMap<Root, Vec<usize>> = BTreeMap::new();
        for (position, variable) in variables.all.iter().enumerate() {
            if let Some(root @ Root::Argument(_)) = variable.root {
                parts.entry(root).or_default().push(position);
            }
        }
        // A newtype is only its value.
        parts.retain(|_, parts| {
            let hops = parts.iter().map(|&part| variables.all[part].path.last());
            let fields = hops.filter(|hop| matches!(hop, Some(Hop::Field(_) | Hop::Each(_))));
            fields.count() > 1 || variables.all[parts[0]].name == "self"
        });
        let states = |parts: Vec<usize>| {
            let rows = evidence.training.iter();
            rows.map(|row| hash(cells(row, &parts))).collect()
        };
        let objects = parts.into_iter().map(|(root, parts)| (root, states(parts)));
        Judge {
            evidence,
            variables,
            service,
            rivals: rivals(evidence, variables),
            objects: objects.collect(),
        }
    }

    pub fn believes(&self, Proposal { family, term }: &Proposal) -> bool {
        let (Term::Apply(op, operands), involved) = (term, term.variables()) else {
            return false;
        };
        let rows = self.rows_for(term, &involved);
        if *family == Family::Unchanged {
            // `P(luck) = 0.5^calls`, as if each call had tossed a coin for whether to change it.
            let coins = 0.5_f64.powi(rows.len() as i32);
            return coins.min(self.luck_of_relation(*family, term, &involved, &rows))
                <= LUCK_OF_NAMESAKES;
        }
        if *family == Family::OneOf && self.denies_an_outcome(*op, operands) {
            return rows.len() as f64 * self.evidence.scale >= DRAWS_FOR_OUTCOME;
        }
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
            (Op::All, [list, fact]) => {
                Draws::of_items(list, &rows).rule_out_luck(*family, fact, 1.0, (0, 1.0))
            }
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
                let is_length = self.variables.all[involved[0]].path.last() == Some(&Hop::Length);
                let tail = if is_length { TAIL_OF_LENGTHS } else { 1.0 };
                draws.rule_out_luck(*family, term, self.evidence.scale, (hits, tail))
            }
            _ => true,
        };
        is_telling
            && (involved.len() == 1
                || self.luck_of_relation(*family, term, &involved, &rows)
                    <= self.allowance(*family, &involved))
    }

    /// A signature that allows for failure, or for either answer, is evidence that both occur.
    fn denies_an_outcome(&self, op: Op, operands: &[Term]) -> bool {
        let is_result = matches!(operands[0], Term::Variable(variable) if self.variables.all[variable].name == "result");
        is_result
            && (matches!(op, Op::IsOk | Op::IsErr | Op::IsSome)
                || matches!(operands[1..], [Term::Constant(Value::Bool(_))]))
    }

    /// The more relations of a kind there are to try, the less luck each is allowed.
    fn allowance(&self, family: Family, involved: &[usize]) -> f64 {
        let is_output =
            |variable: usize| !matches!(self.variables.all[variable].root, Some(Root::Argument(_)));
        let last_name =
            |variable: usize| match self.variables.all[variable].name.trim_end_matches('?') {
                "result" => self.service,
                name => name
                    .strip_suffix(".len()")
                    .map_or(name.rsplit('.').next().unwrap_or(name), |_| "len"),
            };
        match *involved {
            [output, input]
                if family == Family::Equality
                    && is_output(output)
                    && last_name(output) == last_name(input) =>
            {
                LUCK_OF_NAMESAKES
            }
            [after, before]
                if family == Family::Line && self.variables.before(after) == Some(before) =>
            {
                LUCK_OF_NAMESAKES
            }
            [output, _] if family == Family::Equality && is_output(output) => {
                LUCK / self.rivals[output] as f64
            }
            _ => {
                let orders: usize = (1..=involved.len()).product();
                let tuples: usize = involved.iter().map(|&one| self.rivals[one]).product();
                LUCK_OF_RELATIONS / (tuples / orders).max(1) as f64
            }
        }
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

    /// How likely the relation would have held, had each variable been taken from another call.
    /// `x < y` is sure to when all `x` are small and all `y` large.
    fn luck_of_relation(
        &self,
        family: Family,
        term: &Term,
        involved: &[usize],
        rows: &[&Row],
    ) -> f64 {
        let repeats = rows.iter().counts_by(|row| hash(cells(row, involved)));
        // Some points are spent on choosing the line or the plane.
        let spent = match family {
            Family::Line => 2,
            Family::Plane => 3,
            _ => 0,
        };
        if repeats.len() < (spent + 3).min(2 * spent + 2) {
            return 1.0;
        }
        let draws = repeats.values().map(|count| MOST_REPEATS.min(*count));
        let draws = draws.sum::<usize>() - spent;
        let shuffles = (8 * rows.len()).clamp(FEWEST_SHUFFLES, MOST_SHUFFLES);
        let (mut mixed, mut failures) = (vec![None; self.variables.all.len()], 0.0);
        let mut rng = fastrand::Rng::with_seed(0);
        for _ in 0..shuffles {
            for &variable in involved {
                mixed[variable].clone_from(&rows[rng.usize(..rows.len())][variable]);
            }
            failures += f64::from(u8::from(term.holds(&mixed) != Ok(true)));
        }
        // The share that failed, less two standard errors: `(f - 2 * sqrt(f * (1 - f / n) + 1)) / n`.
        let failing = (failures
            - 2.0 * (failures * (1.0 - failures / shuffles as f64) + 1.0).sqrt())
            / shuffles as f64;
        (1.0 - failing.max(0.0)).powi(draws as i32)
    }
}

/// Variables that never vary are related to none, and those that are always equal count as one.
fn rivals(evidence: &Evidence, variables: &Variables) -> Vec<usize> {
    let column = |variable: usize| -> Vec<Option<&Value>> {
        let rows = evidence.training.iter();
        rows.map(|row| row.get(variable)?.as_ref()).collect()
    };
    let kind = |column: &[Option<&Value>]| {
        let first = column.iter().find_map(|cell| *cell);
        first.map(std::mem::discriminant)
    };
    let columns: Vec<_> = (0..variables.all.len()).map(column).collect();
    let varying: BTreeSet<_> = columns
        .iter()
        .filter(|column| !column.iter().flatten().all_equal())
        .collect();
    let alike = |column: &Vec<_>| {
        let alike = varying.iter().filter(|other| kind(other) == kind(column));
        alike.count().max(2)
    };
    columns.iter().map(alike).collect()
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
        let values = rows.iter().flat_map(|row| subject.value(row));
        Draws(BTreeMap::from_iter(
            values.counts_by(|value| value.to_value()),
        ))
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
    /// It takes `tail` times more of them than usual.
    fn rule_out_luck(
        &self,
        family: Family,
        fact: &Term,
        scale: f64,
        (hits, tail): (usize, f64),
    ) -> bool {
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
                // A value that stands apart from the rest is a stray, unless much is piled on it.
                let mut inwards = self.integers().map(|(value, _)| value).collect::<Vec<_>>();
                if self.0.keys().next_back() == Some(bound) {
                    inwards.reverse();
                }
                let is_stray = matches!(inwards[..], [edge, next, ..] if (edge - next).abs() > 2.0 * self.width() / distinct as f64)
                    && hits * 4.0 < total as f64
                    && scale == 1.0;
                distinct >= fewest
                    && !is_stray
                    && hits.max(even_share.min(2.5 * hits)) >= HITS_ON_BOUND * tail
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
