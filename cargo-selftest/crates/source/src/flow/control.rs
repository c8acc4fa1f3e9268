//! Blocks, branches, loops and jumps.

use selftest_base::ty::Ty;
use selftest_base::ty::shape::{OPTION, RESULT};

use super::graph::State;
use super::iterators::Pull;
use super::types::{argument, is_unknown, never, option, result};
use super::walker::{Breakable, Exit, Walker};
use crate::index::body::{Arm, Expr, Macro, Pattern};

impl<'a> Walker<'a> {
    fn scoped<T>(&mut self, walk: impl FnOnce(&mut Self) -> T) -> T {
        let known = self.scope.variables.len();
        let outcome = walk(self);
        self.scope.variables.truncate(known);
        outcome
    }

    pub fn block(&mut self, label: Option<&'a str>, steps: &'a [Expr], expected: &Ty) -> Ty {
        let Some((last, statements)) = steps.split_last() else {
            return Ty::UNIT;
        };
        let walk = |walker: &mut Self| {
            let mut diverges = false;
            for statement in statements {
                diverges |= walker.temporary(statement, &Ty::unknown()) == never();
            }
            let value = walker.eval(last, expected);
            if diverges { never() } else { value }
        };
        match label {
            Some(_) => self.breakable(label, None, expected, |walker, _| walk(walker)),
            None => self.scoped(walk),
        }
    }

    fn breakable(
        &mut self,
        label: Option<&'a str>,
        head: Option<State>,
        expected: &Ty,
        walk: impl FnOnce(&mut Self, State) -> Ty,
    ) -> Ty {
        let exit = Exit::new(&mut self.graph, expected.clone());
        let end = exit.state;
        self.frame.loops.push(Breakable { label, head, exit });
        let mut values = vec![self.scoped(|walker| walk(walker, end))];
        self.graph.enter(end);
        values.extend(
            self.frame
                .loops
                .pop()
                .into_iter()
                .flat_map(|left| left.exit.values),
        );
        self.merged(values)
    }

    /// `round` is given the state after the loop.
    pub fn repetition(
        &mut self,
        label: Option<&'a str>,
        expected: &Ty,
        round: impl FnOnce(&mut Self, State),
    ) -> Ty {
        let head = self.graph.advance();
        self.breakable(label, Some(head), expected, |walker, end| {
            round(walker, end);
            walker.graph.jump(head);
            never()
        })
    }

    pub fn for_loop(
        &mut self,
        label: Option<&'a str>,
        pattern: &'a Pattern,
        items: &'a Expr,
        body: &'a Expr,
    ) -> Ty {
        let items = self.value(items);
        let iterator = self.iterator_of(&items);
        self.repetition(label, &Ty::UNIT, |walker, end| {
            let item = walker.pull(&iterator, Pull::NEXT, end);
            walker.may_drop(&item);
            walker.bind(pattern, &item);
            walker.value(body);
        });
        self.may_drop(&iterator);
        Ty::UNIT
    }

    fn enclosing(&mut self, label: Option<&str>) -> Option<&mut Breakable<'a>> {
        self.frame.loops.iter_mut().rfind(|around| match label {
            Some(_) => around.label == label,
            None => around.head.is_some(),
        })
    }

    pub fn break_out(&mut self, label: Option<&str>, value: &'a Expr) -> Ty {
        let expected = self.enclosing(label).map(|left| left.exit.expected.clone());
        let value = self.eval(value, &expected.unwrap_or_else(Ty::unknown));
        if let Some(left) = self.enclosing(label) {
            left.exit.values.push(value);
            let end = left.exit.state;
            self.graph.fork(end);
        }
        self.diverge()
    }

    pub fn continue_loop(&mut self, label: Option<&str>) -> Ty {
        if let Some(head) = self.enclosing(label).and_then(|around| around.head) {
            self.graph.fork(head);
        }
        self.diverge()
    }

    pub fn return_value(&mut self, value: &'a Expr) -> Ty {
        let value = self.coerced(value, &self.frame.exit.expected.clone());
        self.frame.exit.values.push(value);
        self.graph.fork(self.frame.exit.state);
        self.diverge()
    }

    pub fn question_mark(&mut self, value: &'a Expr, expected: &Ty) -> Ty {
        let returned = self.frame.exit.expected.clone();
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
            self.convert(&error(&value), &error(&returned), "from");
        }
        self.graph.fork(self.frame.exit.state);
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
            match condition {
                Expr::And(left, right) => {
                    walker.test(left, otherwise);
                    walker.test(right, otherwise);
                }
                Expr::Or(left, right) => {
                    let holds = walker.graph.fresh();
                    walker.refute(left, holds);
                    walker.test(right, otherwise);
                    walker.graph.enter(holds);
                }
                Expr::Operator("not", operands)
                    if matches!(&operands[..], [Expr::And(..) | Expr::Or(..)]) =>
                {
                    walker.refute(&operands[0], otherwise);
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
        let first = self.scoped(|walker| {
            walker.test(test, otherwise);
            walker.eval(then, expected)
        });
        self.graph.fork(end);
        self.graph.at = otherwise;
        let second = self.eval(other, expected);
        self.graph.enter(end);
        self.merged(vec![first, second])
    }

    /// `matched` gives the value for the arm at a position.
    pub fn arms(&mut self, arms: &'a [Arm], matched: impl Fn(usize) -> Ty, expected: &Ty) -> Ty {
        let end = self.graph.fresh();
        let mut values = Vec::new();
        for (position, arm) in arms.iter().enumerate() {
            let next = self.graph.fresh();
            self.graph.fork(next);
            values.push(self.scoped(|walker| {
                walker.bind(&arm.pattern, &matched(position));
                if let Some(guard) = &arm.guard {
                    walker.test(guard, next);
                }
                walker.eval(&arm.body, expected)
            }));
            self.graph.fork(end);
            self.graph.at = next;
        }
        self.graph.at = end;
        self.merged(values)
    }

    pub fn let_statement(
        &mut self,
        pattern: &'a Pattern,
        value: &'a Expr,
        otherwise: Option<&'a Expr>,
    ) -> Ty {
        let value = match pattern {
            Pattern::Typed(_, ty) => self.coerced(value, &self.written(ty)),
            _ => self.temporary(value, &Ty::unknown()),
        };
        if let Some(otherwise) = otherwise {
            let matched = self.graph.at;
            self.value(otherwise);
            self.graph.at = matched;
        }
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
            self.graph.fork(self.frame.exit.state);
        }
        Ty::unknown()
    }
}
