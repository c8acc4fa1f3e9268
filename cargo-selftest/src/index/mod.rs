//! The source index: what a crate declares, where it can be named, and what is annotated.
//!
//! `tree` follows `mod` declarations, `names` resolves imports, `routes` picks each item's
//! canonical path and `lower` turns syntax into [`Ty`](crate::ty::Ty). Only `load` does I/O.

mod adopt;
pub mod body;
pub mod cfg;
mod declarations;
mod edition2015;
mod effects;
pub mod foreign;
mod functions;
mod ids;
mod item_macros;
mod known;
mod load;
pub mod lower;
pub mod marks;
pub mod mentions;
mod model;
pub mod names;
mod outline;
mod panics;
pub mod parse;
mod routes;
pub mod serde_names;
pub mod survey;
#[cfg(test)]
pub mod tests;
pub mod tree;

use std::collections::BTreeSet;

pub use effects::names_io;
pub use functions::identity;
pub use known::{is_cell, listed};
pub use load::{load, root_of, rust_files, survey};
pub use model::*;
pub use panics::Assertion;
pub use tree::normalized;

use lower::Resolver;
use tree::Tree;

/// Indexes the first crate of the tree.
pub fn build(tree: &Tree) -> Index {
    let resolver = Resolver::new(tree);
    let mut index = Index {
        crate_name: tree.roots[0].crate_name.clone(),
        no_std: tree.no_std,
        ..Index::default()
    };
    declarations::collect(&resolver, &mut index);
    effects::mark_shared_mutable(&mut index.types);

    functions::collect(&resolver, &mut index);
    redact_marked_fields(&mut index);
    declarations::collect_modules(tree, &mut index);
    crate::io::mark_effects(&mut index.functions, &outline::of(tree));
    index.program = crate::explore::lower(&resolver, &index).into();
    index.written = foreign::written_paths(&index);
    index
}

/// A field with `#[observe(redact)]` counts as named by `redact(..)` on each function that handles its type.
fn redact_marked_fields(index: &mut Index) {
    let marked = |function: &Function| {
        let types = function
            .params
            .iter()
            .map(|param| &param.ty)
            .chain([&function.result]);
        let held = types.flat_map(|ty| crate::io::held_by(index, ty));
        let variants = held
            .filter_map(|ty| index.type_def(ty))
            .flat_map(|found| &found.variants);
        let fields = variants
            .flat_map(|variant| &variant.fields)
            .filter(|field| field.is_redacted);
        BTreeSet::from_iter(fields.map(|field| field.name.clone()))
    };
    let all = Vec::from_iter(index.functions.iter().map(marked));
    for (function, names) in index.functions.iter_mut().zip(all) {
        function.options.redact.extend(names);
    }
}
