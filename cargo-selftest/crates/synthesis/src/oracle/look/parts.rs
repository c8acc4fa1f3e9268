//! Takes apart a result that no one literal can spell.

use selftest::value::Value;
use selftest_base::ty::Ty;
use selftest_base::ty::shape::STRING;
use selftest_cases::case::helpers::{COLLECT, MASKED, SORTED};
use selftest_cases::case::{Access, Expr, Form, print};
use selftest_cases::emit::literal;
use selftest_source::index::Options;

use super::{Inspection, Look, json};
use crate::oracle::sample::shared_start;
use crate::rebuild::unwrapping;

/// Of a collection that cannot be shown whole, so many items are looked at.
const MOST_ELEMENTS: usize = 6;
pub const PRINTED: &str = "format!(\"{:?}\", $0)";
const DISPLAYED: &str = "$0.iter().map(ToString::to_string).collect::<Vec<_>>()";
/// How far into a result's parts the oracle goes.
const DEEPEST: usize = 3;

impl Inspection<'_> {
    pub(super) fn take_apart(&mut self, is_anonymous: bool, options: &Options) {
        let (ty, seen, same) = (
            self.ty.pointee().clone(),
            &self.observation.first,
            self.look.clone(),
        );
        let is_owned = self.is_owned();
        match seen.variant.as_str() {
            _ if self.observation.variant_varies => self.mask(),
            _ if self.step().is_reply() => {
                let part = |rust| self.object(Access::Read).wrapped(rust).borrowed(false);
                let (status, body) = (part("$0.0"), part("$0.1"));
                self.further.push((status, Look::at("status")));
                // The fields of the body are the result's.
                self.further
                    .extend((!same.in_passing).then_some((body, same)));
            }
            "None" => self.then("$0.is_none()", same),
            variant @ ("Some" | "Ok" | "Err") => {
                self.unwrap(variant, is_owned && !self.ty.is_ref())
            }
            _ if self.look.in_passing || self.look.depth > DEEPEST => {}
            _ if is_owned && (seen.is_iterator || self.subject.implements(&ty, "Iterator")) => {
                if !self.is_whole_in_one() {
                    self.then_written_debug(&ty);
                }
                let items = self.object(Access::Move).wrapped(COLLECT);
                self.further.push((items, same));
            }
            _ if self.call_of_closure().is_some() => self
                .further
                .extend(self.call_of_closure().map(|call| (call, same))),
            _ if is_anonymous && seen.displayable => self.then("$0.to_string()", same),
            _ if is_anonymous => {}
            _ if ty.is_scalar() && self.observation.varies() => self.mask(),
            _ if ty.is_float() && self.ty.peeled() == &ty => self.then("$0.is_nan()", same),
            _ if ty.is("str") || ty.is(STRING) => self.text(options),
            _ if ty.element().is_some() || ty.is("std::collections::VecDeque") => {
                self.sequence(&ty, options)
            }
            _ if ty.path().is_some_and(|path| {
                path.starts_with("std::collections::") && path.matches("::").count() == 2
            }) =>
            {
                self.map(&ty, options)
            }
            _ if ty.is("std::task::Poll") => self.then("$0.is_ready()", same),
            _ if self.subject.index.type_def(&ty).is_some() => self.own(&ty),
            _ => match &ty {
                // No variable can hold it, so its parts cannot be looked at one by one.
                Ty::Tuple(_) if self.is_whole_in_one() && self.can_be_printed(options) => {
                    self.then(PRINTED, same)
                }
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
                    self.then("$0.position()", same.part("position"));
                    self.then("$0.get_ref()", same.part("inner"));
                }
                _ if seen.displayable => self.then("$0.to_string()", same),
                _ if !self.is_whole_in_one() && !self.subject.foreign_parts(&ty).is_empty() => {
                    self.foreign(&ty)
                }
                _ if self.observation.varies() => self.mask(),
                _ if ty.path().is_some_and(|path| self.subject.is_foreign(path))
                    && self.can_be_printed(options) =>
                {
                    self.then(PRINTED, same)
                }
                _ => {}
            },
        }
    }

    fn foreign(&mut self, ty: &Ty) {
        for part in self.subject.foreign_parts(ty) {
            match part.ends_with(')') {
                true => self.then(&format!("$0.{part}"), self.look.part(part)),
                false => self.then_part(&format!("$0.{part}"), part),
            }
        }
    }

    /// Whether the test holds the value itself, and not only a reference that a call gave.
    pub(super) fn is_owned(&self) -> bool {
        let is_value = |var| {
            self.work
                .case
                .step(var)
                .is_some_and(|step| !step.ty.is_ref())
        };
        !self.ty.is_ref() || matches!(self.place(), Some(Expr::Var(var, _)) if is_value(*var))
    }

    /// A call of the closure that the step returns, on small made-up arguments.
    fn call_of_closure(&self) -> Option<Expr> {
        let Expr::Form(form) = &self.step().expr else {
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
            samples
                .iter()
                .find_map(|sample| literal::data(ty, sample, false))
        };
        let args: Vec<Expr> = inputs.iter().map(data).collect::<Option<_>>()?;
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
            return self.then(&check, self.look.clone());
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
        let is_masked = self.step().expr.is(MASKED);
        if let Some(keys) =
            json::varying_keys(&Vec::from_iter(texts.clone()), &ignored).filter(|_| !is_masked)
        {
            let varying = keys.iter().filter(|key| !ignored.contains(&key.as_str()));
            self.work
                .masked
                .extend(varying.map(|key| format!("{path}.{key}")));
            let keys = Value::Seq(keys.into_iter().map(Value::Str).collect());
            let keys = Expr::data(keys, Ty::parse("&[&str]"));
            return self.then_with(MASKED, [keys], self.look.clone());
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
            self.then("$0.len()", self.look.part("len"));
        }
        if start.len() >= 3 {
            self.then_with(
                "$0.starts_with($1)",
                [Expr::text(&start)],
                self.look.clone(),
            );
        } else if is_filled && self.observation.varies() && self.look.path == "result" {
            // An id or a time stamp is at least there.
            self.then("$0.is_empty()", self.look.clone());
        }
    }

    /// Whether the `Debug` text of the whole is steady, exact and no one's private business.
    fn can_be_printed(&self, options: &Options) -> bool {
        let is_whole = options.tolerance.is_none() && options.ignore.is_empty();
        // A map that is read back is sorted, so it seems steady in any order.
        let is_hashed = self
            .ty
            .any(&|part| part.path().is_some_and(|path| path.contains("::Hash")));
        let value = self.observation.steady().filter(|_| is_whole && !is_hashed);
        value.is_some_and(|value| self.work.internals.can_be_asserted(value))
    }

    fn sequence(&mut self, ty: &Ty, options: &Options) {
        let is_displayed = |item: &Ty| {
            self.subject.implements(item.peeled(), "Display") && !self.observation.varies()
        };
        let whole = match self
            .observation
            .steady()
            .and_then(|value| as_text(ty, value))
        {
            Some(_) if self.ty.is_ref() && self.place().is_none() => {
                Some("String::from_utf8_lossy($0)")
            }
            Some(_) => Some("String::from_utf8_lossy(&$0)"),
            None if ty.element().is_some_and(is_displayed) => Some(DISPLAYED),
            None => self.can_be_printed(options).then_some(PRINTED),
        };
        if let Some(rust) = whole {
            return self.then(rust, self.look.clone());
        }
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
            self.then(SORTED, self.look.clone());
        }
        self.then("$0.len()", self.look.part("len"));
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

    fn map(&mut self, ty: &Ty, options: &Options) {
        if self.can_be_printed(options) {
            return self.then(PRINTED, self.look.clone());
        }
        self.then("$0.len()", self.look.part("len"));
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
}

/// The text that a list of bytes is, unless it is a few numbers.
pub fn as_text(ty: &Ty, value: &Value) -> Option<String> {
    let bytes = print::bytes(ty.pointee().element()?, value)?;
    let is_text = |text: &String| {
        text.len() > 4
            && !text.contains(|c: char| {
                c == '\u{fffd}' || (c.is_control() && !"\n\r\t\u{1b}".contains(c))
            })
    };
    String::from_utf8(bytes).ok().filter(is_text)
}
