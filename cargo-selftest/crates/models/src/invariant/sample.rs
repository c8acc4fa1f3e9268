//! A bounded sample of the distinct inputs at one point.
//!
//! It keeps the inputs with the smallest hashes, so it is the same in whatever order they come, and
//! the largest of those hashes tells how many distinct inputs there were.

use std::cmp::Ordering;
use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use selftest::model::{Datum, Fingerprint, Gap, Row, Term};
use selftest::value::Value;

const MOST_ROWS: usize = 1_024;
/// Of the sampled inputs, every so many is held back.
const HELD_BACK: usize = 5;
/// With fewer distinct inputs than this, nothing is stated.
const FEWEST_INPUTS: usize = HELD_BACK;
/// How many inputs on a variable's least or greatest value are counted.
const MOST_HITS: usize = 16;
/// Once nearly every input has come this often, the calls have run out of inputs. Then a repeat is
/// a draw that could have passed a bound and did not.
const EXHAUSTED_AT: usize = 4;
const FEWEST_TO_EXHAUST: usize = 8;

const OUTWARDS: [Ordering; 2] = [Ordering::Less, Ordering::Greater];

#[derive(Clone)]
struct Entry {
    row: Row,
    output: u64,
    calls: usize,
}

/// The least or the greatest value of a variable in all the calls, which a sample may well miss.
#[derive(Clone)]
struct Extreme {
    row: Row,
    inputs: BTreeSet<u64>,
    calls: usize,
}

#[derive(Clone, Default)]
pub struct Sample {
    entries: BTreeMap<u64, Entry>,
    extremes: Vec<[Option<Extreme>; 2]>,
    pub calls: usize,
}

/// A sample, split into the part that invariants are learned from and the part that tests them.
pub struct Evidence<'s> {
    pub training: Vec<&'s Row>,
    held_back: Vec<&'s Row>,
    /// How many inputs each sampled one stands for.
    pub scale: f64,
    is_exhausted: bool,
    extremes: &'s [[Option<Extreme>; 2]],
}

fn cell(row: &Row, variable: usize) -> Option<Datum<'_>> {
    match row.get(variable)?.as_ref()? {
        Value::Int(number) => Some(Datum::Int(*number)),
        Value::Float(bits) => Some(f64::from_bits(*bits))
            .filter(|number| !number.is_nan())
            .map(Datum::Float),
        _ => None,
    }
}

impl Extreme {
    /// Takes in calls that all have the `row`'s value of the variable. Their `inputs` are in order.
    fn follow(
        side: &mut Option<Extreme>,
        (variable, outwards): (usize, Ordering),
        row: &Row,
        inputs: &[u64],
        calls: usize,
    ) {
        let order = |known: &Extreme| cell(row, variable)?.compare(cell(&known.row, variable)?);
        match (side.as_ref().and_then(order), side) {
            (Some(Ordering::Equal), Some(known)) => {
                if inputs.first() < known.inputs.first() {
                    known.row.clone_from(row);
                }
                known.calls += calls;
                known.inputs.extend(inputs);
                while known.inputs.len() > MOST_HITS {
                    known.inputs.pop_last();
                }
            }
            (Some(order), _) if order != outwards => {}
            (_, side) => {
                *side = Some(Extreme {
                    row: row.clone(),
                    inputs: inputs.iter().copied().collect(),
                    calls,
                })
            }
        }
    }
}

impl Sample {
    pub fn add(&mut self, row: &Row, fingerprint: Fingerprint) {
        self.calls += 1;
        self.enter(row, fingerprint, 1);
        if self.extremes.len() < row.len() {
            self.extremes.resize_with(row.len(), Default::default);
        }
        for (variable, sides) in self.extremes.iter_mut().enumerate() {
            if cell(row, variable).is_some() {
                for (side, outwards) in sides.iter_mut().zip(OUTWARDS) {
                    Extreme::follow(side, (variable, outwards), row, &[fingerprint.input], 1);
                }
            }
        }
    }

    fn enter(&mut self, row: &Row, Fingerprint { input, output }: Fingerprint, calls: usize) {
        let largest = self.entries.last_key_value().map(|(largest, _)| *largest);
        if self.entries.len() == MOST_ROWS && Some(input) > largest {
            return;
        }
        let entry = self.entries.entry(input).or_insert_with(|| Entry {
            row: row.clone(),
            output,
            calls: 0,
        });
        entry.calls += calls;
        if output < entry.output {
            (entry.row, entry.output) = (row.clone(), output);
        }
        if self.entries.len() > MOST_ROWS {
            self.entries.pop_last();
        }
    }

