//! Blocks, branches, loops and early exits.

use selftest_source::erased::Type;
use selftest_source::index::body::{Arm, Expr, Kind, Label, Pattern, When};

use super::library::iterators;
use super::{Flow, Machine, Stop, client, convert, misfit, unmodelled};
use crate::value::Val;

impl Machine<'_> {
    pub fn control(&mut self, expr: &Expr) -> Flow<Val> {
        match &expr.kind {
            Kind::Block(label, steps) => match steps
                .iter()
                .try_fold(Val::UNKNOWN, |_, step| self.eval(step))
            {
                Err(Stop::Break(target, value)) if Some(target) == *label => Ok(value),
                other => other,
            },
            Kind::Let(pattern, value) => {
                let place = match value {
                    Some(value) => self.place(value)?,
                    None => Val::UNKNOWN.cell(),
                };
                self.move_to(expr);
                self.matches(pattern, &place, false).map(|_| Val::unit())
            }
            Kind::Matches(pattern, value) => {
                let place = self.place(value)?;
                self.move_to(expr);
                self.matches(pattern, &place, false).map(Val::bool)
            }
            Kind::And(left, right) if self.holds(left)? => self.eval(right),
            Kind::And(..) => Ok(Val::bool(false)),
            Kind::Or(left, _) if self.holds(left)? => Ok(Val::bool(true)),
            Kind::Or(_, right) => self.eval(right),
            Kind::If(test, then, otherwise) => {
                self.log.conditions += 1;
                self.log.open_conditions += 1;
                let holds = self.holds(test);
                self.log.conditions += 1;
                self.log.open_conditions -= 1;
                let holds = holds?;
                self.move_to(expr);
                let taken = if self.decide(expr.site, holds) {
                    then
                } else {
                    otherwise
                };
                self.eval(taken)
            }
            Kind::Match(value, arms) => self.choose_arm(value, arms),
            Kind::Loop(label, body) => loop {
                if let Some(value) = self.round(*label, body)? {
                    return Ok(value);
                }
            },
            Kind::For(label, pattern, items, body) => {
                self.for_each(expr, *label, pattern, items, body)
            }
            Kind::Break(label, value) => Err(Stop::Break(*label, self.eval(value)?)),
            Kind::Continue(label) => Err(Stop::Continue(*label)),
            Kind::Return(value) => Err(Stop::Return(self.eval(value)?)),
            Kind::Try(value) => {
                let value = self.operand(expr, value)?;
                self.propagate(expr, value)
            }
            Kind::Optional(When::Elsewhere, _) => Ok(Val::unit()),
            Kind::Optional(When::Debug, inner) => self.eval(inner),
            Kind::Optional(When::Undecided, inner) => {
                self.undecided().and_then(|_| self.eval(inner))
            }
            Kind::Join(futures, _) => {
                let mut outputs = Vec::new();
                for future in futures {
                    let future = self.operand(expr, future)?;
                    let output = self.finish(future);
                    outputs.push(self.absorb(output)?);
                }
                Ok(Val::tuple(outputs))
            }
            Kind::Panic(message) => {
                let doubts = self.log.doubts.len();
                let message = self.operand(expr, message)?;
                // A message that cannot be worked out is no reason to doubt the panic.
                self.log.doubts.truncate(doubts);
                Err(Stop::Panic(
                    self.text(&message)
                        .map_or("explicit panic".to_owned(), |text| text.now()),
                ))
            }
            _ => unmodelled("this kind of expression"),
        }
    }

    fn holds(&mut self, test: &Expr) -> Flow<bool> {
        let start = self.log.branches.len();
        let value = self.operand(test, test)?;
        let holds = self.truth(&value)?;
        let taken = &self.log.branches[start.min(self.log.branches.len())..];
        let is_overruled = self
            .log
            .overruled
            .take_if(|way| taken.iter().any(|branch| branch.taken == *way))
            .is_some();
        self.log.is_overruled |= is_overruled;
        Ok(holds != is_overruled)
    }

    /// Gives the loop's value if this round ends it.
    fn round(&mut self, label: Label, body: &Expr) -> Flow<Option<Val>> {
        match self.eval(body) {
            Err(Stop::Break(target, value)) if target == label => Ok(Some(value)),
            Err(Stop::Continue(target)) if target == label => Ok(None),
            other => other.map(|_| None),
        }
    }

    fn for_each(
        &mut self,
        of: &Expr,
        label: Label,
        pattern: &Pattern,
        items: &Expr,
        body: &Expr,
    ) -> Flow<Val> {
        let items = self.operand(of, items)?;
        let iterator = iterators::iterate(self, items);
        let iterator = self.absorb(iterator)?.cell();
        loop {
            self.move_to(of);
            let item = match iterators::next(self, &iterator) {
                Err(stop) => self
                    .absorb(Err(stop))
                    .and_then(|unknown| Ok(self.guess()?.then_some(unknown)))?,
                Ok(item) => item,
            };
            self.move_to(of);
            self.decide(of.site, item.is_some());
            let Some(item) = item else {
                return Ok(Val::unit());
            };
            self.matches(pattern, &item.cell(), false)?;
            if let Some(value) = self.round(label, body)? {
                return Ok(value);
            }
        }
    }

    fn choose_arm(&mut self, value: &Expr, arms: &[Arm]) -> Flow<Val> {
        let place = self.place(value)?;
        for (position, arm) in arms.iter().enumerate() {
            self.move_to(&arm.body);
            let matches = self.matches(&arm.pattern, &place, false)?;
            // The last arm takes whatever is left, which is no decision.
            if position + 1 == arms.len() {
                return self.eval(&arm.body);
            }
            let holds = matches
                && arm
                    .guard
                    .as_ref()
                    .map_or(Ok(true), |guard| self.holds(guard))?;
            self.move_to(&arm.body);
            if self.decide(arm.body.site | 1 << 31, holds) {
                return self.eval(&arm.body);
            }
        }
        Ok(Val::UNKNOWN)
    }

    fn propagate(&mut self, of: &Expr, value: Val) -> Flow<Val> {
        let Val::Record(record) = &value else {
            let unknown = self.absorb(misfit(&value))?;
            let goes_on = client::is_in_client(self) || self.guess()?;
            return if self.decide(of.site, goes_on) {
                Ok(unknown)
            } else {
                Err(Stop::Return(unknown))
            };
        };
        let payload = self.log.payload(&value)?;
        self.decide(of.site, payload.is_some());
        let failure = match (payload, record.fields.first()) {
            (Some(payload), _) => return Ok(payload),
            (None, Some(error)) => {
                let wanted = self.types.known(&self.frame.result).arg(1);
                let is_boxed = !self.world.shapes.contains_key(wanted.name())
                    && !matches!(wanted, Type::Text | Type::Scalar(_));
                let error = if is_boxed {
                    Ok(error.take())
                } else {
                    convert::convert(self, error.take(), &wanted)
                };
                Val::err(self.absorb(error)?)
            }
            (None, None) => Val::option(None),
        };
        Err(Stop::Return(failure))
    }
}
