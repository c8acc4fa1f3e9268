//! Makes the steps of a case from the calls of an operation.

use std::collections::BTreeMap;

use itertools::Itertools;
use selftest::value::Value;
use selftest_base::ty::Ty;
use selftest_base::ty::shape::{OPTION, RESULT, STRING, VEC};

use super::values::{expectation, read_type, write_type};
use super::{Arg, Call, Checked, Code, Expected, Kind, Line, Mistake, Way, Written, callee};
use crate::case::{Access, Expect, Expr, Form, Part, Scope, Standing, Step, VarId, print};
use crate::emit::instance::Instance;
use crate::emit::{call as calls, literal};
use crate::subject::Subject;
use crate::suite::spec::Spec;

/// The steps so far, whose ids are their positions.
pub struct Lowering<'a> {
    pub subject: &'a Subject,
    pub spec: &'a Spec,
    pub scope: Scope,
    pub steps: Vec<Step>,
    /// The latest result of each name.
    pub names: BTreeMap<String, VarId>,
}

/// A result that borrows is taken to have a destructor, unless it is a plain reference.
pub(super) fn seems_to_drop(ty: &Ty) -> bool {
    let inner = ty.inside(&[OPTION, RESULT]).unwrap_or(ty);
    inner.path().is_some() && inner.may_borrow()
}

fn check_syntax<T: syn::parse::Parse>(line: Line, what: &str, code: &str) -> Checked<()> {
    // A comment could hide the code that follows it in a test, and so it would hide this bracket.
    let is_closed = format!("({code})")
        .parse::<proc_macro2::TokenStream>()
        .is_ok();
    match syn::parse_str::<T>(code) {
        Ok(_) if is_closed => Ok(()),
        _ => Err(Mistake::new(
            line,
            format!("`{}` is not one Rust {what}", code.escape_debug()),
            "correct it",
        )),
    }
}

/// The code must be one expression, so that it cannot reach out of its place in the test.
fn check_expression(line: Line, expr: &Expr) -> Checked<()> {
    let code = print::expression(expr, &mut |id, _| format!("r{id}"));
    check_syntax::<syn::Expr>(line, "expression", &code)
}

/// The mistake of a written value that is not of the type `ty`. `lead` starts the message.
fn misfit(line: Line, lead: &str, value: &Written, ty: &str) -> Mistake {
    let cause = format!("{lead}`{}` is no {ty}", value.text.escape_debug());
    Mistake::new(line, cause, "write it as `Debug` prints it")
}

