//! Which objects a case looks at after its target, and through which functions.

use std::collections::BTreeSet;
use std::sync::Arc;

use itertools::Itertools;
use selftest_base::ty::{Ty, last_segment};
use selftest_cases::case::helpers::{COLLECT, MADE};
use selftest_cases::case::{Access, Case, Expect, Expr, MOST_CALLS, Part, Step, VarId};
use selftest_cases::emit::call;
use selftest_cases::emit::instance::Instance;
use selftest_cases::internals::Internals;
use selftest_cases::subject::Subject;
use selftest_source::index::{Function, Role, listed};

use super::look::Look;
use super::{Order, Work};
use crate::rebuild::{access_for, as_call_of, lent, module_name};

const WATCH: &str = "selftest::Calls::to(&[";

/// The getters that one object gets, at most.
const MOST_GETTERS: usize = 6;

impl Work {
    pub(super) fn begin(
        subject: &Subject,
        Order {
            case,
            may_panic,
            watched,
        }: Order,
        internals: &Arc<Internals>,
    ) -> Work {
        let mut work = Work {
            internals: Arc::clone(internals),
            next_id: case.unused_id(),
            case,
            may_panic,
            ..Work::default()
        };
        let target = work.case.steps[work.case.target()].clone();
        for step in work.case.steps.iter().filter(|step| {
            step.part == Part::Setup && (step.is_reply() || !work.case.is_used(step.id))
        }) {
            work.pending.insert(step.id, Look::in_passing());
        }
        let function = subject.function(&work.case.service);
        let changed = subject.changed_by(&work.case, &target);
        let returns_itself = target.ty.is_ref()
            && changed.iter().any(|step| {
                step.ty.pointee() == target.ty.peeled()
                    && subject.index.type_def(step.ty.pointee()).is_some()
            });
        work.pending.insert(
            target.id,
            if returns_itself {
                Look::in_passing()
            } else {
                Look::at("result")
            },
        );
        work.watch_calls(subject, function, watched);
        // Before any getter, whose assertion would end the case without naming the fault.
        if let Some(service) = function {
            work.inquire(subject, service);
        }
        let receiver = target
            .expr
            .first_var()
            .filter(|_| function.is_some_and(Function::has_receiver));
        // What a request did to a database shows only through an inquiry.
        for step in changed
            .into_iter()
            .filter(|step| !target.is_reply() || subject.disposable(&step.ty).is_none())
        {
            let name = if Some(step.id) == receiver {
                "self".to_owned()
            } else {
                step.name.clone().unwrap_or_else(|| "argument".to_owned())
            };
            let position = work.case.steps.len();
            work.add(position, lent(step.id, false), Some(Look::at(&name)));
        }
        work
    }

    /// Inserts an observer, if the case has room for its calls.
    pub(super) fn add(&mut self, position: usize, expr: Expr, look: Option<Look>) -> Option<VarId> {
        (expr.calls().next().is_none()
            || self.case.calls().count() + expr.calls().count() <= MOST_CALLS)
            .then_some(())?;
        let id = self.next_id;
        self.next_id += 1;
        self.case
            .steps
            .insert(position, Step::new(id, Part::Observer, expr, Ty::unknown()));
        self.further
            .extend(look.as_ref().filter(|look| look.is_further).map(|_| id));
        self.pending.extend(look.map(|look| (id, look)));
        Some(id)
    }

    /// Asserts the calls to collaborators: components that the test hands in, or that have a name
    /// of their own. Calls to any other are the service's private business.
    fn watch_calls(
        &mut self,
        subject: &Subject,
        target: Option<&Function>,
        watched: BTreeSet<String>,
    ) {
        let name_of = |function: &Function| watched_name(subject, function);
        let given = self.case.calls().filter_map(|call| subject.function(call));
        let given: Vec<&Ty> = given
            .flat_map(|function| function.params.iter().map(|param| param.ty.pointee()))
            .collect();
        let is_collaborator = |function: &&Function| {
            // A type with nothing but getters is data.
            let takes_requests = function.has_receiver() && function.params.len() > 1;
            let is_given = |ty: &Ty| {
                given.iter().any(|given| given.path() == ty.path())
                    && !subject.implements(ty, "PartialEq")
            };
            function.role == Role::Service
                && function
                    .trait_ref
                    .as_ref()
                    .is_none_or(|bound| !bound.path.starts_with("std::"))
                && (function.options.named
                    || (takes_requests && function.self_ty.as_ref().is_some_and(is_given)))
        };
        let mut names: BTreeSet<String> = subject
            .index
            .functions
            .iter()
            .filter(is_collaborator)
            .filter_map(name_of)
            .collect();
        target.and_then(name_of).map(|own| names.remove(&own));
        // The calls of a client are expected one by one, and concurrent ones in any order.
        let externals = subject
            .index
            .functions
            .iter()
            .filter(|function| function.role == Role::External && function.has_receiver());
        externals
            .filter_map(name_of)
            .for_each(|client| _ = names.remove(&client));
        names.extend(watched);
        if names.is_empty() || !subject.has_hooks || subject.is_plain {
            return;
        }
        let position = self.case.target();
        let list = names.iter().map(|name| format!("{name:?}")).join(", ");
        if let Some(watch) = self.add(position, Expr::form(format!("{WATCH}{list}])"), []), None) {
            self.case.steps[position].ty = Ty::plain("selftest::Calls");
            self.add(
                position + 2,
                Expr::Var(watch, Access::Read).wrapped(MADE),
                Some(Look::at("calls")),
            );
        }
    }
}

/// The name under which `selftest::Calls` knows the function's component.
pub fn watched_name(subject: &Subject, function: &Function) -> Option<String> {
    match &function.self_ty {
        Some(ty) => ty.peeled().path().map(|path| last_segment(path).to_owned()),
        None => Some(module_name(subject, function).to_owned()),
    }
}

