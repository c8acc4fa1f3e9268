//! Follows values through a function's body, from its parameters and fields to the calls on them.

use std::collections::{BTreeMap, BTreeSet};

use super::catalogue::{self, Kind, Resource};
use super::held::Held;
use super::{Reading, held_by, implicit};
use crate::index::body::{Arm, Closure, Expr, Item, Macro, Method, Pattern};
use crate::index::{Function, Index, listed, names_io};
use crate::ty::{Ty, last_segment};

/// Methods of pointers, locks and containers that give what is inside, or only tell about it.
const PASSING: &str = "and_then as_deref as_deref_mut as_mut as_ref blocking_lock borrow borrow_mut \
    by_ref clone cloned context deref deref_mut expect get get_mut get_or_init get_ref inspect_err \
    into_inner into_iter is_empty is_none is_some iter iter_mut len lock map map_err ok ok_or \
    ok_or_else pop push read take to_owned try_lock unwrap unwrap_or_else upgrade values \
    values_mut with with_context write";
/// Those of them that a server's client may also have as a command, with arguments.
const ALSO_COMMANDS: &str = "get read write";

/// Those of them that give a collection itself, and not an item of it.
const KEEPS_COLLECTION: &str =
    "as_mut as_ref borrow borrow_mut clone expect lock read unwrap write";
/// Methods whose result may be of any type.
const CONVERTS: &str = "collect into parse product sum try_into unzip";
/// Methods of floats whose last digits differ between platforms and between builds.
const INEXACT: &str = "acos acosh asin asinh atan atan2 atanh cbrt cos cosh exp exp2 exp_m1 hypot ln \
    ln_1p log log10 log2 powf powi sin sin_cos sinh tan tanh";

/// A set of the things that a value was made from: a bit for each parameter, by its position.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Sources(u64);

impl Sources {
    /// The system's temporary directory.
    pub const TEMPORARY: Sources = Sources(1 << 63);

    pub fn param(position: usize) -> Sources {
        Sources(1 << position.min(62))
    }

    pub fn has(self, other: Sources) -> bool {
        self.0 & other.0 != 0
    }

    pub fn and(self, other: Sources) -> Sources {
        Sources(self.0 | other.0)
    }
}

/// What one function does itself.
#[derive(Debug, Default)]
pub struct OwnEffects {
    pub calls: Vec<IoCall>,
    pub edges: Vec<Edge>,
    /// It calls into a crate of which nothing is known.
    pub calls_unknown: bool,
    /// It runs code that we cannot see and that may do I/O.
    pub is_opaque: bool,
    pub readings: BTreeSet<Reading>,
}

/// A call of one of the crate's functions.
#[derive(Debug)]
pub struct Edge {
    pub callee: usize,
    /// What each argument was made from.
    pub args: Vec<Sources>,
    /// Not if it goes through a trait object or a type parameter, or only the name fits.
    pub is_known: bool,
}

#[derive(Debug)]
pub struct IoCall {
    pub kind: Kind,
    /// `File::open`, or `.send()`.
    pub text: String,
    /// It reaches something new, and not only a resource that it was given.
    pub opens: bool,
    /// What it does to the world, unless it only looks.
    pub harm: Option<&'static str>,
    pub from: Sources,
}

impl OwnEffects {
    pub fn callees(&self) -> impl Iterator<Item = usize> {
        self.edges.iter().map(|edge| edge.callee)
    }
}

struct Walker<'a, 'n> {
    index: &'a Index,
    by_name: &'n BTreeMap<&'a str, Vec<usize>>,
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
    let of_function = |function| {
        let walker = Walker {
            index,
            by_name: &by_name,
            function,
            variables: Vec::new(),
            sources: Sources::default(),
            in_reach: BTreeSet::new(),
            untyped: Vec::new(),
            effects: OwnEffects::default(),
        };
        walker.function()
    };
    index.functions.iter().map(of_function).collect()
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
        self.expr(&body.code.body);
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

    /// A callee's result brings more types within reach, so this goes on until none is new.
    fn resolve_untyped(&mut self) {
        let (calls, edges) = (std::mem::take(&mut self.untyped), self.effects.edges.len());
        loop {
            let in_reach = self.in_reach.clone();
            self.effects.edges.truncate(edges);
            for (name, args) in &calls {
                self.own_callees(name, args, true, |callee| {
                    let owner = callee.self_ty.as_ref().and_then(|ty| ty.peeled().path());
                    owner.is_some_and(|path| in_reach.contains(path))
                        && implicit::fits(callee, args.len())
                });
            }
            if self.in_reach.len() == in_reach.len() {
                return;
            }
        }
    }

    /// Notes what Rust or the standard library may call for `name`, on a value that is `held`.
    fn implied(&mut self, name: &str, held: Held<'a>) {
        if !matches!(held, Held::Plain) || listed(CONVERTS, name) {
            let args = vec![self.sources; 2];
            self.untyped
                .extend(implicit::called_by(name).map(|name| (name, args.clone())));
        }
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
        let (value, own) = (self.evaluate(expr), self.sources);
        self.sources = outer.and(own);
        (value, own)
    }

