//! Indexes a crate, with all that follows from more than one of its items.

use std::collections::BTreeSet;

use crate::effects::mark_effects;
use crate::index::tree::Tree;
use crate::index::{self, Function, Index, TypeDef, outline};

/// For the first crate of the tree.
pub fn index(tree: &Tree) -> Index {
    let mut index = index::build(tree);
    redact_marked_fields(&mut index);
    mark_effects(&mut index.functions, &outline::of(tree));
    index
}

/// A field with `#[observe(redact)]` counts as named by `redact(..)` on each function that handles its type.
fn redact_marked_fields(index: &mut Index) {
    let marked = |function: &Function| {
        let held = function
            .signature_types()
            .flat_map(|ty| crate::effects::held_by(index, ty));
        let types = held.filter_map(|ty| index.type_def(ty));
        let fields = types
            .flat_map(TypeDef::fields)
            .filter(|field| field.is_redacted);
        BTreeSet::from_iter(fields.map(|field| field.name.clone()))
    };
    let all = Vec::from_iter(index.functions.iter().map(marked));
    for (function, names) in index.functions.iter_mut().zip(all) {
        function.options.redact.extend(names);
    }
}
