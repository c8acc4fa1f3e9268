//! The state of a walk through a body, and the step for each kind of expression.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use selftest_base::ty::{Bindings, Ty};

use super::budget::Budget;
use super::data::Access;
use super::futures;
use super::graph::{Graph, Services, State};
use super::implicit;
use super::latent::{Latent, Latents};
use super::lookup::Program;
use super::types::{boolean, exceeds, instantiated, is_under, never};
use crate::index::body::{Body, Code, Expr, Kind, Label, NUMBER, Slot, When, Written};

/// A type with more parts counts as not known.
const MAX_TYPE_SIZE: usize = 200;

pub struct Walker<'a> {
    pub program: &'a Program<'a>,
    pub graph: Graph,
    pub doubts: BTreeSet<String>,
    pub scope: Scope<'a>,
    /// Where `return` leads in the innermost function or closure.
    pub exit: Exit,
    /// Where `break` and `continue` lead in it.
    pub loops: Vec<Breakable>,
    /// The functions and closures that the walk is inside.
    pub active: Vec<&'a Code>,
    pub latents: Latents<'a>,
    /// If there is a list, helpers are put on it and not followed.
    pub unfollowed: Option<BTreeSet<usize>>,
    pub budget: Budget,
}

/// What names mean at one point of a body.
#[derive(Clone, Default)]
pub struct Scope<'a> {
    pub variables: BTreeMap<Slot, Ty>,
    pub generics: Rc<Bindings>,
    pub body: Option<&'a Body>,
}

pub struct Exit {
    pub state: State,
    pub expected: Ty,
    /// What has been seen to leave by it.
    pub values: Vec<Ty>,
}

pub struct Breakable {
    pub label: Label,
    /// A labelled block has none.
    pub head: Option<State>,
    pub exit: Exit,
}

impl Exit {
    pub fn new(graph: &mut Graph, expected: Ty) -> Exit {
        Exit {
            state: graph.fresh(),
            expected,
            values: Vec::new(),
        }
    }
}

