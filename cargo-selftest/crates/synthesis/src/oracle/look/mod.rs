//! Decides what to assert about one result.

mod json;
mod own;
mod parts;

use selftest::value::Value;
use selftest_base::ty::Ty;
use selftest_base::ty::shape::{RESULT, VEC};
use selftest_cases::case::helpers::{COLLECT, MADE, MASKED};
use selftest_cases::case::print::{self, has_float};
use selftest_cases::case::{Access, Expect, Expr, Part, Step, VarId};
use selftest_cases::emit::literal;
use selftest_cases::subject::Subject;
use selftest_source::index::Options;
use selftest_source::index::effects::Reading;

use crate::oracle::sample::Observation;
use crate::oracle::{Work, capacity, vary};

/// rustfmt spreads a longer literal over too many lines. A text may have any length.
const LONGEST_LITERAL: usize = 320;
/// An iterator is read up to each of these lengths in turn. One that goes on is taken to be endless.
const LONG: &str = "$0.take(1025).collect::<Vec<_>>()";
const ENDLESS: &str = "$0.take(8).collect::<Vec<_>>()";

#[derive(Clone, Default)]
pub struct Look {
    /// The name of the value, as `ignore("result.created_at")` would spell it.
    path: String,
    depth: usize,
    /// Asserts what is plain to see, and takes nothing apart.
    in_passing: bool,
    /// Another step shows the object whole, so this one is kept only for a fault that it alone catches.
    pub is_further: bool,
    /// For an `unwrap`, what to assert instead if its payload shows nothing.
    pub variant_check: Option<Expr>,
}

impl Look {
    pub fn at(path: &str) -> Look {
        Look {
            path: path.to_owned(),
            ..Look::default()
        }
    }

    pub fn in_passing() -> Look {
        Look {
            in_passing: true,
            ..Look::default()
        }
    }

    fn part(&self, name: &str) -> Look {
        Look {
            path: format!("{}.{name}", self.path),
            depth: self.depth + 1,
            variant_check: None,
            ..*self
        }
    }

    fn further_if(self, is_further: bool) -> Look {
        Look {
            is_further: is_further || self.is_further,
            ..self
        }
    }
}

/// One result being looked at.
struct Inspection<'a> {
    subject: &'a Subject,
    work: &'a mut Work,
    /// The position of its step.
    position: usize,
    look: &'a Look,
    observation: &'a Observation,
    ty: Ty,
    /// The steps that will look further, in order.
    further: Vec<(Expr, Look)>,
}

impl Work {
    pub(super) fn inspect(
        &mut self,
        subject: &Subject,
        id: VarId,
        look: &Look,
        observation: &Observation,
    ) {
        let (Some(position), Some(ty)) = (self.case.position(id), observation.first.ty.clone())
        else {
            return;
        };
        let mut options = subject
            .function(&self.case.service)
            .map(|function| function.options.clone())
            .unwrap_or_default();
        if self.expect_state(id, observation, &options) {
            return;
        }
        // Of the set-up, only whether it worked is worth a line.
        let is_reply = self.case.steps[position].is_reply();
        let tells_that = ["bool", RESULT, "std::task::Poll"]
            .iter()
            .any(|it| ty.is(it));
        let is_beside_the_point = look.in_passing && !is_reply && !tells_that;
        if ty == Ty::UNIT || is_beside_the_point || options.ignore.contains(&look.path) {
            return;
        }
        let step_is_target = position == self.case.target();
        let readings = vary::readings_behind(subject, &self.case, id);
        if readings.contains(&Reading::InexactFloat) && options.tolerance.is_none() {
            options.tolerance = observation.values[0]
                .as_ref()
                .and_then(|value| tolerance_for(&ty, value));
        }
        let step = &mut self.case.steps[position];
        let takes_nothing = step.expr.calls().next().is_some() && step.expr.nodes().len() == 1;
        if takes_nothing
            && (ty.peeled().is_data() || ty.peeled().is("str"))
            && readings.contains(&Reading::Platform)
        {
            return self.masked.push(look.path.clone());
        }
        if let (Some(Value::Int(size)), true) = (
            observation.steady(),
            capacity::is_told_by(subject, &step.expr),
        ) {
            step.ty = ty;
            let bound = capacity::spare_room(subject, self, id, *size)
                .or_else(|| capacity::bound(&self.case, id, *size));
            return match bound {
                Some(bound) => self.follow(id, vec![(bound, look.clone())]),
                None if step_is_target => self.masked.push(look.path.clone()),
                None => {}
            };
        }
        // The probe sees through `impl Trait`, but a test does not.
        let is_anonymous = step
            .expr
            .last_call()
            .and_then(|call| subject.function(call))
            .is_some_and(|function| {
                !selftest_cases::emit::call::awaits(function)
                    && function.result.any(&|part| matches!(part, Ty::Impl(_)))
            })
            && !ty.is_data()
            && !ty.is(VEC);
        // The path of a registry crate's type is a guess, though a safe one for its `Error` and for a struct that is found there.
        let is_sure = !ty.any(&|part| {
            part.path()
                .is_some_and(|path| subject.is_foreign(path) && !path.ends_with("::Error"))
                && subject.foreign_parts(part).is_empty()
        });
        let is_nameable = !is_anonymous && is_sure && subject.can_name(&ty, &self.case.scope);
        step.ty = if is_nameable {
            ty.clone()
        } else {
            Ty::unknown()
        };
        let mut inspection = Inspection {
            subject,
            work: self,
            position,
            look,
            observation,
            ty,
            further: Vec::new(),
        };
        if is_anonymous || is_reply || !inspection.assert_whole(&options) {
            inspection.take_apart(is_anonymous, &options);
        }
        let further = inspection.further;
        self.follow(id, further);
    }

