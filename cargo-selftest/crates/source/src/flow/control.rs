//! Blocks, branches, loops and jumps.

use selftest_base::ty::Ty;
use selftest_base::ty::shape::{OPTION, RESULT};

use super::data::Access;
use super::graph::State;
use super::implicit;
use super::library::iterators::{self, Pull};
use super::types::{argument, is_unknown, never, option, result};
use super::walker::{Breakable, Exit, Walker};
use crate::index::body::{Arm, Expr, Kind, Label, Macro, Pattern};
use crate::term::Op;

impl<'a> Walker<'a> {
    pub fn block(&mut self, label: Option<Label>, steps: &'a [Expr], expected: &Ty) -> Ty {
        let Some((last, statements)) = steps.split_last() else {
            return Ty::UNIT;
        };
        let walk = |walker: &mut Self| {
            let mut diverges = false;
            for statement in statements {
                diverges |= walker.temporary(statement, &Ty::unknown(), Access::Read) == never();
            }
            let value = walker.eval(last, expected);
            if diverges { never() } else { value }
        };
        match label {
            Some(label) => self.breakable(label, None, expected, |walker, _| walk(walker)),
            None => walk(self),
        }
    }

    fn breakable(
        &mut self,
        label: Label,
        head: Option<State>,
        expected: &Ty,
        walk: impl FnOnce(&mut Self, State) -> Ty,
    ) -> Ty {
        let exit = Exit::new(&mut self.graph, expected.clone());
        let end = exit.state;
        self.loops.push(Breakable { label, head, exit });
        let mut values = vec![walk(self, end)];
        self.graph.enter(end);
        if let Some(left) = self.loops.pop() {
            values.extend(left.exit.values);
        }
        self.latents.merged(values)
    }

    /// `round` is given the state after the loop.
    pub fn repetition(
        &mut self,
        label: Label,
        expected: &Ty,
        round: impl FnOnce(&mut Self, State),
    ) -> Ty {
        let head = self.graph.advance();
        self.breakable(label, Some(head), expected, |walker, end| {
            round(walker, end);
            walker.graph.fork(head);
            walker.diverge()
        })
    }

    pub fn for_loop(
        &mut self,
        label: Label,
        pattern: &'a Pattern,
        items: &'a Expr,
        body: &'a Expr,
    ) -> Ty {
        let items = self.value(items);
        let iterator = iterators::iterator_of(self, &items);
        self.repetition(label, &Ty::UNIT, |walker, end| {
            let item = iterators::pull(walker, &iterator, Pull::NEXT, end);
            walker.may_drop(&item);
            walker.bind(pattern, &item);
            walker.value(body);
        });
        self.may_drop(&iterator);
        Ty::UNIT
    }

    fn enclosing(&mut self, label: Label) -> Option<&mut Breakable> {
        self.loops.iter_mut().rfind(|around| around.label == label)
    }

    pub fn break_out(&mut self, label: Label, value: &'a Expr) -> Ty {
        let expected = self.enclosing(label).map(|left| left.exit.expected.clone());
        let value = self.eval(value, &expected.unwrap_or_else(Ty::unknown));
        if let Some(left) = self.enclosing(label) {
            left.exit.values.push(value);
            let end = left.exit.state;
            self.graph.fork(end);
        }
        self.diverge()
    }

    pub fn continue_loop(&mut self, label: Label) -> Ty {
        if let Some(head) = self.enclosing(label).and_then(|around| around.head) {
            self.graph.fork(head);
        }
        self.diverge()
    }

    pub fn return_value(&mut self, value: &'a Expr) -> Ty {
        let value = self.coerced(value, &self.exit.expected.clone());
        self.exit.values.push(value);
        self.graph.fork(self.exit.state);
        self.diverge()
    }

