//! Looks at one of the crate's own types, through its API alone.
//!
//! One view shows it whole: its public fields, or else its `Display`, its items, its `Debug`, its
//! first getter or what it is finished into. The other views are offered as further ones.

use selftest::value::Value;
use selftest_base::text::identifier;
use selftest_base::ty::{Ty, last_segment};
use selftest_cases::case::{Access, Expr};
use selftest_source::index::{Function, Style, TypeDef, Variant};

use super::Inspection;
use super::parts::PRINTED;
use crate::oracle::lookup;
use crate::oracle::observers::{self, Getter};

const MOST_FIELDS: usize = 12;
const MOST_NESTED_GETTERS: usize = 2;

impl Inspection<'_> {
    pub(super) fn own(&mut self, ty: &Ty) {
        let subject = self.subject;
        let Some(definition) = subject.index.type_def(ty) else {
            return;
        };
        let has_display = self.observation.first.displayable || subject.implements(ty, "Display");
        let is_whole_in_one = self.is_whole_in_one();
        let is_nested = self.look.depth > 0;
        let api = self.work.case.scope.as_ref().map(|_| Vec::new());
        let variants = definition.variants.iter().filter(|_| !definition.is_enum);
        let fields = Vec::from_iter(variants.flat_map(|it| subject.visible_fields(ty, it, &api)));
        // A nested value that can be displayed is checked by that one line, and not field by field.
        if !(is_whole_in_one || (is_nested && has_display && !self.observation.varies())) {
            for (name, _) in fields.iter().take(MOST_FIELDS) {
                self.then_part(&format!("$0.{}", identifier(name)), name);
            }
        }
        let is_open = !self.further.is_empty() && fields.len() == definition.fields().count();
        let variant = self.observed_variant(ty, definition);
        let variant = variant.filter(|_| self.ty.peeled() == ty && !is_whole_in_one);
        if let Some(variant) = variant {
            let test = format!("matches!($0, {})", variant_pattern(ty, variant));
            self.then(&test, self.look.clone());
        }
        let mut is_shown = is_open || variant.is_some_and(|it| it.style == Style::Unit);
        if has_display {
            let display = observers::display(subject, ty, self.object(Access::Read));
            let look = self.look.part("to_string()").further_if(is_shown);
            self.further.push((display, look));
        }
        is_shown |= has_display;
        let most_getters = match is_nested {
            true if is_shown => 0,
            true => MOST_NESTED_GETTERS,
            false => usize::MAX,
        };
        let getters = self.getters(ty).into_iter().take(most_getters);
        let (lists, others): (Vec<_>, Vec<_>) = getters.partition(|getter| getter.lists);
        self.then_getters(lists, &mut is_shown);
        if !is_shown && self.has_open_debug() {
            self.then(PRINTED, self.look.clone());
            is_shown = !self.observation.varies();
        } else if !is_whole_in_one {
            self.then_written_debug(ty);
        }
        let is_shown_whole = is_shown;
        self.then_getters(others, &mut is_shown);
        if !is_whole_in_one {
            self.then_clone(ty);
        }
        // A guard or a wrapper shows what it points to.
        if !is_shown && self.ty == *ty && subject.implements(ty, "Deref") && !is_whole_in_one {
            self.then_part("*$0", "deref()");
        } else if !is_shown_whole && !is_nested && self.is_owned() {
            // It may use the object up, so it comes last.
            let object = |access| self.object(access);
            let finisher = observers::finisher(subject, &self.work.case, ty, &object);
            self.then_getters(Vec::from_iter(finisher), &mut is_shown);
        }
    }

    /// Whether no variable can hold the value, so that only its first view is taken.
    pub(super) fn is_whole_in_one(&self) -> bool {
        self.step().ty == Ty::unknown() && self.place().is_none()
    }

    fn has_open_debug(&self) -> bool {
        let mut values = self.observation.values.iter();
        values.all(|value| {
            value
                .as_ref()
                .is_some_and(|it| self.work.internals.can_be_asserted(it))
        })
    }

    /// A `Debug` that someone wrote is code like any other, and no service. Where its text has
    /// internals, only its start is looked at.
    pub(super) fn then_written_debug(&mut self, ty: &Ty) {
        let is_written =
            self.subject.index.type_def(ty).is_some() && !self.subject.derives(ty, "Debug");
        let look = self.look.clone().further_if(true);
        match self
            .observation
            .steady()
            .filter(|_| is_written && look.depth <= 1)
        {
            Some(_) if self.has_open_debug() => self.then(PRINTED, look),
            Some(Value::Record { name, .. })
                if Some(last_segment(name)) == ty.path().map(last_segment) =>
            {
                let text = self.object(Access::Read).wrapped(PRINTED);
                self.further.push((
                    Expr::form("$0.starts_with($1)", [text, Expr::text(name)]),
                    look,
                ));
            }
            _ => {}
        }
    }

    /// A derived `Clone` is no service, but may be the only way to a private one that someone wrote.
    fn then_clone(&mut self, ty: &Ty) {
        let mut functions = self.subject.index.functions.iter();
        let is_hidden =
            |it: &Function| it.trait_name() == Some("Clone") && !self.subject.can_call(it, &None);
        let can_compare = self.subject.derives(ty, "Clone") && self.observation.first.comparable;
        if can_compare && self.ty == *ty && self.look.depth == 0 && functions.any(is_hidden) {
            self.then("$0.clone() == $0", self.look.clone().further_if(true));
        }
    }

    /// The calls that tell something about the value, other than that of the service that is being tested.
    fn getters(&self, ty: &Ty) -> Vec<Getter> {
        let (subject, case, object) = (self.subject, &self.work.case, self.object(Access::Read));
        let mut getters = observers::getters(subject, case, ty, &object);
        if self.look.path == "self" {
            if getters.is_empty() {
                getters.extend(lookup::of_same_key(subject, case, ty, object));
            }
            getters.retain(|getter| getter.call.last_call() != Some(&case.service));
        }
        getters
    }

    fn then_getters(&mut self, getters: Vec<Getter>, is_shown: &mut bool) {
        for Getter { name, call, .. } in getters {
            let look = self.look.part(&format!("{name}()"));
            self.further
                .push((call, look.further_if(std::mem::replace(is_shown, true))));
        }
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
