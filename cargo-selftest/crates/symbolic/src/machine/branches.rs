//! Follows terms as they are in this run, and logs where other inputs may go another way.

use selftest_base::hash::hash;
use selftest_source::term::{Op, Term, mix};

use super::{Branch, Doubt, Flow, Log, Stop, misfit};
use crate::value::{Cell, Record, Val};

const MOST_BRANCHES: usize = 3000;

impl Log {
    pub fn charge(&mut self, steps: usize) -> Flow<()> {
        self.steps = self.steps.saturating_add(steps);
        if self.steps > self.most_steps {
            self.steps = self.most_steps;
            return Err(Stop::Bound(format!(
                "a run takes more than {} steps",
                self.most_steps
            )));
        }
        Ok(())
    }

    /// Follows the term as it is in this run, and logs that the other way may be possible.
    #[track_caller]
    pub fn test(&mut self, term: &Term) -> Flow<bool> {
        let caller = std::panic::Location::caller();
        self.branch(
            term,
            mix(caller.line().into(), caller.file().len() as u64),
            false,
        )
    }

    /// Panics unless the term holds.
    pub fn check(&mut self, term: &Term, message: &str) -> Flow<()> {
        match if term.is_constant() {
            term.holds()
        } else {
            self.branch(term, hash(message), true)?
        } {
            true => Ok(()),
            false => Err(Stop::Panic(message.to_owned())),
        }
    }

    fn branch(&mut self, term: &Term, kind: u64, is_check: bool) -> Flow<bool> {
        let holds = term.holds();
        if term.is_sampled {
            self.approximate("a branch depends on a value that the solver cannot follow");
        }
        if matches!(term.op, Op::Constant | Op::Sampled) || !self.tested.insert(term.id) {
            return Ok(holds);
        }
        if self.branches.len() >= MOST_BRANCHES {
            return Err(Stop::Bound(format!(
                "a run takes more than {MOST_BRANCHES} branches"
            )));
        }
        let key = mix(self.at.site.into(), kind);
        self.branches.push(Branch {
            term: if holds { term.clone() } else { term.not() },
            taken: mix(key, holds.into()),
            other: mix(key, (!holds).into()),
            decided: self.decisions.len(),
            place: self.at,
            is_check,
            condition: self.conditions,
            is_in_condition: self.open_conditions > 0,
        });
        Ok(holds)
    }

    /// Makes an unsigned term the same for the rest of the path. Bisecting lets the search reach every other value.
    pub fn pin(&mut self, term: &Term) -> Flow<usize> {
        let (mut low, mut high, top) = (0, 0, term.sort.max());
        if term.op == Op::Sampled {
            self.test(&term.with(Op::Eq, 0))?;
        } else if !term.is_constant() {
            while high < top && !self.test(&term.with(Op::Le, high as i128))? {
                (low, high) = (high + 1, high << 1 | 1);
            }
            while low < high {
                let middle = low + (high - low) / 2;
                match self.test(&term.with(Op::Le, middle as i128))? {
                    true => high = middle,
                    false => low = middle + 1,
                }
            }
        }
        Ok(term.bits as usize)
    }

    /// Notes that the run may differ from the compiled code's.
    pub fn doubt(&mut self, reason: String) {
        let place = self.at;
        Doubt { place, reason }.add_to(&mut self.doubts);
    }

    /// Notes that this run is right, but that other inputs of its class may go another way.
    pub fn approximate(&mut self, reason: &str) {
        let place = self.at;
        self.approximation
            .get_or_insert_with(|| Doubt::new(place, reason));
    }

    /// The record's variant, which is then the same for the rest of the path.
    pub fn variant(&mut self, record: &Record) -> Flow<usize> {
        record
            .tag
            .as_ref()
            .map_or(Ok(record.variant), |tag| self.pin(tag))
    }

    /// What a `Some` or an `Ok` holds.
    pub fn payload(&mut self, value: &Val) -> Flow<Option<Val>> {
        let Val::Record(record) = value.peeled() else {
            return misfit(value);
        };
        self.variant(&record)?;
        Ok(record
            .fields
            .first()
            .filter(|_| record.name() != "Err")
            .map(Cell::take))
    }

    /// Whether there is an item at this position.
    #[track_caller]
    pub fn has(&mut self, length: &Term, position: usize) -> Flow<bool> {
        // `len - 2 > 3` reads better as `len > 5`, and the path has already shown that it does not wrap.
        match (length.op, &length.args[..]) {
            (Op::Sub, [whole, used])
                if used.is_constant() && whole.domain == selftest_source::term::Domain::Length =>
            {
                self.has(whole, position + used.bits as usize)
            }
            _ => self.test(&Term::size(position).lt(length)),
        }
    }
}
