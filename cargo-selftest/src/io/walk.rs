//! Follows resources through a function's body, from its parameters and fields to the calls on them.

use std::collections::{BTreeMap, BTreeSet};

use super::catalogue::{self, Kind, Resource};
use crate::index::body::{Arm, Closure, Expr, Item, Method, Pattern};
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

/// What one function does itself.
#[derive(Debug, Default)]
pub struct Effects {
    pub calls: Vec<IoCall>,
    /// The functions of the crate that it may call, by position.
    pub callees: BTreeSet<usize>,
    /// It calls into a crate of which nothing is known.
    pub calls_unknown: bool,
}

#[derive(Debug)]
pub struct IoCall {
    pub kind: Kind,
    /// `File::open`, or `.send()`.
    pub text: String,
    /// It reaches something new, and not only a resource that it was given.
    pub opens: bool,
}

/// What a value is, or holds behind any pointers, locks and containers.
#[derive(Clone, Copy, Default)]
enum Held<'a> {
    #[default]
    Unknown,
    /// A type that the index has, and the resource among its generic arguments.
    Own(&'a str, Option<&'static Resource>),
    Resource(&'static Resource),
    Path,
    /// A `SystemTime` or an `Instant`.
    Time,
}

impl<'a> Held<'a> {
    fn or(self, other: Held<'a>) -> Held<'a> {
        match self {
            Held::Unknown => other,
            known => known,
        }
    }

    fn resource(self) -> Option<&'static Resource> {
        match self {
            Held::Resource(resource) => Some(resource),
            _ => None,
        }
    }
}

struct Walker<'a, 'n> {
    index: &'a Index,
    by_name: &'n BTreeMap<&'a str, Vec<usize>>,
    function: &'a Function,
    variables: Vec<(&'a str, Held<'a>)>,
    effects: Effects,
}

pub fn effects(index: &Index) -> Vec<Effects> {
    let mut by_name: BTreeMap<&str, Vec<usize>> = BTreeMap::new();
    for (position, function) in index.functions.iter().enumerate() {
        by_name.entry(&function.name).or_default().push(position);
    }
    let of_function = |function| {
        let mut walker = Walker {
            index,
            by_name: &by_name,
            function,
            variables: Vec::new(),
            effects: Effects::default(),
        };
        if let Some(body) = &function.body {
            let receiver = function.self_ty.as_ref().map(|ty| walker.held(ty));
            walker.closure(&body.code, receiver.unwrap_or_default());
            for nested in body.nested.values() {
                walker.closure(nested, Held::Unknown);
            }
        }
        walker.effects
    };
    index.functions.iter().map(of_function).collect()
}