impl<'a> Lowering<'a> {
    pub fn new(subject: &'a Subject, spec: &'a Spec, scope: Scope) -> Lowering<'a> {
        Lowering {
            subject,
            spec,
            scope,
            steps: Vec::new(),
            names: BTreeMap::new(),
        }
    }

    pub fn push(&mut self, name: Option<&str>, step: Step) {
        self.names
            .extend(name.map(|name| (name.to_owned(), step.id)));
        self.steps.push(step);
    }

    /// The next step. It has the standing that the call states, and no name yet.
    pub fn step(&self, call: &Call) -> Checked<Step> {
        let mistake = |cause: &str, help: &str| Err(Mistake::new(call.line, cause, help));
        let (expr, ty) = match (call.kind, &call.code, &call.result.ty) {
            (Kind::Expression, Some(code), Some(ty)) => {
                (self.whole_code(code, call.line)?, self.ty(ty, call.line)?)
            }
            (Kind::Expression, Some(_), None) => {
                let help = "give its `Result` a `DataType`";
                return mistake("the result of an expression needs a type", help);
            }
            (Kind::Expression, None, _) => {
                return mistake("the expression has no code", "give it some");
            }
            _ => self.call(call)?,
        };
        let part = call.role.unwrap_or(Part::Setup);
        let mut step = Step::new(self.steps.len() as VarId, part, expr, ty);
        step.needs_drop = call.result.drops.unwrap_or(seems_to_drop(&step.ty));
        step.standing = match (call.result.standing, &call.result.expected) {
            (Some(Standing::Intermediate) | None, None) => None,
            (Some(Standing::Unknown), None) if step.ty != Ty::UNIT => Some(Standing::Unknown),
            (Some(Standing::Unknown), None) => None,
            (Some(standing), None) => {
                let cause = format!("a result that is {standing} needs an expected value");
                return mistake(&cause, "give it one, or make it unknown");
            }
            (Some(standing @ (Standing::Unknown | Standing::Intermediate)), Some(expected)) => {
                return Err(Mistake::new(
                    expected.line,
                    format!("a result that is {standing} has no expected value"),
                    "take the value or the standing out",
                ));
            }
            (standing, Some(_)) => Some(standing.unwrap_or(Standing::Specified)),
        };
        if let Some(expected) = &call.result.expected {
            step.expect = Some(self.expect(&step, expected)?);
            step.is_rejected = expected.rejected;
        }
        Ok(step)
    }

    pub(super) fn is_copy(&self, ty: &Ty) -> bool {
        ty.is_scalar() || self.subject.implements(ty, "Copy")
    }

    fn ty(&self, text: &str, line: Line) -> Checked<Ty> {
        let ty = read_type(self.subject, text);
        check_syntax::<syn::Type>(line, "type", &ty.to_string())?;
        Ok(ty)
    }

    fn source(&self, name: &str, line: Line) -> Checked<&Step> {
        let found = self.names.get(name).map(|&id| &self.steps[id as usize]);
        found.ok_or_else(|| {
            let known = self.names.keys().map(|name| format!("`{name}`")).join(", ");
            let help = match known.is_empty() {
                true => "name the result of an earlier call, or of a predecessor".to_owned(),
                false => format!("the results before it are {known}"),
            };
            Mistake::new(line, format!("no earlier result is called `{name}`"), help)
        })
    }

    fn call(&self, call: &Call) -> Checked<(Expr, Ty)> {
        let receiver = match (&call.target, call.kind) {
            (Some(target), Kind::MethodCall) => Some(self.source(target, call.line)?),
            (None, Kind::MethodCall) => {
                return Err(Mistake::new(
                    call.line,
                    format!("`{}` is called on nothing", call.name),
                    "give it an earlier result as its target",
                ));
            }
            _ => None,
        };
        let candidates =
            callee::candidates(self.subject, self.spec, call, receiver.map(|step| &step.ty))?;
        let (mut fitting, mut mistakes) = (Vec::new(), Vec::new());
        for position in candidates {
            match self.call_of(position, call) {
                Ok(made) => fitting.push((&self.subject.index.functions[position], made)),
                Err(mistake) => mistakes.push(mistake),
            }
        }
        match &fitting[..] {
            [] => Err(mistakes.remove(0)),
            // Of a method, Rust too takes the type's own before a trait's.
            [(one, _), (other, _), ..]
                if call.kind != Kind::MethodCall
                    && (call.kind != Kind::Constructor || one.name != "new") =>
            {
                let cause = format!("`{}` could be `{}` or `{}`", call.name, one.id, other.id);
                let help = match call.kind {
                    Kind::Constructor => "say which, with `Function`",
                    _ => "name it in full",
                };
                Err(Mistake::new(call.line, cause, help))
            }
            _ => Ok(fitting.swap_remove(0).1),
        }
    }

    fn call_of(&self, position: usize, call: &Call) -> Checked<(Expr, Ty)> {
        let (subject, function) = (self.subject, &self.subject.index.functions[position]);
        let receiver = call.target.as_ref().filter(|_| function.has_receiver());
        let receiver = receiver.map(|target| Arg {
            source: Some(target.clone()),
            line: call.line,
            ..Arg::default()
        });
        let args: Vec<&Arg> = receiver.iter().chain(&call.args).collect();
        if args.len() != function.params.len() {
            let params = function.params.iter().skip(receiver.iter().len());
            let params =
                params.map(|param| format!("{}: {}", param.name, write_type(subject, &param.ty)));
            return Err(Mistake::new(
                call.line,
                format!(
                    "`{}` is given {}",
                    function.id,
                    selftest_base::text::plural(call.args.len(), "argument")
                ),
                format!("it takes ({})", itertools::join(params, ", ")),
            ));
        }
        // What is known of the types that a generic function is called at. A later pair counts more.
        let mut pairs = Vec::new();
        if let Some(ty) = &call.result.ty {
            let is_inside = call.result.unwrap || call.kind == Kind::Constructor;
            let declared = if is_inside {
                function.success_type()
            } else {
                &function.result
            };
            pairs.push((declared.clone(), self.ty(ty, call.line)?));
        }
        for (param, arg) in function.params.iter().zip(&args).rev() {
            match (&arg.source, &arg.ty) {
                (Some(name), _) => pairs.push((
                    param.ty.peeled().clone(),
                    self.source(name, arg.line)?.ty.peeled().clone(),
                )),
                (_, Some(ty)) => pairs.push((param.ty.clone(), self.ty(ty, arg.line)?)),
                _ => {}
            }
        }
        if let (Kind::Constructor, Some(own)) = (call.kind, &function.self_ty) {
            let named = callee::constructed(subject, self.spec, call);
            check_syntax::<syn::Type>(call.line, "type", &named.to_string())?;
            pairs.push((own.clone(), named));
        }
        let (declared, actual): (Vec<Ty>, Vec<Ty>) = pairs.into_iter().unzip();
        let (declared, actual) = (Ty::Tuple(declared), Ty::Tuple(actual));
        let instance = Instance::fitting(subject, position, Some((&declared, &actual)));
        let exprs = args.iter().zip(&instance.params).enumerate();
        let exprs =
            exprs.map(|(at, (arg, ty))| self.argument(arg, ty, calls::needs_typed(function, at)));
        let expr = calls::expression(subject, &instance, exprs.collect::<Checked<_>>()?);
        let is_unnameable = |part: &Ty| matches!(part, Ty::Impl(_) | Ty::Other(_));
        let ty = match instance.result.any(&is_unnameable) {
            true => Ty::unknown(),
            false => instance.result,
        };
        match ty.inside(&[RESULT, OPTION]) {
            Some(inner) if call.result.unwrap || call.kind == Kind::Constructor => {
                Ok((expr.wrapped("$0.unwrap()"), inner.clone()))
            }
            None if call.result.unwrap => Err(Mistake::new(
                call.line,
                format!(
                    "`{}` returns neither a `Result` nor an `Option`",
                    function.id
                ),
                "do not unwrap it",
            )),
            _ => Ok((expr, ty)),
        }
    }

    fn argument(&self, arg: &Arg, wanted: &Ty, typed: bool) -> Checked<Expr> {
        let name = write_type(self.subject, wanted);
        if let Some(code) = &arg.code {
            return self.whole_code(code, arg.line);
        }
        let Some(source) = &arg.source else {
            let value = arg
                .value
                .checked(self.subject, wanted)
                .unwrap_or_else(|| arg.value.value(wanted));
            return literal::whole(self.subject, &self.scope, wanted, &value, typed, &|_| true).ok_or_else(|| {
                let help = "write it as `Debug` prints it, or take it from the result of an earlier call";
                Mistake::new(arg.line, format!("`{}` is no `{name}`", arg.value.text.escape_debug()), help)
            });
        };
        let step = self.source(source, arg.line)?;
        let (has, needs) = (step.ty.pointee(), wanted.pointee());
        let is_coerced = (has.is(STRING) && needs.is("str"))
            || (has.is(VEC) && matches!(needs, Ty::Slice(_)))
            || matches!(needs, Ty::Dyn(_));
        // `Deref` may do the rest, which is for the compiler to say.
        if has.path() != needs.path() && !is_coerced && !self.subject.implements(has, "Deref") {
            let has = write_type(self.subject, &step.ty);
            let help = match step.ty.inside(&[RESULT, OPTION]) {
                Some(_) => "unwrap that result",
                None => "take it from another result",
            };
            return Err(Mistake::new(
                arg.line,
                format!("`{source}` is a `{has}`, and a `{name}` is needed"),
                help,
            ));
        }
        let var = |access| Expr::Var(step.id, access);
        Ok(match (wanted, &step.ty) {
            (Ty::Ref { mutable: true, .. }, Ty::Ref { .. }) => var(Access::Write),
            (Ty::Ref { .. }, Ty::Ref { .. }) => var(Access::Read),
            (Ty::Ref { mutable: true, .. }, _) => var(Access::Write).borrowed(true),
            (Ty::Ref { .. }, _) => var(Access::Read).borrowed(false),
            (_, Ty::Ref { .. }) => var(Access::Read).wrapped("*$0"),
            _ if arg.access == Some(Access::Move) => var(Access::Move),
            (_, ty) if self.is_copy(ty) => var(Access::Read),
            _ => var(Access::Move),
        })
    }

    fn whole_code(&self, code: &Code, line: Line) -> Checked<Expr> {
        let expr = self.code(code, line)?;
        check_expression(line, &expr)?;
        Ok(expr)
    }

    fn code(&self, code: &Code, line: Line) -> Checked<Expr> {
        code.uses
            .iter()
            .try_for_each(|path| check_syntax::<syn::Path>(line, "path", path))?;
        let args = code.args.iter().map(|arg| self.leaf(arg)).try_collect()?;
        Ok(match code.rust.as_str() {
            // A step that is a bare constant or result.
            "" if code.args.len() == 1 => self.leaf(&code.args[0])?,
            rust => Expr::Form(Form {
                calls: code.calls.clone(),
                rust: rust.to_owned(),
                uses: code.uses.clone(),
                args,
            }),
        })
    }

    fn leaf(&self, arg: &Arg) -> Checked<Expr> {
        match (&arg.source, &arg.code, &arg.ty) {
            (Some(name), ..) => Ok(Expr::Var(
                self.source(name, arg.line)?.id,
                arg.access.unwrap_or(Access::Read),
            )),
            (_, Some(code), _) => self.code(code, arg.line),
            (.., Some(name)) => {
                let ty = self.ty(name, arg.line)?;
                let value = arg.value.checked(self.subject, &ty);
                value
                    .and_then(|value| literal::data(&ty, &value, arg.typed))
                    .ok_or_else(|| misfit(arg.line, "", &arg.value, &format!("plain `{name}`")))
            }
            _ => Err(Mistake::new(
                arg.line,
                "a constant in an expression needs a type",
                "give it a `DataType`",
            )),
        }
    }

    fn expect(&self, step: &Step, expected: &Expected) -> Checked<Expect> {
        let (line, written) = (expected.line, &expected.value);
        let checked = written.checked(self.subject, &step.ty);
        let value = match (checked, expected.way) {
            (Some(value), None | Some(Way::Equals | Way::Shows)) => value,
            (None, None | Some(Way::Shows)) => {
                let name = format!("`{}`", write_type(self.subject, &step.ty));
                return Err(misfit(line, "the expected value ", written, &name));
            }
            // A state is a pattern, and a message is any text.
            _ => written.value(&step.ty),
        };
        let message = || match written.value(&Ty::text()) {
            Value::Str(text) => text,
            _ => written.text.clone(),
        };
        if expected.rejected
            && !matches!(
                expected.way,
                None | Some(Way::Equals | Way::Shows | Way::Panics)
            )
        {
            return Err(Mistake::new(
                expected.line,
                "only a value or a panic can be rejected",
                "state what is expected instead",
            ));
        }
        Ok(match expected.way {
            None => expectation(self.subject, &self.scope, step, value, expected.tolerance)
                .map_err(|why| {
                    let cause =
                        format!("the expected value `{}` {why}", written.text.escape_debug());
                    let help =
                        "write it as `Debug` prints it, or check the result of one of its methods";
                    Mistake::new(line, cause, help)
                })?,
            Some(Way::Equals) => {
                let literal = expected.literal.as_ref();
                let literal = literal.map(|literal| self.leaf(literal)).transpose()?;
                let shown = crate::suite::compared_as(&step.expr, &step.ty, &value);
                match &literal {
                    Some(literal) => check_expression(line, literal)?,
                    // Else its text would go into the test as code.
                    None if literal::conform(&shown, &value).is_none() => {
                        return Err(misfit(line, "", written, &format!("`{shown}`")));
                    }
                    None => {}
                }
                Expect::Equals { value, literal }
            }
            Some(Way::Shows) => Expect::Shows(value),
            Some(Way::Before) => Expect::Before(value),
            Some(Way::After) => Expect::After(value),
            Some(Way::Panics) => Expect::Panics(message()),
            Some(Way::Holds) => Expect::Holds(message()),
            Some(Way::EndsCase) => Expect::EndsCase,
        })
    }
}