    /// Puts the further steps after `id`. A result that no variable can hold is wrapped in the first instead.
    fn follow(&mut self, id: VarId, further: Vec<(Expr, Look)>) {
        let Some(position) = self.case.position(id) else {
            return;
        };
        let step = &mut self.case.steps[position];
        if step.ty == Ty::unknown() && step.expr.referent().is_none() {
            // A reference, as to what a guard holds, would outlive the result that it points into.
            let mut wrappers = further
                .into_iter()
                .filter(|(wrapper, _)| wrapper.referent().is_none());
            if let Some((wrapper, mut look)) = wrappers.next() {
                self.variant_checks.extend(
                    look.variant_check
                        .take()
                        .map(|check| (id, check.with_var(id, &step.expr))),
                );
                step.expr = wrapper.with_var(id, &step.expr);
                self.pending.insert(id, look);
            }
            return;
        }
        let following = self.case.steps.get(position + 1);
        let mut next = position + 1 + usize::from(following.is_some_and(|step| step.expr.is(MADE)));
        for (expr, mut look) in further {
            let variant_check = look.variant_check.take();
            if let Some(id) = self.add(next, expr, Some(look)) {
                self.variant_checks
                    .extend(variant_check.map(|check| (id, check)));
                next += 1;
            }
        }
    }

    /// Removes the observers that lead to no assertion. An `unwrap` whose payload shows nothing
    /// becomes a check of the variant.
    pub(super) fn prune(&mut self) {
        for position in (0..self.case.steps.len()).rev() {
            let id = self.case.steps[position].id;
            let is_idle = self.case.steps[position].expect.is_none() && !self.case.is_used(id);
            let step = &mut self.case.steps[position];
            match self.variant_checks.remove(&id).filter(|_| is_idle) {
                Some(check) => {
                    (step.expr, step.ty) = (check, Ty::plain("bool"));
                    step.expect = Some(Expect::Equals {
                        value: Value::Bool(true),
                        literal: None,
                    });
                }
                None if is_idle && step.part == Part::Observer => {
                    drop(self.case.steps.remove(position))
                }
                None => {}
            }
        }
    }
}

/// The number without the digits that are far below the tolerance.
fn rounded(number: f64, tolerance: f64) -> f64 {
    let decimals = (1.0 - tolerance.log10().floor()).clamp(0.0, 300.0) as usize;
    // Adding zero makes `-0.0` plain.
    format!("{number:.decimals$}").parse().unwrap_or(number) + 0.0
}

/// For a result of functions such as `sin` and `powi`, whose last digits differ between builds.
fn tolerance_for(ty: &Ty, value: &Value) -> Option<f64> {
    let Value::Float(bits) = value else {
        // Any tolerance has the value taken apart, and each float then gets its own.
        return has_float(value, &|_| true).then_some(f64::EPSILON);
    };
    let digits = if ty.peeled().is("f32") { 5 } else { 12 };
    let magnitude = f64::from_bits(*bits)
        .abs()
        .clamp(1.0, f64::MAX)
        .log10()
        .ceil() as i32;
    format!("1e{}", magnitude - digits).parse().ok()
}