impl<'a> Walker<'a, '_> {
    fn held(&self, ty: &'a Ty) -> Held<'a> {
        if let Some(resource) = catalogue::resource_of(ty) {
            return Held::Resource(resource);
        }
        let inside = || {
            let mut parts = ty.parts();
            match ty.path().map(last_segment) {
                Some("Result") => parts.truncate(1),
                // A map gives its values.
                _ => parts.reverse(),
            }
            let parts = parts.into_iter().map(|part| self.held(part));
            parts.fold(Held::Unknown, Held::or)
        };
        match ty {
            Ty::Path { path, .. } if self.index.types.contains_key(path) => {
                Held::Own(path, inside().resource())
            }
            Ty::Param(_) => {
                let mut bounds = self.function.bounds.iter().filter(|(of, _)| of == ty);
                let resource = bounds.find_map(|(_, bound)| catalogue::resource(&bound.path));
                resource.map_or(Held::Unknown, Held::Resource)
            }
            _ => match ty.path() {
                Some("std::path::Path" | "std::path::PathBuf") => Held::Path,
                Some("std::time::SystemTime" | "std::time::Instant") => Held::Time,
                _ => inside(),
            },
        }
    }

    fn note(&mut self, kind: Kind, text: String, opens: bool) {
        self.effects.calls.push(IoCall { kind, text, opens });
    }

    fn field(&self, owner: Held<'a>, variant: Option<&str>, name: &str) -> Held<'a> {
        let Held::Own(path, argument) = owner else {
            return owner;
        };
        let variants = self.index.types[path].variants.iter();
        let mut fields = variants
            .filter(|each| variant.is_none_or(|variant| each.name == variant))
            .flat_map(|variant| &variant.fields);
        match fields.find(|field| field.name == name) {
            Some(field) if field.ty.any(&|part| matches!(part, Ty::Param(_))) => {
                let given = argument.map_or(Held::Unknown, Held::Resource);
                self.held(&field.ty).or(given)
            }
            Some(field) => self.held(&field.ty),
            // That of a wrapper, such as `State`.
            None => owner,
        }
    }

    fn bind(&mut self, pattern: &'a Pattern, value: Held<'a>) {
        match pattern {
            Pattern::Variable { name, .. } => self.variables.push((name, value)),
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
            Pattern::Deref(inner) | Pattern::Element(inner) => self.bind(inner, value),
            Pattern::All(patterns) => patterns.iter().for_each(|inner| self.bind(inner, value)),
            Pattern::Fields {
                owner,
                variant,
                fields,
            } => {
                for (name, inner) in fields {
                    let part = match self.index.type_def(owner) {
                        Some(_) => self.field(self.held(owner), Some(variant), name),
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
        self.each(exprs).into_iter().fold(Held::Unknown, Held::or)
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
        match expr {
            Expr::Name(name, item) => {
                let mut variables = self.variables.iter().rev();
                match variables.find(|(known, _)| Some(*known) == name.as_deref()) {
                    Some((_, value)) => *value,
                    // A function that is passed on will be called.
                    None => self.call(item, &[]),
                }
            }
            Expr::Call { callee, args, .. } => {
                let args = self.each(args);
                match &**callee {
                    Expr::Name(name, item)
                        if self
                            .variables
                            .iter()
                            .all(|(known, _)| Some(*known) != name.as_deref()) =>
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
            Expr::Index(base, position, _) => self.each([&**base, position])[0],
            Expr::Deref(inner, _)
            | Expr::Borrow(inner, _)
            | Expr::Try(inner)
            | Expr::Await(inner) => self.expr(inner),
            Expr::Tuple(parts) | Expr::Array(parts) | Expr::Join { futures: parts, .. } => {
                self.any(parts)
            }
            Expr::Vector { elements, length } => self.any(elements.iter().chain(length.as_deref())),
            Expr::Struct(item, fields) => {
                self.each(fields.iter().map(|(_, value)| value));
                self.call(item, &[])
            }
            Expr::Operator(_, parts) | Expr::Opaque(parts, _) => self.ignore(parts),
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
                    self.note(sink.kind, "write!".to_owned(), false);
                }
                self.ignore(&format.args)
            }
            Expr::Macro(call) => {
                for name in &call.called {
                    self.own_callees(name, |_| true);
                }
                self.ignore(&call.args)
            }
            Expr::Value(_) | Expr::Continue(_) | Expr::Panic => Held::Unknown,
        }
    }

    /// Notes the crate's functions of this name that fit, and gives the result of the first.
    fn own_callees(&mut self, name: &str, fits: impl Fn(&Function) -> bool) -> Option<Held<'a>> {
        let functions = &self.index.functions;
        let mut found = self.by_name.get(name)?.clone();
        found.retain(|position| fits(&functions[*position]));
        self.effects.callees.extend(&found);
        Some(self.held(&functions[*found.first()?].result))
    }

    fn call(&mut self, item: &'a Item, args: &[Held<'a>]) -> Held<'a> {
        let given = args.iter().copied().fold(Held::Unknown, Held::or);
        let (owner, name, made) = match item {
            Item::Constant(ty) => return self.held(ty),
            Item::Data(ty, _) => return self.held(ty).or(given),
            Item::Function(path, _) => {
                let (module, name) = path.rsplit_once("::").unwrap_or(("", path));
                let is_it = |function: &Function| function.path.as_ref() == Some(path);
                if let Some(result) = self.own_callees(name, is_it) {
                    return result;
                }
                (module, name, Held::Unknown)
            }
            Item::Associated { owner, name, .. } => {
                let is_it = |function: &Function| {
                    let own = function.self_ty.as_ref();
                    own.is_some_and(|own| owner.path().is_none() || own.path() == owner.path())
                };
                if let Some(result) = self.own_callees(name, is_it) {
                    return result;
                }
                (
                    owner.path().unwrap_or_default(),
                    name.as_str(),
                    self.held(owner),
                )
            }
        };
        self.foreign_call(owner, name, args).or(made).or(given)
    }

    fn foreign_call(&mut self, owner: &str, name: &str, args: &[Held<'a>]) -> Held<'a> {
        let text = format!("{}::{name}", last_segment(owner));
        let (kind, made) = catalogue::function(owner, name);
        // tonic writes its clients at build time, so the index does not have them.
        let is_generated_client = name == "connect" && owner.ends_with("Client") && made.is_none();
        if let Some(kind) = kind.or(is_generated_client.then_some(Kind::Network)) {
            self.note(kind, text, true);
        } else if let Some(used) = used_argument(name, args) {
            self.note(used.kind, text, false);
        }
        self.effects.calls_unknown |=
            names_io(&format!("{owner}::{name}")) && !catalogue::knows(owner);
        made.map_or(Held::Unknown, Held::Resource)
    }

    fn method(&mut self, method: &'a Method) -> Held<'a> {
        let (receiver, name) = (self.expr(&method.receiver), method.name.as_str());
        let is_on_error = name.ends_with("_err") || name.ends_with("or_else");
        let given = if is_on_error { Held::Unknown } else { receiver };
        let args: Vec<Held> = (method.args.iter())
            .map(|arg| match arg {
                Expr::Closure(closure) => self.closure(closure, given),
                other => self.expr(other),
            })
            .collect();
        let is_passing = listed(PASSING, name) && (args.is_empty() || !listed(ALSO_COMMANDS, name));
        let text = format!(".{name}()");
        let own = self.own_callees(name, |function| match receiver {
            Held::Own(path, _) => {
                function.self_ty.as_ref().and_then(|ty| ty.peeled().path()) == Some(path)
            }
            Held::Unknown => function.has_receiver(),
            _ => false,
        });
        match (receiver, own) {
            (Held::Own(..), Some(result)) => return result,
            (Held::Resource(resource), _) => {
                if !is_passing && resource.does_io(name).unwrap_or(true) {
                    self.note(resource.kind, text, name.starts_with("connect"));
                }
                return receiver;
            }
            (Held::Path, _) if catalogue::asks_about_path(name) => {
                self.note(Kind::Files, text, true)
            }
            (Held::Time, _) if name == "elapsed" => self.note(Kind::Clock, text, true),
            (_, None) => {
                if let Some(used) = used_argument(name, &args) {
                    self.note(used.kind, text, false);
                }
            }
            _ => {}
        }
        match receiver {
            Held::Path if listed("as_path join parent to_path_buf with_extension", name) => {
                receiver
            }
            _ if listed(PASSING, name) => receiver,
            _ => Held::Unknown,
        }
    }
}

fn used_argument(name: &str, args: &[Held]) -> Option<&'static Resource> {
    let resource = args.iter().find_map(|arg| arg.resource());
    resource.filter(|_| catalogue::uses_its_argument(name))
}
