//! What takes no solver: trying likely values, and making a model small enough to read.

use selftest_source::term::{Domain, Op, Sort, Term};

use super::formula::Formula;

/// The most gates that guessing may evaluate. Shrinking gets as many again.
const MOST_WORK: usize = 40_000;

/// Changes one variable of the goal to a value near one of the goal's constants, or to an extreme.
pub fn guess(formula: &Formula) -> Option<Vec<u128>> {
    let (gates, variables) = formula.goal;
    let mut values: Vec<u128> = formula.current_values();
    let constants = formula.gates[..gates]
        .iter()
        .rev()
        .filter(|gate| gate.op == Op::Constant);
    let mut likely: Vec<Term> = constants
        .take(6)
        .map(|gate| Term::constant(gate.sort, gate.bits))
        .collect();
    likely.extend(
        formula.variables[..variables]
            .iter()
            .take(4)
            .map(|other| Term::constant(other.sort, other.bits)),
    );
    for (at, variable) in formula.variables[..variables].iter().enumerate().rev() {
        let sort = variable.sort;
        let near = likely
            .iter()
            .filter(|_| sort != Sort::Bool)
            .flat_map(|value| {
                let value = value.cast(sort);
                [
                    value.bits,
                    value.with(Op::Add, 1).bits,
                    value.with(Op::Sub, 1).bits,
                ]
            });
        let extremes = match sort {
            Sort::Float(_) => [-1.0, f64::NAN].map(|value| sort.float_bits(value)),
            _ => [sort.max(), sort.min()],
        };
        for candidate in [0, variable.like(1).bits]
            .into_iter()
            .chain(near)
            .chain(extremes)
        {
            values[at] = candidate;
            if formula.holds(&values) {
                return Some(values);
            }
        }
        values[at] = variable.bits;
        if formula.work.get() > MOST_WORK {
            break;
        }
    }
    None
}

/// Sets the low bits of one variable. That meets a count of bits, on which some versions of z3 give up.
pub fn run_of_ones(formula: &Formula) -> Option<Vec<u128>> {
    let now: Vec<u128> = formula.current_values();
    let limit = formula.work.get() + MOST_WORK;
    let variables = formula.variables[..formula.goal.1].iter().enumerate();
    let numbers = variables
        .filter(|(_, variable)| variable.sort.is_integer() && variable.domain == Domain::Any);
    let changes = numbers.flat_map(|(at, variable)| {
        (1..variable.sort.width()).map(move |count| (at, (1 << count) - 1))
    });
    let candidates = changes.map(|(at, bits)| {
        let mut values = now.clone();
        values[at] = bits;
        values
    });
    candidates
        .take_while(|_| formula.work.get() < limit)
        .find(|values| formula.holds(values))
}

struct Shrinker<'f> {
    formula: &'f Formula,
    values: Vec<u128>,
    work_limit: usize,
}

pub fn shrink(formula: &Formula, values: Vec<u128>) -> Vec<u128> {
    let work_limit = formula.work.get() + MOST_WORK + 200 * formula.size();
    let mut shrinker = Shrinker {
        formula,
        values,
        work_limit,
    };
    shrinker.plain_text();
    let (lengths, others): (Vec<_>, Vec<_>) = formula
        .variables
        .iter()
        .enumerate()
        .partition(|(_, variable)| variable.domain == Domain::Length);
    for (at, variable) in lengths.into_iter().chain(others) {
        match variable.sort {
            _ if matches!(variable.domain, Domain::Byte { .. }) => {
                shrinker.first_of(at, "a10A -.\u{a9}\u{c3}".chars().map(u128::from))
            }
            Sort::Char => shrinker.first_of(at, "a10A -.é€".chars().map(u128::from)),
            sort @ Sort::Float(_) => {
                let now = sort.float(shrinker.values[at]);
                let rounded = [1.0, 10.0, 100.0].into_iter().flat_map(|scale| {
                    [(now * scale).floor() / scale, (now * scale).ceil() / scale]
                });
                let plain = [0.0, 1.0, -1.0, 0.5, 2.0, 10.0, 100.0, 1e6, -1e6]
                    .into_iter()
                    .chain(rounded);
                shrinker.first_of(at, plain.map(|value| sort.float_bits(value)));
            }
            sort => shrinker.towards_zero(at, sort),
        }
    }
    shrinker.values
}

impl Shrinker<'_> {
    fn accepts(&mut self, changes: &[(usize, u128)]) -> bool {
        if self.formula.work.get() > self.work_limit {
            return false;
        }
        let mut values = self.values.clone();
        changes.iter().for_each(|&(at, value)| values[at] = value);
        let holds = values == self.values || self.formula.holds(&values);
        if holds {
            self.values = values;
        }
        holds
    }

    fn first_of(&mut self, at: usize, mut candidates: impl Iterator<Item = u128>) {
        candidates.any(|candidate| self.accepts(&[(at, candidate)]));
    }

    fn towards_zero(&mut self, at: usize, sort: Sort) {
        let is_negative = sort.is_signed() && sort.extended(self.values[at]) < 0;
        let signed = |size: u128| {
            if is_negative {
                size.wrapping_neg() & sort.mask()
            } else {
                size
            }
        };
        let (mut low, mut high) = (0, signed(self.values[at]));
        if (0..high.min(3)).any(|small| self.accepts(&[(at, small)])) {
            return;
        }
        while low < high {
            let middle = low + (high - low) / 2;
            match self.accepts(&[(at, signed(middle))]) {
                true => high = middle,
                false => low = middle + 1,
            }
        }
    }

    /// The bytes of a character can only change together, so this tries all `a`, with at most one `é`.
    fn plain_text(&mut self) {
        let variables = self.formula.variables.iter().enumerate();
        let mut bytes: Vec<_> = variables
            .filter_map(|(position, variable)| match &variable.domain {
                Domain::Byte { text, at } => Some((text, *at, position)),
                _ => None,
            })
            .collect();
        bytes.sort();
        for text in bytes.chunk_by(|one, other| one.0 == other.0) {
            let is_odd =
                |&(.., position): &(_, _, usize)| !(0x20..0x7f).contains(&self.values[position]);
            let plain: Vec<(usize, u128)> = text
                .iter()
                .filter(|byte| is_odd(byte))
                .map(|byte| (byte.2, b'a'.into()))
                .collect();
            if !self.accepts(&plain) {
                text.windows(2).rev().any(|pair| {
                    self.accepts(&[&plain[..], &[(pair[0].2, 0xc3), (pair[1].2, 0xa9)]].concat())
                });
            }
        }
    }
}
