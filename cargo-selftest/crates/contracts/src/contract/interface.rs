//! The operations that a crate calls and those that it serves, from its attributes.

use std::collections::BTreeSet;

use itertools::Itertools;
use selftest::recording::secret_names::{Verdict, verdict};
use selftest_base::exit::{Error, Result};
use selftest_base::ty::shape::RESULT;
use selftest_base::ty::{Ty, last_segment};
use selftest_cases::emit::instance::future_output;
use selftest_cases::subject::Subject;
use selftest_source::axum;
use selftest_source::erased::Type;
use selftest_source::index::{Function, Index, Role, listed};

use super::form::{Form, Way};
use super::{Operation, Part};

/// An `external` function that names its provider.
pub struct Outgoing {
    pub function: usize,
    pub provider: String,
    pub operation: Operation,
    /// For each part, the parameter that it is. Otherwise it is the request, which the body builds, or is not known.
    pub params: Vec<Option<usize>>,
    /// The type of a request that the body builds, which is the last part.
    pub built: Option<Type>,
    /// Its result, but around the `response` type.
    pub answer: Type,
    /// The result is made from the response, by the body.
    pub is_converted: bool,
    pub secrets: Vec<String>,
}

/// A service of a provider.
pub struct Offer {
    pub function: usize,
    pub provider: String,
    /// It may serve several, and has none unless an attribute or a router says so.
    pub routes: Vec<String>,
    /// One for each parameter.
    pub slots: Vec<Slot>,
    /// What it answers when it succeeds, if the types show that.
    pub answer: Option<Form>,
    pub is_handler: bool,
}

pub enum Slot {
    /// Shared by all calls of a conversation. The type is that inside any reference or extractor.
    State(Ty),
    /// Part of the request, inside the extractor if there is one.
    Data {
        ty: Type,
        extractor: Option<String>,
    },
    /// A payload, which holds the `request` type as JSON.
    Encoded(Type),
    Other,
}

/// The method, in capitals, and the path.
pub fn http_route(route: &str) -> Option<(String, &str)> {
    let (method, path) = route.trim().split_once(char::is_whitespace)?;
    axum::HTTP_METHODS
        .contains(&&*method.to_lowercase())
        .then(|| (method.to_uppercase(), path.trim()))
}

fn placeholder(segment: &str) -> Option<&str> {
    let braced = segment
        .strip_prefix('{')
        .and_then(|rest| rest.strip_suffix('}'));
    braced
        .or(segment.strip_prefix(':'))
        .map(|name| name.trim_start_matches('*'))
}

fn segments(route: &str) -> impl Iterator<Item = &str> {
    let path = http_route(route).map(|(_, path)| path.split('?').next().unwrap_or(path));
    path.into_iter().flat_map(|path| path.split('/'))
}

pub fn placeholders(route: &str) -> Vec<&str> {
    segments(route).filter_map(placeholder).collect()
}

/// The route's path, with each placeholder replaced in turn.
pub fn filled(route: &str, mut value: impl FnMut() -> String) -> String {
    segments(route)
        .map(|segment| placeholder(segment).map_or(segment.to_owned(), |_| value()))
        .join("/")
}

/// A spelling that is equal for routes that differ only in what they call their placeholders.
pub fn canonical(route: &str) -> String {
    http_route(route).map_or(route.trim().to_owned(), |(method, _)| {
        format!("{method} {}", filled(route, || "{}".to_owned()))
    })
}

fn result_of(function: &Function) -> &Ty {
    future_output(function).unwrap_or(&function.result)
}

/// The type that the option names, which must be one that the crate has.
fn declared(function: &Function, option: &Option<Ty>) -> Result<Option<Type>> {
    let is_unknown = |part: &Ty| {
        matches!(part, Ty::Other(_))
            || part
                .path()
                .is_some_and(|path| !path.contains("::") && !part.is_scalar() && path != "str")
    };
    match option {
        Some(ty) if ty.any(&is_unknown) => Err(Error::new(
            format!(
                "the attribute of `{}` names `{ty}`, which is no type in its module",
                function.id
            ),
            format!(
                "correct `request` or `response` in {}:{}; a type that is declared inside the function must move out of it",
                function.file.display(),
                function.line
            ),
        )),
        _ => Ok(option.as_ref().map(Type::of)),
    }
}

pub fn outgoing(subject: &Subject) -> Result<Vec<Outgoing>> {
    let functions = subject.index.functions.iter().enumerate();
    let calls = functions.filter(|(_, function)| function.role == Role::External);
    calls
        .filter_map(|(position, function)| {
            Some(Outgoing::new(
                subject,
                position,
                function.options.provider.clone()?,
            ))
        })
        .collect()
}

