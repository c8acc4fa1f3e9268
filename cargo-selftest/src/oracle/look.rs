//! Decides what to assert about one result, or how to take it apart.

use selftest::value::Value;

use super::observers::{self, MADE};
use super::sample::{Observation, shared_start};
use super::{Prying, Work};
use crate::case::helpers::SORTED;
use crate::case::{Access, Expect, Expr, Part, VarId, print};
use crate::index::{Options, Style};
use crate::rebuild::{literal, unwrapping};
use crate::subject::{Subject, identifier};
use crate::ty::Ty;
use crate::ty::shape::{RESULT, STRING, VEC};

/// The longest literal that is still read rather than skipped.
const LONGEST_LITERAL: usize = 1_200;
const MOST_FIELDS: usize = 12;
const MOST_ELEMENTS: usize = 3;
/// How far into a result's parts the oracle goes.
const DEEPEST: usize = 3;

/// An iterator may not end, so it is first tried with a bound.
const BOUNDED: &str = "$0.take(65).collect::<Vec<_>>()";

#[derive(Clone)]
pub struct Look {
    /// As in `ignore("result.created_at")`.
    path: String,
    depth: usize,
    /// Asserts what is plain to see, and takes nothing apart.
    in_passing: bool,
    /// For an `unwrap`, what to assert instead if its payload shows nothing.
    pub variant_check: Option<Expr>,
}

impl Look {
    pub fn at(path: &str) -> Look {
        Look {
            path: path.to_owned(),
            depth: 0,
            in_passing: false,
            variant_check: None,
        }
    }

    pub fn in_passing() -> Look {
        Look {
            in_passing: true,
            ..Look::at("")
        }
    }

    fn part(&self, name: &str) -> Look {
        Look {
            path: format!("{}.{name}", self.path),
            depth: self.depth + 1,
            in_passing: self.in_passing,
            variant_check: None,
        }
    }
}