impl Inspection<'_> {
    /// The result as an expression: its variable, or the place that the step only borrows.
    fn object(&self, access: Access) -> Expr {
        let variable = Expr::Var(self.step().id, access);
        let mut object = self.place().cloned().unwrap_or(variable);
        object.visit_mut(&mut |expr| {
            if let Expr::Var(_, old) = expr {
                *old = access;
            }
        });
        object
    }

    fn place(&self) -> Option<&Expr> {
        self.step().expr.referent()
    }

    fn then(&mut self, rust: &str, look: Look) {
        self.then_with(rust, [], look);
    }

    /// Looks further through a form that has the result in its first hole, and `args` in the others.
    fn then_with<const N: usize>(&mut self, rust: &str, args: [Expr; N], look: Look) {
        let args = [self.object(Access::Read)].into_iter().chain(args);
        self.further.push((Expr::form(rust, args), look));
    }

    /// Looks further at a place inside the result, such as `$0.field` or `*$0`.
    fn then_part(&mut self, rust: &str, name: &str) {
        let place = self.object(Access::Read).wrapped(rust).borrowed(false);
        self.further.push((place, self.look.part(name)));
    }

    fn step(&self) -> &Step {
        &self.work.case.steps[self.position]
    }

    fn mask(&mut self) {
        if !self.look.in_passing {
            self.work.masked.push(self.look.path.clone());
        }
    }

    /// Compares the result with a literal, if that can be done. Returns whether the matter is settled.
    fn assert_whole(&mut self, options: &Options) -> bool {
        let (subject, ty) = (self.subject, &self.ty);
        let Some(value) = self.observation.steady() else {
            return false;
        };
        let scope = self.work.case.scope.clone();
        let step = &mut self.work.case.steps[self.position];
        if let Expr::Form(form) = &mut step.expr {
            match value {
                Value::Seq(calls) if form.rust == MADE && calls.is_empty() => return true,
                Value::Seq(items)
                    if [(COLLECT, 65), (LONG, 1025)].contains(&(&form.rust, items.len())) =>
                {
                    form.rust = if form.rust == LONG { ENDLESS } else { LONG }.to_owned();
                    self.work.pending.insert(step.id, self.look.clone());
                    return true;
                }
                _ => {}
            }
        }
        if let (Value::Float(bits), Some(tolerance)) = (value, options.tolerance)
            && f64::from_bits(*bits).is_finite()
        {
            step.expect = Some(Expect::Near {
                value: rounded(f64::from_bits(*bits), tolerance),
                tolerance,
            });
            return true;
        }
        let hides_a_part = options.ignore.iter().any(|path| {
            path.strip_prefix(&self.look.path)
                .is_some_and(|rest| rest.starts_with('.'))
        });
        let hides_a_part = hides_a_part && !step.expr.is(MASKED);
        let is_inexact =
            |number: f64| number.is_nan() || (options.tolerance.is_some() && number.is_finite());
        if hides_a_part || !self.observation.first.comparable || has_float(value, &is_inexact) {
            return false;
        }
        // A literal names every field, so it is only for types whose fields are all part of the API.
        let api = scope.as_ref().map(|_| Vec::new());
        let admits = |ty: &Ty| {
            !ty.is("std::io::Cursor")
                && subject.index.type_def(ty).is_none_or(|definition| {
                    let is_open = definition.variants.iter().all(|variant| {
                        subject.visible_fields(ty, variant, &api).len() == variant.fields.len()
                    });
                    is_open && subject.derives(ty, "PartialEq") && subject.derives(ty, "Debug")
                })
        };
        let shown = selftest_cases::suite::compared_as(&step.expr, ty, value);
        let Some(literal) = literal::whole(
            subject,
            &scope,
            &shown,
            value,
            print::holds_slice(&shown),
            &admits,
        ) else {
            return false;
        };
        let is_long =
            print::expression(&literal, &mut |_, _| String::new()).len() > LONGEST_LITERAL;
        let is_escaped = parts::as_text(ty, value).is_some_and(|text| !text.is_ascii());
        if (is_long || is_escaped) && !matches!(value, Value::Str(_)) {
            return false;
        }
        let is_derivable = matches!(literal, Expr::Data { .. }) && step.ty == *ty;
        step.expect = Some(Expect::Equals {
            value: value.clone(),
            literal: (!is_derivable).then_some(literal),
        });
        true
    }
}
