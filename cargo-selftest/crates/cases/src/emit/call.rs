//! How a person would write a call: as a method, an operator or a path.

use selftest_base::text::identifier;
use selftest_base::ty::{Bound, Ty};
use selftest_source::index::{Function, listed};

use super::instance::{Instance, future_output};
use super::traits;
use crate::case::{Expr, Form};
use crate::subject::Subject;

const OPERATORS: [(&str, &str); 10] = [
    ("add", "+"),
    ("sub", "-"),
    ("mul", "*"),
    ("div", "/"),
    ("rem", "%"),
    ("bitand", "&"),
    ("bitor", "|"),
    ("bitxor", "^"),
    ("shl", "<<"),
    ("shr", ">>"),
];

const PRELUDE: [&str; 16] = [
    "Clone",
    "Default",
    "From",
    "Into",
    "AsRef",
    "AsMut",
    "Iterator",
    "IntoIterator",
    "DoubleEndedIterator",
    "ExactSizeIterator",
    "Extend",
    "PartialEq",
    "PartialOrd",
    "Ord",
    "ToString",
    "ToOwned",
];
const PRELUDE_2021: [&str; 3] = ["TryFrom", "TryInto", "FromIterator"];

/// Traits whose type arguments the compiler infers from a call.
const INFERRED_TRAITS: &str = "From TryFrom FromIterator Extend PartialOrd Sum Product";

/// The methods that both `Iterator` and the traits of `std::cmp` have.
const COMPARISONS: &str = "cmp eq ge gt le lt max min ne partial_cmp";
/// Other methods of `Iterator` that take `self`.
const CONSUMERS: &str = "chain cloned collect copied count cycle enumerate filter flatten fold for_each \
    fuse inspect last map partition peekable product reduce rev scan skip step_by sum take zip";

/// Whether the literal for this parameter has to say its own type.
pub fn needs_typed(function: &Function, position: usize) -> bool {
    let param = &function.params[position];
    let is_generic = param.ty.any(&|part| match part {
        Ty::Param(name) => {
            function.generics.contains(name)
                && !matches!(param.ty.peeled(), Ty::Array(_, length) if **length == *part)
        }
        Ty::Impl(_) | Ty::Dyn(_) => true,
        _ => false,
    });
    let is_overloaded = function
        .trait_ref
        .as_ref()
        .is_some_and(|bound| !bound.args.is_empty() && !bound.name().starts_with("Index"));
    is_generic || is_overloaded || param.name == "self"
}

pub fn awaits(function: &Function) -> bool {
    function.is_async || future_output(function).is_some()
}

/// The call, not yet awaited. `args` has one expression of the right type for each parameter.
pub fn unawaited(subject: &Subject, instance: &Instance, mut args: Vec<Expr>) -> Expr {
    let function = &subject.index.functions[instance.function];
    let name = identifier(&function.name) + &turbofish(function, instance);
    let all = Form::holes(0..args.len());
    let on_type = |self_ty: &Ty, args: &mut [Expr]| match function.has_receiver() {
        true => method(self_ty, &name, args),
        false => format!("{}::{name}({all})", type_as_prefix(self_ty)),
    };
    let mut uses = None;
    let rust = match (&instance.self_ty, &function.trait_ref) {
        (None, _) => {
            // A re-export may give it another name.
            let (module, exported) = function
                .path
                .as_deref()
                .and_then(|path| path.rsplit_once("::"))
                .unwrap_or(("crate", &function.name));
            let name = identifier(exported) + &turbofish(function, instance);
            format!("{module}::{name}({all})")
        }
        (Some(self_ty), None) if is_hidden_by_iterator(subject, function) => {
            format!("{}::{name}({all})", type_as_prefix(self_ty))
        }
        (Some(self_ty), None) => on_type(self_ty, &mut args),
        (Some(self_ty), Some(bound)) => operator(function, bound, self_ty, &mut args)
            .unwrap_or_else(|| {
                let is_inferred = bound.args.is_empty() || listed(INFERRED_TRAITS, bound.name());
                if !is_inferred
                    || has_rival(subject, function)
                    || has_standard_rival(subject, function)
                {
                    let given = |name: &str| instance.bindings.get(name).cloned();
                    let bound = bound.rewrite(&|ty| Some(traits::resolved(subject, ty, &given)));
                    return format!("<{self_ty} as {bound}>::{name}({all})");
                }
                if has_foreign_rival(subject, function) || extends_foreign_type(subject, function) {
                    return match function.has_receiver() {
                        true => format!("{}::{name}({all})", bound.path),
                        false => format!("<{self_ty} as {}>::{name}({all})", bound.path),
                    };
                }
                let is_in_prelude = PRELUDE.contains(&bound.name())
                    || (subject.edition >= 2021 && PRELUDE_2021.contains(&bound.name()));
                uses = (!is_in_prelude || !bound.path.starts_with("std::"))
                    .then(|| bound.path.clone());
                on_type(self_ty, &mut args)
            }),
    };
    Expr::Form(Form {
        calls: Some(function.id.clone()),
        rust,
        uses,
        args,
    })
}

pub fn expression(subject: &Subject, instance: &Instance, args: Vec<Expr>) -> Expr {
    let call = unawaited(subject, instance, args);
    if awaits(&subject.index.functions[instance.function]) {
        call.wrapped("$0.await")
    } else {
        call
    }
}

/// `Stack::<u8>` or `<[u8]>`, ready for `::name`.
pub fn type_as_prefix(ty: &Ty) -> String {
    match ty.path() {
        Some(path) if ty.type_args().is_empty() => path.to_owned(),
        Some(path) => format!("{path}::<{}>", itertools::join(ty.type_args(), ", ")),
        None => format!("<{ty}>"),
    }
}

