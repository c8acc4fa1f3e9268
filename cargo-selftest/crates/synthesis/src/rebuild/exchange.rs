//! Several calls on one state, as a consumer would make them.

use selftest::value::Value;
use selftest_base::ty::{Ty, last_segment};
use selftest_cases::case::{Access, Case, Expr, Part, Scope, VarId};
use selftest_cases::emit::{call, literal, web};
use selftest_cases::subject::{Reject, Subject};
use selftest_source::axum;

use super::draft::{Draft, Recipe};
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
    let (linker, played) = (Linker::new(subject), Played::bare(last.clone()));
    let mut draft = Draft::new(subject, &linker, &played, Recipe::default());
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
    let case = Case {
        service: subject.index.functions[last.function].id.clone(),
        on_tokio: subject.has_tokio && draft.steps.iter().any(|step| step.expr.awaits()),
        scope: draft.scope,
        steps: draft.steps,
    };
    Ok((case, results))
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
            Build::Default => Expr::form(format!("{}::default()", call::type_as_prefix(ty)), []),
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
            Passed::Payload(Some(json))
                if selftest_source::erased::Type::of(ty.peeled())
                    == selftest_source::erased::Type::Text =>
            {
                Value::Str(json.to_string())
            }
            Passed::Payload(Some(json)) => Value::Bytes(json.to_string().into_bytes()),
            Passed::Payload(None) | Passed::State(_) => Value::Opaque,
        };
        let played = Played {
            args: passed.iter().zip(&instance.params).map(view).collect(),
            ..Played::bare(instance.clone())
        };
        let mut args = Vec::new();
        for (position, (passed, ty)) in passed.iter().zip(&instance.params).enumerate() {
            args.push(match (passed, ty) {
                (Passed::State(at), Ty::Ref { mutable, .. }) => Expr::Var(
                    states[*at],
                    if *mutable {
                        Access::Write
                    } else {
                        Access::Read
                    },
                )
                .borrowed(*mutable),
                (Passed::State(at), _) => {
                    match ty.path().and_then(selftest_source::axum::public_path) {
                        Some(extractor) => Expr::Var(states[*at], Access::Read)
                            .wrapped(&format!("{extractor}($0.clone())")),
                        None if ty.inside(&[selftest_base::ty::shape::ARC]).is_some() => {
                            Expr::Var(states[*at], Access::Read).wrapped("$0.clone()")
                        }
                        None => Expr::Var(states[*at], Access::Move),
                    }
                }
                (Passed::Value(_, Some(json)) | Passed::Payload(Some(json)), _) => {
                    match self.parsed(ty, &played.args[position], json) {
                        Some(parsed) => parsed,
                        None => self.argument(&played, position)?,
                    }
                }
                _ => self.argument(&played, position)?,
            });
        }
        call.answers
            .iter()
            .try_for_each(|answer| self.expect_answer(answer))?;
        Ok(match self.function(&played).is_handler() {
            true => web::reply(call::unawaited(self.subject, instance, args)),
            false => (
                call::expression(self.subject, instance, args),
                instance.result.clone(),
            ),
        })
    }

    /// A handler gets the very body that the consumer sends. So does a service whose parameter has no literal.
    fn parsed(&self, ty: &Ty, value: &Value, json: &serde_json::Value) -> Option<Expr> {
        let text = Expr::text(&json.to_string());
        if ty
            .path()
            .and_then(selftest_source::axum::public_path)
            .as_deref()
            == Some(axum::JSON)
        {
            return Some(text.wrapped("axum::Json::from_bytes($0.as_bytes()).unwrap()"));
        }
        let can_read = self.subject.implements(ty.peeled(), "Deserialize")
            || ty.peeled().is("serde_json::Value");
        let has_literal = !ty.peeled().is("serde_json::Value")
            && literal::whole(self.subject, &self.scope, ty, value, false, &|_| true).is_some();
        (can_read && !has_literal && self.subject.dependencies.contains("serde_json")).then(|| {
            let parsed = text.wrapped(&format!(
                "serde_json::from_str::<{}>($0).unwrap()",
                ty.peeled()
            ));
            if ty.is_ref() {
                parsed.borrowed(false)
            } else {
                parsed
            }
        })
    }
}
