//! Tells the parts of a `Debug` text that a refactoring would change from those that are API.

use std::collections::BTreeSet;

use selftest::value::Value;
use selftest_base::ty::Ty;
use selftest_source::index::{Reach, listed};

use crate::check::health::are_equal;
use crate::subject::Subject;

/// The names of structs and variants, as `Debug` prints them.
#[derive(Default)]
pub struct Internals {
    /// Those of private types, and of types whose derived `Debug` prints a private field.
    hidden: BTreeSet<String>,
    /// The crate's others.
    open: BTreeSet<String>,
    /// Those of them with a private field and a `Debug` that someone wrote, which may or may not print it.
    written: BTreeSet<String>,
}

impl Internals {
    pub fn of(subject: &Subject) -> Internals {
        let mut internals = Internals::default();
        // All of a program's types are private, so there it is the fields that count.
        let is_public = |reach: &Reach| *reach == Reach::Public || !subject.linkable;
        for (path, definition) in &subject.index.types {
            let is_derived = subject.derives(&Ty::plain(path), "Debug");
            let has_private_field = definition.fields().any(|field| !field.is_pub);
            let is_hidden = !is_public(&definition.reach)
                || (is_derived && has_private_field && !definition.is_enum);
            let names = definition.variants.iter().map(|it| it.name.clone());
            if has_private_field && !is_derived && !definition.is_enum {
                internals.written.extend(names.clone());
            }
            match is_hidden {
                true => internals.hidden.extend(names),
                false => internals.open.extend(names),
            }
        }
        internals
            .hidden
            .retain(|name| !listed("Some None Ok Err", name));
        internals
    }

    /// What either of two versions keeps to itself.
    pub fn of_both([old, new]: [&Subject; 2]) -> Internals {
        let (mut both, other) = (Internals::of(old), Internals::of(new));
        both.hidden.extend(other.hidden);
        both.open.extend(other.open);
        both.written.extend(other.written);
        both
    }

    /// The text of the value, with `..` for what may not be asserted.
    pub fn elided(&self, value: &Value) -> String {
        match value {
            _ if self.can_be_asserted(value) => value.to_string(),
            Value::Record { name, fields } if listed("Some Ok Err", name) && fields.len() == 1 => {
                format!("{name}({})", self.elided(&fields[0].1))
            }
            Value::Record { name, .. } => format!("{name} {{ .. }}"),
            Value::Seq(items) => format!(
                "[{}]",
                itertools::join(items.iter().map(|it| self.elided(it)), ", ")
            ),
            Value::Tuple(items) => format!(
                "({})",
                itertools::join(items.iter().map(|it| self.elided(it)), ", ")
            ),
            _ => "..".to_owned(),
        }
    }

    fn is_hidden(&self, value: &Value) -> bool {
        let Value::Record { name, fields } = value else {
            return false;
        };
        self.hidden.contains(name)
            || fields
                .iter()
                .any(|(field, _)| listed("cap capacity", field))
            || (self.written.contains(name) && !value.children().all(|it| self.can_be_asserted(it)))
    }

    /// Whether the two differ in more than their internals.
    pub fn differ_openly(&self, one: &Value, other: &Value) -> bool {
        let is_same_shape = match (one, other) {
            (Value::Record { name, .. }, Value::Record { name: theirs, .. }) => name == theirs,
            _ => std::mem::discriminant(one) == std::mem::discriminant(other),
        };
        let mut parts = one.children().zip(other.children()).peekable();
        match parts.peek() {
            _ if self.is_hidden(one) && self.is_hidden(other) => false,
            Some(_) if is_same_shape && one.children().count() == other.children().count() => {
                parts.any(|(one, other)| self.differ_openly(one, other))
            }
            _ => !are_equal(one, other),
        }
    }

    /// Whether a test may assert the text. That of another crate's struct may change with any release.
    pub fn can_be_asserted(&self, value: &Value) -> bool {
        let is_foreign = matches!(value, Value::Record { name, fields }
            if !self.open.contains(name) && !fields.is_empty() && !listed("Some Ok Err", name));
        !is_foreign && !self.is_hidden(value) && value.children().all(|it| self.can_be_asserted(it))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn private_fields_and_capacities_are_internal() {
        let internals = Internals::of(&Subject::of_source(
            "#[derive(Debug)] pub struct Open { pub n: u8, pub shut: Shut }
            #[derive(Debug)] pub struct Shut { n: u8 }
            pub struct Own { n: u8 }
            impl std::fmt::Debug for Own {}",
        ));
        let can_be_asserted = |text| internals.can_be_asserted(&Value::from_debug(text));
        assert!(can_be_asserted("Some([Own(3)])"));
        for text in ["[Shut { n: 1 }]", "Own { cap: 4 }", "Mutex { data: 1 }"] {
            assert!(!can_be_asserted(text), "{text}");
        }
        let open =
            |n, shut| Value::from_debug(&format!("Open {{ n: {n}, shut: Shut {{ n: {shut} }} }}"));
        assert!(internals.differ_openly(&open(1, 1), &open(2, 1)));
        assert!(!internals.differ_openly(&open(1, 1), &open(1, 2)));
        let own = |n| Value::from_debug(&format!("Own {{ n: {n}, lock: Mutex {{ data: 1 }} }}"));
        assert!(!internals.differ_openly(&own(1), &own(2)));
    }
}