fn method(self_ty: &Ty, name: &str, args: &mut [Expr]) -> String {
    // In `(&list).into_iter()`, the borrow chooses the impl.
    if !self_ty.is_ref() {
        args[0] = args[0].clone().unborrowed();
    }
    format!("$0.{name}({})", Form::holes(1..args.len()))
}

fn operator(function: &Function, bound: &Bound, self_ty: &Ty, args: &mut [Expr]) -> Option<String> {
    let name = function.name.as_str();
    let symbol = |name: &str| Some(OPERATORS.iter().find(|(method, _)| *method == name)?.1);
    let is_borrowed = |position: usize| args.get(position).and_then(Expr::referent).is_some();
    let (first_is_borrowed, second_is_borrowed) = (is_borrowed(0), is_borrowed(1));
    let mut unborrow = |count: usize| {
        args[..count]
            .iter_mut()
            .for_each(|arg| *arg = arg.clone().unborrowed())
    };
    Some(match (bound.path.rsplit_once("::")?.0, name) {
        ("std::str", "from_str") => format!("$0.parse::<{self_ty}>()"),
        ("std::cmp", "eq" | "ne") => {
            if first_is_borrowed && second_is_borrowed {
                unborrow(2);
            }
            format!("$0 {} $1", if name == "eq" { "==" } else { "!=" })
        }
        ("std::ops", "neg") => "-$0".to_owned(),
        ("std::ops", "not") => "!$0".to_owned(),
        ("std::ops", "index" | "index_mut") => {
            unborrow(1);
            format!("&{}$0[$1]", if name == "index" { "" } else { "mut " })
        }
        ("std::ops", _) => match name.strip_suffix("_assign") {
            Some(plain) if first_is_borrowed => {
                let symbol = symbol(plain)?;
                unborrow(1);
                format!("$0 {symbol}= $1")
            }
            _ => format!("$0 {} $1", symbol(name)?),
        },
        _ => return None,
    })
}

/// Whether the short form could mean a function of the same name that is not this trait's.
fn has_rival(subject: &Subject, function: &Function) -> bool {
    fn owner(function: &Function) -> Option<Option<&str>> {
        function.self_ty.as_ref().map(|ty| ty.peeled().path())
    }
    subject.index.functions.iter().any(|other| {
        other.name == function.name
            && other.trait_name() != function.trait_name()
            && owner(other) == owner(function)
    })
}

/// Whether a method that its type gets from another trait of `std` has the same name.
fn has_standard_rival(subject: &Subject, function: &Function) -> bool {
    let has = |name| {
        function
            .self_ty
            .as_ref()
            .is_some_and(|ty| subject.implements(ty.peeled(), name))
    };
    let name = function.name.as_str();
    match function.trait_name() {
        Some("Iterator") => {
            listed(COMPARISONS, name) && has("PartialEq")
                || listed("by_ref chain take", name) && has("Read")
        }
        Some("Read" | "Write") => listed("by_ref chain take", name) && has("Iterator"),
        _ => listed(COMPARISONS, name) && has("Iterator"),
    }
}

/// Whether its type has another trait of the same foreign crate. We do not know the methods that
/// such a trait provides, and `Float` and `FloatCore` share most.
fn has_foreign_rival(subject: &Subject, function: &Function) -> bool {
    let (Some(own), Some(ty)) = (&function.trait_ref, &function.self_ty) else {
        return false;
    };
    let home = |bound: &Bound| bound.path.split("::").next().map(str::to_owned);
    let is_foreign = subject.is_foreign(&own.path) && !subject.index.traits.contains_key(&own.path);
    let mut others = traits::impls_for(subject, ty).map(|(found, _)| &found.trait_ref);
    is_foreign
        && own.args.is_empty()
        && others.any(|other| other.path != own.path && home(other) == home(own))
}

/// Whether it is of the crate's own trait, for a type of another crate. Such a type may have a method of that name itself, which would be found first.
fn extends_foreign_type(subject: &Subject, function: &Function) -> bool {
    let (Some(own), Some(ty)) = (&function.trait_ref, &function.self_ty) else {
        return false;
    };
    let is_foreign =
        !matches!(ty.peeled(), Ty::Param(_)) && subject.index.type_def(ty.peeled()).is_none();
    is_foreign && own.path.starts_with("crate::")
}

/// Whether a method call would reach the `Iterator`'s method of this name, which takes its receiver
/// by value and so is found first.
fn is_hidden_by_iterator(subject: &Subject, function: &Function) -> bool {
    let receiver = function.params.first().filter(|_| function.has_receiver());
    receiver.is_some_and(|receiver| {
        receiver.ty.is_ref() && subject.implements(receiver.ty.peeled(), "Iterator")
    }) && (listed(CONSUMERS, &function.name) || listed(COMPARISONS, &function.name))
}

/// Spells out only the generic parameters that the arguments do not settle.
fn turbofish(function: &Function, instance: &Instance) -> String {
    let is_settled = |name: &String| {
        let mentions = |ty: &Ty| ty.any(&|part| matches!(part, Ty::Param(param) if param == name));
        function.param_types().any(mentions)
            || function.bounds.iter().any(|(_, bound)| {
                let output = bound.callable.as_ref().map(|callable| &callable.output);
                bound.associated.iter().any(|(_, ty)| mentions(ty)) || output.is_some_and(mentions)
            })
    };
    if function.generics.iter().all(is_settled) {
        return String::new();
    }
    let args = function
        .generics
        .iter()
        .map(|name| match instance.bindings.get(name) {
            Some(ty) if !is_settled(name) || matches!(ty, Ty::Const(_)) => ty.to_string(),
            _ => "_".to_owned(),
        });
    format!("::<{}>", itertools::join(args, ", "))
}