    fn evaluate(&mut self, expr: &'a Expr) -> Held<'a> {
        match expr {
            Expr::Name(name, item) => {
                let mut variables = self.variables.iter().rev();
                match variables.find(|(known, ..)| Some(*known) == name.as_deref()) {
                    Some(&(_, value, sources)) => {
                        self.sources = sources;
                        value
                    }
                    // A function that is passed on will be called.
                    None => self.call(item, &[]),
                }
            }
            Expr::Call { callee, args, .. } => {
                let args = Vec::from_iter(args.iter().map(|arg| self.traced(arg)));
                match &**callee {
                    Expr::Name(name, item)
                        if (self.variables.iter())
                            .all(|(known, ..)| Some(*known) != name.as_deref()) =>
                    {
                        self.call(item, &args)
                    }
                    other => self.ignore([other]),
                }
            }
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
            Expr::If(condition, then, otherwise) => self
                .scoped(|this| this.each([&**condition, then])[1])
                .or(self.expr(otherwise)),
            Expr::Match(value, arms) => {
                let value = self.expr(value);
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
            } => self.scoped(|this| {
                let item = this.expr(items);
                this.implied("for", item);
                let item = if matches!(item, Held::Own(..)) {
                    Held::Unknown
                } else {
                    item.item()
                };
                this.bind(pattern, item);
                this.ignore([&**body])
            }),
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

    /// Notes the crate's functions of this name that fit, and gives the result of the first.
    fn own_callees(
        &mut self,
        name: &str,
        args: &[Sources],
        is_known: bool,
        fits: impl Fn(&Function) -> bool,
    ) -> Option<Held<'a>> {
        let (functions, mut result) = (&self.index.functions, None);
        for &callee in self
            .by_name
            .get(name)?
            .iter()
            .filter(|at| fits(&functions[**at]))
        {
            let args = args.to_vec();
            self.effects.edges.push(Edge {
                callee,
                args,
                is_known,
            });
            let value = if is_known {
                self.held(&functions[callee].result)
            } else {
                Held::Unknown
            };
            // The type parameters of another function stand for anything.
            result.get_or_insert(if matches!(value, Held::Opaque) {
                Held::Unknown
            } else {
                value
            });
        }
        result
    }

    fn call(&mut self, item: &'a Item, args: &[(Held<'a>, Sources)]) -> Held<'a> {
        let (args, sources): (Vec<Held>, Vec<Sources>) = args.iter().copied().unzip();
        let given = Held::any(args.iter().copied());
        let (owner, name, made) = match item {
            Item::Constant(ty) => return self.held(ty),
            Item::Data(ty, _) if self.index.type_def(ty).is_some() => return self.held(ty),
            Item::Data(ty, _) => return self.held(ty).unless_plain().or(given.unless_plain()),
            Item::Function(path, _) => {
                let (module, name) = path.rsplit_once("::").unwrap_or(("", path));
                let is_it = |function: &Function| function.path.as_ref() == Some(path);
                if let Some(result) = self.own_callees(name, &sources, true, is_it) {
                    return result;
                }
                self.effects.is_opaque |= self.index.extern_functions.contains(name);
                (module, name, Held::Unknown)
            }
            Item::Associated { owner, name, .. } => {
                let made = self.held(owner);
                let index = self.index;
                let is_it = |function: &Function| {
                    function.self_ty.is_some()
                        && owner.path().is_none_or(|path| is_of(index, function, path))
                };
                if let Some(result) =
                    self.own_callees(name, &sources, owner.path().is_some(), is_it)
                {
                    return result.or(made.unless_plain());
                }
                (
                    owner.path().unwrap_or_default(),
                    name.as_str(),
                    made.of_constructor(owner),
                )
            }
        };
        self.implied(name, given);
        let opened = self.foreign_call(owner, name, &args);
        opened.or(made).or(given.unless_plain())
    }

    fn foreign_call(&mut self, owner: &str, name: &str, args: &[Held<'a>]) -> Held<'a> {
        let text = format!("{}::{name}", last_segment(owner));
        let (kind, made) = catalogue::function(owner, name);
        // tonic writes its clients at build time, so the index does not have them.
        let is_generated_client = name == "connect" && owner.ends_with("Client") && made.is_none();
        if text == "env::temp_dir" || owner.starts_with("tempfile") {
            self.sources = self.sources.and(Sources::TEMPORARY);
        }
        if let Some(kind) = kind.or(is_generated_client.then_some(Kind::Network)) {
            self.note(kind, (name, text), true, made);
        } else if let Some(used) = used_argument(name, args) {
            self.note(used.kind, (name, text), false, Some(used));
        } else if listed("f32 f64", owner) && listed(INEXACT, name) {
            self.effects.readings.insert(Reading::InexactFloat);
        }
        let may_do_io = names_io(&format!("{owner}::{name}"));
        self.effects.is_opaque |= may_do_io;
        self.effects.calls_unknown |= may_do_io && !catalogue::knows(owner);
        made.map_or(Held::Unknown, Held::Resource)
    }

    fn use_resource(&mut self, resource: &'static Resource, name: &str, has_no_args: bool) {
        let is_passing = listed(PASSING, name) && (has_no_args || !listed(ALSO_COMMANDS, name));
        if !is_passing && resource.does_io(name).unwrap_or(true) {
            let call = (name, format!(".{name}()"));
            self.note(
                resource.kind,
                call,
                name.starts_with("connect"),
                Some(resource),
            );
        }
    }

    fn method(&mut self, method: &'a Method) -> Held<'a> {
        let ((receiver, from), name) = (self.traced(&method.receiver), method.name.as_str());
        let is_on_error = name.ends_with("_err") || name.ends_with("or_else");
        let given = if is_on_error {
            Held::Unknown
        } else {
            receiver.item()
        };
        let (mut args, mut sources) = (Vec::new(), vec![from]);
        for arg in &method.args {
            let (value, from) = match arg {
                Expr::Closure(closure) => (self.closure(closure, given), self.sources),
                other => self.traced(other),
            };
            args.push(value);
            sources.push(from);
        }
        for ty in &method.generics {
            self.held(ty);
        }
        if let Some(result) = self.own_method(receiver, name, &sources) {
            return result;
        }
        self.implied(name, receiver.or(Held::any(args.iter().copied())));
        let call = (name, format!(".{name}()"));
        match receiver {
            Held::Resource(resource) => {
                self.use_resource(resource, name, args.is_empty());
                return receiver;
            }
            Held::Path if catalogue::asks_about_path(name) => {
                self.note(Kind::Files, call, true, None)
            }
            Held::Time if name == "elapsed" => self.note(Kind::Clock, call, true, None),
            Held::Bounded => {}
            _ if name == "capacity" => _ = self.effects.readings.insert(Reading::Capacity),
            _ if listed(INEXACT, name) => _ = self.effects.readings.insert(Reading::InexactFloat),
            _ => {
                self.effects.is_opaque |=
                    catalogue::asks_about_path(name) || name == "to_socket_addrs";
                if let Some(used) = used_argument(name, &args) {
                    self.note(used.kind, call, false, Some(used));
                }
            }
        }
        match (receiver, Held::any(args)) {
            (Held::Path, _) if listed("as_path join parent to_path_buf with_extension", name) => {
                receiver
            }
            _ if listed(CONVERTS, name) => Held::Unknown,
            (Held::Plain, given) => given.plain_or_unknown(),
            (_, given) if listed("and_then map", name) => given.unless_plain(),
            _ if listed(KEEPS_COLLECTION, name) => receiver,
            _ if listed(PASSING, name) => receiver.item(),
            _ => Held::Unknown,
        }
    }

    /// The result, if the method is surely one of the crate's.
    fn own_method(
        &mut self,
        receiver: Held<'a>,
        name: &'a str,
        args: &[Sources],
    ) -> Option<Held<'a>> {
        let index = self.index;
        let fits =
            |function: &Function| function.has_receiver() && function.params.len() == args.len();
        if let Held::Own(path, _) = receiver {
            let own = self.own_callees(name, args, true, |function| {
                fits(function) && is_of(index, function, path)
            });
            if own.is_some() {
                return own;
            }
        }
        // The crate's traits may also be implemented for other crates' types.
        let is_extension = |function: &Function| {
            let owner = function.self_ty.as_ref().map(Ty::peeled);
            owner.is_some_and(|ty| ty.path().is_some() && index.type_def(ty).is_none())
        };
        let is_known = !matches!(receiver, Held::Opaque);
        self.own_callees(name, args, is_known, |function| {
            fits(function) && is_extension(function)
        });
        let is_wrapper = matches!(receiver, Held::Own(..)) && !listed(PASSING, name);
        if is_wrapper || matches!(receiver, Held::Unknown) {
            self.untyped.push((name, args.to_vec()));
        }
        if matches!(receiver, Held::Unknown | Held::Opaque) {
            self.own_callees(name, args, false, fits);
        }
        None
    }
}

/// Whether the type with this path has the function, also through a trait's default or a blanket impl.
fn is_of(index: &Index, function: &Function, path: &str) -> bool {
    match function.self_ty.as_ref().map(Ty::peeled) {
        Some(Ty::Param(name)) if name == "Self" => (function.trait_name())
            .is_some_and(|name| index.trait_impl(&Ty::plain(path), name).is_some()),
        Some(Ty::Param(_)) => true,
        owner => owner.and_then(Ty::path) == Some(path),
    }
}

fn used_argument(name: &str, args: &[Held]) -> Option<&'static Resource> {
    let resource = args.iter().find_map(|arg| arg.resource());
    resource.filter(|_| catalogue::uses_its_argument(name))
}
