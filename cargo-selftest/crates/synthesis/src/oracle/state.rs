//! Asks a service's `state = …` inquiry before and after the call.

use selftest::value::Value;
use selftest_base::ty::Ty;
use selftest_cases::case::print::has_float;
use selftest_cases::case::{Access, Expect, Expr, Part, VarId, pattern};
use selftest_cases::emit::call;
use selftest_cases::emit::instance::Instance;
use selftest_cases::subject::Subject;
use selftest_source::index::{Function, Options};

use super::Work;
use super::look::Look;
use super::sample::Observation;

const PATH: &str = "state";
/// A longer one would not be read.
const LONGEST_STATE: usize = 1_200;

impl Work {
    pub(super) fn inquire(&mut self, subject: &Subject, service: &Function) {
        let inquiry = service.options.state.as_ref();
        let inquiry = inquiry.and_then(|id| self.call_of(subject, *subject.by_id.get(id)?));
        let Some(inquiry) = inquiry else { return };
        let setup = &self.case.steps[..self.case.target()];
        let start = setup.iter().rposition(|step| step.part == Part::Setup);
        let before = subject.has_hooks.then(|| {
            self.add(
                start.map_or(0, |last| last + 1),
                inquiry.clone(),
                Some(Look::at(PATH)),
            )
        });
        let after = self.add(self.case.steps.len(), inquiry, Some(Look::at(PATH)));
        self.inquiries = [before.flatten(), after];
    }

    /// A call of the function at position `inquiry`, on the set-up variables that have the types it
    /// takes.
    pub(super) fn call_of(&self, subject: &Subject, inquiry: usize) -> Option<Expr> {
        let holder = |ty: &Ty| {
            self.case.steps.iter().find(|step| {
                step.ty.pointee().path() == ty.pointee().path() && step.part == Part::Setup
            })
        };
        let function = &subject.index.functions[inquiry];
        subject.can_call(function, &self.case.scope).then_some(())?;
        let args = function
            .params
            .iter()
            .map(|param| Some(Expr::Var(holder(&param.ty)?.id, Access::Read).borrowed(false)));
        let self_ty = function
            .self_ty
            .as_ref()
            .and_then(holder)
            .map(|step| step.ty.pointee());
        Some(call::expression(
            subject,
            &Instance::invent(subject, inquiry, self_ty),
            args.collect::<Option<_>>()?,
        ))
    }

    /// Returns whether the step is dealt with. A state that no one text spells is looked at like a result.
    pub(super) fn expect_state(
        &mut self,
        id: VarId,
        observation: &Observation,
        options: &Options,
    ) -> bool {
        let [before, after] = self.inquiries;
        let is_before = before == Some(id);
        let has_before = before
            .and_then(|before| self.case.step(before))
            .is_some_and(|step| step.expect.is_some());
        if !(is_before || (after == Some(id) && has_before)) {
            return false;
        }
        let seen: Option<Vec<&Value>> = observation.values.iter().map(Option::as_ref).collect();
        let Some((seen, position)) = seen.zip(self.case.position(id)) else {
            return is_before;
        };
        let mut state = seen[0].clone();
        let masked = pattern::mask(&mut state, &seen, PATH);
        pattern::ignore(&mut state, &options.ignore, PATH);
        let is_inexact = options.tolerance.is_some() && has_float(&state, &|_| true);
        if is_inexact || state == Value::Opaque || state.to_string().len() > LONGEST_STATE {
            return is_before;
        }
        self.masked.extend(masked);
        self.case.steps[position].expect = Some(if is_before {
            Expect::Before(state)
        } else {
            Expect::After(state)
        });
        true
    }

    /// What came after a call means nothing without what came before.
    pub(super) fn drop_lone_state(&mut self) {
        let steps = &mut self.case.steps;
        if !steps
            .iter()
            .any(|step| matches!(step.expect, Some(Expect::Before(_))))
        {
            for step in steps {
                step.expect
                    .take_if(|expect| matches!(expect, Expect::After(_)));
            }
        }
    }
}
