//! Follows values through a function's body, from its parameters and fields to the calls on them.

mod calls;
mod chance;

use std::collections::{BTreeMap, BTreeSet};

use selftest_base::ty::Ty;

use super::catalogue::{self, Kind, Resource};
use super::held::Held;
use super::own::{Chance, IoCall, OwnEffects};
use super::{held_by, implicit};
use crate::index::body::{Arm, Closure, Expr, Macro, Pattern};
use crate::index::effects::Sources;
use crate::index::{Function, Index, names_io};

/// How many calls deep a random number is followed.
const MOST_ROUNDS: usize = 6;

struct Walker<'a, 'n> {
    index: &'a Index,
    by_name: &'n BTreeMap<&'a str, Vec<usize>>,
    /// For each function, as the last round found it.
    chances: &'n [Chance],
    function: &'a Function,
    variables: Vec<(&'a str, Held<'a>, Sources)>,
    /// What the expression being walked was made from so far.
    sources: Sources,
    /// The crate's types of which the function can get hold of a value.
    in_reach: BTreeSet<&'a str>,
    /// Calls of methods on values of an unknown type, which is then one of those.
    untyped: Vec<(&'a str, Vec<Sources>)>,
    effects: OwnEffects,
}

pub fn effects(index: &Index) -> Vec<OwnEffects> {
    let mut by_name: BTreeMap<&str, Vec<usize>> = BTreeMap::new();
    for (position, function) in index.functions.iter().enumerate() {
        by_name.entry(&function.name).or_default().push(position);
    }
    let of_function = |function, chances: &[Chance]| {
        let walker = Walker {
            index,
            by_name: &by_name,
            chances,
            function,
            variables: Vec::new(),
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
            own.chance.is_returned || own.calls.iter().any(|call| call.kind == Kind::Random)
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
        for (position, param) in body.code.params.iter().enumerate() {
            self.sources = Sources::param(position);
            all = all.and(self.sources);
            self.bind(param, receiver);
        }
        let (_, result) = self.traced(&body.code.body);
        self.effects.chance.is_returned = result.has(Sources::CHANCE)
            && (function.result.is_integer() || function.result.is_float());
        self.variables.clear();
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
            .params
            .iter()
            .flat_map(|param| held_by(self.index, &param.ty));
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
    fn note(
        &mut self,
        kind: Kind,
        (name, text): (&str, String),
        opens: bool,
        on: Option<&Resource>,
    ) {
        if kind == Kind::Random {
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
            Pattern::Variable { name, .. } => self.variables.push((name, value, self.sources)),
            Pattern::Typed(inner, ty) => {
                let declared = self.held(ty);
                let is_inferred = ty.any(&|part| matches!(part, Ty::Other(_)));
                self.bind(
                    inner,
                    if is_inferred {
                        declared.or(value)
                    } else {
                        declared
                    },
                );
            }
            Pattern::Deref(inner) => self.bind(inner, value),
            Pattern::Element(inner) => self.bind(inner, value.item()),
            Pattern::All(patterns) => patterns.iter().for_each(|inner| self.bind(inner, value)),
            Pattern::Fields {
                owner,
                variant,
                fields,
            } => {
                for (name, inner) in fields {
                    let part = match self.index.type_def(owner) {
                        Some(_) => {
                            let owner = self.held(owner);
                            self.field(owner, Some(variant), name)
                        }
                        None if variant == "Err" => Held::Unknown,
                        None => value,
                    };
                    self.bind(inner, part);
                }
            }
        }
    }

    fn scoped(&mut self, walk: impl FnOnce(&mut Self) -> Held<'a>) -> Held<'a> {
        let outer = self.variables.len();
        let value = walk(self);
        self.variables.truncate(outer);
        value
    }

    fn closure(&mut self, closure: &'a Closure, given: Held<'a>) -> Held<'a> {
        self.scoped(|this| {
            closure
                .params
                .iter()
                .for_each(|param| this.bind(param, given));
            this.expr(&closure.body)
        })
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
                found.or(self.scoped(|this| {
                    this.bind(&arm.pattern, value);
                    this.each(&arm.guard);
                    this.expr(&arm.body)
                }))
            })
    }

    fn expr(&mut self, expr: &'a Expr) -> Held<'a> {
        self.traced(expr).0
    }

    /// Also tells what the value was made from.
    fn traced(&mut self, expr: &'a Expr) -> (Held<'a>, Sources) {
        let outer = std::mem::take(&mut self.sources);
        let value = self.evaluate(expr);
        self.settle_chance(expr);
        let own = self.sources;
        self.sources = outer.and(own);
        (value, own)
    }

    fn evaluate(&mut self, expr: &'a Expr) -> Held<'a> {
        match expr {
            Expr::Name(name, item) => match self.variable(name.as_deref()) {
                Some((value, sources)) => {
                    self.sources = sources;
                    value
                }
                // A function that is passed on will be called.
                None => self.call(item, &[]),
            },
            Expr::Call { callee, args, .. } => self.call_expression(callee, args),
            Expr::Method(method) => self.method(method),
            Expr::Field(base, name, _) => {
                let owner = self.expr(base);
                self.field(owner, None, name)
            }
            Expr::Index(base, position, _) => {
                let base = self.each([&**base, position])[0];
                self.implied("index", base);
                base.item()
            }
            Expr::Deref(inner, _) | Expr::Borrow(inner, _) => self.expr(inner),
            Expr::Try(inner) | Expr::Await(inner) => {
                let value = self.expr(inner);
                match expr {
                    Expr::Try(_) => self.convert_error(),
                    _ => self.implied("await", value),
                }
                value
            }
            Expr::Tuple(parts) | Expr::Array(parts) | Expr::Join { futures: parts, .. } => {
                self.any(parts)
            }
            Expr::Vector { elements, length } => self.any(elements.iter().chain(length.as_deref())),
            Expr::Struct(item, fields) => {
                self.each(fields.iter().map(|(_, value)| value));
                self.call(item, &[])
            }
            Expr::Operator(name, parts) => {
                let operands = self.any(parts);
                self.implied(name, operands);
                operands.plain_or_unknown()
            }
            Expr::Opaque(parts, _) => self.ignore(parts),
            Expr::Assign(one, other) | Expr::And(one, other) | Expr::Or(one, other) => {
                self.ignore([&**one, other])
            }
            Expr::Loop(_, inner) | Expr::Break(_, inner) | Expr::Return(inner) => {
                self.ignore([&**inner])
            }
            Expr::Block(_, steps) => self.scoped(|this| this.each(steps).pop().unwrap_or_default()),
            Expr::Let(pattern, value) => {
                let value = self.expr(value);
                self.bind(pattern, value);
                Held::Unknown
            }
            Expr::LetElse(pattern, value, otherwise) => {
                let value = self.each([&**value, otherwise])[0];
                self.bind(pattern, value);
                Held::Unknown
            }
            Expr::If(condition, then, otherwise) => self.branch(condition, then, otherwise),
            Expr::Match(value, arms) => {
                let (value, from) = self.traced(value);
                if chance::are_of_numbers(arms.iter().map(|arm| &arm.pattern)) {
                    self.compare(from);
                }
                self.arms(arms, std::iter::repeat(value))
            }
            Expr::Select(futures, arms) => {
                let values = self.each(futures);
                self.arms(arms, values.into_iter())
            }
            Expr::For {
                pattern,
                items,
                body,
                ..
            } => self.scoped(|this| this.for_loop(pattern, items, body)),
            Expr::Closure(closure) | Expr::Async(closure) => self.closure(closure, Held::Unknown),
            Expr::LocalImpl(methods) => {
                methods
                    .iter()
                    .for_each(|method| _ = self.closure(method, Held::Unknown));
                Held::Unknown
            }
            Expr::Format(format) => {
                let sink = self.any(&format.sink).resource();
                if let Some(sink) = sink.filter(|sink| sink.does_io("write_fmt") == Some(true)) {
                    self.note(sink.kind, ("write", "write!".to_owned()), false, Some(sink));
                }
                self.format(format.sink.is_some(), &format.args, &format.shown)
            }
            Expr::Macro(call) => self.unknown_macro(call),
            Expr::Value(ty) => self.held(ty),
            Expr::Continue(_) | Expr::Panic => Held::Unknown,
        }
    }

    /// The innermost variable of that name.
    fn variable(&self, name: Option<&str>) -> Option<(Held<'a>, Sources)> {
        let mut variables = self.variables.iter().rev();
        let &(_, value, sources) = variables.find(|(known, ..)| Some(*known) == name)?;
        Some((value, sources))
    }

    fn call_expression(&mut self, callee: &'a Expr, args: &'a [Expr]) -> Held<'a> {
        let args = Vec::from_iter(args.iter().map(|arg| self.traced(arg)));
        match callee {
            Expr::Name(name, item) if self.variable(name.as_deref()).is_none() => {
                self.call(item, &args)
            }
            other => self.ignore([other]),
        }
    }

    fn branch(&mut self, condition: &'a Expr, then: &'a Expr, otherwise: &'a Expr) -> Held<'a> {
        let taken = self.scoped(|this| {
            let (_, from) = this.traced(condition);
            this.compare(from);
            this.expr(then)
        });
        taken.or(self.expr(otherwise))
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

    fn format(&mut self, has_sink: bool, args: &'a [Expr], shown: &[(usize, &str)]) -> Held<'a> {
        let values = self.each(args);
        if has_sink {
            self.implied("write!", Held::Unknown);
        }
        for (position, kind) in shown {
            let value = values.get(*position).copied().unwrap_or_default();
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
        if has_sink { Held::Unknown } else { Held::Plain }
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

    /// Its tokens tell what it calls, but not on what.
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