impl<'a> Walker<'a> {
    pub fn new(program: &'a Program<'a>) -> Walker<'a> {
        let mut graph = Graph::new();
        Walker {
            program,
            exit: Exit::new(&mut graph, Ty::unknown()),
            loops: Vec::new(),
            graph,
            doubts: BTreeSet::new(),
            scope: Scope::default(),
            active: Vec::new(),
            latents: Latents::default(),
            unfollowed: None,
            budget: Budget::default(),
        }
    }

    /// Every recursion of the walk goes through here, which is what bounds it.
    pub fn step(&mut self, walk: impl FnOnce(&mut Self) -> Ty) -> Ty {
        if !self.budget.enter(self.graph.size()) {
            return Ty::unknown();
        }
        let ty = walk(self);
        self.budget.leave();
        if exceeds(&ty, MAX_TYPE_SIZE) {
            Ty::unknown()
        } else {
            ty
        }
    }

    /// A type as the body writes it, with what is known of its parameters.
    pub fn written(&self, ty: &Ty) -> Ty {
        let is_undeclared =
            |ty: &Ty| is_under(ty, "crate::") && self.program.index.type_def(ty).is_none();
        let ty = ty.rewrite(&|part| is_undeclared(part).then(Ty::unknown));
        instantiated(&ty, &self.scope.generics)
    }

    pub fn all_written(&self, types: &[Written]) -> Vec<Ty> {
        types.iter().map(|one| self.written(&one.ty)).collect()
    }

    pub fn value(&mut self, expr: &'a Expr) -> Ty {
        self.eval(expr, &Ty::unknown())
    }

    pub fn values(&mut self, exprs: &'a [Expr]) -> Vec<Ty> {
        exprs.iter().map(|expr| self.value(expr)).collect()
    }

    /// `expected` is a hint, for what only its context gives a type.
    pub fn eval(&mut self, expr: &'a Expr, expected: &Ty) -> Ty {
        self.place(expr, expected, Access::Read)
    }

    /// Evaluates something that may be a place, which is used in this way.
    pub fn place(&mut self, expr: &'a Expr, expected: &Ty, access: Access) -> Ty {
        self.step(|walker| match &expr.kind {
            Kind::Field(base, name) => walker.field(base, name, access),
            Kind::Index(base, key) => implicit::indexed(walker, base, key, access),
            Kind::Deref(pointer) => {
                let pointer = walker.place(pointer, &Ty::unknown(), access);
                walker.deref(&pointer, access).unwrap_or_else(Ty::unknown)
            }
            _ => walker.value_of(expr, expected),
        })
    }

    fn value_of(&mut self, expr: &'a Expr, expected: &Ty) -> Ty {
        match &expr.kind {
            Kind::Scalar(_, ty) => ty.clone(),
            Kind::Number(_) => Ty::plain(NUMBER),
            Kind::Text(_) => Ty::text(),
            Kind::Local(slot) => self
                .scope
                .variables
                .get(slot)
                .cloned()
                .unwrap_or_else(Ty::unknown),
            Kind::Item(item) => self.named(item),
            Kind::Call(callee, args, text) => self.call(callee, args, text, expected),
            Kind::Method(call) => self.method_call(call, expected),
            Kind::Borrow(place, mutable) => self
                .place(place, expected.peeled(), Access::of(*mutable))
                .borrowed(*mutable),
            Kind::Unary(op, inner) => implicit::operator(self, op.method(), &[inner]),
            Kind::Binary(operator, left, right) => {
                implicit::operator(self, operator.method(), &[left, right])
            }
            Kind::Assign(Some(op), place, value, _) => {
                implicit::operator(self, &format!("{}_assign", op.method()), &[place, value])
            }
            Kind::Assign(None, place, value, _) => self.assign(place, value),
            Kind::Tuple(parts) => self.tuple(parts, expected),
            Kind::List(elements, is_vector) => self.list(elements, None, *is_vector, expected),
            Kind::Repeat(element, count, is_vector) => self.list(
                std::slice::from_ref(element),
                Some(count),
                *is_vector,
                expected,
            ),
            Kind::Struct(item, fields, base) => {
                self.struct_literal(item, fields, base.as_deref(), expected)
            }
            Kind::Cast(inner, written) => self.opaque(std::slice::from_ref(inner), &written.ty),
            Kind::Opaque(parts, ty) => self.opaque(parts, ty),
            Kind::Block(label, steps) => self.block(*label, steps, expected),
            Kind::Let(pattern, value) => {
                self.let_statement(pattern, value.as_deref(), Access::Read)
            }
            Kind::Matches(pattern, value) => {
                self.let_statement(pattern, Some(value), Access::Either);
                boolean()
            }
            Kind::And(..) | Kind::Or(..) => {
                let end = self.graph.fresh();
                self.test(expr, end);
                self.graph.enter(end);
                boolean()
            }
            Kind::If(condition, then, other) => self.branch(condition, then, other, expected),
            Kind::Match(value, arms) => {
                // Its patterns may bind by `ref mut`.
                let value = self.temporary(value, &Ty::unknown(), Access::Either);
                self.arms(arms, |_| value.clone(), expected)
            }
            Kind::Loop(label, body) => self.repetition(*label, expected, |walker, _| {
                walker.value(body);
            }),
            Kind::For(label, pattern, items, body) => self.for_loop(*label, pattern, items, body),
            Kind::Break(label, value) => self.break_out(*label, value),
            Kind::Continue(label) => self.continue_loop(*label),
            Kind::Return(value) => self.return_value(value),
            Kind::Try(value) => self.question_mark(value, expected),
            Kind::Panic(message) => {
                self.value(message);
                self.diverge()
            }
            Kind::Closure {
                code,
                is_future: true,
                ..
            } => self
                .latents
                .add(Latent::Block(code, self.scope.clone(), Vec::new())),
            Kind::Closure { code, .. } => {
                self.latents.add(Latent::Closure(code, self.scope.clone()))
            }
            Kind::Await(future) => {
                let future = self.value(future);
                futures::wait_for(self, &future)
            }
            Kind::Join(futures, stops_early) => futures::join(self, futures, *stops_early),
            Kind::Select(futures, arms) => futures::select(self, futures, arms, expected),
            Kind::Format(args, pieces, result) => {
                implicit::format(self, None, args, pieces);
                result.clone()
            }
            Kind::Write(sink, text) => implicit::write(self, sink, text),
            Kind::Optional(when, inner) => {
                let value = self.optionally(|walker| walker.eval(inner, expected));
                if *when == When::Undecided && value != never() {
                    value
                } else {
                    Ty::UNIT
                }
            }
            Kind::Undecided => boolean(),
            Kind::Unmodelled(_, inner) => self.eval(inner, expected),
            Kind::Macro(call) => self.unknown_macro(call),
            Kind::LocalImpl(methods) => self.local_impl(methods),
            Kind::Field(..) | Kind::Index(..) | Kind::Deref(_) => self.eval(expr, expected),
        }
    }

    fn opaque(&mut self, parts: &'a [Expr], ty: &Ty) -> Ty {
        let parts = self.values(parts);
        // A cast keeps a closure what it is.
        let code = parts.into_iter().find(|part| self.latents.is_any_in(part));
        self.latents
            .refined(&self.written(ty), &code.unwrap_or_else(Ty::unknown))
    }

    pub fn doubt(&mut self, clause: impl Into<String>) {
        self.doubts.insert(clause.into());
    }

    pub fn diverge(&mut self) -> Ty {
        self.graph.stop();
        never()
    }

    pub fn optionally<T>(&mut self, walk: impl FnOnce(&mut Self) -> T) -> T {
        let end = self.graph.fresh();
        self.graph.fork(end);
        let outcome = walk(self);
        self.graph.enter(end);
        outcome
    }

    /// Walks each of the options from here, and goes on from where any ends.
    pub fn one_of<T>(
        &mut self,
        options: impl IntoIterator<Item = T>,
        mut walk: impl FnMut(&mut Self, T) -> Ty,
    ) -> Vec<Ty> {
        let (start, end) = (self.graph.at, self.graph.fresh());
        let mut outcomes = Vec::new();
        for option in options {
            self.graph.at = start;
            outcomes.push(walk(self, option));
            self.graph.fork(end);
        }
        self.graph.at = end;
        outcomes
    }

    /// Any of the options, any number of times.
    pub fn any_of<T>(
        &mut self,
        options: impl IntoIterator<Item = T>,
        walk: impl FnMut(&mut Self, T) -> Ty,
    ) -> Vec<Ty> {
        let head = self.graph.advance();
        let outcomes = self.one_of(options, walk);
        self.graph.enter(head);
        outcomes
    }

    /// Finds which services something calls, and leaves the graph as it was.
    pub fn aside<T>(&mut self, walk: impl FnOnce(&mut Self) -> T) -> (Services, T) {
        let (start, mark) = (self.graph.at, self.graph.mark());
        let outcome = walk(self);
        let services = self.graph.services_since(mark);
        self.graph.undo(mark);
        self.graph.at = start;
        (services, outcome)
    }

    /// The same as `guessing`, where the guess is which function is called.
    pub fn guessing_callee<T>(&mut self, doubt: String, walk: impl FnOnce(&mut Self) -> T) -> T {
        self.budget.guesses += 1;
        let outcome = self.guessing(doubt, walk);
        self.budget.guesses -= 1;
        outcome
    }

    /// A guess matters only if it adds a call.
    pub fn guessing<T>(&mut self, doubt: String, walk: impl FnOnce(&mut Self) -> T) -> T {
        let mark = self.graph.mark();
        let outcome = walk(self);
        if !self.graph.services_since(mark).is_empty() {
            self.doubts.insert(doubt);
        }
        outcome
    }
}