    /// Becomes what it would be had it been given the other's calls after its own. `places` are the
    /// positions here of the other's variables.
    pub fn merge(&mut self, other: Sample, places: &[usize]) {
        let moved = |row: Row| {
            let mut moved = vec![None; places.iter().max().map_or(0, |last| last + 1)];
            row.into_iter()
                .zip(places)
                .for_each(|(cell, &place)| moved[place] = cell);
            moved
        };
        self.calls += other.calls;
        for (input, Entry { row, output, calls }) in other.entries {
            self.enter(&moved(row), Fingerprint { input, output }, calls);
        }
        for (sides, &variable) in other.extremes.into_iter().zip(places) {
            if self.extremes.len() <= variable {
                self.extremes.resize_with(variable + 1, Default::default);
            }
            for ((own, theirs), outwards) in
                self.extremes[variable].iter_mut().zip(sides).zip(OUTWARDS)
            {
                let Some(theirs) = theirs else { continue };
                let (row, inputs) = (moved(theirs.row), Vec::from_iter(theirs.inputs));
                Extreme::follow(own, (variable, outwards), &row, &inputs, theirs.calls);
            }
        }
    }

    /// The number of distinct inputs. Beyond the size of the sample it is an estimate, good to a
    /// few percent: `(MOST_ROWS - 1) * 2⁶⁴ / largest hash`.
    pub fn distinct_inputs(&self) -> usize {
        match self.entries.last_key_value() {
            Some((&largest, _)) if self.entries.len() == MOST_ROWS => {
                let estimate = (MOST_ROWS - 1) as f64 * u64::MAX as f64 / largest as f64;
                (estimate as usize).clamp(MOST_ROWS, self.calls)
            }
            _ => self.entries.len(),
        }
    }

    /// About how many distinct inputs the term applies to.
    pub fn inputs_of(&self, term: &Term) -> usize {
        let applying = self
            .entries
            .values()
            .filter(|entry| term.holds(&entry.row) != Err(Gap::Absent));
        applying.count() * self.distinct_inputs() / self.entries.len().max(1)
    }

    /// The sampled calls, and then those on the extremes, in an order that the recording does not decide.
    pub fn rows(&self) -> impl Iterator<Item = &Row> {
        let extremes = self.extremes.iter().flatten().flatten();
        let extremes: BTreeMap<_, _> = extremes
            .map(|extreme| (extreme.inputs.first(), &extreme.row))
            .collect();
        self.entries
            .values()
            .map(|entry| &entry.row)
            .chain(extremes.into_values())
    }

    pub fn evidence(&self) -> Option<Evidence<'_>> {
        (self.entries.len() >= FEWEST_INPUTS).then_some(())?;
        let rare = self
            .entries
            .values()
            .filter(|entry| entry.calls < EXHAUSTED_AT);
        let is_exhausted = (FEWEST_TO_EXHAUST..MOST_ROWS).contains(&self.entries.len())
            && rare.count() * 10 <= self.entries.len();
        let part = |is_held_back: bool| {
            let ranked = (1_usize..).zip(self.entries.values());
            ranked
                .filter(|(rank, _)| rank.is_multiple_of(HELD_BACK) == is_held_back)
                .map(|(_, entry)| &entry.row)
                .collect()
        };
        Some(Evidence {
            training: part(false),
            held_back: part(true),
            scale: self.distinct_inputs() as f64 / self.entries.len() as f64,
            is_exhausted,
            extremes: &self.extremes,
        })
    }
}

impl<'s> Evidence<'s> {
    /// An extreme that many draws share would be in the training part, were the sample whole.
    pub fn training_rows(&self) -> Vec<&'s Row> {
        let is_shared = |extreme: &&Extreme| {
            self.is_exhausted || (self.scale > 1.0 && extreme.inputs.len() > 2)
        };
        let extremes = self.extremes.iter().flatten().flatten();
        let shared = extremes
            .filter(is_shared)
            .sorted_by_key(|extreme| extreme.inputs.first())
            .map(|extreme| &extreme.row);
        self.training.iter().copied().chain(shared).collect()
    }

    /// The training part's share of the draws in which the variable has this extreme value, as far as
    /// the sample cannot show them. `may_repeat` lets repeats count once the inputs have run out.
    pub fn hits(&self, variable: usize, value: Datum, may_repeat: bool) -> usize {
        let mut sides = self.extremes.get(variable).into_iter().flatten().flatten();
        let draws = match sides.find(|extreme| cell(&extreme.row, variable) == Some(value)) {
            Some(extreme) if self.is_exhausted && may_repeat => extreme.calls,
            Some(extreme) if self.scale > 1.0 => extreme.inputs.len(),
            _ => 0,
        };
        draws * (HELD_BACK - 1) / HELD_BACK
    }

    /// Whether the part that was held back has a say on the term.
    pub fn tests(&self, term: &Term) -> bool {
        self.held_back.iter().any(|row| term.holds(row) == Ok(true))
    }
}