impl Outgoing {
    fn new(subject: &Subject, position: usize, provider: String) -> Result<Outgoing> {
        let (index, function) = (&subject.index, &subject.index.functions[position]);
        let (route, request) = (
            function.options.operation.clone(),
            declared(function, &function.options.request)?,
        );
        let type_of = |at: usize| Type::of(&function.params[at].ty);
        let is_data = |at: &usize| !is_client(index, &function.params[*at].ty);
        let mut free: Vec<usize> = (usize::from(function.has_receiver())..function.params.len())
            .filter(is_data)
            .collect();
        let mut take = |wanted: &dyn Fn(usize) -> bool| {
            Some(free.remove(free.iter().position(|&at| wanted(at))?))
        };
        let given = request
            .as_ref()
            .map(|request| take(&|at| type_of(at).peeled() == request));
        let names = route.as_deref().map_or(Vec::new(), placeholders);
        let named: Vec<_> = names
            .iter()
            .map(|name| take(&|at| function.params[at].name == *name))
            .collect();
        let is_simple = |at: usize| {
            matches!(
                Form::of(subject, &type_of(at), Way::Written).bare(),
                Form::Scalar(_) | Form::Text
            )
        };
        let mut params: Vec<_> = named
            .into_iter()
            .map(|at| at.or_else(|| take(&is_simple)))
            .collect();
        let part = |name: &str, ty: &Type| Part {
            name: name.to_owned(),
            form: Form::of(subject, ty, Way::Written),
        };
        let mut parts: Vec<Part> = names
            .iter()
            .zip(&params)
            .map(|(name, at)| part(name, &at.map_or(Type::Any, type_of)))
            .collect();
        match &request {
            Some(request) => {
                params.push(given.flatten());
                parts.push(part("request", request));
            }
            None => {
                params.extend(free.iter().copied().map(Some));
                parts.extend(
                    free.iter()
                        .map(|&at| part(&function.params[at].name, &type_of(at))),
                );
            }
        }
        let result = Type::of(result_of(function));
        let answer = declared(function, &function.options.response)?
            .map_or(result.clone(), |response| around(&result, response));
        let form = Form::of(subject, &with_opaque_errors(subject, &answer), Way::Read);
        let is_message = route
            .as_deref()
            .is_some_and(|route| http_route(route).is_none());
        let is_silent = form
            .as_result()
            .is_some_and(|(ok, error)| *ok == Form::Unit && matches!(error, Form::Opaque(_)));
        Ok(Outgoing {
            function: position,
            provider,
            operation: Operation {
                function: function.name.clone(),
                is_one_way: function.options.is_one_way
                    || (is_message && (is_silent || form == Form::Unit)),
                has_own_error: answer.name() == "Result"
                    && !subject.implements(&Ty::plain(answer.arg(1).name()), "Deserialize"),
                route,
                parts,
                answer: form,
            },
            params,
            built: request.filter(|_| given == Some(None)),
            is_converted: answer != result,
            answer,
            secrets: function.options.redact.clone(),
        })
    }

    pub fn is_secret(&self, name: &str) -> bool {
        verdict(name) != Verdict::Plain || self.secrets.iter().any(|secret| secret == name)
    }
}

/// A connection or a client that is passed along, and is no part of the request.
fn is_client(index: &Index, ty: &Ty) -> bool {
    let name = ty.pointee().path().map(last_segment).unwrap_or_default();
    ty.is_ref()
        && ["Client", "Connection", "Channel", "Producer", "Agent"]
            .iter()
            .any(|end| name.ends_with(end))
        && index.trait_impl(ty.pointee(), "Serialize").is_none()
}

/// The result with `response` in the place of what is inside its `Result`s and `Option`s.
fn around(result: &Type, response: Type) -> Type {
    match result.name() {
        _ if *result == response => response,
        "Option" if response.name() != "Option" => {
            Type::named("Option", [around(&result.arg(0), response)])
        }
        "Result"
            if response.name() != "Result"
                || result.arg(0).name() == "Result"
                || !matches!(result.arg(1), Type::Text) && result.arg(1) != response.arg(1) =>
        {
            Type::named("Result", [around(&result.arg(0), response), result.arg(1)])
        }
        _ => response,
    }
}

/// A client's own error that holds another crate's, and cannot be deserialized, was never on the wire.
fn with_opaque_errors(subject: &Subject, answer: &Type) -> Type {
    let index = &subject.index;
    let error = answer.arg(1);
    let Some(found) = index
        .types
        .get(error.name())
        .filter(|_| answer.name() == "Result")
    else {
        return answer.clone();
    };
    let is_foreign =
        |ty: &Ty| matches!(Form::of(subject, &Type::of(ty), Way::Read), Form::Opaque(_));
    let wraps = found.fields().any(|field| is_foreign(&field.ty));
    match wraps && !subject.implements(&Ty::plain(error.name()), "Deserialize") {
        true => Type::named(
            "Result",
            [
                answer.arg(0),
                Type::named(&format!("client::{}", last_segment(error.name())), []),
            ],
        ),
        false => answer.clone(),
    }
}

