//! Shows a test as an operation.
//!
//! A step is shown as a plain call only if that call gives the very same step again. So nothing is
//! lost on the way out and back.

use selftest::value::Value;
use selftest_base::ty::Ty;

use super::lower::seems_to_drop;
use super::values::write_type;
use super::{
    Arg, Call, Code, Expected, Generated, Kind, Lowering, Operation, Outcome, Way, Written,
    assemble, callee,
};
use crate::case::{Access, Expect, Expr, Part, Step, VarId};
use crate::subject::Subject;
use crate::suite::Test;
use crate::suite::spec::Spec;

struct Viewer<'a> {
    lowering: Lowering<'a>,
    /// The name of each result, by position. A result that nobody named has its number.
    names: Vec<String>,
}

pub fn view(subject: &Subject, spec: &Spec, test: &Test) -> Operation {
    let (mut case, filing) = (test.case.clone(), &test.filing);
    case.renumber();
    let mut viewer = Viewer {
        lowering: Lowering::new(subject, spec, case.scope.clone()),
        names: Vec::new(),
    };
    let mut calls = Vec::new();
    for (position, step) in case.steps.iter().enumerate() {
        let is_needed = case.is_used(step.id).then(|| format!("r{position}"));
        // The names of a generated test are only hints, and may repeat.
        let is_taken = |name: &&String| filing.title.is_none() && viewer.names.contains(name);
        let name = match &step.name {
            Some(name) if is_taken(&name) => Some(format!("{name}#{position}")),
            name => name.clone().or(is_needed),
        };
        if position >= filing.inherited {
            let mut call = viewer.call(step);
            call.result.name.clone_from(&name);
            call.result.standing = step.is_checked().then(|| test.standing_of(step));
            calls.push(call);
        }
        viewer.lowering.push(name.as_deref(), step.clone());
        viewer.names.push(name.unwrap_or_default());
    }
    let usual = assemble::usual_parts(&case.steps, filing.inherited);
    for (call, step, usual) in itertools::izip!(&mut calls, &case.steps[filing.inherited..], usual)
    {
        call.role = (step.part != usual).then_some(step.part);
    }
    let mut operation = Operation {
        id: Some(test.id.clone()),
        revision: None,
        name: test.short_title().to_owned(),
        set: test.set().to_owned(),
        group: filing.group.clone(),
        pre: filing.pre.clone(),
        specification: filing.specification.clone(),
        implementation: filing.implementation.clone(),
        purpose: Some(test.purpose.clone()),
        rejected: test.rejected.clone(),
        features: test.features.clone(),
        on_tokio: case.on_tokio,
        generated: filing.title.is_none().then(|| Generated {
            service: case.service.clone(),
            standing: test.standing,
            binary: test.binary.clone(),
            covers: test.covers.clone(),
            masked: test.masked.clone(),
        }),
        calls,
        line: Default::default(),
    };
    if test.purpose == assemble::usual_purpose(&operation) {
        operation.purpose = None;
    }
    operation.revision = Some(operation.digest());
    operation
}

