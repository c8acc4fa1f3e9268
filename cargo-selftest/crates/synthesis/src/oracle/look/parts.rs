//! Takes apart a result that no one literal can spell.

use selftest::value::Value;
use selftest_base::text::identifier;
use selftest_base::ty::Ty;
use selftest_base::ty::shape::STRING;
use selftest_cases::case::helpers::{COLLECT, MASKED, SORTED};
use selftest_cases::case::{Access, Expr, Form, Step, print};
use selftest_cases::emit::literal;
use selftest_source::index::{Options, Style, TypeDef, Variant};

use super::{Inspection, Look, json};
use crate::oracle::sample::shared_start;
use crate::oracle::{PrivateFields, lookup, observers};
use crate::rebuild::unwrapping;

const MOST_FIELDS: usize = 12;
const MOST_ELEMENTS: usize = 3;
/// How far into a result's parts the oracle goes.
const DEEPEST: usize = 3;

impl Inspection<'_> {
    pub(super) fn take_apart(&mut self, is_anonymous: bool, options: &Options) {
        let (ty, seen, same) = (
            self.ty.pointee().clone(),
            &self.observation.first,
            self.look.clone(),
        );
        let is_owned = !self.ty.is_ref()
            || matches!(self.place(), Some(Expr::Var(var, _)) if self.work.case.step(*var).is_some_and(|step| !step.ty.is_ref()));
        match seen.variant.as_str() {
            _ if self.observation.variant_varies => self.mask(),
            _ if self.step().is_some_and(Step::is_reply) => {
                let part = |rust| self.object(Access::Read).wrapped(rust).borrowed(false);
                let (status, body) = (part("$0.0"), part("$0.1"));
                self.further.push((status, Look::at("status")));
                // The fields of the body are the result's.
                self.further
                    .extend((!same.in_passing).then_some((body, same)));
            }
            "None" => self.then("$0.is_none()", Access::Read, same),
            variant @ ("Some" | "Ok" | "Err") => {
                self.unwrap(variant, is_owned && !self.ty.is_ref())
            }
            _ if self.look.in_passing || self.look.depth > DEEPEST => {}
            _ if is_owned && (seen.is_iterator || self.subject.implements(&ty, "Iterator")) => {
                self.then(COLLECT, Access::Move, same)
            }
            _ if self.call_of_closure().is_some() => self
                .further
                .extend(self.call_of_closure().map(|call| (call, same))),
            _ if is_anonymous && seen.displayable => {
                self.then("$0.to_string()", Access::Read, same)
            }
            _ if is_anonymous => {}
            _ if ty.is_scalar() && self.observation.varies() => self.mask(),
            _ if ty.is_float() && self.ty.peeled() == &ty => {
                self.then("$0.is_nan()", Access::Read, same)
            }
            _ if ty.is("str") || ty.is(STRING) => self.text(options),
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
                    .for_each(|part| self.then_part(&format!("$0.{part}"), &part.to_string())),
                _ if ty.path().is_some_and(|path| {
                    path.ends_with("Guard")
                        || path.starts_with("std::cell::Ref") && !path.ends_with("Cell")
                }) =>
                {
                    self.then_part("*$0", "value");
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

    /// A call of the closure that the step returns, on small made-up arguments.
    fn call_of_closure(&self) -> Option<Expr> {
        let Expr::Form(form) = &self.step()?.expr else {
            return None;
        };
        let (Ty::Impl(bounds) | Ty::Dyn(bounds)) = self
            .subject
            .function(form.calls.as_ref()?)?
            .result
            .pointee()
        else {
            return None;
        };
        let inputs = &bounds
            .iter()
            .find_map(|bound| bound.callable.as_ref())?
            .inputs;
        let samples = [
            Value::Int(2),
            Value::Float(1.5_f64.to_bits()),
            Value::Str("apple".to_owned()),
            Value::Char('a'),
            Value::Bool(true),
        ];
        let data = |ty: &Ty| {
            Some(Expr::Data {
                value: samples
                    .iter()
                    .find_map(|sample| literal::conform(ty, sample))?,
                ty: ty.clone(),
                typed: false,
            })
        };
        let args: Vec<Expr> = inputs
            .iter()
            .map(|ty| data(ty).filter(|_| ty.is_data()))
            .collect::<Option<_>>()?;
        let rust = format!("$0({})", Form::holes(1..args.len() + 1));
        Some(Expr::form(
            rust,
            [self.object(Access::Move)].into_iter().chain(args),
        ))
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

    /// A text that varies or is long: the rest of its JSON, or else its steady start and its length.
    fn text(&mut self, options: &Options) {
        let texts = self.observation.values.iter().map(|value| match value {
            Some(Value::Str(text)) => text.as_str(),
            _ => "",
        });
        let path = &self.look.path;
        let ignored = options
            .ignore
            .iter()
            .filter(|ignored| ignored.starts_with(path));
        let ignored =
            Vec::from_iter(ignored.filter_map(|ignored| Some(ignored.rsplit_once('.')?.1)));
        let is_masked = self.step().is_some_and(|step| step.expr.is(MASKED));
        if let Some(keys) =
            json::varying_keys(&Vec::from_iter(texts.clone()), &ignored).filter(|_| !is_masked)
        {
            let varying = keys.iter().filter(|key| !ignored.contains(&key.as_str()));
            self.work
                .masked
                .extend(varying.map(|key| format!("{path}.{key}")));
            let keys = Expr::Data {
                value: Value::Seq(keys.into_iter().map(Value::Str).collect()),
                ty: Ty::parse("&[&str]"),
                typed: false,
            };
            return self.further.push((
                Expr::form(MASKED, [self.object(Access::Read), keys]),
                self.look.clone(),
            ));
        }
        let is_filled = texts
            .clone()
            .all(|text| !text.is_empty() && !text.contains('…'));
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
        } else if is_filled && self.observation.varies() && self.look.path == "result" {
            // An id or a time stamp is at least there.
            self.then("$0.is_empty()", Access::Read, self.look.clone());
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
            self.then_part(&format!("$0[{element}]"), &element.to_string());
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

    /// Looks at one of the crate's types through its API, and at its private parts only if that
    /// shows nothing.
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
            .step()
            .is_some_and(|step| step.ty == Ty::unknown() && step.expr.referent().is_none());
        let getters = self.getters(ty);
        let is_nested = self.look.depth > 0;
        let is_private = definition
            .variants
            .iter()
            .any(|variant| subject.visible_fields(ty, variant, &api).len() < variant.fields.len());
        let may_pry = self.may_pry();
        let mut shown = fields(&api);
        if may_pry && getters.is_empty() && display.is_none() && shown.is_empty() {
            shown = fields(&scope);
        }
        // A nested value that can be displayed is checked by that one line, and not field by field.
        if !(is_whole_in_one || (is_nested && display.is_some() && !self.observation.varies())) {
            shown
                .iter()
                .take(MOST_FIELDS)
                .for_each(|(name, _)| self.then_part(&format!("$0.{}", identifier(name)), name));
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
        self.then_getters(getters, most_getters);
        // A guard or a wrapper shows what it points to.
        if self.further.is_empty()
            && self.ty == *ty
            && subject.implements(ty, "Deref")
            && !is_whole_in_one
        {
            self.then_part("*$0", "deref()");
        }
        let variant = self.observed_variant(ty, definition);
        if let Some(variant) = variant.filter(|_| self.ty.peeled() == ty && !is_whole_in_one) {
            let test = self
                .object(Access::Read)
                .wrapped(&format!("matches!($0, {})", variant_pattern(ty, variant)));
            self.further.insert(0, (test, self.look.clone()));
            if has_display || is_nested || variant.style == Style::Unit {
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

    /// Whether private fields may be checked.
    fn may_pry(&self) -> bool {
        // The work of a constructor or a mutator shows in the tests of other services, but that of
        // a parser may not.
        let is_worked_out = self.look.path.starts_with("result")
            && !["new", "default", "with_"].iter().any(|start| {
                selftest_base::ty::last_segment(&self.work.case.service).starts_with(start)
            });
        self.work.private_fields == PrivateFields::Allowed || is_worked_out
    }

    /// The calls that tell something about the value, each with its name.
    fn getters(&self, ty: &Ty) -> Vec<(String, Expr)> {
        let subject = self.subject;
        let mut getters =
            observers::getters(subject, &self.work.case, ty, &self.object(Access::Read));
        if getters.is_empty() && self.look.path == "self" {
            getters.extend(lookup::of_same_key(
                subject,
                &self.work.case,
                ty,
                self.object(Access::Read),
            ));
        }
        getters
    }

    /// Looks further through at most `most` getters, other than the service that is being tested.
    fn then_getters(&mut self, getters: Vec<(String, Expr)>, most: usize) {
        let asks_target_again = |expr: &Expr| {
            expr.calls().next_back() == Some(self.work.case.service.as_str())
                && self.look.path == "self"
        };
        let getters: Vec<_> = getters
            .into_iter()
            .filter(|(_, expr)| !asks_target_again(expr))
            .take(most)
            .collect();
        self.further.extend(
            getters
                .into_iter()
                .map(|(name, expr)| (expr, self.look.part(&format!("{name}()")))),
        );
    }

    /// The variant that the value was seen to be, if it is of an enum that the test can name.
    fn observed_variant<'d>(&self, ty: &Ty, definition: &'d TypeDef) -> Option<&'d Variant> {
        match self.observation.values.first() {
            Some(Some(Value::Record { name, .. }))
                if definition.is_enum && self.subject.can_name(ty, &self.work.case.scope) =>
            {
                definition
                    .variants
                    .iter()
                    .find(|variant| variant.name == *name)
            }
            _ => None,
        }
    }
}

/// A pattern that matches the variant, whatever it holds.
fn variant_pattern(ty: &Ty, variant: &Variant) -> String {
    let rest = match variant.style {
        Style::Unit if !variant.non_exhaustive => "",
        Style::Tuple if !variant.non_exhaustive => "(..)",
        _ => " { .. }",
    };
    format!(
        "{}::{}{rest}",
        ty.path().unwrap_or_default(),
        identifier(&variant.name)
    )
}