/// One result being looked at.
struct Inspection<'a> {
    subject: &'a Subject,
    work: &'a mut Work,
    id: VarId,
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
        let options = subject
            .function(&self.case.service)
            .map(|function| function.options.clone())
            .unwrap_or_default();
        // Of the set-up, only whether it worked is worth a line.
        let is_beside_the_point = look.in_passing && !ty.is("bool") && !ty.is(RESULT);
        if ty == Ty::UNIT || is_beside_the_point || options.ignore.contains(&look.path) {
            return;
        }
        let step = &mut self.case.steps[position];
        // The probe sees through `impl Trait`, but a test does not.
        let is_anonymous = step
            .expr
            .calls()
            .next_back()
            .and_then(|call| subject.function(call))
            .is_some_and(|function| {
                !crate::rebuild::call::awaits(function)
                    && function.result.any(&|part| matches!(part, Ty::Impl(_)))
            })
            && !ty.is_data()
            && !ty.is(VEC);
        // The path of a registry crate's type is a guess, though a safe one for its `Error`.
        let is_sure = !ty.any(&|part| {
            part.path()
                .is_some_and(|path| subject.is_foreign(path) && !path.ends_with("::Error"))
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
            id,
            look,
            observation,
            ty,
            further: Vec::new(),
        };
        if is_anonymous || !inspection.assert_whole(&options) {
            inspection.take_apart(is_anonymous);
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
            if let Some((wrapper, mut look)) = further.into_iter().next() {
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
        let is_calls = |position: usize| {
            self.case
                .steps
                .get(position)
                .is_some_and(|step| matches!(&step.expr, Expr::Form(form) if form.rust == MADE))
        };
        let mut next = position + 1 + usize::from(is_calls(position + 1));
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

impl Inspection<'_> {
    /// The result as an expression: its variable, or the place that the step only borrows.
    fn object(&self, access: Access) -> Expr {
        let mut object = self.place().cloned().unwrap_or(Expr::Var(self.id, access));
        object.visit_mut(&mut |expr| {
            if let Expr::Var(_, old) = expr {
                *old = access;
            }
        });
        object
    }

    fn place(&self) -> Option<&Expr> {
        self.work.case.step(self.id)?.expr.referent()
    }

    fn then(&mut self, rust: &str, access: Access, look: Look) {
        self.further.push((self.object(access).wrapped(rust), look));
    }

    fn then_part(&mut self, suffix: &str, name: &str) {
        self.further.push((
            self.object(Access::Read)
                .wrapped(&format!("$0{suffix}"))
                .borrowed(false),
            self.look.part(name),
        ));
    }

    fn mask(&mut self) {
        if !self.look.in_passing {
            self.work.masked.push(self.look.path.clone());
        }
    }

    /// Compares the result with a literal, if that can be done. Returns whether the matter is settled.
    fn assert_whole(&mut self, options: &Options) -> bool {
        let (subject, ty) = (self.subject, &self.ty);
        let (Some(value), Some(position)) =
            (self.observation.steady(), self.work.case.position(self.id))
        else {
            return false;
        };
        let scope = self.work.case.scope.clone();
        let step = &mut self.work.case.steps[position];
        if let Expr::Form(form) = &mut step.expr {
            match value {
                Value::Seq(calls) if form.rust == MADE && calls.is_empty() => return true,
                Value::Seq(items) if form.rust == BOUNDED && items.len() < 65 => {
                    form.rust = BOUNDED.replace(".take(65)", "")
                }
                _ if form.rust == BOUNDED => {
                    form.rust = BOUNDED.replace("65", "8");
                    self.work.pending.insert(self.id, self.look.clone());
                    return true;
                }
                _ => {}
            }
        }
        if let (Value::Float(bits), Some(tolerance)) = (value, options.tolerance)
            && f64::from_bits(*bits).is_finite()
        {
            step.expect = Some(Expect::Near {
                value: f64::from_bits(*bits),
                tolerance,
            });
            return true;
        }
        let hides_a_part = options.ignore.iter().any(|path| {
            path.strip_prefix(&self.look.path)
                .is_some_and(|rest| rest.starts_with('.'))
        });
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
        let shown = crate::suite::compared_as(&step.expr, ty, value);
        let Some(literal) = literal::whole(subject, &scope, &shown, value, false, &admits) else {
            return false;
        };
        if print::expression(&literal, &mut |_, _| String::new()).len() > LONGEST_LITERAL {
            return false;
        }
        let is_derivable = matches!(literal, Expr::Data { .. }) && step.ty == *ty;
        step.expect = Some(Expect::Equals {
            value: value.clone(),
            literal: (!is_derivable).then_some(literal),
        });
        true
    }

    fn take_apart(&mut self, is_anonymous: bool) {
        let (ty, seen, same) = (
            self.ty.pointee().clone(),
            &self.observation.first,
            self.look.clone(),
        );
        let is_owned = !self.ty.is_ref()
            || matches!(self.place(), Some(Expr::Var(var, _)) if self.work.case.step(*var).is_some_and(|step| !step.ty.is_ref()));
        match seen.variant.as_str() {
            _ if self.observation.variant_varies => self.mask(),
            "None" => self.then("$0.is_none()", Access::Read, same),
            variant @ ("Some" | "Ok" | "Err") => {
                self.unwrap(variant, is_owned && !self.ty.is_ref())
            }
            _ if self.look.in_passing || self.look.depth > DEEPEST => {}
            _ if is_owned && (seen.is_iterator || self.subject.implements(&ty, "Iterator")) => {
                self.then(BOUNDED, Access::Move, same)
            }
            _ if is_anonymous && seen.displayable => {
                self.then("$0.to_string()", Access::Read, same)
            }
            _ if is_anonymous => {}
            _ if ty.is_scalar() && self.observation.varies() => self.mask(),
            _ if ty.is_float() && self.ty.peeled() == &ty => {
                self.then("$0.is_nan()", Access::Read, same)
            }
            _ if ty.is("str") || ty.is(STRING) => self.text(),
            _ if ty.element().is_some() || ty.is("std::collections::VecDeque") => self.sequence(),
            _ if ty.path().is_some_and(|path| {
                path.starts_with("std::collections::") && path.matches("::").count() == 2
            }) =>
            {
                self.map(&ty)
            }
            _ if ty.is("std::task::Poll") => self.then("$0.is_ready()", Access::Read, same),
            _ if self.subject.index.type_def(&ty).is_some() => self.own(&ty),
            _ => match &ty {
                Ty::Tuple(parts) => (0..parts.len())
                    .for_each(|part| self.then_part(&format!(".{part}"), &part.to_string())),
                _ if ty.path().is_some_and(|path| {
                    path.ends_with("Guard")
                        || path.starts_with("std::cell::Ref") && !path.ends_with("Cell")
                }) =>
                {
                    self.further.push((
                        self.object(Access::Read).wrapped("*$0").borrowed(false),
                        same.part("value"),
                    ));
                }
                _ if ty.is("std::io::Cursor") => {
                    self.then("$0.position()", Access::Read, same.part("position"));
                    self.then("$0.get_ref()", Access::Read, same.part("inner"));
                }
                _ if seen.displayable => self.then("$0.to_string()", Access::Read, same),
                _ if self.observation.varies() => self.mask(),
                _ => {}
            },
        }
    }

    fn unwrap(&mut self, variant: &str, is_owned: bool) {
        let check = format!("$0.is_{}()", variant.to_lowercase());
        let unwrap = unwrapping(self.subject, self.ty.peeled(), variant)
            .filter(|(_, payload)| *payload != Ty::UNIT && !self.look.in_passing);
        let Some((rust, _)) = unwrap else {
            return self.then(&check, Access::Read, self.look.clone());
        };
        let fallback = self.object(Access::Read).wrapped(&check);
        let object = if is_owned {
            self.object(Access::Move)
        } else {
            self.object(Access::Read).wrapped("$0.as_ref()")
        };
        self.further.push((
            object.wrapped(rust),
            Look {
                variant_check: Some(fallback),
                ..self.look.clone()
            },
        ));
    }

    /// A text that varies or is long: its steady start, and its length.
    fn text(&mut self) {
        let texts = self.observation.values.iter().map(|value| {
            if let Some(Value::Str(text)) = value {
                text.as_str()
            } else {
                ""
            }
        });
        let start: String = texts
            .reduce(shared_start)
            .unwrap_or_default()
            .chars()
            .take(200)
            .collect();
        if self.observation.varies() {
            self.mask();
        } else {
            self.then("$0.len()", Access::Read, self.look.part("len"));
        }
        if start.len() >= 3 {
            self.further.push((
                Expr::form(
                    "$0.starts_with($1)",
                    [self.object(Access::Read), Expr::text(&start)],
                ),
                self.look.clone(),
            ));
        }
    }

    fn sequence(&mut self) {
        let sorted = |value: &Option<Value>| {
            let mut items = value.as_ref().and_then(print::items)?;
            items.sort();
            Some(items)
        };
        let values = &self.observation.values;
        let is_shuffled = self.observation.varies()
            && values
                .iter()
                .all(|value| sorted(value) == sorted(&values[0]));
        if is_shuffled {
            self.then(SORTED, Access::Read, self.look.clone());
        }
        self.then("$0.len()", Access::Read, self.look.part("len"));
        // Without `Debug` the length is not known, and an index past the end is dropped when it panics.
        let length = values[0]
            .as_ref()
            .and_then(print::items)
            .map_or(MOST_ELEMENTS, |items| items.len());
        for element in (0..length).filter(|&element| {
            !is_shuffled && (element + 1 < MOST_ELEMENTS || element + 1 == length)
        }) {
            self.then_part(&format!("[{element}]"), &element.to_string());
        }
    }

    fn map(&mut self, ty: &Ty) {
        self.then("$0.len()", Access::Read, self.look.part("len"));
        let (Some(Some(Value::Map(entries))), Some(&key_ty)) =
            (self.observation.values.first(), ty.type_args().first())
        else {
            return;
        };
        let key_ty = if key_ty.is(STRING) {
            Ty::text()
        } else {
            key_ty.clone().borrowed(false)
        };
        for (key, _) in entries.iter().take(MOST_ELEMENTS) {
            if let Some(literal) = literal::whole(
                self.subject,
                &self.work.case.scope,
                &key_ty,
                key,
                false,
                &|_| true,
            ) {
                let entry =
                    Expr::form("$0[$1]", [self.object(Access::Read), literal]).borrowed(false);
                self.further.push((entry, self.look.part(&key.to_string())));
            }
        }
    }

    /// One of the crate's types: what its API shows, and only failing that its private parts.
    fn own(&mut self, ty: &Ty) {
        let (subject, scope) = (self.subject, self.work.case.scope.clone());
        let Some(definition) = subject.index.type_def(ty) else {
            return;
        };
        let is_displayable =
            self.observation.first.displayable || subject.implements(ty, "Display");
        let display = is_displayable.then(|| {
            (
                observers::display(subject, ty, self.object(Access::Read)),
                self.look.part("to_string()"),
            )
        });
        let fields = |scope| {
            definition
                .variants
                .iter()
                .filter(|_| !definition.is_enum)
                .flat_map(|variant| subject.visible_fields(ty, variant, scope))
                .collect::<Vec<_>>()
        };
        let api = scope.as_ref().map(|_| Vec::new());
        let is_whole_in_one = self
            .work
            .case
            .step(self.id)
            .is_some_and(|step| step.ty == Ty::unknown() && step.expr.referent().is_none());
        let getters = observers::getters(subject, &self.work.case, ty, &self.object(Access::Read));
        let is_nested = self.look.depth > 0;
        let is_private = definition
            .variants
            .iter()
            .any(|variant| subject.visible_fields(ty, variant, &api).len() < variant.fields.len());
        // What a constructor or a mutator did shows in the tests of other services. What a parser made may not.
        let is_worked_out = self.look.path.starts_with("result")
            && !["new", "default", "with_"]
                .iter()
                .any(|start| crate::ty::last_segment(&self.work.case.service).starts_with(start));
        let may_pry = self.work.prying == Prying::Allowed || is_worked_out;
        let shown = if may_pry && getters.is_empty() && display.is_none() && fields(&api).is_empty()
        {
            fields(&scope)
        } else {
            fields(&api)
        };
        // A part of a result gets one line where one says it all.
        if !(is_whole_in_one || (is_nested && display.is_some() && !self.observation.varies())) {
            shown
                .iter()
                .take(MOST_FIELDS)
                .for_each(|(name, _)| self.then_part(&format!(".{}", identifier(name)), name));
        }
        let has_hidden_parts = definition.is_enum
            || definition
                .variants
                .iter()
                .any(|variant| variant.fields.len() > shown.len());
        let most_getters = if is_nested && (!has_hidden_parts || display.is_some()) {
            0
        } else if is_nested {
            2
        } else {
            usize::MAX
        };
        let has_display = display.is_some();
        self.further.extend(display);
        let asks_target_again = |expr: &Expr| {
            expr.calls().next_back() == Some(self.work.case.service.as_str())
                && self.look.path == "self"
        };
        let getters: Vec<_> = getters
            .into_iter()
            .filter(|(_, expr)| !asks_target_again(expr))
            .take(most_getters)
            .collect();
        self.further.extend(
            getters
                .into_iter()
                .map(|(name, expr)| (expr, self.look.part(&format!("{name}()")))),
        );
        let variant = match self.observation.values.first() {
            Some(Some(Value::Record { name, .. }))
                if definition.is_enum && subject.can_name(ty, &scope) =>
            {
                definition
                    .variants
                    .iter()
                    .find(|variant| variant.name == *name)
            }
            _ => None,
        };
        if let Some(variant) = variant.filter(|_| self.ty.peeled() == ty && !is_whole_in_one) {
            let rest = match variant.style {
                Style::Unit if !variant.non_exhaustive => "",
                Style::Tuple if !variant.non_exhaustive => "(..)",
                _ => " { .. }",
            };
            let pattern = format!(
                "{}::{}{rest}",
                ty.path().unwrap_or_default(),
                identifier(&variant.name)
            );
            self.further.insert(
                0,
                (
                    self.object(Access::Read)
                        .wrapped(&format!("matches!($0, {pattern})")),
                    self.look.clone(),
                ),
            );
            if has_display || variant.style == Style::Unit {
                return;
            }
        } else if !self.further.is_empty() && (has_display || !definition.is_enum) {
            return;
        }
        if self.observation.first.has_debug
            && (may_pry || !is_private || !subject.derives(ty, "Debug"))
        {
            self.then("format!(\"{:?}\", $0)", Access::Read, self.look.clone());
        }
    }
}

fn has_float(value: &Value, test: &dyn Fn(f64) -> bool) -> bool {
    matches!(value, Value::Float(bits) if test(f64::from_bits(*bits)))
        || value
            .children()
            .into_iter()
            .any(|child| has_float(child, test))
}