/// The components whose calls a finished case asserts.
pub fn watched_by(case: &Case) -> BTreeSet<String> {
    let lists = case.forms().filter(|form| form.watches_calls());
    lists
        .flat_map(|form| form.rust.split('"').skip(1).step_by(2))
        .map(str::to_owned)
        .collect()
}

/// A call of a function that only tells something about an object.
pub struct Getter {
    pub name: String,
    pub call: Expr,
    /// It gives the items of a collection.
    pub lists: bool,
}

/// The most telling come first.
pub fn getters(subject: &Subject, case: &Case, ty: &Ty, object: &Expr) -> Vec<Getter> {
    const VERBS: [&str; 14] = [
        "try",
        "pop",
        "take",
        "next",
        "recv",
        "get",
        "drain",
        "subscribe",
        "clone",
        "lock",
        "read",
        "write",
        "acquire",
        "reset",
    ];
    let is_shared = subject.is_shared_mutable(ty);
    let is_collection = |result: &Ty| {
        result.element().is_some()
            || subject.implements(result, "Iterator")
            || matches!(result, Ty::Impl(_))
    };
    let is_asked = |function: &Function| {
        let mut inquiries = case
            .steps
            .iter()
            .filter(|step| matches!(step.expect, Some(Expect::After(_))));
        inquiries.any(|step| step.expr.calls().any(|call| call == function.id))
    };
    let is_getter = |function: &Function| {
        let result = function.result.peeled();
        let is_plain = result.is_data()
            || result.is("str")
            || (matches!(function.result, Ty::Param(_))
                && ty.type_args().iter().all(|it| it.is_data()))
            || subject.derives(result, "PartialEq")
            || result
                .inside(&[selftest_base::ty::shape::OPTION])
                .is_some_and(|inner| inner.peeled().is_data());
        // Behind `&self`, a shared object may still change.
        let may_change =
            is_shared && VERBS.contains(&function.name.split('_').next().unwrap_or_default());
        matches!(function.params.as_slice(), [only] if only.name == "self" && matches!(&only.ty, Ty::Ref { mutable: false, target } if target.path() == ty.path()))
            && function.trait_ref.is_none()
            && (is_plain || is_collection(result))
            && *result != Ty::UNIT
            && result.path() != ty.path()
            && !may_change
            && is_fit_to_observe(subject, case, function)
            && !is_asked(function)
    };
    let mut found: Vec<(usize, &Function)> = subject
        .index
        .functions
        .iter()
        .enumerate()
        .filter(|(_, function)| is_getter(function))
        .collect();
    found.sort_by_key(|(_, function)| {
        (
            function.result.is("bool"),
            !is_collection(function.result.peeled()),
            !listed("iter len", &function.name),
            listed("cap capacity", &function.name),
        )
    });
    let calls = found
        .into_iter()
        .take(MOST_GETTERS)
        .map(|(position, function)| {
            let instance = Instance::invent(subject, position, Some(ty));
            let call = call::unawaited(subject, &instance, vec![object.clone().borrowed(false)]);
            // Saves a round, and with it a build of the probe.
            let is_iterator = subject.implements(&function.result, "Iterator");
            Getter {
                name: function.name.clone(),
                call: if is_iterator {
                    call.wrapped(COLLECT)
                } else {
                    call
                },
                lists: is_collection(function.result.peeled()),
            }
        });
    calls.collect()
}

/// The function that gives what an object was for, such as a writer's `into_inner` or a builder's `build`.
/// `object` gives it with the access that the call needs.
pub fn finisher(
    subject: &Subject,
    case: &Case,
    ty: &Ty,
    object: &dyn Fn(Access) -> Expr,
) -> Option<Getter> {
    const NAMES: [&str; 8] = [
        "finish",
        "finalize",
        "build",
        "into_inner",
        "into_string",
        "into_bytes",
        "into_vec",
        "into_parts",
    ];
    let is_finisher = |function: &Function, name: &str| {
        matches!(&function.params[..], [only] if only.name == "self" && only.ty.peeled().path() == ty.path())
            && function.name == name
            && function.id != case.service
            && function.trait_ref.is_none()
            && function.result != Ty::UNIT
            && is_fit_to_observe(subject, case, function)
    };
    let functions = &subject.index.functions;
    let position = (NAMES.iter()).find_map(|name| {
        functions
            .iter()
            .position(|function| is_finisher(function, name))
    })?;
    let receiver = match functions[position].params[0].ty {
        Ty::Ref { mutable, .. } => object(access_for(mutable)).borrowed(mutable),
        _ => object(Access::Move),
    };
    let instance = Instance::invent(subject, position, Some(ty));
    Some(Getter {
        name: functions[position].name.clone(),
        call: call::unawaited(subject, &instance, vec![receiver]),
        lists: false,
    })
}

fn is_fit_to_observe(subject: &Subject, case: &Case, function: &Function) -> bool {
    function.generics.is_empty()
        && !(call::awaits(function)
            || function.effects.may_do_io
            || function.is_deprecated
            || function.is_doc_hidden)
        && subject.can_call(function, &case.scope)
}

/// `object.to_string()`, as a call of the crate's own `Display` if it has one.
pub fn display(subject: &Subject, ty: &Ty, object: Expr) -> Expr {
    let is_it = |function: &&Function| {
        function.trait_name() == Some("Display")
            && function
                .self_ty
                .as_ref()
                .is_some_and(|own| own.path() == ty.path())
    };
    let function = subject.index.functions.iter().find(is_it);
    as_call_of(object.wrapped("$0.to_string()"), function)
}
