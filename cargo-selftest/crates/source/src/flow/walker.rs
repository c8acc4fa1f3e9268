//! The state of a walk through a body, and the step for each kind of expression.

use std::collections::BTreeSet;
use std::rc::Rc;

use selftest_base::ty::{Bindings, Ty};

use super::graph::{Graph, Services, State};
use super::latent::Latent;
use super::lookup::Program;
use super::types::{boolean, exceeds, instantiated, never};
use crate::index::body::{Body, Closure, Expr};

/// Past any of these the walk gives up.
const MAX_STEPS: usize = 40_000;
const MAX_EDGES: usize = 40_000;
const MAX_DEPTH: usize = 160;
/// Each guess at a callee multiplies the work, so helpers behind more than this are not followed.
const MAX_GUESSES: usize = 1;
/// A type with more parts counts as not known.
const MAX_TYPE_SIZE: usize = 200;

pub struct Walker<'a> {
    pub program: &'a Program<'a>,
    pub graph: Graph,
    pub doubts: BTreeSet<String>,
    pub scope: Scope<'a>,
    pub frame: Frame<'a>,
    /// The functions and closures that the walk is inside.
    pub active: Vec<&'a Closure>,
    pub latents: Vec<Rc<Latent<'a>>>,
    /// Closures and their kind that were stored where the walk cannot follow them.
    pub escaped: Vec<Ty>,
    /// If there is a list, helpers are put on it and not followed.
    pub unfollowed: Option<BTreeSet<usize>>,
    pub is_exhausted: bool,
    steps: usize,
    depth: usize,
    guesses: usize,
}

/// What names mean at one point of a body.
#[derive(Clone, Default)]
pub struct Scope<'a> {
    pub variables: Vec<(&'a str, Ty)>,
    pub generics: Rc<Bindings>,
    pub body: Option<&'a Body>,
}

/// Where `return`, `break` and `continue` lead in one function or closure.
pub struct Frame<'a> {
    pub exit: Exit,
    pub loops: Vec<Breakable<'a>>,
}

pub struct Exit {
    pub state: State,
    pub expected: Ty,
    /// What has been seen to leave by it.
    pub values: Vec<Ty>,
}

