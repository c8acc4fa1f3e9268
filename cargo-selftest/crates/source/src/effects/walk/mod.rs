//! Follows values through a function's body, from its parameters and fields to the calls on them.

mod calls;
mod chance;

use std::collections::{BTreeMap, BTreeSet, HashMap};

use itertools::Itertools;
use selftest_base::ty::Ty;

use super::catalogue::{self, Kind as Io, Resource};
use super::held::Held;
use super::own::{Chance, IoCall, OwnEffects};
use super::{held_by, implicit};
use crate::index::body::{Arm, Code, Expr, Kind, Macro, Pattern, Piece, Slot, shown};
use crate::index::effects::Sources;
use crate::index::{Function, Index, names_io};

/// How many calls deep a random number is followed.
const MOST_ROUNDS: usize = 6;

struct Walker<'a, 'n> {
    index: &'a Index,
    by_name: &'n HashMap<&'a str, Vec<usize>>,
    /// What each function does with random numbers, as the last round found it.
    chances: &'n [Chance],
    function: &'a Function,
    variables: BTreeMap<Slot, (Held<'a>, Sources)>,
    /// What the expression being walked was made from so far.
    sources: Sources,
    /// The crate's types of which the function can get hold of a value.
    in_reach: BTreeSet<&'a str>,
    /// Calls of methods on values of an unknown type, which is then one of those.
    untyped: Vec<(&'a str, Vec<Sources>)>,
    effects: OwnEffects,
}

pub fn effects(index: &Index) -> Vec<OwnEffects> {
    let by_name = (0..index.functions.len()).into_group_map_by(|&at| &*index.functions[at].name);
    let of_function = |function, chances: &[Chance]| {
        let walker = Walker {
            index,
            by_name: &by_name,
            chances,
            function,
            variables: BTreeMap::new(),
            sources: Sources::default(),
            in_reach: BTreeSet::new(),
            untyped: Vec::new(),
            effects: OwnEffects::default(),
        };
        walker.function()
    };
    let (mut chances, mut round) = (vec![Chance::default(); index.functions.len()], 1);
    loop {
        let functions = index.functions.iter();
        let all = Vec::from_iter(functions.map(|function| of_function(function, &chances)));
        let found = Vec::from_iter(all.iter().map(|own| own.chance));
        let draws = |own: &OwnEffects| {
            own.chance.is_returned || own.calls.iter().any(|call| call.kind == Io::Random)
        };
        if found == chances || round == MOST_ROUNDS || !all.iter().any(draws) {
            return all;
        }
        (chances, round) = (found, round + 1);
    }
}

impl<'a> Walker<'a, '_> {
    fn function(mut self) -> OwnEffects {
        let function = self.function;
        let Some(body) = &function.body else {
            return self.effects;
        };
        let receiver = function
            .self_ty
            .as_ref()
            .filter(|_| function.has_receiver());
        let receiver = receiver.map(|ty| self.held(ty)).unwrap_or_default();
        self.held(&function.result);
        let mut all = Sources::default();
        for (position, (param, written)) in body.code.params.iter().enumerate() {
            self.sources = Sources::param(position);
            all = all.and(self.sources);
            self.bind_typed(param, &written.ty, receiver);
        }
        let (_, result) = self.traced(&body.code.body);
        self.effects.chance.is_returned = result.has(Sources::CHANCE)
            && (function.result.is_integer() || function.result.is_float());
        for nested in body.nested.values() {
            self.sources = all;
            self.closure(nested, Held::Unknown);
        }
        for name in body
            .names
            .iter()
            .filter(|name| name.starts_with(char::is_uppercase))
        {
            self.own_callees(name, &[], true, |value| value.params.is_empty());
        }
        let mut given = function
            .param_types()
            .flat_map(|ty| held_by(self.index, ty));
        self.effects.is_opaque |= body.names.contains("asm!")
            || given.any(|ty| self.index.type_def(ty).is_none() && ty.path().is_some_and(names_io));
        self.untyped
            .extend(implicit::ALWAYS.map(|name| (name, vec![all])));
        self.resolve_untyped();
        self.effects
    }

    fn held(&mut self, ty: &'a Ty) -> Held<'a> {
        let own = held_by(self.index, ty).into_iter().filter_map(Ty::path);
        self.in_reach
            .extend(own.filter(|path| self.index.types.contains_key(*path)));
        Held::of(self.index, self.function, ty)
    }

    /// Notes a call of `name`, which works on all that was evaluated for it.
    fn note(&mut self, kind: Io, (name, text): (&str, String), opens: bool, on: Option<&Resource>) {
        if kind == Io::Random {
            self.sources = self.sources.and(Sources::CHANCE);
        }
        self.effects.calls.push(IoCall {
            kind,
            text,
            opens,
            harm: catalogue::harm(kind, name, opens, on),
            from: self.sources,
        });
    }

    fn field(&mut self, owner: Held<'a>, variant: Option<&str>, name: &str) -> Held<'a> {
        let Held::Own(path, argument) = owner.item() else {
            return owner;
        };
        let variants = self.index.types[path].variants.iter();
        let mut fields = variants
            .filter(|each| variant.is_none_or(|variant| each.name == variant))
            .flat_map(|variant| &variant.fields);
        match (fields.find(|field| field.name == name), argument) {
            (Some(field), Some(given)) if field.ty.any(&|part| matches!(part, Ty::Param(_))) => {
                self.held(&field.ty).or(Held::Resource(given))
            }
            (Some(field), _) => self.held(&field.ty),
            // That of a wrapper, such as `State`.
            (None, _) => owner,
        }
    }

    fn bind(&mut self, pattern: &'a Pattern, value: Held<'a>) {
        match pattern {
            Pattern::Ignore | Pattern::Equals(_) | Pattern::Range { .. } => {}
            Pattern::Bind { slot, inner, .. } => {
                self.variables.insert(*slot, (value, self.sources));
                self.bind(inner, value);
            }
            Pattern::Typed(inner, written) => self.bind_typed(inner, &written.ty, value),
            Pattern::Deref(inner) => self.bind(inner, value),
            Pattern::Either(cases) => cases.iter().for_each(|case| self.bind(case, value)),
            Pattern::Slice(before, rest, after) => {
                before
                    .iter()
                    .chain(after)
                    .for_each(|item| self.bind(item, value.item()));
                rest.iter().for_each(|rest| self.bind(rest, value));
            }
            Pattern::Record(owner, variant, fields) => {
                for (name, inner) in fields.named() {
                    let part = match self.index.type_def(owner) {
                        Some(found) => {
                            let owner = self.held(owner);
                            self.field(owner, found.is_enum.then_some(variant), &name)
                        }
                        None if variant == "Err" => Held::Unknown,
                        None => value,
                    };
                    self.bind(inner, part);
                }
            }
        }
    }

    fn bind_typed(&mut self, pattern: &'a Pattern, ty: &'a Ty, value: Held<'a>) {
        let value = match self.held(ty) {
            _ if *ty == Ty::unknown() => value,
            declared if ty.any(&|part| matches!(part, Ty::Other(_))) => declared.or(value),
            declared => declared,
        };
        self.bind(pattern, value);
    }

    fn closure(&mut self, code: &'a Code, given: Held<'a>) -> Held<'a> {
        for (param, written) in &code.params {
            self.bind_typed(param, &written.ty, given);
        }
        self.expr(&code.body)
    }

    fn each(&mut self, exprs: impl IntoIterator<Item = &'a Expr>) -> Vec<Held<'a>> {
        exprs.into_iter().map(|expr| self.expr(expr)).collect()
    }

    /// The first of them that is known.
    fn any(&mut self, exprs: impl IntoIterator<Item = &'a Expr>) -> Held<'a> {
        Held::any(self.each(exprs))
    }

    fn ignore(&mut self, exprs: impl IntoIterator<Item = &'a Expr>) -> Held<'a> {
        self.each(exprs);
        Held::Unknown
    }

    fn arms(&mut self, arms: &'a [Arm], values: impl Iterator<Item = Held<'a>>) -> Held<'a> {
        let values = values.chain(std::iter::repeat(Held::Unknown));
        arms.iter()
            .zip(values)
            .fold(Held::Unknown, |found, (arm, value)| {
                self.bind(&arm.pattern, value);
                self.each(&arm.guard);
                found.or(self.expr(&arm.body))
            })
    }

    fn expr(&mut self, expr: &'a Expr) -> Held<'a> {
        self.traced(expr).0
    }

    /// Evaluates the expression, and also tells what its value was made from.
    fn traced(&mut self, expr: &'a Expr) -> (Held<'a>, Sources) {
        let outer = std::mem::take(&mut self.sources);
        let value = self.evaluate(expr);
        self.settle_chance(expr);
        let own = self.sources;
        self.sources = outer.and(own);
        (value, own)
    }

    fn evaluate(&mut self, expr: &'a Expr) -> Held<'a> {
        match &expr.kind {
            Kind::Scalar(..) | Kind::Number(_) | Kind::Text(_) | Kind::Undecided => Held::Plain,
            Kind::Local(slot) => {
                let value;
                (value, self.sources) = self.variables.get(slot).copied().unwrap_or_default();
                value
            }
            // A function that is passed on will be called.
            Kind::Item(item) => self.call(item, &[]),
            Kind::Call(callee, args, _) => {
                let args = Vec::from_iter(args.iter().map(|arg| self.traced(arg)));
                match &callee.kind {
                    Kind::Item(item) => self.call(item, &args),
                    _ => self.ignore([&**callee]),
                }
            }
            Kind::Method(method) => self.method(method),
            Kind::Field(base, name) => {
                let owner = self.expr(base);
                self.field(owner, None, name)
            }
            Kind::Index(base, position) => {
                let base = self.each([&**base, position])[0];
                self.implied("index", base);
                base.item()
            }
            Kind::Deref(inner)
            | Kind::Borrow(inner, _)
            | Kind::Optional(_, inner)
            | Kind::Unmodelled(_, inner) => self.expr(inner),
            Kind::Try(inner) => {
                let value = self.expr(inner);
                self.convert_error();
                value
            }
            Kind::Await(inner) => {
                let value = self.expr(inner);
                self.implied("await", value);
                value
            }
            Kind::Tuple(parts) | Kind::List(parts, _) | Kind::Join(parts, _) => self.any(parts),
            Kind::Repeat(item, count, _) => self.any([&**item, count]),
            Kind::Struct(item, fields, base) => {
                self.each(fields.iter().map(|(_, value)| value).chain(base.as_deref()));
                self.call(item, &[])
            }
            Kind::Unary(op, inner) => self.operator(op.method(), [&**inner]),
            Kind::Binary(operator, left, right) => {
                self.operator(operator.method(), [&**left, right])
            }
            Kind::Assign(Some(op), place, value, _) => {
                self.operator(&format!("{}_assign", op.method()), [&**place, value])
            }
            Kind::Opaque(parts, ty) if parts.is_empty() => self.held(ty),
            Kind::Opaque(parts, _) => self.ignore(parts),
            Kind::Assign(None, one, other, _) | Kind::And(one, other) | Kind::Or(one, other) => {
                self.ignore([&**one, other])
            }
            Kind::Cast(inner, _)
            | Kind::Loop(_, inner)
            | Kind::Break(_, inner)
            | Kind::Return(inner)
            | Kind::Panic(inner) => self.ignore([&**inner]),
            Kind::Continue(_) => Held::Unknown,
            Kind::Block(_, steps) => self.each(steps).pop().unwrap_or_default(),
            Kind::Let(pattern, value) => {
                let value = value
                    .as_ref()
                    .map_or(Held::Unknown, |value| self.expr(value));
                self.bind(pattern, value);
                Held::Unknown
            }
            Kind::Matches(pattern, value) => {
                let value = self.matched(value, [pattern].into_iter());
                self.bind(pattern, value);
                Held::Plain
            }
            Kind::If(condition, then, otherwise) => {
                let (_, from) = self.traced(condition);
                self.compare(from);
                self.expr(then).or(self.expr(otherwise))
            }
            Kind::Match(value, arms) => {
                let value = self.matched(value, arms.iter().map(|arm| &arm.pattern));
                self.arms(arms, std::iter::repeat(value))
            }
            Kind::Select(futures, arms) => {
                let values = self.each(futures);
                self.arms(arms, values.into_iter())
            }
            Kind::For(_, pattern, items, body) => self.for_loop(pattern, items, body),
            Kind::Closure { code, .. } => self.closure(code, Held::Unknown),
            Kind::LocalImpl(methods) => {
                methods
                    .iter()
                    .for_each(|method| _ = self.closure(method, Held::Unknown));
                Held::Unknown
            }
            Kind::Format(args, pieces, _) => self.format(args, pieces),
            Kind::Write(sink, text) => self.write(sink, text),
            Kind::Macro(call) => self.unknown_macro(call),
        }
    }

    fn operator(&mut self, method: &str, operands: impl IntoIterator<Item = &'a Expr>) -> Held<'a> {
        let operands = self.any(operands);
        self.implied(method, operands);
        operands.plain_or_unknown()
    }

    /// Evaluates what is matched against these patterns.
    fn matched(
        &mut self,
        value: &'a Expr,
        patterns: impl Iterator<Item = &'a Pattern>,
    ) -> Held<'a> {
        let (value, from) = self.traced(value);
        if chance::are_of_numbers(patterns) {
            self.compare(from);
        }
        value
    }

    fn write(&mut self, sink: &'a Expr, text: &'a Expr) -> Held<'a> {
        let sink = self.expr(sink).resource();
        if let Some(sink) = sink.filter(|sink| sink.does_io("write_fmt") == Some(true)) {
            self.note(sink.kind, ("write", "write!".to_owned()), false, Some(sink));
        }
        self.expr(text);
        self.implied("write!", Held::Unknown);
        Held::Unknown
    }

    fn for_loop(&mut self, pattern: &'a Pattern, items: &'a Expr, body: &'a Expr) -> Held<'a> {
        let item = self.expr(items);
        self.implied("for", item);
        let item = if matches!(item, Held::Own(..)) {
            Held::Unknown
        } else {
            item.item()
        };
        self.bind(pattern, item);
        self.ignore([body])
    }

    fn format(&mut self, args: &'a [Expr], pieces: &[Piece]) -> Held<'a> {
        let values = self.each(args);
        for (position, kind) in shown(pieces) {
            let value = values.get(position).copied().unwrap_or_default();
            let (in_reach, sources) = (self.in_reach.clone(), [self.sources]);
            self.own_callees("fmt", &sources, true, |callee| {
                let owner = callee
                    .self_ty
                    .as_ref()
                    .and_then(Ty::path)
                    .unwrap_or_default();
                !matches!(value, Held::Plain)
                    && callee.trait_name() == Some(kind)
                    && in_reach.contains(owner)
            });
        }
        Held::Plain
    }

    /// What `?` calls to make the function's own error.
    fn convert_error(&mut self) {
        let error = self
            .function
            .result
            .type_args()
            .get(1)
            .and_then(|ty| ty.path());
        self.own_callees("from", &[self.sources], true, |callee| {
            error.is_some() && callee.self_ty.as_ref().and_then(Ty::path) == error
        });
    }

    /// A macro's tokens tell what it calls, but not on what.
    fn unknown_macro(&mut self, call: &'a Macro) -> Held<'a> {
        let mut values = self.each(&call.args);
        let args = [(Held::Unknown, self.sources); 4];
        values.extend(call.items.iter().map(|item| self.call(item, &args)));
        for name in &call.called {
            for resource in values.iter().filter_map(|value| value.resource()) {
                self.use_resource(resource, name, false);
            }
            self.own_callees(name, &[], false, |_| true);
            self.implied(name, Held::Unknown);
            self.untyped
                .extend((1..5).map(|count| (&**name, vec![self.sources; count])));
        }
        Held::Unknown
    }
}
