//! The source index: what a crate declares, where it can be named, and what is annotated.
//!
//! `tree` follows `mod` declarations, `names` resolves imports, `routes` picks each item's
//! canonical path and `lower` turns syntax into [`Ty`](crate::ty::Ty).

mod adopt;
pub mod body;
pub mod cfg;
mod declarations;
pub mod dependencies;
pub(crate) mod edition2015;
pub mod effects;
mod expansion;
pub mod foreign;
mod functions;
mod ids;
mod item_macros;
mod known;
pub mod lower;
pub mod macro_bodies;
pub mod marks;
pub mod mentions;
mod model;
pub mod mutability;
pub mod names;
pub mod outline;
mod panics;
pub mod parse;
mod routes;
pub mod serde_names;
pub mod survey;
pub mod template;
#[cfg(test)]
mod tests;
pub mod tree;
mod unmarked;

pub use functions::identity;
pub use known::{ITERATOR_TRAITS, is_cell, listed};
pub use model::*;
pub use mutability::names_io;
pub use panics::Assertion;
pub use tree::normalized;

use lower::Resolver;
use tree::Tree;

/// What the first crate of the tree declares. [`crate::analysis::index`] adds its effects.
pub fn build(tree: &Tree) -> Index {
    let resolver = Resolver::new(tree);
    let mut index = Index {
        crate_name: tree.roots[0].crate_name.clone(),
        no_std: tree.no_std,
        cfg: tree.roots[0].cfg.clone(),
        files: tree.own_files(),
        ..Index::default()
    };
    declarations::collect(&resolver, &mut index);
    mutability::mark_shared_mutable(&mut index.types);

    functions::collect(&resolver, &mut index);
    declarations::collect_modules(tree, &mut index);
    index.written = foreign::written_paths(&index);
    index
}