/// `package` is the provider of a service that has an `operation` and names none.
pub fn offers(subject: &Subject, package: &str) -> Result<Vec<Offer>> {
    let named: BTreeSet<&str> = subject
        .services()
        .filter_map(|function| function.options.provides.as_deref())
        .collect();
    let default = named
        .first()
        .filter(|_| named.len() == 1)
        .unwrap_or(&package)
        .to_owned();
    let offer = |function: &Function| {
        let provider = function.options.provides.clone().or_else(|| {
            function
                .options
                .operation
                .as_ref()
                .map(|_| default.to_owned())
        })?;
        Some(Offer::new(subject, subject.by_id[&function.id], provider))
    };
    subject.services().filter_map(offer).collect()
}

impl Offer {
    fn new(subject: &Subject, position: usize, provider: String) -> Result<Offer> {
        let (index, function) = (&subject.index, &subject.index.functions[position]);
        let (request, is_handler) = (
            declared(function, &function.options.request)?,
            function.is_handler(),
        );
        let has_fixture = |ty: &Ty| {
            let mut fixtures = index.functions_with(Role::Fixture);
            fixtures
                .any(|found| found.result.inside(&[RESULT]).unwrap_or(&found.result) == ty.peeled())
        };
        let slot = |(at, ty): (usize, &Ty)| {
            let inner = Type::of(ty);
            let is_payload = |ty: &Type| {
                let item = ty.peeled().arg(0);
                *ty.peeled() == Type::Text
                    || item == Type::Scalar(selftest_source::term::Sort::U8)
                    || listed("Bytes Value", last_segment(ty.peeled().name()))
            };
            match (
                axum::state(std::slice::from_ref(ty)),
                inner.name(),
                &request,
            ) {
                (Some(state), ..) => Slot::State(state.clone()),
                _ if (at == 0 && function.has_receiver())
                    || (!function.has_receiver()
                        && ty.is_ref()
                        && (has_fixture(ty) || matches!(ty, Ty::Ref { mutable: true, .. }))) =>
                {
                    Slot::State(ty.peeled().clone())
                }
                (_, _, Some(request)) if is_payload(&inner) && inner.peeled() != request => {
                    Slot::Encoded(request.clone())
                }
                (_, name, _) if axum::has_path(name) && inner.args().len() == 1 => Slot::Data {
                    ty: inner.arg(0),
                    extractor: Some(name.to_owned()),
                },
                _ if is_handler && inner != Type::Text => Slot::Other,
                _ => Slot::Data {
                    ty: inner,
                    extractor: None,
                },
            }
        };
        let result = Type::of(result_of(function));
        let answer = match (declared(function, &function.options.response)?, is_handler) {
            (response, true) => response.or_else(|| body_of(&result)),
            (_, false) => Some(result),
        };
        Ok(Offer {
            function: position,
            provider,
            routes: routes(subject, function),
            slots: function
                .params
                .iter()
                .map(|param| &param.ty)
                .enumerate()
                .map(slot)
                .collect(),
            answer: answer.map(|ty| Form::of(subject, &ty, Way::Written)),
            is_handler,
        })
    }
}

/// What a handler of this result writes in the body of a success.
fn body_of(result: &Type) -> Option<Type> {
    match result.name() {
        "Result" => body_of(&result.arg(0)),
        axum::JSON => Some(result.arg(0)),
        "()" => body_of(result.args().last()?),
        _ => (*result.peeled() == Type::Text).then_some(Type::Text),
    }
}

/// Where the router and the attribute differ, the router is what runs.
fn routes(subject: &Subject, function: &Function) -> Vec<String> {
    let program = &subject.index.program;
    let served = program
        .routes
        .iter()
        .filter(|route| Some(&route.handler) == function.path.as_ref());
    let served: Vec<String> = served
        .map(|route| format!("{} {}", route.method, route.path))
        .collect();
    let is_served = |declared: &&String| {
        let ends = |route: &String| {
            let (whole, end) = (canonical(declared), canonical(route));
            end.split_once(' ').is_some_and(|(method, path)| {
                whole.starts_with(method) && whole.ends_with(path.trim_end_matches('/'))
            })
        };
        served.is_empty() || (program.has_nested_routes && served.iter().any(ends))
    };
    function
        .options
        .operation
        .as_ref()
        .filter(is_served)
        .map_or(served.clone(), |declared| vec![declared.clone()])
}
