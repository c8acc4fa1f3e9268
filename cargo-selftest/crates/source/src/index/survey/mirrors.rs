//! Which types the recorder need only serialize, since their `Debug` would say the same.

use std::collections::BTreeSet;

use syn::visit::{self, Visit};
use syn::{Attribute, Item};

use super::facts::{Facts, Held};
use super::formatting::with_holders;
use crate::index::cfg::Cfg;
use crate::index::known::listed;
use crate::index::mentions::mentions;
use crate::index::parse::{attributes_of, generics_of, last_name};

const SHOWN_ALIKE: &str =
    "Box Option String Vec bool char f64 i8 i16 i32 i64 i128 isize str u8 u16 u32 u64 usize";
const IDLE_ATTRIBUTES: &str = "allow default derive doc expect must_use non_exhaustive repr";
/// The options of serde that only `Deserialize` heeds.
const READING_OPTIONS: &str = "alias borrow default deny_unknown_fields deserialize_with";

struct Plain(bool);

impl Visit<'_> for Plain {
    fn visit_attribute(&mut self, attribute: &Attribute) {
        let name = last_name(attribute.path());
        let options = attribute
            .meta
            .require_list()
            .map(|list| mentions(list.tokens.clone()));
        let only_reads =
            (options.iter().flatten()).all(|option| listed(READING_OPTIONS, option.name()));
        self.0 &= listed(IDLE_ATTRIBUTES, &name) || (name == "serde" && only_reads);
    }

    fn visit_type(&mut self, ty: &syn::Type) {
        use syn::Type::{Path, Reference, Slice, Tuple};
        // An array is serialized as a tuple.
        self.0 &= matches!(ty, Path(_) | Reference(_) | Slice(_) | Tuple(_));
        visit::visit_type(self, ty);
    }
}

/// Whether it derives `Debug` and `Serialize`, with nothing that changes either.
pub fn derives_plainly(item: &Item) -> bool {
    let attrs = Cfg::Any.expand(attributes_of(item));
    let derives = |name: &str| attrs.derives().any(|(path, _)| last_name(&path) == name);
    let mut plain =
        Plain(generics_of(item).is_some_and(|generics| generics.type_params().next().is_none()));
    plain.visit_item(item);
    plain.0 && derives("Debug") && derives("Serialize")
}

pub fn mirrored(facts: &Facts) -> BTreeSet<String> {
    let differs = |held: &Held| match held.foreign.as_deref() {
        None if facts.types.contains_key(&held.name) => false,
        None | Some("std") => !listed(SHOWN_ALIKE, &held.name),
        Some(_) => true,
    };
    let others = with_holders(facts, &facts.not_plain | &facts.aliases, differs);
    facts
        .types
        .keys()
        .filter(|name| !others.contains(*name))
        .cloned()
        .collect()
}