pub struct Breakable<'a> {
    pub label: Option<&'a str>,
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
            frame: Frame {
                exit: Exit::new(&mut graph, Ty::unknown()),
                loops: Vec::new(),
            },
            graph,
            doubts: BTreeSet::new(),
            scope: Scope::default(),
            active: Vec::new(),
            latents: Vec::new(),
            escaped: Vec::new(),
            unfollowed: None,
            is_exhausted: false,
            steps: 0,
            depth: 0,
            guesses: 0,
        }
    }

    /// Every recursion of the walk goes through here, which is what bounds it.
    pub fn step(&mut self, walk: impl FnOnce(&mut Self) -> Ty) -> Ty {
        self.steps += 1;
        self.is_exhausted |=
            self.steps > MAX_STEPS || self.depth > MAX_DEPTH || self.graph.size() > MAX_EDGES;
        if self.is_exhausted {
            return Ty::unknown();
        }
        self.depth += 1;
        let ty = walk(self);
        self.depth -= 1;
        if exceeds(&ty, MAX_TYPE_SIZE) {
            Ty::unknown()
        } else {
            ty
        }
    }

    /// Leaves half of each limit for the code that is already being walked.
    pub fn has_room(&self) -> bool {
        self.steps < MAX_STEPS / 2
            && self.depth < MAX_DEPTH / 2
            && self.graph.size() < MAX_EDGES / 2
            && self.guesses <= MAX_GUESSES
    }

    /// A type as the body writes it, with what is known of its parameters.
    pub fn written(&self, ty: &Ty) -> Ty {
        let is_undeclared = |ty: &Ty| {
            ty.path().is_some_and(|path| path.starts_with("crate::"))
                && self.program.index.type_def(ty).is_none()
        };
        let ty = ty.rewrite(&|part| is_undeclared(part).then(Ty::unknown));
        instantiated(&ty, &self.scope.generics)
    }

    pub fn value(&mut self, expr: &'a Expr) -> Ty {
        self.eval(expr, &Ty::unknown())
    }

    pub fn values(&mut self, exprs: &'a [Expr]) -> Vec<Ty> {
        exprs.iter().map(|expr| self.value(expr)).collect()
    }

    /// `expected` is a hint, for what only its context gives a type.
    pub fn eval(&mut self, expr: &'a Expr, expected: &Ty) -> Ty {
        self.step(|walker| walker.eval_unbounded(expr, expected))
    }

    fn eval_unbounded(&mut self, expr: &'a Expr, expected: &Ty) -> Ty {
        match expr {
            Expr::Value(ty) => ty.clone(),
            Expr::Name(variable, item) => self.named(variable.as_deref(), item),
            Expr::Call { callee, args, text } => self.call(callee, args, text, expected),
            Expr::Method(call) => self.method_call(call, expected),
            Expr::Field(base, name, access) => self.field(base, name, *access),
            Expr::Index(base, key, access) => self.indexed(base, key, *access),
            Expr::Deref(pointer, access) => {
                let pointer = self.value(pointer);
                self.deref(&pointer, *access).unwrap_or_else(Ty::unknown)
            }
            Expr::Borrow(place, mutable) => self.eval(place, expected.peeled()).borrowed(*mutable),
            Expr::Operator(method, operands) => self.operator(method, operands),
            Expr::Assign(place, value) => self.assign(place, value),
            Expr::Tuple(parts) => self.tuple(parts, expected),
            Expr::Array(elements) => {
                let element = self.elements(elements, expected);
                Ty::Array(element.into(), Ty::unknown().into())
            }
            Expr::Vector { elements, length } => self.vector(elements, length.as_deref(), expected),
            Expr::Struct(item, fields) => self.struct_literal(item, fields, expected),
            Expr::Opaque(parts, ty) => {
                let parts = self.values(parts);
                // A cast keeps a closure what it is.
                let code = parts.into_iter().find(|part| self.holds_latent(part));
                self.refined(&self.written(ty), &code.unwrap_or_else(Ty::unknown))
            }
            Expr::Block(label, steps) => self.block(label.as_deref(), steps, expected),
            Expr::Let(pattern, value) => self.let_statement(pattern, value, None),
            Expr::LetElse(pattern, value, other) => self.let_statement(pattern, value, Some(other)),
            Expr::And(..) | Expr::Or(..) => {
                let end = self.graph.fresh();
                self.test(expr, end);
                self.graph.enter(end);
                boolean()
            }
            Expr::If(condition, then, other) => self.branch(condition, then, other, expected),
            Expr::Match(value, arms) => {
                let value = self.temporary(value, &Ty::unknown());
                self.arms(arms, |_| value.clone(), expected)
            }
            Expr::Loop(label, body) => self.repetition(label.as_deref(), expected, |walker, _| {
                walker.value(body);
            }),
            Expr::For {
                label,
                pattern,
                items,
                body,
            } => self.for_loop(label.as_deref(), pattern, items, body),
            Expr::Break(label, value) => self.break_out(label.as_deref(), value),
            Expr::Continue(label) => self.continue_loop(label.as_deref()),
            Expr::Return(value) => self.return_value(value),
            Expr::Try(value) => self.question_mark(value, expected),
            Expr::Panic => self.diverge(),
            Expr::Closure(code) => self.latent(Latent::Closure(code, self.scope.clone())),
            Expr::Async(code) => self.latent(Latent::Block(code, self.scope.clone(), Vec::new())),
            Expr::Await(future) => {
                let future = self.value(future);
                self.wait_for(&future)
            }
            Expr::Join {
                futures,
                stops_early,
            } => self.join(futures, *stops_early),
            Expr::Select(futures, arms) => self.select(futures, arms, expected),
            Expr::Format(format) => self.format(format),
            Expr::Macro(call) => self.unknown_macro(call),
            Expr::LocalImpl(methods) => self.local_impl(methods),
        }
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
        self.guesses += 1;
        let outcome = self.guessing(doubt, walk);
        self.guesses -= 1;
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
