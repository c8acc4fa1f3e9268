//! What a package says of its component as a whole: its interfaces, and who implements them.

use std::collections::BTreeMap;

use itertools::Itertools;
use selftest_base::ty::last_segment;
use serde::{Deserialize, Serialize};

use super::{Test, is_default, is_same_name};

pub const VERSION: u32 = 1;
/// No unit's name has a dot, so it is not taken for a descriptor.
pub const FILE: &str = "component.spec.json";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Spec {
    /// Where it is not the package's.
    #[serde(skip_serializing_if = "is_default")]
    pub name: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub header: Header,
    pub implementations: Vec<Implementation>,
    pub interfaces: Vec<Interface>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Header {
    #[serde(skip_serializing_if = "is_default")]
    pub name: Option<String>,
    /// Each author's name and organisation.
    #[serde(skip_serializing_if = "is_default")]
    pub authors: Vec<(String, Option<String>)>,
    #[serde(skip_serializing_if = "is_default")]
    pub copyright: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub created: Option<String>,
    /// The version of the specification.
    #[serde(skip_serializing_if = "is_default")]
    pub version: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Implementation {
    pub name: String,
    pub language: String,
    #[serde(skip_serializing_if = "is_default")]
    pub environment: Option<String>,
    /// Where it is not the package's.
    #[serde(skip_serializing_if = "is_default")]
    pub version: Option<String>,
    /// For Rust: the type that stands for its interfaces.
    #[serde(rename = "type", skip_serializing_if = "is_default")]
    pub type_name: Option<String>,
    /// Its source files, relative to the package's directory.
    #[serde(skip_serializing_if = "is_default")]
    pub sources: Vec<String>,
    /// For C: the function behind each call, where its name does not tell.
    #[serde(skip_serializing_if = "is_default")]
    pub functions: BTreeMap<String, String>,
    #[serde(skip_serializing_if = "is_default")]
    pub interfaces: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Interface {
    pub name: String,
    pub sets: Vec<String>,
}

impl Interface {
    pub fn has_set(&self, name: &str) -> bool {
        self.sets.iter().any(|set| is_same_name(set, name))
    }
}

impl Implementation {
    pub fn is_rust(&self) -> bool {
        is_same_name(&self.language, "rust")
    }

    /// Whether its language is C, also under a name such as `ANSI C` or `C99`.
    pub fn is_c(&self) -> bool {
        let language = super::name_key(&self.language);
        let language = language
            .trim_start_matches("ansi")
            .trim_start_matches("iso");
        language.trim_end_matches(|c: char| c.is_ascii_digit()) == "c"
    }

    fn offers(&self, interface: &str) -> bool {
        self.interfaces
            .iter()
            .any(|own| is_same_name(own, interface))
    }
}

impl Spec {
    /// The implementation that the committed tests call.
    pub fn main(&self) -> Option<&Implementation> {
        self.implementations.iter().find(|found| found.is_rust())
    }

    /// The type that the committed tests use where an operation names this interface.
    pub fn type_for(&self, interface: &str) -> Option<&str> {
        let mut all = self.implementations.iter();
        all.find(|found| found.is_rust() && found.offers(interface))?
            .type_name
            .as_deref()
    }

    /// Whether the test has this name, or is in a set of the interface of this name.
    pub fn selects(&self, name: &str, test: &Test) -> bool {
        test.is_named(name) || self.interfaces_of(test).any(|own| is_same_name(own, name))
    }

    pub fn interfaces_of<'s>(&'s self, test: &Test) -> impl Iterator<Item = &'s str> {
        self.interfaces
            .iter()
            .filter(|interface| interface.has_set(test.set()))
            .map(|interface| &*interface.name)
    }

    /// Whether the implementation must pass the test. One that names no interface must pass them
    /// all.
    pub fn holds_to(&self, implementation: &Implementation, test: &Test) -> bool {
        implementation.interfaces.is_empty()
            || self
                .interfaces_of(test)
                .any(|name| implementation.offers(name))
    }

    /// Follows a renamed type or function, and returns whether it named that.
    pub fn rename(&mut self, old: &str, new: &str) -> bool {
        let (old, new, before) = (last_segment(old), last_segment(new), self.clone());
        let renamed = |path: &str| {
            path.split("::")
                .map(|name| if name == old { new } else { name })
                .join("::")
        };
        for found in &mut self.implementations {
            found.type_name = found.type_name.as_deref().map(renamed);
            found.functions = (found.functions.iter())
                .map(|(call, name)| (renamed(call), name.clone()))
                .collect();
        }
        *self != before
    }

    /// What `newer` names replaces what has that name, and the rest stays.
    pub fn merge(&mut self, newer: Spec) {
        fn by_name<T>(known: &mut Vec<T>, newer: Vec<T>, name: fn(&T) -> &str) {
            for item in newer {
                match known
                    .iter_mut()
                    .find(|known| is_same_name(name(known), name(&item)))
                {
                    Some(known) => *known = item,
                    None => known.push(item),
                }
            }
        }
        self.name = newer.name;
        if !is_default(&newer.header) {
            self.header = newer.header;
        }
        by_name(&mut self.implementations, newer.implementations, |item| {
            &item.name
        });
        by_name(&mut self.interfaces, newer.interfaces, |item| &item.name);
    }
}
