//! Several calls on one state, as a consumer would make them.

use selftest::value::Value;
use selftest_base::ty::{Ty, last_segment};
use selftest_cases::case::{Access, Case, Expr, Part, Scope, VarId};
use selftest_cases::emit::literal;
use selftest_cases::subject::{Reject, Subject};
use selftest_source::axum;
use selftest_source::erased::Type;

use super::draft::{Draft, Recipe, lent};
use super::link::{Linker, Played};
use super::{Argument, Invocation};

/// How a test makes a provider's state.
#[derive(Clone)]
pub enum Build {
    Argument(Argument),
    Default,
    /// A pointer or a lock with this path, around a value of this type.
    Wrapped(String, Ty, Box<Build>),
}

#[derive(Clone)]
pub enum Passed {
    /// A position among the states.
    State(usize),
    /// With the JSON that the consumer sends for it.
    Value(Value, Option<serde_json::Value>),
    /// The service reads this JSON itself.
    Payload(Option<serde_json::Value>),
}

/// One call. Its invocation has the answers that the service is given, and no arguments.
#[derive(Clone)]
pub struct Request {
    pub call: Invocation,
    pub passed: Vec<Passed>,
}

/// A case whose last request is its target, and the variable of each request's result.
pub fn exchange(
    subject: &Subject,
    scope: &Scope,
    states: &[(Ty, Build)],
    requests: &[&Request],
) -> Result<(Case, Vec<VarId>), Reject> {
    let last = &requests[requests.len() - 1].call.instance;
    let linker = Linker::new(subject);
    let played = Played::unrecorded(last.clone(), Vec::new());
    let mut draft = Draft::new(&linker, &played, Recipe::default());
    draft.scope.clone_from(scope);
    let states = states.iter().map(|(ty, build)| {
        let var = draft.state(ty, build)?;
        if subject.index.type_def(ty).is_none() {
            draft.name(var, "state");
        }
        Ok(var)
    });
    let (states, mut results) = (states.collect::<Result<Vec<_>, _>>()?, Vec::new());
    for request in requests {
        let (expr, ty) = draft.request(request, &states)?;
        let part = if results.len() + 1 == requests.len() {
            Part::Target
        } else {
            Part::Setup
        };
        results.push(draft.push(part, expr, ty));
    }
    Ok((draft.into_case(), results))
}

impl Draft<'_> {
    fn state(&mut self, ty: &Ty, build: &Build) -> Result<VarId, Reject> {
        let expr = match build {
            Build::Argument(Argument::Made { first, changes, .. }) => {
                return self.made(first, changes);
            }
            Build::Argument(Argument::Given(value)) => {
                self.build(ty, value, true).ok_or_else(|| {
                    super::guess::cannot_build(self.subject, &self.scope, "self", ty, ty)
                })?
            }
            Build::Default => super::default_call(ty),
            Build::Wrapped(path, inner, build) => {
                Expr::Var(self.state(inner, build)?, Access::Move)
                    .wrapped(&format!("{path}::new($0)"))
            }
        };
        Ok(self.push(Part::Setup, expr, ty.clone()))
    }

    fn request(
        &mut self,
        Request { call, passed }: &Request,
        states: &[VarId],
    ) -> Result<(Expr, Ty), Reject> {
        let instance = &call.instance;
        let view = |(passed, ty): (&Passed, &Ty)| match passed {
            Passed::Value(..) if ty.path().map(last_segment) == Some("HeaderMap") => {
                Value::Map(Vec::new())
            }
            Passed::Value(value, _) => value.clone(),
            Passed::Payload(Some(json)) if Type::of(ty.peeled()) == Type::Text => {
                Value::Str(json.to_string())
            }
            Passed::Payload(Some(json)) => Value::Bytes(json.to_string().into_bytes()),
            Passed::Payload(None) | Passed::State(_) => Value::Opaque,
        };
        let views = passed.iter().zip(&instance.params).map(view).collect();
        let played = Played::unrecorded(instance.clone(), views);
        let mut args = Vec::new();
        for (position, (passed, ty)) in passed.iter().zip(&instance.params).enumerate() {
            args.push(match (passed, ty) {
                (Passed::State(at), Ty::Ref { mutable, .. }) => lent(states[*at], *mutable),
                (Passed::State(at), _) => match ty.path().and_then(axum::public_path) {
                    Some(extractor) => Expr::Var(states[*at], Access::Read)
                        .wrapped(&format!("{extractor}($0.clone())")),
                    None if ty.inside(&[selftest_base::ty::shape::ARC]).is_some() => {
                        Expr::Var(states[*at], Access::Read).wrapped("$0.clone()")
                    }
                    None => Expr::Var(states[*at], Access::Move),
                },
                (Passed::Value(_, Some(json)) | Passed::Payload(Some(json)), _) => {
                    match self.parsed(ty, &played.args[position], json) {
                        Some(parsed) => parsed,
                        None => self.argument(&played, position)?,
                    }
                }
                _ => self.argument(&played, position)?,
            });
        }
        self.expect_answers(call)?;
        Ok(self.call_with(&played, args))
    }

    /// A handler gets the very body that the consumer sends. So does a service whose parameter has no literal.
    fn parsed(&self, ty: &Ty, value: &Value, json: &serde_json::Value) -> Option<Expr> {
        let text = json.to_string();
        if ty.path().and_then(axum::public_path).as_deref() == Some(axum::JSON) {
            return Some(
                Expr::text(&text).wrapped("axum::Json::from_bytes($0.as_bytes()).unwrap()"),
            );
        }
        let can_read = self.subject.implements(ty.peeled(), "Deserialize")
            || ty.peeled().is("serde_json::Value");
        let has_literal = !ty.peeled().is("serde_json::Value")
            && literal::whole(self.subject, &self.scope, ty, value, false, &|_| true).is_some();
        (can_read && !has_literal && self.subject.dependencies.contains("serde_json")).then(|| {
            let parsed = super::from_json(ty.peeled(), &text);
            if ty.is_ref() {
                parsed.borrowed(false)
            } else {
                parsed
            }
        })
    }
}
