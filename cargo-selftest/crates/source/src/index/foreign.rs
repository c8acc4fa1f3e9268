//! The public paths of other crates' types, which `type_name` gives by their private ones.

use std::collections::BTreeSet;

use selftest_base::graph::reachable;
use selftest_base::ty::{Ty, last_segment};

use super::{Function, Index, TypeDef};

pub fn written_paths(index: &Index) -> BTreeSet<String> {
    let signatures = index.functions.iter().flat_map(Function::signature_types);
    let fields = index.types.values().flat_map(TypeDef::fields);
    let types = reachable(signatures.chain(fields.map(|field| &field.ty)), Ty::parts);
    let paths = types.into_iter().filter_map(Ty::path);
    paths
        .filter(|path| index.is_foreign(path))
        .map(str::to_owned)
        .collect()
}

/// The longest of the written paths that is `private` with some of its modules left out.
pub fn public_path<'w>(written: &'w BTreeSet<String>, private: &str) -> Option<&'w String> {
    let leads_there = |path: &&String| {
        let (mut own, mut rest) = (path.split("::"), private.split("::"));
        own.next() == rest.next()
            && last_segment(path) == last_segment(private)
            && own.all(|module| rest.any(|other| other == module))
    };
    written
        .iter()
        .filter(leads_there)
        .max_by_key(|path| path.len())
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_type_is_found_under_the_path_that_the_crate_uses_for_it() {
        let written = ["rt::sync::mpsc::Sender", "rt::sync::watch::Sender"]
            .map(str::to_owned)
            .into();
        let public = |private| super::public_path(&written, private).map(String::as_str);
        assert_eq!(
            public("rt::sync::mpsc::bounded::Sender"),
            Some("rt::sync::mpsc::Sender")
        );
        assert_eq!(public("rt::sync::oneshot::Sender"), None);
    }
}
