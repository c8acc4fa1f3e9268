//! Calls that no recording made.

use std::rc::Rc;

use selftest::value::Value;
use selftest_base::ty::shape::STRING;
use selftest_base::ty::{Ty, last_segment};
use selftest_cases::case::{Access, Case, Expr, Part, VarId, outside};
use selftest_cases::emit::call;
use selftest_cases::emit::instance::{Instance, future_output};
use selftest_cases::subject::{Reject, Subject};

use super::draft::{Draft, Recipe, lent, to_success, unwrap};
use super::link::{Linker, Played};

/// A case that calls the service with these values. Each [`Value::Opaque`] in them is made up, in a way that `variant` chooses.
pub fn invented(
    subject: &Subject,
    instance: Rc<Instance>,
    args: Vec<Value>,
    variant: usize,
) -> Result<Case, Reject> {
    let (linker, played) = (Linker::new(subject), Played::unrecorded(instance, args));
    let recipe = Recipe {
        variant,
        ..Recipe::default()
    };
    Ok(Draft::new(&linker, &played, recipe).finish()?.0)
}

/// A call, with how its arguments are made and what the outside world tells it.
#[derive(Clone)]
pub struct Invocation {
    pub instance: Rc<Instance>,
    pub args: Vec<Argument>,
    pub answers: Vec<Answer>,
}

#[derive(Clone)]
pub enum Argument {
    Given(Value),
    /// The result of one call, after others on it. `view` has its fields.
    Made {
        view: Value,
        first: Box<Invocation>,
        changes: Vec<Invocation>,
    },
}

/// One call of an `external` function.
#[derive(Clone, Debug)]
pub struct Answer {
    /// A position in the index.
    pub function: usize,
    pub args: Vec<Value>,
    pub value: Value,
}

impl Argument {
    pub fn view(&self) -> &Value {
        match self {
            Argument::Given(view) | Argument::Made { view, .. } => view,
        }
    }
}

impl Invocation {
    fn views(&self) -> Vec<Value> {
        self.args.iter().map(Argument::view).cloned().collect()
    }

    fn played(&self) -> Played {
        Played::unrecorded(self.instance.clone(), self.views())
    }
}

/// A case that makes this very call.
pub fn scripted(subject: &Subject, target: &Invocation) -> Result<Case, Reject> {
    let function = &subject.index.functions[target.instance.function];
    let is_plain = target.answers.is_empty()
        && target
            .args
            .iter()
            .all(|arg| matches!(arg, Argument::Given(_)));
    let has_own_form =
        matches!(function.name.as_str(), "hash" | "serialize") && function.trait_ref.is_some();
    if is_plain || has_own_form {
        return super::invented(subject, target.instance.clone(), target.views(), 0);
    }
    let (linker, played) = (Linker::new(subject), target.played());
    let mut draft = Draft::new(&linker, &played, Recipe::default());
    let (expr, ty) = draft.invocation(target, None)?;
    draft.push(Part::Target, expr, ty);
    Ok(draft.into_case())
}

impl Draft<'_> {
    /// Adds the steps that lead up to the call, and gives the call with the type of its result.
    fn invocation(
        &mut self,
        invocation: &Invocation,
        receiver: Option<VarId>,
    ) -> Result<(Expr, Ty), Reject> {
        let (played, instance, mut args) = (invocation.played(), &invocation.instance, Vec::new());
        for (position, (argument, ty)) in invocation.args.iter().zip(&instance.params).enumerate() {
            let var = match argument {
                Argument::Made { first, changes, .. } => Some(self.made(first, changes)?),
                Argument::Given(_) => receiver.filter(|_| position == 0),
            };
            args.push(match (var, ty) {
                (Some(var), Ty::Ref { mutable, .. }) => lent(var, *mutable),
                (Some(var), _) => Expr::Var(var, Access::Move),
                (None, _) if ty.peeled().is("std::fmt::Formatter") => continue,
                (None, _) => self.argument(&played, position)?,
            });
        }
        self.expect_answers(invocation)?;
        let function = self.function(&played);
        if args.len() == instance.params.len() {
            return Ok((
                call::expression(self.subject, instance, args),
                instance.result.clone(),
            ));
        }
        let rust = match (function.trait_name(), args.len()) {
            (Some("Display"), 1) => "$0.to_string()",
            (Some("Debug"), 1) => "format!(\"{:?}\", $0)",
            _ => {
                return Err(Reject::new(
                    "a test cannot make a `Formatter`",
                    "explore the `Display` impl that calls it",
                ));
            }
        };
        let expr = args.remove(0).unborrowed().wrapped(rust);
        Ok((super::as_call_of(expr, Some(function)), Ty::plain(STRING)))
    }

    pub(super) fn made(
        &mut self,
        first: &Invocation,
        changes: &[Invocation],
    ) -> Result<VarId, Reject> {
        let (expr, ty) = self.invocation(first, None)?;
        let path = to_success(&ty);
        let (expr, ty, _) = unwrap(self.subject, expr, ty, path.as_slice()).ok_or_else(|| {
            Reject::new(
                "a test cannot unwrap what its constructor returns",
                "add a `#[selftest::fixture]` for the type",
            )
        })?;
        let var = self.push(Part::Setup, expr, ty);
        for change in changes {
            let (expr, ty) = self.invocation(change, Some(var))?;
            self.push(Part::Setup, expr, ty);
        }
        Ok(var)
    }

    pub(super) fn expect_answers(&mut self, call: &Invocation) -> Result<(), Reject> {
        (call.answers.iter()).try_for_each(|answer| self.expect_answer(answer))
    }

    fn expect_answer(&mut self, answer: &Answer) -> Result<(), Reject> {
        let function = &self.subject.index.functions[answer.function];
        let module = super::module_name(self.subject, function);
        let owner = function
            .self_ty
            .as_ref()
            .and_then(|ty| ty.peeled().path())
            .map_or(module, last_segment);
        let (label, ty) = (
            format!("{owner}::{}", function.name),
            future_output(function).unwrap_or(&function.result),
        );
        let is_plain = |value: &Value| {
            matches!(
                value,
                Value::Int(_) | Value::Bool(_) | Value::Char(_) | Value::Str(_)
            )
        };
        let request = function
            .params
            .iter()
            .zip(&answer.args)
            .filter(|(_, value)| is_plain(value));
        let request: Vec<_> = request
            .map(|(param, value)| (param.name.as_str(), value.clone()))
            .collect();
        let value = match &answer.value {
            // The interpreter does not look inside a foreign error.
            Value::Record { name, fields }
                if name == "Err" && fields.iter().all(|(_, error)| *error == Value::Opaque) =>
            {
                let is_io = ty.any(&|part| part.is("std::io::Error"));
                let error = if is_io {
                    Value::variant("Kind", [Value::variant("Other", [])])
                } else {
                    Value::Text("failed".to_owned())
                };
                Value::variant("Err", [error])
            }
            other => other.clone(),
        };
        let expr = match ty {
            _ if *ty == Ty::UNIT => Some(Expr::form("()", [])),
            _ => self.built_exactly(ty, &value),
        };
        let expr = expr.ok_or_else(|| {
            Reject::new(
                format!("no literal builds the `{ty}` that `{label}` is to answer with"),
                "let it return types with visible fields",
            )
        })?;
        self.push(
            Part::Outside,
            outside::stub(&label, &request, (ty, expr)),
            Ty::UNIT,
        );
        Ok(())
    }
}
