//! Looks at one of the crate's own types, through its API alone.
//!
//! One view shows it whole: its public fields, or else its `Display`, its items, its `Debug` or its
//! first getter. The other views are offered as further ones.

use selftest::value::Value;
use selftest_base::text::identifier;
use selftest_base::ty::Ty;
use selftest_cases::case::Access;
use selftest_source::index::{Style, TypeDef, Variant};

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
        // No variable can hold it, so only the first view is taken.
        let is_whole_in_one = (self.step())
            .is_some_and(|step| step.ty == Ty::unknown() && step.expr.referent().is_none());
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
            self.then(&test, Access::Read, self.look.clone());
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
        let mut values = self.observation.values.iter();
        let can_be_printed = values.all(|value| {
            (value.as_ref()).is_some_and(|value| self.work.internals.can_be_asserted(value))
        });
        let is_written = !subject.derives(ty, "Debug") && !is_nested;
        if can_be_printed && (!is_shown || is_written) {
            self.then(
                PRINTED,
                Access::Read,
                self.look.clone().further_if(is_shown),
            );
            is_shown |= !self.observation.varies();
        }
        self.then_getters(others, &mut is_shown);
        // A guard or a wrapper shows what it points to.
        if !is_shown && self.ty == *ty && subject.implements(ty, "Deref") && !is_whole_in_one {
            self.then_part("*$0", "deref()");
        }
    }

    /// The calls that tell something about the value, other than that of the service that is being tested.
    fn getters(&self, ty: &Ty) -> Vec<Getter> {
        let (subject, case, object) = (self.subject, &self.work.case, self.object(Access::Read));
        let mut getters = observers::getters(subject, case, ty, &object);
        if self.look.path == "self" {
            if getters.is_empty() {
                let lookups = lookup::of_same_key(subject, case, ty, object).into_iter();
                getters.extend(lookups.map(|(name, call)| Getter {
                    name,
                    call,
                    lists: false,
                }));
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