impl Viewer<'_> {
    fn type_name(&self, ty: &Ty) -> Option<String> {
        Some(write_type(self.lowering.subject, ty))
    }

    fn call(&self, step: &Step) -> Call {
        let result = Outcome {
            ty: self.type_name(&step.ty),
            drops: (step.needs_drop != seems_to_drop(&step.ty)).then_some(step.needs_drop),
            ..Outcome::default()
        };
        let is_same = |call: &Call| {
            self.lowering
                .step(call)
                .is_ok_and(|again| (&again.expr, &again.ty) == (&step.expr, &step.ty))
        };
        let plain = self.plain(&step.expr, result.clone()).filter(is_same);
        let mut call = plain.unwrap_or_else(|| Call {
            kind: Kind::Expression,
            code: Some(self.code(&step.expr)),
            result,
            ..Call::default()
        });
        if call.kind != Kind::Expression && step.ty == Ty::UNIT {
            call.result.ty = None;
        }
        if let Some(expect) = &step.expect {
            let exact = self.expected(step, expect);
            call.result.expected = Some(Expected {
                way: None,
                literal: None,
                ..exact.clone()
            });
            let again = self.lowering.step(&call);
            if !again.is_ok_and(|again| again.expect == step.expect) {
                call.result.expected = Some(exact);
            }
        }
        call
    }

    fn plain(&self, expr: &Expr, mut result: Outcome) -> Option<Call> {
        let mut form = expr;
        for wrapper in ["$0.unwrap()", "$0.await"] {
            if let (true, Expr::Form(outer)) = (form.is(wrapper), form) {
                result.unwrap |= wrapper == "$0.unwrap()";
                form = outer.args.first()?;
            }
        }
        let Expr::Form(form) = form else { return None };
        let function = self.lowering.subject.function(form.calls.as_ref()?)?;
        let mut call = callee::naming(self.lowering.subject, function);
        result.unwrap &= call.kind != Kind::Constructor;
        let arg = |expr: &Expr| match expr.referent().unwrap_or(expr) {
            Expr::Var(id, access) => {
                let is_copied = self.lowering.is_copy(&self.lowering.steps[*id as usize].ty);
                let access = Some(*access).filter(|access| is_copied && *access == Access::Move);
                Arg {
                    source: Some(self.name(*id)),
                    access,
                    ..Arg::default()
                }
            }
            data @ Expr::Data { .. } => Arg {
                typed: false,
                ..self.leaf(data)
            },
            Expr::Form(_) => self.leaf(expr),
        };
        call.args = form.args.iter().map(arg).collect();
        if function.has_receiver() && !call.args.is_empty() {
            call.target = Some(call.args.remove(0).source?);
        }
        Some(Call {
            result,
            role: Some(Part::Setup),
            ..call
        })
    }

    fn name(&self, id: VarId) -> String {
        self.names.get(id as usize).cloned().unwrap_or_default()
    }

    fn code(&self, expr: &Expr) -> Code {
        match expr {
            Expr::Form(form) => Code {
                rust: form.rust.clone(),
                calls: form.calls.clone(),
                uses: form.uses.clone(),
                args: form.args.iter().map(|arg| self.leaf(arg)).collect(),
            },
            leaf => Code {
                args: vec![self.leaf(leaf)],
                ..Code::default()
            },
        }
    }

    fn leaf(&self, expr: &Expr) -> Arg {
        match expr {
            Expr::Var(id, access) => Arg {
                source: Some(self.name(*id)),
                access: Some(*access).filter(|access| *access != Access::Read),
                ..Arg::default()
            },
            Expr::Data { value, ty, typed } => Arg {
                value: Written::of(ty, value),
                ty: self.type_name(ty),
                typed: *typed,
                ..Arg::default()
            },
            Expr::Form(_) => Arg {
                code: Some(self.code(expr)),
                ..Arg::default()
            },
        }
    }

    fn expected(&self, step: &Step, expect: &Expect) -> Expected {
        let of = |way, value: &Value| Expected {
            way,
            value: Written::of(&step.ty, value),
            rejected: step.is_rejected,
            ..Expected::default()
        };
        let saying = |way, text: &str| Expected {
            value: Written::of(&Ty::text(), &Value::Str(text.to_owned())),
            ..of(Some(way), &Value::Opaque)
        };
        match expect {
            Expect::Equals { value, literal } => Expected {
                literal: literal.as_ref().map(|literal| self.leaf(literal)),
                ..of(Some(Way::Equals), value)
            },
            Expect::Near { value, tolerance } => Expected {
                tolerance: Some(*tolerance),
                ..of(None, &Value::Float(value.to_bits()))
            },
            Expect::Shows(value) => of(Some(Way::Shows), value),
            Expect::Before(value) => of(Some(Way::Before), value),
            Expect::After(value) => of(Some(Way::After), value),
            Expect::Panics(message) => saying(Way::Panics, message),
            Expect::Holds(message) => saying(Way::Holds, message),
            Expect::EndsCase => saying(Way::EndsCase, ""),
        }
    }
}
