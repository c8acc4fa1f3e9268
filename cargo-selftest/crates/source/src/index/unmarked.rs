//! The public functions that are services though they have no attribute, because none can go there.

use std::collections::BTreeMap;

use selftest_base::ty::Ty;

use super::known::listed;
use super::tree::{Entry, Root};
use super::{Function, Reach, Role};

/// No test calls these by name, or may rely on what they give.
const UNCALLED_TRAITS: &str = "Allocator Debug Drop GlobalAlloc Observe";

/// Whether a test could be about this public function.
fn is_callable(function: &Function) -> bool {
    !function.is_unsafe
        && !function.is_doc_hidden
        && function.result != Ty::Other("!".to_owned())
        && !listed(UNCALLED_TRAITS, function.trait_name().unwrap_or_default())
}

/// Whether the function is no service though an attribute covers it. The tests of a mirrored crate
/// lie outside it, and the attributes in a macro's body cannot know what the macro will be given.
pub fn is_withheld(root: &Root, function: &Function, is_public: bool) -> bool {
    let is_uncalled = listed(UNCALLED_TRAITS, function.trait_name().unwrap_or_default());
    root.is_mirrored && (!is_public || is_uncalled)
}

/// `entries` has the item that holds each function.
pub fn add_services<'e>(
    root: &Root,
    functions: &mut [Function],
    entries: impl Iterator<Item = &'e Entry>,
) {
    let is_public = |function: &Function| function.reach == Reach::Public && is_callable(function);
    // The recorder itself follows `Deref`, so that takes no hooks.
    let takes_attribute = Vec::from_iter(functions.iter().zip(entries).map(|(function, entry)| {
        !function.is_expanded
            && entry.inside_macro.is_none()
            && !matches!(function.trait_name(), Some("Deref" | "DerefMut"))
    }));
    // Who has annotated none of the written functions of a type, a module or the crate does not
    // want the others either.
    let scopes = |function: &Function| {
        let owner = function.owner_pointee().map(str::to_owned);
        [
            None,
            Some(owner.unwrap_or_else(|| function.module.join("::"))),
        ]
    };
    let mut is_wanted: BTreeMap<Option<String>, bool> = BTreeMap::new();
    for (function, takes_attribute) in functions.iter().zip(&takes_attribute) {
        if *takes_attribute && is_public(function) {
            for scope in scopes(function) {
                *is_wanted.entry(scope).or_default() |= function.role == Role::Service;
            }
        }
    }
    for (function, takes_attribute) in functions.iter_mut().zip(takes_attribute) {
        let is_wanted = |scope: &Option<String>| is_wanted.get(scope) != Some(&false);
        if function.role == Role::Plain
            && is_public(function)
            && (root.is_mirrored || !takes_attribute && scopes(function).iter().all(is_wanted))
        {
            (function.role, function.is_unmarked) = (Role::Service, true);
        }
    }
}
