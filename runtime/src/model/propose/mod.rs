//! Every invariant that holds in some calls, whether by chance or not.

mod fit;
mod numbers;
mod sequences;
mod single;

use std::mem::discriminant;

use super::{Datum, Gap, Op, Row, Term, Variables};
use crate::sort::sort_by;

/// How many variables are related in pairs, and how many numbers in threes.
const MOST_IN_PAIRS: usize = 40;
const MOST_IN_TRIPLES: usize = 16;

/// The kinds of invariant, the strongest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Family {
    /// `after(self).limit == self.limit`.
    Unchanged,
    /// `x == 3`, `x.is_none()`, `matches!(x, 1 | 2 | 3)`.
    OneOf,
    /// `y == x`.
    Equality,
    /// `y == 2 * x + 1`.
    Line,
    /// `y == x.abs()`, `y == x.iter().sum()`, and one sequence that is another reversed.
    Function,
    /// `z == 2 * x - y + 1`.
    Plane,
    /// `z == x.max(y)`.
    BinaryFunction,
    /// `x % 4 == 1`.
    Residue,
    /// `x >= 1`.
    Bound,
    /// `x >= 0` or `x < 0`, where no call need be on the bound.
    Sign,
    /// `x % 4 != 1`.
    MissingResidue,
    NonZero,
    /// All of a sequence's items are equal, or in order.
    Order,
    /// A sequence starts with, ends with or holds something.
    Containment,
    /// `x < y`.
    Comparison,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Proposal {
    pub family: Family,
    pub term: Term,
}

/// One variable in all the calls.
struct Column<'r> {
    term: Term,
    cells: Vec<Option<Datum<'r>>>,
    /// The first that is there. The others are of its kind.
    kind: Datum<'r>,
    is_unordered: bool,
}

impl<'r> Column<'r> {
    /// `None` if no call has the variable, or one has it in a form that hides its value.
    fn new(variables: &Variables, variable: usize, rows: &[&'r Row]) -> Option<Column<'r>> {
        let cell = |row: &&'r Row| row.get(variable)?.as_ref().map(Datum::of);
        let cells = rows.iter().map(|row| cell(row).transpose().ok());
        let cells: Vec<Option<Datum>> = cells.collect::<Option<_>>()?;
        let kind = *cells.iter().flatten().next()?;
        let is_alike = |cell: &Datum| discriminant(cell) == discriminant(&kind);
        cells.iter().flatten().all(is_alike).then(|| Column {
            term: Term::Variable(variable),
            cells,
            kind,
            is_unordered: variables.all[variable].is_unordered,
        })
    }

    fn values(&self) -> impl Iterator<Item = Datum<'r>> {
        self.cells.iter().flatten().copied()
    }

    fn is_like(&self, other: &Column) -> bool {
        discriminant(&self.kind) == discriminant(&other.kind)
    }

    fn is_number(&self) -> bool {
        self.kind.number().is_some()
    }

    /// The values of both, in the calls that have both.
    fn zip(&self, other: &Column<'r>) -> Vec<(Datum<'r>, Datum<'r>)> {
        let cells = self.cells.iter().zip(&other.cells);
        cells.filter_map(|(own, other)| own.zip(*other)).collect()
    }
}

/// Gathers the proposals that hold.
struct Sieve<'s> {
    rows: &'s [&'s Row],
    found: Vec<Proposal>,
}

impl Sieve<'_> {
    /// Keeps the term if it holds wherever it applies, and applies somewhere.
    fn offer(&mut self, family: Family, term: Term) {
        let mut tests = self.rows.iter().map(|row| term.holds(row));
        let holds = tests.find(|test| *test != Err(Gap::Absent)) == Some(Ok(true))
            && tests.all(|test| matches!(test, Ok(true) | Err(Gap::Absent)));
        self.found
            .extend(holds.then_some(Proposal { family, term }));
    }

    fn equate(&mut self, family: Family, left: &Term, right: &Term) {
        self.offer(family, Op::Equal.of([left, right]));
    }
}

/// The invariants over `chosen` that hold in all the rows. Weaker ones come along with stronger,
/// since a later call may break the stronger alone.
pub fn propose(variables: &Variables, chosen: &[usize], rows: &[&Row]) -> Vec<Proposal> {
    let mut chosen = chosen.to_vec();
    let place = |&variable: &usize| (variables.all[variable].path.len(), variables.rank(variable));
    sort_by(&mut chosen, |one, other| place(one).cmp(&place(other)));
    let mut sieve = Sieve {
        rows,
        found: Vec::new(),
    };
    let mut varying: Vec<(usize, Column)> = Vec::new();
    for variable in chosen {
        let Some(column) = Column::new(variables, variable, rows) else {
            continue;
        };
        // The cell of a struct is only its name.
        let is_struct = matches!(column.kind, Datum::Variant(name) if !matches!(name, "Some" | "None"))
            && column.values().all(|value| value == column.kind);
        if let Some(before) = variables.before(variable).filter(|_| !is_struct) {
            sieve.equate(Family::Unchanged, &column.term, &Term::Variable(before));
        }
        let values: Vec<Datum> = column.values().collect();
        for (family, term) in single::facts(&column.term, &values) {
            sieve.offer(family, term);
        }
        if values.iter().any(|value| *value != column.kind) {
            sequences::of_one(&column, &mut sieve);
            varying.extend((varying.len() < MOST_IN_PAIRS).then_some((variable, column)));
        }
    }
    sort_by(&mut varying, |one, other| {
        variables.rank(one.0).cmp(&variables.rank(other.0))
    });

    // Of variables that are always equal, the first stands for the rest.
    let mut leaders: Vec<Column> = Vec::new();
    for (_, column) in varying {
        match leaders.iter().find(|leader| leader.cells == column.cells) {
            Some(leader) => sieve.equate(Family::Equality, &column.term, &leader.term),
            None => leaders.push(column),
        }
    }
    for (position, later) in leaders.iter().enumerate() {
        for earlier in &leaders[..position] {
            if later.is_like(earlier) {
                sieve.equate(Family::Equality, &later.term, &earlier.term);
            }
            numbers::of_two(earlier, later, &mut sieve);
            sequences::of_two(earlier, later, &mut sieve);
        }
    }
    let mut numeric: Vec<&Column> = leaders.iter().filter(|column| column.is_number()).collect();
    // The outputs are last, and matter most.
    let excess = numeric.len().saturating_sub(MOST_IN_TRIPLES);
    let middle = numeric.len().min(MOST_IN_TRIPLES / 2);
    numeric.drain(middle..middle + excess);
    numbers::of_three(&numeric, &mut sieve);
    // An argument and what became of it are compared, and never added.
    sieve
        .found
        .retain(|Proposal { family, term }| match term.variables()[..] {
            [after, before] | [before, after] if variables.before(after) == Some(before) => {
                matches!(
                    family,
                    Family::Unchanged
                        | Family::Line
                        | Family::Function
                        | Family::Containment
                        | Family::Comparison
                )
            }
            _ => true,
        });
    sieve.found
}