    pub fn question_mark(&mut self, value: &'a Expr, expected: &Ty) -> Ty {
        let returned = self.exit.expected.clone();
        let value = if returned.is(OPTION) {
            self.eval(value, &option(expected.clone()))
        } else {
            self.eval(value, &result(expected.clone(), Ty::unknown()))
        };
        let success = self.graph.at;
        if !value.is(OPTION) && !returned.is(OPTION) {
            let error = |ty: &Ty| match ty.is(RESULT) {
                true => argument(ty, 1),
                false => Ty::unknown(),
            };
            implicit::convert(self, &error(&value), &error(&returned), "from");
        }
        self.graph.fork(self.exit.state);
        self.graph.at = success;
        if is_unknown(&value) {
            value
        } else {
            argument(&value, 0)
        }
    }

    /// Carries on where the condition holds, and goes to `otherwise` where it does not.
    pub fn test(&mut self, condition: &'a Expr, otherwise: State) {
        self.step(|walker| {
            match &condition.kind {
                Kind::And(left, right) => {
                    walker.test(left, otherwise);
                    walker.test(right, otherwise);
                }
                Kind::Or(left, right) => {
                    let holds = walker.graph.fresh();
                    walker.refute(left, holds);
                    walker.test(right, otherwise);
                    walker.graph.enter(holds);
                }
                Kind::Unary(Op::Not, inner)
                    if matches!(inner.kind, Kind::And(..) | Kind::Or(..)) =>
                {
                    walker.refute(inner, otherwise);
                }
                _ => {
                    walker.value(condition);
                    walker.graph.fork(otherwise);
                }
            }
            Ty::UNIT
        });
    }

    /// The reverse of `test`.
    fn refute(&mut self, condition: &'a Expr, holds: State) {
        let fails = self.graph.fresh();
        self.test(condition, fails);
        self.graph.fork(holds);
        self.graph.at = fails;
    }

    pub fn branch(&mut self, test: &'a Expr, then: &'a Expr, other: &'a Expr, expected: &Ty) -> Ty {
        let (otherwise, end) = (self.graph.fresh(), self.graph.fresh());
        self.test(test, otherwise);
        let first = self.eval(then, expected);
        self.graph.fork(end);
        self.graph.at = otherwise;
        let second = self.eval(other, expected);
        self.graph.enter(end);
        self.latents.merged(vec![first, second])
    }

    /// `matched` gives the value for the arm at a position.
    pub fn arms(&mut self, arms: &'a [Arm], matched: impl Fn(usize) -> Ty, expected: &Ty) -> Ty {
        let end = self.graph.fresh();
        let mut values = Vec::new();
        for (position, arm) in arms.iter().enumerate() {
            let next = self.graph.fresh();
            self.graph.fork(next);
            self.bind(&arm.pattern, &matched(position));
            if let Some(guard) = &arm.guard {
                self.test(guard, next);
            }
            values.push(self.eval(&arm.body, expected));
            self.graph.fork(end);
            self.graph.at = next;
        }
        self.graph.at = end;
        self.latents.merged(values)
    }

    pub fn let_statement(
        &mut self,
        pattern: &'a Pattern,
        value: Option<&'a Expr>,
        access: Access,
    ) -> Ty {
        let value = match (pattern, value) {
            (_, None) => Ty::unknown(),
            (Pattern::Typed(_, written), Some(value)) => {
                self.coerced(value, &self.written(&written.ty))
            }
            (_, Some(value)) => self.temporary(value, &Ty::unknown(), access),
        };
        if matches!(pattern, Pattern::Typed(..)) {
            self.may_drop(&value);
        }
        self.bind(pattern, &value);
        Ty::UNIT
    }

    pub fn unknown_macro(&mut self, call: &'a Macro) -> Ty {
        let doubt = format!("the macro `{}!` is not expanded", call.name);
        self.guessing(doubt, |walker| {
            let head = walker.graph.advance();
            walker.any_of(&call.args, |walker, arg| {
                let value = walker.value(arg);
                walker.release(&[value], &format!("{}!", call.name))
            });
            let program = walker.program;
            let named = call.called.iter().flat_map(|name| program.named(name));
            walker.any_of(named, |walker, function| walker.run_blindly(function, &[]));
            walker.graph.fork(head);
        });
        if call.may_return {
            self.graph.fork(self.exit.state);
        }
        Ty::unknown()
    }
}
