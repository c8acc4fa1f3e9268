//! Which types the recorder need only serialize, since their `Debug` would say the same.

use std::collections::BTreeSet;

use quote::ToTokens;
use syn::visit::{self, Visit};
use syn::{Attribute, Item};

use super::facts::{Facts, Held};
use super::formatting::with_holders;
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
        let only_reads = || {
            names_in(attribute)
                .iter()
                .all(|option| listed(READING_OPTIONS, option))
        };
        self.0 &= listed(IDLE_ATTRIBUTES, &name) || (name == "serde" && only_reads());
    }

    fn visit_type(&mut self, ty: &syn::Type) {
        use syn::Type::{Path, Reference, Slice, Tuple};
        // An array is serialized as a tuple.
        self.0 &= matches!(ty, Path(_) | Reference(_) | Slice(_) | Tuple(_));
        visit::visit_type(self, ty);
    }
}

fn names_in(attribute: &Attribute) -> Vec<String> {
    let tokens = attribute
        .meta
        .require_list()
        .map(|list| list.tokens.to_token_stream());
    let found = mentions(tokens.unwrap_or_default());
    found
        .iter()
        .map(|mention| mention.name().to_owned())
        .collect()
}

/// Whether it derives `Debug` and `Serialize`, with nothing that changes either.
pub fn derives_plainly(item: &Item) -> bool {
    let derives = attributes_of(item)
        .iter()
        .filter(|attribute| attribute.path().is_ident("derive"));
    let derived: Vec<String> = derives.flat_map(names_in).collect();
    let mut plain =
        Plain(generics_of(item).is_some_and(|generics| generics.type_params().next().is_none()));
    plain.visit_item(item);
    plain.0
        && ["Debug", "Serialize"]
            .iter()
            .all(|name| derived.iter().any(|found| found == name))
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
