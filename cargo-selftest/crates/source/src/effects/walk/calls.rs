//! Finds out what a call leads to: functions of the crate, or known ones of other crates.

use selftest_base::ty::{Ty, last_segment};

use super::Walker;
use crate::effects::catalogue::{self, Kind, Resource};
use crate::effects::held::Held;
use crate::effects::implicit;
use crate::effects::own::Edge;
use crate::index::body::{self, Item, Method};
use crate::index::effects::{Reading, Sources};
use crate::index::{Function, Index, listed, names_io};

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

impl<'a> Walker<'a, '_> {
    /// A callee's result brings more types within reach, so this goes on until none is new.
    pub(super) fn resolve_untyped(&mut self) {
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
    pub(super) fn implied(&mut self, name: &str, held: Held<'a>) {
        if !matches!(held, Held::Plain) || listed(CONVERTS, name) {
            let args = vec![self.sources; 2];
            self.untyped
                .extend(implicit::called_by(name).map(|name| (name, args.clone())));
        }
    }

    /// Notes the crate's functions of this name that fit, and gives the result of the first.
    pub(super) fn own_callees(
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
            if is_known {
                self.pass_chance(callee, args);
            }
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

    pub(super) fn call(&mut self, item: &'a Item, args: &[(Held<'a>, Sources)]) -> Held<'a> {
        let (args, sources): (Vec<Held>, Vec<Sources>) = args.iter().copied().unzip();
        let given = Held::any(args.iter().copied());
        let (owner, name, made) = match item {
            Item::Constant(_, ty) => return self.held(ty),
            Item::ConstParam(_) => return Held::Plain,
            // What a body declares is walked with it.
            Item::NestedFunction(_) | Item::NestedConstant(_) => return given.unless_plain(),
            Item::Function(path, _) => {
                let (module, name) = path.rsplit_once("::").unwrap_or(("", path));
                let is_it = |function: &Function| function.path.as_ref() == Some(path);
                if let Some(result) = self.own_callees(name, &sources, true, is_it) {
                    return result;
                }
                self.effects.is_opaque |= self.index.extern_functions.contains(name);
                (module, name, Held::Unknown)
            }
            Item::Member { owner, .. } if item.data().is_some() => {
                let made = self.held(&owner.ty);
                return match self.index.type_def(&owner.ty) {
                    Some(_) => made,
                    None => made.unless_plain().or(given.unless_plain()),
                };
            }
            Item::Member { owner, name, .. } => {
                let owner = &owner.ty;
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

    pub(super) fn use_resource(
        &mut self,
        resource: &'static Resource,
        name: &str,
        has_no_args: bool,
    ) {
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

    pub(super) fn method(&mut self, method: &'a Method) -> Held<'a> {
        let ((receiver, from), name) = (self.traced(&method.receiver), method.name.as_str());
        let is_on_error = name.ends_with("_err") || name.ends_with("or_else");
        let given = if is_on_error {
            Held::Unknown
        } else {
            receiver.item()
        };
        let (mut args, mut sources) = (Vec::new(), vec![from]);
        for arg in &method.args {
            let (value, from) = match &arg.kind {
                body::Kind::Closure { code, .. } => (self.closure(code, given), self.sources),
                _ => self.traced(arg),
            };
            args.push(value);
            sources.push(from);
        }
        for written in &method.generics {
            self.held(&written.ty);
        }
        if let Some(result) = self.own_method(receiver, name, &sources) {
            return result;
        }
        self.implied(name, receiver.or(Held::any(args.iter().copied())));
        self.chance_in_method(name);
        let call = (name, format!(".{name}()"));
        match receiver {
            Held::Resource(resource) => {
                self.use_resource(resource, name, args.is_empty());
                return receiver;
            }
            Held::Path if listed(catalogue::PATH_METHODS, name) => {
                self.note(Kind::Files, call, true, None)
            }
            Held::Time if name == "elapsed" => self.note(Kind::Clock, call, true, None),
            Held::Bounded => {}
            _ if name == "capacity" => _ = self.effects.readings.insert(Reading::Capacity),
            _ if listed(INEXACT, name) => _ = self.effects.readings.insert(Reading::InexactFloat),
            _ => {
                self.effects.is_opaque |=
                    listed(catalogue::PATH_METHODS, name) || name == "to_socket_addrs";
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
    resource.filter(|_| listed(catalogue::USES_ITS_ARGUMENT, name))
}
